"""From the command's options to the numbers to fit."""

from __future__ import annotations

from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np

from cmeans_ext._extras import require
from cmeans_ext.cli.console import UsageError, say, tell
from cmeans_ext.cli.outputs import targets
from cmeans_ext.cli.paths import check_paths
from cmeans_ext.tables import (
    Dataset,
    Table,
    check_fits,
    choose_columns,
    counted,
    listed,
    read_table,
    resolve,
)

_MOST_CELLS_TO_TRANSPOSE = 100_000_000


def cluster(args: Namespace) -> AbstractContextManager[object]:
    """Without --scheduler, Dask works on threads of this process."""
    if args.scheduler is None:
        return nullcontext()
    if not Path(args.file).is_dir():
        raise UsageError("--scheduler goes with a folder of Parquet files")
    with require("dask"):
        from distributed import Client
    client: AbstractContextManager[object] = Client(args.scheduler, timeout=10)
    return client


def open_table(args: Namespace) -> Table:
    if args.variables and (args.weight or args.truth):
        raise UsageError("--weight and --truth describe rows; with --variables, --ignore them")
    check_paths((args.file, args.model), targets(args))
    table = read_table(
        args.file,
        sheet=args.sheet,
        encoding=args.encoding,
        separator=args.separator,
        decimal=args.decimal,
        header=args.header,
    )
    # A report is handed on: the folders of its author's disk are no part of its title.
    table.name = Path(table.name).name or table.name
    if args.output and not args.variables:
        check_fits(table, args.output)
    return table


def select(args: Namespace, table: Table, features: list[str] | None = None) -> Dataset:
    """Give the columns the roles that the options say."""

    def one(option: str) -> str | None:
        if (word := getattr(args, option)) is None:
            return None
        names = resolve(table, [word])
        if len(names) > 1:
            raise UsageError(f"--{option} takes one column, not {listed(names)}")
        return names[0]

    return choose_columns(
        table,
        features=resolve(table, args.columns) if args.columns else features,
        ignore=resolve(table, args.ignore),
        ids=resolve(table, args.id),
        truth=one("truth"),
        weight=one("weight"),
    )


def announce(args: Namespace, data: Dataset) -> list[str]:
    """Say what was read, before the work starts. Returns the lines."""
    table = data.table
    lines = [
        f"Read {counted(table.n_rows, 'row')} and {counted(len(data.features), 'feature')} from "
        f"{table.name}{', which has no header' * (table.is_text and not table.header)}: "
        f"{listed(data.features)}.",
        f"Set aside: {data.describe_set_aside() or 'nothing'}.",
        *data.notes,
    ]
    for line in lines:
        (tell if args.json else say)(line)
    return lines


def load(args: Namespace) -> tuple[Dataset, list[str]]:
    """The rows to cluster, and what was said of them."""
    data = select(args, open_table(args))
    reading = announce(args, data)
    if args.metric == "cosine":
        refuse_empty_cells(data, "--metric cosine")
    if not args.variables:
        return data, reading
    if np.prod(data.X.shape) > _MOST_CELLS_TO_TRANSPOSE:
        raise ValueError(f"--variables takes at most {_MOST_CELLS_TO_TRANSPOSE:,} cells")
    # --scale speaks of the file's columns and rows, which now change places.
    if args.scale == "minmax":
        raise UsageError("with --variables, --scale takes zscore or rows")
    args.scale = {"zscore": "rows", "rows": "zscore", None: None}[args.scale]
    return data.transposed(), reading


def refuse_empty_cells(data: Dataset, who: str) -> None:
    """Name the cell as the file has it. In a table that stays on disk, the library finds it."""
    if type(data.X) is np.ndarray and (empty := np.isnan(data.X)).any():
        row, column = divmod(int(empty.argmax()), empty.shape[1])
        raise ValueError(
            f"{data.table.where(row)}, column {data.features[column]}: the cell is empty, "
            f"and {who} takes no empty cells"
        )


def check_k(args: Namespace, data: Dataset, k: int) -> None:
    n = data.X.shape[0]
    if k > n:
        what = counted(n, "variable" if args.variables else "row")
        raise ValueError(f"{k} clusters are more than the {what} of {data.table.name}")
