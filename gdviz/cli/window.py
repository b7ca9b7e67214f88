"""The command that opens the window."""

import argparse
import builtins
import gc
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from gdviz.cli.arguments import create_open_options
from gdviz.core.data.dataset import Dataset
from gdviz.core.errors import InputError
from gdviz.core.optim.scaling_validation import validate_scaling
from gdviz.io.opening import OpenOptions, load_scene
from gdviz.io.scene_format import SCENE_SUFFIX
from gdviz.io.tables import read_bytes
from gdviz.scene.scene import Scene
lazy from gdviz import app

STDIN_NAME = "standard input"


def run_window(arguments: argparse.Namespace) -> int:
    """Open the window on the files or the function in `arguments`, and return the exit status."""
    open_options = create_open_options(arguments)
    scene: Scene | None
    paths: list[Path]
    if arguments.function is not None:
        scene = open_options.apply_to(Scene.from_dataset(Dataset.from_function(arguments.function)))
        paths = []
    elif arguments.files == ["-"]:
        scene, paths = load_scene(read_stdin(), STDIN_NAME, open_options), []
    else:
        paths = [Path(name) for name in arguments.files]
        scene = (
            None
            if paths
            else replace(open_options, x=(), y=None).apply_to(_create_empty_scene(open_options))
        )
    for path in paths:
        if path.is_dir() or not path.exists():  # a pipe can be read only once
            read_bytes(path)  # raises the read error before a window opens
        if path.suffix.lower() != SCENE_SUFFIX:  # a scene may supply the scaling
            validate_scaling(open_options.config, "cli")
    gc.disable()  # it would only slow the launch, and the window collects on a timer anyway
    import_qt_module()
    return app.run_application(scene, paths, open_options, play=arguments.play)


def _create_empty_scene(open_options: OpenOptions) -> Scene:
    """Return a scene with no points, for regression or for classification according to the loss."""
    return Scene.from_dataset(
        Dataset.create_empty_classification()
        if open_options.config.loss.is_classification
        else Dataset.create_empty()
    )


def read_stdin() -> bytes:
    """Return all of standard input, or b"" if the process has none."""
    return read_bytes(sys.stdin.buffer) if sys.stdin else b""


def import_qt_module(name: str = "app") -> None:
    """Import the Qt-dependent module `gdviz.<name>`. Raise InputError if Qt cannot be imported."""
    try:
        # PySide hooks every later import to read its source, for an option that gdviz does not use.
        original_import = builtins.__import__
        import_module("PySide6")
        builtins.__import__ = original_import
        import_module(f"gdviz.{name}")
    except ImportError as error:
        raise InputError(f"Qt cannot start: {error}. The README lists what it needs.") from None
