"""Rows that have been surveyed, with the engine that a fit works on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np

from cmeans_ext._data import arguments
from cmeans_ext._data.matrix import NotFinite, column_names
from cmeans_ext._data.repeats import find_repeats
from cmeans_ext._data.rows import Rows, open_rows
from cmeans_ext._data.space import METRICS, MISSING, SCALES, Scaling, Space, unit_for
from cmeans_ext._native.summary import NothingCounts, OutOfRange

if TYPE_CHECKING:
    from cmeans_ext._types import Data, Floats, Indices, Labels


def check_space(metric: str, scaling: Scaling | None, missing: str) -> Space:
    cosine = arguments.one_of("metric", metric, METRICS) == "cosine"
    partial = arguments.one_of("missing", missing, MISSING) == "partial"
    if cosine and partial:
        raise ValueError('metric="cosine" cannot be combined with missing="partial"')
    return Space(cosine, scaling, partial)


class Problem:
    """Use it in a ``with`` block, so that no thread outlives an error."""

    #: If the rows are the distinct ones of a table: which of them each row of that table is.
    places: Labels | None = None

    def __init__(
        self, rows: Rows, k: int, columns: tuple[str, ...] | None = None, survey: bool = True
    ) -> None:
        """Rows that may only need labelling can put off the ``survey``, and have no ``summary``."""
        self.k, self.columns = k, columns
        self.n, self.d = rows.shape
        self.parts: list[Problem] = []
        try:
            if rows.weights is not None and not rows.weights.any():
                raise NothingCounts("sample_weight must have at least one weight that is not zero")
            self._read(rows)
            if survey:
                self.survey()
        except BaseException:
            rows.close()
            raise

    def _read(self, rows: Rows) -> None:
        self.rows, self.space, self.engine = rows, rows.space, rows.engine(self.k)

    def survey(self) -> None:
        """Check every cell, and decide whether the rows need the path for holes or another unit."""
        while True:
            rows = self.rows
            try:
                self.summary = self.engine.summary()
                return
            except NotFinite:
                if rows.holes or not rows.space.partial:
                    raise
                self._read(rows.within(rows.space, holes=True))
            except OutOfRange as error:
                unit = rows.space.unit * unit_for(error.args[0])
                if unit in (0, rows.space.unit):
                    raise ValueError("the values of X are too extreme to be rescaled") from None
                if unit > 1:
                    rows.check_span(error.args[0])
                self._read(rows.within(rows.space._replace(unit=unit), rows.holes))

    @classmethod
    def open(
        cls,
        X: Data,
        k: int,
        sample_weight: Data = None,
        metric: str = "euclidean",
        scale: str | None = None,
        missing: str = "raise",
        n_threads: int | None = None,
        survey: bool = True,
    ) -> Self:
        """Check everything, and fit the scaling. ``k`` is the most clusters that will be sought."""
        scaling = None if scale is None else Scaling(arguments.one_of("scale", scale, SCALES))
        space = check_space(metric, scaling, missing)
        rows = open_rows(X, sample_weight, space, arguments.optional_count("n_threads", n_threads))
        n, d = rows.shape
        if k > n:
            hint = f"; if its {d} columns are the things to cluster, pass X.T" if d >= k else ""
            raise ValueError(f"n_clusters={k} is more than the {n} rows of X (n_samples={n}){hint}")
        if scaling is not None and not space.by_row:
            raw = cls(rows.within(Space(partial=space.partial), False), k)
            raw.engine.rest()
            scaling = Scaling.of_columns(scaling.kind, raw.summary, raw.space.unit)
            rows = rows.within(space._replace(scaling=scaling), raw.rows.holes)
        return cls(rows, k, column_names(X), survey)

    @property
    def n_planned(self) -> int:
        """The rows that a search's effort follows. Workers idle while this process searches."""
        most = self.rows.most_searched
        return self.n if most is None else min(self.n, 16 * most)

    @property
    def is_plain(self) -> bool:
        """Whether the rows are dense, Euclidean and without holes."""
        return not (self.rows.holes or self.rows.sparse or self.space.cosine)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.rest()
        self.rows.close()

    def rest(self) -> None:
        """End the threads of this problem and its parts, until they next have work."""
        self.engine.rest()
        for part in self.parts:
            part.rest()

    def subset(self, index: Indices, weights: Floats | None) -> Problem:
        """Some of the rows, in this process, in the same units."""
        return self.part(self.rows.subset(index, weights))

    def part(self, rows: Rows) -> Problem:
        """A problem whose threads end with this one's."""
        part = Problem(rows, self.k)
        part.engine.tick = self.engine.tick
        self.parts.append(part)
        return part

    def without_repeats(self) -> Problem:
        """The same problem in far fewer rows, if they repeat that much; otherwise itself."""
        rows = self.rows
        if rows.weights is not None or not isinstance(rows.values, np.ndarray):
            return self
        found = find_repeats(rows.values)
        if found is None or len(found[1]) < self.k:
            return self
        self.engine.rest()
        part = self.subset(found[1].astype(np.int64), found[2].astype(np.float64))
        part.places, part.columns = found[0], self.columns
        return part

    def sample(self, size: int, rng: np.random.Generator) -> Problem:
        """About ``size`` weighted rows that stand for all, or all if there are few more than that.

        The engine's centres, if it has any, make rare and far rows sure of a place. The
        sample is always in this process.
        """
        most = self.rows.most_searched
        if most is not None:
            size = min(size, max(most, 128 * self.k))
        if self.n <= 2 * size:
            if most is None:
                return self
            everything = np.arange(self.n, dtype=np.int64)
            return self.subset(everything, self.rows.weights_at(everything))
        return self.subset(*self.engine.sample(size, arguments.draw_seed(rng)))

    def fill(self, rows: Floats) -> Floats:
        """Make centres of rows that the engine has read: a hole takes its column's mean."""
        if self.rows.holes or self.space.cosine:
            return np.where(np.isnan(rows), self.summary.mean, rows)
        return rows
