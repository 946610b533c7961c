"""Writing the user's table back, with the results beside it."""

from __future__ import annotations

import csv
import datetime
import io
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from cmeans_ext.tables.columns import Dataset
from cmeans_ext.tables.numbers import shows_decimals
from cmeans_ext.tables.table import Table, block_rows, counted, distinct_names, holds_text, stacked

OUTPUT_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")

Results = Callable[[Any, slice], list[pl.Series]]
"""The new columns for some rows, given their numbers and their places in the table."""

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1_048_575, 16_384, 32_767
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_HARMLESS = r"^\s*([+-][$€£¥]?[0-9.,' ]+([eE][+-]?[0-9]+)? ?[%€]?|-+|\+)\s*$"


def check_fits(table: Table, path: Path) -> None:
    """Refuse a table that the output's format cannot hold, before any work is done."""
    if path.suffix.lower() == ".xlsx" and table.n_rows > _SHEET_ROWS:
        raise ValueError(
            f"a sheet holds {_SHEET_ROWS:,} rows, not {table.n_rows:,}: write .csv or .parquet"
        )


def write_table(path: Path, data: Dataset, wanted: list[str], results: Results) -> list[str]:
    """Write the table with the ``wanted`` columns of ``results``. Returns remarks for the user."""
    table = data.table
    suffix = path.suffix.lower()
    added = distinct_names(wanted, taken=table.cells.columns)
    header = [*(table.header or table.cells.columns), *added]
    notes = []
    if added != wanted:
        notes.append(f"The table has columns of the same names, so the new one is {added[0]}.")

    def joined(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        start = 0
        for block in blocks:
            for part in block.iter_slices(block_rows(len(header))):
                rows = slice(start, start + part.height)
                beside = results(table.rows_of(data.X, part, rows, data.features), rows)
                yield part.hstack([c.alias(n) for n, c in zip(added, beside, strict=True)])
                start = rows.stop

    if suffix == ".parquet":
        _write_parquet(path, joined(_typed_blocks(data)))
    elif suffix == ".xlsx":
        _write_sheet(path, header, joined(_typed_blocks(data)))
    elif prefixed := _write_text(path, data, header, joined(table.blocks())):
        notes.append(
            f"Put ' before {counted(prefixed, 'cell')} that a spreadsheet would run as a formula; "
            ".xlsx and .parquet need no prefix."
        )
    return notes


def _decimal_comma(table: Table) -> bool:
    if table.marks.decimal is not None:
        return table.marks.decimal == ","
    heads = stacked(filter(holds_text, table.cells[:1000, :1000]))
    return table.marks.separator != "," and bool(heads.str.contains(shows_decimals(",")).any())


def _write_text(
    path: Path, data: Dataset, header: list[str], blocks: Iterable[pl.DataFrame]
) -> int:
    """Returns how many cells were given a prefix."""
    table = data.table
    separator = ";" if table.marks.separator == ";" else ","
    separator = separator if path.suffix.lower() == ".csv" else "\t"
    decimal_comma = _decimal_comma(table)
    names, prefixed = _defused(pl.Series(header))
    first_line = io.StringIO()
    csv.writer(first_line, delimiter=separator, lineterminator="\n").writerow(names)
    numbers = set(data.features)
    with path.open("wb") as file:
        # Without a byte-order mark, Excel assumes the local code page.
        file.write(first_line.getvalue().encode("utf-8" if table.is_ascii() else "utf-8-sig"))
        for block in blocks:
            columns = block.get_columns()
            for place, column in enumerate(columns):
                if column.dtype.is_nested() or column.dtype == pl.Binary:
                    raise ValueError(f"column {column.name} holds lists or bytes: write .parquet")
                if column.dtype == pl.Duration:
                    columns[place] = column.dt.to_string()
                elif column.name not in numbers and holds_text(column):
                    columns[place], count = _defused(column.cast(pl.String))
                    prefixed += count
            pl.DataFrame(columns).write_csv(
                file, include_header=False, separator=separator, decimal_comma=decimal_comma
            )
    return prefixed


def _defused(text: pl.Series) -> tuple[pl.Series, int]:
    """The text with ' before each cell that a spreadsheet would run, and how many those are."""
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    count = int(risky.sum())
    return ("'" + text).zip_with(risky, text).alias(text.name) if count else text, count


def _typed_blocks(data: Dataset) -> Iterator[pl.DataFrame]:
    """For formats with types: text that is a number becomes one, where nothing is lost by it."""
    table = data.table
    if table.lines is None:
        return table.blocks()
    feature = {name: place for place, name in enumerate(data.features)}
    columns = []
    for column in table.cells:
        if column.dtype != pl.String or not (table.is_text or column.name in feature):
            columns.append(column)
            continue
        text = column.str.strip_chars().replace("", None)
        whole = text.cast(pl.Int64, strict=False)
        if text.str.contains(r"^[+-]?0[0-9]|^\+|^-?[0-9]{16,}$|[%$€£¥]").any() or not text.count():
            columns.append(column)
        elif whole.null_count() == text.null_count():
            columns.append(whole)
        elif column.name in feature:
            columns.append(
                pl.Series(column.name, data.X[:, feature[column.name]], nan_to_null=True)
            )
        else:  # not known to be numbers: only if they would be written just the same again
            real = text.cast(pl.Float64, strict=False)
            again = real.cast(pl.String)
            same = (again == text) | (again.str.strip_suffix(".0") == text)
            columns.append(real if same.sum() == text.count() else column)
    return Table(table.name, pl.DataFrame(columns)).blocks()


def _write_parquet(path: Path, blocks: Iterator[pl.DataFrame]) -> None:
    import pyarrow.parquet as pq

    cells = next(blocks)
    # Trying a dictionary on floats would be most of the time.
    repeating = [column.name for column in cells if not column.dtype.is_float()]
    first = cells.to_arrow()
    with pq.ParquetWriter(path, first.schema, use_dictionary=repeating) as writer:
        writer.write_table(first)
        for block in blocks:
            writer.write_table(block.to_arrow())


def _write_sheet(path: Path, header: list[str], blocks: Iterable[pl.DataFrame]) -> None:
    import xlsxwriter

    if len(header) > _SHEET_COLUMNS:
        raise ValueError(f"a sheet holds {_SHEET_COLUMNS:,} columns: write .csv or .parquet")
    options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    with path.open("wb") as file:
        book = xlsxwriter.Workbook(file, options | {"tmpdir": path.parent})
        sheet = book.add_worksheet("clusters")
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(header) - 1, 13)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        calendar = {
            datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            datetime.time: book.add_format({"num_format": "hh:mm:ss"}),
            datetime.timedelta: book.add_format({"num_format": "[h]:mm:ss"}),
        }
        rows = chain([tuple(header)], chain.from_iterable(block.iter_rows() for block in blocks))
        for row, cells in enumerate(rows):
            for place, cell in enumerate(cells):
                if (style := calendar.get(type(cell))) is not None:
                    sheet.write_datetime(row, place, cell, style)
                elif cell is not None:
                    _write_cell(sheet, row, place, cell)
        book.close()


def _write_cell(sheet: Any, row: int, place: int, cell: Any) -> None:
    """Never ``sheet.write`` for text: it makes formulas and links."""
    if isinstance(cell, bool):
        sheet.write_boolean(row, place, cell)
    elif isinstance(cell, float) and not math.isfinite(cell):
        sheet.write_string(row, place, "" if math.isnan(cell) else str(cell))
    elif hasattr(cell, "__float__") and not (isinstance(cell, int) and abs(cell) >= 10**15):
        sheet.write_number(row, place, cell)
    elif len(text := str(cell)) > _SHEET_CHARACTERS:
        raise ValueError(f"row {row} has a text too long for a sheet: write .csv or .parquet")
    elif text.startswith("<r>"):  # XlsxWriter would take it for its own markup
        sheet.write_rich_string(row, place, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, place, text)
