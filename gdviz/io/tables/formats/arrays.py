"""NumPy, MATLAB and Stata files. Their content is never unpickled."""

import io
import re
from functools import partial

import numpy as np
lazy import pandas as pd

from gdviz.core import limits
from gdviz.core.errors import InputError
from gdviz.core.types import ProgressCallback
from gdviz.io.tables.formats import matlab
from gdviz.io.tables.formats.array_grid import ArrayGrid
from gdviz.io.tables.formats.sheets import Sheet, make_sheets, translate_errors
from gdviz.io.tables.source import NoDataError, check_shape, create_size_error

type Variables = dict[str, np.ndarray]
_STATA = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01[\0\x01]")
_MATLAB = rb"MATLAB 5.{118}(IM|MI)|\0{4}.{8}\0{4}[\x02-\x40]\0{3}[A-Za-z]"  # versions 5 to 7, and 4


def find_sheets(data: bytes, report_progress: ProgressCallback) -> list[Sheet] | None:
    """Return the sheets in `data`, or None if it has none of these formats."""
    if data.startswith(b"\x93NUMPY"):
        return group_variables({"": load_array(data)}, report_progress)
    if re.match(_MATLAB, data, re.DOTALL):
        with translate_errors("MATLAB file"):
            variables = matlab.load_matrices(data, limits.MAX_FILE_BYTES, report_progress)
        if variables is None:
            raise create_size_error("unpacked, it")
        return group_variables(variables, report_progress)
    return [Sheet("", partial(_read_dta, data, report_progress))] if _STATA.match(data) else None


def load_array(data: bytes) -> np.ndarray:
    """Load the .npy file `data`, or raise InputError."""
    header = data[: data.find(b"\n", 10)]
    if re.search(rb"'[<>]M8'", header):
        raise InputError("its dates have no unit, such as days or seconds")
    if re.search(rb"'\|O\d?'", header):
        raise InputError("it holds pickled objects, which can run code. Save it as floats instead")
    with translate_errors("NumPy file"):
        array: np.ndarray = np.load(io.BytesIO(data), allow_pickle=False)
        if "U" in str(array.dtype):
            array.tolist()  # NumPy loads any four bytes as a character, and fails only here
    return array


def group_variables(variables: Variables, report_progress: ProgressCallback) -> list[Sheet]:
    """Return one sheet for each group of equal-length `variables`, ranked largest first."""
    tables: dict[int, Variables] = {}
    for name, array in variables.items():
        if array.ndim == 2 and len(array) == 1 and name:  # MATLAB's vectors are rows
            array = array[0]
        if array.ndim in (1, 2) and array.nbytes and array.dtype.kind not in "cm":
            tables.setdefault(len(array), {})[name] = array
    if not tables:
        raise NoDataError("it holds no vector or matrix of real numbers. Save one, or export CSV")
    create_grid = partial(_create_grid, report_progress=report_progress)
    openers = {", ".join(t): (partial(create_grid, t), -n * len(t)) for n, t in tables.items()}
    return make_sheets(openers, "groups of variables with different lengths")


def _create_grid(variables: Variables, report_progress: ProgressCallback) -> ArrayGrid:
    """Return equal-length `variables` as a grid, with a column for each vector or field."""
    columns: list[tuple[str, np.ndarray]] = []
    for name, array in variables.items():
        if array.ndim == 2 and len(variables) == 1 and array.shape[1] > 1:
            # A list of lists may start with names, but an array of numbers does not.
            names = [""] * array.shape[1] if array.dtype.kind in "biuf" else []
            return ArrayGrid(array.T, report_progress, names=names)
        if array.dtype.names:
            columns += [(key, array[key]) for key in array.dtype.names if array[key].ndim == 1]
        elif array.ndim == 1 or array.shape[1] == 1:
            columns.append((name, array.ravel()))
        else:
            check_shape(*array.shape)
            columns += [(f"{name}{index}", cells) for index, cells in enumerate(array.T, 1)]
    return ArrayGrid.from_columns(columns, report_progress)


def _read_dta(data: bytes, report_progress: ProgressCallback) -> ArrayGrid:
    with translate_errors("Stata file"):
        frame = pd.read_stata(io.BytesIO(data), convert_categoricals=False)
    columns = [(str(name), cells.to_numpy()) for name, cells in frame.items()]
    return ArrayGrid.from_columns(columns, report_progress)
