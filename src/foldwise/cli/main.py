"""The entry point: runs a command, and turns its errors into messages and exit statuses."""

import errno
import gc
import io
import os
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from foldwise.cli.language import language, read_flag, translated
from foldwise.errors import InputError
from foldwise.messages import text
from foldwise.runtime import progress
from foldwise.runtime.files import is_closed_pipe, write_error

_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141
# Importing and compiling make many objects and little garbage, so it is looked for less often.
GC_THRESHOLDS = (100_000, 20, 100)


def main() -> NoReturn:
    gc.set_threshold(*GC_THRESHOLDS)
    sys.setswitchinterval(0.0005)  # A thread that waits for a worker must get its turn soon.
    _prepare_streams()
    read_flag(sys.argv[1:])
    warnings.showwarning = lambda message, *_, **__: _print_error(message, "warning")
    progress.wording = lambda words: translated(words, sys.stderr)
    try:
        status = _run()
        sys.stdout.flush()
    except InputError as error:
        _print_error(error)
        status = _BAD_INPUT
    except MemoryError:
        _print_error("There is not enough memory. Use fewer rows or columns, or --jobs 1.")
        status = _BAD_INPUT
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except OSError as error:
        # A normal exit would flush standard output, and fail again.
        if is_closed_pipe(error):
            os._exit(_PIPE_CLOSED)
        if error.errno != errno.ENOSPC:
            raise
        _print_error(write_error(error.filename or "Standard output", error))
        os._exit(_BAD_INPUT)
    if status == _INTERRUPTED:
        print(translated("Interrupted.", sys.stderr), file=sys.stderr, flush=True)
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
    from typer.main import get_command

    from foldwise.cli.commands import app

    # On Windows, Typer would otherwise expand *, ?, [1], ~ and %NAME% in every argument.
    run = partial(program := get_command(app), prog_name="foldwise", windows_expand_args=False)
    try:
        return run() if language() == language(sys.stderr) == "en" else _translating(program, run)
    except SystemExit as ending:
        if isinstance(ending.__context__, BrokenPipeError):  # Typer and Rich exit with 1 for it.
            raise ending.__context__ from None
        return ending.code if isinstance(ending.code, int) else 0


def _translating(program: Any, run: Callable[..., Any]) -> int:
    """Typer would print a mistake in the call in English."""
    from foldwise.cli.help import translate_help

    restore = translate_help(program)
    try:
        return run(standalone_mode=False) or 0
    except Exception as error:
        if not hasattr(error, "format_message"):
            raise
        if message := error.format_message():
            _print_error(f"{message}\nAdd --help to see the options.")
        return _BAD_INPUT
    finally:
        restore()


def _print_error(error: object, kind: str = "error") -> None:
    from foldwise.core.terminal import terminal_text

    words = translated(str(error), sys.stderr)
    message = text(f"screen.{kind}", language(sys.stderr), words=words)
    print(terminal_text(message, keep_lines=True), file=sys.stderr, flush=True)
