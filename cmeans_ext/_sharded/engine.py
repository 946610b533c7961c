"""The engine that a fit drives, whose passes are made by the shards."""

from __future__ import annotations

import math
from functools import partial, reduce
from operator import methodcaller
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np

from cmeans_ext._data import arguments
from cmeans_ext._fit.starts import count_scouts
from cmeans_ext._native.engine import PooledEngine
from cmeans_ext._native.summary import NothingCounts, OutOfRange, Summary
from cmeans_ext._sharded import shard

if TYPE_CHECKING:
    from cmeans_ext._sharded.rows import ShardedRows
    from cmeans_ext._sharded.shard import Step, Survey
    from cmeans_ext._types import Floats, Indices

LONGEST_TRAIL = 1 << 28  # bytes of past centres; then the shards begin afresh
LEAST_SAMPLE = 4  # that an engine draws


class Trail:
    """The steps that the shards' engines have taken since they were last given centres afresh.

    Running sums round by their history. A shard that has lost its engine takes all the steps again,
    so that not a bit of the result depends on where and how often it was made.
    """

    def __init__(self, centers: Floats, m: float) -> None:
        self.name = uuid4().hex
        self.centers, self.m = centers, m
        self.steps: list[Step] = [partial(shard.begin, centers, m)]
        self.done = 0
        self.totals: Floats | None = None

    def is_at(self, centers: Floats, m: float) -> bool:
        return m == self.m and np.array_equal(centers, self.centers)

    def move(self, step: Step, centers: Floats) -> None:
        self.steps.append(step)
        self.centers, self.totals = centers, None


class ShardedEngine(PooledEngine):
    """Answers are merged in the order of the chunks. Those with a value for each row are lazy."""

    def __init__(self, rows: ShardedRows, k: int) -> None:
        self._stand_in = np.ones((2, rows.shape[1]), rows.table_dtype)
        super().__init__(self._stand_in, cosine=rows.space.cosine, missing=rows.holes)
        self._rows, self._shards = rows, rows.shards
        self._crew = rows.shards.open(k)
        self._reading = shard.Reading(uuid4().hex, rows.space, rows.holes, k, self._crew.n_threads)
        self._weights: dict[int, float] = {}  # of the shards that count
        self._trail: Trail | None = None
        self._share_computed = 1.0

    @property
    def n(self) -> int:
        return self._rows.shape[0]

    @property
    def share_computed(self) -> float:
        return self._share_computed

    def summary(self) -> Summary:
        survey = methodcaller("survey", self._reading)
        surveys = self._shards.ask(dict.fromkeys(self._shards.filled, survey))
        self._weights = {number: found.weight for number, found in surveys.items() if found.weight}
        summary = _pool(list(surveys.values()))
        # The core judges what is mere rounding by the radius of its own rows.
        self._stand_in[:, 0] = np.clip(summary.radius, 1e-30, 1e30) * np.array([-1, 1])
        super().summary()
        return summary

    # Passes

    def set_centers(self, centers: Floats) -> None:
        super().set_centers(centers)
        if self._trail is not None and not self._trail.is_at(self.centers, self.m):
            self._trail = None

    def renumber(self, order: Indices) -> None:
        trail = self._caught_up()
        super().renumber(order)
        if (order != np.arange(len(order))).any():
            trail.move(methodcaller("renumber", order), self.centers)

    def pooled_totals(self) -> Floats:
        trail = self._caught_up()
        if trail.totals is None:
            totals: Floats = reduce(np.add, self._take(methodcaller("totals")))
            self._caught_up().totals = totals
            return totals
        return trail.totals

    def objective(self) -> float:
        objectives, computed = zip(*self._take(shard.objective), strict=True)
        self._share_computed = sum(computed) / self.n
        return math.fsum(objectives)

    def appraise(self, labelled: bool = False) -> tuple[float, Any]:
        return self.objective(), self.labels() if labelled else None

    def pooled_farthest(self, count: int) -> Floats:
        found = self._take(partial(shard.farthest, count))
        rows, squared = map(np.concatenate, zip(*found, strict=True))
        farthest: Floats = rows[np.unique(-squared, return_index=True)[1][:count]]
        return farthest

    def _caught_up(self) -> Trail:
        """The trail, brought to the present centres. Only hard passes gain by a history."""
        trail, centers = self._trail, self.centers
        if trail is not None and trail.is_at(centers, self.m):
            return trail
        warm = trail is not None and trail.m == self.m == 1
        if trail is None or not warm or len(trail.steps) // 2 * centers.nbytes > LONGEST_TRAIL:
            self._trail = trail = Trail(centers, self.m)
        else:
            trail.move(methodcaller("move_centers", centers), centers)
        return trail

    def _take(self, step: Step) -> list[Any]:
        """One more step on every shard that counts."""
        trail = self._caught_up()
        if not self._crew.keeps:
            trail.steps, trail.done = [partial(shard.begin, trail.centers, trail.m)], 0
        trail.steps.append(step)
        answers = self._follow(trail, trail.done, list(self._weights))
        if behind := [number for number in answers if isinstance(answers[number], shard.Behind)]:
            answers |= self._follow(trail, 0, behind)
        trail.done = len(trail.steps)
        if self.tick is not None:
            self.tick()
        return list(answers.values())

    def _follow(self, trail: Trail, done: int, numbers: list[int]) -> dict[int, Any]:
        question = methodcaller("follow", self._reading, trail.name, done, trail.steps[done:])
        return self._shards.ask(dict.fromkeys(numbers, question))

    # Rows that travel

    def read(self, index: Indices) -> Floats:
        if len(index) == 0:
            return np.empty((0, self.d))
        engine = self._rows.subset(index, None).engine(1)
        return engine.read(np.arange(len(index), dtype=np.int64))

    def sample(self, count: int, seed: int) -> tuple[Indices, Floats]:
        return self._sample(count, np.random.default_rng(seed), self.centers if self.k else None)

    def _sample(
        self, count: int, rng: np.random.Generator, centers: Floats | None
    ) -> tuple[Indices, Floats]:
        """Half the draws go to the shards by their rows, and half by their weight."""
        rows = np.diff(self._shards.edges)[list(self._weights)]
        weights = np.array(list(self._weights.values()))
        counts = count / 2 * (rows / rows.sum() + weights / weights.sum())
        questions = {
            number: methodcaller(
                "sample", self._reading, centers, max(size, LEAST_SAMPLE), arguments.draw_seed(rng)
            )
            for number, size in zip(self._weights, counts.astype(int).tolist(), strict=True)
        }
        self._trail = None
        index, weights = map(
            np.concatenate, zip(*self._shards.ask(questions).values(), strict=True)
        )
        return index, weights

    def seed(self, k: int, seed: int) -> None:
        """The core seeds from samples that the shards draw: the first guides the second."""
        rng, centers = np.random.default_rng(seed), None
        for wanted in (count_scouts(k), k):
            part = self._rows.subset(*self._sample(max(4096, 16 * wanted), rng, centers))
            engine = part.engine(wanted)
            engine.seed(min(wanted, engine.n), arguments.draw_seed(rng))
            centers = engine.centers
        self.set_centers(np.resize(engine.centers, (k, self.d)))

    # Rows that stay

    def _lazily(self, method: str) -> Any:
        return self._rows.answer(self.centers, self.m, methodcaller(method))

    def labels(self) -> Any:
        return self._lazily("labels")

    def nearest(self) -> Any:
        return self._lazily("nearest")

    def distances(self) -> Any:
        return self._lazily("distances")

    def memberships(self) -> Any:
        return self._lazily("memberships")


def _pool(surveys: list[Survey]) -> Summary:
    parts = [survey.summary for survey in surveys if survey.summary is not None]
    lost = max(survey.lost for survey in surveys)
    magnitude = max([lost, *(max(part.most.max(), -part.least.min()) for part in parts)])
    if lost > 1 or (lost > 0 and magnitude < 2.0**-100):
        raise OutOfRange(magnitude)
    if not parts:
        raise NothingCounts("X has no row with a value and a weight above 0")
    weights, means, variances, lows, highs = (np.array([p[i] for p in parts]) for i in range(5))
    weight, least, most = weights.sum(0), lows.min(0), highs.max(0)
    shares = weights / np.where(weight > 0, weight, 1)
    anchor = np.take_along_axis(means, weights.argmax(0)[None], 0)[0]  # a constant stays exact
    mean = anchor + (shares * (means - anchor)).sum(0)
    variance = (shares * (variances + (means - mean) ** 2)).sum(0)
    radius = math.sqrt(variance @ (weight / sum(survey.weight for survey in surveys)))
    return Summary(weight, mean, variance, least, most, radius, any(p.has_holes for p in parts))
