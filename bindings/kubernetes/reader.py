"""Sorts documents by what they are, and reads those that a scenario needs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from simcore.bindings.kubernetes import settings
from simcore.bindings.kubernetes.grove import read_set
from simcore.bindings.kubernetes.misplaced_fields import check_misplaced_fields
from simcore.bindings.kubernetes.mpijob import read_mpijob
from simcore.bindings.kubernetes.object_index import ObjectIndex, name_of, priority_of
from simcore.bindings.kubernetes.trainjob import read_trainjob
from simcore.cluster.jobs import ComputeDomain, Job, Operator, Quota
from simcore.errors import CodedWarning
from simcore.io.cursor import Cursor, is_typo, peek
from simcore.io.documents import Document
from simcore.io.record_errors import shown
from simcore.limits import MAX_PODS

_TRAINER = ("trainer.kubeflow.org/v1alpha1",)
_GROVE = ("grove.io/v1alpha1",)
_DRA = tuple(f"resource.k8s.io/{version}" for version in ("v1", "v1beta2", "v1beta1", "v1alpha3"))
_JOBS = {
    "MPIJob": ("kubeflow.org/v2beta1", "kubeflow.org/v1", "kubeflow.org/v1alpha2"),
    "TrainJob": _TRAINER,
    "PodCliqueSet": _GROVE,
    "PodGangSet": _GROVE,
}
_VERSIONS = _JOBS | {
    "ClusterTrainingRuntime": _TRAINER,
    "TrainingRuntime": _TRAINER,
    "ComputeDomain": ("resource.nvidia.com/v1beta1",),
    "ResourceClaimTemplate": _DRA,
    "ResourceClaim": _DRA,
    "ResourceQuota": ("v1",),
    "PriorityClass": ("scheduling.k8s.io/v1", "scheduling.k8s.io/v1beta1"),
    "OperatorConfiguration": ("operator.config.grove.io/v1alpha1",),
}
_KINDS = {kind.lower(): kind for kind in (*_VERSIONS, "ConfigMap")}


class Manifests:
    """What some documents hold, whatever their order. Raises `InputError`."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self.jobs: list[Job] = []
        self.compute_domains: list[ComputeDomain] = []
        self.quotas: list[Quota] = []
        self.operator: Operator | None = None
        self.others: list[Document] = []
        self._warnings: list[CodedWarning] = []
        self._objects = ObjectIndex()
        self._pods = 0
        jobs: list[tuple[str, Cursor]] = []
        skipped: dict[str, Counter[str]] = {}
        for document in documents:
            root = Cursor(document, document.data, self._warnings)
            kind = _kind(root)
            if kind is None:
                if not self._configure(root, settings.operator_in_values(root)):
                    self.others.append(document)
            elif not self._add(kind, root := _owned(kind, root)):
                skipped.setdefault(document.source, Counter())[kind[:60]] += 1
            elif kind in _JOBS:
                jobs.append((kind, root))
        for source, kinds in skipped.items():
            listed = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
            text = f"{source}: skipped kinds that are not simulated: {listed}."
            self._warnings.append(
                CodedWarning("KINDS_SKIPPED", text, place=source, kinds=dict(kinds))
            )
        self.jobs = [self._job(kind, root) for kind, root in jobs]

    @property
    def warnings(self) -> list[CodedWarning]:
        return list(dict.fromkeys(self._warnings))

    def read_job(self, document: Document, path: Sequence[str | int] = ()) -> Job:
        """The job at `path`, which must exist, in a document of any kind."""
        root = Cursor(document, document.data, self._warnings)
        for part in path:
            root = root.child(part) if isinstance(part, int) else root[part]
        kind = _kind(root)
        if kind is None or kind not in _JOBS:
            root.refuse(
                f"{shown(kind) if kind else 'this'} is not a job",
                f"Write a whole manifest here, of one of the kinds {', '.join(_JOBS)}.",
            )
        return self._job(kind, _owned(kind, root))

    def _add(self, kind: str, root: Cursor) -> bool:
        """Whether the object is used. Jobs are read later, when all that they refer to is known."""
        if kind == "ConfigMap":
            found = [self._configure(root, o) for o in settings.operators_in_config_map(root)]
            return bool(found)
        if kind == "OperatorConfiguration":
            operator = settings.read_operator(root, root["metadata"]["annotations"])
            return self._configure(root, operator)
        if kind not in _VERSIONS:
            return False
        self._objects.add(kind, root)
        if kind == "ComputeDomain":
            self.compute_domains.append(settings.read_domain(root))
        elif kind == "ResourceQuota" and (quota := settings.read_quota(root)):
            self.quotas.append(quota)
        elif kind == "PriorityClass":
            priority_of(root)
        return True

    def _configure(self, root: Cursor, operator: Operator | None) -> bool:
        if operator and self.operator and operator != self.operator:
            root.refuse(
                f"Grove's operator is configured otherwise at {self.operator.origin}",
                "Give one configuration; a timeline can change it later.",
            )
        self.operator = self.operator or operator
        return operator is not None

    def _job(self, kind: str, root: Cursor) -> Job:
        root["spec"].required()
        if kind == "MPIJob":
            job = read_mpijob(root, self._objects)
        elif kind == "TrainJob":
            job = read_trainjob(root, self._objects)
        else:
            job = read_set(root, self._objects, "PodGangSet" if "Gang" in kind else "PodCliqueSet")
        check_misplaced_fields(root, is_set=job.is_service)
        self._pods += job.pods_per_replica * max(job.replicas, 1)
        if self._pods > MAX_PODS:
            root.refuse(f"with it the jobs pass the limit of {MAX_PODS:,} pods", "Give fewer jobs.")
        return job


def known_kind(data: object) -> str | None:
    """The object's kind, if simcore reads that kind."""
    return _KINDS.get(str(peek(data, "kind")).strip().lower())


def is_object(data: object) -> bool:
    """Whether the data is a Kubernetes object, of any kind."""
    version = peek(data, "apiVersion")
    is_foreign = version is not None and not str(version).startswith("simcore.io/")
    return bool(known_kind(data) or (is_foreign and (peek(data, "kind") or peek(data, "metadata"))))


def _kind(root: Cursor) -> str | None:
    """None for what is not a Kubernetes object. A kind that we read must be of a version we do."""
    if not is_object(root.value):
        return None
    if (kind := known_kind(root.value)) is None:
        return _other_kind(root["kind"])
    versions = _VERSIONS.get(kind)
    if versions and (field := root["apiVersion"]).text().lower() not in versions:
        fix = f"Write {' or '.join(versions)}."
        if kind == "MPIJob" and field.text().endswith("/v1alpha1"):
            fix = "Rewrite it as v2beta1, with a Launcher and a Worker under `mpiReplicaSpecs`."
        field.required(fix).refuse(f"a {kind} of {shown(field.value)} cannot be read", fix)
    return kind


def _other_kind(field: Cursor) -> str:
    """A kind that is skipped. A typo for a kind that is read is refused."""
    written = field.required().text()
    meant = next((kind for kind in _VERSIONS if is_typo(written.lower(), kind.lower())), None)
    if meant or not (written.isascii() and written.isalnum()):
        fix = f"Write `{meant}`." if meant else "Use only the letters A to Z and digits."
        field.refuse(f"there is no kind {shown(written)}", fix)
    return written


def _owned(kind: str, root: Cursor) -> Cursor:
    """The cursor with the object's kind and name, for messages."""
    root = replace(root, owner=kind)
    if kind in _VERSIONS and kind != "OperatorConfiguration":
        return replace(root, owner=f"{kind} {name_of(root)}")
    return root
