import pytest

from tests.io.tables.helpers import get_names, get_values, read_data


def test_categories_strings_and_missing_values_are_parsed():
    header = "@relation r\n@attribute 'a b' real\n@attribute kind {}\n@attribute y real\n@data\n"
    for kind in "{p,'q r'}", "string":
        table = read_data(header.format(kind) + "1,p,2\n?,'q r',4\n3,p,7\n")
        assert get_names(table) == ["a b", "kind", "y"]
        assert get_values(table)[0] == [1, None, 3]
        assert table.columns[1].get_cell_text(1) == "q r"


@pytest.mark.parametrize("separator", [",", ", ", "\t", " "])
def test_numeric_names_are_kept_with_each_separator(separator):
    header = "@relation r\n@attribute who string\n@attribute 1 real\n@attribute 2 real\n@data\n"
    table = read_data(header + "'Zoë B'|1|200\n% old|5|6\nAl|3|400\n".replace("|", separator))
    assert get_names(table) == ["who", "1", "2"]
    assert get_values(table)[1:] == [[1, 3], [200, 400]]
    assert table.columns[0].get_cell_text(0) == "Zoë B"
    assert table.line_numbers.tolist() == [6, 8]
