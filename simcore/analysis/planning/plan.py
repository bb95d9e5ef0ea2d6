"""A plan from end to end: check the request, search, and say what was found."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

from simcore.analysis.planning.candidates import Candidate, front_of
from simcore.analysis.planning.request import Request
from simcore.analysis.planning.runs import Runs, workload_of
from simcore.analysis.planning.serving_search import search_serving
from simcore.analysis.planning.shortfall import refuse_overfull
from simcore.analysis.planning.space import Space
from simcore.analysis.planning.training_search import search_training
from simcore.errors import CodedWarning, NoLayoutError, option, warnings_json
from simcore.io.tables import Tabular, evened
from simcore.model.pod import Pod
from simcore.model.workload import Workload
from simcore.results.bottlenecks import LIMITS
from simcore.units import counted, format_time
from simcore.workloads.llm.generate import Generated, generate

_EFFORT_S = 4.0
_LATENCIES = {"ttft_ms": "to the first token", "tpot_ms": "for each token"}


def make_plan(
    pod: Pod, request: Request, mode: str = "push", progress: Callable[[float], None] | None = None
) -> "Plan":
    """`progress` gets the share of the effort that is spent. Raises `SimcoreError`."""
    space, fields = request.space_on(pod)
    refuse_overfull(space)
    effort_s = _EFFORT_S * request.effort
    runs = Runs(space, mode, lambda spent_s: progress and progress(spent_s / (spent_s + effort_s)))
    if request.phase == "train":
        considered, found = search_training(space, runs, effort_s)
    else:
        considered, found = search_serving(space, runs, effort_s, request.service, mode)
    if not found and request.service.disaggregate:
        raise NoLayoutError(
            f"{counted(space.gpus, 'GPU')} cannot be split with these options so that "
            f"{space.model.name} fits twice, and prefill keeps up with decoding.",
            f"Leave out {option('disaggregate', True)}, fix fewer options, or raise "
            f"{option('gpus')}.",
        )
    if not found:
        raise NoLayoutError(
            f"No layout of {space.model.name} on {counted(space.gpus, 'GPU')} has these options "
            "and fits in HBM.",
            f"Fix fewer options, or raise {option('gpus')}.",
        )
    found.sort(key=lambda one: (not _meets(one.figures), -one.figures["tokens_per_sec"]))
    warnings = (each for each in runs.warnings[found[0].options] if each.code != "IDLE_GPUS")
    return Plan(request, space, fields, considered, found, tuple(dict.fromkeys(warnings)))


def _meets(figures: Mapping[str, Any]) -> bool:
    return bool(figures.get("meets_limits", True))


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Tabular):
    """The layouts of a model on a pod that were simulated, the best first."""

    request: Request
    space: Space
    pod_fields: dict[str, object]  # that make `pod` of the one that was given
    considered: int
    found: list[Candidate]
    warnings: tuple[CodedWarning, ...]

    @property
    def pod(self) -> Pod:
        """With as many copies as the job needs."""
        return self.space.pod

    @cached_property
    def candidates(self) -> list[dict[str, Any]]:
        every = [one.figures for one in self.found]
        best, error = every[0]["tokens_per_sec"], self.request.error
        return [
            one | {"ties_with_best": _meets(one) and error.blurs(best, one["tokens_per_sec"])}
            for one in every
        ]

    @property
    def best(self) -> dict[str, Any] | None:
        """None if no layout meets the limits."""
        return self.candidates[0] if _meets(self.candidates[0]) else None

    @property
    def front(self) -> list[dict[str, Any]]:
        """In serving: those that no other beats both in tokens/s a GPU and in tokens/s a user."""
        if self.request.phase == "train":
            return []
        keys = "tokens_per_sec", "tokens_per_sec_per_user"
        return front_of(((one[keys[0]], one[keys[1]]), one) for one in self.candidates)

    @property
    def records(self) -> list[dict[str, Any]]:
        return evened([one.pop("layout") | one for one in map(dict, self.candidates)])

    def generated(self, command: str = "") -> Generated:
        space = self.space
        if self.best is None:
            raise NoLayoutError(self.verdict)
        return generate(
            space.model, space.pod, self.found[0].options, command, profiles=space.profiles
        )

    def unlimited_us(self, mode: str) -> float:
        """The best layout's `sim_time_us`, were links and NICs of unlimited bandwidth."""
        options = self.found[0].options
        runs = Runs(self.space, mode, lambda _: None, unlimited=True)
        return runs.of(options).time_us * options.steps

    @cached_property
    def workload(self) -> Workload:
        """The best layout; in `serve`, its decoding."""
        return workload_of(self.generated())

    @property
    def verdict(self) -> str:
        if (best := self.best) is None:
            return f"No layout meets the limits. {self._nearest()}"
        figures = f"{best['tokens_per_sec']:,.0f} tokens/s"
        if self.request.phase == "train":
            figures += f", {format_time(best['sim_time_us'] / self.space.base.steps)} a step"
        for key, what in _LATENCIES.items():
            figures += f", {format_time(1e3 * best[key])} {what}" if best.get(key) else ""
        limit = f", limited by {LIMITS[best['limit']][0]}" if best["limit"] else ""
        return f"The best is {described(best)}: {figures}{limit}."

    def _nearest(self) -> str:
        limits_us = self.request.service.max_ttft_us, self.request.service.max_tpot_us
        least = [
            f"{format_time(1e3 * min(one[key] for one in self.candidates))} {what}"
            for key, what in compress(_LATENCIES.items(), limits_us)
        ]
        return f"The least that was found is {' and, not always with it, '.join(least)}."

    @property
    def certainty(self) -> str:
        text = str(self.request.error)
        if ties := sum(one["ties_with_best"] for one in self.candidates[1:]):
            text += f" So {counted(ties, 'other layout')} cannot be told apart from the best."
        return text

    def to_dict(self) -> dict[str, Any]:
        """The plan as JSON, as `simrun plan` prints it."""
        space = self.space
        return {
            "model": space.model.name,
            "pod": space.pod.name,
            "pod_fields": self.pod_fields,
            "gpus": space.gpus,
            "phase": self.request.phase,
            "profile": space.resolve(self.found[0].options).profile.name,
            "verdict": self.verdict,
            "certainty": self.certainty,
            "model_error": self.request.error._asdict(),
            "considered": self.considered,
            "simulated": len(self.found),
            "best": self.best,
            "candidates": self.candidates,
            "front": self.front,
            **warnings_json(self.warnings),
        }


def described(figures: Mapping[str, Any]) -> str:
    """A candidate's layout in words, without what goes without saying."""
    plain = {"order": "tp-dp-pp", "recompute": "none", "etp": None, "zero": None, "micro_batch": 0}
    layout = figures["layout"]
    text = ", ".join(
        f"{key} {value}" for key, value in layout.items() if value != plain.get(key, 1)
    )
    if prefill := figures.get("prefill"):
        text += f"; prefill on {counted(prefill['gpus'], 'other GPU')} as {described(prefill)}"
    return text
