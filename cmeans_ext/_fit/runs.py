"""One run of an engine, from its start to a result."""

from __future__ import annotations

import math
from functools import partial
from operator import attrgetter, methodcaller
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cmeans_ext._data.repeats import look_up
from cmeans_ext._model import Result, Run
from cmeans_ext._native.loops import converge

if TYPE_CHECKING:
    from cmeans_ext._data.problem import Problem
    from cmeans_ext._data.space import Space
    from cmeans_ext._types import Floats, Indices, Labels

ROWS_FOR_MOMENTUM = 10_000  # fewer converge in a few dozen plain steps
MOST_RESUMPTIONS = 20  # each lowers J, unless rounding alone moves a tied row to and fro


class Stop(NamedTuple):
    """When a run ends. ``tol_on_sum`` is scikit-learn's reading of a tolerance."""

    tol: float = 0.0
    max_iter: int | None = None
    accelerate: bool = True
    tol_on_sum: float = 0.0
    momentum: bool = False


class Outcome(NamedTuple):
    """In the engine's units."""

    objective: float
    centers: Floats
    history: list[float]
    converged: bool
    distances_computed: float = 1.0


def run(problem: Problem, stop: Stop) -> Outcome:
    """Iterate from the engine's present centres."""
    engine, radius = problem.engine, problem.summary.radius
    converged, history = converge(
        engine,
        stop.tol * radius,
        stop.max_iter,
        stop.accelerate if engine.m > 1 else stop.momentum and problem.n >= ROWS_FOR_MOMENTUM,
        0,
        stop.tol_on_sum * radius * radius / problem.d,
    )
    history[-1] = engine.objective()
    return Outcome(history[-1], engine.centers, history, converged, engine.share_computed)


def lowest(outcomes: list[Outcome]) -> Outcome:
    return min(outcomes, key=attrgetter("objective"))


def stand_at(problem: Problem, m: float, centers: Floats) -> None:
    """Give the engine this m and these centres. If it has them, it keeps what it knows of them."""
    engine = problem.engine
    engine.m = m
    if engine.centers.tobytes() != centers.tobytes():
        engine.set_centers(centers)


def measure(problem: Problem, m: float, outcome: Outcome) -> Outcome:
    """The same centres, with their J on this problem."""
    stand_at(problem, m, outcome.centers)
    return outcome._replace(objective=problem.engine.appraise()[0])


def ascending(centers: Floats) -> Indices:
    """The lexicographic order of the centres."""
    keys = centers[:, 0].tolist()
    if len(set(keys)) < len(keys):
        keys = centers.tolist()
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)


def report(space: Space, outcomes: list[Outcome], sort: bool) -> list[Run]:
    runs = []
    for outcome in outcomes:
        centers = space.from_engine(outcome.centers)
        centers = centers[ascending(centers)] if sort else centers
        runs.append(Run(centers, space.objective(outcome.objective), len(outcome.history)))
    return runs


def conclude(problem: Problem, outcome: Outcome, stop: Stop | None, sort: bool) -> Result:
    """The result of a run, at whose centres the engine stands.

    Sorting the centres, or rounding them into the input's units, can move a tied row. The run then
    resumes, if it has a ``stop`` rule and iterations left.
    """
    engine, space = problem.engine, problem.space
    m = engine.m
    for lap in range(MOST_RESUMPTIONS + 1):
        centers = space.from_engine(outcome.centers)
        if not sort and space.scaling is None:
            break
        order = ascending(centers) if sort else np.arange(len(centers), dtype=np.int64)
        before = engine.clusters()[0].take(order).tolist() if m == 1 else None
        centers = centers.take(order, 0)
        engine.renumber(order)
        if space.scaling is not None:
            engine.move_centers(space.to_engine(centers))
            outcome = outcome._replace(objective=engine.objective())
        if before is None or not outcome.converged:
            break
        if all(map(partial(math.isclose, rel_tol=1e-12), before, engine.clusters()[0].tolist())):
            break
        done = len(outcome.history)
        if stop is None or lap == MOST_RESUMPTIONS or done >= (stop.max_iter or done + 1):
            break
        more = run(problem, stop._replace(max_iter=stop.max_iter and stop.max_iter - done))
        outcome = more._replace(history=outcome.history + more.history)

    result = make_result(problem, m, outcome, centers, engine.labels() if m == 1 else None, sort)
    if stop is not None:
        result.history[-1] = result.objective
    return result


def make_result(
    problem: Problem, m: float, outcome: Outcome, centers: Floats, labels: Labels | None, sort: bool
) -> Result:
    """``centers`` are the outcome's, in the input's units and their final order."""
    space = problem.space
    result = Result._blank(problem, centers, None if m == 1 else m)
    if labels is None:  # an engine that only answers frames the centres, and so parts merged ones
        problem.rest()
        labels = problem.rows.answer(space.to_engine(centers), 1, methodcaller("labels"))
    result.labels = labels if problem.places is None else look_up(labels, problem.places)
    result.objective = space.objective(outcome.objective)
    result.history = np.array(list(map(space.objective, outcome.history)))
    result.n_iter, result.converged = len(outcome.history), outcome.converged
    result.distances_computed = outcome.distances_computed
    result._report_runs = partial(report, space, [outcome], sort)
    result.m_reason = None
    return result
