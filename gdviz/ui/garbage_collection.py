"""Restricts garbage collection to the GUI thread, the only one that may destroy Qt objects."""

import gc
import threading
from collections.abc import Mapping

from pyqtgraph.util.garbage_collector import GarbageCollector


def start_collection_timer() -> object:
    """Replace automatic collection with a timer. Keep a reference to the result while it is needed.

    This affects the whole process, so it is only for gdviz's own.
    """
    gc.freeze()  # so that no collection traverses the objects of Qt and NumPy
    return GarbageCollector(interval=0.25)


def set_thread_guard(is_enabled: bool) -> None:
    """Make collections on other threads find nothing, and leave automatic collection enabled.

    This suits a host process, such as a notebook's.
    """
    if is_enabled and _freeze_on_other_threads not in gc.callbacks:
        gc.callbacks.append(_freeze_on_other_threads)
    elif not is_enabled and _freeze_on_other_threads in gc.callbacks:
        gc.callbacks.remove(_freeze_on_other_threads)


def _freeze_on_other_threads(phase: str, info: Mapping[str, int]) -> None:
    """Freeze all objects during a collection off the main thread, so that it frees nothing."""
    if threading.get_ident() != threading.main_thread().ident:
        if phase == "start":
            gc.freeze()
        else:
            gc.unfreeze()
