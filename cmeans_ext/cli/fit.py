"""``cmeans fit``: cluster the rows of a table."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

import cmeans_ext as cm
from cmeans_ext.cli import inputs, options
from cmeans_ext.cli.choose import choose
from cmeans_ext.cli.console import UsageError, at_least
from cmeans_ext.cli.outputs import finish
from cmeans_ext.cli.wording import rewording
from cmeans_ext.report import sections
from cmeans_ext.report.document import Chart, Document, number
from cmeans_ext.report.findings import Findings, choice_parts
from cmeans_ext.selection import LINKAGES, METRICS, Hierarchy
from cmeans_ext.tables import Dataset, counted

_TITLES = {
    "kmeans": "Hard C-means",
    "fcm": "Fuzzy C-means",
    "isodata": "ISODATA",
    "rpcl": "Rival penalized competitive learning",
    "hierarchical": "Hierarchical clustering",
}
_C_MEANS = ("init", "n_init", "search", "max_iter", "max_samples")
_OWN_OPTIONS = {
    "kmeans": _C_MEANS,
    "fcm": (*_C_MEANS, "m"),
    "isodata": (),
    "rpcl": ("covariance",),
    "hierarchical": ("linkage", "p"),
}
_SCALED = {
    "zscore": "Each {column} was z-scored",
    "minmax": "Each {column} was scaled to run from 0 to 1",
    "rows": "Each {row} was z-scored",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-k",
        metavar="N",
        type=at_least(1),
        help="clusters (default: chosen); a first guess for isodata, the most for rpcl",
    )
    options.add_table(parser)
    add = options.add_method(parser, metrics=[*dict.fromkeys((*options.METRICS, *METRICS))])
    add("--method", choices=_TITLES, default="kmeans", help="(default: kmeans)")
    add("--init", choices=("k-means++", "random", "first", "stratified"), help="the start")
    add("--n-init", metavar="N", type=at_least(1), help="starts, of which the lowest J wins")
    add("--search", choices=("auto", "none", "breathing", "genetic"), help="for a lower J")
    add("--max-iter", metavar="N", type=at_least(1), help="iterations (default: until converged)")
    add("--max-samples", metavar="N", type=at_least(1), help="fit on so many random rows")
    add("--covariance", choices=("spherical", "full"), help="the shape of rpcl's clusters")
    add("--linkage", choices=LINKAGES, help="for hierarchical (default: ward)")
    add("--p", type=float, help="the power of --metric minkowski (default: 2)")
    options.add_choice(add)
    options.add_scheduler(add)
    add = options.add_output(parser, table=True)
    add("--save-model", metavar="M.json", type=Path, help="the model, for cmeans predict")


def run(args: Namespace) -> None:
    _check_usage(args)
    with inputs.cluster(args):
        _run(args)


def _run(args: Namespace) -> None:
    data, reading = inputs.load(args)
    choice = None if args.k else choose(args, data)
    k = choice.best if choice else args.k
    inputs.check_k(args, data, k)
    if choice and args.method == "rpcl":
        k = min(2 * k + 2, data.X.shape[0])  # it needs centres to spare
    with rewording():
        result = _fit(args, data, k)
    model = result.model if isinstance(result, Hierarchy) else result
    model.columns = tuple(data.features)
    found = Findings(data, model, np.asarray(result.labels))

    document = _describe(args, found, result, reading)
    if choice:
        use = (
            "" if args.method in ("kmeans", "fcm", "hierarchical") else " That was the first guess."
        )
        document.remarks.insert(0, f"No -k was given. {choice.reason}{use}")
        document.parts += choice_parts(choice)
    record = {
        **found.record(),
        "method": args.method,
        "m": model.m,
        "objective": result.objective,
        "centers": model.centers,
        "sizes": found.summary.sizes,
        "f": found.summary.f_ratios(model.scaled_centers),
        **found.agreement(),
    }
    if isinstance(result, cm.Result):
        record |= {"n_iter": result.n_iter, "converged": result.converged}
    finish(args, found, document, record)


def _check_usage(args: Namespace) -> None:
    method = args.method
    for name in {name for names in _OWN_OPTIONS.values() for name in names}:
        if getattr(args, name) is not None and name not in _OWN_OPTIONS[method]:
            owners = " or ".join(other for other, names in _OWN_OPTIONS.items() if name in names)
            raise UsageError(f"--{name.replace('_', '-')} goes with --method {owners}")
    metrics = {"hierarchical": METRICS, "isodata": ["euclidean"], "rpcl": ["euclidean"]}
    if args.metric not in (allowed := metrics.get(method, options.METRICS)):
        raise UsageError(f"--metric for {method} is {' or '.join(allowed)}")
    if args.k and (args.ks or args.criterion):
        raise UsageError("--ks and --criterion choose the number of clusters, which -k has fixed")
    if args.p is not None and args.metric != "minkowski":
        raise UsageError("--p goes with --metric minkowski")
    if args.k and args.max_samples and args.max_samples < args.k:
        raise UsageError(f"--max-samples {args.max_samples} is fewer than -k {args.k}")
    if method == "hierarchical" and args.weight:
        raise UsageError("a tree takes no --weight")
    if args.save_model and method == "hierarchical":
        raise UsageError("a tree has no model to save")
    if args.save_model and args.variables:
        raise UsageError("clusters of --variables cannot take new rows: there is no model to save")


def _fit(args: Namespace, data: Dataset, k: int) -> cm.Result | Hierarchy:
    given = {name: getattr(args, name) for name in _OWN_OPTIONS[args.method]}
    keywords = {name: value for name, value in given.items() if value is not None}
    keywords |= options.fit_keywords(args)
    if args.method == "hierarchical":
        del keywords["random_state"], keywords["n_threads"]
        return cm.hierarchical(data.X, k, metric=args.metric, **keywords)
    if args.method in ("kmeans", "fcm"):
        keywords |= {"metric": args.metric, "verbose": options.shows_progress()}
    if args.search == "none":
        keywords["search"] = None
    result: cm.Result = getattr(cm, args.method)(data.X, k, sample_weight=data.weights, **keywords)
    return result


def _describe(
    args: Namespace, found: Findings, result: cm.Result | Hierarchy, reading: list[str]
) -> Document:
    data, model = found.data, found.model
    k = len(model.centers)
    title = f"{_TITLES[args.method]}, {counted(k, 'cluster')}{' of variables' * args.variables}"
    facts = {"Objective J": number(result.objective)}
    remarks = found.on_empty_cells()
    if args.scale:
        words = ("row", "column") if args.variables else ("column", "row")
        units = "" if args.scale == "rows" else ", and centres in the file's own"
        scaled = _SCALED[args.scale].format(column=words[0], row=words[1])
        remarks.append(f"{scaled}: J and distances are in those units{units}.")
    elif not args.variables:
        remarks += found.on_dominance()

    sizes, *who = found.membership_parts()
    apart = [sections.separation(model)] if k > 1 else []
    centers = sections.centers(found.summary, model, data.features)
    parts = [found.scatter(), sizes, *apart, *who, centers, found.profiles()]
    if isinstance(result, Hierarchy):
        facts["Linkage"] = args.linkage or "ward"

        def draw(plot: Any, figure: Any) -> None:
            plot.dendrogram(result, names=data.names, ax=figure.subplots())

        note = "The dashed line is the cut. A number in brackets counts the rows of a branch."
        parts[:0] = [Chart("Dendrogram", draw, note, height=4.6)] if len(result.tree) else []
    else:
        facts["Iterations"] = _iterations(result)
        parts += _charts_of_j(result, sampled=(args.max_samples or math.inf) < data.X.shape[0])
        if model.m:
            facts["Fuzzifier m"] = f"{model.m:g}"
            remarks += (
                [f"On the fuzzifier: {result.m_reason}."] if model.m not in (2, args.m) else []
            )
    return Document(
        title, data.table.name, reading, facts | found.agreement_facts(), remarks, parts
    )


def _went_on(result: cm.Result) -> bool:
    """Whether the fit went on from its starts, so that ``n_iter`` counts only its last stretch."""
    return not any(math.isclose(run.objective, result.objective) for run in result.runs)


def _iterations(result: cm.Result) -> str:
    text = f"{result.n_iter:,}"
    if _went_on(result):
        before = sum(run.n_iter for run in result.runs)
        text = f"{before:,} in {counted(len(result.runs), 'start')}, {text} in the final run"
    return text + ", not converged" * (not result.converged)


def _charts_of_j(result: cm.Result, sampled: bool) -> list[Chart]:
    def chart(title: str, name: str, note: str) -> Chart:
        return Chart(
            title, lambda p, f: getattr(p, name)(result, ax=f.subplots()), note, height=2.5
        )

    charts, went_on = [], _went_on(result)
    if went_on or len(result.runs) > 1:
        note = "Where each start ended." + " The fit went on from there to the line." * went_on
        charts.append(chart("J by start", "starts", note))
    if len(result.history) > 1:
        note = f"The {'final' if went_on else 'winning'} run{', on the sampled rows' * sampled}."
        charts.append(chart("J by iteration", "history", note))
    return charts
