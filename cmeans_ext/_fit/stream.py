"""Going on from a model with one more batch of rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from cmeans_ext._data.problem import Problem
from cmeans_ext._fit.runs import stand_at
from cmeans_ext._model import Model
from cmeans_ext._native.loops import absorb, cell_weights

if TYPE_CHECKING:
    from cmeans_ext._types import Data, Floats, Labels


class Batch(NamedTuple):
    """The new model and the weight behind its centres, and the batch's labels and J at them."""

    model: Model
    masses: Floats
    labels: Labels
    objective: float


def masses_of(problem: Problem, model: Model) -> Floats:
    """The weight behind each centre of a model that has just been fitted to this problem."""
    stand_at(problem, model.m or 1, problem.space.to_engine(model.centers))
    return cell_weights(problem.engine, problem.engine.totals())


def take_batch(model: Model, masses: Floats, X: Data, sample_weight: Data) -> Batch:
    with Problem(model._rows(X, sample_weight), len(model.centers), model.columns) as problem:
        engine, space = problem.engine, problem.space
        engine.set_centers(space.to_engine(model.centers))
        engine.m = model.m or 1
        masses = absorb(engine, masses)
        moved = Model._blank(problem, space.from_engine(engine.centers), model.m)
        objective = space.objective(engine.objective())
        engine.m = 1
        return Batch(moved, masses, engine.labels(), objective)
