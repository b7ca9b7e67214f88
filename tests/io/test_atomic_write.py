import os
import subprocess
import sys
from pathlib import Path

import pytest

from gdviz.io import atomic_write
from gdviz.io.atomic_write import remove_stale_temp_files, write_atomically, write_bytes


def test_temp_file_is_removed_only_when_stale_and_unlocked(tmp_path):
    code = (
        "import os, sys, pathlib; from gdviz.io.atomic_write import write_atomically\n"
        "with write_atomically(pathlib.Path(sys.argv[1])): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "killed.gdviz"], check=True)
    with write_atomically(tmp_path / "slow.gdviz"):
        temp_files = list(tmp_path.iterdir())
        assert len(temp_files) == 2
        for path in temp_files:
            os.utime(path, (1e9, 1e9))
        write_bytes(tmp_path / "quick.gdviz", b"")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["quick.gdviz", "slow.gdviz"]


@pytest.mark.parametrize(("owner", "step"), [(atomic_write, "_lock_file"), (Path, "replace")])
def test_write_survives_a_concurrent_cleanup_while_unlocked(tmp_path, monkeypatch, owner, step):
    original, cleanups = getattr(owner, step), []

    def clean_then_continue(*arguments):
        monkeypatch.setattr(owner, step, original)
        cleanups.append(remove_stale_temp_files(tmp_path))
        return original(*arguments)

    monkeypatch.setattr(owner, step, clean_then_continue)
    write_bytes(tmp_path / "scene.gdviz", b"content")
    assert len(cleanups) == 1
    assert (tmp_path / "scene.gdviz").read_bytes() == b"content"
