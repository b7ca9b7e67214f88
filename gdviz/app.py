"""Creating the Qt application and its windows, and shutting down on every exit path."""

import atexit
import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import (
    QEvent,
    QEventLoop,
    QMessageLogContext,
    Qt,
    QThread,
    QTimer,
    QtMsgType,
    qInstallMessageHandler,
)
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from gdviz.core.errors import InputError, fatal_error_callbacks
from gdviz.io.opening import OpenOptions
from gdviz.scene.scene import Scene
from gdviz.state.workspace import Workspace
from gdviz.ui import garbage_collection
from gdviz.ui.panels import dialogs
from gdviz.ui.window import Window

_NO_DISPLAY_MESSAGE = (
    "There is no display to open a window on. gdviz fit, sweep and render need none."
)
_PRELOAD_DELAY_MS = 300  # lets the first screen appear before the table readers are imported
_CREATED_BY_GDVIZ_PROPERTY = "made by gdviz"
_HAS_NATIVE_DISPLAY = sys.platform in ("win32", "darwin")
_windows: list[Window] = []


class Application(QApplication):
    """A QApplication that handles the system's file-open events."""

    def event(self, event: QEvent) -> bool:
        """Pass a file-open event to `handle_file_open`, then to Qt's default handler."""
        if isinstance(event, QFileOpenEvent):
            self.handle_file_open(event)
        return super().event(event)

    @staticmethod
    def handle_file_open(event: QFileOpenEvent) -> None:
        """Open a file from macOS Finder in the newest window, unless it is also in `sys.argv`."""
        if _windows and event.file() not in sys.argv:
            _windows[-1].workspace.loader.open_files([Path(event.file())])


def run_application(
    scene: Scene | None, paths: Sequence[Path], request: OpenOptions, *, play: bool
) -> int:
    """Open a window with `scene` or `paths`, and run until it is closed or interrupted.

    `request` holds the options for `paths`. Return the exit status.
    """
    application = get_or_create_application()
    window = open_window(scene, play=play)
    if paths:
        window.workspace.loader.open_files(paths, request, play=play)
    else:
        QTimer.singleShot(_PRELOAD_DELAY_MS, window, window.workspace.loader.preload_readers)
    sys.excepthook = lambda *error: report_error(window, *error)
    for signal_number in signal.SIGINT, signal.SIGTERM:
        signal.signal(signal_number, lambda *_: QTimer.singleShot(0, application.exit))
    # Its timer also lets Python handle SIGINT.
    _collector = garbage_collection.start_collection_timer()
    application.exec()
    window.force_close()
    return 0


def show_scene(scene: Scene, *, play: bool, block: bool | None) -> Window:
    """Open `scene` in a new window and return it. With `block`, wait until it is closed.

    `block=None` blocks unless the caller is expected to run the event loop.
    """
    application = get_or_create_application()
    window = open_window(scene, play=play)
    if not _has_event_loop(application) if block is None else block:
        loop, signal_timer = QEventLoop(), QTimer(interval=250)
        signal_timer.timeout.connect(lambda: None)  # signal handlers run only with Python code
        signal_timer.start()
        window.closed.connect(loop.quit)
        previous_handler = signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, loop.quit))
        try:
            loop.exec()
        finally:
            signal.signal(signal.SIGINT, previous_handler or signal.SIG_DFL)
            signal_timer.stop()
            window.force_close()
            _release_window(window)
    else:
        release_later = partial(QTimer.singleShot, 0, window, partial(_release_window, window))
        window.closed.connect(release_later, Qt.ConnectionType.SingleShotConnection)
    return window


def _release_window(window: Window) -> None:
    """Dispose of `window` and collect garbage now, since large arrays trigger no collection."""
    window.dispose()
    gc.collect()


def _has_event_loop(application: QApplication) -> bool:
    """Return whether the caller runs the event loop. `%gui qt` can adopt gdviz's application."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    has_notebook_loop = str(getattr(shell, "active_eventloop", "")).startswith("qt")
    return (
        has_notebook_loop
        or not application.property(_CREATED_BY_GDVIZ_PROPERTY)
        or QThread.currentThread().loopLevel() > 0
    )


def open_window(scene: Scene | None = None, *, play: bool = False) -> Window:
    """Show a new window with `scene`. A reference keeps it alive until it is closed."""
    window = Window(Workspace())

    def unregister_window() -> None:
        if window in _windows:
            _windows.remove(window)
        garbage_collection.set_thread_guard(bool(_windows))

    _windows.append(window)
    garbage_collection.set_thread_guard(True)
    window.closed.connect(unregister_window, Qt.ConnectionType.SingleShotConnection)
    if scene is not None:
        window.workspace.document.open_scene(scene)
        window.workspace.document.clear_history()
        if play:
            window.workspace.playback.start_playback()
    window.show()
    return window


def show_warning_dialog(message: str) -> None:
    """Show `message` in a modal dialog that has no parent window."""
    get_or_create_application()
    box = QMessageBox(QMessageBox.Icon.Warning, "gdviz", message)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.exec()


def report_error(
    window: Window,
    error_type: type[BaseException],
    error: BaseException,
    error_traceback: TracebackType | None,
) -> None:
    """Print an uncaught exception, pause playback, and show it unless a dialog is open.

    The application continues: scenes are immutable, so the document is still consistent.
    """
    details = "".join(traceback.format_exception(error_type, error, error_traceback))
    print(details, file=sys.stderr)
    if window.workspace.is_closed:
        return
    window.workspace.playback.is_playing = False
    if not any(box.isVisible() for box in window.findChildren(QMessageBox)):
        text = (
            f"Something unexpected went wrong ({error_type.__name__}: {error}). "
            "Your points are kept."
        )
        dialogs.show_error(window, text, details)


def get_or_create_application(*, headless: bool = False) -> QApplication:
    """Return the QApplication, creating it if needed. With `headless` it needs no display.

    Raise InputError if a display is needed and none is configured.
    """
    if isinstance(existing := QApplication.instance(), QApplication):
        return existing
    arguments = ["gdviz"]
    if headless and not _HAS_NATIVE_DISPLAY:
        arguments += ["-platform", "offscreen"]
    elif not _HAS_NATIVE_DISPLAY and not any(
        map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    ):
        raise InputError(_NO_DISPLAY_MESSAGE)

    messages: list[str] = []

    def handle_qt_message(
        message_type: QtMsgType, context: QMessageLogContext, message: str
    ) -> None:
        """Explain a fatal error and exit, before Qt aborts the process."""
        messages.append(message)
        if message_type == QtMsgType.QtFatalMsg:
            is_display_unreachable = any("could not connect" in line for line in messages)
            cause = (
                _NO_DISPLAY_MESSAGE
                if is_display_unreachable
                else f"Qt cannot start: {messages[0]} See the README."
            )
            print("gdviz:", " ".join(cause.split()), file=sys.stderr, flush=True)
            for callback in fatal_error_callbacks:
                callback()
            os._exit(2)

    qInstallMessageHandler(handle_qt_message)
    application = Application(arguments)
    qInstallMessageHandler(None)
    application.setProperty(_CREATED_BY_GDVIZ_PROPERTY, True)
    application.setStyle("Fusion")
    application.setDesktopFileName("gdviz")  # ties the window to its entry in the menu
    return application


@atexit.register
def _join_threads() -> None:
    """Autosave and join the worker threads of every open window, at interpreter exit."""
    for window in _windows:
        window.workspace.close()
