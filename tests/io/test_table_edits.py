from gdviz.io.table_edits import TableDiff
from gdviz.io.tables import ReadOptions, read_table


def test_category_edit_is_reapplied_after_reparse():
    text = b"x,kind\n1,ill\n2,well\n3,ill\n4,well\n"
    original = read_table(text, "t")
    edits = TableDiff.from_tables(
        original, original.with_cells(2, {1: original.columns[1].categories.index("well")})
    )
    column = edits.apply_to(read_table(text, "t", ReadOptions(missing=("1",)))).columns[1]
    assert list(map(column.get_cell_text, range(4))) == ["ill", "well", "well", "well"]
