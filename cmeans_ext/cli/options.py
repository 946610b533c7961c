"""The options that the subcommands on tables share."""

from __future__ import annotations

import argparse
import codecs
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cmeans_ext.cli.console import at_least, fuzzifier
from cmeans_ext.selection import CRITERIA
from cmeans_ext.tables import OUTPUT_SUFFIXES, SEPARATORS

METRICS = ("euclidean", "cosine")
_DECIMAL_MARKS = {"point": ".", "comma": ","}


def add_table(parser: argparse.ArgumentParser, *, to_fit: bool = True) -> None:
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument(
        "file",
        metavar="FILE",
        help="CSV, text, xlsx, xls, SPSS .sav, Parquet (a file or a folder), .npy, or - for "
        "standard input",
    )
    add = parser.add_argument_group(
        "columns", "A column is a name, a number from 1, or last. COLUMNS is like a,b,5-8."
    ).add_argument
    many: dict[str, Any] = {"metavar": "COLUMNS", "action": "append"}
    add("--columns", **many, help="the features (default: every column of measurements)")
    add("--ignore", **many, default=[], help="columns that are no features")
    add("--id", **many, default=[], help="the names of the rows")
    add("--truth", metavar="COLUMN", help="known classes, to score the clusters against")
    if to_fit:
        add("--weight", metavar="COLUMN", help="how many cases each row stands for")
    parser.set_defaults(weight=None, variables=False, scale=None, seed=0)

    add = parser.add_argument_group("reading", "Each is found out unless given.").add_argument
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name or number")
    add("--encoding", metavar="NAME", type=_encoding, help="such as utf-8, gbk or cp1252")
    add("--separator", metavar="MARK", type=_mark(SEPARATORS), help=", ".join(SEPARATORS))
    add("--decimal", metavar="MARK", type=_mark(_DECIMAL_MARKS, ".,"), help="point or comma")
    add("--header", metavar="LINE", type=_header, help="the line of column names, or none")


def add_method(
    parser: argparse.ArgumentParser, *, variables: bool = True, metrics: Sequence[str] = METRICS
) -> Callable[..., Any]:
    """Add the options of every method. Returns the way to add more to their group."""
    add = parser.add_argument_group("method").add_argument
    add(
        "--scale",
        nargs="?",
        const="zscore",
        choices=("zscore", "minmax", "rows"),
        help="put columns on one scale (alone: zscore), or z-score each row",
    )
    if variables:
        add("--variables", action="store_true", help="cluster the columns, not the rows")
    add("--metric", choices=metrics, default="euclidean", help="(default: euclidean)")
    add("--m", type=fuzzifier, help="the fuzzifier, above 1 (default: 2 unless centres merge)")
    add("--seed", metavar="N", type=at_least(0), default=0, help="for random draws (default: 0)")
    add("--threads", metavar="N", type=at_least(1), help="for the fit (default: all CPUs)")
    return add


def add_choice(add: Callable[..., Any]) -> None:
    add("--ks", metavar="LOW-HIGH", type=_span, help="the numbers of clusters to choose among")
    add("--criterion", metavar="NAME", choices=CRITERIA, help="chooses k: " + ", ".join(CRITERIA))


def add_scheduler(add: Callable[..., Any]) -> None:
    add("--scheduler", metavar="ADDRESS", help="a running Dask cluster, for a folder of Parquet")


def add_output(parser: argparse.ArgumentParser, *, table: bool) -> Callable[..., Any]:
    """Add the options on output. Returns the way to add more to their group."""
    add = parser.add_argument_group("output").add_argument
    if table:
        add(
            "-o",
            "--output",
            metavar="OUT",
            type=file_of(*OUTPUT_SUFFIXES),
            help="the table with its clusters, as .csv, .tsv, .xlsx or .parquet",
        )
    add("--report", metavar="R.html", type=Path, help="one page with tables and figures")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    parser.set_defaults(output=None, save_model=None, plot=None, model=None)
    return add


def fit_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords that every method takes."""
    return {
        "scale": args.scale,
        "missing": "raise" if args.metric == "cosine" else "partial",
        "random_state": args.seed,
        "n_threads": args.threads,
    }


def shows_progress() -> bool:
    return sys.stderr.isatty()


def file_of(*suffixes: str) -> Callable[[str], Path]:
    def parse(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"{text!r} must end in one of {' '.join(suffixes)}")
        return Path(text)

    return parse


def _mark(named: dict[str, str], allowed: str | None = None) -> Callable[[str], str]:
    def parse(text: str) -> str:
        mark = named.get(text, "\t" if text == r"\t" else text)
        if len(mark.encode()) != 1 or mark in '"\r\n' or mark not in (allowed or mark):
            raise argparse.ArgumentTypeError(f"{text!r} is none of {', '.join(named)}")
        return mark

    return parse


def _encoding(text: str) -> str:
    try:
        "".encode(text)
        return codecs.lookup(text).name
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is no encoding of text") from None


def _header(text: str) -> int:
    return 0 if text == "none" else at_least(0)(text)


def _span(text: str) -> range:
    low, _, high = text.partition("-")
    if not (low.isdecimal() and high.isdecimal() and 1 <= int(low) < int(high)):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 2-10")
    return range(int(low), int(high) + 1)
