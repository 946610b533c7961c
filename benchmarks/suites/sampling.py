"""Time to an equal J over all rows: max_samples against faiss, partial_fit against mini-batches.

Our settings are tried from the cheapest up, and the first that reaches the peer's J is reported.
"""

from collections.abc import Callable
from functools import partial
from itertools import cycle, islice

import numpy as np

import cmeans_ext as cm
from benchmarks import ours, peers, races
from benchmarks.harness import Bench, verdict
from benchmarks.worker import Contestant
from benchmarks.workloads import SHAPES, made

FAISS_ROWS_PER_CENTER = 256


def faiss_default(X: np.ndarray, k: int) -> Callable[[], np.ndarray]:
    import faiss

    def run() -> np.ndarray:
        model = faiss.Kmeans(X.shape[1], k)
        rows = peers.float32(X)
        model.train(rows)
        model.index.search(rows, 1)
        return model.centroids

    return run


def minibatch(k: int) -> object:
    from sklearn.cluster import MiniBatchKMeans

    MiniBatchKMeans(2).fit(np.arange(2000.0).reshape(-1, 2))  # pays the first call's costs
    return MiniBatchKMeans(k, random_state=0)


def minibatch_fit(X: np.ndarray, k: int) -> Callable[[], np.ndarray]:
    model = minibatch(k).set_params(compute_labels=False)
    return lambda: model.fit(X).cluster_centers_


def our_estimator(k: int) -> object:
    return cm.KMeans(k, random_state=0)


def stream(make: Callable, X: np.ndarray, k: int, passes: float) -> Callable[[], np.ndarray]:
    from sklearn.base import clone

    batches = np.array_split(X, len(X) // max(1024, 3 * k))
    unfitted = make(k)

    def run() -> np.ndarray:
        model = clone(unfitted)
        for batch in islice(cycle(batches), max(1, int(passes * len(batches)))):
            model.partial_fit(batch)
        return model.cluster_centers_

    return run


def race(
    bench: Bench,
    title: str,
    case: str,
    field: dict[str, Contestant],
    ladder: dict[str, Contestant],
    also: dict[str, Contestant] | None = None,
) -> None:
    def judge(found: ours.Fit | np.ndarray) -> float:
        judged = races.judge_objective(made(case)[0], found)
        return getattr(judged, "objective", judged)

    timings = bench.time_peers(f"{title}: {case}", field, judge=judge, budget=0.3)
    goal = min((timing.value for timing in timings.values() if timing.value), default=None)
    if goal is None:
        bench.skip(case, "there is no peer's J to reach")
        return
    for setting, contestant in ladder.items():
        timing = bench.time(contestant, judge=judge, budget=0.3)
        gap = (timing.value or np.nan) / goal - 1
        note = f"{setting}: {verdict(f'J {gap:+.2%}', gap <= 0)}"
        if not gap > 0:
            break
    for setting, contestant in (also or {}).items():
        other = bench.time(contestant, judge=judge, budget=0.3)
        ratio = min(map(bench.seconds, timings.values())) / bench.seconds(other)
        note += f"; {setting}: {ratio:.2f}x, J {(other.value or np.nan) / goal - 1:+.2%}"
    bench.report(case, timing, timings, 2, note=note)


def run(bench: Bench) -> None:
    bench.table(title := "max_samples against faiss's default training and labelling")
    for name in bench.select(SHAPES):
        X, k = made(name)
        size = min(len(X), FAISS_ROWS_PER_CENTER * k)
        settings = [
            *(
                {"max_samples": size, "n_init": 1, "search": None, "max_iter": i}
                for i in (8, 12, 16, 25)
            ),
            {"max_samples": size, "n_init": 1},
            {"max_samples": size},
            {"max_samples": min(len(X), 4 * size)},
        ]
        ladder = {
            ", ".join(f"{key}={value}" for key, value in setting.items()): partial(
                ours.fit, "kmeans", X, k, **setting
            )
            for setting in settings
        }
        plain = {"with no other option": ladder[f"max_samples={size}"]}
        race(bench, title, name, {"faiss": partial(faiss_default, X, k)}, ladder, plain)

    for title, theirs, least in (
        ("MiniBatchKMeans.partial_fit on the same stream", partial(stream, minibatch, passes=1), 1),
        ("MiniBatchKMeans.fit", minibatch_fit, 1 / 16),
    ):
        bench.table(f"partial_fit against {title}")
        for name in bench.select(SHAPES):
            ladder = {
                f"passes={passes:g}": partial(stream, our_estimator, *made(name), passes)
                for passes in (1 / 16, 1 / 4, 1, 2, 4)
                if passes >= least
            }
            race(bench, title, name, {"scikit-learn": partial(theirs, *made(name))}, ladder)
