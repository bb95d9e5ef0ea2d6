"""What a timeline can do. Each step is read and checked before the scenario starts."""

from dataclasses import dataclass

from simcore.cluster.jobs import Job
from simcore.cluster.nodes import Node
from simcore.scenario.job_workloads import JobTraffic

JobKey = tuple[str, str, str]


@dataclass(frozen=True)
class TimelineStep:
    at: int  # picoseconds
    place: str


@dataclass(frozen=True)
class Submit(TimelineStep):
    job: Job
    traffic: JobTraffic


@dataclass(frozen=True)
class JobStep(TimelineStep):
    key: JobKey  # of a job that is submitted by then


@dataclass(frozen=True)
class Update(JobStep):
    job: Job
    traffic: JobTraffic
    summary: str
    refusal: str | None  # why the operator's webhook denies it


@dataclass(frozen=True)
class Suspend(JobStep):
    on: bool


@dataclass(frozen=True)
class Delete(JobStep):
    pass


@dataclass(frozen=True)
class FailWorker(JobStep):
    replica: int
    pod: str
    cause: str  # crashed, evicted or deleted


@dataclass(frozen=True)
class AddNode(TimelineStep):
    node: Node
    refusal: str | None  # why the policies turn it away


@dataclass(frozen=True)
class FailNode(TimelineStep):
    node: str
    length: int | None


@dataclass(frozen=True)
class FailDomains(TimelineStep):
    key: JobKey
    replica: int | None
    length: int | None


@dataclass(frozen=True)
class SetAutoMnnvl(TimelineStep):
    enabled: bool
