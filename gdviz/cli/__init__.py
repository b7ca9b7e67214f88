"""The command line. It imports Qt only to open a window or to render a figure."""

import io
import os
import re
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stderr

from gdviz.cli import window
from gdviz.cli.arguments import parse_arguments
from gdviz.core.errors import InputError, fatal_error_callbacks
lazy from gdviz import app
lazy from gdviz.cli.alerts import show_native_alert
lazy from gdviz.cli.commands import run_command

EXIT_BAD_INPUT, EXIT_INTERRUPTED = 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # Redirected on Windows, a stream has an old code page that lacks − and θ.
            keeps_encoding = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(
                encoding=None if keeps_encoding else "utf-8", errors="backslashreplace"
            )
    try:
        arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
        if arguments.command == "window":
            status = window.run_window(arguments)
        else:
            status = run_command(arguments)
        sys.stdout.flush()
        return status
    except InputError as error:
        return _report_error(str(error))
    except MemoryError:
        return _report_error("There is not enough memory for this.")
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:  # the consumer, such as head, has closed the pipe
        _discard_stdout()
        return 0
    except OSError as error:
        _discard_stdout()
        return _report_error(f"Cannot write the result: {error.strerror or error}.")


def launch() -> int:
    """Run from a menu or a double click, where errors need a dialog as there is no terminal."""
    sys.stdout = sys.stdout or io.StringIO()
    if sys.stderr and sys.stderr.isatty():
        return main()
    stderr, captured = sys.stderr or io.StringIO(), io.StringIO()

    def report_without_qt() -> None:
        print(captured.getvalue(), end="", file=stderr, flush=True)
        show_native_alert(_extract_errors(captured.getvalue()))

    fatal_error_callbacks.append(report_without_qt)
    try:
        with redirect_stderr(captured):
            status = _run_catching_errors()
            if status == EXIT_BAD_INPUT:
                try:
                    window.import_qt_module()
                    app.show_warning_dialog(_extract_errors(captured.getvalue()))
                except Exception:  # Qt cannot start, for whatever reason
                    report_without_qt()
                    return status
    finally:
        fatal_error_callbacks.remove(report_without_qt)
    stderr.write(captured.getvalue())
    return status


def _run_catching_errors() -> int:
    """Return the exit status of `main`, printing any exception instead of raising it."""
    try:
        return main()
    except SystemExit as exit_request:  # from argparse
        return int(exit_request.code or 0)
    except Exception as error:
        traceback.print_exc()
        return _report_error(f"Unexpected error ({type(error).__name__}: {error}).")


def _extract_errors(output: str) -> str:
    """Return gdviz's own error lines in `output`, or all of it if there are none."""
    return "\n".join(re.findall(r"^gdviz: (.*)", output, re.MULTILINE)) or output.strip()


def _discard_stdout() -> None:
    """Redirect stdout to the null device, so that flushing it at exit does not fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _report_error(message: str) -> int:
    """Print `message` to stderr, and return the exit status for bad input."""
    print("gdviz:", message, file=sys.stderr)
    return EXIT_BAD_INPUT
