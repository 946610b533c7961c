"""Choosing the features of a table, and saying what became of the other columns."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cmeans_ext.tables.identifiers import is_named_as_id, kind_of_id
from cmeans_ext.tables.numbers import is_blank
from cmeans_ext.tables.parse import parse_columns
from cmeans_ext.tables.table import Table, distinct_names, listed
from cmeans_ext.tables.vectors import element_names

_OUR_COLUMN = re.compile(r"(cluster|distance|membership_\d+)(_\d+)?")
_CLASS_NAME = re.compile(r"class|label|target|species|cluster|category|类别", re.I)


@dataclass
class Dataset:
    """The numbers of a table, ready to fit."""

    table: Table
    X: Any
    """One row for each row of the table, NaN in empty cells: an array, a map or a Dask array."""
    features: list[str]
    set_aside: dict[str, str] = field(default_factory=dict)
    """The other columns, each with the reason."""
    names: pl.Series | None = None
    """What to call each row."""
    truth: pl.Series | None = None
    weights: NDArray[np.float64] | None = None
    notes: list[str] = field(default_factory=list)

    def transposed(self) -> Dataset:
        """The features as rows, to cluster the variables."""
        X = np.ascontiguousarray(np.asarray(self.X).T)
        names = pl.Series("variable", self.features)
        table = Table(self.table.name, names.to_frame(), ["variable"], marks=self.table.marks)
        cases = pl.int_range(1, X.shape[1] + 1, eager=True) if self.names is None else self.names
        features = distinct_names(cases.cast(pl.String).fill_null(""), taken=["variable"])
        return Dataset(table, X, features, self.set_aside, names, notes=self.notes)

    def describe_set_aside(self) -> str:
        by_reason = defaultdict(list)
        for name, reason in self.set_aside.items():
            by_reason[reason].append(name)
        return "; ".join(f"{listed(names)} ({reason})" for reason, names in by_reason.items())


def choose_columns(
    table: Table,
    *,
    features: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    ids: Sequence[str] = (),
    truth: str | None = None,
    weight: str | None = None,
) -> Dataset:
    """Take these features, or else every column of numbers that has no other role."""
    aside = dict.fromkeys(ignore, "--ignore") | dict.fromkeys(ids, "--id")
    aside |= {
        name: role for name, role in ((truth, "the classes"), (weight, "the weights")) if name
    }
    if features is None:
        numbers = _find_features(table, aside)
    else:
        numbers = _require_numbers(table, [name for name in features if name not in aside])
        chosen = set(numbers.columns)
        aside = {n: "not asked for" for n in table.cells.columns if n not in chosen} | aside
    aside = {name: aside[name] for name in table.cells.columns if name in aside}
    data = Dataset(table, None, numbers.columns, aside, notes=list(table.notes))
    if not numbers.width:
        options = "--columns" if table.lines is None else "--columns, --separator and --header"
        raise ValueError(
            f"{table.name} has no column of numbers to cluster. Set aside: "
            f"{data.describe_set_aside()}. See {options}"
        )
    _refuse_infinity(table, numbers)
    data.X = table.matrix(numbers)
    data.names = _row_names(table, ids, aside)
    if truth is not None:
        data.truth = _classes(table.column(truth), data.notes)
        if not data.truth.count():
            raise ValueError(f"{table.name}: column {truth} is empty; --truth names the classes")
    elif features is None and _CLASS_NAME.fullmatch(name := numbers.columns[-1]):
        data.notes.append(f"{name} counts as a feature; if it holds classes, give --truth {name}.")
    if weight is not None:
        data.weights = _weights(table, weight)
    return data


def resolve(table: Table, words: Sequence[str]) -> list[str]:
    """The columns meant by names, numbers from 1, ``last``, ranges like ``2-5``, and lists."""
    names = table.cells.columns
    by_key = {name_key(name): name for name in reversed(names)}

    def place(word: str) -> int | None:
        if name := (word if word in names else by_key.get(name_key(word))):
            return names.index(name)
        if word.isdecimal() and 1 <= int(word) <= len(names):
            return int(word) - 1
        return len(names) - 1 if word == "last" else None

    def expand(word: str) -> list[str]:
        if (one := place(word)) is not None:
            return [names[one]]
        if word in table.vectors:
            elements = element_names(word, size := table.vectors[word])
            header = table.header or []
            first = next(i for i in range(len(header)) if header[i : i + size] == elements)
            return names[first : first + size]
        if "," in word:
            return [name for part in word.split(",") for name in expand(part.strip())]
        for dash in re.finditer("[-:]", word):
            low, high = place(word[: dash.start()]), place(word[dash.end() :])
            if low is not None and high is not None and low <= high:
                return names[low : high + 1]
        raise ValueError(
            f"{table.name} has no column {word!r}: its {len(names)} columns are {listed(names, 20)}"
        )

    return list(dict.fromkeys(name for word in words for name in expand(word)))


def name_key(name: str) -> str:
    """What is left of a name when letter case, width, spaces and underscores do not count."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def _find_features(table: Table, aside: dict[str, str]) -> pl.DataFrame:
    """Parse the columns that have no role yet; add those that are no features to ``aside``."""
    columns = table.cells.columns
    if "membership_1" in columns or columns[-2:] == ["cluster", "distance"]:
        for name in filter(_OUR_COLUMN.fullmatch, columns):
            aside.setdefault(name, "an earlier result")
    for name, reason in table.set_aside.items():
        aside.setdefault(name, reason)
    for column in table.cells:
        if column.name not in aside and is_named_as_id(column.name, column):
            aside[column.name] = "an ID"
    numbers, others = parse_columns(table, [name for name in columns if name not in aside])
    aside |= others

    place = {name: index for index, name in enumerate(columns)}
    written = table.header or columns
    kinds = {}
    for column in numbers:
        index, values = place[column.name], column.to_numpy()
        if len(values) == table.n_rows and np.isnan(values[0]) and np.isnan(values).all():
            aside[column.name] = "empty"
        elif kind := kind_of_id(written[index], table.cells.to_series(index), values, index):
            kinds[column.name] = kind
    if len(columns) > 1:
        aside |= kinds
    return pl.DataFrame([column for column in numbers if column.name not in aside])


def _require_numbers(table: Table, names: Sequence[str]) -> pl.DataFrame:
    numbers, others = parse_columns(table, names)
    for name, holds in others.items():
        if holds != "empty":
            raise ValueError(f"{table.name}: column {name} does not hold numbers")
    if not others:
        return numbers
    nothing = pl.repeat(None, table.cells.height, dtype=pl.Float64, eager=True)
    return pl.DataFrame({name: nothing if name in others else numbers[name] for name in names})


def _refuse_infinity(table: Table, numbers: pl.DataFrame) -> None:
    found = numbers.select(pl.all().is_infinite().any()).row(0, named=True)
    for name in filter(found.get, found):
        row = numbers[name].is_infinite().arg_true()[0]
        raise ValueError(
            f"{table.where(row)}, column {name}: the value is infinite. Correct or empty the cell"
        )


def _row_names(table: Table, ids: Sequence[str], aside: dict[str, str]) -> pl.Series | None:
    """The --id column, or else the first that tells the rows of a small table apart."""
    if table.cells.height < table.n_rows:
        return None
    if ids:
        return table.cells[ids[0]].cast(pl.String)
    for wanted in ("text", "an ID", "codes with leading zeros", "row numbers"):
        for name in (name for name, reason in aside.items() if reason == wanted):
            head = table.cells[name].head(1000)
            if head.n_unique() > 0.9 * len(head):
                return table.cells[name].cast(pl.String)
    return None


def _classes(cells: pl.Series, notes: list[str]) -> pl.Series:
    """Class names as text, null where there is none. A rare spelling joins the usual one."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    text = cells.cast(pl.String).str.strip_chars().str.normalize("NFKC")
    usual: dict[str, tuple[str, int]] = {}
    changes: dict[str, str | None] = {}
    for name, count in text.drop_nulls().alias("").value_counts(sort=True).head(10_000).iter_rows():
        spelling, most = usual.setdefault(name.casefold().rstrip("."), (name, count))
        if is_blank(name) and name.lower() not in ("none", "-"):  # those two may be classes
            changes[name] = None
        elif len(name) > 1 and 10 * count <= most:
            changes[name] = spelling
            notes.append(f"Class {name!r} is taken for {spelling!r}.")
    text = text.replace(changes) if changes else text
    # Numbered classes then sort as 2, 10 and not as 10, 2.
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == 0 and whole.n_unique() == text.n_unique() else text


def _weights(table: Table, name: str) -> NDArray[np.float64]:
    weights = np.asarray(table.matrix(_require_numbers(table, [name])), np.float64)[:, 0]
    wrong = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(wrong):
        raise ValueError(f"{table.where(wrong[0])}, column {name}: a weight must be 0 or more")
    return weights
