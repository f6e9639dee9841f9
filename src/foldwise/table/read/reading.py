"""Reads a table from a path, standard input or a frame, whole or in batches."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from foldwise.runtime.files import expand_home
from foldwise.table import limits
from foldwise.table.options import ReadOptions
from foldwise.table.raw import RawTable, stack
from foldwise.table.read.arff import is_arff, read_arff
from foldwise.table.read.delimited import DelimitedFile
from foldwise.table.read.folder import Folder, Part, is_folder
from foldwise.table.read.frames import read_frame
from foldwise.table.read.header import check_repeated_names
from foldwise.table.read.input_file import open_source
from foldwise.table.read.non_data import without_empty_columns
from foldwise.table.read.parquet import read_parquet
from foldwise.table.read.stats_files import PROGRAMS, read_stats_file
from foldwise.table.read.text import Text
from foldwise.table.schema import Schema


def read_table(
    source: Any, options: ReadOptions | None = None, schema: Schema | None = None
) -> RawTable:
    """The whole table. `source` is a file, a folder of Parquet, "-" for standard input, or a frame.

    A model's `schema` helps to find the sheet and the header, and names headerless columns.
    """
    (table,) = _read(source, options or ReadOptions(), schema, in_batches=False)
    return table


def read_batches(
    source: Any, options: ReadOptions | None = None, schema: Schema | None = None
) -> Iterator[RawTable]:
    """The rows to score, in one or more batches: of bounded size for delimited text and Parquet.

    Unlike `read_table`, this keeps blank rows, and says where it took other rows out.
    """
    return _read(source, options or ReadOptions(), schema, in_batches=True)


def _read(
    source: Any, options: ReadOptions, schema: Schema | None, in_batches: bool
) -> Iterator[RawTable]:
    for table in _tables(source, options, schema, in_batches):
        if schema is not None:
            check_repeated_names(table, schema)
        yield table


def _tables(
    source: Any, options: ReadOptions, schema: Schema | None, in_batches: bool
) -> Iterator[RawTable]:
    if isinstance(source, RawTable):
        yield source
    elif isinstance(source, Part):
        yield from source.read(schema, in_batches)
    elif not isinstance(source, str | os.PathLike):
        yield read_frame(source, schema)
    elif is_folder(source):
        batches = Folder.open(expand_home(source)).read(schema, in_batches)
        yield from batches if in_batches else [stack(list(batches))]
    else:
        yield from _file_tables(source, options, schema, in_batches)


def _file_tables(
    source: Any, options: ReadOptions, schema: Schema | None, in_batches: bool
) -> Iterator[RawTable]:
    with open_source(os.fspath(source)) as file:
        tables: Iterable[RawTable]
        if file.format == "parquet":
            tables = read_parquet(file, schema, in_batches)
        elif file.format in PROGRAMS:
            tables = [read_stats_file(file, options, schema)]
        elif file.format != "text":
            from foldwise.table.read.workbook import read_workbook

            tables = [read_workbook(file, options, schema, in_place=in_batches)]
        else:
            text = Text(file, options.encoding, math.inf if in_batches else limits.UNPACKED_BYTES)
            if is_arff(text.peek(1 << 16)):
                tables = [read_arff(text, schema)]
            else:
                delimited = DelimitedFile(text, options, schema, in_place=in_batches)
                tables = delimited.batches()
                if not in_batches:
                    tables = [without_empty_columns(stack(list(tables)), delimited.header.unnamed)]
        yield from (replace(table, digest=file.digest) for table in tables)
