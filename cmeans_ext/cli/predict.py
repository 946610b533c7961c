"""``cmeans predict``: put new rows in the clusters of a saved model."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace

import numpy as np

import cmeans_ext as cm
from cmeans_ext.cli import inputs, options
from cmeans_ext.cli.outputs import finish
from cmeans_ext.report import sections
from cmeans_ext.report.document import Document
from cmeans_ext.report.findings import Findings
from cmeans_ext.tables import Dataset, Table, counted, listed, name_key


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="M.json", help="from cmeans fit --save-model")
    options.add_table(parser, to_fit=False)
    options.add_scheduler(parser.add_argument)
    options.add_output(parser, table=True)
    parser.usage = "%(prog)s M.json FILE [options]"


def run(args: Namespace) -> None:
    with inputs.cluster(args):
        _run(args)


def _run(args: Namespace) -> None:
    model = cm.load(args.model)
    data = _matched(args, inputs.open_table(args), model)
    reading = inputs.announce(args, data)
    if model.missing == "raise":
        inputs.refuse_empty_cells(data, "this model")
    found = Findings(data, model, np.asarray(model.predict(data.X)))
    parts = [found.scatter(), *found.membership_parts()]
    if found.names is None and not args.output:
        parts.append(sections.first_labels(found.labels))
    document = Document(
        f"The {counted(len(model.centers), 'cluster')} of {args.model}",
        data.table.name,
        reading,
        {"Rows placed": f"{found.summary.sizes.sum():,}", **found.agreement_facts()},
        found.on_empty_cells(),
        parts,
    )
    record = {**found.record(), "sizes": found.summary.sizes, **found.agreement()}
    if args.json and not args.output:
        record["clusters"] = np.where(found.labels < 0, None, found.labels + 1)  # type: ignore[call-overload]
    finish(args, found, document, record)


def _matched(args: Namespace, table: Table, model: cm.Model) -> Dataset:
    """The model's columns by name, or by their order if either side has no names."""
    wanted = list(model.columns or ())
    have = table.cells.columns
    by_key = {name_key(name): name for name in reversed(have)}
    found = [name if name in have else by_key.get(name_key(name)) for name in wanted]
    absent = [name for name, match in zip(wanted, found, strict=True) if match is None]
    by_name = bool(wanted) and not absent and not args.columns
    is_named = not all(re.fullmatch(r"V\d+", name) for name in wanted)
    if absent and is_named and table.header and not args.columns:
        raise ValueError(
            f"{table.name} lacks the model's {listed(absent)}: its columns are {listed(have, 20)}. "
            "If they have other names, give them in the model's order with --columns"
        )
    data = inputs.select(args, table, list(filter(None, found)) if by_name else None)
    if len(data.features) != (d := model.centers.shape[1]):
        raise ValueError(
            f"the model has {counted(d, 'feature')} and {table.name} has {len(data.features)} "
            f"({listed(data.features)}): give the right ones with --columns"
        )
    if wanted and not by_name:
        data.notes.append(f"They are taken, in that order, for the model's {listed(wanted)}.")
    return data
