"""Names for the types that recur. Only type checkers import this."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Flags: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Labels: TypeAlias = NDArray[np.int32]
Table: TypeAlias = NDArray[np.floating[Any]]

#: An array, memory map, list, pandas or polars frame, SciPy sparse matrix or Dask collection.
Data: TypeAlias = Any
Seed: TypeAlias = int | np.integer[Any] | np.random.Generator | np.random.RandomState | None
Init: TypeAlias = str | ArrayLike | Callable[[Any, int, np.random.Generator], ArrayLike]
Count: TypeAlias = int | Literal["auto"]
Fuzzifier: TypeAlias = float | Literal["auto"]
