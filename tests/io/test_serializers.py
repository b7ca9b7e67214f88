"""The file format's keys and tags are fixed, whatever the attributes and classes are named."""

import json
from dataclasses import fields
from typing import get_args

import pytest

from gdviz.core.data.edits import Edit, RemoveRows, RenameColumn, ResolveAmbiguity, SetCells
from gdviz.io import serializers

RECORD_SERIALIZERS = [
    serializers.SELECTION_SERIALIZER,
    serializers.SYNTHETIC_DATA_SERIALIZER,
    serializers.VIEW_SERIALIZER,
    *serializers.EDIT_SERIALIZERS.values(),
]


@pytest.mark.parametrize("serializer", RECORD_SERIALIZERS, ids=lambda s: s.record_type.__name__)
def test_serializer_covers_every_field(serializer):
    expected = sorted(field.name for field in fields(serializer.record_type))
    if serializer is serializers.VIEW_SERIALIZER:
        expected.remove("plot_options")  # each entry is stored under its own key

    assert sorted(serializer.attributes.values()) == expected


def test_every_edit_has_a_tag():
    tagged_types = {serializer.record_type for serializer in serializers.EDIT_SERIALIZERS.values()}

    assert tagged_types == set(get_args(Edit.__value__))


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (SetCells(3, ((0, 1.5),), True), '["SetCells", 3, [[0, 1.5]], true]'),
        (RemoveRows(((1, 4),)), '["RemoveRows", [[1, 4]]]'),
        (ResolveAmbiguity("dates", "dmy"), '["Answer", "dates", "dmy"]'),
        (RenameColumn(1, "mass"), '["RenameColumn", 1, "mass"]'),
    ],
)
def test_edit_serializes_to_fixed_json_and_round_trips(edit, expected):
    serialized = serializers.serialize_edit(edit)

    assert json.dumps(serialized) == expected
    assert serializers.deserialize_edit(serialized) == edit


def test_run_round_trips_through_documented_keys():
    values = {"colour": 2, "visible": False, "chosen": [True, 0.1, 50, "cosine", None], "seed": 7}
    serialized = serializers.serialize_run(serializers.deserialize_run(values))

    assert {key: serialized[key] for key in values} == values


def test_unknown_key_is_rejected():
    with pytest.raises(KeyError, match="zoom"):
        serializers.VIEW_SERIALIZER.deserialize({"zoom": 2})
