"""Tables that stay on disk. Their columns are judged by their first rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmeans_ext.tables.table import Table, block_rows, check_width, distinct_names

HEAD_ROWS = 10_000


@dataclass
class MappedTable(Table):
    """A .npy file, mapped into memory."""

    array: NDArray[Any] = field(kw_only=True)

    @property
    def n_rows(self) -> int:
        return len(self.array)

    def blocks(self) -> Iterator[pl.DataFrame]:
        step = block_rows(self.cells.width)
        for start in range(0, self.n_rows, step):
            yield _frame(self.array[start : start + step])

    def column(self, name: str) -> pl.Series:
        return _frame(self.array[:, self.places([name])]).to_series().alias(name)

    def matrix(self, numbers: pl.DataFrame) -> Any:
        places = self.places(numbers.columns)
        if places == list(range(places[0], places[-1] + 1)):
            return self.array[:, places[0] : places[-1] + 1]
        return self.array[:, places]


def open_array(name: str) -> Table:
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(name, mode="r")
    except ValueError as error:
        if "greater than file size" in str(error):
            raise ValueError("it is cut short, with fewer rows than its header says") from None
        raise
    if array.dtype.names and array.ndim == 1:
        cells = pl.DataFrame(np.asarray(array))
        return Table(name, cells, cells.columns)
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise ValueError(f"it holds {array.dtype} in shape {array.shape}, not rows of numbers")
    array = array[:, None] if array.ndim == 1 else array
    check_width(name, array.shape[1])
    head = array[: min(HEAD_ROWS, block_rows(max(1, array.shape[1])))]
    return MappedTable(name, _frame(head), array=array)


def _frame(rows: NDArray[Any]) -> pl.DataFrame:
    smallest = np.float32 if rows.dtype.kind == "f" else np.uint8
    native = np.asarray(rows, np.promote_types(rows.dtype, smallest).newbyteorder("="))
    return pl.from_numpy(native, distinct_names([""] * rows.shape[1]), orient="row")
