"""MATLAB files. SciPy's reader can crash on a corrupt file, so it runs in a subprocess."""

import math
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from subprocess import DEVNULL, Popen, TimeoutExpired
from tempfile import TemporaryFile
from typing import Any

import numpy as np
lazy from scipy.io.matlab import loadmat, matfile_version, varmats_from_mat, whosmat

_EXIT_TOO_LARGE = 3
_NUMERIC = re.compile(r"(double|single|logical|u?int\d+) (?!__function_workspace__).*")


def load_matrices(
    data: bytes, max_bytes: int, report_progress: Callable[[float], None]
) -> dict[str, np.ndarray] | None:
    """Return the numeric variables, or None if they exceed `max_bytes`. Raise if corrupt."""
    with TemporaryFile() as source, TemporaryFile() as result:
        source.write(data)
        source.seek(0)
        command = [sys.executable, "-P", __file__, str(max_bytes)]
        with Popen(command, stdin=source, stdout=result, stderr=DEVNULL) as process:
            try:
                while process.poll() is None:
                    report_progress(0.0)
                    with suppress(TimeoutExpired):
                        process.wait(0.02)
            finally:
                process.kill()  # if `report_progress` cancelled the work
        if process.returncode == _EXIT_TOO_LARGE:
            return None
        result.seek(0)
        with np.load(result, allow_pickle=False) as saved:
            return {name[1:]: saved[name] for name in saved}


def _convert_to_npz(max_bytes: int) -> None:
    """In the subprocess, convert a .mat on stdin to an .npz on stdout."""
    source: Any = sys.stdin.buffer
    variables: list[Any] = []
    for _, part in varmats_from_mat(source) if matfile_version(source)[0] else [("", source)]:
        with suppress(TypeError):  # whosmat fails on an object, such as a string or a table
            variables += [(part, *v) for v in whosmat(part) if _NUMERIC.fullmatch(f"{v[2]} {v[0]}")]
    if sum(8 * math.prod(shape) for _, _, shape, _ in variables) > max_bytes:
        sys.exit(_EXIT_TOO_LARGE)
    dense: dict[str, Any] = {}
    for part, name, _, kind in variables:
        with suppress(*[ValueError] if kind == "logical" else []):  # Octave mislabels sparse ones
            if isinstance(array := loadmat(part, variable_names=[name])[name], np.ndarray):
                dense[f"_{name}"] = array  # without the prefix, `file` would be savez's argument
    np.savez(sys.stdout.buffer, **dense)


if __name__ == "__main__":
    _convert_to_npz(int(sys.argv[1]))
