"""The page of several runs, each against the first."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from string import ascii_uppercase
from typing import Any

import numpy as np

from simcore.analysis.comparison import (
    Comparison,
    compare_labelled,
    iteration_us,
    ranking_metric,
    setting_text,
)
from simcore.analysis.differences import pod_differences, why_unranked
from simcore.analysis.model_error import of_workload
from simcore.errors import CodedWarning
from simcore.reports import (
    changes,
    completion,
    critical_path,
    pod,
    provenance,
    throughput,
    timeline,
    traffic,
)
from simcore.reports.page import Page, Section, Table
from simcore.reports.theme import SERIES
from simcore.reports.words import number, sentence, share, short, time
from simcore.results.result import Result
from simcore.units import counted

LABELS = ascii_uppercase


def comparison_page(files: Sequence[tuple[str, Result]], *, labelled: bool = False) -> Page:
    """For each result, the name of its file too, or the user's label."""
    named = dict(zip(LABELS, files, strict=False))
    runs = {label: run for label, (_, run) in named.items()}
    comparisons = {
        label: compare_labelled(runs["A"], run, label)
        for label, run in runs.items()
        if label != "A"
    }
    documents = {label: comparison.document for label, comparison in comparisons.items()}
    by_tokens = ranking_metric(list(runs.values())) == "tokens_per_sec"

    def slowness(label: str) -> tuple[bool, float]:
        metrics = documents[label]["metrics"]
        figure = (
            -(metrics["tokens_per_sec"]["b"] or 0) if by_tokens else metrics["iteration_us"]["b"]
        )
        return runs[label].fits_hbm is False, figure or np.inf

    ranked = sorted(documents, key=slowness)
    best, drawn = ranked[0], {label: runs[label] for label in sorted(["A", *ranked][: len(SERIES)])}
    summary, headline, details, is_ranked = _verdict(runs, comparisons[best], best)
    names = {key: name for key, (name, _) in named.items()} if labelled else _names(named)
    figures = changes.figures(documents[best], best) if is_ranked else []
    if is_ranked and (labelled or len(runs) > 2) and (lead := _lead(runs, names, by_tokens)):
        headline, evidence, figures = lead
        details[:1] = evidence, summary
        summary = f"{headline}. {evidence}"
    if len(runs) > len(drawn):
        details.append(f"The charts show A and the {len(drawn) - 1} fastest others.")
    paths = {label: run.bottlenecks.critical_path_us for label, run in drawn.items()}
    if any(len(run.seeds) > 1 for run in runs.values()):
        details.append("Changes are between means over seeds. Other charts show the first seed.")
    pair = {label: runs[label] for label in ("A", best)}
    return Page(
        "comparison",
        f"{short(runs['A'].workload.name)} · {len(runs)} runs · baseline A is {short(files[0][0])}",
        summary,
        short(headline, 240),
        details,
        figures,
        list(_warnings(runs, documents)),
        [
            _differences(named, names, documents),
            changes.overall(documents, [label for label in drawn if label != "A"], best),
            *_pods(pair),
            throughput.section(drawn),
            completion.section(drawn),
            critical_path.section(paths),
            *(
                timeline.section(run, f"Timeline of {label}", pair.values())
                for label, run in pair.items()
            ),
            *_traffic(pair),
            changes.by_operation(documents[best], best),
            provenance.section(named),
        ],
    )


def _verdict(
    runs: dict[str, Result], comparison: Comparison, best: str
) -> tuple[str, str, list[str], bool]:
    """The sentence, its headline, the details under that, and whether it ranks the runs."""
    # A further run that does not fit is passed over. One that is unfairly fast spoils the ranking.
    rivals = {
        key: run for key, run in runs.items() if key in ("A", best) or run.fits_hbm is not False
    }
    if reason := why_unranked(rivals):
        headline = "The runs cannot be ranked"
        return f"{headline}: {reason}.", headline, [f"{sentence(reason)}."], False
    details = [comparison.evidence]
    if overfull := [key for key in runs if key not in rivals]:
        details.append(f"Not ranked, as the workload does not fit in HBM: {', '.join(overfull)}.")
    return comparison.document["summary"], comparison.headline, details, True


def _names(named: dict[str, tuple[str, Result]]) -> dict[str, str]:
    """A pod's name, with what tells it from its namesakes; failing that, the file's."""
    names = {}
    for key, (file, run) in named.items():
        others = [r for k, (_, r) in named.items() if k != key and r.pod.name == run.pod.name]
        apart = [pod_differences(run, other) for other in others]
        traits = {each[0]["field"]: setting_text(each[0]["a"]) for each in apart if each}
        settings = [f"{field}={value}" for field, value in sorted(traits.items())]
        names[key] = ", ".join(filter(None, [run.pod.name, *(settings if all(apart) else [file])]))
    return names


def _lead(
    runs: dict[str, Result], names: dict[str, str], by_tokens: bool
) -> tuple[str, str, list[tuple[str, str, str]]] | None:
    """The fastest against the runner-up: the headline, the evidence and the figures."""
    speeds = {}
    for key, run in runs.items():
        if run.fits_hbm is not False and all(each.iterations for each in run.seeds):
            each_seed = [
                (r.tokens_per_sec if by_tokens else iteration_us(r)) or 0 for r in run.seeds
            ]
            speeds[key] = fmean(each_seed)
    if len(order := sorted(speeds, key=speeds.__getitem__, reverse=by_tokens)) < 2:
        return None
    first, second = (f"{key} ({short(names[key])})" for key in order[:2])
    (low, high), error = sorted(speeds[key] for key in order[:2]), of_workload(runs["A"].workload)
    headline = f"{first} is the fastest"
    if error.blurs(low, high):
        headline += f", but cannot be told apart from {second}"
    gain = (
        f"gives {share(high - low, low)} more tokens/s"
        if by_tokens
        else f"takes {share(high - low, high)} less time"
    )
    write, unit = (number, "tokens/s") if by_tokens else (time, "an iteration")
    figures = [(f"{key}: {short(names[key], 40)}", write(speeds[key]), unit) for key in order[:4]]
    return headline, f"It {gain} than the runner-up, {second}. {error}", figures


def _warnings(runs: dict[str, Result], documents: changes.Documents) -> Iterator[CodedWarning]:
    for label, document in documents.items():
        for text in document["mismatches"]:
            yield CodedWarning("RUNS_MISMATCH", text, runs=["A", label])
    for warning in dict.fromkeys(warning for run in runs.values() for warning in run.warnings):
        labels = [label for label, run in runs.items() if warning in run.warnings]
        text = f"{', '.join(labels)}: {warning}"
        yield CodedWarning(warning.code, text, **warning.params | {"runs": labels})


def _rows_of(entries: list[dict[str, Any]]) -> list[tuple[str, ...]]:
    """Many of a runtime's parameters are one row: they say nothing to a buyer."""
    software = [entry for entry in entries if entry["field"].startswith("runtime.")]
    software = software if len(software) > 2 else []
    rows = [
        (short(entry["field"]), *(short(setting_text(entry[side]), 120) for side in "ab"))
        for entry in entries
        if entry not in software
    ]
    return rows + [("software", "its own costs", "other costs")] * bool(software)


def _differences(
    named: dict[str, tuple[str, Result]], names: dict[str, str], documents: changes.Documents
) -> Section:
    differing = {label: _rows_of(each["pod_differences"]) for label, each in documents.items()}
    fields = list(dict.fromkeys(row[0] for rows in differing.values() for row in rows))
    table = Table("What differs", ("Field", "In A", "In B"), differing["B"], 3, 60)
    if len(documents) > 1:
        changed = [
            (label, "; ".join(f"{field} {a} → {b}" for field, a, b in rows) or "nothing")
            for label, rows in differing.items()
        ]
        table = Table("What differs from A", (), changed, most=len(LABELS))
    finding = f"The runs differ in {', '.join(fields[:4])}"
    if len(fields) > 4:
        finding += f" and {counted(len(fields) - 4, 'more field')}"
    sides = [
        (f"{label}: {short(name)}", short(names[label]), run.bottlenecks.verdict)
        for label, (name, run) in named.items()
    ]
    return Section(
        "Runs",
        finding if fields else "The pods, modes and algorithms are the same",
        tables=[
            Table("What limits each", ("Run", "Pod", "Verdict"), sides, 3, len(LABELS)),
            table,
        ],
    )


def _pods(pair: dict[str, Result]) -> list[Section]:
    a, b = pair.values()
    if a.pod == b.pod and set(a.mapping) == set(b.mapping):
        return [pod.section(a.pod, a.mapping.gpus, f"Pod of {' and '.join(pair)}")]
    return [pod.section(run.pod, run.mapping.gpus, f"Pod of {key}") for key, run in pair.items()]


def _traffic(pair: dict[str, Result]) -> list[Section]:
    a, b = pair.values()
    if np.array_equal(a.bottlenecks.traffic_bytes, b.bottlenecks.traffic_bytes):
        return [traffic.section(a, f"Traffic of {' and '.join(pair)}")]
    return [traffic.section(run, f"Traffic of {label}") for label, run in pair.items()]
