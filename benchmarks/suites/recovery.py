"""How often, in 100 seeds, the default fit finds the best J or every true cluster. Not timed."""

from __future__ import annotations

import numpy as np

import cmeans_ext as cm
from benchmarks import datasets
from benchmarks.harness import Bench, verdict
from benchmarks.workloads import nearest

ONCE = True
SEEDS = range(100)
BEST = {"Iris": (3, "78.851441"), "Sonar": (2, "280.5340")}
#: Unit Gaussians in many features: the clusters' sizes, the features, and the means' deviation.
MADE = {
    "equal clusters, 300 features": ([100] * 40, 300, 0.45),
    "4 large and 10 small, 50 features": ([1200] * 4 + [30] * 10, 50, 2.0),
}


def one_to_one(found: np.ndarray, true: np.ndarray) -> bool:
    """Whether each centre of either set is the nearest of one in the other (centroid index 0)."""
    return all(len(set(nearest(a, b)[0])) == len(b) for a, b in ((found, true), (true, found)))


def run(bench: Bench) -> None:
    def fits(X: np.ndarray, k: int) -> list[cm.Result]:
        return [cm.kmeans(X, k, random_state=seed, n_threads=bench.threads) for seed in SEEDS]

    def count_recoveries(name: str, X: np.ndarray, true: np.ndarray) -> None:
        hits = sum(one_to_one(fit.centers, true) for fit in fits(X, len(true)))
        bench.row(name, f"a centre for each of {len(true)}", hits, verdict("99", hits >= 99))

    bench.table("The default fit over 100 seeds", ("data", "aim", "seeds that reach it", "target"))
    for name, X in datasets.available(bench, BEST):
        k, best = BEST[name]
        digits = len(best.partition(".")[2])
        hits = sum(f"{fit.objective:.{digits}f}" == best for fit in fits(X, k))
        bench.row(name, f"J = {best}", hits, verdict("100", hits == 100))
    for name, X in datasets.available(bench, datasets.SIPU):
        labels = datasets.load(f"{name} labels", bench.options.data)
        true = np.array([X[labels == label].mean(axis=0) for label in np.unique(labels)])
        count_recoveries(name, X, true)
    for name in bench.select(MADE):
        sizes, d, spread = MADE[name]
        rng = np.random.default_rng(0)
        true = rng.normal(0, spread, (len(sizes), d))
        count_recoveries(name, true.repeat(sizes, 0) + rng.normal(size=(sum(sizes), d)), true)
