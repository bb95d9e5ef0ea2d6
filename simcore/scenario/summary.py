"""A scenario in words and rows, for the terminal and the report alike."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from simcore.scenario.clock import format_span
from simcore.scenario.scenario_schema import Saved, SavedEvent, SavedJob, SavedReplica
from simcore.units import counted

COLUMNS = (
    "Job",
    "Phase",
    "Reason",
    "Wait",
    "GPUs",
    "Nodes",
    "Domain",
    "Transport",
    "Time",
    "Tokens/s",
)
EVENT_COLUMNS = ("Time", "Type", "Reason", "Object", "Message")

_PHASES = ("Succeeded", "Running", "Pending", "Suspended", "Idle", "Failed", "Deleted")


class ReplicaRow(NamedTuple):
    """A replica, or a set that has none."""

    name: str
    job: SavedJob
    replica: SavedReplica | None

    def cells(self) -> tuple[str, ...]:
        job, replica = self.job, self.replica
        if replica is None:
            return self.name, job.phase, job.reason, *"-" * 7
        domains = replica.compute_domains
        domain = domains[0] if len(domains) == 1 else str(len(domains) or "-")
        time_us = replica.sim_time_us if job.kind.endswith("Set") else replica.run_us
        rate = replica.tokens_per_sec
        return (
            self.name,
            replica.phase,
            (replica.reason if replica.message else "") or "-",
            format_span(replica.wait_us),
            str(replica.gpus),
            str(replica.nodes or "-"),
            "failed" if replica.compute_domain_status and not domains else domain,
            "-" if replica.transport in (None, "none") else str(replica.transport),
            format_span(time_us) if time_us else "-",
            "-" if rate is None else f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}",
        )

    @property
    def mnnvl_us(self) -> float:
        return (self.replica and self.replica.mnnvl_iteration_us) or 0

    @property
    def message(self) -> str:
        return (self.replica or self.job).message


def rows(saved: Saved, *, removed: bool = False) -> Iterator[ReplicaRow]:
    """A name has its namespace where there are several, and a set's replica its index."""
    several = len({job.namespace for job in saved.jobs}) > 1
    for job in saved.jobs:
        name = f"{job.namespace}/{job.name}" if several else job.name
        replicas = [*job.replicas, *(job.removed_replicas if removed else ())]
        for replica in replicas:
            yield ReplicaRow(
                f"{name}[{replica.index}]" if len(replicas) > 1 else name, job, replica
            )
        if not replicas:
            yield ReplicaRow(name, job, None)


def mnnvl_costs(saved: Saved) -> Iterator[str]:
    """A sentence for each job whose nodes have NVLink between them, and do not use it."""
    firsts = {id(row.job): row for row in reversed(list(rows(saved))) if row.mnnvl_us}
    for row in reversed(firsts.values()):
        assert row.replica
        now_us, then_us = row.replica.iteration_us or 0, row.mnnvl_us
        change = f"{abs(now_us / then_us - 1):.0%} {'more' if now_us >= then_us else 'less'}"
        yield (
            f"Without MNNVL, an iteration of {row.name} takes {format_span(now_us)}: {change} "
            f"than the {format_span(then_us)} with it."
        )


def event_cells(event: SavedEvent) -> tuple[str, ...]:
    kind, _, name = event.object.partition("/")
    about = (
        event.object if event.namespace in (None, "default") else f"{kind}/{event.namespace}/{name}"
    )
    return format_span(event.time_us), event.type, event.reason, about, event.message


def subject(saved: Saved) -> str:
    nodes = saved.cluster.nodes
    gpus = counted(sum(node.gpus for node in nodes), "GPU")
    jobs = counted(len(saved.jobs), "job")
    return f"{jobs} on {saved.cluster.name}: {counted(len(nodes), 'node')}, {gpus}"


def verdict(saved: Saved) -> str:
    phases = Counter(job.phase for job in saved.jobs)
    parts = [f"{phases[phase]:,} {phase.lower()}" for phase in _PHASES if phases[phase]]
    when = f"After {format_span(saved.end_us)}" if saved.end_us else "At the start"
    return f"{when}: {', '.join(parts) or 'no jobs'}"
