import gdviz
from gdviz.core.data import classes
from tests.io.tables.helpers import read_inline

SOILS = ["clay.", "LOAM", "Loam", "Clay", "Loam", "Clay"]
GROWTH = [1, 4, 4, 1, 4, 1]


def test_merged_category_uses_most_frequent_spelling():
    table = read_inline("soil,y / " + " / ".join(map("{},{}".format, SOILS, GROWTH, strict=True)))
    assert list(classes.find_class_labels(table.columns[0])) == ["Clay", "Loam"]
    assert gdviz.fit({"soil": SOILS}, GROWTH).features == ["soil=Loam"]
