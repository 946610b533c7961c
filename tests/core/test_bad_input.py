"""Bad input gets one error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from scipy import sparse

import cmeans_ext as cm

X = blobs(30, 4, 3)
REFUSED = (ValueError, TypeError)


def with_cell(value, dtype=float):
    changed = X.astype(dtype)
    changed[17, 2] = value
    return changed


@pytest.mark.parametrize("m", [0.5, 1, 0, -2, np.nan, np.inf, "two"])
def test_a_senseless_m(m):
    with pytest.raises(ValueError, match=r"\bm\b") as caught:
        cm.fcm(X, 3, m=m)
    assert m != 1 or "kmeans" in str(caught.value)
    with pytest.raises(REFUSED, match=r"\bm\b"):
        cm.Model(X[:3], m=m)


def test_a_transposed_table(fit):
    with pytest.raises(ValueError, match=r"(?s)(?=.*\b3\b)(?=.*\b5\b).*(transpos|\.T\b)"):
        fit(np.arange(30.0).reshape(3, 10), 5)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_cell_that_is_not_finite(fit, value, dtype, form):
    model, bad = fit(X, 3), form(with_cell(value, dtype))
    for call in (lambda X: fit(X, 3), model.predict, model.memberships, model.distances):
        with pytest.raises(ValueError, match=r"row 17\b.*column '?2\b"):
            call(bad)


@pytest.mark.parametrize(
    "options",
    [{"scale": "zscore"}, {"scale": "rows"}, {"metric": "cosine"}, {"max_samples": 5},
     {"missing": "partial"}, {"sample_weight": np.arange(30) != 17}],
    ids=lambda options: next(iter(options)),
)  # fmt: skip
def test_an_infinite_cell_is_found_under_any_option(fit, options):
    with pytest.raises(ValueError, match=r"row 17\b.*column 2\b"):
        fit(with_cell(np.inf), 3, **options)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("size", [3, 29], ids=["left out", "drawn"])
def test_a_bad_cell_is_found_in_a_sample_or_out_of_it(fit, size, value):
    with pytest.raises(ValueError, match=r"row 17\b.*column 2\b"):
        fit(with_cell(value), 3, max_samples=size)


def test_a_masked_cell_is_not_read_as_its_hidden_value(fit):
    with pytest.raises(ValueError, match=r"row 17\b|mask"):
        fit(np.ma.masked_equal(with_cell(-999), -999), 3)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (X[:, 0], "reshape|2-D|two-dim|shape"),
        (X.reshape(30, 2, 2), "2-D|two-dim|shape"),
        (X[:0], "rows|empty"),
        (X[:, :0], "feature|column"),
        (X + 1j, "(?i)complex"),
        ([["a", "b"]] * 5, "numbers|numeric|text|string"),
        (np.zeros((5, 2), "datetime64[D]"), "datetime"),
        ([[1, 2], [3], [4, 5]], "length|shape"),
        (None, "X"),
        (pd.DataFrame({"size": [1, 2, 3], "town": list("abc")}), "town"),
    ],
)
def test_rows_that_are_no_table_of_numbers(fit, rows, words):
    with pytest.raises(REFUSED, match=words):
        fit(rows, 2)


@pytest.mark.parametrize("k", [0, -1, 2.5, "3", None, 31, 2**40])
def test_a_bad_number_of_clusters(fit, k):
    with pytest.raises(REFUSED, match="clusters"):
        fit(X, k)


BAD_OPTIONS = {
    "init": ["kmeans", X[:2], X[:3, :2], X[0], with_cell(np.nan)[16:19], lambda X, k, rng: X[:2]],
    "n_init": [0, -1, 1.5, "many"],
    "search": ["annealing", 3],
    "max_iter": [-1, 2.5, "10"],
    "max_samples": [0, 2, -5, "all"],
    "tol": [-1, np.nan, "small"],
    "sample_weight": [np.ones(29), np.ones((30, 2)), np.zeros(30), np.r_[-1, np.ones(29)],
                      np.r_[np.nan, np.ones(29)], np.r_[np.inf, np.ones(29)]],
    "metric": ["manhattan", None],
    "scale": ["standard", True],
    "missing": ["drop", None],
    "random_state": ["seed", -1, 0.5],
    "n_threads": [0, 1.5, "two"],
}  # fmt: skip


@pytest.mark.parametrize(
    ("name", "value"), [(name, value) for name, values in BAD_OPTIONS.items() for value in values]
)
def test_a_bad_option_is_named(fit, name, value):
    with pytest.raises(REFUSED, match=name):
        fit(X, 3, **{name: value})


@pytest.mark.parametrize(
    ("rows", "options", "names"),
    [
        (sparse.csr_array(X), {"scale": "zscore"}, ("sparse", "scale")),
        (sparse.csr_array(X), {"missing": "partial"}, ("sparse", "missing")),
        (X, {"metric": "cosine", "missing": "partial"}, ("cosine", "missing")),
    ],
)
def test_options_that_do_not_combine(fit, rows, options, names):
    with pytest.raises(ValueError) as caught:
        fit(rows, 3, **options)
    assert all(name in str(caught.value).lower() for name in names)


@pytest.mark.parametrize("method", ["predict", "memberships", "distances"])
def test_new_rows_of_another_width(m, method):
    with pytest.raises(ValueError, match=r"(?=.*\b2\b)(?=.*\b4\b)"):
        getattr(cm.Model(X[:3], m), method)(X[:, :2])


@pytest.mark.parametrize("centers", [[], [1, 2], [[np.nan]], [[np.inf]], np.zeros((0, 2))])
def test_bad_centres(centers):
    with pytest.raises(ValueError, match="cent"):
        cm.Model(centers)


def test_an_unknown_kernel(fit, monkeypatch):
    monkeypatch.setenv("CMEANS_KERNEL", "abacus")
    with pytest.raises(ValueError, match="abacus"):
        fit(X, 3)
