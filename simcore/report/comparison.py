"""The page of several runs, each against the first."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np

from simcore.analysis.comparison import compare, ranking_metric, setting_text
from simcore.analysis.differences import why_unranked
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
from simcore.report.run import UNRECORDED
from simcore.report.theme import SERIES
from simcore.report.words import NOTHING, plural, sentence, short
from simcore.results.result import Result

LABELS = ascii_uppercase

_EVIDENCE = re.compile(r": (?=\S+ \S+ against |no iteration ended)")


def comparison_page(files: Sequence[tuple[str, Result]]) -> Page:
    """For each result, the name of its file too."""
    named = dict(zip(LABELS, files, strict=False))
    runs = {label: run for label, (_, run) in named.items()}
    documents = {label: compare(runs["A"], run) for label, run in runs.items() if label != "A"}
    by_tokens = ranking_metric(list(runs.values())) == "tokens_per_sec"

    def slowness(label: str) -> tuple[bool, float]:
        metrics = documents[label]["metrics"]
        figure = (
            -(metrics["tokens_per_sec"]["b"] or 0) if by_tokens else metrics["iteration_us"]["b"]
        )
        return runs[label].fits_hbm is False, figure or np.inf

    ranked = sorted(documents, key=slowness)
    best, drawn = ranked[0], {label: runs[label] for label in sorted(["A", *ranked][: len(SERIES)])}
    summary, headline, details, is_ranked = _verdict(runs, documents[best], best)
    if len(runs) > len(drawn):
        details.append(f"The charts show A and the {len(drawn) - 1} fastest others.")
    warnings = [
        _relabelled(text, key) for key, own in documents.items() for text in own["mismatches"]
    ]
    for text in dict.fromkeys(text for run in runs.values() for text in run.warnings):
        warnings.append(f"{', '.join(key for key in runs if text in runs[key].warnings)}: {text}")
    warnings += [f"{label} {UNRECORDED}" for label, run in runs.items() if not run.bottlenecks]
    paths = {key: run.bottlenecks.critical_path_us for key, run in drawn.items() if run.bottlenecks}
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
        warnings,
        [
            _differences(named, documents),
            changes.overall(documents, [label for label in drawn if label != "A"], best),
            *_pods(pair),
            throughput.section(drawn),
            completion.section(drawn),
            *([critical_path.section(paths)] if "A" in paths and len(paths) > 1 else []),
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
    runs: dict[str, Result], document: dict[str, Any], best: str
) -> tuple[str, str, list[str], bool]:
    """The sentence, its headline, the details under that, and whether it ranks the runs."""
    # A further run that does not fit is passed over. One that is unfairly fast spoils the ranking.
    rivals = {
        key: run for key, run in runs.items() if key in ("A", best) or run.fits_hbm is not False
    }
    if reason := why_unranked(rivals):
        headline = "The runs cannot be ranked"
        return f"{headline}: {reason}.", headline, [f"{sentence(reason)}."], False
    summary = best + _relabelled(document["summary"][1:], best)
    headline, *details = _EVIDENCE.split(summary, maxsplit=1)
    if len(rivals) > 2:
        details.append(f"{best} is the fastest of the {len(rivals) - 1} compared with A.")
    if overfull := [key for key in runs if key not in rivals]:
        details.append(f"Not ranked, as the workload does not fit in HBM: {', '.join(overfull)}.")
    return summary, headline, details, True


def _relabelled(text: str, label: str) -> str:
    """`compare` calls every second run B."""
    return re.sub(r"\b(in|in A or) B\b", rf"\1 {label}", text)


def _differences(named: dict[str, tuple[str, Result]], documents: changes.Documents) -> Section:
    differing = {
        label: [
            (short(each["field"]), *(short(setting_text(each[side]), 120) for side in "ab"))
            for each in document["pod_differences"]
        ]
        for label, document in documents.items()
    }
    fields = list(dict.fromkeys(row[0] for own in differing.values() for row in own))
    table = Table("What differs", ("Field", "In A", "In B"), differing["B"], 3, 60)
    if len(documents) > 1:
        changed = [
            (label, "; ".join(f"{field} {a} → {b}" for field, a, b in own) or "nothing")
            for label, own in differing.items()
        ]
        table = Table("What differs from A", (), changed, most=len(LABELS))
    finding = f"The runs differ in {', '.join(fields[:4])}"
    finding += f" and {plural(len(fields) - 4, 'more field')}" * (len(fields) > 4)
    sides = [
        (
            f"{label}: {short(name)}",
            short(run.pod.name),
            run.bottlenecks.verdict if run.bottlenecks else NOTHING,
        )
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
    found = {label: run.bottlenecks for label, run in pair.items() if run.bottlenecks}
    matrices = [own.traffic_bytes for own in found.values()]
    if len(found) == 2 and np.array_equal(matrices[0], matrices[1]):
        return [traffic.section(found["A"], pair["A"].pod, f"Traffic of {' and '.join(pair)}")]
    return [traffic.section(own, pair[key].pod, f"Traffic of {key}") for key, own in found.items()]
