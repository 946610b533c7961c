"""``max_samples``: drawing the rows to fit, and carrying what they gave to all the rows."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from cmeans_ext._data import arguments
from cmeans_ext._fit import starts
from cmeans_ext._fit.runs import Outcome, ascending, make_result, stand_at

if TYPE_CHECKING:
    from cmeans_ext._data.problem import Problem
    from cmeans_ext._model import Result


def draw(whole: Problem, size: int, hard: bool, rng: np.random.Generator) -> Problem:
    """That many rows, or all if those are too alike to seat every centre.

    ``whole`` is yet to be surveyed. A hard fit of plain rows can do without: labelling them checks
    every cell. Any trouble in the sample calls for the survey after all.
    """
    rows = whole.rows
    evenly = rows.weights is None and not rows.space.cosine
    index = np.sort(rng.choice(whole.n, size, replace=False, shuffle=False)) if evenly else None
    if index is not None and hard and not rows.space.partial and rows.most_searched is None:
        with suppress(ValueError):
            if _can_stand_for(whole, part := whole.subset(index, None)):
                return part
    whole.survey()
    if index is not None and not whole.rows.holes:
        part = whole.subset(index, None)
    else:  # the engine's draw follows the weights, and leaves blank rows out
        part = whole.subset(*whole.engine.sample(max(size, 4), arguments.draw_seed(rng)))
    return part if _can_stand_for(whole, part) else whole


def _can_stand_for(whole: Problem, part: Problem) -> bool:
    return part.space.unit == whole.space.unit and starts.count_distinct(part, part.k) == part.k


def extend(
    whole: Problem, m: float, rivals: list[Outcome], others: list[Outcome], sort: bool
) -> tuple[Result, list[Outcome]]:
    """The result of the rival with the lowest J over all the rows; and ``others`` with their J.

    Each set of centres costs one pass, which for a hard rival finds the labels too.
    """
    space, objectives, least = whole.space, {}, None
    for number, outcome in enumerate(rivals + others):
        if (key := outcome.centers.tobytes()) in objectives:
            continue
        centers = space.from_engine(outcome.centers)
        centers = centers[ascending(centers)] if sort else centers
        stand_at(whole, m, space.to_engine(centers))
        competes = number < len(rivals)
        objectives[key], labels = whole.engine.appraise(competes and m == 1)
        if least is None or (competes and objectives[key] < least[0].objective):
            least = outcome._replace(objective=objectives[key]), centers, labels
    assert least is not None
    measured = [o._replace(objective=objectives[o.centers.tobytes()]) for o in others]
    return make_result(whole, m, *least, sort), measured
