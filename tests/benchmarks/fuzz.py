"""Fuzz tables, scenes, lessons and formulas: python -m tests.benchmarks.fuzz [SECONDS [SEED]]

Within the memory limit and timeout, each input must give a short run or a one-line InputError.
"""

import copy
import io
import json
import math
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import gdviz
from gdviz.api import attach_trajectories
from gdviz.api.results import Fit
from gdviz.core.errors import InputError
from gdviz.core.expressions.tree import FUNCTIONS
from gdviz.core.optim.optimizers import OPTIMIZERS
from gdviz.core.types import ignore_progress
from gdviz.io.library import open_example
from gdviz.io.opening import OpenOptions, TableSource, load_scene
from gdviz.io.scene_format import save_lesson, save_scene
from gdviz.io.tables import ReadOptions
from gdviz.io.tables.options import SEPARATORS
from gdviz.scene.lesson import Lesson
from gdviz.state.previewer import create_initial_preview
from gdviz.viewmodel.frame import Frame
from tests.io.tables.builders import (
    SMALL_SHEET,
    create_ods,
    create_xls,
    create_xlsb,
    create_xlsx,
    create_zip,
    write_to_bytes,
)
from tests.io.tables.helpers import encode_inline
from tests.io.tables.samples import (
    FILES_WITH_NAMES,
    FILES_WITHOUT_NAMES,
    INDICATOR_CSV,
    MONTHLY_MEANS_TEXT,
)
from tests.io.test_scene_format import VERSION_1, VERSION_2, iter_json_paths
from tests.ui.monkey import FILES

MEMORY_LIMIT_BYTES, TIMEOUT_SECONDS = 3 * 1024**3, 10
BYTE_TOKENS = [
    *b', ; " . - e ( ) % $ / : # NA Total'.split(),
    *b"1e308 1e-320 1e99 9999999999 0 null true [] {} -1".split(),
    *(b"\n", b"\r", b"\t", b" ", b"\0", b"\xff\xfe", b"\xe2\x88\x92", b"31/12/9999", b"\\ud800"),
]
AMBIGUOUS_TABLES = [
    INDICATOR_CSV,
    MONTHLY_MEANS_TEXT,
    "Hours 1 2 3 4 / Mark 52 55 61 64",
    'who,at,ill,y / "a / b",09:00,yes,20% / ",23:30,no,0.3 / c,0:10,no,9999 / '
    "Total,,,1 /  / p,q / 1,2",
    "born;month;y / 1/31/55;Jan-23;-99,99 / 2/3/80;Feb-23;1,5 / 3/4/90;Q1 2024;1.200",
]
READ_OPTION_VALUES = {
    "header": [True, False],
    "header_line": [1, 2, 5],
    "separator": list(SEPARATORS),
    "encoding": ["utf-16", "gbk"],
    "missing": [("none",), ("2", "NA")],
    "transpose": [True, False],
    "dates": ["mdy", "ymd"],
    "decimal": ["point", "comma"],
    "keep": [(3, 6)],
}
JSON_EDGE_VALUES = [
    *(None, True, False, "", "a", "1", "\n", "\ud800", "a" * 5000, "arrays/0", "x*a", "text"),
    *(0, 1, 2, -1, 0.5, 12, 10**6, 2**31, 10**30, 10**400, 1e-320, 1e99, 1e308, math.inf, math.nan),
    *([], [[]], [0], [0, 9], [1e99, -1e99], [1e308, -1e308], [0, 1e-99, 0, 1e99], {}, {"a": 1}),
]
FORMULA_CONSTANTS = [
    "0",
    "1",
    "2",
    "3",
    "0.5",
    "10",
    "1000",
    "1e-9",
    "1e-300",
    "1e30",
    "1e100",
    "pi",
    "e",
]
DATA_SETS = [
    ([1, 2, 3, 4, 5], [2, 4, 5, 4, 5]),
    ([-2, -1, 0, 1, 2], [0, 0, 0, 0, 0]),
    ([1990, 2000, 2010], [1e9, -3e9, 8e9]),
    ([0], [1]),
]


def mutate_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5, 20])):
        offset, length = rng.randrange(len(data) + 1), rng.choice([0, 1, 1, 3, 30])
        copied_slice = data[(source := rng.randrange(len(data) + 1)) : source + 20]
        replacement = rng.choice(
            [rng.choice(BYTE_TOKENS), rng.choice(BYTE_TOKENS), rng.randbytes(1), copied_slice, b""]
        )
        data[offset : offset + length] = replacement * rng.choice([1] * 30 + [3000])
    return bytes(data)


def mutate_json(data, rng):
    """Return valid JSON with values deleted, or replaced by edge cases or by other values."""
    document = json.loads(data)

    def choose_location():
        *parent_keys, last_key = rng.choice(list(iter_json_paths(document)))
        parent = document
        for key in parent_keys:
            parent = parent[key]
        return parent, last_key

    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        (parent, key), (other, other_key) = choose_location(), choose_location()
        if rng.random() < 0.2:
            del parent[key]
        else:
            value = other[other_key] if rng.random() < 0.2 else rng.choice(JSON_EDGE_VALUES)
            parent[key] = copy.deepcopy(value)
    return json.dumps(document)


def mutate_file(data, rng):
    """Return a mutated file. A ZIP container usually stays valid, so that its members are read."""
    if not data.startswith(b"PK") or rng.random() < 0.1:
        return mutate_bytes(data, rng)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if "scene.json" in members and rng.random() < 0.7:
        return create_zip(members | {"scene.json": mutate_json(members["scene.json"], rng)})
    main_members = [
        name
        for name in members
        if name.endswith((".json", "sheet1.xml", "sheet1.bin", "content.xml"))
    ]
    member_name = rng.choice([rng.choice(list(members)), *main_members])
    return create_zip(members | {member_name: mutate_bytes(members[member_name], rng)})


def generate_formula(names, depth, rng):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(names if rng.random() < 0.7 else FORMULA_CONSTANTS)
    operands = [generate_formula(names, depth - 1, rng) for _ in range(2)]
    if rng.random() < 0.6:
        return f"({rng.choice([*'+-*/^', '*-', '^-']).join(operands)})"
    name = rng.choice(list(FUNCTIONS))
    return f"{name}({','.join(operands[: len(FUNCTIONS[name].partials)])})"


def create_seed_files():
    """Return the contents of valid files, by kind."""
    structured_array = np.array([("a", 1, 2), ("b", 5, 3), ("a", 9, 7)], "U3, M8[D], f4")
    formats = [
        *FILES_WITH_NAMES.values(),
        *FILES_WITHOUT_NAMES.values(),
        write_to_bytes(np.save, structured_array),
    ]
    scenes = [open_example(key) for key in ("wave", "growth", "wells")]
    scenes.append(attach_trajectories(open_example("five"), {"mine": [[0, 0], [0.2, 0.6]]}))
    scenes.append(load_scene(FILES["days.csv"].encode(), "days.csv", OpenOptions()))
    with tempfile.TemporaryDirectory() as directory:
        for index, scene in enumerate(scenes):
            save_scene(scene, Path(directory, f"{index}.gdviz"))
        save_lesson(Lesson("All", tuple(scenes)), lesson := Path(directory, "lesson"))
        saved = [VERSION_1, VERSION_2, *sorted(Path(directory).glob("*.gdviz"))]
        return {
            "text": [*map(str.encode, FILES.values()), *map(encode_inline, AMBIGUOUS_TABLES)],
            "other format": [
                content.encode() if isinstance(content, str) else content for content in formats
            ],
            "workbook": [create_xlsx(One=[("x", "y"), (1, 2.5), (2, "NA"), (3, 7)])],
            "other workbook": [
                write(SMALL_SHEET) for write in (create_ods, create_xls, create_xlsb)
            ],
            "scene": [path.read_bytes() for path in saved],
            "lesson": [lesson.read_bytes()],
        }


def run_three_epochs(scene):
    for snapshot in Frame.from_scene(replace(scene, epoch=3)).snapshots:
        Fit.from_run(snapshot.run)


def open_and_run_table(data, read_options):
    request = OpenOptions(read_options=ReadOptions(**read_options))
    create_initial_preview(TableSource(data, "table", request), ignore_progress)
    run_three_epochs(load_scene(data, "table", request))


def open_and_run_scene(data, page):
    run_three_epochs(load_scene(data, "saved.gdviz", OpenOptions(page=page)))


def generate_call(kind, files, rng):
    if kind in ("function", "model"):
        formula = generate_formula("xy" if kind == "function" else "xxab", rng.randint(1, 5), rng)
        if rng.random() < 0.3:
            formula = mutate_bytes(formula.encode(), rng).decode(errors="replace")
        options = {"epochs": 5, "optimizer": rng.choice(list(OPTIMIZERS))}
        if kind == "function":
            return partial(gdviz.minimize, formula, **options)
        return partial(gdviz.fit, *rng.choice(DATA_SETS), model=formula, **options)
    data = mutate_file(rng.choice(files[kind]), rng)
    if kind in ("scene", "lesson"):
        return partial(open_and_run_scene, data, rng.randint(1, 5) if kind == "lesson" else None)
    read_options = {
        name: rng.choice(values)
        for name, values in READ_OPTION_VALUES.items()
        if rng.random() < 0.1
    }
    return partial(open_and_run_table, data, read_options)


class CallTimeout(BaseException):
    """Not an Exception subclass, which a reader would catch and report as a corrupt file."""


def raise_timeout(*_):
    raise CallTimeout


def run_with_timeout(call):
    """Return "ran", or "refused" for a one-line InputError. Other exceptions propagate."""
    signal.setitimer(signal.ITIMER_REAL, TIMEOUT_SECONDS)
    try:
        call()
    except InputError as error:
        if len(str(error).splitlines()) != 1:
            raise
        return "refused"
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return "ran"


def main(seconds=180, seed=0):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))
    signal.signal(signal.SIGALRM, raise_timeout)
    warnings.simplefilter("error")
    rng, files = random.Random(seed), create_seed_files()
    counts, failures, deadline = defaultdict(Counter), set(), time.time() + seconds
    while time.time() < deadline:
        kind = rng.choice([*files, "function", "model"])
        call = generate_call(kind, files, rng)
        try:
            counts[kind][run_with_timeout(call)] += 1
        except KeyboardInterrupt:
            break
        except BaseException as error:  # a Rust panic is not an Exception subclass
            counts[kind]["FAULTS"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            locations = [
                (frame.filename, frame.lineno) for frame in frames if "/gdviz/" in frame.filename
            ]
            if (failure := (type(error), *locations[-1:])) not in failures:
                failures.add(failure)
                print(call, traceback.format_exc(), sep="\n")
    for kind, outcomes in sorted(counts.items()):
        print(
            f"{kind:14}", ", ".join(f"{count:,} {name}" for name, count in sorted(outcomes.items()))
        )
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
