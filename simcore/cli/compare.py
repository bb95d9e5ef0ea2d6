from collections.abc import Sequence
from typing import Any

import click

from simcore.cli import options
from simcore.cli.terminal import print_facts, print_json, print_table, say, warn

_MOST_OPS = 12
_RATE = "Tokens/s"
_LABELS = {
    "sim_time_us": "Simulated time",
    "iteration_us": "An iteration",
    "tokens_per_sec": _RATE,
    "completion_p50_us": "Completion p50",
    "completion_p95_us": "Completion p95",
    "completion_p99_us": "Completion p99",
}


@click.command()
@click.argument("baseline", metavar="A")
@click.argument("other", metavar="B")
@options.reporting
def compare(baseline: str, other: str, as_json: bool) -> None:
    """Say how the result B differs from the baseline A.

    Both are files that `run -o` wrote. With `run --seeds N` on both, each change gets a 95 %
    confidence interval, except that of a figure which jitter moves in few seeds or none.
    """
    from simcore import api
    from simcore.analysis import comparison
    from simcore.model.pod import SOFTWARE

    document = comparison.compare(api.load_result(baseline), api.load_result(other))
    warn(document["mismatches"])
    if as_json:
        print_json(document)
        return
    say(f"{document['summary']}\n")
    for key, path in (("a", baseline), ("b", other)):
        side = document[key]
        print_facts(
            {
                key.upper(): f"{path}: {side['workload']} on {side['pod']}, "
                f"{SOFTWARE[side['software']]}, {side['mode']}, {side['engine']} engine, "
                f"{comparison.span(side['seeds'])}"
            }
            | ({"": side["verdict"]} if side["verdict"] else {})
        )
    _print_differences(document["pod_differences"])
    metrics = document["metrics"]
    if all(metrics["iteration_us"][side] == metrics["sim_time_us"][side] for side in "ab"):
        del metrics["iteration_us"]
    _print_changes("Overall", [(_LABELS[key], own) for key, own in metrics.items()])
    parts = document["critical_path_us"].items()
    _print_changes("Critical path", [(part.replace("hbm", "HBM"), own) for part, own in parts])
    _print_ops(document["ops"])
    if min(len(document[side]["seeds_compared"]) for side in "ab") > 1 and any(
        own["delta_pct"] is not None and not own["ci95_pct"] for own in metrics.values()
    ):
        say("\nA figure has no interval if most seeds agree on it, or if A's is too noisy.")


def _print_differences(differences: list[dict[str, Any]]) -> None:
    from simcore.analysis.comparison import setting_text

    def text(value: object) -> str:
        return "given" if isinstance(value, dict) else setting_text(None if value == [] else value)

    say()
    if not differences:
        say("The pods, modes and algorithms are the same.")
        return
    rows = [(each["field"], text(each["a"]), text(each["b"])) for each in differences]
    print_table(["What differs", "A", "B"], rows, text_columns=1)


def _print_changes(title: str, changes: list[tuple[str, dict[str, Any]]]) -> None:
    from simcore.units import format_time

    def figure(label: str, value: float | None) -> str:
        return "-" if value is None else f"{value:,.0f}" if label == _RATE else format_time(value)

    rows = [
        (label, figure(label, own["a"]), figure(label, own["b"]), _delta(own), _interval(own))
        for label, own in changes
        if own["a"] or own["b"]
    ]
    _print_filled([title, "A", "B", "change", "95 % interval"], rows)


def _print_ops(ops: list[dict[str, Any]]) -> None:
    """Those whose mean moved most, counting one that a side lacks as 0 there."""
    from simcore.units import format_time

    def moved_us(op: dict[str, Any]) -> float:
        mean = op["metrics"]["mean_us"]
        return float(abs((mean["b"] or 0) - (mean["a"] or 0)))

    rows = []
    for op in sorted(ops, key=moved_us, reverse=True)[:_MOST_OPS]:
        mean, *tails = op["metrics"].values()
        means = ("-" if mean[side] is None else format_time(mean[side]) for side in "ab")
        rows.append((op["name"], *means, _delta(mean), _interval(mean), *map(_delta, tails)))
    headers = ["Operation", "mean A", "mean B", "change", "95 % interval", "p50", "p95", "p99"]
    _print_filled(headers, rows)
    if len(ops) > len(rows):
        say(f"and {len(ops) - len(rows):,} more that moved less, in --json")


def _print_filled(headers: list[str], rows: Sequence[Sequence[str]]) -> None:
    """Leaves out a column with nothing in it."""
    if rows:
        columns = [column for column in zip(headers, *rows, strict=True) if any(column[1:])]
        kept, *cells = zip(*columns, strict=True)
        say()
        print_table(kept, cells, text_columns=1)


def _delta(change: dict[str, Any]) -> str:
    from simcore.analysis.comparison import percent

    return "-" if change["delta_pct"] is None else percent(change["delta_pct"], "+")


def _interval(change: dict[str, Any]) -> str:
    from simcore.analysis.comparison import percent

    bounds = (percent(bound, "+") for bound in change["ci95_pct"] or ())
    return " to ".join(bounds).replace(" % to", " to")
