"""A whole fit: starts, search, fuzzifier, and the finish on every row."""

from __future__ import annotations

import math
import warnings
from functools import partial
from typing import TYPE_CHECKING

from cmeans_ext._data import arguments
from cmeans_ext._data.problem import Problem
from cmeans_ext._fit import effort, sample, search, starts
from cmeans_ext._fit.fuzziness import Fuzziness
from cmeans_ext._fit.progress import Progress
from cmeans_ext._fit.runs import Outcome, Stop, conclude, lowest, measure, report, run, stand_at
from cmeans_ext._fit.stand_in import stand_in
from cmeans_ext._fit.stream import masses_of

if TYPE_CHECKING:
    from cmeans_ext._model import Result
    from cmeans_ext._types import Count, Data, Floats, Fuzzifier, Init, Seed

    #: metric, scale, missing and n_threads
    Reading = tuple[str, str | None, str, int | None]


class Hard:
    """In place of a fuzzifier. It is not None, so that ``fcm(m=None)`` is an error."""


class Fit:
    """The checked options of one call, and the steps that they ask for."""

    #: Whether ``solve`` should leave the weight behind each centre in ``masses``.
    weighs = False
    masses: Floats
    #: From a warning to the user's call.
    stacklevel = 5

    def __init__(
        self,
        X: Data,
        n_clusters: int,
        m: Fuzzifier | Hard,
        stop: Stop,
        init: Init,
        n_init: Count,
        method: str | None,
        max_samples: int | None,
        random_state: Seed,
    ) -> None:
        self.k = arguments.count("n_clusters", n_clusters)
        self.rng = arguments.generator(random_state)
        self.start = starts.choose(init, X)
        greedy = self.start is starts.greedy
        max_iter = arguments.optional_count("max_iter", stop.max_iter)
        # Any other start promises the textbook's hard steps, which a user can follow by hand.
        self.stop = Stop(arguments.tolerance(stop.tol), max_iter, *stop[2:4], momentum=greedy)
        self.sort = isinstance(init, str) or callable(init)
        auto = isinstance(n_init, str) and n_init == "auto"
        self.n_init = None if auto else arguments.count("n_init", n_init, ', or "auto"')
        fixed = not self.sort or init == "first"
        if fixed:
            self.n_init = 1  # more starts would all be the same
        self.fuzziness = None if isinstance(m, Hard) else Fuzziness(m, self.k, self.rng, fixed)
        self.method = arguments.one_of("search", method, search.SEARCHES)
        if self.method == "auto":
            self.method = "breathing" if greedy and self.k > 1 else None
        self.max_samples = arguments.optional_count("max_samples", max_samples)
        if self.max_samples is not None and self.max_samples < self.k:
            raise ValueError(f"max_samples={max_samples} is fewer than n_clusters={self.k}")

    def solve(
        self, X: Data, sample_weight: Data, reading: Reading, verbose: bool, stream: bool = False
    ) -> Result:
        """``stream`` says that ``X`` is only the first of many batches."""
        size = self.max_samples
        with Problem.open(X, self.k, sample_weight, *reading, survey=size is None) as whole:
            if stream and self.fuzziness is not None:
                self.fuzziness.expect_more_than(whole.n)
            if size is not None and size < whole.n:
                problem = sample.draw(whole, size, self.fuzziness is None, self.rng)
            elif size is not None:
                (problem := whole).survey()
            elif self.start is starts.NAMED["stratified"]:  # it cares where a repeated row stands
                problem = whole
            else:
                problem = whole = whole.without_repeats()
            result = self._solve(whole, problem, self._plan(whole, problem, stream), verbose)
            if problem is not whole and result.objective == math.inf:
                whole.survey()  # which refuses a fill value that the sample missed
            if self.weighs:
                self.masses = masses_of(problem, result)
                if problem.rows.weights is None:  # otherwise a sample's stand for all the rows
                    self.masses *= whole.n / problem.n
        return result

    def _plan(self, whole: Problem, problem: Problem, stream: bool) -> effort.Effort:
        plan = effort.plan(problem.n_planned, problem.engine.breadth, self.k, self.method)
        if self.method == "genetic":
            return plan
        if problem is not whole:
            plan = effort.for_a_sample(plan, whole.n, whole.engine.breadth, self.k)
        return effort.for_a_stream(plan, problem.n, self.k) if stream else plan

    def _solve(
        self, whole: Problem, problem: Problem, plan: effort.Effort, verbose: bool
    ) -> Result:
        count = self.n_init or plan.starts
        with Progress(verbose, 2 * count + 3) as self.progress:
            self.progress.follow(problem.engine)
            distinct = self.k if self.fuzziness is None else self.fuzziness.count_rows(whole)
            if self.method is None:
                outcomes, best = self._restart(problem, count)
            else:
                outcomes, best = self._search(problem, count, plan)
            if problem is whole:
                result = conclude(whole, best, self.stop, self.sort)
            else:
                self.progress.begin("labelling")
                alike = self.method is None or self.fuzziness is None
                rivals = [best, *outcomes] if alike else [best]
                result, outcomes = sample.extend(whole, self._m, rivals, outcomes, self.sort)
        result._report_runs = partial(report, whole.space, outcomes, self.sort)
        if self.fuzziness is not None:
            result.m_reason = self.fuzziness.reason
        elif not all(problem.engine.clusters()[0].tolist()):
            distinct = starts.count_distinct(problem, self.k)
            if distinct == self.k and result.converged and best.objective == 0:
                raise ValueError(
                    "some rows of X differ by too little, beside the largest, for float64 to "
                    "tell them apart; look for an extreme value, or take logarithms"
                )
        self._warn(distinct)
        return result

    def _run_starts(self, problem: Problem, count: int, stop: Stop) -> list[Outcome]:
        outcomes = []
        for _ in range(count):
            self.progress.begin("seeding")
            self.start(problem, self.k, self.rng)
            self.progress.begin("running starts")
            outcomes.append(run(problem, stop))
        return outcomes

    @property
    def _m(self) -> float:
        return 1 if self.fuzziness is None else self.fuzziness.m

    def _restart(self, problem: Problem, count: int) -> tuple[list[Outcome], Outcome]:
        """Each start is run on the problem's rows, and the lowest J wins."""
        if self.fuzziness is not None:
            self.fuzziness.settle(problem, None)
        while True:
            problem.engine.m = self._m
            outcomes = self._run_starts(problem, count, self.stop)
            best = lowest(outcomes)
            if self.fuzziness is None or self.fuzziness.accepts(problem, best, None):
                break
        stand_at(problem, self._m, best.centers)
        return outcomes, best

    def _search(
        self, problem: Problem, count: int, plan: effort.Effort
    ) -> tuple[list[Outcome], Outcome]:
        """Hard starts and their search, on a sample if the rows are many; then the real run."""
        field, plan = stand_in(problem, self.k, plan, self.rng)
        final = field is problem and self.fuzziness is None
        stop = self.stop if final else Stop(1e-3, self.stop.max_iter)
        outcomes = self._run_starts(field, count, stop)
        self.progress.begin("searching")
        how = field, outcomes, str(self.method), plan, self.stop.max_iter, self.rng
        if final:
            return outcomes, search.improve(*how)
        finalists = search.explore(*how, 1 if self.fuzziness else search.FINALISTS)
        self.progress.begin("finishing")
        if self.fuzziness is None:
            outcomes = [measure(problem, 1, outcome) for outcome in outcomes]
            stop = self.stop._replace(momentum=True)
            return outcomes, search.finish(problem, finalists, plan.noise, stop)

        hard = finalists[0].centers
        self.fuzziness.settle(field, hard)
        while True:
            stand_at(problem, self._m, hard)
            best = run(problem, self.stop)
            if self.fuzziness.accepts(problem, best, hard):
                break
        outcomes = [measure(problem, self._m, outcome) for outcome in outcomes]
        stand_at(problem, self._m, best.centers)
        return outcomes, best

    def _warn(self, distinct: int) -> None:
        warning = self.fuzziness.warning if self.fuzziness else None
        if distinct < self.k:
            warning = (
                f"X has only {distinct} distinct {'row' if distinct == 1 else 'rows'}, fewer than "
                f"n_clusters={self.k}, so some clusters are empty or the same"
            )
        if warning:
            warnings.warn(warning, arguments.ClusterWarning, stacklevel=self.stacklevel)
