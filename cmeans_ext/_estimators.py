"""scikit-learn estimators over the same fits as ``kmeans`` and ``fcm``."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from cmeans_ext._data import arguments, matrix
from cmeans_ext._fit.fit import Fit, Hard
from cmeans_ext._fit.runs import Stop
from cmeans_ext._fit.stream import have_merged, take_batch

if TYPE_CHECKING:
    from cmeans_ext._model import Model
    from cmeans_ext._types import Count, Data, Floats, Fuzzifier, Init, Labels, Seed, Table


class _CMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    model_: Model
    #: A fuzzy fit's centres, until a stream has been seen to merge them.
    _centers_apart: Floats | None = None

    def _method(self) -> tuple[Fuzzifier | Hard, Stop]:
        raise NotImplementedError

    def _keep(self, parameters: dict[str, Any]) -> None:
        for name in parameters.keys() - {"self"}:
            setattr(self, name, parameters[name])

    @property
    def cluster_centers_(self) -> Floats:
        return self.model_.centers

    @cluster_centers_.setter
    def cluster_centers_(self, centers: Floats) -> None:
        self.model_, self._centers_apart = self.model_.with_centers(centers), None

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def fit(self, X: Data, y: object = None, sample_weight: Data = None) -> Self:
        """Fit to the rows of ``X``; ``y`` is ignored."""
        return self._fit(X, sample_weight, stream=False)

    def _fit(self, X: Data, sample_weight: Data, stream: bool) -> Self:
        options = self.init, self.n_init, self.search, self.max_samples, self.random_state
        fit = Fit(X, self.n_clusters, *self._method(), *options)
        fit.weighs, fit.stacklevel = True, fit.stacklevel + 1
        reading = self.metric, self.scale, self.missing, self.n_threads
        result = fit.solve(X, sample_weight, reading, self.verbose, stream)
        self._masses, self._batches = fit.masses, 1
        self._centers_apart = result.centers if result.m else None
        if hasattr(X, "columns"):
            validate_data(self, _form_of(X), skip_check_array=True)
        else:  # all that it would do, without its 50 microseconds
            self.n_features_in_ = result.centers.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        self.model_, self.labels_ = result, result.labels
        self.inertia_, self.n_iter_ = result.objective, result.n_iter
        return self

    def partial_fit(self, X: Data, y: object = None, sample_weight: Data = None) -> Self:
        """Take in one batch of a stream.

        The first batch is fitted in full, and fixes the scaling and m. Each later one moves every
        centre to a running mean of the rows that it has had, and never renumbers the centres.
        ``labels_`` and ``inertia_`` describe the latest batch.
        """
        if not self.__sklearn_is_fitted__():
            return self._fit(X, sample_weight, stream=True)
        X = self._checked(X)
        self.model_, self._masses, self.labels_, self.inertia_ = take_batch(
            self.model_, self._masses, X, sample_weight
        )
        self.n_iter_ += 1
        if self._centers_apart is not None:
            self._watch_for_mergers(self._centers_apart)
        return self

    def _watch_for_mergers(self, before: Floats) -> None:
        """Looks after batch 2, 4, 8 and so on, since centres move ever less."""
        self._batches += 1
        if self._batches.bit_count() == 1 and have_merged(self.model_, before):
            self._centers_apart = None
            warnings.warn(
                f"at m={self.model_.m:g} some centres have merged since the first batch, which "
                "fixed m; begin with a larger, shuffled batch, or give a lower m",
                arguments.ClusterWarning,
                stacklevel=3,
            )

    def predict(self, X: Data) -> Labels:
        """Each row's nearest centre."""
        X = self._checked(X)
        return self.model_.predict(X)

    def transform(self, X: Data) -> Table:
        """The distances from each row to every centre."""
        X = self._checked(X)
        return self.model_.distances(X)

    def score(self, X: Data, y: object = None, sample_weight: Data = None) -> float:
        """Minus the J of the fitted centres over ``X``, so that higher is better."""
        X = self._checked(X)
        return -self.model_.objective_of(X, sample_weight)

    def _checked(self, X: Data) -> Data:
        """scikit-learn's rules for names and widths, which plain arrays need not wait for."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        plain = type(X) is np.ndarray and X.shape[1:] == (self.n_features_in_,)
        if not plain or self.model_.columns is not None:
            if not hasattr(X, "shape"):
                X = matrix.as_matrix(X)
            form = _form_of(X)
            matrix.check_shape(form.shape)
            validate_data(self, form, reset=False, skip_check_array=True)
        self.model_.n_threads = arguments.optional_count("n_threads", self.n_threads)
        return X

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "partial"
        tags.input_tags.sparse = self.scale is None and self.missing == "raise"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _form_of(X: Data) -> Data:
    """A Dask frame's names and width, which need no look at its rows; anything else as it is."""
    return X._meta_nonempty if matrix.is_dask(X) and hasattr(X, "columns") else X


class KMeans(_CMeans):
    """Hard C-means (k-means), with the parameters of ``kmeans``.

    As in scikit-learn, ``tol`` bounds the sum of the centres' squared moves, as a share of the
    features' mean variance. ``model_`` is the fitted ``Model``, which can be saved.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        tol: float = 0.0,
        init: Init = "k-means++",
        n_init: Count = "auto",
        search: str | None = "auto",
        max_iter: int | None = None,
        max_samples: int | None = None,
        metric: str = "euclidean",
        scale: str | None = None,
        missing: str = "raise",
        random_state: Seed = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def _method(self) -> tuple[Hard, Stop]:
        return Hard(), Stop(max_iter=self.max_iter, tol_on_sum=arguments.tolerance(self.tol))


class FuzzyCMeans(_CMeans):
    """Fuzzy C-means, with the parameters of ``fcm``. ``inertia_`` is the fuzzy J."""

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: Fuzzifier = "auto",
        tol: float = 1e-6,
        accelerate: bool = True,
        init: Init = "k-means++",
        n_init: Count = "auto",
        search: str | None = "auto",
        max_iter: int | None = None,
        max_samples: int | None = None,
        metric: str = "euclidean",
        scale: str | None = None,
        missing: str = "raise",
        random_state: Seed = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def _method(self) -> tuple[Fuzzifier, Stop]:
        return self.m, Stop(self.tol, self.max_iter, bool(self.accelerate))

    @property
    def m_(self) -> float | None:
        """The fuzzifier that was used."""
        return self.model_.m

    def predict_proba(self, X: Data) -> Table:
        """The memberships: (rows, k), each row summing to 1."""
        if matrix.is_sparse(X):  # scikit-learn's checks hold a sparse one to a classifier's shape
            raise TypeError("for sparse rows, call .model_.memberships(X), not predict_proba")
        X = self._checked(X)
        return self.model_.memberships(X)
