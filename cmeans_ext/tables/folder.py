"""A folder of Parquet files as one table, whose rows Dask reads where they are needed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
from numpy.typing import NDArray

from cmeans_ext._extras import require
from cmeans_ext.tables.on_disk import HEAD_ROWS
from cmeans_ext.tables.table import Table, block_rows, distinct_names, holds_text
from cmeans_ext.tables.vectors import as_rows, spread, typed_table

_CHUNK_CELLS = 16_000_000

#: A column of the files, and which of its vectors' elements, or 0.
Source = tuple[str, int]


@dataclass
class Piece:
    """Some row groups of one file, or several small files."""

    fragments: list[Any]
    schema: Any
    vectors: dict[str, int]
    n_rows: int

    def read(self, names: list[str] | None = None) -> Any:
        parts = (part.to_table(self.schema, names, use_threads=False) for part in self.fragments)
        return pa.concat_tables(parts)

    def cells(self, names: list[str] | None = None) -> pl.DataFrame:
        return spread(pl.DataFrame(self.read(names)), self.vectors)[0]

    def numbers(self, sources: list[Source], dtype: np.dtype[Any]) -> NDArray[Any]:
        table, blocks = self.read(list(dict(sources))), []
        for name, run in groupby(sources, key=lambda source: source[0]):
            try:
                if length := self.vectors.get(name):
                    rows = as_rows(pl.Series(name, table[name]), length)
                    elements = [element for _, element in run]
                    blocks.append(rows if elements == list(range(length)) else rows[:, elements])
                else:
                    column = table[name].cast(pa.from_numpy_dtype(dtype), safe=False)
                    blocks.append(column.to_numpy()[:, None])
            except ValueError as error:
                raise ValueError(
                    f"column {name}, in {self._files}: {error}. "
                    f"Correct it, or leave the column out with --ignore {name!r}"
                ) from None
        if len(blocks) == 1:
            return blocks[0].astype(dtype, copy=False)
        by_column = np.empty((self.n_rows, len(sources)), dtype, "F")  # as the file has them
        return np.concatenate(blocks, axis=1, out=by_column)

    @property
    def _files(self) -> str:
        first, last = (Path(self.fragments[end].path).name for end in (0, -1))
        return first if len(self.fragments) == 1 else f"one of {first} to {last}"


@dataclass
class FolderTable(Table):
    pieces: list[Piece] = field(kw_only=True)
    sources: list[Source] = field(kw_only=True)

    @property
    def n_rows(self) -> int:
        return sum(piece.n_rows for piece in self.pieces)

    def blocks(self) -> Iterator[pl.DataFrame]:
        for piece in self.pieces:
            block = piece.cells()
            block.columns = self.cells.columns
            yield block

    def column(self, name: str) -> pl.Series:
        source, element = self.sources[self.cells.get_column_index(name)]
        parts = [piece.cells([source]).to_series(element) for piece in self.pieces]
        return pl.concat(parts).alias(name)

    def matrix(self, numbers: pl.DataFrame) -> Any:
        with require("dask"):
            import dask.array as da
            from dask.delayed import delayed

        sources = [self.sources[place] for place in self.places(numbers.columns)]
        dtype, wanted = super().matrix(numbers.head(1)).dtype, delayed(sources, traverse=False)
        chunks = [
            da.from_delayed(
                delayed(piece.numbers)(wanted, dtype), (piece.n_rows, len(sources)), dtype
            )
            for piece in self.pieces
        ]
        return da.concatenate(chunks)

    def rows_of(self, X: Any, block: pl.DataFrame, rows: slice, features: list[str]) -> Any:
        numbers = block.select(pl.nth(self.places(features)))
        return numbers.cast(pl.Float32 if X.dtype == np.float32 else pl.Float64).to_numpy(order="c")

    def is_ascii(self) -> bool:
        return not any(map(holds_text, self.cells)) and super().is_ascii()


def open_folder(name: str) -> Table:
    dataset, keys = _open_dataset(Path(name).resolve())
    schema = dataset.schema
    head = typed_table(name, _first_cells(dataset, min(HEAD_ROWS, block_rows(len(schema)))))
    cells, header, vectors = head.cells, head.header, head.vectors
    sources = [(n, element) for n in schema.names for element in range(vectors.get(n, 1))]
    pieces = [Piece(parts, schema, vectors, n) for parts, n in _group(dataset, len(sources))]
    aside = dict.fromkeys(distinct_names(keys), "names the folders")
    return FolderTable(
        name, cells, header, vectors=vectors, set_aside=aside, pieces=pieces, sources=sources
    )


def _open_dataset(folder: Path) -> tuple[Any, set[str]]:
    """The files by name, with part.2 before part.10; and the keys of folders like year=2024."""
    paths = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".parquet", ".pq", ".parq")
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    if not paths:
        raise ValueError("it holds no .parquet file")
    files = sorted(map(str, paths), key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), f))
    schemas = [fragment.physical_schema for fragment in ds.dataset(files).get_fragments()]
    for file, schema in zip(files, schemas, strict=True):
        if differing := set(schema.names) ^ set(schemas[0].names):
            raise ValueError(f"only one of {files[0]} and {file} has column {min(differing)}")
    keys = {part.split("=")[0] for part in paths[0].relative_to(folder).parts[:-1] if "=" in part}
    options = {}
    if keys - set(schemas[0].names):  # some writers keep the keys in the files too
        hive = ds.HivePartitioning.discover(infer_dictionary=True)
        options = {"partitioning": hive, "partition_base_dir": str(folder)}
        schemas.insert(0, (found := ds.dataset(files, **options)).schema)
        options["partitioning"] = found.partitioning
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    return ds.dataset(files, schema, **options), keys


def _first_cells(dataset: Any, count: int) -> pl.DataFrame:
    """The first rows; but of a column that is empty there, the first cells that are not."""
    head = pl.DataFrame(
        dataset.head(count, batch_size=count, batch_readahead=0, fragment_readahead=0)
    )
    for column in head.get_columns():
        if column.null_count() == count:
            filled = dataset.head(count, [column.name], ds.field(column.name).is_valid())
            later = pl.DataFrame(filled).to_series()
            head = head.with_columns(later.extend_constant(None, count - len(later)))
    return head


def _group(dataset: Any, width: int) -> Iterator[tuple[list[Any], int]]:
    """Large files are cut between row groups. Small ones are joined, as each task has a cost."""
    parts: list[Any] = []
    n_rows = 0
    for fragment in dataset.get_fragments():
        groups = []
        for group in fragment.row_groups:
            groups.append(group.id)
            n_rows += group.num_rows
            if n_rows * width >= _CHUNK_CELLS:
                yield [*parts, fragment.subset(row_group_ids=groups)], n_rows
                parts, groups, n_rows = [], [], 0
        parts += [fragment.subset(row_group_ids=groups)] if groups else []
        if n_rows * width >= _CHUNK_CELLS / 16:
            yield parts, n_rows
            parts, n_rows = [], 0
    if n_rows:
        yield parts, n_rows
