"""Opening a table of any kind."""

from __future__ import annotations

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from cmeans_ext.tables.layout import find_table
from cmeans_ext.tables.numbers import Marks
from cmeans_ext.tables.on_disk import open_array
from cmeans_ext.tables.table import Table
from cmeans_ext.tables.text import read_grid
from cmeans_ext.tables.vectors import typed_table
from cmeans_ext.tables.workbook import read_sheet

MAX_TEXT_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 200_000_000
MAX_CELLS = 500_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(
    file: str,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
) -> Table:
    """Read a file, or standard input for ``-``. ``header`` is a line from 1, or 0 for none."""
    path, marks = Path(file), Marks(separator, decimal)
    suffix = path.suffix.lower()
    name = "standard input" if file == "-" else file
    size = 0 if file == "-" else path.stat().st_size
    if sheet is not None and suffix not in _WORKBOOKS:
        raise ValueError(f"--sheet is for workbooks, and {name} is none")

    if file != "-" and path.is_dir():
        from cmeans_ext.tables.folder import open_folder

        with _reading(name, "a folder of Parquet files", ValueError, TypeError):
            table = open_folder(name)
    elif suffix in _WORKBOOKS:
        _check_size(name, size, MAX_WORKBOOK_BYTES, "bytes in a workbook")
        return read_sheet(name, sheet, header, marks)
    elif suffix == ".npy":
        with _reading(name, "a NumPy array", ValueError, EOFError):
            table = open_array(name)
    elif suffix in (".parquet", ".pq"):
        table = _read_parquet(name)
    elif suffix in (".sav", ".zsav"):
        table = _read_spss(name, encoding)
    else:
        _check_size(name, size, MAX_TEXT_BYTES, "bytes of text")
        return find_table(read_grid(name, _read_bytes(file, name), encoding, marks), header)
    if not table.n_rows or not table.cells.width:
        raise ValueError(f"{name} has no rows of data")
    return replace(table, marks=marks)


def _check_size(name: str, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise ValueError(
            f"{name} is over the limit of {limit:,} {what}. "
            "A .npy file or a folder of Parquet files can be of any size"
        )


@contextmanager
def _reading(name: str, kind: str, *faults: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except faults as error:
        raise ValueError(f"{name} cannot be read as {kind}: {error}") from None


def _read_bytes(file: str, name: str) -> bytes:
    opener = gzip.open if file.lower().endswith(".gz") else open
    gathered = io.BytesIO()
    with (
        _reading(name, "gzip", gzip.BadGzipFile, EOFError, zlib.error),
        sys.stdin.buffer if file == "-" else opener(file, "rb") as stream,
    ):
        while part := stream.read(1 << 24):
            gathered.write(part)
            _check_size(name, gathered.tell(), MAX_TEXT_BYTES, "bytes of text")
    return gathered.getvalue()


def _read_parquet(name: str) -> Table:
    with _reading(name, "Parquet", pl.exceptions.PolarsError):
        scan = pl.scan_parquet(Path(name).resolve(), glob=False)
        n_cells = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
        _check_size(name, n_cells, MAX_CELLS, "cells in one file")
        return typed_table(name, scan.collect())


def _read_spss(name: str, encoding: str | None) -> Table:
    import pyreadstat

    _check_size(name, Path(name).stat().st_size, MAX_TEXT_BYTES, "bytes in an SPSS file")
    with _reading(name, "SPSS data", pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        cells, about = pyreadstat.read_sav(
            name, encoding=encoding, user_missing=True, output_format="polars"
        )
    table = typed_table(name, cells)
    declared: dict[str, Any] = about.missing_ranges
    for column, ranges in declared.items():
        table.missing_codes[column] = [(span["lo"], span["hi"]) for span in ranges]
    return table
