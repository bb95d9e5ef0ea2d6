"""Ranks a study's pods, and says why, how surely, and what would change the answer."""

import math
from collections.abc import Iterator

from simcore.analysis.model_error import ModelError
from simcore.analysis.study.study_json import Candidate, StudyDocument
from simcore.analysis.sweep.ranking import Target
from simcore.units import counted

FIGURES = {"price": "rate_per_cost", "power": "rate_per_watt", "gpu": "rate_per_gpu"}
MEASURES = {"price": "for the money", "power": "for each watt", "gpu": "for each GPU"}

_NOTABLE = 0.0005  # a smaller change would show as none
_DIGITS = 9  # of a score: machines differ in the last ones of a logarithm


def judge(study: StudyDocument) -> None:
    """Fills in the scores, the ranks and the sentences."""
    for measure, figure in FIGURES.items():
        means = [_mean(study, pod, figure) for pod in study.pods]
        best = max(filter(None, means), default=1)
        for pod, mean in zip(study.pods, means, strict=True):
            pod.scores[measure] = mean and round(mean / best, _DIGITS)
    errors = [ModelError(**job.model_error) for job in study.jobs]
    study.certainty = " ".join(map(str, dict.fromkeys(errors)))
    if len({pod.software == "ideal" for pod in study.pods}) > 1:
        study.verdict = "The pods cannot be ranked: some are ideal, and others pay for software."
        return
    if not (ranked := _ranked(study)):
        study.verdict, study.reason = _why_none(study)
        return
    for rank, pod in enumerate(ranked, 1):
        pod.rank = rank
    first, *others = ranked
    study.recommended = study.pods.index(first)
    error = error_of(study)
    if study.rank_by == "target":
        _judge_by_target(study, first, others, error)
    else:
        _judge_by_score(study, first, others, error)
    study.runner_up = study.pods.index(others[0]) if others else None
    study.what_would_change = list(_changes(study, first, others, error))


def error_of(study: StudyDocument) -> ModelError:
    """The jobs' errors, by their weights."""
    total = math.fsum(job.weight for job in study.jobs)
    errors = [(job.weight, ModelError(**job.model_error)) for job in study.jobs]
    median = round(math.fsum(weight * each.median_pct for weight, each in errors) / total, 1)
    p90 = round(math.fsum(weight * each.p90_pct for weight, each in errors) / total, 1)
    return ModelError("jobs of these kinds", median, p90)


def _mean(study: StudyDocument, pod: Candidate, figure: str) -> float | None:
    """Geometric, so that no job counts for more because its tokens are cheap."""
    values = [getattr(cell, figure) for cell in pod.cells]
    if not all(values):
        return None
    logs = (job.weight * math.log(value) for job, value in zip(study.jobs, values, strict=True))
    return math.exp(math.fsum(logs) / math.fsum(job.weight for job in study.jobs))


def _outlay(pod: Candidate) -> float:
    """Without prices, the GPUs."""
    return pod.cost or max(cell.gpus or 0 for cell in pod.cells)


def _ranked(study: StudyDocument) -> list[Candidate]:
    """Those on which every job runs and meets its target."""
    able = [
        pod
        for pod in study.pods
        if pod.scores["gpu"] and all(cell.meets_target is not False for cell in pod.cells)
    ]
    if study.rank_by == "target":
        return sorted(able, key=lambda pod: (_outlay(pod), -(pod.scores["gpu"] or 0)))
    able = [pod for pod in able if pod.scores[study.rank_by]]
    return sorted(able, key=lambda pod: (-(pod.scores[study.rank_by] or 0), _outlay(pod)))


def _why_none(study: StudyDocument) -> tuple[str, str]:
    for index, job in enumerate(study.jobs):
        cells = [(pod.cells[index], pod) for pod in study.pods]
        if not (ran := [pair for pair in cells if pair[0].rate]):
            error = cells[0][0].errors[0]
            return (
                f"{job.label} runs on no pod as asked.",
                f"{error.message} {error.remediation}".strip(),
            )
        if all(cell.meets_target is False for cell, _ in ran):
            cell, pod = max(ran, key=lambda pair: pair[0].rate or 0)
            nearest = f"The fastest is {pod.label}, with {cell.rate:,.0f} {job.unit}/s."
            return f"No pod meets the target of {job.label}, {job.target}.", nearest
    return "No one pod runs every job and meets every target.", "Each job has some pod that does."


def _judge_by_score(
    study: StudyDocument, first: Candidate, others: list[Candidate], error: ModelError
) -> None:
    measure, score = MEASURES[study.rank_by], first.scores[study.rank_by] or 1
    study.verdict = f"{first.label} gives the most {measure}."
    study.reason = _reason(study, first, others)
    if not others:
        study.rival = "No other pod runs every job and meets every target." * (len(study.pods) > 1)
        return
    for pod in others:
        pod.ties_with_best = error.blurs(score, pod.scores[study.rank_by] or 0)
    short = 1 - (others[0].scores[study.rank_by] or 0) / score
    study.rival = f"The runner-up is {others[0].label}, with {short:.1%} less {measure}."
    if ties := [pod.label for pod in others if pod.ties_with_best]:
        rivals = ties[0] if len(ties) == 1 else counted(len(ties), "other pod")
        study.verdict = f"{study.verdict[:-1]}, but cannot be told apart from {rivals}."
        study.rival += f" That is within the model's error of {error.median_pct:g}%."
    else:
        study.rival += f" The model's error is {error.median_pct:g}% in the median, and "
        study.rival += f"{error.p90_pct:g}% at P90."


def _judge_by_target(
    study: StudyDocument, first: Candidate, others: list[Candidate], error: ModelError
) -> None:
    def outlay(pod: Candidate) -> str:
        return f"{_outlay(pod):,.0f} {study.currency if pod.cost else 'GPUs'}"

    cheapest = "cheapest" if first.cost else "smallest"
    study.verdict = f"{first.label} is the {cheapest} pod that meets every target."
    margin = min(_margins(study, first))
    study.reason = (
        f"It takes {outlay(first)}, and has {margin - 1:.1%} to spare on its tightest job."
    )
    if error.blurs(margin, 1):
        study.reason += (
            f" That is within the model's error of {error.median_pct:g}%, so it may miss."
        )
    study.rival = "No other pod meets every target."
    if others:
        study.rival = f"The runner-up is {others[0].label}, for {outlay(others[0])}."


def _margins(study: StudyDocument, pod: Candidate) -> Iterator[float]:
    """How many times as fast as its target each job is."""
    for job, cell in zip(study.jobs, pod.cells, strict=True):
        if job.target and cell.rate and cell.time_us:
            target = Target.parse(job.target)
            yield (
                target.amount / cell.time_us if target.kind == "time" else cell.rate / target.amount
            )


def _leaders(study: StudyDocument, figure: str) -> list[Candidate]:
    """The best pod for each job alone."""
    return [
        max(study.pods, key=lambda pod: getattr(pod.cells[index], figure) or 0)
        for index in range(len(study.jobs))
    ]


def _reason(study: StudyDocument, first: Candidate, others: list[Candidate]) -> str:
    """Against the best of another kind of pod, since variants of one differ little."""
    sentences = []
    if rival := _rival(first, others) or next(iter(others), None):
        speed = (first.scores["gpu"] or 1) / (rival.scores["gpu"] or 1)
        text = f"Against {rival.label}, each of its GPUs does {_change(speed)} work"
        if study.rank_by != "gpu":
            gain = (first.scores[study.rank_by] or 1) / (rival.scores[study.rank_by] or 1)
            text += (
                f" for {_change(speed / gain)} {'money' if study.rank_by == 'price' else 'power'}"
            )
        sentences.append(f"{text}.")
    saving = 1 - min(cell.fabric_score or 0 for cell in first.cells)
    sentences.append(f"Unlimited bandwidth would save it at most {saving:.0%} of a step.")
    return " ".join(sentences)


def _change(ratio: float) -> str:
    if abs(ratio - 1) < 0.005:
        return "as much"
    return f"{abs(ratio - 1):.0%} {'more' if ratio > 1 else 'less'}"


def _rival(first: Candidate, others: list[Candidate]) -> Candidate | None:
    return next((pod for pod in others if pod.family != first.family), None)


def _changes(
    study: StudyDocument, first: Candidate, others: list[Candidate], error: ModelError
) -> Iterator[str]:
    rank_by = "price" if study.rank_by == "target" else study.rank_by
    # A variant of the same pod has the same GPUs, so their price would move both.
    rival = _rival(first, others)
    for pod in {id(pod): pod for pod in (*others[:1], rival) if pod}.values():
        if rank_by == "price" and pod.cost and first.cost:
            cut = 1 - (pod.scores["price"] or 0) / (first.scores["price"] or 1)
            cut = 1 - first.cost / pod.cost if study.rank_by == "target" else cut
            text = f"{pod.label} wins if it costs {cut:.1%} less"
            if pod is rival and cut < (pod.gpu_cost_share or 0):
                text += f", as with GPUs that cost {cut / (pod.gpu_cost_share or 1):.0%} less"
            if cut >= _NOTABLE:
                yield f"{text}."
    if study.rank_by == "target":
        for pod in study.pods:
            if pod.scores["gpu"] and not pod.rank and _outlay(pod) < _outlay(first):
                margin = min(_margins(study, pod))
                if margin * (1 + error.p90_pct / 100) >= 1:
                    yield f"{pod.label} costs less, and meets targets {1 - margin:.1%} lower."
    for measure in ("price", "power"):
        leader = max((first, *others), key=lambda pod: pod.scores[measure] or 0)
        if leader is not first and measure != study.rank_by:
            more = (leader.scores[measure] or 0) / (first.scores[measure] or 1) - 1
            yield f"{leader.label} gives {more:.1%} more {MEASURES[measure]}."
    if study.rank_by == "target":
        return
    for index, leader in enumerate(_leaders(study, figure := FIGURES[rank_by])):
        theirs, ours = (getattr(pod.cells[index], figure) for pod in (leader, first))
        if not error.blurs(theirs, ours):
            label = study.jobs[index].label
            yield f"If only {label} counts, {leader.label} wins, by {theirs / ours - 1:.1%}."
