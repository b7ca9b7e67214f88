import pytest

from gdviz.core.errors import InputError
from tests.io.tables.helpers import get_names, get_values, read_data, read_inline
from tests.io.tables.samples import INDICATOR_CSV, MONTHLY_MEANS_TEXT


@pytest.mark.parametrize(
    ("text", "options", "expected_names", "row_count"),
    [
        ("1,2\n3,4\n", {}, ["column 1", "column 2"], 2),
        ("1,2\n3,4\n", {"header": True}, ["1", "2"], 1),
        ("a,b\n3,4\n5,6\n", {"header": False}, ["column 1", "column 2"], 3),
        ("a,a,\n1,2,3\n", {}, ["a", "a (2)", "column 3"], 1),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', {}, ["column 1", "x", "y"], 2),
        ("land,2019,2020\nA,1.5,2\nB,3,4\n", {}, ["land", "2019", "2020"], 2),
        ("x\n1\n2\n", {}, ["x"], 2),
        ("x\n1,5\n2,25\n", {}, ["x"], 2),
        ("road,x\nRoute 66,5\nRoute 9,6\n", {}, ["road", "x"], 2),
    ],
)
def test_column_names_and_row_count_follow_header_option(text, options, expected_names, row_count):
    table = read_data(text, **options)
    assert [column.name for column in table.columns] == expected_names
    assert len(table) == row_count


def test_years_below_preamble_are_names():
    table = read_inline(INDICATOR_CSV)
    assert get_names(table)[2:] == ["Indicator Name", "1960", "1961", "1962", "1963"]
    assert table.line_numbers.tolist() == [6, 7, 8, 9]
    assert get_values(table)[-2:] == [[None, 7.5, 1.5, 4.5], [None, None, 2.5, 6.5]]


@pytest.mark.parametrize(
    "header",
    [
        "Source,A bureau / Updated,2031-05-06 /  / land,2000,2001,2002",
        "Source,A bureau /  / land,2002,2001,2000",
        ",Population,, / land,1990,2000,2010",
        "Table 3 / land,2020Q1,2020Q2,2020Q3",
        "land,1/22/20,1/23/20,1/24/20",
        "land,Jan-23,Feb-23,Mar-23",
    ],
)
def test_years_and_dates_are_detected_as_names(header):
    table = read_inline(f"{header} / A,1.5,2.5,3 / B,4,5.5,6 / C,7,8,9.5")
    assert get_names(table) == header.split(" / ")[-1].split(",")
    assert get_values(table)[1] == [1.5, 4, 7]


def test_years_below_header_are_data():
    table = read_inline("name,born,died / Ann,1901,1902 / Bob,12,14 / Cy,15,17")
    assert get_names(table) == ["name", "born", "died"]
    assert len(table) == 3


def test_multiline_header_is_aligned_by_position():
    assert get_names(read_inline(MONTHLY_MEANS_TEXT))[1:] == [
        *("column 2", "decimal date", "average", "interpolated", "trend (season corr)", "#days")
    ]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("# a b c", "a|b|c"),
        ("% a b c", "a|b|c"),
        ("A title / # a b c", "a|b|c"),
        ("% Year, Anomaly, Unc.", "Year|Anomaly|Unc."),
        ("% Year, Mean value, Unc. / ", "Year|Mean value|Unc."),
        ("Time (s)  Speed (m/s)  Error", "Time (s)|Speed (m/s)|Error"),
        ("Data:  y  x1  x2", "y|x1|x2"),
        ('"a b" c d', "a b|c|d"),
        ("t v err / s m/s m/s", "t|v|err"),
        ("Year Rain Sun / ---- ---- ---", "Year|Rain|Sun"),
        ("Year Rain Sun / ", "Year|Rain|Sun"),
        ("Weights of lambs", ""),
        ("# Measured by Ann", ""),
        ("Lamb weight trial / ", ""),
        ("Lamb Weight Trial /  / BEGIN DATA:", ""),
        ("Results follow below:", ""),
        ("mean daily temp rain sun", ""),
        ("# Taken in May, when the lambs were young, and again when they were old", ""),
    ],
)
def test_header_of_space_separated_table_is_distinguished_from_prose(header, expected):
    table = read_inline(f"{header} / 1990 0.31 5 / 1991 0.28 6 / 1992 0.4 4 / 1992 0.5 3")
    assert "|".join(get_names(table)) == (expected or "column 1|column 2|column 3")
    assert get_values(table)[2] == [5, 6, 4, 3]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ('Id,Q1,Q2 / Who,How long?,Your mark? / "{""Id"":""a""}",{b},{c}', "Id|Q1|Q2"),
        (",Scores,Scores / Id,Maths,Art", "Id|Maths|Art"),
        ("Id,Close,High / Ticker,ABC,ABC", "Id|Close|High"),
        (",Boys,Girls / Id,Height,Height", "Id|Boys Height|Girls Height"),
        ("Id,Length,Length / ,cm,in", "Id|Length cm|Length in"),
        (",(cm),(kg) / Id,Height,Weight", "Id|Height|Weight"),
    ],
)
def test_rows_with_most_distinct_names_form_header(header, expected):
    table = read_inline(f"{header} / 1,2.5,3 / 2,4.5,5 / 3,6.5,8")
    assert "|".join(get_names(table)) == expected
    assert get_values(table)[2][-3:] == [3, 5, 8]


def test_group_headings_prefix_duplicate_names():
    table = read_inline(
        ",Boys,,Girls, / Age,Height,Weight,Height,Weight / 5,110,19,109,18 / 6,116,21,115,20"
    )
    assert get_names(table) == ["Age", "Boys Height", "Boys Weight", "Girls Height", "Girls Weight"]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (",Oat,, / ,Export,Rye,Annual / Year,t,t,Rain", "Year|Oat Export t|Rye t|Annual Rain"),
        (",Oat,,Rye / Year,Yield,Rain,Yield", "Year|Oat Yield|Rain|Rye Yield"),
        (",Oat,,Rye / Year,Yield,Yield,Yield", "Year|Oat Yield|Yield|Rye Yield"),
        ("Oat,,Rye, / Mean,SD,Mean,SD", "Oat Mean|Oat SD|Rye Mean|Rye SD"),
        (
            ",Wet,,Dry / ,Oat,Rye,Oat / Year,Yield,Yield,Yield",
            "Year|Wet Oat Yield|Rye Yield|Dry Oat Yield",
        ),
    ],
)
def test_heading_spans_only_names_that_repeat_in_another_group(header, expected):
    table = read_inline(f"{header} / 2001,2.5,3,7 / 2002,4.5,5,1 / 2003,6.5,8,2")
    assert "|".join(get_names(table)) == expected
    assert len(table) == 3


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Row / Stem Length / Seed Count", ""),
        ("3 columns / 3 rows / Row / Stem Length / Seed Count", ""),
        ("Row / Total Stem Length / Seeds", ""),
        ("Row / Stem length / Total seed count", ""),
        ("# Column 1: row / # Column 2: stem / # Column 3: seeds", ""),
        ("i = row / s = stem / n = seeds", ""),
        ("Bean trial / Second season / Row Stem Seeds", "Row|Stem|Seeds"),
        ("Bean trial / Second season /    Stem  Seeds", "column 1|Stem|Seeds"),
        ("Bean trial / Row Stem Seeds / (cm) (count)", "Row|Stem|Seeds"),
        ("Bean trial / stem seeds", "column 1|stem|seeds"),
    ],
)
def test_vertical_name_list_is_not_a_header(header, expected):
    table = read_inline(f"{header} / 1  12.5  30 / 2  15.0  44 / 3  19.5  71")
    assert "|".join(get_names(table)) == (expected or "column 1|column 2|column 3")
    assert get_values(table)[2] == [30, 44, 71]


@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("'a'|'b'|'c'", "a|b|c"),
        ("'rate of gain'|b|'c d'", "rate of gain|b|c d"),
        ("'2019'|'2020'|'2021'", "2019|2020|2021"),
        ("x'|x''|'90s", "x'|x''|'90s"),
    ],
)
def test_single_quotes_around_names_are_removed(header, expected, separator):
    table = read_inline(f"{header} / 1|2.5|3 / 2|4.5|5 / 3|6.5|8".replace("|", separator))
    assert "|".join(get_names(table)) == expected
    assert get_values(table)[2] == [3, 5, 8]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("# of rooms,price", ["# of rooms", "price"]),
        ("# x,y", ["x", "y"]),
        ("Time,Dist / seconds,metres", ["Time", "Dist"]),
        ("Temp,Rate / degC,1/s", ["Temp", "Rate"]),
        ("My data, 2nd try / x,y", ["x", "y"]),
        ("Author,Ann / x,y", ["x", "y"]),
        ("2019,2020", ["2019", "2020"]),
        ("0,1", ["0", "1"]),
    ],
)
def test_header_is_distinguished_from_titles_and_units(header, expected):
    table = read_inline(f"{header} / 1.5,3.0 / 2.5,5.0 / 3.5,7.0")
    assert get_names(table) == expected
    assert len(table) == 3


@pytest.mark.parametrize(
    ("text", "row_count", "note"),
    [
        ("Country,2020,2019 / A,1,3 / B,2,5", 2, "--no-header"),
        ("0,1,2 / 4,1.5,2.0 / 7,2.5,3.5", 2, "--no-header"),
        ("0,1 / 1,2.72 / 2,7.39", 3, "--header"),
        ("0,1 / 1,3 / 2,5", 3, ""),
        ("Ann,1990,2010 / Bob,1985,2001 / Cy,1970,1999", 3, ""),
        ("2000,2005 / 2001,2500 / 2002,2700", 3, ""),
    ],
)
def test_numeric_first_row_is_classified_as_header_or_data(text, row_count, note):
    table = read_inline(text)
    assert len(table) == row_count
    assert bool(table.notes) == bool(note)
    assert note in "".join(table.notes)


@pytest.mark.parametrize("rows", ["1000,$250,000 / 1200,$300,500", "1,1,200 / 2,1,400"])
def test_unquoted_thousands_commas_in_every_row_are_rejected(rows):
    with pytest.raises(InputError, match="line 2 has more cells"):
        read_inline(f"area,price / {rows}")
