"""The files that `fit` writes, and how each is told from a user's file of the same name.

Each is judged by its own content, since a killed run may leave any of them without the others.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from foldwise.errors import InputError
from foldwise.runtime.files import expand_home, write_errors
from foldwise.runtime.folder import check_folder

_NAMES = rb'(?:"[^"]*"|[^"\n])*'  # Part of a CSV header.
# Every release's files must match these, from their first byte.
_PATTERNS = {
    "model.json": rb'\{\s*"format": *"foldwise-model"',
    "summary.json": rb'(?s)\{\s*"rows": .*"versions": \{[^{}]*"foldwise": [^{}]*\}\s*\}\s*\Z',
    "report.html": rb'(?s)<!doctype html>.*<link rel="icon" href="data:,">.*\bfoldwise predict ',
    "scores.csv": rb"(?:\xef\xbb\xbf)?(?:%b,)?row,actual,%b,used_in_tuning\r?\n" % (_NAMES, _NAMES),
}
RESULT_FILES = tuple(_PATTERNS)
CARD_FILE = "scorecard.xlsx"
# The archive's comment. A spreadsheet program drops it, so a file that has it was never edited.
CARD_MARK = b"foldwise scorecard"
READABLE_FOLDER = "readable"
READABLE_MODEL = f"{READABLE_FOLDER}/model.json"
# The start of these two is enough, and they can be very long.
_BYTES_TO_READ = {"model.json": 100, "scores.csv": 1 << 20}


def check_results_folder(folder: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse a folder where the results would replace anything but earlier results."""
    with write_errors(folder):
        check_folder(folder, RESULT_FILES, inputs)
        for name in RESULT_FILES:
            path = folder / name
            if (path.exists() or path.is_symlink()) and not _is_result(path, name):
                raise InputError(
                    f"{path} is not as `foldwise fit` wrote it, and the results would replace it. "
                    "Move or rename it, or name another folder."
                )


def check_readable_folder(folder: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse a folder where the readable model would replace anything but an earlier one."""
    place = folder / READABLE_FOLDER
    with write_errors(place):
        check_folder(place, ["model.json"], inputs)
        if any(os.path.lexists(place / name) for name in RESULT_FILES) and not has_readable(folder):
            raise InputError(
                f"{place} holds other results, and the readable model would go there. "
                "Move or rename it, or name another folder."
            )


def check_card_file(folder: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse a folder where the card's workbook would replace anything but an unedited one."""
    with write_errors(folder):
        check_folder(folder, [CARD_FILE], inputs)
        if os.path.lexists(folder / CARD_FILE) and not has_card(folder):
            raise InputError(
                f"{folder / CARD_FILE} is not as `foldwise fit` wrote it, and the results would "
                "replace it. Move or rename it, or name another folder."
            )


def has_card(folder: Path) -> bool:
    path = folder / CARD_FILE
    return path.is_file() and path.read_bytes().endswith(CARD_MARK)


def has_readable(folder: Path) -> bool:
    """Whether the study in the folder saved a readable model, and that is still there alone."""
    place, summary = folder / READABLE_FOLDER, folder / "summary.json"
    if any((place / name).exists() for name in RESULT_FILES[1:]):
        return False
    was_saved = not summary.is_file() or b'\n  "readable": {' in summary.read_bytes()
    return was_saved and _is_result(place / "model.json", "model.json")


def check_not_a_result(out: str | Path) -> None:
    """Refuse to write scores or an export over a model, or over a file that describes one."""
    with write_errors(out):
        path = expand_home(out)
        if any(_is_result(path, name) for name in RESULT_FILES if _may_be(path, name)):
            raise InputError(
                f"{out} belongs to a saved model, and would be lost. Give another name."
            )


def _may_be(path: Path, name: str) -> bool:
    """A model works under any name. A renamed copy of another result is the user's to replace."""
    return path.is_file() and name in ("model.json", path.name.lower(), path.resolve().name)


def _is_result(path: Path, name: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(_PATTERNS[name], file.read(_BYTES_TO_READ.get(name, -1))))
