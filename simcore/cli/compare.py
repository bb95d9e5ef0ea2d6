from collections.abc import Sequence
from typing import Any

import click

from simcore.cli import options
from simcore.cli.terminal import print_facts, print_json, print_table, say, warn

_MOST_OPS = 12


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
                f"{comparison.span(side['seeds'])}",
                "": side["verdict"],
            }
        )
    _print_differences(document["pod_differences"])
    metrics = document["metrics"]
    if all(metrics["iteration_us"][side] == metrics["sim_time_us"][side] for side in "ab"):
        del metrics["iteration_us"]
    _print_changes("Overall", metrics, comparison.METRICS)
    _print_changes("Critical path", document["critical_path_us"], {"hbm": "HBM"})
    _print_ops(document["ops"])
    if min(len(document[side]["seeds_compared"]) for side in "ab") > 1 and any(
        change["delta_pct"] is not None and not change["ci95_pct"] for change in metrics.values()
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
    rows = [(entry["field"], text(entry["a"]), text(entry["b"])) for entry in differences]
    print_table(["What differs", "A", "B"], rows, text_columns=1)


def _print_changes(title: str, changes: dict[str, dict[str, Any]], labels: dict[str, str]) -> None:
    """A key without a label stands for itself."""
    from simcore.analysis.comparison import delta_text, interval_text

    rows = []
    for key, change in changes.items():
        if change["a"] or change["b"]:
            figures = *_sides(key, change), delta_text(change) or "-", interval_text(change)
            rows.append((labels.get(key, key), *figures))
    _print_filled([title, "A", "B", "change", "95 % interval"], rows)


def _print_ops(ops: list[dict[str, Any]]) -> None:
    """The operations whose mean moved most."""
    from simcore.analysis.comparison import delta_text, interval_text, moved_us

    rows = []
    for op in sorted(ops, key=moved_us, reverse=True)[:_MOST_OPS]:
        mean = op["metrics"]["mean_us"]
        delta, *tails = (delta_text(change) or "-" for change in op["metrics"].values())
        rows.append((op["name"], *_sides("mean_us", mean), delta, interval_text(mean), *tails))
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


def _sides(key: str, change: dict[str, Any]) -> list[str]:
    from simcore.units import format_time

    write = "{:,.0f}".format if key == "tokens_per_sec" else format_time
    return ["-" if change[side] is None else write(change[side]) for side in "ab"]
