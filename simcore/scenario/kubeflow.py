"""The rules of Kubeflow's operators, for MPIJob and TrainJob."""

from collections.abc import Sequence

from simcore.cluster.durations import SECOND
from simcore.cluster.jobs import Job
from simcore.scenario.clock import TimerOrder, cancel, format_span
from simcore.scenario.job_workloads import JobTraffic
from simcore.scenario.operator_rules import OperatorRules, back_off
from simcore.scenario.state import JobRun, Replica, Status, Worker
from simcore.units import counted

# For each kind and transition: the condition, whether it then holds, and the reason.
_CONDITIONS = {
    "MPIJob": {
        "created": ("Created", True, "MPIJobCreated"),
        "running": ("Running", True, "MPIJobRunning"),
        "suspended": ("Suspended", True, "MPIJobSuspended"),
        "resumed": ("Suspended", False, "MPIJobResumed"),
        "succeeded": ("Succeeded", True, "MPIJobSucceeded"),
    },
    "TrainJob": {
        "suspended": ("Suspended", True, "Suspended"),
        "resumed": ("Suspended", False, "Resumed"),
        "succeeded": ("Complete", True, "AllJobsCompleted"),
    },
}
_MOST_FUTILE_RETRIES = 100  # whatever the limits, since none of them can succeed


class Kubeflow(OperatorRules):
    def submit(self, run: JobRun) -> None:
        run.replicas = [Replica(run, 0)]
        self._mark(run, "created", "the job is accepted")
        if run.job.suspend:
            self.suspend(run)
        else:
            self._begin(run)

    def suspend(self, run: JobRun) -> None:
        run.suspended = True
        cancel(run.deadline)
        self.scheduler.stop(replica := run.replicas[0])
        reason = self._mark(run, "suspended", "it has no pods until it is resumed")
        message = "it has no pods. Resume it in a timeline, or clear `suspend`."
        replica.enter(self.clock.now, Status("Suspended", reason, message))
        self._not_running(run, reason)

    def resume(self, run: JobRun) -> None:
        run.suspended = False
        self._mark(run, "resumed", "it starts from the beginning")
        self._begin(run)

    def update(self, run: JobRun, job: Job, traffic: JobTraffic) -> None:
        old, replica = run.job, run.replicas[0]
        before = run.traffic
        remade = (
            (old.gangs, old.dealt_ranks) != (job.gangs, job.dealt_ranks)
            or before.workload != traffic.workload
            or (before.iterations, before.duration_us) != (traffic.iterations, traffic.duration_us)
        )
        run.job, run.traffic = job, traffic
        if remade:
            self.scheduler.stop(replica)
            self._not_running(run, "Updated")
            replica.cost = None
        if old.deadline_s != job.deadline_s and not run.suspended:
            self._time(run, bool(replica.placed))
        if old.suspend != job.suspend != run.suspended:
            (self.suspend if job.suspend else self.resume)(run)
        elif not (run.suspended or replica.placed):
            self.queue(replica)

    def delete(self, run: JobRun) -> None:
        if run.deleted is None:
            cancel(run.deadline)
            self._not_running(run, "Deleted")
            super().delete(run)

    def started(self, replica: Replica) -> None:
        run = replica.run
        replica.cost = self.cost(replica, run.traffic)
        if run.job.launcher_waits and not run.deadline:
            self._time(run, True)
        self._work(replica)

    def worker_died(self, replica: Replica, worker: Worker) -> None:
        """One dead rank stops all ranks at once, and the work so far is lost."""
        is_worker = replica.run.job.kind == "MPIJob" and worker.pods.role == "worker"
        if is_worker and not worker.pods.restarts:
            worker.phase = "Failed"  # the operator replaces only a pod that is gone
        else:
            worker.restarts += 1
        self._retry(replica, f"{worker.name} died")

    def pods_lost(self, replica: Replica, workers: Sequence[Worker], how: str) -> None:
        run, cause = replica.run, f"{workers[0].name} {how}"
        for worker in workers:
            worker.phase = "Failed"
        if run.verdict:  # its workers had outlived it
            self._clean_up(replica, run.verdict)
        elif (run.job.kind, workers[0].pods.role, how) == ("MPIJob", "worker", "was evicted"):
            self._fail(run, "MPIJobEvicted", cause)
        else:
            self._retry(replica, cause, anew=True)

    def _retry(self, replica: Replica, cause: str, *, anew: bool = False) -> None:
        """With `anew` the pods are made again, and wait for nodes. Otherwise they keep theirs."""
        run, (limit, restarts, reason) = replica.run, replica.run.job.retries
        if run.retries < limit:
            run.retries += 1
            delay = back_off(run.retries)
            message = f"{cause}; retry {run.retries} of {limit} in {format_span(delay / 1e6)}"
            self.record_event(run.job, "BackOff", message, bad=True)
        elif restarts is None or run.rounds < restarts:
            run.retries, run.rounds, delay, anew = 0, run.rounds + 1, 0, True
            message = f"{cause}, past backoffLimit; the JobSet's restart {run.rounds}"
            self.record_event(run.job, "Restarting", message, bad=True)
        else:
            self._fail(run, reason, f"{cause}; {counted(run.restarts, 'restart')} in all")
            return
        run.restarts += 1
        run.retry_at = self.clock.now + delay
        if anew:
            self.scheduler.stop(replica)
            self.queue(replica)
        else:
            self._back_off(replica, message)

    def _back_off(self, replica: Replica, message: str) -> None:
        cancel(replica.timer)
        replica.enter(self.clock.now, Status("Restarting", "BackOff", message))
        left = replica.run.retry_at - self.clock.now
        replica.timer = self.clock.after(left, lambda: self._work(replica))

    def _begin(self, run: JobRun) -> None:
        self._time(run, False)
        self.queue(run.replicas[0])

    def _time(self, run: JobRun, placed: bool) -> None:
        """Start the deadline's clock, unless the launcher still waits for its workers."""
        cancel(run.deadline)
        run.deadline, seconds = None, run.job.deadline_s
        if seconds is not None and (placed or not run.job.launcher_waits):
            run.deadline = self.clock.after(
                seconds * SECOND, lambda: self._expire(run), TimerOrder.DEADLINE
            )

    def _expire(self, run: JobRun) -> None:
        waiting = self.scheduler.waiting(run.replicas[0])
        message = f"activeDeadlineSeconds ({run.job.deadline_s}) ran out"
        if waiting:
            message += f" as it waited: {waiting.message}"
        self._fail(run, "DeadlineExceeded", message)

    def _work(self, replica: Replica) -> None:
        assert replica.cost
        if self.initializes(replica, lambda: self._work(replica)):
            return
        run = replica.run
        if run.retry_at > self.clock.now:
            self._back_off(replica, "its new pods wait for the end of its back-off")
            return
        if obstacle := _obstacle(replica):
            if run.restarts < _MOST_FUTILE_RETRIES:
                self._retry(replica, obstacle)
            else:
                self._fail(run, run.job.retries.reason, obstacle)
            return
        reason = self._mark(
            run, "running", f"it runs {run.traffic.label}" if replica.cost.result else "it runs"
        )
        replica.enter(self.clock.now, Status("Running", reason))
        replica.timer = self.clock.after(
            round(replica.cost.sim_time_us * 1e6), lambda: self._succeed(run)
        )

    def _succeed(self, run: JobRun) -> None:
        self._end(run, Status("Succeeded", self._mark(run, "succeeded", "the job is complete")))

    def _fail(self, run: JobRun, reason: str, message: str) -> None:
        run.set_condition(self.clock.now, "Failed", True, reason, message)
        self.record_event(run.job, reason, message, bad=True)
        self._end(run, Status("Failed", reason, message))

    def _end(self, run: JobRun, verdict: Status) -> None:
        run.verdict, run.finished = verdict, self.clock.now
        cancel(run.deadline)
        self._not_running(run, verdict.reason)
        self._clean_up(run.replicas[0], verdict)
        if run.job.ttl_s is not None and run.replicas[0].placed:
            run.deadline = self.clock.after(run.job.ttl_s * SECOND, lambda: self.delete(run))

    def _clean_up(self, replica: Replica, verdict: Status) -> None:
        job = replica.run.job
        workers = replica.workers if job.clean_up == "None" else []
        keep = {
            worker
            for worker in workers
            if worker.phase == "Running" and worker.pods.role != "launcher"
        }
        self.scheduler.stop(
            replica, "Succeeded" if verdict.phase == "Succeeded" else "Deleted", keep
        )
        replica.enter(self.clock.now, verdict)

    def _mark(self, run: JobRun, transition: str, message: str) -> str:
        """Set the condition and record its event, if this kind has one. Returns the reason."""
        if not (condition := _CONDITIONS[run.job.kind].get(transition)):
            return ""
        run.set_condition(self.clock.now, *condition, message)
        self.record_event(run.job, condition[2], message)
        return condition[2]

    def _not_running(self, run: JobRun, reason: str) -> None:
        if "Running" in run.conditions and run.conditions["Running"].holds:
            run.set_condition(self.clock.now, "Running", False, reason, "")


def _obstacle(replica: Replica) -> str | None:
    """Why the placed replica fails again as soon as it starts."""
    if replica.cost and replica.cost.failure:
        return replica.cost.failure.cause
    if dead := next((worker for worker in replica.workers if worker.phase == "Failed"), None):
        return f"{dead.name} is still dead, since its restartPolicy is Never"
    return None
