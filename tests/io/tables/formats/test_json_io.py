from tests.io.tables.helpers import get_names, get_values, read_data, to_days


def test_nested_and_ragged_records_are_flattened():
    table = read_data(
        '[{"day": "2024-01-31", "size": {"w": 2}, "ok": true, "n": "1,200.5"},'
        ' {"day": "2024-02-01", "size": {"w": null}, "ok": false, "at": [3, 4]}]'
    )
    assert get_names(table) == ["day", "size.w", "ok", "n", "at1", "at2"]
    assert get_values(table)[:5] == [
        *([to_days(2024, 1, 31), to_days(2024, 2, 1)], [2, None], [1, 0], [1200.5, None], [None, 3])
    ]
