"""Dask input with no cluster gives what the same rows give in memory."""

import pickle
import threading

import numpy as np
import pytest
from scipy import sparse

import cmeans_ext as cm

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")

UNEVEN = (0, 1, 1200, 0, 7, 1792, 0)
both = pytest.mark.parametrize("fit", [cm.kmeans, cm.fcm])


@pytest.fixture(autouse=True)
def no_cluster():
    with dask.config.set(scheduler="threads"):
        yield


def uneven(X):
    return da.from_array(X, chunks=(UNEVEN, *X.shape[1:]))


def frame_of(X):
    return pd.DataFrame(X, columns=list("abcde"))


def of_unknown_length(X):
    rows = da.from_array(np.concatenate([X, np.full((1000, 5), 99.0)]), chunks=(800, 3))
    return rows[rows[:, 0] != 99]


LAYOUTS = {
    "one chunk": lambda X: da.from_array(X, chunks=-1),
    "uneven and empty": uneven,
    "chunked columns": lambda X: da.from_array(X, chunks=(UNEVEN, (2, 0, 3))),
    "unknown lengths": of_unknown_length,
    "frame": lambda X: dd.from_pandas(frame_of(X), npartitions=4),
    "sparse chunks": lambda X: da.from_array(X, chunks=(700, 3)).map_blocks(sparse.csr_array),
}


@both
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(X, fit, layout, assert_same):
    options = {"m": 1.5, "tol": 1e-11} if fit is cm.fcm else {}
    sharded, plain = (fit(rows, 6, init=X[:6], **options) for rows in (LAYOUTS[layout](X), X))
    assert_same(sharded, plain, 1e-7)
    if fit is cm.kmeans:
        np.testing.assert_allclose(sharded.history, plain.history, rtol=1e-10)


@both
@pytest.mark.parametrize("share", [0.5, 0], ids=["kept", "streamed"])
@pytest.mark.parametrize(
    "options",
    [
        {"scale": "zscore"},
        {"scale": "minmax", "missing": "partial"},
        {"scale": "rows"},
        {"metric": "cosine"},
        {"max_samples": 500},
    ],
    ids=str,
)
def test_options(X, fit, share, options, assert_same):
    if "missing" in options:
        X[0] = X[1201:1208] = X[1500::7, 2] = np.nan  # whole chunks are blank
    if "metric" in options:
        X[0] = X[1201:1208] = 0
    options = options | {"init": "first", "max_iter": 5, "random_state": 0}
    options |= {"m": 1.5} if fit is cm.fcm else {}
    with dask.config.set({"cmeans.memory-share": share}):
        assert_same(fit(uneven(X), 4, **options), fit(X, 4, **options))


@pytest.mark.parametrize("dtype", ["f4", "f2", "u1", "i8", ">f8"])
def test_types(X, dtype, assert_same):
    X = (10 * X + 100).astype(dtype)
    sharded, plain = cm.kmeans(uneven(X), 4, init="first"), cm.kmeans(X, 4, init="first")
    assert_same(sharded, plain)
    assert sharded.distances(uneven(X)).dtype == plain.distances(X).dtype


@pytest.mark.parametrize("init", ["random", "first", "stratified", lambda X, k, rng: X[5 : 5 + k]])
@pytest.mark.parametrize("kind", ["none", "numpy", "dask"])
def test_starts_and_weights(X, init, kind, assert_same):
    weights = None if kind == "none" else np.arange(3000) % 4.0
    if weights is not None:
        weights[1195:1210] = 0  # a whole chunk weighs nothing
    given = da.from_array(weights, chunks=450) if kind == "dask" else weights
    options = {"init": init, "n_init": 2, "random_state": 1}
    sharded = cm.kmeans(uneven(X), 5, sample_weight=given, **options)
    plain = cm.kmeans(X, 5, sample_weight=weights, **options)
    assert_same(sharded, plain)
    np.testing.assert_allclose(*([run.objective for run in r.runs] for r in (sharded, plain)))


def test_partitions_are_matched_by_name(X, assert_same):
    table = frame_of(X)
    frame = dd.from_map(lambda i: table[i : i + 1000].iloc[:, :: -1 if i else 1], [0, 1000, 2000])
    assert_same(cm.kmeans(frame, 4, init="first"), cm.kmeans(table, 4, init="first"))


@pytest.mark.parametrize(
    ("first", "message"),
    [(lambda rows: rows.astype(int), "declared as int64"), (lambda rows: rows[["a"]], "columns")],
)
def test_a_partition_unlike_the_first_is_refused(X, first, message):
    frame = dd.from_map(lambda i: frame_of(X) if i else first(frame_of(X)), range(2))
    with pytest.raises(ValueError, match=message):
        cm.kmeans(frame, 4)


def test_weights_from_a_column_of_the_frame(X, assert_same):
    table = frame_of(X).assign(w=np.arange(3000) % 3)
    frame = dd.from_pandas(table, npartitions=3)
    frame, table = frame[frame.a > -1], table[table.a > -1]
    sharded, plain = (
        cm.kmeans(rows[list("abcde")], 4, sample_weight=rows.w, init="first")
        for rows in (frame, table)
    )
    assert_same(sharded, plain)
    assert sharded.columns == tuple("abcde")
    np.testing.assert_array_equal(sharded.predict(frame[list("wedcba")]).compute(), plain.labels)


@pytest.mark.parametrize("max_samples", [8, 400])
def test_a_weighted_draw_leaves_out_what_weighs_nothing(X, max_samples):
    weights = np.arange(3000) % 2
    X[::2] += 1000
    result = cm.kmeans(uneven(X), 2, sample_weight=uneven(weights), max_samples=max_samples)
    assert abs(result.centers).max() < 20
    assert result.objective == pytest.approx(result.objective_of(X, weights))


@both
@pytest.mark.parametrize("search", ["auto", None])
def test_defaults_are_as_good_and_ignore_threads(X, fit, search):
    one, two = (fit(uneven(X), 6, search=search, random_state=0, n_threads=n) for n in (1, 2))
    plain = fit(X, 6, search=search, random_state=0)
    np.testing.assert_array_equal(one.centers, two.centers)
    assert one.m == pytest.approx(plain.m, abs=0.1)
    assert one.objective == pytest.approx(one.objective_of(X), rel=1e-10)
    assert one.objective < 1.001 * one.with_centers(plain.centers).objective_of(X)


def test_search_on_a_sample_finds_a_rare_far_group():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 2)) + 20 * np.repeat(np.arange(4), 50_000)[:, None]
    X[77_000:77_005] += 5000
    result = cm.kmeans(da.from_array(X, chunks=(30_000, 2)), 5, random_state=0)
    assert np.bincount(result.labels.compute()).tolist() == [50_000, 49_995, 50_000, 50_000, 5]


def test_empty_clusters_move_to_the_farthest_rows(X, assert_same):
    init = np.concatenate([X[:2], np.full((3, 5), 500.0)])
    assert_same(cm.kmeans(uneven(X), 5, init=init), cm.kmeans(X, 5, init=init))


@both
def test_too_few_distinct_rows(fit):
    rows = da.from_array(np.tile([[0.1], [0.7]], (50, 1)), chunks=30)
    with pytest.warns(cm.ClusterWarning, match="only 2 distinct rows"):
        assert fit(rows, 3, random_state=0).objective == pytest.approx(0, abs=1e-20)


@pytest.mark.parametrize(
    ("factor", "rows"), [(1e150, slice(None)), (1e-150, slice(None)), (1e-200, slice(1201, 1208))]
)
def test_extreme_values(X, factor, rows, assert_same):
    X[rows] *= factor
    assert_same(cm.kmeans(uneven(X), 4, init="first"), cm.kmeans(X, 4, init="first"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_answers_are_lazy(X, layout):
    model, rows = cm.Model(X[:3], m=2), LAYOUTS[layout](X)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        lazy = [model.predict(rows), model.memberships(rows), model.distances(rows)]
        lazy += [*model.nearest(rows), model.scaled(rows)]
    plain = [model.predict(X), model.memberships(X), model.distances(X), *model.nearest(X), X]
    for array, expected in zip(lazy, plain, strict=True):
        assert (array.dtype, array.shape[1:]) == (expected.dtype, expected.shape[1:])
        np.testing.assert_allclose(array.compute(), expected, atol=1e-7)
    assert model.objective_of(rows) == pytest.approx(model.objective_of(X))


@pytest.mark.parametrize("estimator", [cm.KMeans, cm.FuzzyCMeans])
@pytest.mark.parametrize("layout", ["unknown lengths", "frame"])
def test_estimators(X, estimator, layout):
    rows, table = LAYOUTS[layout](X), frame_of(X) if layout == "frame" else X
    sharded, plain = (estimator(2, init=X[:2]).fit(r).partial_fit(r) for r in (rows, table))
    np.testing.assert_allclose(sharded.cluster_centers_, plain.cluster_centers_, atol=1e-5)
    np.testing.assert_array_equal(sharded.labels_.compute(), plain.labels_)
    np.testing.assert_array_equal(sharded.predict(rows).compute(), plain.labels_)
    np.testing.assert_allclose(sharded.transform(rows).compute(), plain.transform(table), atol=1e-4)
    assert sharded.score(rows) == pytest.approx(plain.score(table))
    assert hasattr(sharded, "feature_names_in_") == (layout == "frame")


@both
def test_a_result_can_be_pickled(X, fit):
    result = fit(uneven(X), 2, init=X[:2], max_iter=2)
    copied = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(copied.labels.compute(), result.predict(X))


def test_errors_name_the_first_bad_row_of_the_whole(X):
    model, weights = cm.Model(X[:2]), np.ones(3000)
    weights[2000] = -1
    with pytest.raises(ValueError, match=r"-1\.0 at row 2000"):
        cm.kmeans(uneven(X), 2, sample_weight=uneven(weights))
    X[1203, 4], X[2500, 1] = np.nan, np.inf
    for rows in uneven(X), of_unknown_length(X):
        with pytest.raises(ValueError, match="NaN at row 1203, column 4"):
            cm.kmeans(rows, 2)
    with pytest.raises(ValueError, match="inf at row 2500, column 1"):
        cm.kmeans(uneven(X), 2, missing="partial")
    X[2500] = 0
    with pytest.raises(ValueError, match="NaN at row 1203, column 4"):
        model.predict(uneven(X)).compute()
    with pytest.raises(ValueError, match="in chunk 1, X has NaN at row 403, column 4"):
        model.predict(of_unknown_length(X)).compute()


def test_refusals(X):
    rows = uneven(X)
    for message, bad, options in [
        ("must be 2-d", rows[:, 0], {}),
        ("X is empty", rows[rows[:, 0] > 99], {}),
        ("more than the 1 rows", rows[:1], {}),
        ("Complex", rows * 1j, {}),
        ("'name' of X is not numeric", dd.from_pandas(frame_of(X).assign(name="x"), 2), {}),
        ("each of the 3000 rows", rows, {"sample_weight": da.ones(5)}),
        ("not zero", rows, {"sample_weight": da.zeros(3000)}),
        ("no row with a value", rows * 0, {"metric": "cosine"}),
        ("has 600 rows, but Dask expects 1200", rows.map_blocks(lambda b: b[:600]), {}),
    ]:
        with pytest.raises(ValueError, match=message):
            cm.kmeans(bad, 2, **options)


def test_chunks_are_computed_once_and_no_thread_stays(X):
    reads = []
    rows = da.from_array(X, chunks=(1000, 5)).map_blocks(lambda b: reads.append(1) or b, meta=X[:0])
    cm.fcm(rows, 3, scale="zscore", n_threads=2)
    assert len(reads) == 3
    assert not any(thread.name.startswith("cmeans") for thread in threading.enumerate())


def test_short_chunks_are_joined_when_their_sums_would_outweigh_them(assert_same, monkeypatch):
    from cmeans_ext._sharded.crews import Threads

    X, weights = np.random.default_rng(0).normal(size=(6000, 600)), np.arange(6000) % 3
    ask, asked = Threads.ask, []
    monkeypatch.setattr(Threads, "ask", lambda crew, q: asked.append(len(q)) or ask(crew, q))
    options = {"init": "stratified", "max_iter": 2, "sample_weight": weights, "random_state": 0}
    rows = da.from_array(X, chunks=((0, *[100] * 60), 600))
    sharded = cm.kmeans(rows, 30, n_init=1, **options)
    assert_same(sharded, cm.kmeans(X, 30, n_init=1, **options))
    assert max(asked) == 3
    assert sharded.labels.chunks[0] == rows.chunks[0]


@both
@pytest.mark.parametrize(("d", "k", "dtype"), [(3, 8, "f8"), (40, 70, "f4")])
def test_warm_engines_are_only_a_cache(fit, d, k, dtype, monkeypatch):
    from cmeans_ext._sharded.crews import Threads

    rng = np.random.default_rng(0)
    rows = da.from_array(rng.normal(size=(20_000, d)).astype(dtype), chunks=(5000, d))
    options = {"n_init": 1, "search": None, "max_iter": 12, "random_state": 0}
    options |= {"m": 1.05} if fit is cm.fcm else {}
    warm, ask = fit(rows, k, **options), Threads.ask

    def move_a_shard_and_ask(crew, questions):
        number = rng.integers(3)
        crew.shards[number] = pickle.loads(pickle.dumps(crew.shards[number]))
        return ask(crew, questions)

    monkeypatch.setattr(Threads, "ask", move_a_shard_and_ask)
    moved = fit(rows, k, **options)
    np.testing.assert_array_equal(moved.centers, warm.centers)
    np.testing.assert_array_equal(moved.history, warm.history)


def test_a_long_run_starts_its_trail_again(X, assert_same, monkeypatch):
    monkeypatch.setattr("cmeans_ext._sharded.engine.LONGEST_TRAIL", 1000)
    assert_same(cm.kmeans(uneven(X), 9, init="first"), cm.kmeans(X, 9, init="first"))


@pytest.mark.parametrize("n", [6000, 40_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_given_start_gives_one_m_whatever_the_seed_and_the_source(n, weighted):
    rng = np.random.default_rng(0)
    X = 2 * rng.normal(size=(5, 6))[rng.integers(5, size=n)] + rng.normal(size=(n, 6))
    options = {"init": X[:5], "sample_weight": rng.random(n) if weighted else None}
    expected = cm.fcm(X, 5, random_state=0, **options)
    for seed, rows in enumerate([X, X, da.from_array(X, chunks=(n // 4, 6))], 1):
        found = cm.fcm(rows, 5, random_state=seed, **options)
        assert found.m == expected.m
        np.testing.assert_allclose(found.centers, expected.centers, atol=1e-4)
