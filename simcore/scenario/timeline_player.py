"""Plays a timeline's steps: each goes to the cluster, or to the operator of its job."""

from collections import Counter, defaultdict
from functools import partial

from simcore.cluster.jobs import Job
from simcore.cluster.nodes import Node
from simcore.errors import Violation, option
from simcore.scenario import mnnvl, steps
from simcore.scenario.clock import TimerOrder, format_span
from simcore.scenario.compute_domains import Domains
from simcore.scenario.grove import Grove, Outage
from simcore.scenario.inputs import Inputs
from simcore.scenario.kubeflow import Kubeflow
from simcore.scenario.operator_rules import OperatorRules
from simcore.scenario.pending_reasons import never_fits
from simcore.scenario.replica_cost import ReplicaCosts
from simcore.scenario.scheduler import Scheduler
from simcore.scenario.shared_links import SharedLinks
from simcore.scenario.state import Host, JobRun, Replica, Worker, title
from simcore.units import counted


class TimelinePlayer:
    def __init__(self, inputs: Inputs, costs: ReplicaCosts) -> None:
        self.inputs = inputs
        late = (s.node for s in inputs.steps if isinstance(s, steps.AddNode) and not s.refusal)
        self.scheduler = Scheduler([*inputs.cluster.nodes, *late], inputs.quotas)
        self.clock, self._record_event = self.scheduler.clock, self.scheduler.record_event
        self.domains = Domains(inputs.compute_domains)
        self.grove = Grove(self.scheduler, self.domains, costs, inputs.operator)
        self.kubeflow = Kubeflow(self.scheduler, self.domains, costs)
        self._shared = SharedLinks(self.scheduler, costs) if costs.has_fabric else None
        self.runs: list[JobRun] = []
        self.rejected: list[tuple[Node, str]] = []
        self.errors: list[Violation] = []
        self._current: dict[steps.JobKey, JobRun] = {}
        self._failures: Counter[Host] = Counter()  # that have not ended

    def rules(self, job: Job) -> OperatorRules:
        return self.grove if job.is_service else self.kubeflow

    def play(self, until: int | None) -> None:
        for node in self.inputs.cluster.nodes:
            self.scheduler.add_node(node)
        for node, refusal in self.inputs.cluster.rejected:
            self._reject(node, refusal)
        self._check_homogeneous()
        for step in self.inputs.steps:
            self.clock.after(step.at, partial(self._apply, step), TimerOrder.TIMELINE)
        self.scheduler.run(
            until, lambda replica: self.rules(replica.run.job).started(replica), self._settle
        )
        if cut := sum(until is not None and step.at > until for step in self.inputs.steps):
            text = f"{option('until')} leaves out the timeline's last {counted(cut, 'step')}."
            self.scheduler.warn("STOPPED_EARLY", text, steps=cut)
        for run in self.runs:
            self._conclude(run)

    def _settle(self) -> None:
        if self._shared:
            self._shared.settle(replica for run in self.runs for replica in run.replicas)

    def _conclude(self, run: JobRun) -> None:
        """Update the pending reasons, and check whether the job could ever be placed or run."""
        job = run.job
        if failure := next((r.cost.failure for r in run.replicas if r.cost), None):
            message = f"{job.origin}: {job.kind} {title(job)}: {failure.cause}."
            details = {"file": job.origin.source, "job": job.name, "namespace": job.namespace}
            self.errors.append(Violation(failure.code, message, details, failure.fix))
        unplaced = [
            replica
            for replica in run.replicas
            if not replica.latest or replica.status.phase == "Pending"
        ]
        if unplaced and (reason := self.scheduler.hopeless(unplaced[0])):
            error, pending = never_fits(run.job, reason)
            self.errors.append(error)
            for replica in unplaced:
                if replica.status.phase == "Pending":
                    replica.status = pending
            return
        for replica in run.replicas:
            if status := self.scheduler.waiting(replica):
                replica.status = status._replace(phase=replica.status.phase)

    def _apply(self, step: steps.TimelineStep) -> None:
        match step:
            case steps.Submit(job=job):
                run = self._current[job.key] = JobRun(job, step.traffic, len(self.runs), step.at)
                self.runs.append(run)
                self.rules(job).submit(run)
            case steps.JobStep():
                if idle := self._apply_to_job(step, run := self._current[step.key]):
                    name = title(run.job)
                    text = f"{step.place}: the step does nothing: {name} {idle} by then."
                    self.scheduler.warn("STEP_DOES_NOTHING", text, place=step.place, job=name)
            case steps.AddNode(node=node, refusal=None):
                self.scheduler.add_node(node)
                self._record_event(
                    f"node/{node.name}", "NodeReady", f"it joins with {counted(node.gpus, 'GPU')}"
                )
                self._check_homogeneous()
            case steps.AddNode(node=node, refusal=str(refusal)):
                self._reject(node, refusal)
            case steps.FailNode():
                self._fail_node(self.scheduler.hosts[step.node], step.length)
            case steps.FailDomains():
                self.grove.begin_outage(Outage(step.key, step.replica), step.length)
            case steps.SetAutoMnnvl(enabled=enabled):
                self._record_event(
                    "operator/grove", "Reconfigured", f"auto-MNNVL is {'on' if enabled else 'off'}"
                )
                self.grove.switch(enabled)
                self._check_homogeneous()

    def _apply_to_job(self, step: steps.JobStep, run: JobRun) -> str | None:
        """Returns why the step does nothing, if so."""
        rules = self.rules(run.job)
        if isinstance(step, steps.Delete):
            rules.delete(run)
        elif run.verdict:
            return f"has {run.verdict.phase.lower()}"
        elif isinstance(step, steps.Update) and step.refusal:
            self._record_event(run.job, "AdmissionDenied", step.refusal, bad=True)
            text = f"{step.place}: the update is refused: {step.refusal}"
            self.scheduler.warn("UPDATE_REFUSED", text, place=step.place, job=title(run.job))
        elif isinstance(step, steps.Update):
            self._record_event(run.job, "Updated", step.summary)
            rules.update(run, step.job, step.traffic)
        elif isinstance(step, steps.Suspend):
            if step.on == run.suspended:
                return f"is {'already' if step.on else 'not'} suspended"
            (self.kubeflow.suspend if step.on else self.kubeflow.resume)(run)
        elif isinstance(step, steps.FailWorker):
            replica = run.replicas[step.replica]
            worker = replica.latest.get(step.pod)
            if not worker or worker.end is not None:
                return f"has no running pod {step.pod}"
            if step.cause == "crashed":
                rules.worker_died(replica, worker)
            else:
                rules.pods_lost(replica, [worker], f"was {step.cause}")
        return None

    def _reject(self, node: Node, refusal: str) -> None:
        self.rejected.append((node, refusal))
        self._record_event(f"node/{node.name}", "NodeRejected", refusal, bad=True)

    def _fail_node(self, host: Host, length: int | None) -> None:
        def recover() -> None:
            self._failures[host] -= 1
            if not self._failures[host]:
                self.scheduler.set_ready(host, True)
                self._record_event(name, "NodeReady", "it is back")

        name, how_long = f"node/{host.node.name}", "good"
        if length is not None:
            self.clock.after(length, recover)
            how_long = format_span(length / 1e6)
        self._failures[host] += 1
        self.scheduler.set_ready(host, False)
        self._record_event(name, "NodeNotReady", f"it fails, for {how_long}", bad=True)
        victims: dict[Replica, list[Worker]] = defaultdict(list)
        for worker, replica in host.workers.items():
            victims[replica].append(worker)
        for replica, workers in victims.items():
            self.rules(replica.run.job).pods_lost(replica, workers, "lost its node")

    def _check_homogeneous(self) -> None:
        if self.grove.operator.auto_mnnvl and not self.grove.operator.opt_in:
            mixed = mnnvl.mixed_models(host.node for host in self.scheduler.hosts.values())
            if mixed and mixed not in self.scheduler.warnings:
                self.scheduler.warnings.add(mixed)
                self._record_event("operator/grove", "HeterogeneousCluster", str(mixed), bad=True)
