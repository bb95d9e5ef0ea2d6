"""Simulates the front of throughput against speed, and the best point under the limits."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, NamedTuple

from simcore.analysis.planning.candidates import Candidate, Found, candidate, front_of
from simcore.analysis.planning.deployments import Deployment, Figures, Service, deployments
from simcore.analysis.planning.runs import Runs
from simcore.analysis.planning.serving_estimates import Pools
from simcore.analysis.planning.space import Space, layout_of

_FRONT_POINTS = 12  # that are simulated in one round
_DOUBT = 1.15  # a deployment whose estimates come this near the front stays in the search
_MOST_ROUNDS = 40


class _Point(NamedTuple):
    deployment: Deployment
    batch: int
    figures: Figures

    @property
    def is_simulated(self) -> bool:
        prefill = self.deployment.prefill
        known = self.batch in self.deployment.main.simulated_us
        return known and (prefill is None or bool(prefill.simulated_us))

    def simulate(self) -> None:
        self.deployment.main.simulate(self.batch)
        if self.deployment.prefill:
            self.deployment.prefill.simulate(1)


def search_serving(space: Space, runs: Runs, effort_s: float, service: Service, mode: str) -> Found:
    """Each round simulates what the estimates, as corrected so far, put first."""
    every = list(deployments(Pools(space, runs, service.output_len or 0), service, mode))
    points = [point for each in every for point in _points(each, space, service)]
    considered, every = len(points), _promising(points, service)
    done: dict[tuple[Deployment, int], None] = {}
    for turn in range(_MOST_ROUNDS):
        points = [point for each in every for point in _points(each, space, service)]
        meeting = [point for point in points if point.figures.meet(service)]
        wanted = [max(meeting, key=lambda point: point.figures[:2])] if meeting else []
        if turn < 2 and (not turn or runs.effort_s < effort_s):
            wanted += _thinned(front_of((point.figures[:2], point) for point in points))
        if not meeting and points and service.max_ttft_us:
            wanted.append(min(points, key=lambda point: point.figures.ttft_us or 0))
        is_settled = all(point.is_simulated for point in wanted)
        has_answer = any(each.figures(batch).meet(service) for each, batch in done)
        if has_answer and runs.effort_s > 2 * effort_s:
            break
        for point in wanted:
            point.simulate()
            done[point.deployment, point.batch] = None
        if is_settled:
            break
    found = [_Point(each, batch, each.figures(batch)) for each, batch in done]
    return Found(
        considered,
        [_candidate(space, runs, point, service) for point in found if point.figures.keeps_up],
    )


def _points(deployment: Deployment, space: Space, service: Service) -> Iterator[_Point]:
    """At powers of two, and at the largest batches that fit, keep up and meet the limits."""
    sizes = range(1, deployment.main.largest_batch + 1)

    def largest(asked: Service) -> int:
        return bisect_left(sizes, True, key=lambda size: not deployment.figures(size).meet(asked))

    most = largest(Service())
    batches = {*(1 << power for power in range(most.bit_length())), most, largest(service)}
    for batch in space.open("micro_batch", sorted(batches - {0})):
        if (figures := deployment.figures(batch)).keeps_up:
            yield _Point(deployment, batch, figures)


def _promising(points: list[_Point], service: Service) -> list[Deployment]:
    front = front_of((point.figures[:2], point.figures) for point in points)
    best = max((point.figures[0] for point in points if point.figures.meet(service)), default=0)

    def is_near(figures: Figures) -> bool:
        total, speed = (_DOUBT * figure for figure in figures[:2])
        if not best or (figures.meet(service) and total > best):
            return True
        return not any(other[0] > total and other[1] > speed for other in front)

    return list(dict.fromkeys(point.deployment for point in points if is_near(point.figures)))


def _thinned(front: list[_Point]) -> list[_Point]:
    steps = _FRONT_POINTS - 1
    chosen = {round((len(front) - 1) * step / steps) for step in range(_FRONT_POINTS)}
    return [point for index, point in enumerate(front) if index in chosen]


def _candidate(space: Space, runs: Runs, point: _Point, service: Service) -> Candidate:
    deployment, figures = point.deployment, point.figures
    times_ms = (time_us and time_us / 1e3 for time_us in (figures.ttft_us, figures.tpot_us))
    more: dict[str, Any] = {
        "tokens_per_sec": figures.tokens_per_sec,
        "tokens_per_sec_per_user": figures.user_tokens_per_sec,
        **dict(zip(("ttft_ms", "tpot_ms"), times_ms, strict=True)),
        "meets_limits": figures.meet(service),
    }
    if deployment.output_len:
        more["prefill"] = None
    if deployment.prefill and deployment.send_us is not None:
        more["prefill"] = {
            "gpus": deployment.prefill.options.gpus,
            "layout": layout_of(deployment.prefill.sized(1)),
            "cache_transfer_ms": deployment.send_us / 1e3,
        }
    return candidate(space, runs, deployment.main.sized(point.batch), **more)
