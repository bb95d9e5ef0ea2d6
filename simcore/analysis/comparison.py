"""Two results side by side. `docs/studies.md` describes the document."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from simcore.analysis import differences
from simcore.analysis.intervals import Pairing, change
from simcore.errors import option
from simcore.results import statistics
from simcore.results.bottlenecks import LIMITS, START, UNFINISHED
from simcore.results.result import Result
from simcore.units import format_time

_TAILS = ("p50", "p95", "p99")
_OF_AN_OP = ("mean_us", *(f"{tail}_us" for tail in _TAILS))
METRICS = {
    "sim_time_us": "Simulated time",
    "iteration_us": "An iteration",
    "tokens_per_sec": "Tokens/s",
    **{f"completion_{tail}_us": f"Completion {tail}" for tail in _TAILS},
}
_MOST_NAMED = 3  # differing fields in the summary

_Figures = Sequence[dict[str, Any]]  # for each seed


class Comparison(NamedTuple):
    headline: str  # with `evidence`, the two halves of the document's summary
    evidence: str
    document: dict[str, Any]


def compare(a: Result, b: Result) -> dict[str, Any]:
    """How B differs from the baseline A: the document that `simrun compare` prints as JSON."""
    if not (isinstance(a, Result) and isinstance(b, Result)):
        raise TypeError("compare takes two Results, as from simulate and load_result")
    return compare_labelled(a, b, "B").document


def compare_labelled(a: Result, b: Result, label: str) -> Comparison:
    """`label` is what the sentences call the second result. The baseline is always A."""
    by_seed = [{run.seed: run for run in side.seeds} for side in (a, b)]
    pairing = Pairing.of(*map(list, by_seed))
    runs = [by_seed[0][seed] for seed in pairing.a], [by_seed[1][seed] for seed in pairing.b]

    jittered = [differences.has_jitter(side.workload) for side in (a, b)]
    between = partial(change, paired=pairing.paired, jittered=jittered)

    def changes(keys: Iterable[str], sides: Sequence[_Figures]) -> dict[str, Any]:
        return {
            key: between(*([figures.get(key) for figures in side] for side in sides))
            for key in keys
        }

    ops = [[_ops(run) for run in side] for side in runs]
    stated = {part for side in runs for run in side for part in run.bottlenecks.critical_path_ps}
    parts = {part: 0.0 for part in (*LIMITS, START, UNFINISHED) if part in stated}
    paths = [[parts | run.bottlenecks.critical_path_us for run in side] for side in runs]
    unequal = differences.mismatches(a, b, label)
    document = {
        "unranked": differences.why_unranked({"A": a, label: b}),
        "a": _side(a, runs[0]),
        "b": _side(b, runs[1]),
        "paired": pairing.paired,
        "metrics": changes(METRICS, [[_overall(run) for run in side] for side in runs]),
        "ops": [
            {
                "name": key[0],
                "type": key[1],
                "metrics": changes(
                    _OF_AN_OP, [[by_name.get(key, {}) for by_name in side] for side in ops]
                ),
            }
            for key in dict.fromkeys(key for side in ops for by_name in side for key in by_name)
        ],
        "critical_path_us": changes(list(parts), paths),
        "pod_differences": differences.pod_differences(a, b),
        "mismatches": [*unequal.values(), *_seed_mismatch(a, b, label, pairing, any(jittered))],
    }
    headline, evidence = _finding(a, b, label, document, any(jittered))
    if unequal:
        joint = "; the" if document["unranked"] else ", but the"
        evidence += f"{joint} runs also differ in {', '.join(unequal)}"
    return Comparison(headline, f"{evidence}.", {"summary": f"{headline}: {evidence}."} | document)


def _side(result: Result, compared: list[Result]) -> dict[str, Any]:
    return {
        "pod": result.pod.name,
        "software": result.software,
        "fits_hbm": result.fits_hbm,
        "workload": result.workload.name,
        "mode": result.mode,
        "engine": result.engine,
        "seeds": [run.seed for run in result.seeds],
        "seeds_compared": [run.seed for run in compared],
        "has_jitter": differences.has_jitter(result.workload),
        "until_us": result.until_ps and result.until_ps / 1e6,
        "verdict": compared[0].bottlenecks.verdict,
    }


def iteration_us(run: Result) -> float | None:
    """The mean time of the iterations that ended."""
    return int(run.iteration_end_ps.max()) / run.iterations / 1e6 if run.iterations else None


def _overall(run: Result) -> dict[str, float | None]:
    tails = (run.completion_us[tail] for tail in _TAILS)
    figures = run.sim_time_us, iteration_us(run), run.tokens_per_sec, *tails
    return dict(zip(METRICS, figures, strict=True))


def _ops(run: Result) -> dict[tuple[str, str], dict[str, Any]]:
    tails = statistics.percentiles_by_name(run.workload, run.timeline, run.completions_ps)
    return {
        (key := (op["name"], op["type"])): op | {f"{p}_us": tails[key][p] for p in _TAILS}
        for op in run.ops
    }


def _seed_mismatch(a: Result, b: Result, label: str, pairing: Pairing, jittered: bool) -> list[str]:
    ours, theirs = ([run.seed for run in side.seeds] for side in (a, b))
    if ours == theirs:
        return []
    if not jittered:
        effect = "Without jitter that changes no figure"
    elif pairing.paired:
        effect = f"Only what both have is compared: {span(pairing.a)}"
    elif min(len(ours), len(theirs)) > 1:
        effect = "They are compared unpaired, which widens the intervals"
    else:
        effect = "Part of each change is chance"
    return [f"The seeds differ: {span(ours)} in A, {span(theirs)} in {label}. {effect}."]


def span(seeds: list[int]) -> str:
    """A result's seeds are consecutive."""
    return f"seed {seeds[0]}" if len(seeds) == 1 else f"seeds {seeds[0]} to {seeds[-1]}"


def ranking_metric(runs: Sequence[Result]) -> str:
    """The simulated time says nothing of speed if it was given, or covers unequal work."""
    tokens = {run.workload.tokens for run in runs}
    if len(tokens) > 1 and all(tokens):
        return "tokens_per_sec"
    if any(run.until_ps for run in runs) or len({run.workload.repeat for run in runs}) > 1:
        return "iteration_us"
    return "sim_time_us"


def _finding(
    a: Result, b: Result, label: str, document: dict[str, Any], jittered: bool
) -> tuple[str, str]:
    """The claim, and the evidence or the reason for it."""
    figure = document["metrics"][metric := ranking_metric((a, b))]
    labels = {"a": "A", "b": label}
    name_a, name_b = (_name(side, labels[side], document) for side in labels)
    idle = " or ".join(labels[side] for side in labels if figure[side] is None)
    if document["unranked"] or idle:
        reason = document["unranked"] or f"no iteration ended in {idle}"
        return f"{name_b} cannot be ranked against {name_a}", reason
    delta, interval = figure["delta_pct"], figure["ci95_pct"]
    amount = "" if delta is None else f"{percent(abs(delta))} "
    if metric == "tokens_per_sec":
        claim = f"gives {amount}{'more' if figure['b'] > figure['a'] else 'fewer'} tokens/s than"
        evidence, unit = f"{figure['b']:,.0f} tokens/s against {figure['a']:,.0f}", "tokens/s"
    else:
        claim = f"is {amount}{'faster' if figure['b'] < figure['a'] else 'slower'} than"
        evidence, unit = f"{format_time(figure['b'])} against {format_time(figure['a'])}", "time"
        evidence += " an iteration" if metric == "iteration_us" else ""
    if interval and interval[0] < 0 < interval[1]:
        claim = "is not measurably faster or slower than"
    elif delta == 0:
        claim = "is as fast as"
    workload = f" on {a.workload.name}" if a.workload.name == b.workload.name else ""
    counts = [len(document[side]["seeds_compared"]) for side in "ab"]
    if interval and interval[0] < interval[1]:
        low, high = (percent(bound, "+") for bound in interval)
        seeds = f"{counts[0]} paired" if document["paired"] else f"{counts[0]} and {counts[1]}"
        evidence += f" (95 % confidence: {low} to {high} in {unit}, from {seeds} seeds)"
    elif not interval and jittered:
        cause = "one seed: " if min(counts) == 1 else ""
        evidence += f" ({cause}no confidence interval)"
    elif not jittered and min(counts) > 1:
        evidence += " (no confidence interval: without jitter all seeds are alike)"
    return f"{name_b} {claim} {name_a}{workload}", evidence


def _name(side: str, label: str, document: dict[str, Any]) -> str:
    """What sets a side apart, for a reader who has only the summary."""
    changed, traits = document["pod_differences"], []
    if document["a"]["pod"] != document["b"]["pod"]:
        changed = [entry for entry in changed if entry["field"] == "mode"]
        traits.append(document[side]["pod"])
    traits += [_setting(entry["field"], entry[side]) for entry in changed[:_MOST_NAMED]]
    if len(changed) > _MOST_NAMED:
        traits.append(f"and {len(changed) - _MOST_NAMED} more")
    return f"{label} ({', '.join(traits)})" if traits else label


def _setting(field: str, value: object) -> str:
    if field == "runtime":
        return "ideal" if value is None else "with software"
    if isinstance(value, list) and value:
        return f"1 {field.removesuffix('s')}" if len(value) == 1 else f"{len(value)} {field}"
    if value is None or isinstance(value, list | dict):
        return field if value else f"no {field}"
    return f"{field}={setting_text(value)}"


def setting_text(value: object) -> str:
    """A field's value, as an override of it is written."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {setting_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(setting_text, value))}]"
    return str(value).lower().removesuffix(".0")


def percent(value: float, sign: str = "") -> str:
    """With the digits to tell a small change from none. `sign` is "+" to show either sign."""
    if abs(value) < 1e-9:
        return "0 %"
    digits = ".1f" if abs(value) >= 10 else ".2f" if abs(value) >= 0.1 else ".2g"
    return f"{value:{sign},{digits}} %"


def delta_text(change: dict[str, Any]) -> str:
    """Empty if the change has no percentage."""
    return "" if change["delta_pct"] is None else percent(change["delta_pct"], "+")


def interval_text(change: dict[str, Any]) -> str:
    """Empty if the change has no confidence interval, or one without width."""
    if len(set(change["ci95_pct"] or ())) < 2:
        return ""
    low, high = (percent(bound, "+") for bound in change["ci95_pct"])
    return f"{low.removesuffix(' %')} to {high}"


def why_no_interval(document: dict[str, Any]) -> str:
    sides = document["a"], document["b"]
    if not any(side["has_jitter"] for side in sides):
        return (
            "the workload has no jitter, so all seeds give the same times. Give it "
            f"{option('jitter')}, such as 0.02 for 2 %"
        )
    if min(len(side["seeds_compared"]) for side in sides) < 2:
        return f"that takes several seeds a side, by {option('seeds')}"
    return "the seeds agree on the change, or the baseline is too noisy"


def moved_us(op: dict[str, Any]) -> float:
    """How far an operation's mean moved. A side that lacks the operation counts as 0."""
    mean = op["metrics"]["mean_us"]
    return float(abs((mean["b"] or 0) - (mean["a"] or 0)))
