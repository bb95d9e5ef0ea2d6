"""What every operator's rules have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from graphlib import TopologicalSorter

from simcore.cluster.jobs import Job, PodSet
from simcore.cluster.words import listed
from simcore.scenario.clock import SECOND, format_span
from simcore.scenario.compute_domains import Domains, not_found
from simcore.scenario.job_workloads import Traffic
from simcore.scenario.replica_cost import Cost, PlacedPod, Replicas
from simcore.scenario.scheduler import Scheduler
from simcore.scenario.state import Replica, Run, Status, Worker

INITIALIZING = "PodInitializing"


def back_off(failures: int) -> int:
    """The kubelet's wait before it starts a container again: 10 s, doubled up to 5 min."""
    return min(10 << min(failures - 1, 5), 300) * SECOND


def _ready_after(pods: Sequence[PodSet]) -> dict[str, int]:
    """How long after its placement each role is ready."""
    roles = {own.role: own for own in pods}
    ready: dict[str, int] = {}
    order = TopologicalSorter({role: own.starts_after for role, own in roles.items()})
    for own in (roles[role] for role in order.static_order()):
        start = max((ready[role] for role in own.starts_after), default=0)
        ready[own.role] = start + (own.startup_ps or 0)
    return ready


class Rules(ABC):
    def __init__(self, scheduler: Scheduler, domains: Domains, costs: Replicas) -> None:
        self.scheduler, self.domains, self._costs = scheduler, domains, costs
        self.clock, self.tell = scheduler.clock, scheduler.tell

    @abstractmethod
    def submit(self, run: Run) -> None: ...

    @abstractmethod
    def started(self, replica: Replica) -> None:
        """One or more of its gangs were placed."""

    @abstractmethod
    def update(self, run: Run, job: Job, traffic: Traffic) -> None: ...

    @abstractmethod
    def worker_died(self, replica: Replica, worker: Worker) -> None: ...

    @abstractmethod
    def evicted(self, replica: Replica, workers: Sequence[Worker]) -> None:
        """Their node failed. Each must be released."""

    def status(self, run: Run) -> Status:
        return run.verdict or run.replicas[0].status

    def delete(self, run: Run) -> None:
        """A job that had ended keeps its phase."""
        now = run.deleted = self.clock.now
        if not run.verdict:
            run.verdict, run.finished = Status("Deleted", "Deleted", "the timeline deleted it"), now
        for replica in run.replicas:
            self.scheduler.stop(replica)
            replica.enter(now, run.verdict)
        self.tell(run.job, "Deleted", "the job and its pods are deleted")

    def queue(self, replica: Replica) -> None:
        job = replica.run.job
        for name in (pods.compute_domain for pods in job.pods):
            if name and not self.domains.get(job.namespace, name):
                self.hold(replica, not_found(name, f"Add it to the namespace {job.namespace}."))
                return
        self.scheduler.enqueue(replica)

    def hold(self, replica: Replica, status: Status) -> None:
        """It waits for something other than room."""
        if replica.status != status:
            replica.enter(self.clock.now, status)
            self.tell(replica.run.job, "FailedScheduling", status.message, bad=True)

    def initializes(self, replica: Replica, then: Callable[[], None]) -> bool:
        """Whether its base gang is not ready yet. If so it waits, on its GPUs, and calls `then`."""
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
            self.tell(job, INITIALIZING, status.message)
        replica.timer = self.clock.after(left, then)
        return True

    def cost(self, replica: Replica, traffic: Traffic) -> Cost:
        """Of its placed pods, by the engine."""
        job, pods = replica.run.job, []
        dealt = iter(job.dealt_ranks)
        for worker in replica.workers:
            ranks = len(worker.gpus) if job.is_service else worker.pods.ranks
            ranks = ranks and next(dealt, ranks)
            if worker.host:
                pods.append(PlacedPod(worker.host.node, len(worker.gpus), ranks, worker.domain))
        cost = self._costs.cost(pods, traffic)
        for warning in (*(traffic.warnings if cost.result else ()), *cost.warnings):
            self.scheduler.warn(warning, job)
        return cost
