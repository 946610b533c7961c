"""How much work "auto" spends. It follows from the problem's shape, so a seed gives one result.

Costs are rough CPU cycles, as ``Engine.work`` counts them. ``d`` is the engine's ``breadth``.
"""

from __future__ import annotations

from typing import NamedTuple

TEXTBOOK_STARTS = 10
CYCLES_FOR_STARTS = 2e6  # of one pass, summed over the starts
LEAST_BUDGET, MODEST_BUDGET, GENETIC_BUDGET = 3e7, 1.6e8, 3.2e9


class Effort(NamedTuple):
    starts: int
    sample: int  # rows to search on
    budget: float
    patience: int  # trials in a row without a gain
    noise: float  # the share of J by which the sample may misjudge one solution against another


def pass_cost(n: int, d: int, k: int) -> float:
    """With no pruning."""
    return n * (k * (d + 4) / 16 + d + 24)


def for_a_sample(effort: Effort, n: int, d: int, k: int) -> Effort:
    """Whoever fits a sample of n rows wants speed, and each start is measured on all of them."""
    budget = min(effort.budget, max(LEAST_BUDGET / 8, pass_cost(n, d, k) / 4))
    return effort._replace(starts=plan(n, d, k, None).starts, budget=budget)


def for_a_stream(effort: Effort, n: int, k: int) -> Effort:
    """Later batches undo a long search of the first, the more so if it has few rows a centre."""
    return effort._replace(budget=min(effort.budget, MODEST_BUDGET if n > 16 * k else LEAST_BUDGET))


def for_a_correction(effort: Effort, n: int, d: int) -> Effort:
    """For a sample that is corrected cell by cell, which leaves the noise of the cells' borders.

    With many features few rows are near one, and a smaller sample affords more trials. With few,
    it must be larger, and the long run on every row that follows repays a longer search.
    """
    share = min(2, max(1 / 4, 4 / d))
    sample = max(2048, int(effort.sample * share))
    if n <= max(16384, 6 * sample):
        return effort
    budget = effort.budget * (4 if share > 1 else 1)
    return effort._replace(sample=sample, budget=budget, noise=effort.noise * min(1, share))


def plan(n: int, d: int, k: int, search: str | None) -> Effort:
    cost = pass_cost(n, d, k)
    starts = 1 if k == 1 else max(1, min(TEXTBOOK_STARTS, int(CYCLES_FOR_STARTS / cost)))
    sample = max(8192, 200 * k, n // 32)
    # More centres have more ways to be misplaced, so their search gets more passes.
    budget = max(LEAST_BUDGET, min(150 * cost, MODEST_BUDGET), min(k / 2, 30) * cost)
    patience = 6 + k
    if search == "genetic":
        sample, budget, patience = 4 * sample, max(GENETIC_BUDGET, 20 * budget), 200 + 20 * k
    return Effort(starts, sample, budget, patience, 0.8 / sample**0.5)
