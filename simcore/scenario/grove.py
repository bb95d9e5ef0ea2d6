"""The rules of Grove's operator: a set's replicas, and the lives of their ComputeDomains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from simcore.cluster.jobs import STARTUP, Job, Operator
from simcore.errors import WorkloadError
from simcore.scenario import mnnvl
from simcore.scenario.clock import cancel, format_span
from simcore.scenario.compute_domains import Domains, not_found
from simcore.scenario.job_workloads import JobTraffic
from simcore.scenario.operator_rules import INITIALIZING, OperatorRules, back_off
from simcore.scenario.replica_cost import ReplicaCosts
from simcore.scenario.scheduler import Scheduler
from simcore.scenario.state import JobRun, Replica, Status, Worker, title
from simcore.units import counted

_READY = Status("Running", "SufficientReadyPods")


@dataclass(frozen=True, eq=False)
class Outage:
    """During an outage, no ComputeDomain can be made for this set, or for this replica of it."""

    job: tuple[str, str, str]
    replica: int | None


class Grove(OperatorRules):
    def __init__(
        self, scheduler: Scheduler, domains: Domains, costs: ReplicaCosts, operator: Operator
    ) -> None:
        super().__init__(scheduler, domains, costs)
        self.operator = operator
        self._sets: list[JobRun] = []
        self._outages: list[Outage] = []
        self._unqueued: dict[JobRun, list[Replica]] = {}

    def switch(self, enabled: bool) -> None:
        self.operator = replace(self.operator, auto_mnnvl=enabled)
        self._retry()

    def begin_outage(self, outage: Outage, length: int | None) -> None:
        def end() -> None:
            self._outages.remove(outage)
            self._retry()

        self._outages.append(outage)
        if length is not None:
            self.clock.after(length, end)

    def submit(self, run: JobRun) -> None:
        job, operator = run.job, self.operator
        run.mnnvl = operator.auto_mnnvl
        for warning in mnnvl.annotation_warnings(job, operator):
            self.scheduler.warnings.add(warning, title(job))
        if any(pods.starts_after for pods in job.pods) and all(
            pods.startup_ps is None for pods in job.pods
        ):
            fix = f"Say how long they take in an annotation, as in `{STARTUP}: 2m`."
            text = f"Pods start at once, so their order delays nothing. {fix}"
            self.scheduler.warn("START_ORDER_WITHOUT_EFFECT", text, job)
        without = mnnvl.why_none(job, operator, run.mnnvl)
        reason, message = without or ("Enabled", "each replica gets its own ComputeDomain")
        run.set_condition(self.clock.now, "MNNVL", not without, reason, message)
        if reason == "Disabled" and operator.opt_in:
            message = "it names an MNNVL group, and auto-MNNVL is off in the operator"
            run.verdict, run.finished = Status("Failed", "AdmissionDenied", message), self.clock.now
            self.record_event(job, "AdmissionDenied", message, bad=True)
            return
        if reason != "NoGPUPods":
            self.record_event(job, f"MNNVL{reason}", message)
        self._sets.append(run)
        self._scale(run)

    def update(self, run: JobRun, job: Job, traffic: JobTraffic) -> None:
        old, retimed = run.job, run.traffic.workload is not traffic.workload
        run.job, run.traffic = job, traffic
        for replica in run.replicas[: job.replicas]:
            if old.gangs != job.gangs:
                self.scheduler.stop(replica)
                replica.cost = None
                self._prepare(replica)
            elif retimed and replica.placed:
                self.started(replica)
            if old.priority != job.priority and replica not in self._unqueued.get(run, ()):
                self.queue(replica)
        self._scale(run)

    def delete(self, run: JobRun) -> None:
        super().delete(run)
        self._unqueued.pop(run, None)
        for replica in (*run.replicas, *run.removed):
            self._drop_domains(replica)

    def started(self, replica: Replica) -> None:
        """A set never completes. The scenario lasts until it has done its traffic once."""
        run = replica.run
        if run.traffic.timed:
            text = (
                "A set never completes, so its duration or iterations are ignored. Delete it in a "
                "timeline."
            )
            self.scheduler.warn("SET_DURATION_IGNORED", text, run.job)
        try:
            replica.cost = self.cost(
                replica, replace(run.traffic, iterations=None, duration_us=None)
            )
        except WorkloadError:
            if len(replica.placed) == len(run.job.gangs):
                raise
            replica.cost = None
            text = "Its workload needs all its gangs, and some had to wait."
            self.scheduler.warn("GANGS_MISSING", text, run.job)
        self._serve(replica)

    def worker_died(self, replica: Replica, worker: Worker) -> None:
        replica.run.restarts += 1
        worker.restarts += 1
        delay = back_off(worker.restarts)
        message = f"{worker.name} died, and restarts in {format_span(delay / 1e6)}"
        self.record_event(replica.run.job, "BackOff", message, bad=True)
        cancel(replica.timer)
        replica.enter(self.clock.now, Status("Restarting", "InsufficientReadyPods", message))
        replica.timer = self.clock.after(delay, lambda: self._serve(replica))

    def pods_lost(self, replica: Replica, workers: Sequence[Worker], how: str) -> None:
        """Requeue the workers' gangs, and with the base gang all others. The domains stay."""
        for worker in workers:
            worker.phase = "Failed"
        replica.run.restarts += 1
        self.record_event(replica.run.job, "Evicted", f"{workers[0].name} {how}", bad=True)
        gangs = sorted({worker.gang for worker in workers})
        if gangs[0] == 0:
            self.scheduler.stop(replica)
        else:
            for gang in gangs:
                self.scheduler.release(replica, gang)
            self.started(replica)
        self.queue(replica)

    def status(self, run: JobRun) -> Status:
        if run.verdict:
            return run.verdict
        if not run.replicas:
            return Status("Idle", "ScaledToZero", "spec.replicas is 0, which is also its default")
        statuses = [replica.status for replica in run.replicas]
        worst = next((status for status in statuses if status != _READY), _READY)
        serves = any(
            replica.placed and replica.status.reason != INITIALIZING for replica in run.replicas
        )
        return worst._replace(phase="Running") if serves else worst

    def _serve(self, replica: Replica) -> None:
        cancel(replica.timer)
        if self.initializes(replica, lambda: self._serve(replica)):
            return
        replica.enter(self.clock.now, _READY)
        once = round(replica.cost.sim_time_us * 1e6) if replica.cost else 0
        replica.timer = self.clock.after(once, lambda: None)

    def _scale(self, run: JobRun) -> None:
        wanted = run.job.replicas
        leaving, run.replicas = run.replicas[wanted:], run.replicas[:wanted]
        for replica in leaving:
            self.scheduler.stop(replica)
            message = f"the set was scaled to {counted(wanted, 'replica')}"
            replica.enter(self.clock.now, Status("Deleted", "ScaledIn", message))
            self._drop_domains(replica)
        run.removed += leaving
        for index in range(len(run.replicas), wanted):
            run.replicas.append(replica := Replica(run, index))
            self._prepare(replica)
        self._reconcile(run)

    def _prepare(self, replica: Replica) -> None:
        run = replica.run
        names = mnnvl.domain_names(run.job, replica.index, self.operator) if run.mnnvl else {}
        lost = () if self.operator.opt_in else replica.failed_domains
        replica.domains = {pods: name for pods, name in names.items() if name not in lost}
        self._drop_domains(replica, keep=set(names.values()))
        self._unqueued.setdefault(run, []).append(replica)

    def _reconcile(self, run: JobRun) -> None:
        """Make the domains of the replicas that are not queued yet, and queue those that can be."""
        fresh = [
            replica
            for replica in dict.fromkeys(self._unqueued.pop(run, ()))
            if replica.status.phase != "Deleted"
        ]
        blocks = {replica: self._make_domains(replica) for replica in fresh}
        failed = (block for block in blocks.values() if block and block.reason.endswith("Failed"))
        failure = next(failed, None)  # one failure holds up the whole set
        for replica in fresh:
            if status := failure or blocks[replica]:
                self._unqueued.setdefault(run, []).append(replica)
                self.hold(replica, status)
            else:
                self.queue(replica)

    def _make_domains(self, replica: Replica) -> Status | None:
        """What blocks the creation of the replica's pods. Only an opt-in operator blocks."""
        job, block = replica.run.job, None
        for name in dict.fromkeys(replica.domains.values()):
            if name in replica.created_domains:
                continue
            if self._is_idle:
                return not_found(name, "Turn auto-MNNVL on again.")
            if not (cause := self._refusal(replica, name)):
                replica.failed_domains.discard(name)
                replica.created_domains[name] = self.domains.create(name, job, self.clock.now)
                self.record_event(
                    job, "ComputeDomainCreateSuccessful", f"created ComputeDomain {name}"
                )
                continue
            outcome = (
                "the operator retries"
                if self.operator.opt_in
                else "the replica runs without it, for good"
            )
            message = f"ComputeDomain {name} was not created: {cause}; {outcome}"
            if name not in replica.failed_domains:
                self.record_event(job, "ComputeDomainCreateFailed", message, bad=True)
            replica.failed_domains.add(name)
            if self.operator.opt_in:
                block = Status("Pending", "ComputeDomainCreateFailed", message)
            else:
                replica.domains = {
                    pods: kept for pods, kept in replica.domains.items() if kept != name
                }
                replica.run.set_condition(
                    self.clock.now, "MNNVLDegraded", True, "ComputeDomainCreateFailed", message
                )
        return block

    def _refusal(self, replica: Replica, name: str) -> str | None:
        job = replica.run.job
        if any(
            outage.job == job.key and outage.replica in (None, replica.index)
            for outage in self._outages
        ):
            return "a failure was injected"
        return "its name is taken" if self.domains.get(job.namespace, name) else None

    @property
    def _is_idle(self) -> bool:
        """Switched off, an opt-in operator manages no domain, not even an older set's."""
        return self.operator.opt_in and not self.operator.auto_mnnvl

    def _drop_domains(self, replica: Replica, keep: set[str] | None = None) -> None:
        if self._is_idle and replica.run.deleted is None:
            return
        for name, domain in list(replica.created_domains.items()):
            if domain.deleted is None and name not in (keep or ()):
                self.domains.delete(domain, self.clock.now)
                message = f"deleted ComputeDomain {name}"
                self.record_event(replica.run.job, "ComputeDomainDeleteSuccessful", message)
                if keep is not None:
                    del replica.created_domains[name]

    def _retry(self) -> None:
        if not self.operator.opt_in:
            return
        for run in self._sets:
            for replica in run.removed:
                self._drop_domains(replica)
            self._reconcile(run)
