"""What API v1 takes and gives. The service and its client share these."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from simcore.limits import MAX_RANKS, MAX_SEEDS

T = TypeVar("T")

Role = Literal["viewer", "editor", "admin"]
Status = Literal["pending", "starting", "running", "succeeded", "failed", "cancelled"]
RunKind = Literal["run", "scenario", "plan", "study"]
ENDED = ("succeeded", "failed", "cancelled")
STAGES = ("orchestration", "preprocessing", "engine", "publish")  # the keys of a run's timings


def is_blank(text: str) -> bool:
    return not any(letter.isprintable() and not letter.isspace() for letter in text)


def _not_blank(text: str) -> str:
    if is_blank(text):
        raise ValueError("it is blank")
    return text


Line = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]
Name = Annotated[Line, AfterValidator(_not_blank)]
_Days = Annotated[int, Field(ge=1, le=3650)]
_Placed = Literal["linear", "best"] | Annotated[list[int], Field(max_length=MAX_RANKS)]
_Quota = Annotated[int, Field(ge=0, le=1_000_000)]


class RequestBody(BaseModel):
    """An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Manifest(RequestBody):
    name: Name = Field(description="The file's name, for messages.")
    content: str


class RunRequest(RequestBody):
    """A run needs a pod and a workload. `manifests`, `plan` or `study` make it another kind."""

    pod_id: Name | None = Field(default=None, description="A pod's id, or a preset's name.")
    workload_id: Name | None = Field(
        default=None, description="A workload's id, or a bundled one's name."
    )
    manifests: list[Manifest] | None = Field(default=None, max_length=200)
    plan: dict[str, Any] | None = Field(
        default=None, description="A `model`, and any option of `simcore.plan`. It needs a pod."
    )
    study: dict[str, Any] | None = Field(
        default=None, description="A study file's content. It names pods and workloads by id."
    )
    files: dict[Name, dict[str, Any]] | None = Field(
        default=None,
        max_length=200,
        description="The content of pod files and of models' config.json, by the names that a "
        "plan or a study gives them.",
    )
    resume_id: Name | None = Field(
        default=None,
        description="A study that has ended, whose points are not run again. Without `study`, it "
        "is that study once more.",
    )
    name: Name | None = None
    mode: Literal["push", "pull"] = "push"
    engine: Literal["rate", "line"] = "rate"
    algorithm: Literal["auto", "ring", "direct", "halving_doubling", "tree", "switch"] = "auto"
    seed: int = Field(default=0, ge=0, le=2**63 - MAX_SEEDS - 1)
    seeds: int = Field(default=1, ge=1, le=MAX_SEEDS)
    mapping: _Placed | None = Field(default=None, description="Item i is rank i's GPU.")
    until: Name | None = Field(default=None, description="A simulated time, such as 500ms.")
    flows: bool = Field(default=False, description="Record each transfer over a fabric.")
    processes: int | None = Field(default=None, ge=1, description="Up to the server's limit.")

    @property
    def kind(self) -> RunKind:
        if self.study is not None or self.resume_id:
            return "study"
        return "plan" if self.plan is not None else "scenario" if self.manifests else "run"


def as_request_field(name: str, value: object) -> str:
    """An option as a request spells it, for `spelling_options`."""
    if name == "mapping" and value is not None:
        return 'the mapping "linear"' if value == "linear" else "a list of GPUs"
    if name == "gpu":  # a generated workload takes its GPU from the pod
        return "pod"
    field = {"pod": "pod_id", "workload": "workload_id"}.get(name, name)
    if isinstance(value, bool):
        return f"`{field}={str(value).lower()}`"
    return f"`{field}`" if value is None else f"`{field}` {value}"


class RunChange(RequestBody):
    name: Name | None = None
    keep_days: _Days | None = Field(
        default=None, description="Keep its artifacts so long from now."
    )


class WorkloadChange(RequestBody):
    name: Name


class KeyRequest(RequestBody):
    name: Name
    role: Role = "editor"


class Quotas(RequestBody):
    max_running: _Quota = Field(default=20, description="Further runs wait.")
    max_pending: _Quota = Field(default=1000, description="Further runs are refused with 429.")
    max_storage_bytes: int = Field(
        default=20 * 2**30,
        ge=0,
        le=2**52,
        description="Of uploads and results. Past it, uploads and runs are refused with 413.",
    )


class TenantRequest(Quotas):
    name: Name


class SignIn(RequestBody):
    key: Name = Field(description="An API key, or the token of a sign-in link.")


class Flags(RequestBody):
    scaleup_enabled: bool = Field(default=True, description="Off: no run is accepted or started.")
    ui_scaleup_beta: bool = Field(default=True, description="Off: the web pages are closed.")


class Problem(BaseModel):
    code: str
    message: str
    details: dict[str, Any] = {}
    remediation: str = ""


class Errors(BaseModel):
    """The body of every answer from 400 up."""

    errors: list[Problem]
    request_id: str


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_cursor: str | None = Field(description="Pass it as `cursor`; null on the last page.")


class WarningCode(BaseModel):
    code: str
    params: dict[str, Any] = Field(description="The figures and names in the warning's sentence.")


class Validation(BaseModel):
    valid: bool
    errors: list[Problem]
    warnings: list[str] = []
    warning_codes: list[WarningCode] = Field(default=[], description="One for each warning.")
    gpu_total: int | None = None
    points: int | None = Field(default=None, description="Of a study: its jobs × its pods.")
    spec: dict[str, Any] | None = Field(
        default=None, description="The pod as read, if it could be."
    )


class Design(BaseModel):
    """A pod, or the model of a node, a switch or a link."""

    id: str
    name: str
    spec: dict[str, Any] = Field(description="As in a pod file.")
    created_at: datetime | None = Field(description="Null for a preset.")
    updated_at: datetime | None


class WorkloadInfo(BaseModel):
    id: str
    name: str
    format: str
    ranks: int | None = Field(description="Null if it takes as many as the pod has.")
    size_bytes: int
    summary: dict[str, Any] = Field(description="As `simrun inspect` gives it in JSON.")
    created_at: datetime | None = Field(description="Null for a bundled one.")


class Presets(BaseModel):
    pods: list[Design]
    workloads: list[WorkloadInfo]
    models: list[str] = Field(description="Language models, for /v1/generate/llm.")


class Run(BaseModel):
    id: str
    kind: RunKind | str  # a newer service may have more, here and wherever `str` is allowed too
    name: str
    status: Status | str
    reason: str | None = Field(description="Why it waits or failed, as a word.")
    message: str | None = Field(description="The same for people.")
    errors: list[Problem]
    progress: float = Field(description="From 0 to 1.")
    sim_time_us: float | None = Field(description="So far.")
    time_left_s: float | None = Field(None, description="While it runs: at its pace so far.")
    attempts: int
    request: dict[str, Any] = Field(description="As submitted, with the manifests' names alone.")
    pod: dict[str, Any] | None = Field(description="As it was at submission.")
    workload_name: str | None
    summary: dict[str, Any] | None = Field(description="The result's headline figures.")
    timings_s: dict[str, float] = Field(
        description="Of orchestration, preprocessing, engine and publish."
    )
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None = Field(description="When its artifacts are removed.")

    @property
    def ended(self) -> bool:
        """True also for a way of ending that only a newer service knows."""
        return self.finished_at is not None


class StudyPoint(BaseModel):
    """One job on one pod. Until it is done, its figures are null."""

    pod: str
    job: str
    status: Literal["pending", "succeeded", "failed"] | str
    unit: str = Field(description="Of `rate`: tokens or iterations.")
    rate: float | None = Field(default=None, description="A second.")
    layout: str | None = Field(default=None, description="A model's best, in words.")
    errors: list[Problem] = []


class Log(BaseModel):
    text: str
    next_offset: int = Field(description="Pass it as `offset` to get what follows.")
    complete: bool = Field(description="Whether nothing will follow.")


class Event(BaseModel):
    """Each event has further keys of its own."""

    model_config = ConfigDict(extra="allow")

    event: str
    ts: datetime
    meta: dict[str, Any]


class Artifact(BaseModel):
    name: str
    size_bytes: int
    sha256: str


class Key(BaseModel):
    id: str
    name: str
    role: Role | str
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(description="Shown only now.")


class Tenant(BaseModel):
    id: str
    name: str
    max_running: int
    max_pending: int
    max_storage_bytes: int
    stored_bytes: int = Field(description="Of uploads and results. Equal files count once.")
    created_at: datetime


class NewTenant(Tenant):
    admin_key: NewKey


class Session(BaseModel):
    tenant: str
    key_name: str
    role: Role | str
    operator: bool = Field(description="Whether it may manage the whole service.")
    csrf_token: str | None = Field(description="With a cookie, send it as X-CSRF-Token to write.")


class Change(BaseModel):
    field: str = Field(description="As in `link.lanes`.")
    before: Any = Field(description="Null if it had no value. A long one is cut short, as text.")
    after: Any


class AuditEntry(BaseModel):
    ts: datetime
    key_id: str | None = Field(description="Null for the service itself, and its command line.")
    key_name: str
    action: str
    resource: str
    subject: str | None = Field(default=None, description="The resource's name at that time.")
    changes: list[Change] = Field(default=[], description="The first 100.")
    outcome: Literal["done", "denied"]
    request_id: str | None
    address: str | None


class Latency(BaseModel):
    """Of the newest 1,000 runs that ended in the last 30 days."""

    p95_s: float | None = Field(description="Null with no runs.")
    target_s: float
    runs: int


class FunnelStep(BaseModel):
    step: Literal["signed_in", "validated", "submitted", "read_result", "compared"]
    keys: int = Field(description="That took this step, and all before it, in the last 30 days.")


class ErrorBudget(BaseModel):
    """Of the last 30 days."""

    target: float = Field(description="Of availability, from 0 to 1.")
    availability: float = Field(description="The lower of that by requests and that by time.")
    remaining: float = Field(description="1 if none of the budget is spent; below 0 if overspent.")
    requests: int
    failed_requests: int
    downtime_s: float


class Hour(BaseModel):
    """Only the service's own faults count as failures: bad input does not."""

    start: datetime
    requests: int
    failed_requests: int
    runs: int = Field(description="That ended, and were not cancelled.")
    failed_runs: int
    error_rate: float = Field(description="The higher of that of requests and that of runs.")


class KillSwitch(BaseModel):
    scaleup_enabled: bool
    tripped_at: datetime | None = Field(description="Null unless it is what turned runs off.")
    error_rate_p95: float = Field(description="Of the hours and the failures that it counts.")
    threshold: float


class Dashboard(BaseModel):
    orchestration: Latency = Field(description="From submission to the worker's start.")
    publish: Latency = Field(description="From the simulation's end to its results.")
    funnel: list[FunnelStep]
    error_budget: ErrorBudget
    hours: list[Hour] = Field(description="The last 24, the oldest first.")
    kill_switch: KillSwitch
    last_backup_at: datetime | None
