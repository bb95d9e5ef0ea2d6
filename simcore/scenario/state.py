"""The mutable state of a scenario. Times are picoseconds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, cast

from simcore.cluster.jobs import Job, Packing, PodSet
from simcore.cluster.nodes import Node
from simcore.scenario.clock import Timer
from simcore.scenario.job_workloads import JobTraffic
from simcore.scenario.replica_cost import Cost
from simcore.scenario.scenario_schema import SpanPhase

DomainKey = tuple[str, str]  # namespace, name


class Status(NamedTuple):
    phase: str
    reason: str = ""
    message: str = ""


class Condition(NamedTuple):
    holds: bool
    reason: str
    message: str
    since: int


@dataclass
class PhaseSpan:
    phase: SpanPhase
    reason: str  # of a wait
    transport: str | None  # of a run
    start: int
    end: int | None = None


@dataclass(eq=False)
class Host:
    """A node, and the pods on it."""

    node: Node
    free: list[int]  # GPUs that no pod holds
    joined: int = 0
    up: bool = True
    domain: DomainKey | None = None
    workers: dict[Worker, Replica] = field(default_factory=dict)

    @classmethod
    def empty(cls, node: Node, joined: int = 0) -> Host:
        return cls(node, list(range(node.gpus)), joined)


@dataclass(eq=False)
class Worker:
    """One pod, from its placement until it gives up its node."""

    name: str
    pods: PodSet
    gang: int
    host: Host | None  # None for a pod without GPUs on a node that no file describes
    gpus: tuple[int, ...]
    domain: str | None
    start: int
    end: int | None = None
    phase: str = "Running"
    restarts: int = 0


@dataclass(eq=False)
class Domain:
    name: str
    namespace: str
    owner: str | None = None  # the set that it was made for; None if the user wrote it
    num_nodes: int = 0
    created: int = 0
    deleted: int | None = None


@dataclass(eq=False)
class Replica:
    run: JobRun
    index: int
    status: Status = field(default=Status("Pending"))
    domains: dict[str, str] = field(default_factory=dict)  # by `PodSet.name`
    created_domains: dict[str, Domain] = field(default_factory=dict)  # made for it, by name
    failed_domains: set[str] = field(default_factory=set)
    placed: dict[int, list[Worker]] = field(default_factory=dict)  # by gang
    # For each packing, the value of its label in each placed gang that carries it.
    pinned: dict[Packing, dict[int, str | None]] = field(default_factory=dict)
    latest: dict[str, Worker] = field(default_factory=dict)  # by pod name
    earlier: list[Worker] = field(default_factory=list)
    spans: list[PhaseSpan] = field(default_factory=list)
    cost: Cost | None = None  # alone
    slowdown: float = 1.0  # by the replicas that it shared links with, in the mean
    timer: Timer | None = None  # the end of its work, or of its back-off

    @property
    def workers(self) -> list[Worker]:
        """The workers that hold a node now, in the order of their ranks."""
        return [worker for gang in sorted(self.placed) for worker in self.placed[gang]]

    def domain_of(self, pods: PodSet) -> str | None:
        return pods.compute_domain or self.domains.get(pods.name)

    def enter(self, now: int, status: Status) -> None:
        self.status = status
        ended = status.phase in ("Succeeded", "Failed", "Deleted")
        phase = ("Holding" if self.placed else None) if ended else status.phase
        reason = status.reason if phase == "Pending" else ""
        transport = self.cost.transport if self.cost and phase == "Running" else None
        if self.spans and (last := self.spans[-1]).end is None:
            if (last.phase, last.reason, last.transport) == (phase, reason, transport):
                return
            last.end = now
            if last.start == now and last.phase != "Running":
                self.spans.pop()
        if phase:
            self.spans.append(PhaseSpan(cast(SpanPhase, phase), reason, transport, now))


@dataclass(eq=False)
class JobRun:
    """A job that was submitted."""

    job: Job
    traffic: JobTraffic
    number: int  # in the order of submission
    submitted: int
    replicas: list[Replica] = field(default_factory=list)
    removed: list[Replica] = field(default_factory=list)  # by scaling in
    conditions: dict[str, Condition] = field(default_factory=dict)
    verdict: Status | None = None  # once it has ended
    finished: int | None = None
    deleted: int | None = None
    suspended: bool = False
    restarts: int = 0
    retries: int = 0  # those of `restarts` that count against its backoffLimit now
    rounds: int = 0  # how often its JobSet began anew
    retry_at: int = 0  # the end of its back-off
    deadline: Timer | None = None
    mnnvl: bool = False  # whether the operator had the feature on when the set was made

    def set_condition(self, now: int, kind: str, holds: bool, reason: str, message: str) -> None:
        before = self.conditions.get(kind)
        since = before.since if before and before.holds == holds else now
        self.conditions[kind] = Condition(holds, reason, message, since)


def title(job: Job) -> str:
    """As `kubectl` writes it, with the namespace unless that is the default."""
    return job.name if job.namespace == "default" else f"{job.namespace}/{job.name}"


def pod_names(job: Job, replica: int, pods: PodSet) -> list[str]:
    """The operators' names, with a number in the place of a random suffix."""
    if job.is_service:
        stem = f"{job.name}-{replica}-{pods.stem}"
    elif job.kind == "TrainJob":
        stem = f"{job.name}-{pods.name}-0"
    elif pods.role == "launcher":
        return [f"{job.name}-launcher"]
    else:
        stem = f"{job.name}-{pods.name}"
    return [f"{stem}-{pods.first + index}" for index in range(pods.count)]
