import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from tests.io.tables.builders import write_to_bytes
from tests.io.tables.helpers import get_names, get_values, read_data, to_days
from tests.io.tables.samples import X, Y


def test_stata_dates_text_and_float32_codes_are_parsed():
    frame = pd.DataFrame(
        {
            "day": pd.to_datetime(["2024-01-31", None, "2024-02-02"]),
            "who": ["a", "b", "c"],
            "level": np.array([1.5, -99.99, 2.5], "f4"),
        }
    )
    table = read_data(
        write_to_bytes(frame.to_stata, write_index=False, convert_dates={"day": "td"})
    )
    assert get_values(table)[::2] == [
        [to_days(2024, 1, 31), None, to_days(2024, 2, 2)],
        [1.5, None, 2.5],
    ]
    assert table.columns[1].get_cell_text(2) == "c"


@pytest.mark.slow
def test_variables_of_equal_length_form_one_sheet():
    data = write_to_bytes(
        savemat, {"X": np.c_[X, X[::-1]], "y": np.c_[Y], "Xval": np.eye(2), "yval": [8, 9]}
    )
    assert get_names(read_data(data)) == ["X1", "X2", "y"]
    assert read_data(data).sheets == ("X, y", "Xval, yval")
    assert get_values(read_data(data, sheet="2"))[2] == [8, 9]
