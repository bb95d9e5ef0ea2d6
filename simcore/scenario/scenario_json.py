"""Turns the final state of a scenario into its document."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from simcore.errors import warnings_json
from simcore.scenario import scenario_schema as schema
from simcore.scenario.clock import US
from simcore.scenario.state import JobRun, Replica, Worker, pod_names
from simcore.scenario.timeline_player import TimelinePlayer

if TYPE_CHECKING:
    from simcore.results.result import Result

_UNSAFE = re.compile(r"[^a-z0-9-]")
_ACTIVE = ("Pending", "Running", "Restarting")


def _us(ps: int | None) -> float | None:
    return None if ps is None else ps / US


class DocumentBuilder:
    def __init__(self, player: TimelinePlayer) -> None:
        self.results: dict[str, Result] = {}  # by the name of its file
        self._player, self._end = player, player.clock.now
        self._statuses = player.domains.statuses(player.scheduler.hosts.values())

    def document(self, pod: str | None, mode: str, engine: str, seed: int) -> schema.Saved:
        player, operator = self._player, self._player.grove.operator
        every = (*player.inputs.warnings, *player.scheduler.warnings.grouped())
        warnings = warnings_json(dict.fromkeys(every))
        domains = [
            schema.SavedDomain(
                domain.name,
                domain.namespace,
                domain.owner,
                status,
                domain.created / US,
                _us(domain.deleted),
            )
            for domain, status in self._statuses.items()
        ]
        return schema.Saved(
            valid=not player.errors,
            errors=player.errors,
            pod=pod,
            mode=mode,
            engine=engine,
            seed=seed,
            end_us=self._end / US,
            cluster=self._cluster(),
            operator=schema.SavedOperator(
                operator.auto_mnnvl, "opt-in" if operator.opt_in else "automatic"
            ),
            jobs=[self._job(run) for run in player.runs],
            compute_domains=domains,
            events=player.scheduler.events,
            warnings=warnings["warnings"],
            warning_codes=warnings["warning_codes"],
        )

    def _cluster(self) -> schema.SavedCluster:
        player = self._player
        nodes = [
            schema.SavedNode(
                name,
                host.node.gpus,
                host.node.gpu_model,
                host.node.clique,
                host.joined / US,
                host.up,
            )
            for name, host in player.scheduler.hosts.items()
        ]
        rejected = [schema.SavedRejection(node.name, cause) for node, cause in player.rejected]
        return schema.SavedCluster(player.inputs.cluster.name, nodes, rejected)

    def _job(self, run: JobRun) -> schema.SavedJob:
        job = run.job
        replicas = [self._replica(replica) for replica in run.replicas]
        removed = [self._replica(replica) for replica in run.removed]
        starts = [replica.started_us for replica in (*replicas, *removed)]
        rates = [
            replica.tokens_per_sec
            for replica in replicas
            if replica.tokens_per_sec is not None and replica.phase != "Pending"
        ]
        return schema.SavedJob(
            name=job.name,
            namespace=job.namespace,
            kind=job.kind,
            **self._player.rules(job).status(run)._asdict(),
            source=str(job.origin),
            priority=job.priority,
            traffic=schema.SavedTraffic(run.traffic.label, run.traffic.origin),
            submitted_us=run.submitted / US,
            started_us=min((start for start in starts if start is not None), default=None),
            finished_us=_us(run.finished),
            deleted_us=_us(run.deleted),
            wait_us=max((replica.wait_us for replica in replicas), default=0.0),
            restarts=run.restarts,
            tokens_per_sec=sum(rates) if rates else None,
            conditions=[
                schema.SavedCondition(kind, str(holds), reason, message, since / US)
                for kind, (holds, reason, message, since) in run.conditions.items()
            ],
            replicas=replicas,
            removed_replicas=removed,
        )

    def _replica(self, replica: Replica) -> schema.SavedReplica:
        job, phase = replica.run.job, replica.status.phase
        sets = {name: pods for pods in job.pods for name in pod_names(job, replica.index, pods)}
        latest = {name: replica.latest[name] for name in sets if name in replica.latest}
        if phase in _ACTIVE:
            latest = {name: worker for name, worker in latest.items() if worker.end is None}
        elif phase == "Suspended":
            latest = {}
        gone = [worker for name, worker in replica.latest.items() if name not in latest]
        absent = "Pending" if phase in _ACTIVE else "NotCreated"
        without_gpus = not job.gpus_per_replica
        holders = (worker for worker in latest.values() if worker.gpus or without_gpus)
        nodes = list(dict.fromkeys(worker.host.node.name for worker in holders if worker.host))
        spans = [(span, self._end if span.end is None else span.end) for span in replica.spans]
        running = [(span.start, end) for span, end in spans if span.phase == "Running"]
        cost = replica.cost if latest else None
        result = cost.result if cost else None
        mnnvl_us = cost.mnnvl_iteration_us if cost else None
        domains, slowdown = self._domains(replica), replica.slowdown
        is_timed = replica.run.traffic.duration_us is not None and not job.is_service
        return schema.SavedReplica(
            index=replica.index,
            **replica.status._asdict(),
            gpus=sum(
                len(latest[name].gpus) if name in latest else pods.gpus
                for name, pods in sets.items()
            ),
            pods=len(sets),
            nodes=len(nodes),
            node_names=nodes,
            compute_domains=[name for name, state in domains.items() if state != "CreateFailed"],
            compute_domain_status=domains,
            transport=cost.transport if cost else None,
            sim_time_us=cost.sim_time_us * (1 if is_timed else slowdown) if cost else None,
            iteration_us=cost.iteration_us * slowdown if cost else None,
            tokens_per_sec=cost.tokens_per_s and cost.tokens_per_s / slowdown if cost else None,
            slowdown=slowdown if cost else None,
            mnnvl_iteration_us=mnnvl_us and mnnvl_us * slowdown,
            digest=result.digest if result else None,
            result=self._file(replica, result) if result else None,
            started_us=running[0][0] / US if running else None,
            wait_us=sum(end - span.start for span, end in spans if span.phase == "Pending") / US,
            run_us=sum(end - start for start, end in running) / US,
            spans=[
                schema.SavedSpan(span.phase, span.reason, span.transport, span.start / US, end / US)
                for span, end in spans
            ],
            workers=[
                _worker(latest[name])
                if name in latest
                else schema.SavedWorker(pod=name, role=pods.role, phase=absent)
                for name, pods in sets.items()
            ],
            earlier_workers=[_worker(worker) for worker in (*replica.earlier, *gone)],
        )

    def _domains(self, replica: Replica) -> dict[str, str]:
        job = replica.run.job
        states = {}
        for name in dict.fromkeys(pods.compute_domain for pods in job.pods):
            if name and (domain := self._player.domains.get(job.namespace, name)):
                states[name] = self._statuses[domain]
        states |= {name: self._statuses[domain] for name, domain in replica.created_domains.items()}
        return states | dict.fromkeys(sorted(replica.failed_domains), "CreateFailed")

    def _file(self, replica: Replica, result: Result) -> str:
        """Whatever the manifest says, the name is plain, short and unique."""
        job = replica.run.job
        parts = (_UNSAFE.sub("-", part.lower())[:80] for part in (job.namespace, job.name))
        stem = "_".join((*parts, str(replica.index)))
        name, copy = f"{stem}.h5", 1
        while name in self.results:
            name = f"{stem}_{(copy := copy + 1)}.h5"
        self.results[name] = result
        return name


def _worker(worker: Worker) -> schema.SavedWorker:
    return schema.SavedWorker(
        pod=worker.name,
        role=worker.pods.role,
        gang=worker.gang,
        node=worker.host.node.name if worker.host else None,
        phase=worker.phase,
        gpu_ids=list(worker.gpus),
        compute_domain=worker.domain,
        start_us=worker.start / US,
        end_us=_us(worker.end),
        restarts=worker.restarts,
    )
