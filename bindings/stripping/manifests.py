"""The allow-list for Kubernetes objects: the keys that `simcore.bindings.kubernetes` reads.

A key is allowed by its name, if every key above it is allowed too. So one list serves all kinds and
versions, and a timeline's patches.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from simcore.bindings.kubernetes import misplaced_fields, reader, settings
from simcore.bindings.kubernetes.runtimes import STEP_LABEL
from simcore.bindings.stripping.values import STUB, filled, scalar, scalars
from simcore.bindings.stripping.writer import write_documents
from simcore.cluster.jobs import CLIQUE_LABEL, GPU, HOST_LABEL, WORKLOAD
from simcore.cluster.nccl import VARIABLES
from simcore.io.cursor import Cursor, is_typo, peek
from simcore.io.documents import Document


def _keys(text: str) -> frozenset[str]:
    return frozenset(text.lower().split())


_SECTIONS = _keys("""
    metadata spec template resources claims containers initContainers resourceClaims source envFrom
    affinity nodeAffinity podAffinity podAntiAffinity podAffinityTerm nodeSelectorTerms
    requiredDuringSchedulingIgnoredDuringExecution preferredDuringSchedulingIgnoredDuringExecution
    matchExpressions matchFields labelSelector
    mpiReplicaSpecs Launcher Worker runPolicy schedulingPolicy
    runtimeRef trainer resourcesPerNode mlPolicy torch mpi flux replicatedJobs dependsOn
    failurePolicy rules podSpecOverrides podTemplateOverrides targetJobs runtimePatches
    trainingRuntimeSpec
    cliques podSpec podCliqueScalingGroups topologyConstraint pack
    resourceSharing resourceClaimTemplates templateSpec filter
    channel resourceClaimTemplate devices exactly firstAvailable scopeSelector network
""")
_VALUES = _keys("""
    apiVersion kind name generateName namespace replicas restartPolicy priorityClassName nodeName
    resourceClaimName resourceClaimTemplateName key operator topologyKey
    mpiImplementation slotsPerWorker runLauncherAsWorker launcherCreationPolicy priorityClass
    minAvailable suspend activeDeadlineSeconds backoffLimit cleanPodPolicy ttlSecondsAfterFinished
    apiGroup numNodes numProcPerNode runLauncherAsNode parallelism maxRestarts action
    roleName cliqueStartupType terminationDelay packDomain required preferred scope
    deviceClassName allocationMode count scopeName value globalDefault autoMNNVLEnabled
""") | {GPU}
_LISTS = _keys("""
    values scopes cliqueNames startsAfter childCliqueNames childScalingGroupNames
    targetReplicatedJobs onJobFailureReasons
""")
# A warning says that these are there.
_NOTED = _keys("""
    selectors topologySpreadConstraints podFailurePolicy backoffLimitPerIndex
    onJobFailureMessagePatterns configMapRef
""")
_OTHER_KEYS = _keys("labels annotations nodeSelector matchLabels limits requests command args hard")
ALLOWED = _SECTIONS | _VALUES | _LISTS | _NOTED | _OTHER_KEYS

_ANNOTATIONS = (*misplaced_fields.ANNOTATIONS, *settings.ANNOTATIONS, STEP_LABEL)
_LABEL_NAMING_KEYS = _keys("key topologyKey packDomain required preferred")


class ManifestFilter:
    """`labels` are the keys of the labels that some selector of the scenario names."""

    def __init__(self, labels: set[str]) -> None:
        self._labels = labels

    def document(self, document: Document) -> dict[str, Any] | None:
        """None for what is neither a Kubernetes object nor Helm values for Grove's operator."""
        data = document.data
        if not reader.is_object(data):
            return self._helm_values(data)
        if (kind := reader.known_kind(data)) not in (None, "ConfigMap"):
            return dict(self.section(data))
        kept = {
            key: STUB if key.lower() == "metadata" else scalar(value)
            for key, value in data.items()
            if key.lower() in ("apiversion", "kind")
            or (key.lower() == "metadata" and not peek(data, "kind"))
        }
        return kept | (self._config_map(document) if kind else {})

    def section(self, data: Any) -> Any:
        """A section, or a list of them. Commands and `env` are left to `mask_commands`."""
        if isinstance(data, list):
            return [self.section(item) for item in data]
        if not isinstance(data, dict):
            return filled(data)
        kept = {}
        for key, value in data.items():
            name = key.lower()
            if name in ALLOWED or name == "env":
                kept[key] = self._value(name, value)
            elif _holds_misplaced_field(value):
                kept[key] = self.section(value)
            elif _is_misspelt(name):
                kept[key] = None
        return kept or filled(data)

    def _value(self, name: str, value: Any) -> Any:
        if name in _VALUES:
            return scalar(value)
        if name in _NOTED:
            return filled(value)
        if name in _LISTS or name in ("command", "args"):
            return scalars(value) if isinstance(value, list) else filled(value)
        if name == "env":
            return [_variable(entry) for entry in value] if isinstance(value, list) else None
        if not isinstance(value, dict):
            return self.section(value)
        if name in ("nodeselector", "matchlabels"):
            return _entries(value, lambda key: True)
        if name in ("limits", "requests"):
            return _entries(value, _is_resource)
        if name in ("labels", "annotations"):
            return self._marks(value, is_labels=name == "labels")
        if name == "hard":  # a warning names the resources that are not counted
            return dict.fromkeys(value) | _entries(value, lambda key: key in settings.COUNTED)
        if name == "mpireplicaspecs":  # a third role is refused by its name
            return {role: self.section(spec) for role, spec in value.items()}
        return self.section(value)

    def _marks(self, marks: dict[str, Any], *, is_labels: bool) -> dict[str, Any]:
        """Labels or annotations."""
        kept = {}
        for key, value in marks.items():
            if key.strip().lower() in _ANNOTATIONS or (is_labels and key in self._labels):
                kept[key] = scalar(value)
            elif _is_ours(key) or isinstance(value, dict | list):
                kept[key] = filled(value)  # a message names the key
        return kept

    def _config_map(self, document: Document) -> dict[str, Any]:
        """A ConfigMap's operator configurations, with the annotations that apply to them."""
        root, texts = Cursor(document, document.data, owner="ConfigMap"), {}
        for key, documents in settings.embedded_documents(root):
            if any(map(settings.is_operator, documents)):
                texts[key] = write_documents(list(map(self._operator, documents)))
        if not texts:
            return {}
        annotations = self._value("annotations", peek(document.data, "metadata", "annotations"))
        return {"metadata": {"annotations": annotations}, "data": texts}

    def _operator(self, document: Document) -> Document:
        data = self.section(document.data) if settings.is_operator(document) else STUB
        return replace(document, data=data)

    def _helm_values(self, data: Any) -> dict[str, Any] | None:
        if not isinstance(data, dict):
            return None
        for chart, values in ((None, data), *data.items()):
            if peek(values, *settings.SWITCH) is not None:
                kept = {
                    key: self.section(value)
                    for key, value in values.items()
                    if key.lower() in ("config", "metadata")
                }
                return kept if chart is None else {chart: kept}
        return None


def label_keys(data: Any) -> Iterator[str]:
    """The labels of nodes or pods that selectors, affinities and topology constraints name."""
    yield from (HOST_LABEL, CLIQUE_LABEL)
    for key, value in _walk(data):
        if key in ("nodeselector", "matchlabels") and isinstance(value, dict):
            yield from value
        elif key in _LABEL_NAMING_KEYS and isinstance(value, str):
            yield from (value.strip(), value.strip().lower())


def workload_names(data: Any) -> Iterator[str]:
    for key, value in _walk(data):
        if key.strip() == WORKLOAD and not isinstance(value, dict | list | None):
            yield str(value).strip()


def _walk(data: Any) -> Iterator[tuple[str, Any]]:
    """Every key at any depth, in lower case, with its value."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield key.lower(), value
            yield from _walk(value)
    elif isinstance(data, list):
        for item in data:
            yield from _walk(item)


def _entries(section: dict[str, Any], is_read: Callable[[str], bool]) -> dict[str, Any]:
    return {key: scalar(value) for key, value in section.items() if is_read(key.lower())}


def _variable(entry: Any) -> dict[str, Any] | None:
    """Without `valueFrom`, which points to an object that is not read."""
    if isinstance(entry, dict) and peek(entry, "name") and peek(entry, "value") is not None:
        return _entries(entry, lambda key: key in ("name", "value"))
    if (name := peek(entry, "name")) in VARIABLES and peek(entry, "valueFrom"):
        return {"name": name, "value": f"${{{name}}}"}  # which is as little known
    return None


def _is_resource(name: str) -> bool:
    return (
        "gpu" in name or name == "cpu" or name.startswith("nvidia.com/mig-") or is_typo(name, GPU)
    )


def _is_ours(key: str) -> bool:
    """Whether a label or annotation is, or may be meant as, one that is read."""
    name = key.strip().lower()
    return (
        name.startswith("simcore")
        or (name.startswith("grove.io") and "nvl" in name)
        or any(name == known or is_typo(name, known) for known in _ANNOTATIONS)
    )


@lru_cache(maxsize=1024)
def _is_misspelt(name: str) -> bool:
    """The reader refuses such a key by its name."""
    return any(is_typo(name, key) for key in ALLOWED)


def _holds_misplaced_field(data: Any) -> bool:
    """Whether `check_misplaced_fields` would report something in a section that is not read."""
    return any(
        (key == "containers" and isinstance(value, list))
        or (
            key in ("labels", "annotations")
            and isinstance(value, dict)
            and any(map(_is_ours, value))
        )
        for key, value in _walk(data)
    )
