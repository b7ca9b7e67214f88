"""The widgets. Importing this binds pyqtgraph to PySide6, whatever other Qt is installed."""

import importlib
import os
import sys

_BINDING_VARIABLE = "PYQTGRAPH_QT_LIB"


def _bind_pyqtgraph() -> None:
    """Import pyqtgraph with PySide6. It defaults to PyQt6, and two bindings crash the process."""
    for binding in "PyQt6", "PyQt5", "PySide2":
        if f"{binding}.QtCore" in sys.modules:
            raise ImportError(
                f"this Python has already loaded {binding}, and gdviz needs PySide6; "
                "start it again with the environment variable QT_API set to pyside6"
            )
    previous_value, os.environ[_BINDING_VARIABLE] = os.environ.get(_BINDING_VARIABLE), "PySide6"
    try:
        importlib.import_module("pyqtgraph")
    finally:
        del os.environ[_BINDING_VARIABLE]
        if previous_value is not None:
            os.environ[_BINDING_VARIABLE] = previous_value


_bind_pyqtgraph()
