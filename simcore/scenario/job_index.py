"""The jobs that a timeline can name, each with its manifest as the steps so far have left it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from simcore.bindings.kubernetes import Manifests
from simcore.cluster.jobs import Job
from simcore.cluster.words import listed
from simcore.io.cursor import Cursor, peek
from simcore.io.documents import Document, find_key
from simcore.io.record_errors import nearest, shown
from simcore.scenario.job_workloads import JobTraffic, WorkloadResolver
from simcore.scenario.state import title
from simcore.scenario.steps import JobKey

_COUNTS = {
    "MPIJob": ("spec", "mpiReplicaSpecs", "Worker", "replicas"),
    "TrainJob": ("spec", "trainer", "numNodes"),
}


@dataclass(frozen=True)
class IndexedJob:
    job: Job
    traffic: JobTraffic
    manifest: Any


class JobIndex:
    def __init__(
        self, manifests: Manifests, documents: Sequence[Document], resolver: WorkloadResolver
    ) -> None:
        self._manifests, self._resolver = manifests, resolver
        data = {_identity(document.data): document.data for document in documents}
        self.written = {job.key: self._entry(job, data[_plain(*job.key)]) for job in manifests.jobs}
        self.known = dict(self.written)
        self._by_name: dict[str, dict[JobKey, None]] = {}
        for key in self.known:
            self._by_name.setdefault(key[2], {})[key] = None

    def has(self, name: Cursor) -> bool:
        return bool(self._matches(name))

    def _matches(self, name: Cursor) -> list[JobKey]:
        """Of `NAME`, `NAMESPACE/NAME`, `KIND/NAME` or `KIND/NAMESPACE/NAME`."""
        *before, last = name.required("Name a job.").text().lower().split("/")
        return [
            key
            for key in self._by_name.get(last, ())
            if before in ([], [key[1]], [key[0].lower()], [key[0].lower(), key[1]])
        ]

    def find(self, name: Cursor) -> IndexedJob:
        keys, last = self._matches(name), name.text()
        if len(keys) > 1:
            choices = listed("/".join(key).lower() for key in keys)
            name.refuse(f"several jobs are named {shown(last)}", f"Write one of {choices}.")
        if not keys:
            titles = [title(entry.job) for entry in self.known.values()]
            guess = nearest(last, titles)
            fix = (
                f"Did you mean {guess}?" if guess else f"The jobs are: {listed(titles) or 'none'}."
            )
            name.refuse(f"there is no job {shown(name.value)}", fix)
        return self.known[keys[0]]

    def inline(self, manifest: Cursor) -> IndexedJob:
        entry = self._entry(
            self._manifests.read_job(manifest.document, manifest.path), manifest.value
        )
        self.known.setdefault(entry.job.key, entry)
        self._by_name.setdefault(entry.job.name, {})[entry.job.key] = None
        return entry

    def patched(self, entry: IndexedJob, patch: Any, step: Cursor) -> IndexedJob:
        """As by `kubectl patch --type merge`."""
        manifest = _merged(entry.manifest, patch)
        job = self._manifests.read_job(Document(manifest, step.document.place(step.path)))
        if job.key != entry.job.key:
            step.refuse("a job's kind, namespace and name cannot change", "Submit another job.")
        return self._entry(replace(job, origin=entry.job.origin), manifest)

    def scaled(self, entry: IndexedJob, count: int, step: Cursor) -> IndexedJob:
        patch: Any = count
        for key in reversed(_COUNTS.get(entry.job.kind, ("spec", "replicas"))):
            patch = {key: patch}
        return self.patched(entry, patch, step)

    def _entry(self, job: Job, manifest: Any) -> IndexedJob:
        place = f"{job.origin}: {job.kind} {title(job)}"
        folder = Path(job.origin.source).parent
        traffic = self._resolver.of(job.annotations, job.commands, place=place, folder=folder)
        return IndexedJob(job, traffic, manifest)


def _identity(manifest: Any) -> tuple[str, ...]:
    namespace = str(peek(manifest, "metadata", "namespace") or "").strip() or "default"
    return _plain(peek(manifest, "kind"), namespace, peek(manifest, "metadata", "name"))


def _plain(*parts: object) -> tuple[str, ...]:
    return tuple(str(part).strip().lower() for part in parts)


def _merged(target: Any, patch: Any) -> Any:
    """RFC 7386, with keys in any letter case."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        old = merged.pop(find_key(merged, key), None)
        if value is not None:
            merged[key] = _merged(old, value)
    return merged
