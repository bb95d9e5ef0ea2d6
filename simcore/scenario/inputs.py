"""A scenario's files, sorted by their content and read."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from simcore import presets
from simcore.api import StrPath
from simcore.bindings import onboarding
from simcore.bindings.kubernetes import Manifests, load_documents, parse_documents
from simcore.bindings.kubernetes.loading import SUFFIXES, too_many_documents
from simcore.cluster.jobs import AMD_GPU, ANY_TYPE_LABEL, ComputeDomain, Job, Operator, Quota
from simcore.cluster.nodes import Cluster
from simcore.cluster.words import listed
from simcore.errors import CodedWarning, InputError, LimitError, option
from simcore.io.cursor import Origin
from simcore.io.documents import Document
from simcore.io.file_types import name_of_data
from simcore.io.text import decode_text
from simcore.limits import MAX_DOCUMENT_BYTES, MAX_MANIFESTS
from simcore.model.pod import Pod, read_pod
from simcore.scenario import timeline_reader
from simcore.scenario.job_index import JobIndex
from simcore.scenario.job_workloads import WorkloadResolver
from simcore.scenario.mnnvl import domain_names, missing_crd
from simcore.scenario.saved_scenario import is_scenario
from simcore.scenario.steps import SetAutoMnnvl, Submit, TimelineStep
from simcore.units import format_size

DEFAULT_POD = "gb200-nvl72"


@dataclass(frozen=True)
class Inputs:
    cluster: Cluster
    compute_domains: list[ComputeDomain]
    quotas: list[Quota]
    operator: Operator
    steps: list[TimelineStep]
    warnings: list[CodedWarning]


def read_inputs(
    files: Iterable[StrPath],
    texts: Mapping[str, str | bytes],
    pod: Pod | None,
    resolver: WorkloadResolver,
) -> Inputs:
    documents, warnings = _documents(files, texts)
    manifests = Manifests(documents)
    timelines, hardware, skipped = [], [], []
    for document in manifests.others:
        if timeline_reader.recognises(document):
            timelines.append(document)
        elif name_of_data(document.data) is None and onboarding.recognises(document):
            hardware.append(document)
        else:
            skipped.append((os.path.normpath(document.source), _skipped(document)))
    is_chosen = pod is not None
    if pod is None:
        asked = {pods.resource for job in manifests.jobs for pods in job.pods} - {None}
        pod = _default_pod(amd=asked == {AMD_GPU})
        if len(asked) > 1 and not hardware:
            text = f"Jobs ask for two vendors' GPUs, and all run on {pod.name}. Give a cluster."
            warnings.append(CodedWarning("VENDORS_MIXED", text, pod=pod.name))
    cluster = onboarding.read_cluster(hardware, pod)
    if is_chosen:
        cluster = _of_any_type(cluster)
    plan = timeline_reader.TimelineReader(
        timelines, JobIndex(manifests, documents, resolver), cluster, pod
    )
    operator = manifests.operator or Operator()
    _check_crd(operator, manifests.compute_domains, plan.steps)
    warnings += (warning for source, warning in skipped if source not in resolver.named)
    warnings += (*cluster.warnings, *manifests.warnings, *plan.warnings, *resolver.warnings)
    jobs = [step.job for step in plan.steps if isinstance(step, Submit)]
    if any(ANY_TYPE_LABEL in node.labels for node in cluster.nodes):
        warnings += _type_warnings(jobs, pod)
    if not jobs:
        warnings.append(
            CodedWarning("NO_JOBS", "The files hold no MPIJob, TrainJob or PodCliqueSet.")
        )
    if jobs and manifests.quotas and not any(q.covers(j) for q in manifests.quotas for j in jobs):
        quotas_in, jobs_in = _namespaces(manifests.quotas), _namespaces(jobs)
        text = (
            f"No quota covers any job. The quotas are in {listed(quotas_in)}, and the jobs in "
            f"{listed(jobs_in)}; check their `metadata.namespace`."
        )
        warnings.append(
            CodedWarning("QUOTAS_COVER_NO_JOB", text, quotas_in=quotas_in, jobs_in=jobs_in)
        )
    configured = manifests.operator or any(isinstance(step, SetAutoMnnvl) for step in plan.steps)
    if not configured and any(job.is_service and domain_names(job, 0, operator) for job in jobs):
        text = (
            "Grove's operator is not configured, so auto-MNNVL is off and no set gets a "
            "ComputeDomain. To turn it on, add a file with this line of Grove's Helm values: "
            "`config: {network: {autoMNNVLEnabled: true}}`."
        )
        warnings.append(CodedWarning("OPERATOR_NOT_CONFIGURED", text))
    return Inputs(
        plan.cluster, manifests.compute_domains, manifests.quotas, operator, plan.steps, warnings
    )


def _default_pod(*, amd: bool) -> Pod:
    """72 GPUs of either vendor."""
    if amd:
        return read_pod(presets.pod_path("mi300x"), ["scale_out.pods=9"])
    return read_pod(presets.pod_path(DEFAULT_POD))


def _of_any_type(cluster: Cluster) -> Cluster:
    """The nodes of the user's pod stand for whatever machines a job selects."""
    nodes = (
        node if node.index is None else replace(node, labels={**node.labels, ANY_TYPE_LABEL: ""})
        for node in cluster.nodes
    )
    return replace(cluster, nodes=tuple(nodes))


def _type_warnings(jobs: Iterable[Job], pod: Pod) -> Iterator[CodedWarning]:
    terms = (term for job in jobs for pods in job.pods for term in pods.node_terms)
    if tests := list(
        dict.fromkeys(str(t)[:100] for term in terms for t in term if t.is_machine_type)
    ):
        text = f"The nodes of {pod.name} are taken to match {listed(tests)}."
        yield CodedWarning("MACHINE_TYPE_ASSUMED", text, pod=pod.name, selectors=tests)


def _namespaces(objects: Iterable[Job | Quota]) -> list[str]:
    return list(dict.fromkeys(item.namespace for item in objects))


def _documents(
    files: Iterable[StrPath], texts: Mapping[str, str | bytes]
) -> tuple[list[Document], list[CodedWarning]]:
    """By the names of their files, so that the order of the arguments cannot matter."""
    paths = list(dict.fromkeys(os.fspath(file) for file in files))
    warnings: list[CodedWarning] = []

    def is_code(name: str, text: str) -> bool:
        if warning := onboarding.code_policy(name, text):
            warnings.append(warning)
        return bool(warning)

    documents = load_documents(paths, set_aside=is_code)
    warnings += unread_entries(paths)
    for name, content in texts.items():
        if len(content) > MAX_DOCUMENT_BYTES:
            limit = format_size(MAX_DOCUMENT_BYTES)
            raise LimitError(f"{name} is longer than {limit}, the limit for one file.", "Split it.")
        text = content if isinstance(content, str) else decode_text(content, name)
        if is_code(name, text):
            continue
        if not (found := parse_documents(text, name)):
            raise InputError(f"{name} holds no YAML or JSON document.", "Check that it was saved.")
        documents += found
        if len(documents) > MAX_MANIFESTS:
            raise LimitError(*too_many_documents(name))
    documents.sort(key=lambda document: os.path.split(document.source)[::-1])
    return documents, sorted(warnings)


def unread_entries(paths: Sequence[str]) -> list[CodedWarning]:
    """A warning for each Python file and folder of manifests inside the folders among `paths`."""
    given = {os.path.realpath(path) for path in paths}
    return sorted(
        warning for path in paths if os.path.isdir(path) for warning in _unread(path, given)
    )


def _unread(folder: str, given: set[str]) -> Iterator[CodedWarning]:
    """What a folder holds beside its own documents, and may be thought to count."""
    for entry in Path(folder).iterdir():
        if entry.name.startswith(".") or os.path.realpath(entry) in given:
            continue
        if entry.suffix.lower() == ".py":
            text = f"{entry} is code, and was not run. Write a policy as comparisons to apply it."
            yield CodedWarning("CODE_NOT_RUN", text, place=str(entry))
        elif _holds_documents(entry) and not is_scenario(entry):
            text = f"{entry} is a folder inside a folder, and is not read. Name it to have it read."
            yield CodedWarning("FOLDER_NOT_READ", text, place=str(entry))


def _holds_documents(folder: Path) -> bool:
    return any(file.suffix.lower() in SUFFIXES for file in folder.glob("*"))


def _skipped(document: Document) -> CodedWarning:
    """A workload may lie in a folder beside the jobs that name it. Anything else is an error."""
    name, place = name_of_data(document.data), Origin(document.source, document.number)
    if name == "a workload file":
        text = (
            f"{place} is a workload, and counts only where an annotation or {option('workload')} "
            "names it."
        )
        return CodedWarning("WORKLOAD_NOT_NAMED", text, place=str(place))
    if name == "a pod file":
        raise InputError(f"{place} is a pod file.", f"Give it with {option('pod')}.")
    raise InputError(
        f"{place} is {f'{name}, and ' if name else ''}no part of a scenario.",
        "A manifest has `apiVersion` and `kind`, a cluster `nodes`, a node `id` and `gpus`, a "
        "policy `policy` and `rules`, and a timeline the key `timeline`.",
    )


def _check_crd(operator: Operator, domains: list[ComputeDomain], steps: list[TimelineStep]) -> None:
    if operator.crd_installed:
        return
    exits = "Grove's operator exits as it starts: auto-MNNVL is on"
    if operator.auto_mnnvl:
        raise missing_crd(operator.origin, exits)
    for step in steps:
        if isinstance(step, SetAutoMnnvl) and step.enabled:
            raise missing_crd(step.place, exits)
    if domains:
        raise missing_crd(domains[0].origin, f"{domains[0].name} is a ComputeDomain")
