"""Whether a fuzzifier keeps the centres apart, and the largest that does.

"Apart" is the least ratio of a pair's distance in the fuzzy solution to the same pair's in the hard
solution that it started from.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from cmeans_ext._native.loops import apart, converge

if TYPE_CHECKING:
    from cmeans_ext._data.problem import Problem
    from cmeans_ext._types import Floats

USUAL, LEAST = 2.0, 1.01
APART = 0.3
SAFELY_APART = 0.36  # asked of a trial, which sees a sample and stops early


class Choice(NamedTuple):
    m: float
    works: bool

    @property
    def reason(self) -> str:
        if not self.works:
            return f"no m down to {LEAST} keeps the centres apart"
        if self.m == USUAL:
            return "m=2, the usual choice, keeps the centres apart"
        return f"centres merge at m=2; {self.m:g} is about the largest m that keeps them apart"


def _keeps_apart(problem: Problem, hard: Floats, m: float, threshold: float) -> bool:
    engine = problem.engine
    engine.set_centers(hard)
    engine.m = m
    before = 1.0
    for steps in (3, 6, 12, 24, 48, 96):  # a merger shows early, and then the trial can end
        converged, _ = converge(engine, 1e-4 * problem.summary.radius, steps, True)
        now = apart(engine, engine.centers, hard)
        if now <= threshold:
            return False
        if converged or (steps >= 12 and before - now < (now - threshold) / 8):
            break
        before = now
    return True


def rounded_down(m: float) -> float:
    return max(LEAST, math.floor(m * 100 + 1e-9) / 100)


def margin_for_a_stream(n: int, k: int) -> float:
    """How many times too high m - 1 may come out when only a first batch of n rows is seen.

    A centre with few rows leans towards each of them, and so stays apart at a higher m.
    """
    return 1 + max(0, 8 * k / n - 1 / 8)


def choose(
    problem: Problem, centers: Floats, most: float = USUAL, within: float = 1.15, margin: float = 1
) -> Choice:
    """The largest m up to ``most`` that works from about these hard centres.

    m - 1 is found to a factor of ``within``, and must still work at ``margin`` times its size.
    """
    engine = problem.engine
    engine.m = 1
    engine.set_centers(centers)
    converge(engine, least_gain=1e-5)
    hard = engine.centers
    if _keeps_apart(problem, hard, 1 + margin * (most - 1), APART):
        return Choice(most, True)
    low, high, works = LEAST, most, False
    while (high - 1) > within * (low - 1):  # bisect the logarithm of m - 1
        middle = rounded_down(1 + math.sqrt((low - 1) * (high - 1)))
        if middle <= low:
            break
        if _keeps_apart(problem, hard, 1 + margin * (middle - 1), SAFELY_APART):
            low, works = middle, True
        else:
            high = middle
    return Choice(low, works or _keeps_apart(problem, hard, LEAST, APART))
