"""The fuzzifier of one fit: chosen if it is "auto", and checked against the finished run."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from cmeans_ext._data import arguments
from cmeans_ext._fit import effort, fuzzifier, search, starts
from cmeans_ext._fit.fuzzifier import APART, LEAST, USUAL, Choice
from cmeans_ext._fit.runs import Outcome, Stop, run
from cmeans_ext._native.loops import apart

if TYPE_CHECKING:
    from cmeans_ext._data.problem import Problem
    from cmeans_ext._types import Floats, Fuzzifier


class Fuzziness:
    """``hard``, where a method takes it, is the hard solution that the fuzzy run starts from.

    From a ``fixed`` start, m follows neither the seed nor how the rows are stored.
    """

    def __init__(self, m: Fuzzifier, k: int, rng: np.random.Generator, fixed: bool = False) -> None:
        self.auto = isinstance(m, str) and m == "auto"
        self.m = USUAL if self.auto else arguments.fuzzifier(m)
        self.reason = Choice(USUAL, True).reason if self.auto else f"m={self.m:g} was given"
        self.warning: str | None = None
        self._k, self._rng, self._fixed = k, rng, fixed
        self._can_part = k > 1
        self._margin = 1.0

    def expect_more_than(self, n: int) -> None:
        """The rows at hand are the first of a stream, and m must work for the rest too."""
        self._margin = fuzzifier.margin_for_a_stream(n, self._k)

    def count_rows(self, problem: Problem) -> int:
        """The distinct rows, up to k. With fewer, centres coincide whatever m is."""
        distinct = starts.count_distinct(problem, self._k)
        self._can_part &= distinct == self._k
        return distinct

    def settle(self, problem: Problem, hard: Floats | None) -> None:
        if self.auto and self._can_part:
            self._adopt(fuzzifier.choose(*self._trial(problem, hard), margin=self._margin))

    def accepts(self, problem: Problem, outcome: Outcome, hard: Floats | None) -> bool:
        """False asks for another run, at a lower m. An m that the user gave gets a warning."""
        if not self._can_part or self.warning:
            return True
        trial = None
        if hard is None:
            closest = apart(problem.engine, outcome.centers)
            radius = math.sqrt(outcome.objective / problem.summary.weight.max())
            if not outcome.converged:  # a run from rows draws its centres together before they part
                if closest < radius / 64:
                    self.warning = (
                        f"at m={self.m:g} some of the {self._k} centres had merged when max_iter "
                        "ended the run; raise it, or use the default init and m"
                    )
                return True
            if closest > radius / 4:
                return True
            trial = self._trial(problem, None)
            if closest > APART * apart(problem.engine, trial[1]):
                return True
        elif apart(problem.engine, outcome.centers, hard) > APART:
            return True
        if self.auto:
            self._adopt(Choice(_lowered(self.m), self.m > LEAST))
            return self.warning is not None
        trial = trial or self._trial(problem, hard)
        self._advise(fuzzifier.choose(*trial, min(self.m, USUAL), within=3.5))
        return True

    def _trial(self, problem: Problem, hard: Floats | None) -> tuple[Problem, Floats]:
        """A small problem on which to try fuzzifiers, and good hard centres for it."""
        k, rng, size = self._k, self._rng, max(2048, 16 * self._k)
        if hard is not None:
            problem.engine.set_centers(hard)
            return problem.sample(size, rng), hard
        if self._fixed:
            rng = np.random.default_rng(0)
            problem = starts.plain_sample(problem, k, 8 * size, rng)
        trial = starts.scouted_sample(problem, k, size, rng)
        trial.engine.m = 1
        starts.greedy(trial, k, rng)
        plan = effort.plan(trial.n, trial.engine.breadth, k, "breathing")._replace(patience=2)
        found = search.explore(trial, [run(trial, Stop(1e-3))], "breathing", plan, None, rng)
        return trial, found[0].centers

    def _adopt(self, choice: Choice) -> None:
        self.m, self.reason = choice.m, choice.reason
        if not choice.works:
            self.warning = (
                f"the data have no fuzzy structure at {self._k} clusters: {choice.reason}; "
                "use fewer clusters, or kmeans"
            )

    def _advise(self, found: Choice) -> None:
        if not found.works:
            advice = f"{found.reason}, so use fewer clusters, or kmeans"
        elif found.m == self.m:
            advice = f'the start is the cause, and m={found.m:g} works from init="k-means++"'
        else:
            safe = found.m if found.m == USUAL else _lowered(found.m)
            advice = f'm={safe:g} keeps them apart, and m="auto" finds the largest m that does'
        self.warning = f"at m={self.m:g} some of the {self._k} centres have merged: {advice}"


def _lowered(m: float) -> float:
    return fuzzifier.rounded_down(1 + 0.8 * (m - 1))
