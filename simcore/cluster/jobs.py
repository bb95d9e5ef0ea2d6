"""Jobs as a scheduler sees them, whichever manifest they came from.

A job has replicas, a replica has gangs, and a gang has sets of like pods. "Pod" here is
Kubernetes's: a few containers on one node. Readers fill in the operators' defaults and resolve
every reference, so nothing here needs a manifest to be understood.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from simcore.cluster.nccl import NcclSettings
from simcore.io.cursor import Origin

GPU, AMD_GPU = "nvidia.com/gpu", "amd.com/gpu"
VENDOR_LABEL = "simcore.io/gpu-vendor"  # of a node whose GPU is known: the resource that it offers
ANY_TYPE_LABEL = "simcore.io/any-machine-type"  # of the nodes of a pod that the user chose
HOST_LABEL = "kubernetes.io/hostname"
CLIQUE_LABEL = "nvidia.com/gpu.clique"  # its value names a node's physical NVLink domain
WORKLOAD, STARTUP = "simcore.io/workload", "simcore.io/startup"
ITERATIONS, DURATION = "simcore.io/iterations", "simcore.io/duration"
OPT_OUT = "none"  # as the name of an MNNVL group

_MACHINE_TYPE = re.compile(
    r"instance-(?:type|family|gpu-name)|machine-(?:type|family)|accelerator(?:-type)?$|/type$"
    r"|gpu[./-](?:product|family|machine|model|class|type)|gpu\.nvidia\.com/(?:model|class)"
)

JobKind = Literal["MPIJob", "TrainJob", "PodCliqueSet", "PodGangSet"]


@dataclass(frozen=True)
class Requirement:
    """A test of one label."""

    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"] = "In"
    values: tuple[str, ...] = ()

    @property
    def is_machine_type(self) -> bool:
        """Whether it asks for a cloud's instance type, or for a GPU by its name."""
        return bool(_MACHINE_TYPE.search(self.key))

    def holds(self, labels: Mapping[str, str]) -> bool:
        if ANY_TYPE_LABEL in labels and self.is_machine_type:
            return True
        value = labels.get(self.key)
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        try:
            excess = int(value or "") - int(self.values[0])
        except ValueError:
            return False
        return excess > 0 if self.operator == "Gt" else excess < 0

    def __str__(self) -> str:
        """In the syntax of `kubectl --selector`."""
        listed = ",".join(self.values)
        return {
            "In": f"{self.key}={listed}" if len(self.values) == 1 else f"{self.key} in ({listed})",
            "NotIn": f"{self.key} notin ({listed})",
            "Exists": self.key,
            "DoesNotExist": f"!{self.key}",
            "Gt": f"{self.key}>{listed}",
            "Lt": f"{self.key}<{listed}",
        }[self.operator]


@dataclass(frozen=True)
class Packing:
    """All pods of one replica that carry an equal `Packing` lie on nodes that agree on `label`.

    `label` is `HOST_LABEL`, `CLIQUE_LABEL` (for Grove's `rack` too), another node label, or
    another of Grove's levels, such as `block`. `scope` only tells one set of pods from another;
    it may reach over several gangs.
    """

    label: str
    scope: str = ""
    required: bool = True  # otherwise preferred


@dataclass(frozen=True)
class PodSet:
    """Pods that are alike: an MPIJob's workers, or a clique in one replica of its scaling group."""

    role: str  # launcher, worker, node, an initializer's name, or a clique's name
    count: int = 1
    gpus: int = 0  # of each pod, however it asks
    claimed_gpus: int = 0  # those of `gpus` that come by DRA, not as the extended resource
    whole_node: bool = False  # it claims all GPUs of its node; `gpus` is then only a minimum
    ranks: int = 0  # of each pod: MPI slots, processes per node, or one for each GPU
    min_available: int | None = None  # None means all
    scaling_group: str | None = None
    group_replica: int = 0  # which replica of `scaling_group`
    node_terms: tuple[tuple[Requirement, ...], ...] = ()  # see `accepts`
    packing: tuple[Packing, ...] = ()
    one_per_node: bool = False  # no two pods of this set share a node
    compute_domain: str | None = None  # one that the user wrote, in the job's namespace
    mnnvl_group: str | None = None  # the nearest `grove.io/mnnvl-group`: a name or `OPT_OUT`
    auto_mnnvl: bool | None = None  # the nearest `grove.io/auto-mnnvl`; False opts out
    resource: str | None = None  # GPU or AMD_GPU, if it asks for either or claims such GPUs
    starts_after: tuple[str, ...] = ()  # roles; it delays the start and not the placement
    startup_ps: int | None = None  # from its start until it is ready; None if nothing says
    restarts: bool = False  # a failed container is started again in its pod
    commands: tuple[tuple[str, ...], ...] = ()  # each container's command and arguments
    nccl: tuple[tuple[str, str], ...] = ()  # NCCL's variables, of its containers and their commands
    first: int = 0  # the number of its first pod, where those before it are a set of their own

    @property
    def name(self) -> str:
        """Unique within a replica."""
        return f"{self.stem} from {self.first}" if self.first else self.stem

    @property
    def stem(self) -> str:
        """Of its pods' names, as `worker` or `GROUP-2-CLIQUE`."""
        group = f"{self.scaling_group}-{self.group_replica}-" if self.scaling_group else ""
        return group + self.role

    @property
    def extended_gpus(self) -> int:
        """GPUs asked for as a `resource`, and not claimed."""
        return self.gpus - self.claimed_gpus

    @property
    def in_one_clique(self) -> bool:
        """Whether the pods must stay inside one physical NVLink domain."""
        return any(p.required and p.label in (CLIQUE_LABEL, HOST_LABEL) for p in self.packing)

    def accepts(self, labels: Mapping[str, str]) -> bool:
        """Whether a node passes the selector and required affinity: all of any one term.

        Its GPUs must be of the vendor that the pods ask for.
        """
        if self.resource and labels.get(VENDOR_LABEL, self.resource) != self.resource:
            return False
        terms = self.node_terms or ((),)
        return any(all(requirement.holds(labels) for requirement in term) for term in terms)


@dataclass(frozen=True)
class Gang:
    """Pods that are placed all or not at all. A scaled gang waits for its replica's base gang."""

    pods: tuple[PodSet, ...]
    suffix: str = ""  # empty for the base gang `SET-i`; `GROUP-j` for `SET-i-GROUP-j`

    @property
    def gpus(self) -> int:
        return sum(pods.count * pods.gpus for pods in self.pods)

    @property
    def pod_count(self) -> int:
        return sum(pods.count for pods in self.pods)


class Retries(NamedTuple):
    """What an operator does about failures."""

    limit: int = 6  # `backoffLimit`
    restarts: int | None = 0  # how often all then begins anew; None is without end
    reason: str = "BackoffLimitExceeded"  # with which the job fails after that


@dataclass(frozen=True)
class Job:
    """One MPIJob, TrainJob or set. Two that differ only in `origin` are equal."""

    kind: JobKind
    name: str
    gangs: tuple[Gang, ...]  # of one replica; the base gang first
    namespace: str = "default"
    replicas: int = 1  # only a set has another number, which may be 0
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    annotations: Mapping[str, str] = field(default_factory=dict, hash=False)
    origin: Origin = field(default=Origin(), compare=False)
    priority: int = 0  # the higher goes first
    priority_class: str | None = None
    suspend: bool = False
    deadline_s: int | None = None  # from creation or the last resume
    retries: Retries = field(default=Retries())
    clean_up: Literal["None", "Running", "All"] = "All"  # None: workers keep their GPUs at the end
    ttl_s: int | None = None  # so long after its end, it is deleted if its workers outlive it
    launcher_waits: bool = False  # the launcher, and its deadline, start once the workers are ready
    termination_delay_s: float | None = None  # a set's replica that is broken so long is made anew
    stated_ranks: int | None = None  # `mpirun -np`, where it is a number
    dealt_ranks: tuple[int, ...] = ()  # how many of those each pod with slots gets

    @property
    def key(self) -> tuple[str, str, str]:
        """What no two jobs share."""
        return self.kind, self.namespace, self.name

    @property
    def is_service(self) -> bool:
        """A Grove set: it never completes, and auto-MNNVL applies to it."""
        return self.kind in ("PodCliqueSet", "PodGangSet")

    @property
    def pods(self) -> tuple[PodSet, ...]:
        """Of one replica."""
        return tuple(pods for gang in self.gangs for pods in gang.pods)

    @property
    def gpus_per_replica(self) -> int:
        return sum(gang.gpus for gang in self.gangs)

    @property
    def pods_per_replica(self) -> int:
        return sum(gang.pod_count for gang in self.gangs)

    @property
    def ranks(self) -> int:
        """Of one replica: as stated, or else all that its pods have room for."""
        return self.stated_ranks or sum(pods.count * pods.ranks for pods in self.pods)

    @property
    def nccl(self) -> NcclSettings:
        """A launcher's variables win, since `mpirun -x` sets them last."""
        return NcclSettings.of({k: v for pods in reversed(self.pods) for k, v in pods.nccl})

    @property
    def commands(self) -> tuple[tuple[str, ...], ...]:
        """Each different command line, a launcher's first. They are text, and never run."""
        return tuple(dict.fromkeys(line for pods in self.pods for line in pods.commands))


@dataclass(frozen=True)
class ComputeDomain:
    """Lets pods on different nodes use NVLink. It holds no GPUs and places no pods."""

    name: str
    namespace: str = "default"
    num_nodes: int = 0  # no limit: its status is NotReady until so many have joined
    origin: Origin = field(default=Origin(), compare=False)


@dataclass(frozen=True)
class Quota:
    """The most that a namespace may hold at once. None is no limit; every quota must hold."""

    name: str
    namespace: str = "default"
    gpus: int | None = None  # counts `PodSet.extended_gpus`
    claimed_gpus: int | None = None  # counts `PodSet.claimed_gpus`
    pods: int | None = None
    scope: tuple[Requirement, ...] = ()  # on the key `PriorityClass`
    origin: Origin = field(default=Origin(), compare=False)

    def covers(self, job: Job) -> bool:
        labels = {"PriorityClass": job.priority_class} if job.priority_class else {}
        return job.namespace == self.namespace and all(r.holds(labels) for r in self.scope)


@dataclass(frozen=True)
class Operator:
    """How Grove's operator is set up."""

    auto_mnnvl: bool = False
    opt_in: bool = False  # as Grove today: only named groups get domains, and a failure is retried
    crd_installed: bool = True  # that of ComputeDomain
    origin: Origin = field(default=Origin(), compare=False)
