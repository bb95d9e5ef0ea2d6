"""The base class of the operators' rules."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from graphlib import TopologicalSorter

from simcore.cluster.durations import SECOND
from simcore.cluster.jobs import Job, PodSet
from simcore.cluster.words import listed
from simcore.scenario.clock import format_span
from simcore.scenario.compute_domains import Domains, not_found
from simcore.scenario.job_workloads import JobTraffic
from simcore.scenario.replica_cost import Cost, PlacedPod, ReplicaCosts
from simcore.scenario.scheduler import Scheduler
from simcore.scenario.state import JobRun, Replica, Status, Worker, title

INITIALIZING = "PodInitializing"


def back_off(failures: int) -> int:
    """The kubelet's wait before it starts a container again: 10 s, doubled up to 5 min."""
    return min(10 << min(failures - 1, 5), 300) * SECOND


def _ready_after(pods: Sequence[PodSet]) -> dict[str, int]:
    """How long after its placement each role is ready."""
    roles = {pod_set.role: pod_set for pod_set in pods}
    ready: dict[str, int] = {}
    order = TopologicalSorter({role: pod_set.starts_after for role, pod_set in roles.items()})
    for pod_set in (roles[role] for role in order.static_order()):
        start = max((ready[role] for role in pod_set.starts_after), default=0)
        ready[pod_set.role] = start + (pod_set.startup_ps or 0)
    return ready


class OperatorRules(ABC):
    def __init__(self, scheduler: Scheduler, domains: Domains, costs: ReplicaCosts) -> None:
        self.scheduler, self.domains, self._costs = scheduler, domains, costs
        self.clock, self.record_event = scheduler.clock, scheduler.record_event

    @abstractmethod
    def submit(self, run: JobRun) -> None: ...

    @abstractmethod
    def started(self, replica: Replica) -> None:
        """One or more of the replica's gangs were placed."""

    @abstractmethod
    def update(self, run: JobRun, job: Job, traffic: JobTraffic) -> None: ...

    @abstractmethod
    def worker_died(self, replica: Replica, worker: Worker) -> None: ...

    @abstractmethod
    def pods_lost(self, replica: Replica, workers: Sequence[Worker], how: str) -> None:
        """Release each worker, which `was evicted`, `was deleted` or `lost its node`."""

    def status(self, run: JobRun) -> Status:
        return run.verdict or run.replicas[0].status

    def delete(self, run: JobRun) -> None:
        """A job that had ended keeps its phase."""
        now = run.deleted = self.clock.now
        if not run.verdict:
            run.verdict, run.finished = Status("Deleted", "Deleted", "the timeline deleted it"), now
        for replica in run.replicas:
            self.scheduler.stop(replica)
            replica.enter(now, run.verdict)
        self.record_event(run.job, "Deleted", "the job and its pods are deleted")

    def queue(self, replica: Replica) -> None:
        job = replica.run.job
        for name in (pods.compute_domain for pods in job.pods):
            if name and not self.domains.get(job.namespace, name):
                self.hold(replica, not_found(name, f"Add it to the namespace {job.namespace}."))
                return
        self.scheduler.enqueue(replica)

    def hold(self, replica: Replica, status: Status) -> None:
        """Keep the replica pending for a reason other than free GPUs."""
        if replica.status != status:
            replica.enter(self.clock.now, status)
            self.record_event(replica.run.job, "FailedScheduling", status.message, bad=True)

    def initializes(self, replica: Replica, then: Callable[[], None]) -> bool:
        """Whether the base gang is not ready yet. If so, `then` is called once it is ready."""
        job = replica.run.job
        if not any(pods.startup_ps for pods in job.gangs[0].pods):
            return False
        ready = _ready_after(job.gangs[0].pods)
        if (left := replica.placed[0][0].start + max(ready.values()) - self.clock.now) <= 0:
            return False
        last_first = sorted(ready, key=lambda role: -ready[role])
        times = listed(f"{role} after {format_span(ready[role] / 1e6)}" for role in last_first)
        status = Status("Pending", INITIALIZING, f"its pods are placed, and ready in turn: {times}")
        if replica.status != status:
            replica.enter(self.clock.now, status)
            self.record_event(job, INITIALIZING, status.message)
        replica.timer = self.clock.after(left, then)
        return True

    def cost(self, replica: Replica, traffic: JobTraffic) -> Cost:
        """Simulate the replica's placed pods."""
        job, pods = replica.run.job, []
        dealt = iter(job.dealt_ranks)
        for worker in replica.workers:
            ranks = len(worker.gpus) if job.is_service else worker.pods.ranks
            ranks = ranks and next(dealt, ranks)
            if worker.host:
                node, held = worker.host.node, worker.gpus
                pods.append(PlacedPod(node, len(held), ranks, worker.domain, held))
        cost, replica.slowdown = self._costs.cost(pods, traffic, job.nccl), 1.0
        for warning in (*(traffic.warnings if cost.result else ()), *cost.warnings):
            self.scheduler.warnings.add(warning, title(job))
        return cost
