"""Going on from a model with one more batch of rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cmeans_ext._data.problem import Problem
from cmeans_ext._fit.fuzzifier import APART
from cmeans_ext._fit.runs import stand_at
from cmeans_ext._model import Model
from cmeans_ext._native.engine import Engine
from cmeans_ext._native.loops import absorb, apart, cell_weights
from cmeans_ext._native.summary import NothingCounts

if TYPE_CHECKING:
    from cmeans_ext._types import Data, Flags, Floats, Labels

# Rows that were shared out by centres still on their way would hold those centres back for good.
# Such a batch keeps this much of its weight, so that the early ones fade.
STALE_SHARE = 1 / 3


class Batch(NamedTuple):
    """The new model and the weight behind its centres, and the batch's labels and J at them."""

    model: Model
    masses: Floats
    labels: Labels
    objective: float


def masses_of(problem: Problem, model: Model) -> Floats:
    """The weight behind each centre of a model that has just been fitted to this problem.

    Of centres that coincide the first takes it all, which leaves the others free for later rows.
    """
    centers = model.centers
    stand_at(problem, model.m or 1, problem.space.to_engine(centers))
    masses = cell_weights(problem.engine, problem.engine.totals())
    if model.m is None or len(set(centers[:, 0].tolist())) == len(centers):
        return masses
    _, first, twins = np.unique(centers, return_index=True, return_inverse=True, axis=0)
    pooled = np.zeros_like(masses)
    np.add.at(pooled, first[twins], masses)
    return pooled


def take_batch(model: Model, masses: Floats, X: Data, sample_weight: Data) -> Batch:
    try:
        problem = Problem(model._rows(X, sample_weight), len(model.centers), model.columns)
    except NothingCounts:
        return Batch(model, masses, model.predict(X), 0.0)
    with problem:
        engine, space = problem.engine, problem.space
        centers = space.to_engine(model.centers)
        if masses.shape not in ((len(centers), 1), centers.shape):
            raise ValueError("the centres no longer have the shape that was fitted; call fit again")
        if np.count_nonzero(masses) == masses.size:
            masses = _step(engine, model.m, centers, masses)
        else:  # a centre that stays idle must not take rows from the one that it stands on
            centers, busy = _seat_idle_centers(problem, centers, masses.sum(axis=1) > 0)
            stepped = _step(engine, model.m, centers[busy], masses[busy])
            masses = np.zeros((len(centers), stepped.shape[1]))
            centers[busy], masses[busy] = engine.centers, stepped
            engine.set_centers(centers)
        moved = Model._blank(problem, space.from_engine(engine.centers), model.m)
        objective = space.objective(engine.objective())
        engine.m = 1
        return Batch(moved, masses, engine.labels(), objective)


def _step(engine: Engine, m: float | None, centers: Floats, masses: Floats) -> Floats:
    """Move the centres by the engine's rows, and return their new masses."""
    engine.set_centers(centers)
    engine.m = m or 1
    weights = absorb(engine, masses)
    return masses + weights * (1 if _still_hold(engine, weights) else STALE_SHARE)


def _still_hold(engine: Engine, weights: Floats) -> bool:
    """Whether the centres, having moved, share the batch out as they did before."""
    if engine.m > 1:
        return engine.k == 1
    change = cell_weights(engine, engine.totals()) - weights
    return bool(abs(change).max() <= 1e-12 * weights.max())


def _seat_idle_centers(problem: Problem, centers: Floats, busy: Flags) -> tuple[Floats, Flags]:
    """Centres that have had no row go, one by one, to the row that is then farthest from any."""
    centers = centers.copy()
    if busy.all():
        return centers, busy
    problem.engine.set_centers(centers)
    field = problem.sample(max(2048, 16 * len(centers)), np.random.default_rng(0))
    field.engine.set_centers(centers)
    rounding = 16 * np.finfo(field.engine.table_dtype).eps
    for j in np.flatnonzero(~busy):
        index, squared = field.engine.farthest(1)
        row = field.fill(field.engine.read(index))
        if not len(index) or squared[0] <= np.square(rounding * row).sum():
            break
        centers[j], busy[j] = row[0], True
        field.engine.move_centers(centers)
    return centers, busy


def have_merged(model: Model, first: Floats) -> bool:
    """Whether two centres have lost most of the distance that they had after the first batch."""
    now, before = (model.with_centers(c).scaled_centers for c in (model.centers, first))
    return apart(Engine(now), now, before) <= APART / 2  # a few rows set their centres wide
