"""The document that `--json` prints. `docs/scenarios.md` has its keys."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from simcore.cluster.words import listed
from simcore.scenario.state import Replica, Run, Worker, pod_names

if TYPE_CHECKING:
    from simcore.results.result import Result
    from simcore.scenario.timeline_player import World

FORMAT, FORMAT_VERSION = "simcore-scenario", 1

_UNSAFE = re.compile(r"[^a-z0-9-]")


def _us(ps: int | None) -> float | None:
    return None if ps is None else ps / 10**6


class Writer:
    def __init__(self, world: World) -> None:
        self.results: dict[str, Result] = {}  # by the name of its file
        self._world, self._end = world, world.clock.now
        self._statuses = world.domains.statuses(world.scheduler.hosts.values())

    def document(self, settings: dict[str, Any]) -> dict[str, Any]:
        world, operator = self._world, self._world.grove.operator
        remarks = (
            f"{listed(jobs)}: {warning}" if jobs else warning
            for warning, jobs in world.scheduler.warnings.items()
        )
        return {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "valid": not world.errors,
            "errors": [vars(error) for error in world.errors],
            **settings,
            "end_us": _us(self._end),
            "cluster": self._cluster(),
            "operator": {
                "auto_mnnvl": operator.auto_mnnvl,
                "behavior": "opt-in" if operator.opt_in else "automatic",
            },
            "jobs": [self._job(run) for run in world.runs],
            "compute_domains": [
                {"name": own.name, "namespace": own.namespace, "owner": own.owner, "status": status}
                | {"created_us": _us(own.created), "deleted_us": _us(own.deleted)}
                for own, status in self._statuses.items()
            ],
            "events": [
                {"time_us": _us(event.time)} | dict(zip(event._fields[1:], event[1:], strict=True))
                for event in world.scheduler.events
            ],
            "warnings": list(dict.fromkeys((*world.inputs.warnings, *remarks))),
        }

    def _cluster(self) -> dict[str, Any]:
        world = self._world
        return {
            "name": world.inputs.cluster.name,
            "nodes": [
                {"name": name, "gpus": host.node.gpus, "gpu_model": host.node.gpu_model}
                | {"clique": host.node.clique, "joined_us": _us(host.joined), "ready": host.up}
                for name, host in world.scheduler.hosts.items()
            ],
            "rejected": [{"name": node.name, "reason": cause} for node, cause in world.rejected],
        }

    def _job(self, run: Run) -> dict[str, Any]:
        job, traffic = run.job, run.traffic
        replicas = [self._replica(replica) for replica in run.replicas]
        removed = [self._replica(replica) for replica in run.removed]
        starts = [
            own["started_us"] for own in (*replicas, *removed) if own["started_us"] is not None
        ]
        rates = [
            own["tokens_per_sec"]
            for own in replicas
            if own["tokens_per_sec"] is not None and own["phase"] != "Pending"
        ]
        return {
            "name": job.name,
            "namespace": job.namespace,
            "kind": job.kind,
            **self._world.rules(job).status(run)._asdict(),
            "source": str(job.origin),
            "priority": job.priority,
            "traffic": {"name": traffic.label, "origin": traffic.origin},
            "submitted_us": _us(run.submitted),
            "started_us": min(starts, default=None),
            "finished_us": _us(run.finished),
            "deleted_us": _us(run.deleted),
            "wait_us": max((own["wait_us"] for own in replicas), default=0.0),
            "restarts": run.restarts,
            "tokens_per_sec": sum(rates) if rates else None,
            "conditions": [
                {"type": kind, "status": str(own.holds), "reason": own.reason}
                | {"message": own.message, "last_transition_us": _us(own.since)}
                for kind, own in run.conditions.items()
            ],
            "replicas": replicas,
            "removed_replicas": removed,
        }

    def _replica(self, replica: Replica) -> dict[str, Any]:
        job = replica.run.job
        pods = {name: own for own in job.pods for name in pod_names(job, replica.index, own)}
        latest = dict(replica.latest)
        if replica.status.phase in ("Pending", "Running", "Restarting"):
            latest = {name: worker for name, worker in latest.items() if worker.end is None}
        elif replica.status.phase == "Suspended":
            latest = {}
        latest = {name: latest[name] for name in pods if name in latest}
        gone = [worker for name, worker in replica.latest.items() if name not in latest]
        absent = (
            "Pending"
            if replica.status.phase in ("Pending", "Running", "Restarting")
            else "NotCreated"
        )
        without_gpus = not job.gpus_per_replica
        hosts = [own.host for own in latest.values() if own.host and (own.gpus or without_gpus)]
        nodes = list(dict.fromkeys(host.node.name for host in hosts))
        spans = [(own, self._end if own.end is None else own.end) for own in replica.spans]
        cost = replica.cost if latest else None
        domains = self._domains(replica)
        return {
            "index": replica.index,
            **replica.status._asdict(),
            "gpus": sum(
                len(latest[name].gpus) if name in latest else own.gpus for name, own in pods.items()
            ),
            "pods": len(pods),
            "nodes": len(nodes),
            "node_names": nodes,
            "compute_domains": [name for name, state in domains.items() if state != "CreateFailed"],
            "compute_domain_status": domains,
            "transport": cost and cost.transport,
            "sim_time_us": cost and cost.sim_time_us,
            "iteration_us": cost and cost.iteration_us,
            "tokens_per_sec": cost and cost.tokens_per_s,
            "digest": cost and cost.result and cost.result.digest,
            "result": cost and cost.result and self._file(replica, cost.result),
            "started_us": next(
                (_us(own.start) for own, _ in spans if own.phase == "Running"), None
            ),
            "wait_us": _us(sum(end - own.start for own, end in spans if own.phase == "Pending")),
            "run_us": _us(sum(end - own.start for own, end in spans if own.phase == "Running")),
            "spans": [
                {"phase": own.phase, "reason": own.reason, "transport": own.transport}
                | {"start_us": _us(own.start), "end_us": _us(end)}
                for own, end in spans
            ],
            "workers": [
                _worker(latest[name]) if name in latest else _unplaced(name, own.role, absent)
                for name, own in pods.items()
            ],
            "earlier_workers": [_worker(worker) for worker in (*replica.earlier, *gone)],
        }

    def _domains(self, replica: Replica) -> dict[str, str]:
        job = replica.run.job
        states = {}
        for name in dict.fromkeys(pods.compute_domain for pods in job.pods):
            if name and (domain := self._world.domains.get(job.namespace, name)):
                states[name] = self._statuses[domain]
        states |= {name: self._statuses[domain] for name, domain in replica.own_domains.items()}
        return states | dict.fromkeys(sorted(replica.failed_domains), "CreateFailed")

    def _file(self, replica: Replica, result: Result) -> str:
        """Whatever the manifest says, the name is plain, short and of its own."""
        job = replica.run.job
        parts = (_UNSAFE.sub("-", part.lower())[:80] for part in (job.namespace, job.name))
        stem = "_".join((*parts, str(replica.index)))
        name, copy = f"{stem}.h5", 1
        while name in self.results:
            name = f"{stem}_{(copy := copy + 1)}.h5"
        self.results[name] = result
        return name


def _unplaced(name: str, role: str, phase: str) -> dict[str, Any]:
    nowhere: dict[str, Any] = {
        "pod": name,
        "role": role,
        "gang": None,
        "node": None,
        "phase": phase,
        "gpu_ids": [],
    }
    return nowhere | {"compute_domain": None, "start_us": None, "end_us": None, "restarts": 0}


def _worker(worker: Worker) -> dict[str, Any]:
    return {
        "pod": worker.name,
        "role": worker.pods.role,
        "gang": worker.gang,
        "node": worker.host and worker.host.node.name,
        "phase": worker.phase,
        "gpu_ids": list(worker.gpus),
        "compute_domain": worker.domain,
        "start_us": _us(worker.start),
        "end_us": _us(worker.end),
        "restarts": worker.restarts,
    }
