"""What one placed replica costs: its placement becomes a pod and a mapping, and the engine runs."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from simcore.api import simulate, validate
from simcore.cluster.nccl import NcclSettings
from simcore.cluster.nodes import Node
from simcore.errors import CodedWarning, LimitError, SimcoreError, ValidationError
from simcore.limits import MAX_RANKS
from simcore.model.pod import Pod
from simcore.scenario.nccl_choices import NoAlgorithmError, narrowed
from simcore.scenario.replica_pod import Share, pod_in_place, replica_pod
from simcore.validation import hbm_violation

if TYPE_CHECKING:
    from simcore.results.result import Result
    from simcore.scenario.job_workloads import JobTraffic

_MORE_GPUS = "Start fewer processes, lower nccl-tests' -g, or give the pods more GPUs."
_OTHER_LIST = "Correct or unset the variable; from 2.24 on, NCCL does not fall back to its ring."

_USUAL = NcclSettings()
_MOST_PASSES = 100  # of a short workload, beside one pass of a long one


@dataclass(frozen=True)
class PlacedPod:
    """A Kubernetes pod on its node. Ranks are numbered in the order of the pods."""

    node: Node
    gpus: int
    ranks: int  # its processes; 0 for a launcher that runs none
    domain: str | None = None  # the name of its ComputeDomain
    devices: tuple[int, ...] = ()  # which of the node's GPUs it holds


class Failure(NamedTuple):
    """Why a replica stops as it starts."""

    code: str
    cause: str
    fix: str


@dataclass(frozen=True, eq=False)
class Cost:
    transport: str  # nvlink, pcie or a network's; `none` with fewer than two GPUs
    sim_time_us: float  # of the whole job
    iteration_us: float  # of one iteration of its workload, or of a whole nccl-tests sweep
    tokens_per_s: float | None
    warnings: tuple[CodedWarning, ...]
    result: Result | None  # None without GPUs
    links: frozenset[object] = frozenset()  # those of the user's own fabric that it uses
    failure: Failure | None = None
    mnnvl_iteration_us: float | None = None  # were its nodes joined as far as their NVLink goes

    @classmethod
    def failing(cls, code: str, cause: str, fix: str) -> Cost:
        return cls("none", 0, 0, None, (), None, failure=Failure(code, cause, fix))


class ReplicaCosts:
    """Simulates replicas, each alone; those that are alike, once.

    With `pod`, its figures count. Otherwise those of the presets for the nodes' GPUs do. On the
    nodes of a pod with a fabric, a replica runs where it lies, and may share links with others.
    """

    def __init__(
        self, pod: Pod | None = None, engine: str = "rate", mode: str = "push", seed: int = 0
    ) -> None:
        if pod and (violations := validate(pod)):
            raise ValidationError(violations)
        self._pod, self._engine, self._mode, self._seed = pod, engine, mode, seed
        self._results: dict[object, Result] = {}
        self._slowdowns: dict[object, list[float]] = {}
        self.has_fabric = bool(pod and pod.fabric)

    def cost(
        self, pods: Sequence[PlacedPod], traffic: JobTraffic, nccl: NcclSettings = _USUAL
    ) -> Cost:
        """Raises `SimcoreError`, as for a workload with another number of ranks."""
        least = any(pod.gpus for pod in pods)  # beside pods with GPUs, one without is a helper
        for pod in pods if traffic.origin == "command" else ():
            if least <= pod.gpus < (needed := pod.ranks * traffic.gpus_per_process):
                cause = (
                    f"a pod has more processes than GPUs: {pod.ranks} × {traffic.gpus_per_process} "
                    f"(-g) ranks need {needed}, and it has {pod.gpus}"
                )
                return Cost.failing("TOO_FEW_GPUS", cause, _MORE_GPUS)
        used = [min(pod.gpus, pod.ranks * traffic.gpus_per_process) for pod in pods]
        warnings = _uneven(pods, used)
        if not any(used):
            once_us, whole_us = traffic.times_us(None)
            return Cost("none", whole_us, once_us, None, tuple(warnings), None)
        if nccl.refusal:
            return Cost.failing("NCCL_INVALID_USAGE", nccl.refusal, _OTHER_LIST)
        for name in nccl.unknown:
            text = f"The value of {name} is not known, so it counts as not set."
            warnings.append(CodedWarning("NCCL_VARIABLE_UNKNOWN", text, name=name))
        if nccl.splits and traffic.origin == "command":
            text = "NCCL_TESTS_SPLIT is not simulated: all ranks form one group."
            warnings.append(CodedWarning("NCCL_TESTS_SPLIT_IGNORED", text))
        domains, homes = _domains(pods, used, nccl)
        warnings += _split(pods, homes, domains) if nccl.mnnvl and nccl.p2p else []
        if (size := sum(map(len, domains)) * max(home.used for home in homes if home)) > MAX_RANKS:
            raise LimitError(
                f"{traffic.place or 'A job'}: a replica's nodes have {size:,} GPUs, and at most "
                f"{MAX_RANKS:,} can be simulated.",
                "Use fewer workers.",
            )
        if in_place := pod_in_place(domains, self._pod, nccl):
            stand_in, size = in_place, in_place.pod.node.gpu_count
            mapping = tuple(
                (pod.node.index or 0) * size + device
                for pod, count in zip(pods, used, strict=True)
                for device in pod.devices[:count]
            )
        else:
            stand_in = replica_pod(domains, self._pod, nccl)
            mapping = _mapping(domains, homes, used, stand_in.pod.node.gpu_count)
        key = stand_in.pod, mapping, traffic.workload, nccl
        if key not in self._results:
            try:
                self._results[key] = self._simulate(stand_in.pod, mapping, traffic, nccl)
            except NoAlgorithmError as error:
                return Cost.failing("NCCL_INVALID_USAGE", str(error), _OTHER_LIST)
        result = self._results[key]
        once_us, whole_us = traffic.times_us(result)
        every = (*warnings, *stand_in.warnings, *result.warnings)
        links = _links_used(result) if in_place else frozenset()
        rate = result.tokens_per_sec
        cost = Cost(stand_in.transport, whole_us, once_us, rate, every, result, links)
        joined = [replace(pod, domain="all") for pod in pods], nccl._replace(mnnvl=True)
        if len(_domains(joined[0], used, joined[1])[0]) < len(domains):
            with suppress(SimcoreError):  # what might have been must not stop the job
                other = self.cost(joined[0], traffic, joined[1])
                return replace(cost, mnnvl_iteration_us=other.iteration_us or None)
        return cost

    def _simulate(
        self, pod: Pod, mapping: tuple[int, ...], traffic: JobTraffic, nccl: NcclSettings
    ) -> Result:
        workload = traffic.for_ranks(len(mapping))
        if overfull := hbm_violation(pod, workload.memory_need):
            message = f"{traffic.place or 'A job'}: {overfull.message}"
            raise ValidationError([replace(overfull, message=message)])
        domain_of = [domain for domain, nodes in enumerate(pod.pod_nodes) for _ in range(nodes)]
        domains = [domain_of[gpu // pod.node.gpu_count] for gpu in mapping]
        pod, workloads, warnings = narrowed(pod, workload, domains, nccl)
        options: dict[str, Any] = {"engine": self._engine, "mode": self._mode, "seed": self._seed}
        results = (simulate(pod, each, mapping=mapping, **options) for each in workloads)
        result: Result = min(results, key=lambda result: result.sim_time_ps)
        # The pod only stands for the nodes, so its idle GPUs are not the job's.
        kept = (warning for warning in result.warnings if warning.code != "IDLE_GPUS")
        return replace(result, warnings=(*kept, *warnings))

    def slowdowns(self, costs: Sequence[Cost]) -> list[float]:
        """Of replicas that run at once on one pod, each against running alone."""
        from simcore.model.workload import Job
        from simcore.workloads.jobs import together

        results = [cost.result for cost in costs if cost.result]
        if len(results) == 1:
            return [1.0]
        if (key := tuple(map(id, results))) not in self._slowdowns:
            longest_ps, jobs = max(result.sim_time_ps for result in results), []
            for index, result in enumerate(results):
                passes = min(round(longest_ps / result.sim_time_ps), _MOST_PASSES)
                repeat = result.workload.repeat * passes
                job = Job(str(index), tuple(result.mapping.gpus), repeat, None, 0)
                jobs.append((job, result.workload))
            options: dict[str, Any] = {"engine": self._engine, "mode": self._mode}
            shared = simulate(
                results[0].pod, together("replicas", jobs), seed=self._seed, **options
            )
            self._slowdowns[key] = [job["slowdown"] or 1.0 for job in shared.jobs]
        return self._slowdowns[key]


def _links_used(result: Result) -> frozenset[object]:
    links = result.bottlenecks.links
    assert links
    return frozenset((result.pod.pod_total, link) for link in links.bytes.nonzero()[0].tolist())


def _domains(
    pods: Sequence[PlacedPod], used: Sequence[int], nccl: NcclSettings
) -> tuple[list[list[Share]], list[Share | None]]:
    """The nodes of each scale-up domain, and each pod's among them."""
    on_nvlink = all(pod.node.nvlink for pod, gpus in zip(pods, used, strict=True) if gpus)
    on_nvlink &= nccl.mnnvl and nccl.p2p
    domains: dict[object, dict[str, Share]] = {}
    homes: list[Share | None] = []
    for pod, gpus in zip(pods, used, strict=True):
        node, share = pod.node, None
        if gpus:
            joined = on_nvlink and (pod.domain or nccl.imex) and node.clique
            domain = domains.setdefault((pod.domain, node.clique) if joined else node.name, {})
            share = domain.setdefault(node.name, Share(node))
            share.held += pod.gpus
            share.used += gpus
        homes.append(share)
    return [list(domain.values()) for domain in domains.values()], homes


def _mapping(
    domains: list[list[Share]], homes: Sequence[Share | None], used: Sequence[int], gpu_count: int
) -> tuple[int, ...]:
    shares = (share for domain in domains for share in domain)
    free = {id(share): index * gpu_count for index, share in enumerate(shares)}
    gpus: list[int] = []
    for home, count in zip(homes, used, strict=True):
        if home:
            gpus += range(free[id(home)], free[id(home)] + count)
            free[id(home)] += count
    return tuple(gpus)


def _uneven(pods: Sequence[PlacedPod], used: Sequence[int]) -> list[CodedWarning]:
    warnings = []
    held = sum(pod.gpus for pod in pods)
    if idle := held - sum(used):
        text = f"No process uses {idle} of the job's {held} GPUs."
        warnings.append(CodedWarning("GPUS_WITHOUT_PROCESS", text, idle=idle, gpus=held))
    if any(0 < pod.gpus < pod.ranks for pod in pods):
        text = "A pod has more processes than GPUs; one rank is simulated on each GPU."
        warnings.append(CodedWarning("MORE_PROCESSES_THAN_GPUS", text))
    return warnings


def _split(
    pods: Sequence[PlacedPod], homes: Sequence[Share | None], domains: list[list[Share]]
) -> list[CodedWarning]:
    """Warn of each ComputeDomain that spans several physical NVLink domains."""
    index = {id(share): number for number, domain in enumerate(domains) for share in domain}
    parts: dict[str, set[int]] = {}
    for pod, home in zip(pods, homes, strict=True):
        if home and pod.domain:
            parts.setdefault(pod.domain, set()).add(index[id(home)])
    return [
        CodedWarning(
            "COMPUTE_DOMAIN_SPLIT",
            f"The nodes of ComputeDomain {name} are in {len(physical)} physical NVLink domains, "
            "and the network joins those.",
            compute_domain=name,
            parts=len(physical),
        )
        for name, physical in parts.items()
        if len(physical) > 1
    ]
