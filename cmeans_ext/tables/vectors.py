"""Parquet's columns of vectors, such as embeddings, spread out into a column for each element."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmeans_ext.tables.table import Table, check_width, distinct_names


def holds_lists(column: pl.Series) -> bool:
    """Of numbers."""
    inner = column.dtype.inner if isinstance(column.dtype, pl.List | pl.Array) else pl.Null
    return inner.is_float() or inner.is_integer()


def typed_table(name: str, cells: pl.DataFrame) -> Table:
    """The table of a file that has types, and so may have vectors."""
    vectors = _find_vectors(cells)
    check_width(name, cells.width + sum(vectors.values()) - len(vectors))
    cells, header = spread(cells, vectors)
    cells.columns = distinct_names(header)
    return Table(name, cells, header, vectors=vectors)


def _find_vectors(cells: pl.DataFrame) -> dict[str, int]:
    """The columns whose lists of numbers all have one length, and that length."""
    found = {}
    for column in cells:
        if holds_lists(column):
            lengths = (column.list if column.dtype == pl.List else column.arr).len().drop_nulls()
            if lengths.n_unique() == 1:
                found[column.name] = lengths[0]
    return {name: length for name, length in found.items() if length}


def element_names(name: str, length: int) -> list[str]:
    return [f"{name}_{number}" for number in range(1, length + 1)]


def as_rows(column: pl.Series, length: int) -> NDArray[Any]:
    """A vector that is null becomes a row of NaN."""
    if isinstance(column.dtype, pl.List):
        if len(other := column.filter(column.list.len() != length)):
            raise ValueError(f"a vector of {column.name} has {len(other[0])} numbers, not {length}")
        column = column.list.to_array(length)
    rows: NDArray[Any] = column.to_numpy()
    return (
        np.where(column.is_null().to_numpy()[:, None], np.nan, rows) if column.has_nulls() else rows
    )


def spread(cells: pl.DataFrame, vectors: dict[str, int]) -> tuple[pl.DataFrame, list[str]]:
    """The cells under placeholder names, and their own names, which may now repeat."""
    columns: list[pl.Series] = []
    header = []
    for column in cells:
        if length := vectors.get(column.name):
            columns.extend(pl.from_numpy(as_rows(column, length), orient="row").fill_nan(None))
            header += element_names(column.name, length)
        else:
            columns.append(column)
            header.append(column.name)
    return pl.DataFrame({str(place): column for place, column in enumerate(columns)}), header
