import io
import zipfile
from datetime import date, datetime, time, timedelta
from itertools import product

import openpyxl
import pytest

from gdviz.core import limits
from gdviz.core.errors import InputError
from gdviz.io.tables import ReadOptions, read_table
from gdviz.io.tables.formats import extents
from tests.io.tables.builders import (
    SMALL_SHEET,
    create_ods,
    create_xls,
    create_xlsb,
    create_xlsx,
    create_zip,
)
from tests.io.tables.helpers import get_names, get_values, to_days


def test_first_numeric_sheet_is_parsed_like_text():
    rows = [[], ["Title"], ["day", "x", "y"], [date(1970, 1, 3), 1.234, "2,5"], []]
    rows += [[date(1970, 1, 4), 5, "#N/A"], ["Total", 6.234, 2.5]]
    table = read_table(create_xlsx(Notes=[["Read me"]], Empty=[], Data=rows), "misnamed.csv")
    day, x, y = table.columns
    assert table.sheets == ("Notes", "Empty", "Data")
    assert table.sheet == "Data"
    assert table.line_numbers.tolist() == [4, 6]
    assert day.kind == "date"
    assert day.values.tolist() == [2, 3]
    assert x.values.tolist() == [1.234, 5]
    assert x.ambiguity is None
    assert y.values[0] == 2.5
    assert y.get_cell_text(1) == "#N/A"
    assert "line 7" in table.notes[0]


def test_sheet_option_selects_by_title_or_index():
    data = create_xlsx(One=[[1, 2]], Two=[[3, 4]])
    for sheet in ("Two", "two", "2"):
        assert read_table(data, "book", ReadOptions(sheet=sheet)).columns[0].values[0] == 3
    with pytest.raises(InputError, match="'One', 'Two'"):
        read_table(data, "book", ReadOptions(sheet="3"))


@pytest.mark.parametrize(("corner", "message"), [("XFD1048576", "limit"), ("GZ1000000", "stray")])
def test_xlsx_with_distant_cell_is_rejected_before_allocation(corner, message):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active[corner] = 1
    book.save(data)
    with pytest.raises(InputError, match=message):
        read_table(data.getvalue(), "book")


@pytest.mark.parametrize("create_file", [create_ods, create_xls, create_xlsb])
def test_ods_xls_and_xlsb_are_parsed(create_file):
    table = read_table(create_file(SMALL_SHEET), "book")
    assert get_values(table) == [[1, 2, 3], [2.5, 4, -7]]
    assert table.line_numbers.tolist() == [3, 4, 6]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("create_file", "corner", "message"),
    [
        (create_ods, (1_000_000, 90), "stray cells as far as row 1000001, column 91"),
        (create_xlsb, (1_000_000, 90), "stray cells as far as row 1000001, column 91"),
        (create_xlsb, (1_000_000, 16_000), "limit"),
        (create_xls, (65_535, 200), "stray cells"),
    ],
)
def test_ods_xls_and_xlsb_with_distant_cell_are_rejected(create_file, corner, message):
    with pytest.raises(InputError, match=message):
        read_table(create_file(SMALL_SHEET | {corner: 1}), "book")


def test_column_limit_applies_only_to_selected_sheet():
    data = create_xlsx(One=[[1, 2], [3, 4]], Wide=[range(2_500)] * 2)
    assert get_values(read_table(data, "book")) == [[1, 3], [2, 4]]
    with pytest.raises(InputError, match="2,000 columns"):
        read_table(data, "book", ReadOptions(sheet="Wide"))


def test_size_limit_applies_to_decompressed_workbook(monkeypatch):
    data = create_xlsx(One=[[1, 2]] * 500)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(data))
    with pytest.raises(InputError, match="unpacked"):
        read_table(data, "book")


def test_formulas_without_stored_values_are_reported():
    data = create_xlsx(Plain=[[1, 2]], Sums=[["x", "z", "y"], [1, 5, "=A2*2"]], Only=[["=1+1"]])
    assert read_table(data, "book").notes == ()
    assert "C2" in read_table(data, "book", ReadOptions(sheet="Sums")).notes[0]
    with pytest.raises(InputError, match="no stored values"):
        read_table(data, "book", ReadOptions(sheet="Only"))


def test_times_durations_and_booleans_are_numbers():
    rows = [[time(9, 30), timedelta(hours=30), True], [time(10, 0), timedelta(minutes=45), False]]
    table = read_table(create_xlsx(One=[["at", "took", "won"], *rows]), "book")
    assert get_values(table) == [[9.5, 10], [30, 0.75], [1, 0]]
    assert table.notes == ("The times in at and took are in hours.",)


def test_hidden_rows_are_read_with_note():
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in ("x", "y"), (1, 2), (2, 40), (3, 6):
        book.active.append(row)
    book.active.row_dimensions[3].hidden = book.active.row_dimensions[9].hidden = True
    book.save(data)
    table = read_table(data.getvalue(), "book")
    assert get_values(table)[1] == [2, 40, 6]
    assert "1 hidden row, first at line 3" in table.notes[0]


def test_offset_sheet_keeps_line_numbers():
    rows = [[], [], [None, None, "x", "y"], [None, None, 1, 1.234], [None, None, 2, 987]]
    table = read_table(create_xlsx(One=rows), "book")
    assert table.line_numbers.tolist() == [4, 5]
    assert get_values(table)[-1] == [1.234, 987]
    assert table.columns[-1].ambiguity is None


def edit_workbook(data, edit):
    """Return the xlsx `data` after `edit` has changed its openpyxl workbook."""
    book, output = openpyxl.load_workbook(io.BytesIO(data)), io.BytesIO()
    edit(book)
    book.save(output)
    return output.getvalue()


def replace_xml(data, old, new):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    return create_zip({name: part.replace(old, new) for name, part in parts.items()})


def write_zero_formulas(rows):
    """Write `rows` as XlsxWriter does: each formula stores 0, and fullCalcOnLoad is set."""
    return replace_xml(create_xlsx(One=rows), b"<v />", b"<v>0</v>")


FORMULA_ROWS = [["x", "z", "y"], [1, 0, "=A2*2"], [2, 5, "=A3*2"], [3, 4, "=A4*0"]]


@pytest.mark.parametrize("margin", [[], [None, None]])
def test_uncalculated_zeros_are_missing_values(margin):
    table = read_table(write_zero_formulas([margin + row for row in FORMULA_ROWS]), "book")
    assert get_values(table) == [[1, 2, 3], [0, 5, 4], [None] * 3]
    assert f"{'E2' if margin else 'C2'} have no stored values" in table.notes[0]


def test_uncalculated_zeros_are_found_across_chunk_boundaries(monkeypatch):
    monkeypatch.setattr(extents, "CHUNK_SIZE", 7)
    assert get_values(read_table(write_zero_formulas(FORMULA_ROWS), "book"))[2] == [None] * 3


def test_uncalculated_array_formula_clears_its_range():
    data = write_zero_formulas([*FORMULA_ROWS[:2], [2, 5, 0], [3, 4, 0], [4, 4, 0]])
    data = replace_xml(data, b"<f>", b'<f t="array" ref="C2:C4">')
    assert get_values(read_table(data, "book"))[2] == [None, None, None, 0]


def test_calculated_zeros_are_data():
    data = replace_xml(write_zero_formulas(FORMULA_ROWS), b'fullCalcOnLoad="1"', b"")
    table = read_table(data, "book")
    assert get_values(table)[2] == [0, 0, 0]
    assert table.notes == ()


def test_zero_among_supplied_formula_results_is_data():
    data = replace_xml(write_zero_formulas(FORMULA_ROWS), b"A2*2</f><v>0", b"A2*2</f><v>2")
    table = read_table(data, "book")
    assert get_values(table)[2] == [2, 0, 0]
    assert table.notes == ()


@pytest.mark.parametrize("create_file", [write_zero_formulas, lambda rows: create_xlsx(One=rows)])
def test_one_column_beside_uncalculated_formulas_is_rejected(create_file):
    with pytest.raises(InputError, match="formulas have no stored values"):
        read_table(create_file([row[::2] for row in FORMULA_ROWS]), "book")
    assert get_values(read_table(create_file([["y"], [4], [7], ["=A2+A3"]]), "book")) == [[4, 7]]


@pytest.mark.parametrize("corner", ["XFD1048576", "GZ1000000"])
@pytest.mark.parametrize("titles", [("Data", "Stray"), ("Stray", "Data")])
def test_stray_cell_affects_only_its_sheet(titles, corner):
    data = create_xlsx(**{title: [[1, 2], [3, 4]] for title in titles})
    data = edit_workbook(data, lambda book: book["Stray"].__setitem__(corner, 1))
    table = read_table(data, "book")
    assert table.sheet == "Data"
    assert get_values(table) == [[1, 3], [2, 4]]
    assert table.notes[0].startswith("Left out sheet 'Stray'")
    with pytest.raises(InputError, match=r"stray cells|limit"):
        read_table(data, "book", ReadOptions(sheet="Stray"))


@pytest.mark.parametrize(
    ("hours", "year"),
    [*product([[12, 24, 30, 60], [30, 48, 36]], [1900, 1904]), ([2, -6, -36, 30], 1904)],
)
def test_clock_format_outside_one_day_is_a_duration(hours, year):
    def set_format(book):
        book.epoch = datetime(1904, 1, 1) if year == 1904 else book.epoch
        for cell in book.active["B"]:
            cell.number_format = "h:mm"

    data = create_xlsx(One=[[index, value / 24] for index, value in enumerate(hours)])
    assert get_values(read_table(edit_workbook(data, set_format), "book"))[1] == hours


def test_negative_durations_keep_their_sign():
    hours = [1.5, 20, -6, -30.25]
    data = create_xlsx(One=[[timedelta(hours=value)] for value in hours])
    assert get_values(read_table(data, "book")) == [hours]


@pytest.mark.parametrize("cell", ["-6:30", "−6:30:00", "-PT06H30M00S", "-1 days +17:30:00"])
def test_negative_duration_text_is_parsed(cell):
    table = read_table(create_xlsx(One=[["took"], ["5:00"], ["7:00"], [cell]]), "book")
    assert get_values(table)[0][-1] == -6.5
    assert table.columns[0].ambiguity is None


def test_dates_in_1900_are_not_durations():
    data = create_xlsx(One=[[date(1900, 1, day), 5] for day in (2, 3)])
    assert get_values(read_table(data, "book"))[0] == [to_days(1900, 1, 2), to_days(1900, 1, 3)]


def test_merged_heading_prefixes_all_of_its_columns():
    def merge_cells(book):
        for cell_range in "A1:E1", "B2:C2", "D2:E2", "B5:C5":
            book.active.merge_cells(cell_range)

    rows = [["Survey"], [None, "Boys", None, "Girls"], ["Age", "Height", "Mass", "Height", "BMI"]]
    rows += [[5, 110, 19, 109, 15], [6, 116, None, 115, 16], [7, 121, 23, 120, 14]]
    table = read_table(edit_workbook(create_xlsx(One=rows), merge_cells), "book")
    assert get_names(table) == ["Age", "Boys Height", "Boys Mass", "Girls Height", "Girls BMI"]
    assert get_values(table)[2] == [19, None, 23]
