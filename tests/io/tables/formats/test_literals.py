import pytest

from tests.io.tables.helpers import get_values, read_data


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[s],[m]\n1,2\n3,4", [2, 4]),
        ("(3.5)\n(4)\n(5)", [-3.5, -4, -5]),
        ("(1),5\n(2),6", [5, 6]),
        ("Range: (1, 2)\nx,y\n1,2\n3,4", [2, 4]),
        ("[Data]\nx,y\n1,2\n3,4", [2, 4]),
        ("f(x),y\n1,2\n3,4", [2, 4]),
        ('{a},y\n"(1, 2)",2\n"(3, 4)",4', [2, 4]),
    ],
)
def test_delimited_text_with_brackets_is_not_a_literal(text, expected):
    assert get_values(read_data(text))[-1] == expected


def test_dict_literals_are_aligned_by_key():
    table = read_data("[{'x': 1, 'y': 2}, {'y': 5, 'x': 3}, {'y': 7}, {'x': 4, 'y': 9}]")
    assert get_values(table) == [[1, 3, None, 4], [2, 5, 7, 9]]
