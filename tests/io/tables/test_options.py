import pytest

from gdviz.core.errors import InputError
from tests.io.tables.helpers import get_names, read_data
from tests.io.tables.samples import CSV


def test_keep_rejects_out_of_range_line():
    with pytest.raises(InputError, match="--keep"):
        read_data(CSV, keep=(10**30,))


@pytest.mark.parametrize(
    ("encoding", "name"), [("gbk", "面积"), ("cp1251", "Цена"), ("utf-16-le", "x")]
)
def test_encoding_option_overrides_detection(encoding, name):
    assert get_names(read_data(f"{name},y\n1,2\n".encode(encoding), encoding=encoding)) == [
        name,
        "y",
    ]


@pytest.mark.parametrize("encoding", ["klingon", "base64", "idna", "a\0"])
def test_unknown_encoding_is_rejected(encoding):
    with pytest.raises(InputError, match="--encoding must name a text codec"):
        read_data(CSV, encoding=encoding)
