import pytest

from gdviz.core import limits
from gdviz.core.errors import InputError
from gdviz.io.tables import read_bytes


def test_read_bytes_rejects_missing_directory_and_oversized_sources(tmp_path, monkeypatch):
    path = tmp_path / "a.csv"
    for source, message in ((path, "no such file"), (tmp_path, "folder")):
        with pytest.raises(InputError, match=message):
            read_bytes(source)
    path.write_bytes(b"1,2\n")
    assert read_bytes(path) == b"1,2\n"
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 3)
    with path.open("rb") as stream:
        for source in (path, stream):
            with pytest.raises(InputError, match="limit"):
                read_bytes(source)
