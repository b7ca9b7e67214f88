from tests.io.tables.helpers import get_names, get_values, read_inline
from tests.io.tables.samples import FIRST_TABLE


def test_header_line_option_selects_table():
    text = (
        f"{FIRST_TABLE} /  / age,weight,height / 20,70,170 / 30,75,180 /  / a,b / 1,1 / 2,2 / 3,4"
    )
    table = read_inline(text, header_line=7)
    assert get_names(table) == ["age", "weight", "height"]
    assert get_values(table)[2] == [170, 180]
    assert get_names(read_inline("Title / 5,10 / 1,2 / 3,4", header_line=2)) == ["5", "10"]


def test_export_metadata_is_not_selected_as_table():
    metadata = " / ".join(f"Setting {letter},{n}" for n, letter in enumerate("abcdefghijkl"))
    table = read_inline(f"Device,Scope / {metadata} /  / {FIRST_TABLE} / 5,9 / 6,13 / 7,14")
    assert get_names(table) == ["x", "y"]
    assert get_values(table)[0] == [1, 2, 3, 4, 5, 6, 7]
