"""The page of a study, for someone who signs the order."""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from simcore.analysis.planning.plan import described
from simcore.analysis.study.study_json import Candidate, Cell, StudyDocument
from simcore.analysis.study.verdict import FIGURES, MEASURES, error_of
from simcore.errors import read_warnings
from simcore.reports.axes import legend
from simcore.reports.heatmap import Side, heatmap
from simcore.reports.page import Page, Section, Table
from simcore.reports.svg import Chart, is_narrow
from simcore.reports.theme import BLUE, GREY, ORANGE, TINT
from simcore.reports.words import NOTHING, compact, number, share, short, time
from simcore.results.bottlenecks import LIMITS
from simcore.units import counted

_MOST_DRAWN = 16


def study_page(study: StudyDocument) -> Page:
    measure = study.rank_by
    if measure == "target":
        measure = "price" if any(pod.scores["price"] for pod in study.pods) else "gpu"
    pods = sorted(study.pods, key=lambda pod: (pod.rank or np.inf, -(pod.scores[measure] or 0)))
    sections = []
    if any(pod.scores[measure] for pod in pods):
        sections.append(_ranking(study, pods, measure))
    ran = [index for index in range(len(study.jobs)) if any(pod.cells[index].rate for pod in pods)]
    sections += [_job(study, pods, index, measure) for index in ran]
    sections += [_scores(study, pods), *_heatmaps(study, measure)] if ran else []
    warnings = read_warnings({"warnings": study.warnings, "warning_codes": study.warning_codes})
    said = f"{counted(len(study.jobs), 'job')} on {counted(len(pods), 'pod')}"
    return Page(
        "study",
        said,
        study.verdict,
        short(study.verdict.removesuffix("."), 240),
        [text for text in (study.reason, study.rival) if text],
        _figures(study, measure),
        warnings,
        [*sections, *_not_run(study), _method(study)],
        title=study.title,
        changes=study.what_would_change,
    )


def _figures(study: StudyDocument, measure: str) -> list[tuple[str, str, str]]:
    if study.recommended is None:
        return []
    best, error = study.pods[study.recommended], error_of(study)
    gpus = counted(max(cell.gpus or 0 for cell in best.cells), "GPU")
    figures = [("Price", compact(best.cost), f"{study.currency}, for {gpus}")] if best.cost else []
    if watts := max(cell.watts or 0 for cell in best.cells):
        figures.append(("Power", f"{number(watts / 1e3)} kW", f"for {gpus}"))
    if study.runner_up is not None and study.rank_by != "target":
        lead = (best.scores[measure] or 0) / (study.pods[study.runner_up].scores[measure] or 1) - 1
        figures.append(("Lead", share(lead), f"more {MEASURES[measure]} than the runner-up"))
    return [
        *figures,
        ("Model's error", f"{error.median_pct:g}%", f"median; P90 {error.p90_pct:g}%"),
    ]


def _percent(value: float | None) -> str:
    return NOTHING if value is None else share(value)


def _ranking(study: StudyDocument, pods: list[Candidate], measure: str) -> Section:
    drawn = [pod for pod in pods if pod.scores[measure]][:_MOST_DRAWN]
    error = error_of(study).median_pct / 100

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for row, pod in enumerate(drawn):
            colour = ORANGE if pod.rank == 1 else BLUE if pod.rank else GREY
            axes.barh(row, pod.scores[measure] or 0, 0.3, color=colour)
            name = short(pod.label, 36 if is_narrow(figure) else 80)
            axes.text(0, row - 0.2, f"{name}: {_percent(pod.scores[measure])}", va="bottom")
        axes.axvspan(1 / (1 + error), 1, color=TINT, zorder=0, label="within the model's error")
        axes.set(yticks=[], ylim=(len(drawn) - 0.6, -0.8), xlim=(0, 1.02))
        axes.spines["left"].set_visible(False)
        axes.grid(False)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_xlabel(f"throughput {MEASURES[measure]}")
        legend(figure)

    shown = [name for name in FIGURES if any(pod.scores[name] for pod in pods)]
    priced = any(pod.cost for pod in pods)
    rows = [
        (
            pod.label,
            f"{pod.rank}{', tie' * pod.ties_with_best}" if pod.rank else NOTHING,
            *[number(pod.cost)] * priced,
            *(_percent(pod.scores[name]) for name in shown),
        )
        for pod in pods
    ]
    titles = [*[study.currency] * priced, *(f"By {name}".replace("gpu", "GPU") for name in shown)]
    least = min(pod.scores[measure] or 1 for pod in pods)
    finding = f"The pods give from {share(least)} to 100% of the best"
    if least == 1:
        finding = "One pod is ranked" if len(drawn) == 1 else "The pods give the same"
    note = (
        "Throughput is a geometric mean over the jobs, and the best pod has 100 %. A pod on which "
        "a job does not run or misses its target has no rank."
    )
    chart = Chart(f"Each pod's throughput {MEASURES[measure]}", 110 + 40 * len(drawn), draw)
    table = Table("Every pod", ("Pod", "Rank", *titles), rows, most=60)
    return Section("Ranking", short(finding, 160), note, chart, [table])


def _job(study: StudyDocument, pods: list[Candidate], index: int, measure: str) -> Section:
    job, figure = study.jobs[index], FIGURES[measure]
    ran = [(pod, pod.cells[index]) for pod in pods if pod.cells[index].rate]
    ran.sort(key=lambda pair: -(getattr(pair[1], figure) or 0))
    rate = f"{job.unit.capitalize()}/s"
    columns: dict[str, Callable[[Cell], str | None]] = {
        "Best layout": lambda c: (
            (c.layout and described({"layout": c.layout, "prefill": c.prefill})) or None
        ),
        "Limit": lambda c: LIMITS[c.limit][0] if c.limit in LIMITS else None,
        "Target": lambda c: {True: "met", False: "missed", None: None}[c.meets_target],
        "GPUs": lambda c: number(c.gpus),
        "Step or token": lambda c: time(c.time_us),
        rate: lambda c: number(c.rate),
        f"Per million {study.currency}": lambda c: _scaled(c.rate_per_cost, 1e6),
        "Per kW": lambda c: _scaled(c.rate_per_watt, 1e3),
    }
    columns = {title: of for title, of in columns.items() if any(of(cell) for _, cell in ran)}
    rows = [(pod.label, *(of(cell) or NOTHING for of in columns.values())) for pod, cell in ran]
    texts = 1 + sum(title in columns for title in ("Best layout", "Limit", "Target"))
    best, cell = ran[0]
    finding = (
        f"{best.label} gives the most {MEASURES[measure]}, at {number(cell.rate)} {job.unit}/s"
    )
    note = f"Its target is {job.target}." if job.target else ""
    table = Table("The best first", ("Pod", *columns), rows, texts, 60)
    return Section(short(job.label, 40), short(finding, 160), note, tables=[table])


def _scaled(value: float | None, factor: float) -> str | None:
    return None if value is None else number(value * factor)


def _in_per_cent(axis: Axis) -> None:
    axis.set_major_formatter(PercentFormatter(1))


def _scores(study: StudyDocument, pods: list[Candidate]) -> Section:
    drawn, jobs = pods[:_MOST_DRAWN], [job.label for job in study.jobs]
    values = np.array([[cell.fabric_score for cell in pod.cells] for pod in drawn], float)
    sides = Side.of("", [pod.label for pod in drawn]), Side("", jobs, {})
    cells = [
        (cell.fabric_score, pod.label, job, cell.inside_share)
        for pod in pods
        for job, cell in zip(jobs, pod.cells, strict=True)
        if cell.fabric_score is not None
    ]
    cells.sort(key=lambda entry: entry[0])
    rows = [(pod, job, share(score), _percent(inside)) for score, pod, job, inside in cells]
    score, pod_label, job_label, _ = cells[0]
    return Section(
        "Scale-up score",
        short(
            f"Bandwidth costs {job_label} the most on {pod_label}: {1 - score:.0%} of a step", 200
        ),
        "The score is the step on links and NICs of unlimited bandwidth, over the real step in the "
        "same layout: at 100 % more bandwidth buys nothing. Inside is the share of the bytes that "
        "stay in the scale-up domain.",
        heatmap("The score of each job on each pod", sides, values, "{:.0%}".format, _in_per_cent),
        [Table("The lowest scores first", ("Pod", "Job", "Score", "Inside"), rows, 2, 12)],
    )


def _heatmaps(study: StudyDocument, measure: str) -> Iterator[Section]:
    """Over further fields, a cell shows its best pod."""
    for family in dict.fromkeys(pod.family for pod in study.pods):
        pods = [pod for pod in study.pods if pod.family == family and pod.scores[measure]]
        varied = list(pods[0].values) if pods else []
        fields = study.heatmap or varied[:2]
        if len(fields) < 2 or not set(fields) <= set(varied):
            continue
        down, across = (Side.of(field, [pod.values[field] for pod in pods]) for field in fields)
        pods.sort(key=lambda pod: pod.scores[measure] or 0)
        best = {
            (down.place(p.values[fields[0]]), across.place(p.values[fields[1]])): p for p in pods
        }
        values = np.full((len(down.labels), len(across.labels)), np.nan)
        for place, pod in best.items():
            values[place] = pod.scores[measure]
        rows = [
            (
                pod.label,
                _percent(pod.scores[measure]),
                share(min(c.fabric_score or 0 for c in pod.cells)),
            )
            for pod in sorted(best.values(), key=lambda pod: -(pod.scores[measure] or 0))
        ]
        about = f"Throughput {MEASURES[measure]} by {short(' and '.join(fields))}"
        framed = next((place for place, pod in best.items() if pod.rank == 1), None)
        yield Section(
            short(family, 40),
            short(f"Its best variant is {pods[-1].label}", 160),
            f"{about}, against the best of all pods. A cell shows its best variant.",
            heatmap(about, (down, across), values, "{:.1%}".format, _in_per_cent, framed),
            [Table("The cells, best first", ("Pod", "Of the best", "Lowest score"), rows, most=12)],
        )


def _not_run(study: StudyDocument) -> Iterator[Section]:
    rows = [
        (pod.label, job.label, error.message, error.remediation)
        for pod in study.pods
        for job, cell in zip(study.jobs, pod.cells, strict=True)
        for error in cell.errors[:1]
    ]
    if rows:
        table = Table("By pod", ("Pod", "Job", "Cause", "Fix"), rows, 4)
        yield Section("Not run", f"{counted(len(rows), 'point')} did not run", tables=[table])


def _method(study: StudyDocument) -> Section:
    rows = [
        (
            job.label,
            job.model_error["kind"],
            f"{job.weight:g}",
            *(f"{job.model_error[key]:g}%" for key in ("median_pct", "p90_pct")),
        )
        for job in study.jobs
    ]
    note = (
        "Each model has the best layout that was found for it on each pod. Prices and watts are "
        "the study's own. The errors are those on NVIDIA's systems: hardware that nobody has "
        "measured may be further off."
    )
    table = Table(
        "The model against measurements",
        ("Job", "Held against", "Weight", "Median", "P90"),
        rows,
        2,
    )
    finding = f"Pods within {error_of(study).median_pct:g}% of each other cannot be told apart"
    return Section("How sure", finding, note, tables=[table])
