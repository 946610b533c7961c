"""A model classifies new rows; a result is a model with the facts of its fit."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np

from cmeans_ext._data import arguments, matrix
from cmeans_ext._data.problem import Problem, check_space
from cmeans_ext._data.rows import Rows, open_rows
from cmeans_ext._data.space import SCALES, Scaling

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from cmeans_ext._native.engine import Engine
    from cmeans_ext._types import Data, Floats, Labels, Table

T = TypeVar("T")
F = TypeVar("F", bound=np.floating[Any])

FILE_FORMAT = "cmeans-ext model"
FILE_VERSION = 1


class Model:
    """Centres, and the rules by which rows are compared with them.

    ``centers`` is (k, features), in the input's units except under cosine or a scaling by rows.
    ``m`` is the fuzzifier, or None for a hard model. With ``columns``, the columns of a data frame
    are matched by name. J and distances are in scaled units.

    >>> Model([[0], [4]], m=2).memberships([[1]])
    array([[0.9, 0.1]])
    """

    def __init__(
        self,
        centers: ArrayLike,
        m: float | None = None,
        *,
        metric: str = "euclidean",
        scaling: Scaling | None = None,
        missing: str = "raise",
        columns: Sequence[str] | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.centers = matrix.as_centers("centers", centers, metric == "cosine")
        n_features = self.centers.shape[1]
        space = check_space(metric, _check_scaling(scaling, n_features), missing)
        self._space = space.for_queries(self.centers)
        self.m = None if m is None else arguments.fuzzifier(m)
        self.columns = None if columns is None else _check_columns(columns, n_features)
        self.n_threads = arguments.optional_count("n_threads", n_threads)

    @property
    def metric(self) -> str:
        return "cosine" if self._space.cosine else "euclidean"

    @property
    def scaling(self) -> Scaling | None:
        return self._space.scaling

    @property
    def missing(self) -> str:
        return "partial" if self._space.partial else "raise"

    @property
    def scaled_centers(self) -> Floats:
        """The centres in the units of distances and J."""
        centers = self._space.to_engine(self.centers) * self._space.unit
        if self._space.cosine:  # centres that were given by hand may have any length
            lengths = np.hypot.reduce(centers, axis=1, keepdims=True, initial=0)
            centers /= np.where(lengths > 0, lengths, 1)
        return centers

    def predict(self, X: Data) -> Labels:
        """Each row's nearest centre, from 0. A tie goes to the lowest; a blank row gets -1."""
        return self._answer(X, _labels)

    def memberships(self, X: Data) -> Table:
        """(rows, k); each row sums to 1. One-hot for a hard model, NaN for a blank row."""
        return self._answer(X, _memberships)

    def distances(self, X: Data) -> Table:
        """(rows, k), not squared."""
        return self._in_scaled_units(self._answer(X, _distances))

    def nearest(self, X: Data) -> tuple[Labels, Floats]:
        """The labels, and each row's distance to its own centre, with no rows-by-k table."""
        labels, distances = self._answer(X, _nearest)
        distances **= 0.5
        return labels, self._in_scaled_units(distances)

    def scaled(self, X: Data) -> Floats:
        """The rows in the units of distances and J. A blank row is all NaN."""
        rows = self._rows(X)
        values = rows.within(self._space, self._space.partial).answer(self.scaled_centers, 1, _read)
        return self._in_scaled_units(values)

    def objective_of(self, X: Data, sample_weight: Data = None) -> float:
        """J of these centres over the rows of ``X``."""
        with Problem(self._rows(X, sample_weight), len(self.centers)) as problem:
            problem.engine.set_centers(problem.space.to_engine(self.centers))
            problem.engine.m = self.m or 1
            return problem.space.objective(problem.engine.appraise()[0])

    def with_centers(self, centers: ArrayLike) -> Model:
        """A plain model with other centres and the same rules."""
        return Model(centers, self.m, n_threads=self.n_threads, **self._rules())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which ``load`` reads back exactly."""
        import json

        from cmeans_ext._files import replacing

        document = {"format": FILE_FORMAT, "version": FILE_VERSION, **self._document()}
        text = json.dumps(document, allow_nan=False, default=lambda array: array.tolist())
        with replacing(path) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        k, d = self.centers.shape
        kind = "hard" if self.m is None else f"fuzzy, m={self.m:g}"
        return f"<{type(self).__name__}: {k} centres of {d} features, {kind}{self._facts()}>"

    @classmethod
    def _blank(cls, problem: Problem, centers: Floats, m: float | None) -> Self:
        """A model of a fit, which has checked all of this. A result's facts are yet to be set."""
        model = cls.__new__(cls)
        space = problem.space if problem.space.unit == 1 else problem.space.for_queries(centers)
        model.centers, model.m, model._space = centers, m, space
        model.columns, model.n_threads = problem.columns, problem.rows.n_threads
        return model

    def _facts(self) -> str:
        return ""

    def _rules(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("metric", "scaling", "missing", "columns")}

    def _document(self) -> dict[str, Any]:
        scaling = None if self.scaling is None else self.scaling._asdict()
        rules = self._rules() | {"scaling": scaling}
        return {"kind": "centers", "m": self.m, **rules, "centers": self.centers}

    def _rows(self, X: Data, sample_weight: Data = None) -> Rows:
        if self.columns is not None:
            X = matrix.select_columns(X, tuple(self.columns))
        rows = open_rows(X, sample_weight, self._space, self.n_threads)
        if (n_features := rows.values.shape[1]) != self.centers.shape[1]:
            raise ValueError(
                f"X has {n_features} features, but the model has {self.centers.shape[1]}"
            )
        return rows

    def _answer(self, X: Data, question: Callable[[Engine], T]) -> T:
        return self._rows(X).answer(self._space.to_engine(self.centers), self.m or 1, question)

    def _in_scaled_units(self, values: NDArray[F]) -> NDArray[F]:
        if self._space.unit == 1:
            return values
        return (values * np.float64(self._space.unit)).astype(values.dtype)


def _labels(engine: Engine) -> Labels:
    return engine.labels()


def _memberships(engine: Engine) -> Table:
    return engine.memberships()


def _distances(engine: Engine) -> Table:
    return engine.distances()


def _nearest(engine: Engine) -> tuple[Labels, Floats]:
    return engine.nearest()


def _read(engine: Engine) -> Floats:
    return engine.read(np.arange(engine.n, dtype=np.int64))


def _check_scaling(scaling: Scaling | None, n_features: int) -> Scaling | None:
    if scaling is None:
        return None
    if not isinstance(scaling, Scaling):
        raise ValueError(f"scaling must be a Scaling, such as a fitted model's, not {scaling!r}")
    if arguments.one_of("the kind of scaling", scaling.kind, SCALES[1:]) == "rows":
        return Scaling("rows")
    shift, spread = matrix.as_centers("scaling", [scaling.shift, scaling.spread], False)
    if len(shift) != n_features or not (spread > 0).all():
        raise ValueError(f"scaling needs a shift and a spread above 0 for {n_features} features")
    return Scaling(scaling.kind, shift, spread)


def _check_columns(columns: Sequence[str], n_features: int) -> tuple[str, ...]:
    names = () if isinstance(columns, str) else tuple(columns)
    if len(names) != n_features or not all(isinstance(name, str) for name in names):
        raise ValueError(f"columns must be {n_features} names, one for each feature")
    return names


class Run(NamedTuple):
    """Where one start ended, before any search, and the J of those centres over all rows."""

    centers: Floats
    objective: float
    n_iter: int


class Result(Model):
    """A model with the facts of its fit. It holds neither the rows nor a rows-by-k table.

    ``labels`` equals ``predict(X)``, and ``objective`` is the J of exactly these centres over all
    rows. ``n_iter``, ``converged``, ``history`` (J after each iteration) and ``distances_computed``
    (the share that pruning left) describe the winning run, which with ``max_samples`` saw only
    those rows. ``m_reason`` says why m is what it is.
    """

    labels: Labels
    objective: float
    n_iter: int
    converged: bool
    history: Floats
    distances_computed: float
    m_reason: str | None
    _report_runs: Callable[[], list[Run]]

    @cached_property
    def runs(self) -> list[Run]:
        """Where each start ended. On small data, listing them takes as long as running them."""
        return self._report_runs()

    def _facts(self) -> str:
        return f", J={self.objective:.8g}"
