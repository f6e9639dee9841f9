"""Writes a set of files that belong together, so that a failure leaves the earlier set whole."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from foldwise.errors import InputError
from foldwise.runtime.files import file_identities, nearest_existing

_STAGING_PREFIX = ".foldwise-partial-"


def check_folder(folder: Path, names: Collection[str], inputs: Iterable[object] = ()) -> None:
    """Refuse a folder that cannot take files of these names, before any work is spent on them."""
    nearest = nearest_existing(folder)
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so it cannot hold the results. Name a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is read-only. Name another folder for the results.")
    sources = file_identities(inputs)
    for path in (folder / name for name in names):
        if path.is_dir():
            raise InputError(f"{path} is a folder, where a result would go. Name another folder.")
        if file_identities([path.absolute()]) & sources:
            raise InputError(f"Writing {path} would destroy an input. Name another folder.")


def write_folder(
    folder: Path, writers: Mapping[str, Callable[[Path], object]], outdated: Sequence[str] = ()
) -> None:
    """Write each named file. The first is the one that the others describe.

    A name may lie in a subfolder. The `outdated` files of the earlier set are removed. All are
    written in full, in a hidden folder, before any earlier file is touched.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        staging = folder / f"{_STAGING_PREFIX}{secrets.token_hex(4)}"
        try:
            staging.mkdir()
            for name, write in writers.items():
                (staging / name).parent.mkdir(exist_ok=True)
                write(staging / name)
                with (staging / name).open("ab") as file:
                    os.fsync(file.fileno())
            with _interrupt_deferred():
                _move_in(staging, folder, list(writers), outdated)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"{folder}: the results could not be written ({error.strerror or error}). "
            "Free some space, close any of its files that is open, or name another folder."
        ) from None


def _move_in(staging: Path, folder: Path, names: list[str], outdated: Sequence[str]) -> None:
    """Move the other old files out before the first is replaced, so old and new never mix."""
    set_aside: dict[str, Path] = {}
    try:
        for number, name in enumerate([*reversed(names[1:]), *outdated]):
            if (folder / name).exists():
                set_aside[name] = (folder / name).replace(staging / f"old-{number}")
        (staging / names[0]).replace(folder / names[0])
    except OSError:  # Windows refuses to move a file that a spreadsheet has open.
        for name, path in set_aside.items():
            path.replace(folder / name)
        raise
    for name in names[1:]:
        (folder / name).parent.mkdir(exist_ok=True)
        (staging / name).replace(folder / name)
    for name in outdated:
        with suppress(OSError):  # Its subfolder goes too, if nothing else is in it.
            (folder / name).parent.rmdir()


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Hold back Ctrl-C until the block ends."""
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
