"""Checked rows, from which engines are made."""

from __future__ import annotations

import copy
import mmap
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from cmeans_ext._data import matrix
from cmeans_ext._data.heap import keep_freed_memory
from cmeans_ext._data.space import Space
from cmeans_ext._data.threads import default_threads
from cmeans_ext._extras import require
from cmeans_ext._native.engine import Engine

if TYPE_CHECKING:
    from cmeans_ext._types import Data, Floats, Indices

T = TypeVar("T")

#: Below this many multiplications a pass the core starts no thread, so there is no need to ask.
WORK_FOR_THREADS = 200_000


class Rows:
    """Rows in this process. ``holes`` says whether engines must expect NaN cells."""

    #: The number by which errors call the first row.
    first_row = 0
    #: For rows that are held elsewhere, the most that are worth fetching for a search.
    most_searched: int | None = None

    def __init__(
        self,
        values: Any,
        weights: Floats | None = None,
        space: Space = Space(),  # noqa: B008 (immutable)
        n_threads: int | None = None,
        holes: bool = False,
    ) -> None:
        self.values = values
        self.weights = weights
        self.space = space
        self.n_threads = n_threads
        self.holes = holes
        self.shape: tuple[int, int] = values.shape
        self.sparse = not isinstance(values, np.ndarray)

    def within(self, space: Space, holes: bool) -> Self:
        rows = copy.copy(self)
        rows.space, rows.holes = space, holes
        return rows

    def subset(self, index: Indices, weights: Floats | None) -> Rows:
        return Rows(self.values[index], weights, self.space, self.n_threads, self.holes)

    def close(self) -> None:
        """Give up what is held for a fit."""

    def weights_at(self, index: Indices) -> Floats | None:
        return None if self.weights is None else self.weights[index]

    def weight_before(self, index: Indices) -> Floats:
        """The total weight of the rows before each of these. The rows must have weights."""
        return self._running_weight[index]

    def row_at_weight(self, targets: Floats) -> Indices:
        """The rows in which the running weight passes these, or the last that weighs anything."""
        before = self._running_weight
        last = np.searchsorted(before, before[-1]) - 1
        return np.asarray(np.minimum(np.searchsorted(before, targets, "right") - 1, last), np.int64)

    @cached_property
    def _running_weight(self) -> Floats:
        assert self.weights is not None
        return np.concatenate([[0], np.cumsum(self.weights)])

    def engine(self, k: int) -> Engine:
        """A new engine, with the threads that about ``k`` centres are worth."""
        (n, d), values, space = self.shape, self.values, self.space
        shift, scale = space.column_map(d)
        if self.sparse and scale is not None:
            values = values.astype(np.float64)
            values.data /= space.unit
            shift = scale = None
        large = n * (d + 4) * (k + 4) > WORK_FOR_THREADS
        if large:
            keep_freed_memory()
        engine = Engine(
            values,
            self.weights,
            shift,
            scale,
            space.by_row,
            space.cosine,
            self.holes,
            min(self.n_threads or default_threads(), n) if large else 1,
            large and _wants_no_copy(values),
        )
        engine.explain = self.find_bad_cell
        return engine

    def check_span(self, largest: float) -> None:
        """Refuse rows so far apart in size that no one unit holds all their squares."""
        if largest < 2.0**700 or self.space.scaling is not None:
            return
        sizes = abs(self.values).max(axis=1)
        sizes = sizes.toarray() if matrix.is_sparse(sizes) else np.asarray(sizes)
        smallest = float(sizes[sizes > 0].min(initial=largest))
        if smallest < largest * 2.0**-780:
            raise ValueError(
                f"the rows of X range in size from {smallest:g} to {largest:g}, more than float64 "
                f"can compare; if {largest:g} marks a missing value, replace it with NaN"
            )

    def find_bad_cell(self) -> matrix.NotFinite:
        if self.space.partial and not self.holes:
            return matrix.NotFinite()  # the caller tries again, expecting holes
        return matrix.find_bad_cell(self.values, self.holes, self.first_row)

    def answer(self, centers: Floats, m: float, question: Callable[[Engine], T]) -> T:
        """Put a question to an engine at these centres. Rows without holes take the faster path."""
        engine = self.engine(len(centers))
        engine.set_centers(centers)
        if m != 1:
            engine.m = m
        try:
            return question(engine)
        except matrix.NotFinite:
            if self.holes or not self.space.partial:
                raise
        return self.within(self.space, holes=True).answer(centers, m, question)


def _wants_no_copy(values: Any) -> bool:
    """Whoever maps a file, or packs values into one or two bytes, is short of memory."""
    owner = values
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    return isinstance(owner, mmap.mmap) or bool(values.dtype.itemsize < 4)


def open_rows(X: Data, sample_weight: Data, space: Space, n_threads: int | None) -> Rows:
    if type(X) is not np.ndarray and matrix.is_dask(X):
        with require("dask"):
            from cmeans_ext._sharded.rows import ShardedRows

        rows: Rows = ShardedRows(X, sample_weight, space, n_threads)
    else:
        values = matrix.as_matrix(X)
        rows = Rows(values, matrix.as_weights(sample_weight, values.shape[0]), space, n_threads)
    if rows.sparse and (space.scaling is not None or space.partial):
        option = 'missing="partial"' if space.partial else "scale"
        raise ValueError(f"sparse input cannot be combined with {option}")
    return rows
