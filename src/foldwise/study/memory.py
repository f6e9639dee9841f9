"""Refuses a study that cannot fit in memory, before it has taken any time."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from foldwise.errors import InputError
from foldwise.runtime.files import expand_home
from foldwise.study.choose.plan import Plan
from foldwise.table.read.folder import Folder, is_folder
from foldwise.table.read.input_file import Source, open_source
from foldwise.table.read.parquet import parquet_cells
from foldwise.table.read.stats_files import PROGRAMS, stats_cells
from foldwise.table.schema import Schema

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The table itself, a copy of the training rows, and a tree's sorted columns.
_COPIES = 3
# However short its text, a cell takes this much while it is read and typed.
_BYTES_PER_TEXT_CELL = 32
# Row numbers of the folds, and out-of-fold outputs beside the final scores.
_BYTES_PER_ROW, _BYTES_PER_OUTPUT = 100, 32


def check_reading(table: Any) -> None:
    """From the number of a file's cells, whatever its format or name."""
    needed = 0
    if is_folder(table):
        needed = _COPIES * 8 * Folder.open(expand_home(table)).cells
    elif (
        isinstance(table, str | os.PathLike) and str(table) != "-" and expand_home(table).is_file()
    ):
        # The reader will say what is wrong with a file that cannot be measured.
        with suppress(InputError, zipfile.BadZipFile), open_source(Path(table)) as source:
            needed = _reading_bytes(source)
    else:
        return
    require_memory(needed, Path(table).name, "Fit on a sample of its rows, or on fewer columns")


def _reading_bytes(source: Source) -> int:
    if source.format == "parquet":
        return _COPIES * 8 * parquet_cells(source)
    if source.format in PROGRAMS:
        return _BYTES_PER_TEXT_CELL * stats_cells(source)
    if source.format == "xlsx":
        # A cell takes about as much in a sheet's XML as it does in memory.
        with zipfile.ZipFile(source.file) as archive:
            return max((part.file_size for part in archive.infolist()), default=0)
    size = source.path.stat().st_size
    with source.path.open("rb") as file:
        start = file.read(1 << 20)
    if source.gzipped:
        # The size that gzip records wraps around at 4 GiB, so go by how the start unpacks.
        unpacker, packed = zlib.decompressobj(wbits=31), len(start)
        start = unpacker.decompress(start, 1 << 22)
        packed -= len(unpacker.unused_data or unpacker.unconsumed_tail)
        size = size * len(start) // max(packed, 1)
    cells = size * sum(map(start.count, b",;\t|\n")) // max(len(start), 1)
    return max(_COPIES * size, _BYTES_PER_TEXT_CELL * cells)


def check_fitting(name: str, schema: Schema, plan: Plan) -> None:
    """From the table's shape, once it is in memory itself."""
    features, outputs = schema.features, len(schema.target.labels) or 1
    width, remedy = len(features), "Fit on a sample of its rows, or leave columns out with --drop"
    if any(family.style != "native" for family in plan.families):
        width = sum(len(feature.levels or "x") for feature in features)
    if width > 2 * len(features):
        widest = max(features, key=lambda feature: len(feature.levels or ())).column
        remedy = f'Pass --drop "{widest}", whose levels each take a column, or --model tree'
    per_row = 8 * (len(features) + width) + _BYTES_PER_ROW + _BYTES_PER_OUTPUT * outputs
    require_memory(schema.rows * per_row, name, remedy)


def available_bytes() -> int:
    """Free memory, within the limits of the process's container, service or batch job."""
    return max(min([psutil.virtual_memory().available, *_room_in_groups()]), 0)


def _room_in_groups() -> Iterator[int]:
    """What is left in the process's own cgroup, and in each one above it that has a limit."""
    entries = []
    with suppress(OSError):  # Only Linux has cgroups.
        entries = [line.split(":", 2) for line in _OWN_GROUPS.read_text().splitlines()]
    for _, controllers, place in entries:
        if not controllers:
            root, limit, held = _GROUPS, "memory.max", "anon"
        elif "memory" in controllers.split(","):
            root, limit, held = _GROUPS / "memory", "memory.limit_in_bytes", "total_rss"
        else:
            continue
        own = Path(place.lstrip("/"))
        for group in (root / each for each in (own, *own.parents)):
            # Cached files count as used too, but the system gives their memory up.
            used = psutil.Process().memory_info().rss
            with suppress(OSError, KeyError, ValueError):
                counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                used = int(counts[held])
            with suppress(OSError, ValueError):  # There is no such file, or it says "max".
                yield int((group / limit).read_text()) - used


def require_memory(needed: int, name: str, remedy: str) -> None:
    if needed > (free := available_bytes()):
        raise InputError(
            f"{name} needs about {needed / 2**30:,.1f} GiB of memory, and {free / 2**30:,.1f} GiB "
            f"is free. {remedy}. `foldwise predict` can then score a table of any length."
        )
