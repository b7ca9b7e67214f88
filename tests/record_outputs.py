"""Records gdviz's results for every example and lesson page, to compare two checkouts.

Run `python -m tests.record_outputs OUTPUT_DIRECTORY` in each, and then `diff -r`. Each page gives
its saved scene, and for each run the text report with its remedies, the JSON and the script.
"""

import io
import os
import sys
import tempfile
import zipfile
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from gdviz.cli import main
from gdviz.core.types import ignore_progress
from gdviz.io import library
from gdviz.io.export.script import save_script
from gdviz.io.scene_format import save_scene
from gdviz.viewmodel.frame import compute_runs


def iter_scenes():
    for key in library.list_examples() | library.list_examples(functions=True):
        yield f"example-{key}", library.open_example(key)
    for name in library.list_lesson_names():
        for number, page in enumerate(library.open_lesson(name).pages, 1):
            yield f"lesson-{Path(name).stem}-{number}", page


def run_command(*arguments):
    with redirect_stdout(io.StringIO()) as output:
        main([str(argument) for argument in arguments])
    return output.getvalue()


def record_scene(scene, output_directory, scratch_directory):
    output_directory.mkdir(parents=True)
    source, saved = scratch_directory / "source.gdviz", scratch_directory / "saved.gdviz"
    for index, run in enumerate(compute_runs(scene)):
        save_scene(replace(scene, selected=index), source)
        saved.unlink(missing_ok=True)
        report = run_command("fit", source, "--save", saved) + run_command("fit", source, "--json")
        (output_directory / f"run-{index}.txt").write_text(report, encoding="utf-8")
        save_script(run, output_directory / f"run-{index}.py", ignore_progress)
    with zipfile.ZipFile(saved) as archive:
        archive.extractall(output_directory)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_directory:
        os.environ["GDVIZ_HOME"] = scratch_directory
        for name, scene in iter_scenes():
            record_scene(scene, Path(sys.argv[1], name), Path(scratch_directory))
