"""The document that `simrun scenario` prints and saves. `docs/scenarios.md` explains its keys."""

from typing import Annotated, Any, Literal

import msgspec

from simcore.errors import Violation

FORMAT, FORMAT_VERSION = "simcore-scenario", 1

# `Holding` is for GPUs that are kept after the job's end.
SpanPhase = Literal["Pending", "Running", "Restarting", "Suspended", "Holding"]
_Figure = Annotated[float, msgspec.Meta(ge=0, le=1e30)]


class SavedSpan(msgspec.Struct):
    phase: SpanPhase
    reason: str
    transport: str | None
    start_us: _Figure
    end_us: _Figure


class SavedWorker(msgspec.Struct, kw_only=True):
    """The defaults are those of a pod that is not placed."""

    pod: str
    role: str
    gang: int | None = None
    node: str | None = None
    phase: str
    gpu_ids: list[int] = []
    compute_domain: str | None = None
    start_us: _Figure | None = None
    end_us: _Figure | None = None
    restarts: int = 0


class SavedReplica(msgspec.Struct):
    index: int
    phase: str
    reason: str
    message: str
    gpus: int
    pods: int
    nodes: int
    node_names: list[str]
    compute_domains: list[str]
    compute_domain_status: dict[str, str]
    transport: str | None
    sim_time_us: _Figure | None
    iteration_us: _Figure | None
    tokens_per_sec: _Figure | None
    digest: str | None
    result: str | None
    started_us: _Figure | None
    wait_us: _Figure
    run_us: _Figure
    spans: list[SavedSpan]
    workers: list[SavedWorker]
    earlier_workers: list[SavedWorker]
    slowdown: _Figure | None = None  # 0.1.0 lacks these two
    mnnvl_iteration_us: _Figure | None = None


class SavedTraffic(msgspec.Struct):
    name: str
    origin: str


class SavedCondition(msgspec.Struct):
    type: str
    status: str
    reason: str
    message: str
    last_transition_us: _Figure


class SavedJob(msgspec.Struct):
    name: str
    namespace: str
    kind: str
    phase: str
    reason: str
    message: str
    source: str
    priority: int
    traffic: SavedTraffic
    submitted_us: _Figure
    started_us: _Figure | None
    finished_us: _Figure | None
    deleted_us: _Figure | None
    wait_us: _Figure
    restarts: int
    tokens_per_sec: _Figure | None
    conditions: list[SavedCondition]
    replicas: list[SavedReplica]
    removed_replicas: list[SavedReplica]


class SavedEvent(msgspec.Struct):
    time_us: _Figure
    type: str  # Normal or Warning
    reason: str
    object: str  # as in `mpijob/train`
    namespace: str | None
    message: str


class SavedNode(msgspec.Struct):
    name: str
    gpus: int
    gpu_model: str
    clique: str | None
    joined_us: _Figure
    ready: bool


class SavedRejection(msgspec.Struct):
    name: str
    reason: str


class SavedCluster(msgspec.Struct):
    name: str
    nodes: list[SavedNode]
    rejected: list[SavedRejection]


class SavedOperator(msgspec.Struct):
    auto_mnnvl: bool
    behavior: str


class SavedDomain(msgspec.Struct):
    name: str
    namespace: str
    owner: str | None
    status: str
    created_us: _Figure
    deleted_us: _Figure | None


class Saved(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    valid: bool
    errors: list[Violation]
    pod: str | None
    mode: str
    engine: str
    seed: int
    end_us: _Figure
    cluster: SavedCluster
    operator: SavedOperator
    jobs: list[SavedJob]
    compute_domains: list[SavedDomain]
    events: list[SavedEvent]
    warnings: list[str]
    warning_codes: list[dict[str, Any]] = []  # 0.1.0 stored none
