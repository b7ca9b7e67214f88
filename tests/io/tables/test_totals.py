import pytest

from tests.io.tables.helpers import read_inline


def test_keep_option_restores_total_row():
    text = "film,x,y / a,1,3 / b,2,5 / c,3,7 / Sum,4,9"
    assert len(read_inline(text)) == 3
    assert len(read_inline(text, keep=(5,))) == 4
    assert read_inline(text, keep=(5,)).notes == ()


FOUR_ROWS = "name,x,y / a,1,3 / b,2,5 / c,3,7 / d,4,9"


@pytest.mark.parametrize(
    "text",
    [
        f"{FOUR_ROWS} / Total sales,10,24",
        f"{FOUR_ROWS} / All,10,6",
        f"{FOUR_ROWS} / US Total,10,24",
        f"{FOUR_ROWS} / World,10,24",
        f"{FOUR_ROWS} / Total,10,24 / Mean,2.5,6 / SD,1.29,2.58",
        f"{FOUR_ROWS} / Min,1,3 / Max,4,9 / Average,2.5,6",
        f"{FOUR_ROWS} / Min,1,3 / Max,4,9 / Source: a survey",
        "name,x,y / a,1,3 / b,2,5 / c,3,7 / Max,4,9 / Total,10,24",
        "x,y / 1,3 / 2,5 / 3,7 / 4,9 / 10,24",
        "n,x,y / a,1,3 / b,2,5 / East Total,3,8 / c,3,7 / d,4,9 / West Total,7,16 / All,10,24",
    ],
)
def test_totals_and_summaries_are_skipped(text):
    table = read_inline(text)
    assert table.columns[-1].values.tolist() == [3, 5, 7, 9]
    assert "total or summary" in table.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "x,y / 1,1 / 2,2 / 3,3",
        "x,y / 0,0 / 1,1 / 2,2 / 3,3",
        "x,y / 1,2 / 2,4 / 3,6 / 6,12",
        "x,y / 1,1 / 1,1 / 2,2 / 4,4 / 8,8 / 16,16 / 32,32",
        f"{FOUR_ROWS} / Max,5,9",
        f"{FOUR_ROWS} / SD,2,4",
        f"{FOUR_ROWS} / Total Recall,5,11",
    ],
)
def test_rows_that_resemble_totals_are_kept(text):
    assert len(read_inline(text)) == text.count(" / ")
