"""The entry point: runs a command, and turns its errors into messages and exit statuses."""

import errno
import gc
import io
import os
import sys
import warnings
from typing import NoReturn

from foldwise.errors import InputError
from foldwise.runtime.files import is_closed_pipe, write_error

_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141
# Importing and compiling make many objects and little garbage, so it is looked for less often.
GC_THRESHOLDS = (100_000, 20, 100)


def main() -> NoReturn:
    gc.set_threshold(*GC_THRESHOLDS)
    sys.setswitchinterval(0.0005)  # A thread that waits for a worker must get its turn soon.
    _prepare_streams()
    warnings.showwarning = lambda message, *_, **__: _print_error(f"warning: {message}")
    try:
        status = _run()
        sys.stdout.flush()
    except InputError as error:
        _print_error(f"error: {error}")
        status = _BAD_INPUT
    except MemoryError:
        _print_error("error: there is not enough memory. Use fewer rows or columns, or --jobs 1.")
        status = _BAD_INPUT
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except OSError as error:
        # A normal exit would flush standard output, and fail again.
        if is_closed_pipe(error):
            os._exit(_PIPE_CLOSED)
        if error.errno != errno.ENOSPC:
            raise
        _print_error(f"error: {write_error(error.filename or 'Standard output', error)}")
        os._exit(_BAD_INPUT)
    if status == _INTERRUPTED:
        print("Interrupted.", file=sys.stderr, flush=True)
        os._exit(status)  # Other threads may be inside compiled code, and are not waited for.
    gc.freeze()  # Otherwise garbage collection at exit takes half a second.
    sys.exit(status)


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # As under pythonw, which has no console.
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _run() -> int:
    from foldwise.cli.commands import app

    try:
        # On Windows, Typer would otherwise expand *, ?, [1], ~ and %NAME% in every argument.
        app(prog_name="foldwise", windows_expand_args=False)
    except SystemExit as ending:
        if isinstance(ending.__context__, BrokenPipeError):  # Typer and Rich exit with 1 for it.
            raise ending.__context__ from None
        return ending.code if isinstance(ending.code, int) else 0
    return 0


def _print_error(message: str) -> None:
    from foldwise.core.terminal import terminal_text

    print(terminal_text(message, keep_lines=True), file=sys.stderr, flush=True)
