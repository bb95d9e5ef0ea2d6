"""A caller's arguments, as the API takes them."""

import json
import os
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict
from urllib.parse import quote

import pydantic

from simcore.client.access import StrPath
from simcore.client.errors import ServiceError
from simcore.errors import InputError, SimcoreError, Violation
from simcore.io.records import Record
from simcore.protocol import Design, Key, Run, RunRequest, WorkloadInfo

Spec = Record | Mapping[str, Any]
ModelKind = Literal["node", "switch", "link"]
Limits = Literal["standard", "extended"]
Manifests = StrPath | Sequence[StrPath] | Mapping[str, str | Mapping[str, Any]]

MODELS = {"node": "/scaleup/nodes", "switch": "/scaleup/switches", "link": "/scaleup/links"}


class UnreadableManifest(ServiceError):
    """One that cannot be stripped, and so is not sent."""


class RunOptions(TypedDict, total=False):
    """Those of `simrun run`. `manifests`, `plan` or `study` make it a job of that kind."""

    manifests: Manifests | None
    plan: Mapping[str, Any] | None
    study: StrPath | Mapping[str, Any] | None
    resume: str | Run | None
    name: str | None
    mode: Literal["push", "pull"]
    engine: Literal["rate", "line"]
    algorithm: Literal["auto", "ring", "direct", "halving_doubling", "tree", "switch"]
    seed: int
    seeds: int
    mapping: Literal["linear", "best"] | Sequence[int] | None
    until: str | None
    flows: bool
    processes: int | None


def id_of(thing: str | Design | WorkloadInfo | Run | Key) -> str:
    return thing if isinstance(thing, str) else thing.id


def at(collection: str, thing: str | Design | WorkloadInfo | Run | Key) -> str:
    """Its path. No id can make it another route's."""
    if not (id := id_of(thing)).strip(".") or "/" in id:
        raise InputError(f"{id[:100]!r} is no id.", "Give the id that the service returned.")
    return f"{collection}/{quote(id, safe='', errors='replace')}"


def plain(value: object) -> Any:
    """A pod or a model as JSON's types, with its wrong values, for the service to name."""
    if isinstance(value, Record):
        value = value.stated()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def run_request(
    pod: str | Design | None, workload: str | WorkloadInfo | None, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Only what was given is sent, so the service's own defaults hold."""
    given: dict[str, Any] = {"pod_id": pod and id_of(pod), **options}
    given["workload_id"] = workload and id_of(workload)
    given["resume_id"] = (earlier := given.pop("resume", None)) and id_of(earlier)
    if (manifests := options.get("manifests")) is not None:
        texts = _stripped(manifests)
        given["manifests"] = [{"name": name, "content": text} for name, text in texts.items()]
    if not isinstance(mapping := options.get("mapping"), str | None):
        given["mapping"] = list(mapping)
    given = {key: value for key, value in given.items() if value is not None}
    try:
        RunRequest.model_validate(given)
    except pydantic.ValidationError as error:
        causes = {str(invalid["loc"][0]): invalid["msg"] for invalid in error.errors()}
        raise ServiceError(
            [
                Violation("BAD_REQUEST", f"{field}: {cause}.", {"field": field}, "Correct it.")
                for field, cause in causes.items()
            ]
        ) from None
    return given


def _stripped(manifests: Manifests) -> dict[str, str]:
    """What the scenario reads of them. Nothing else leaves this machine."""
    from simcore.bindings.stripping import strip_scenario
    from simcore.bindings.stripping.gathering import gather_texts

    if isinstance(manifests, Mapping):
        texts = {
            name: content if isinstance(content, str) else json.dumps(plain(content), indent=1)
            for name, content in manifests.items()
        }
    else:
        files = [manifests] if isinstance(manifests, str | PathLike) else manifests
        gathered = gather_texts(os.fspath(file) for file in files)
        texts = {name[-200:]: text for name, text in gathered.items()}
    try:
        return strip_scenario(texts)
    except SimcoreError as error:  # as the service would have answered
        raise UnreadableManifest(error.violations, 422) from None
