"""A user's table: its cells as they were saved, and where each came from."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmeans_ext.tables.numbers import Marks

BLOCK_CELLS = 4_000_000
MAX_COLUMNS = 100_000


@dataclass
class Table:
    """Rows under column names. Cells that were text in the file are still that text."""

    name: str
    """What messages call the file."""
    cells: pl.DataFrame
    """The rows, under distinct names; only the first rows, for a table that stays on disk."""
    header: list[str] | None = None
    """The column names as they were written, or None if the file has none."""
    lines: NDArray[np.int64] | None = None
    """Each row's line in the file, from 1."""
    line_word: str = "row"
    first_column: int = 0
    """How many empty columns stand to the left of the table."""
    marks: Marks = field(default_factory=Marks)
    is_text: bool = False
    """The file has no types: numbers are text like any other cell."""
    missing_codes: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    """Ranges of values that the file itself declares to stand for no value."""
    vectors: dict[str, int] = field(default_factory=dict)
    """The file's columns of vectors, with their lengths. ``cells`` has each element as a column."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """Columns that are features only on request, whatever they hold, each with the reason."""
    notes: list[str] = field(default_factory=list)
    """What the reader decided that the user should know."""

    @property
    def n_rows(self) -> int:
        return self.cells.height

    def where(self, row: int) -> str:
        """A row's place in the file, for a message."""
        number = row + 1 if self.lines is None else self.lines[row]
        return f"{self.name}, {self.line_word} {number}"

    def blocks(self) -> Iterator[pl.DataFrame]:
        """Every row, a bounded number at a time."""
        return self.cells.iter_slices(block_rows(self.cells.width))

    def column(self, name: str) -> pl.Series:
        """One whole column."""
        return self.cells[name]

    def matrix(self, numbers: pl.DataFrame) -> Any:
        """All rows of the columns that ``numbers`` holds for ``cells``, as a fit takes them."""
        single = all(dtype == pl.Float32 for dtype in numbers.dtypes)
        return numbers.cast(pl.Float32 if single else pl.Float64).to_numpy(order="c")

    def rows_of(self, X: Any, block: pl.DataFrame, rows: slice, features: list[str]) -> Any:
        """The part of ``X`` that belongs to one of the :meth:`blocks`."""
        return X[rows]

    def is_ascii(self) -> bool:
        """Whether every name and cell is plain ASCII."""
        text = stacked([pl.Series(self.header or [""]), *filter(holds_text, self.cells)])
        return bool((text.str.len_bytes() == text.str.len_chars()).all())

    def places(self, names: Sequence[str]) -> list[int]:
        return list(map(self.cells.get_column_index, names))


def holds_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def stacked(texts: Iterable[pl.Series]) -> pl.Series:
    """Columns of text end to end: a call on each would be slow for a wide table."""
    parts = [text if text.dtype == pl.String else text.cast(pl.String) for text in texts]
    return pl.concat([pl.Series(dtype=pl.String), *parts], rechunk=len(parts) > 200)


def any_by_column(flags: pl.Series, n_columns: int) -> NDArray[np.bool_]:
    """For flags on :func:`stacked` cells, which columns have any."""
    return np.asarray(flags.fill_null(False).to_numpy().reshape(n_columns, -1).any(axis=1))


def block_rows(width: int) -> int:
    return max(1, BLOCK_CELLS // width)


def check_width(name: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise ValueError(f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}")


def distinct_names(header: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Tidy names: ``V3`` for a third column with none, ``x_2`` for a second ``x``."""
    names, seen = [], set(taken)
    copies: Counter[str] = Counter()
    for place, written in enumerate(header, 1):
        words = unicodedata.normalize("NFC", written).replace("\0", "").split()
        name = stem = " ".join(words) or f"V{place}"
        if name[0] + name[-1] == "^$":  # polars would take it for a pattern
            name = stem = name + "_"
        while name in seen:
            copies[stem] += 1
            name = f"{stem}_{copies[stem] + 1}"
        seen.add(name)
        names.append(name)
    return names


def listed(items: Sequence[object], most: int = 6) -> str:
    """A list for a message, cut short if it is long."""
    if len(items) <= most:
        return ", ".join(map(str, items))
    return f"{', '.join(map(str, items[: most - 2]))}, ..., {items[-1]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
