"""Reads a folder of Parquet files as one table. A subfolder `key=value` adds a column."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

import polars as pl

from foldwise.core.findings import finding
from foldwise.errors import InputError, listing
from foldwise.runtime.cluster import map_shared
from foldwise.runtime.files import expand_home
from foldwise.table.raw import RawTable
from foldwise.table.read.input_file import Source, open_source
from foldwise.table.read.parquet import arrow_file, read_parquet
from foldwise.table.schema import Schema

_BLANK_KEY = "__HIVE_DEFAULT_PARTITION__"
_SUFFIXES = ".parquet", ".pq", ".parq"


@dataclass(frozen=True)
class Part:
    """One file of a folder."""

    folder: Path
    name: str  # Its path from there.
    start: int = 0  # The rows of the files before it.

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @property
    def keys(self) -> dict[str, str | None]:
        pairs = (step.split("=", 1) for step in self.name.split("/")[:-1] if "=" in step)
        return {unquote(key): None if own == _BLANK_KEY else unquote(own) for key, own in pairs}

    def read(self, schema: Schema | None, in_batches: bool) -> Iterator[RawTable]:
        with open_source(self.path) as source:
            for table in read_parquet(self.checked(source), schema, in_batches):
                # Some programs write a key into the files as well.
                keys = {k: v for k, v in self.keys.items() if k not in table.frame.columns}
                added = (pl.lit(value, pl.String).alias(key) for key, value in keys.items())
                yield replace(table, frame=table.frame.with_columns(added))

    def checked(self, source: Source) -> Source:
        if source.format != "parquet":
            raise InputError(f"{self.name} is not a Parquet file. Replace or remove it.")
        return replace(source, name=self.name)


@dataclass(frozen=True)
class Folder:
    """Its files' columns agree. Only their footers have been read."""

    name: str
    parts: list[Part]
    rows: int
    cells: int
    others: list[str]  # Files that are not Parquet.

    @classmethod
    def open(cls, path: Path) -> Self:
        names, others = parquet_files(path)
        parts, rows = [], 0
        first: dict[str, tuple[str | None, str]] = {}  # Each column's kind, and a file that has it.
        for name in names:
            parts.append(part := Part(path.absolute(), name, rows))
            with open_source(part.path) as source, arrow_file(part.checked(source)) as file:
                kinds = {each.name: _kind(each.type) for each in file.schema_arrow}
                kinds = dict.fromkeys(part.keys) | kinds
                rows += file.metadata.num_rows
            _compare(part.name, kinds, parts[0].name, first)
        return cls(path.absolute().name, parts, rows, rows * len(first), others)

    def read(self, schema: Schema | None, in_batches: bool) -> Iterator[RawTable]:
        """At least one batch for each file."""
        return self.joined((p, table) for p in self.parts for table in p.read(schema, in_batches))

    def joined(self, batches: Iterable[tuple[Part, RawTable]]) -> Iterator[RawTable]:
        """With the same columns, and their rows numbered through the whole folder."""
        names: list[str] = []
        for part, table in batches:
            notes = [] if names else list(table.findings)
            if self.others and not names:
                notes.append(finding("table.other-files", "warning", files=listing(self.others)))
            names = names or table.frame.columns
            yield replace(
                table,
                frame=table.frame[names],
                name=self.name,
                lines=table.lines + part.start,
                findings=tuple(notes),
                digest=lambda: self._digest,
                files=((part.start, part.name),),
            )

    @cached_property
    def _digest(self) -> str:
        """That of what `sha256sum` prints for the files, in order."""
        lines = "".join(map_shared(_digest_line, self.parts))
        return hashlib.sha256(lines.encode(errors="replace")).hexdigest()


def _digest_line(part: Part) -> str:
    with open_source(part.path) as source:
        return f"{source.digest()}  {part.name}\n"


def is_folder(source: Any) -> bool:
    is_named = isinstance(source, str | os.PathLike) and str(source) not in ("", "-")
    return is_named and os.path.isdir(expand_home(source))  # noqa: PTH112 (It never raises.)


def parquet_files(folder: Path) -> tuple[list[str], list[str]]:
    """The paths of its Parquet files from the folder, and those of its other files."""
    found = {name: _is_parquet(folder / name) for name in _visible_files(folder)}
    if not any(found.values()):
        raise InputError(f"{folder} holds no .parquet files. Give a file, or a folder of those.")
    return [name for name in found if found[name]], [name for name in found if not found[name]]


def _visible_files(folder: Path) -> list[str]:
    """Spark and Hive keep logs and unfinished work under names that start with . or _."""

    def is_visible(name: str) -> bool:
        return not name.startswith((".", "_")) or "=" in name

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}. Give a folder that you can open.")

    found = []
    for place, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if {"_delta_log", ".hoodie"} & {*folders}:
            raise InputError(
                f"{place} is a Delta or Hudi table, whose files also hold deleted rows. "
                "Export its present rows as plain Parquet."
            )
        folders[:] = filter(is_visible, folders)
        found += [Path(place, n).relative_to(folder).as_posix() for n in filter(is_visible, files)]
    return sorted(found)


def _is_parquet(path: Path) -> bool:
    """Hive gives its files no extension."""
    if path.suffix:
        return path.suffix.lower() in _SUFFIXES
    with open_source(path) as source:
        return source.format == "parquet"


def _kind(own: Any) -> str | None:
    """Types of one kind can share a column. None goes with any."""
    from pyarrow import types

    own = own.value_type if types.is_dictionary(own) else own
    if types.is_integer(own) or types.is_floating(own) or types.is_decimal(own):
        return "number"
    if types.is_date(own) or types.is_timestamp(own):
        return f"date[{own.tz}]" if getattr(own, "tz", None) else "date"
    return None if types.is_null(own) else str(own).removeprefix("large_").removesuffix("_view")


def _compare(
    name: str, kinds: dict[str, str | None], first: str, known: dict[str, tuple[str | None, str]]
) -> None:
    """Refuse a file whose columns are not those `known` from earlier ones, and add to those."""
    if known and (odd := sorted(kinds.keys() ^ known.keys())):
        has, lacks = (name, first) if odd[0] in kinds else (first, name)
        raise InputError(
            f'{has} has the column "{odd[0]}", and {lacks} does not. '
            "Give every file the same columns, or move the odd ones out of the folder."
        )
    for column, kind in kinds.items():
        earlier, where = known.get(column, (None, name))
        if earlier is None:
            known[column] = kind, name
        elif kind not in (None, earlier):
            raise InputError(
                f'Column "{column}" has the type {kind} in {name}, and {earlier} in {where}. '
                "Export the files again with one type."
            )
