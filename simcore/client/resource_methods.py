"""The client's methods for pods, models, workloads and keys."""

from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack
from typing import Any, Literal

from simcore.client import files
from simcore.client.connection import Connection
from simcore.client.requests import MODELS, Limits, ModelKind, Spec, at, plain
from simcore.model.reading import Reading
from simcore.protocol import (
    Design,
    Key,
    NewKey,
    Page,
    Presets,
    Role,
    Session,
    Validation,
    WorkloadInfo,
)

_PODS, _WORKLOADS, _KEYS = "/scaleup/pods", "/workloads", "/admin/keys"


class ResourceMethods:
    _api: Connection

    async def presets(self) -> Presets:
        """The bundled pods and workloads. Their names work as ids."""
        return await self._api.ask(Presets, "GET", "/presets")

    async def create_pod(self, spec: Spec, *, idempotency_key: str | None = None) -> Design:
        """From a `Pod`, or a pod file's content, in which a model's id can stand for a section."""
        return await self._api.create(Design, _PODS, idempotency_key, data=plain(spec))

    async def get_pod(self, pod: str | Design) -> Design:
        return await self._api.ask(Design, "GET", at(_PODS, pod))

    def pods(self) -> AsyncIterator[Design]:
        """The newest first."""
        return self._api.pages(Page[Design], _PODS)

    async def update_pod(self, pod: str | Design, spec: Spec) -> Design:
        """Replace it. Runs keep the pod as it was at submission."""
        return await self._api.ask(Design, "PUT", at(_PODS, pod), data=plain(spec))

    async def delete_pod(self, pod: str | Design) -> None:
        await self._api.send("DELETE", at(_PODS, pod))

    async def validate_pod(
        self, spec: Spec, *, ranks: int | None = None, mapping: Literal["linear"] | None = None
    ) -> Validation:
        """Every rule that it breaks, with a workload of `ranks` if given. Nothing is saved."""
        given: dict[str, Any] = {"data": plain(spec), "query": {"ranks": ranks, "mapping": mapping}}
        return await self._api.ask(Validation, "POST", f"{_PODS}/validate", **given)

    async def create_model(
        self,
        kind: ModelKind,
        spec: Spec,
        *,
        limits: Limits = "standard",
        idempotency_key: str | None = None,
    ) -> Design:
        """A node, a switch or a link, from that section of a pod file."""
        given = {"data": plain(spec), "query": {"limits": limits}}
        return await self._api.create(Design, MODELS[kind], idempotency_key, **given)

    async def get_model(self, kind: ModelKind, model: str | Design) -> Design:
        return await self._api.ask(Design, "GET", at(MODELS[kind], model))

    def models(self, kind: ModelKind) -> AsyncIterator[Design]:
        """The newest first."""
        return self._api.pages(Page[Design], MODELS[kind])

    async def update_model(
        self, kind: ModelKind, model: str | Design, spec: Spec, *, limits: Limits = "standard"
    ) -> Design:
        """Replace it. Pods keep what they copied."""
        given = {"data": plain(spec), "query": {"limits": limits}}
        return await self._api.ask(Design, "PUT", at(MODELS[kind], model), **given)

    async def delete_model(self, kind: ModelKind, model: str | Design) -> None:
        await self._api.send("DELETE", at(MODELS[kind], model))

    async def upload_workload(
        self,
        source: files.Upload,
        *,
        name: str | None = None,
        element_bytes: int | None = None,
        host_pace: bool = True,
        replicate: bool = False,
        groups: Sequence[str] = (),
        widen: int | None = None,
        gradient_bytes: int | str | None = None,
        idempotency_key: str | None = None,
    ) -> WorkloadInfo:
        """A workload file, an archive, a trace's folder or list of files, or a binary stream.

        Of a folder or a list, only the trace's files are sent. The options are those of
        `simcore.load_workload`.
        """
        query = Reading(element_bytes, host_pace, replicate, groups, widen, gradient_bytes).given
        with ExitStack() as stack:
            file = await self._api.transport.run_blocking(lambda: files.opened(stack, source))
            given = {"files": {"file": file}, "query": query | {"name": name}, "slow": True}
            return await self._api.create(WorkloadInfo, _WORKLOADS, idempotency_key, **given)

    async def get_workload(self, workload: str | WorkloadInfo) -> WorkloadInfo:
        return await self._api.ask(WorkloadInfo, "GET", at(_WORKLOADS, workload))

    def workloads(self) -> AsyncIterator[WorkloadInfo]:
        """The uploaded ones, the newest first."""
        return self._api.pages(Page[WorkloadInfo], _WORKLOADS)

    async def rename_workload(self, workload: str | WorkloadInfo, name: str) -> WorkloadInfo:
        """Runs keep the name that it had."""
        path = at(_WORKLOADS, workload)
        return await self._api.ask(WorkloadInfo, "PATCH", path, data={"name": name})

    async def delete_workload(self, workload: str | WorkloadInfo) -> None:
        """Runs that were submitted with it keep their copy."""
        await self._api.send("DELETE", at(_WORKLOADS, workload))

    async def whoami(self) -> Session:
        """The key's name, role and tenant."""
        return await self._api.ask(Session, "GET", "/session")

    async def create_key(self, name: str, role: Role = "editor") -> NewKey:
        """For admins. The secret is shown only now, so a lost answer is not asked for again."""
        data = {"name": name, "role": role}
        return await self._api.ask(NewKey, "POST", _KEYS, data=data, repeatable=False)

    def api_keys(self) -> AsyncIterator[Key]:
        """For admins. The newest first."""
        return self._api.pages(Page[Key], _KEYS)

    async def revoke_key(self, key: str | Key) -> None:
        await self._api.send("DELETE", at(_KEYS, key))
