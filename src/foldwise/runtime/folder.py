"""Writes a set of files that belong together, so that a failure leaves the earlier set whole."""

import ctypes
import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from foldwise.errors import InputError

_STAGING_PREFIX = ".foldwise-partial-"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def check_folder(folder: Path, names: Collection[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder that cannot take files of these names, before any work is spent on them."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so it cannot hold the results. Name a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is read-only. Name another folder for the results.")
    present = [folder / name for name in names if (folder / name).exists()]
    for path in present:
        if path.is_dir():
            raise InputError(f"{path} is a folder, where a result would go. Name another folder.")
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"Writing {path} would destroy an input. Name another folder.")


def write_folder(folder: Path, writers: Mapping[str, Callable[[Path], object]]) -> None:
    """Write each named file. The first is the one that the others describe.

    All are written in full before any earlier file is touched. A folder that holds nothing else is
    then exchanged in one step, where the system can do that.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        folder = folder.resolve()
        whole = _is_replaceable(folder, writers)
        staging = (folder.parent if whole else folder) / f"{_STAGING_PREFIX}{secrets.token_hex(4)}"
        try:
            staging.mkdir()
            shutil.copymode(folder, staging)
            for name, write in writers.items():
                write(staging / name)
                with (staging / name).open("ab") as file:
                    os.fsync(file.fileno())
            with _interrupt_deferred():
                if not (whole and _exchange(staging, folder)):
                    _move_in(staging, folder, list(writers))
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"{folder}: the results could not be written ({error.strerror or error}). "
            "Free some space, close any of its files that is open, or name another folder."
        ) from None


def _is_replaceable(folder: Path, names: Collection[str]) -> bool:
    return (
        sys.platform == "linux"
        and all(entry.name in names for entry in folder.iterdir())
        and folder != Path.cwd()
        and not folder.is_mount()
        and os.access(folder.parent, os.W_OK)
    )


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders atomically. False where the C library or the file system cannot."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    arguments = _AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE
    return rename is not None and rename(*arguments) == 0


def _move_in(staging: Path, folder: Path, names: list[str]) -> None:
    """The old descriptions go before the new subject comes, so the two are never side by side."""
    set_aside: list[str] = []
    try:
        for name in reversed(names[1:]):
            if (folder / name).exists():
                (folder / name).replace(staging / f"old-{name}")
                set_aside.append(name)
        (staging / names[0]).replace(folder / names[0])
    except OSError:  # Windows refuses to move a file that a spreadsheet has open.
        for name in set_aside:
            (staging / f"old-{name}").replace(folder / name)
        raise
    for name in names[1:]:
        (staging / name).replace(folder / name)


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if received:
            signal.raise_signal(signal.SIGINT)
