"""Two results side by side. `docs/studies.md` describes the document."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from simcore.analysis import differences
from simcore.analysis.intervals import Pairing, change
from simcore.results import statistics
from simcore.results.bottlenecks import LIMITS, UNFINISHED
from simcore.results.result import Result
from simcore.units import format_time

_TAILS = ("p50", "p95", "p99")
_OF_AN_OP = ("mean_us", *(f"{tail}_us" for tail in _TAILS))
_METRICS = (
    *("sim_time_us", "iteration_us", "tokens_per_sec"),
    *(f"completion_{tail}_us" for tail in _TAILS),
)
_MOST_NAMED = 3  # differing fields in the summary

_Figures = Sequence[dict[str, Any]]  # for each seed


def compare(a: Result, b: Result) -> dict[str, Any]:
    """How B differs from the baseline A: the document that `simrun compare --json` prints."""
    if not (isinstance(a, Result) and isinstance(b, Result)):
        raise TypeError("compare takes two Results, as from simulate and load_result")
    by_seed = [{run.seed: run for run in side.seeds} for side in (a, b)]
    pairing = Pairing.of(*map(list, by_seed))
    runs = [by_seed[0][seed] for seed in pairing.a], [by_seed[1][seed] for seed in pairing.b]

    jittered = [differences.has_jitter(side.workload) for side in (a, b)]
    between = partial(change, paired=pairing.paired, jittered=jittered)

    def changes(keys: Sequence[str], sides: Sequence[_Figures]) -> dict[str, Any]:
        return {key: between(*([own.get(key) for own in side] for side in sides)) for key in keys}

    ops = [[_ops(run) for run in side] for side in runs]
    paths = [
        [run.bottlenecks.critical_path_us if run.bottlenecks else {} for run in side]
        for side in runs
    ]
    unequal = differences.mismatches(a, b)
    document = {
        "unranked": differences.why_unranked({"A": a, "B": b}),
        "a": _side(a, runs[0]),
        "b": _side(b, runs[1]),
        "paired": pairing.paired,
        "metrics": changes(_METRICS, [[_overall(run) for run in side] for side in runs]),
        "ops": [
            {
                "name": key[0],
                "type": key[1],
                "metrics": changes(_OF_AN_OP, [[own.get(key, {}) for own in side] for side in ops]),
            }
            for key in dict.fromkeys(key for side in ops for own in side for key in own)
        ],
        "critical_path_us": changes([*LIMITS, UNFINISHED], paths),
        "pod_differences": differences.pod_differences(a, b),
        "mismatches": [*unequal.values(), *_seed_mismatch(a, b, pairing, any(jittered))],
    }
    joint = "; the" if document["unranked"] else ", but the"
    caveat = f"{joint} runs also differ in {', '.join(unequal)}" if unequal else ""
    return {"summary": f"{_finding(a, b, document, any(jittered))}{caveat}."} | document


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
        "until_us": result.until_ps and result.until_ps / 1e6,
        "verdict": compared[0].bottlenecks.verdict if compared[0].bottlenecks else None,
    }


def _overall(run: Result) -> dict[str, float | None]:
    each_us = int(run.iteration_end_ps.max()) / run.iterations / 1e6 if run.iterations else None
    tails = (run.completion_us[tail] for tail in _TAILS)
    return dict(zip(_METRICS, (run.sim_time_us, each_us, run.tokens_per_sec, *tails), strict=True))


def _ops(run: Result) -> dict[tuple[str, str], dict[str, Any]]:
    tails = statistics.percentiles_by_name(run.workload, run.timeline, run.completions_ps)
    return {
        (key := (op["name"], op["type"])): op | {f"{p}_us": tails[key][p] for p in _TAILS}
        for op in run.ops
    }


def _seed_mismatch(a: Result, b: Result, pairing: Pairing, jittered: bool) -> list[str]:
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
    return [f"The seeds differ: {span(ours)} in A, {span(theirs)} in B. {effect}."]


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


def _finding(a: Result, b: Result, document: dict[str, Any], jittered: bool) -> str:
    figure = document["metrics"][metric := ranking_metric((a, b))]
    name_a, name_b = (_name(side, document) for side in "ab")
    if document["unranked"]:
        return f"{name_b} cannot be ranked against {name_a}: {document['unranked']}"
    if idle := " or ".join(side.upper() for side in "ab" if figure[side] is None):
        return f"{name_b} cannot be ranked against {name_a}: no iteration ended in {idle}"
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
    workload = f" on {a.workload.name}" * (a.workload.name == b.workload.name)
    counts = [len(document[side]["seeds_compared"]) for side in "ab"]
    if interval and interval[0] < interval[1]:
        low, high = (percent(bound, "+") for bound in interval)
        seeds = f"{counts[0]} paired" if document["paired"] else f"{counts[0]} and {counts[1]}"
        evidence += f" (95 % confidence: {low} to {high} in {unit}, from {seeds} seeds)"
    elif not interval and jittered:
        evidence += f" ({'one seed: ' * (min(counts) == 1)}no confidence interval)"
    return f"{name_b} {claim} {name_a}{workload}: {evidence}"


def _name(side: str, document: dict[str, Any]) -> str:
    """What sets a side apart, for a reader who has only the summary."""
    differences = document["pod_differences"]
    if document["a"]["pod"] != document["b"]["pod"]:
        differences = [each for each in differences if each["field"] == "mode"]
        labels = [document[side]["pod"]]
    else:
        labels = []
    labels += [_setting(each["field"], each[side]) for each in differences[:_MOST_NAMED]]
    labels += [f"and {len(differences) - _MOST_NAMED} more"] * (len(differences) > _MOST_NAMED)
    return side.upper() + f" ({', '.join(labels)})" * bool(labels)


def _setting(field: str, value: object) -> str:
    if field == "runtime":
        return "ideal" if value is None else "with software"
    if value is None or isinstance(value, list | dict):
        count = f"{len(value)} " if isinstance(value, list) and value else ""
        return f"{count}{field.removesuffix('s' * (count == '1 '))}" if value else f"no {field}"
    return f"{field}={setting_text(value)}"


def setting_text(value: object) -> str:
    """A field's value, as `--set` takes it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {setting_text(own)}" for key, own in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(setting_text, value))}]"
    return str(value).lower().removesuffix(".0")


def percent(value: float, sign: str = "") -> str:
    """With the digits to tell a small change from none. `sign` is "+" to show either sign."""
    if abs(value) < 1e-9:
        return "0 %"
    digits = ".1f" if abs(value) >= 10 else ".2f" if abs(value) >= 0.1 else ".2g"
    return f"{value:{sign},{digits}} %"
