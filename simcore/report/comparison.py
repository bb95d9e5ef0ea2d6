"""The page of several runs, each against the first."""

from collections.abc import Iterator, Sequence
from string import ascii_uppercase

import numpy as np

from simcore.analysis.comparison import Comparison, compare_labelled, ranking_metric, setting_text
from simcore.analysis.differences import why_unranked
from simcore.errors import CodedWarning
from simcore.report import (
    changes,
    completion,
    critical_path,
    pod,
    provenance,
    throughput,
    timeline,
    traffic,
)
from simcore.report.page import Page, Section, Table
from simcore.report.theme import SERIES
from simcore.report.words import sentence, short
from simcore.results.result import Result
from simcore.units import counted

LABELS = ascii_uppercase


def comparison_page(files: Sequence[tuple[str, Result]]) -> Page:
    """For each result, the name of its file too."""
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
        changes.figures(documents[best], best) if is_ranked else [],
        list(_warnings(runs, documents)),
        [
            _differences(named, documents),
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
    if len(rivals) > 2:
        details.append(f"{best} is the fastest of the {len(rivals) - 1} compared with A.")
    if overfull := [key for key in runs if key not in rivals]:
        details.append(f"Not ranked, as the workload does not fit in HBM: {', '.join(overfull)}.")
    return comparison.document["summary"], comparison.headline, details, True


def _warnings(runs: dict[str, Result], documents: changes.Documents) -> Iterator[CodedWarning]:
    for label, document in documents.items():
        for text in document["mismatches"]:
            yield CodedWarning("RUNS_MISMATCH", text, runs=["A", label])
    for warning in dict.fromkeys(warning for run in runs.values() for warning in run.warnings):
        labels = [label for label, run in runs.items() if warning in run.warnings]
        text = f"{', '.join(labels)}: {warning}"
        yield CodedWarning(warning.code, text, **warning.params | {"runs": labels})


def _differences(named: dict[str, tuple[str, Result]], documents: changes.Documents) -> Section:
    differing = {
        label: [
            (short(entry["field"]), *(short(setting_text(entry[side]), 120) for side in "ab"))
            for entry in document["pod_differences"]
        ]
        for label, document in documents.items()
    }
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
        (f"{label}: {short(name)}", short(run.pod.name), run.bottlenecks.verdict)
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
