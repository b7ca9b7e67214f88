import pytest
from numpy.testing import assert_array_equal

from gdviz.core.errors import InputError
from tests.io.tables.helpers import (
    NAN,
    assert_columns,
    get_names,
    get_values,
    read_data,
    read_inline,
)
from tests.io.tables.samples import FIRST_TABLE


@pytest.mark.parametrize("missing_text", ["", "NA", "?", "***", "#N/A", "inf", "1e999", "about 5"])
@pytest.mark.parametrize("row", [0, 1, 3])
def test_row_with_missing_value_is_kept(missing_text, row):
    cells = [missing_text if index == row else "5" for index in range(4)]
    table = read_data("x,y\n" + "".join(f"{cell},2\n" for cell in cells))
    assert_columns(table, x=[NAN if index == row else 5 for index in range(4)], y=[2] * 4)
    assert table.columns[0].get_cell_text(row) == missing_text


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("x,y\n1,4\n2,5\n3,6\nTotal,15\n", "line 5"),
        ("x,y\n1,4\n2,5\n3,6\n,15\n", "line 5"),
        ("x,y\n1,4\nx,y\n2,5\n3,6\n", "line 3"),
        ("x y\n1 4\n2 5\n3 6\n\nSource: survey of 2020\n", "line 6"),
        ("Author,Ann\nRows,3\n\nx,y\n1,4\n2,5\n3,6\n", "line 2"),
    ],
)
def test_skipped_line_is_reported_in_note(text, line):
    table = read_data(text)
    assert_columns(table, x=[1, 2, 3], y=[4, 5, 6])
    assert line in table.notes[0]


@pytest.mark.parametrize("text", ["x,y\n1,4\n2,1,500\n3,6\n", "x y\n1 4\n  5\n3 6\n"])
def test_shifted_cells_are_missing_values(text):
    assert_columns(read_data(text), x=[1, NAN, 3], y=[4, NAN, 6])


def test_unquoted_thousands_commas_add_no_column():
    table = read_data("x,y\n1,4\n2,1,500\n3,2,500\n")
    assert_columns(table, x=[1, NAN, NAN], y=[4, NAN, NAN])
    assert table.columns[1].get_cell_text(1) == "2,1,500"


@pytest.mark.parametrize(
    "second_table",
    [
        " / age,weight / 20,70 / 30,75",
        " / Group B / age,weight / 20,70 / 30,75",
        "age,weight / 20,70 / 30,75",
        " / age,weight / years,kg / 20,70 / 30,75",
        " / x,z / 20,70 / 30,75",
        " / Group B / age,weight /  / 20,70 / 30,75",
        " / age,weight,height / 20,70,170 / 30,75,180 / 35,77,182 / 40,71,169 / 41,80,175",
        " / name,weight / Ann,70 / Bob,75",
        " / age,weight / " + " / ".join(f"{20 + n},{70 + n % 3}" for n in range(8)),
        "Total,20 /  / age,weight / 20,70 / 30,75",
    ],
)
@pytest.mark.parametrize("separator", ",\t ")
def test_second_table_is_skipped(second_table, separator):
    table = read_inline(f"{FIRST_TABLE} / {second_table}".replace(",", separator))
    assert get_names(table) == ["x", "y"]
    assert get_values(table) == [[1, 2, 3, 4], [2, 4, 6, 8]]
    assert table.notes[0].startswith("Left out lines")


def test_second_table_with_labels_is_skipped():
    table = read_inline(
        "name,x,y / a,1,2 / b,2,4 / c,3,6 /  / Table 2 / city,p,q /  / d,10,1 / e,20,2"
    )
    assert get_values(table)[1:] == [[1, 2, 3], [2, 4, 6]]


def test_second_table_below_comment_is_skipped():
    table = read_inline("# x y / 1 2 / 2 4 / 3 6 /  / # age weight / 20 70 / 30 75")
    assert get_values(table) == [[1, 2, 3], [2, 4, 6]]


@pytest.mark.parametrize(
    "inserted_rows",
    [" / x,y", " / X,Y / s,m", " / Group B", "absent,absent", " / # second run", "NA,?"],
)
def test_rows_after_interruption_in_same_table_are_kept(inserted_rows):
    assert get_values(read_inline(f"{FIRST_TABLE} / {inserted_rows} / 5,10 / 6,12"))[1][-2:] == [
        10,
        12,
    ]


@pytest.mark.parametrize(
    "inserted_rows", ["C,absent,ill", "Bob,, / C,absent,ill", "C,absent,ill / "]
)
def test_labeled_text_row_is_data_with_missing_values(inserted_rows):
    table = read_inline(f"name,x,y / A,1,2 / B,2,4 / {inserted_rows} / D,4,8 / E,5,10")
    assert get_values(table)[2] == [2, 4, *[None] * (inserted_rows.count(",") // 2), 8, 10]


def test_repeated_header_in_single_quotes_is_skipped():
    table = read_inline("'x' 'y' / 1 2 / 2 4 / 3 6 /  / 'x' 'y' / 4 8 / 5 10")
    assert get_names(table) == ["x", "y"]
    assert get_values(table)[1] == [2, 4, 6, 8, 10]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("item,n,y / Pen,1,3 / #2 pencil,2,50 / % change,3,7 / #tag,4,9", [3, 50, 7, 9]),
        ("tag,n,y / #love,1,3 / #food,2,5 / #pets,3,8", [3, 5, 8]),
        ("#love,1,3 / #food,2,5", [3, 5]),
        ("#love,1,3 / food,2,5", [3, 5]),
        ("# rows,2 / name,y / a,3 / # a remark, in words / b,5", [3, 5]),
        ("name y / a 3 / # 2 more to come / b 5", [3, 5]),
        ("x,y / 1,3 / #3,7 / # 4,8 / #4.5,8 / 2,5", [3, 5]),
        ('name,x,y / A,1,3 / ",2,5 / ",3,7 / B,4,9', [3, 5, 7, 9]),
        ('name,x,y / ",",1,3 / ", a / b",2,5', [3, 5]),
        ("name,x,y / Ann,absent,absent / Bob,2,5 / Cy,3,7", [NAN, 5, 7]),
        ("x,y / <LOD,<LOD / 2,5 / 3,7", [NAN, 5, 7]),
        ("x,y / one,three / 2,5 / 3,7", [NAN, 5, 7]),
        ("name;x;y / A;1;3 / B;7;2;5 / C;3;7 / D;4;9", [3, NAN, 7, 9]),
        ('x,y / "1",5,250 / "2",6,300', [250, 300]),
    ],
)
def test_rows_that_resemble_comments_or_headers_are_kept_aligned(text, expected):
    column = read_inline(text).columns[-1]
    assert column.name == ("y" if ",y" in text or "y /" in text else "column 3")
    assert_array_equal(column.values, expected)


@pytest.mark.parametrize(
    "text",
    [
        "size,price,note / 1,400 / 2,600 / 3,950 / 4,1,200 / 5,1,400",
        "size,price,note / 1,400, / 2,600,cheap / 3,950, / 4,1,200, / 5,12,050,",
        "size,price,note / 1,400 / 2,600 / 3,950 / 4,1,200 / 5,1,400 / 6,1,600 / 7,2,000",
        "size,price,note,source / 1,$400.50 / 2,$600 / 3,$950 / 4,$1,200.50",
        "size,price,rooms,note / 1,400,2 / 2,600,2 / 3,950,3 / 4,1,200,4",
        "size,price,city,note / 1,400,Bath / 2,600,York / 3,950,Ely / 4,1,200,Bath",
    ],
)
def test_unquoted_thousands_before_unused_column_are_rejected(text):
    with pytest.raises(InputError, match=r"1,200\S* on line 5 may have a thousands comma"):
        read_inline(text)
    assert read_inline(text, separator="comma").columns[1].values[3] == 1


@pytest.mark.parametrize(
    "rows",
    [
        "1,4 / 2,6 / 3,9 / 4,1,200 / 5,1,400",
        "1,400 / 2,600 / 3,950 / 4,700,200 / 5,810,400",
        "1,400 / 2,600 / 3,950 / 4,1,20 / 5,1,400",
        "1,4000 / 2,6000 / 3,9500 / 4,1,200 / 5,1,400",
    ],
)
def test_sparse_last_column_is_not_joined_to_its_neighbor(rows):
    assert read_inline(f"size,price,bonus / {rows}").columns[2].values[4] == 400
