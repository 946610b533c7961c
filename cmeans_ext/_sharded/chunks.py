"""Dask collections as chunks of whole rows, and lazy arrays made from those."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import dask.array as da
import dask.base
import numpy as np
from dask.layers import ArrayValuesDep

from cmeans_ext._data import matrix

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from cmeans_ext._types import Data

Lengths = tuple[int, ...]


def as_array(X: Data, name: str = "X") -> Any:
    """A Dask array, whose type has been checked. Nothing is computed."""
    if isinstance(X, da.Array):
        matrix.as_numbers(name, np.empty(0, X.dtype))
        return X
    meta = matrix.as_numbers(name, X._meta)
    if meta.ndim == 1:
        return as_array(X.to_frame(), name)[:, 0]
    return X.map_partitions(partial(_frame_as, name, list(X.columns), meta.dtype), meta=meta)


def _frame_as(name: str, columns: list[Any], dtype: np.dtype[Any], frame: Data) -> NDArray[Any]:
    """Dask does not hold a partition to the columns and types that the frame declares."""
    if list(frame.columns) != columns:
        if len(frame.columns) != len(columns) or set(frame.columns) != set(columns):
            raise ValueError(
                f"a partition of {name} has columns {list(frame.columns)}, not {columns}"
            )
        frame = frame[columns]
    values = matrix.as_numbers(name, frame)
    with np.errstate(invalid="ignore", over="ignore"):
        cast = values.astype(dtype, copy=False)
    if not (np.can_cast(values.dtype, dtype) or np.array_equal(cast, values, equal_nan=True)):
        raise ValueError(
            f"{name} is declared as {dtype}, but a partition holds {values.dtype} values that "
            f"do not fit; pass {name}.astype('{values.dtype}')"
        )
    return cast


def join(blocks: Sequence[Any], axis: int) -> Any:
    """Blocks as one matrix that an engine reads."""
    blocks = [matrix.as_matrix(block) for block in blocks if 0 not in block.shape]
    if len(blocks) == 1:
        return blocks[0]
    if not matrix.is_sparse(blocks[0]):
        return np.concatenate(blocks, axis)
    from scipy import sparse

    return matrix.as_matrix((sparse.hstack if axis else sparse.vstack)(blocks, "csr"))


def boxed(*things: object) -> NDArray[np.object_]:
    """An array of objects, which is how Dask hands one to each chunk or gets one from it."""
    return np.fromiter(things, object, len(things))


def one_for_each_chunk(things: Sequence[object]) -> Any:
    """Unlike an array this adds no tasks, so reading a chunk and using it up fuse into one."""
    return ArrayValuesDep(((1,) * len(things),), {(i,): boxed(x) for i, x in enumerate(things)})


def by_chunk(function: Callable[..., object], *arrays: Any) -> Any:
    """Lazily, one object from each chunk of rows. A matrix comes as a list of its column blocks."""
    indexed = [item for array in arrays for item in (array, "ij"[: len(array.chunks)])]
    return da.blockwise(
        function,
        "i",
        *indexed,
        name=f"cmeans-{uuid4().hex}",
        adjust_chunks={"i": 1},
        align_arrays=False,
        meta=boxed(),
    )


def lengths_of(*arrays: Any) -> list[Lengths]:
    """The rows in each chunk. Those that Dask does not know are counted, in one reading."""
    counts = [
        by_chunk(_count_rows, array) if math.isnan(array.shape[0]) else array.chunks[0]
        for array in arrays
    ]
    if any(isinstance(count, da.Array) for count in counts):
        counts = dask.base.compute(*counts)
    return [tuple(map(int, count)) for count in counts]


def _count_rows(block: Any) -> NDArray[np.object_]:
    return boxed((block[0] if isinstance(block, list) else block).shape[0])


def with_lengths(array: Any, lengths: Lengths) -> Any:
    if array.chunks[0] == lengths:
        return array
    return array.map_blocks(_same, chunks=(lengths, *array.chunks[1:]), meta=array._meta)


def _same(block: Any) -> Any:
    return block


def at_least(least: int, lengths: Lengths) -> Lengths:
    """The lengths, with each short one joined to those after it."""
    joined = [0]
    for length in filter(None, lengths):
        if joined[-1] >= least:
            joined.append(0)
        joined[-1] += length
    return tuple(joined)


def cut_like(weights: Any, lengths: Lengths) -> Any:
    """A vector of known length, NumPy's or Dask's, in chunks of these lengths."""
    if isinstance(weights, da.Array):
        return weights.rechunk((lengths,))
    return da.from_array(weights, chunks=(lengths,), name=False)


def map_rows(function: Callable[[Any, int, int | None], Any], X: Any, example: Any) -> Any:
    """Lazily, ``function(values, chunk, first_row)`` of each chunk, where ``first_row`` is None if
    Dask does not know it. ``example`` is a result with no rows: an array, or a tuple of them."""
    starts = np.cumsum((0, *X.chunks[0][:-1])).tolist()
    places = [(i, None if math.isnan(row) else int(row)) for i, row in enumerate(starts)]
    results = by_chunk(partial(_apply, function, example), X, one_for_each_chunk(places))
    if isinstance(example, tuple):
        return tuple(_unpack(results, i, X.chunks[0], part) for i, part in enumerate(example))
    return _unpack(results, slice(None), X.chunks[0], example)


def _apply(function: Callable[..., Any], empty: Any, blocks: list[Any], place: Any) -> Any:
    return function(join(blocks, 1), *place[0]) if blocks[0].shape[0] else empty


def _unpack(results: Any, key: int | slice, lengths: tuple[float, ...], example: Any) -> Any:
    return da.blockwise(
        _item,
        "ij"[: example.ndim],
        *(results, "i", key, None),
        new_axes=dict(zip("j", example.shape[1:], strict=False)),
        adjust_chunks={"i": lengths},
        meta=example,
    )


def _item(result: Any, key: int | slice) -> Any:
    return result[key]
