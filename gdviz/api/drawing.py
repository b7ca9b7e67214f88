"""Renders figures in a subprocess.

Qt can start only once in a process. Started without a display for a notebook's figure, it could
never open a window there, and it would conflict with any other Qt that the notebook has loaded.
"""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from gdviz.core.errors import InputError
from gdviz.core.sweeps.result import SweepOutput
from gdviz.core.types import ignore_progress
from gdviz.io.scene_format import read_archive, save_scene
from gdviz.scene.lesson import Lesson
from gdviz.scene.scene import Scene
lazy from gdviz import rendering


def render_in_subprocess(
    scene: Scene, suffix: str, sweep: SweepOutput | None = None, **figure_options: Any
) -> bytes:
    """Render `scene` in the format of `suffix`, and return the file's content.

    If `sweep` is given, it replaces the scene's own sweep. Raise InputError if rendering fails.
    """
    with tempfile.TemporaryDirectory() as directory:
        save_scene(scene, source := Path(directory, "scene.gdviz"))
        target = source.with_suffix(suffix)
        process = subprocess.run(
            [sys.executable, "-P", "-c", f"from {__name__} import _render_stdin; _render_stdin()"],
            input=pickle.dumps((source, target, sweep, figure_options)),
            capture_output=True,
        )
        if process.returncode:
            cause = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"The figure cannot be drawn: {cause}")
        return target.read_bytes()


def _render_stdin() -> None:
    """In the subprocess, read the pickled request from stdin and write the figure's file."""
    source, target, sweep, figure_options = pickle.load(sys.stdin.buffer)
    scene = read_archive(source.read_bytes(), source.name)
    assert isinstance(scene, Scene)
    if sweep:
        rendering.render_sweep(scene, sweep, target, **figure_options)
    else:
        rendering.render_lesson(Lesson.from_scene(scene), target, ignore_progress, **figure_options)
