"""Turning a table's columns into numbers, or saying why one cannot be."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from cmeans_ext.tables.numbers import BLANKS, TextColumn, shows_decimals
from cmeans_ext.tables.table import Table, any_by_column, stacked
from cmeans_ext.tables.vectors import holds_lists

_SAMPLE_ROWS = 2000


def parse_columns(table: Table, names: Sequence[str]) -> tuple[pl.DataFrame, dict[str, str]]:
    """Those of the columns that hold numbers, and for each of the others what it holds.

    A column of numbers with a cell that is none is an error: it is never dropped.
    """
    columns: dict[str, pl.Series] = {}
    others: dict[str, str] = {}
    texts: list[pl.Series] = []
    for column in map(table.cells.get_column, names):
        if column.null_count() == len(column):
            others[column.name] = "empty"
        elif column.dtype.is_numeric():
            columns[column.name] = _without_codes(column, table)
        elif column.dtype == pl.String:
            texts.append(column)
        elif holds_lists(column):
            others[column.name] = "lists of unequal lengths"
        else:
            others[column.name] = "dates" if column.dtype.is_temporal() else "not numbers"

    seen = set()  # the decimal marks that some cell shows beyond doubt
    for mark in table.marks.decimal or ".,":
        plain = _plain_columns(table, texts, mark)
        arrays = (column.to_numpy() for column in plain.values())
        if any((values > np.floor(values)).any() for values in arrays):
            seen.add(mark)
        columns |= plain
        texts = [column for column in texts if column.name not in plain]

    written = []
    for column in texts:
        if not _is_plainly_text(column) and (text := TextColumn(column)).holds_numbers():
            written.append(text)
            seen |= {mark for mark in ".," if text.votes(mark)}
        else:
            is_empty = not TextColumn(column.drop_nulls().head(_SAMPLE_ROWS)).count_filled()
            others[column.name] = "empty" if is_empty else "text"
    for text in written:
        mark = table.marks.decimal or _mark_of(text, seen, table)
        if (row := text.first_mistake(mark)) is not None:
            raise _not_a_number(table, text.cells, row)
        columns[text.cells.name] = text.values(mark)

    return pl.DataFrame({name: columns[name] for name in names if name in columns}), others


def _plain_columns(table: Table, texts: list[pl.Series], mark: str) -> dict[str, pl.Series]:
    """The columns that need no more than a cast, which is nearly all in a large file."""
    marks = table.marks
    if texts and marks.decimal is None and (mark == "," or marks.separator in (";", "\t")):
        # Here 1.234 may be a whole number, unless the column has other cells like 1.5.
        heads = stacked(column.head(_SAMPLE_ROWS) for column in texts)
        safe = any_by_column(heads.str.contains(shows_decimals(mark)), len(texts))
        if mark == ".":
            safe |= ~any_by_column(stacked(texts).str.contains(".", literal=True), len(texts))
        texts = [column for column, is_safe in zip(texts, safe, strict=True) if is_safe]
    if not texts:
        return {}
    cells = stacked(texts)
    values = cells if mark == "." else cells.str.replace(",", ".", literal=True)
    values = values.cast(pl.Float64, strict=False)
    failed = values.is_null() & cells.is_not_null()
    if mark == ",":
        failed |= cells.str.contains(".", literal=True)
    if failed.any():
        failed &= ~cells.is_in(BLANKS)
    n = len(texts[0])
    return {
        column.name: values.slice(place * n, n)
        for place, (column, fails) in enumerate(
            zip(texts, any_by_column(failed, len(texts)), strict=True)
        )
        if not fails
    }


def _is_plainly_text(column: pl.Series) -> bool:
    """Whether an even sample of a long column has no number, which spares reading all of it."""
    if len(column) <= _SAMPLE_ROWS:
        return False
    sample = TextColumn(column.gather_every(len(column) // _SAMPLE_ROWS))
    return sample.count_filled() > _SAMPLE_ROWS / 10 and not sample.count_numbers()


def _mark_of(text: TextColumn, seen: set[str], table: Table) -> str:
    """The decimal mark by the column's own cells, or else by the rest of the file."""
    points, commas = text.votes("."), text.votes(",")
    row = text.first_doubt()
    if points or commas or row is None:
        return "." if points >= commas else ","
    cell, separator = text.cells[row].strip(), table.marks.separator
    if not seen and (separator == "," or ("." in cell and separator != ";")):
        seen = {"."}
    if len(seen) == 1 and not (min(seen) in cell and text.looks_grouped()):
        return min(seen)
    raise ValueError(
        f"{table.where(row)}, column {text.cells.name}: the mark in {cell!r} may be for decimals "
        "or for thousands. Give the file's decimal mark: --decimal point or --decimal comma"
    )


def _without_codes(column: pl.Series, table: Table) -> pl.Series:
    for low, high in table.missing_codes.get(column.name, ()):
        column = column.set(column.is_between(low, high).fill_null(False), None)
    return column if column.dtype.is_float() else column.cast(pl.Float64)


def _not_a_number(table: Table, cells: pl.Series, row: int) -> ValueError:
    advice = f"Correct or empty the cell, or leave the column out with --ignore {cells.name!r}"
    if row < 3 and table.lines is not None:
        advice += f". If this {table.line_word} holds the names, give --header {table.lines[row]}"
    return ValueError(
        f"{table.where(row)}, column {cells.name}: {cells[row][:60]!r} is not a number like the "
        f"others in its column. {advice}"
    )
