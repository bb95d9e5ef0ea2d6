"""Strips a scenario's files down to what the scenario reads, before they are sent or stored.

    stripped = strip_scenario({"jobs.yaml": text})  # the same names, with new texts

The new texts give the same result, warnings and line numbers.
A reader that learns a new key must have it allowed in `manifests.py` or `clusters.py`; one that
reads more of a command or of `env` must be added to `_reading` in `commands.py`.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from simcore.bindings import onboarding
from simcore.bindings.kubernetes.loading import parse_documents
from simcore.bindings.stripping.clusters import ClusterFilter, policy_fields
from simcore.bindings.stripping.commands import mask_commands
from simcore.bindings.stripping.manifests import ManifestFilter, label_keys, workload_names
from simcore.bindings.stripping.values import STUB, filled, scalar
from simcore.bindings.stripping.writer import write_documents
from simcore.io.documents import Document, find_key
from simcore.io.file_types import keys_naming, name_of_data

__all__ = ["strip_scenario", "workload_paths"]

_CODE = "class Policy:\n    def eval(self): ...\n"  # still recognised as code, and named as not run
_STEP_KEYS = (
    *("at", "submit", "scale", "replicas", "update", "suspend", "resume", "delete", "add_node"),
    *("auto_mnnvl", "fail_worker", "pod", "replica", "cause", "fail_node", "for"),
    "fail_compute_domain",
)


def strip_scenario(texts: Mapping[str, str]) -> dict[str, str]:
    """Raises `InputError` for a text that is not YAML or JSON, since it cannot be stripped."""
    files = {
        name: parse_documents(text, name)
        for name, text in texts.items()
        if not onboarding.code_policy(name, text)
    }
    stripper = _Stripper([document for documents in files.values() for document in documents])
    stripped = {name: list(map(stripper.strip, documents)) for name, documents in files.items()}
    mask_commands([document for documents in stripped.values() for document in documents])
    return {name: write_documents(stripped[name]) if name in files else _CODE for name in texts}


def workload_paths(document: Document) -> list[str]:
    """The paths that a document's annotations would name as workload files."""
    folder = Path(document.source).parent
    return [os.path.normpath(folder / name) for name in workload_names(document.data)]


class _Stripper:
    def __init__(self, documents: list[Document]) -> None:
        labels = {key for document in documents for key in label_keys(document.data)}
        fields = {field for document in documents for field in policy_fields(document.data)}
        self._manifests, self._clusters = ManifestFilter(labels), ClusterFilter(labels, fields)
        self._workloads = {path for document in documents for path in workload_paths(document)}
        self._workloads |= set(map(os.path.basename, self._workloads))  # as a browser names them

    def strip(self, document: Document) -> Document:
        return replace(document, data=self._data(document))

    def _data(self, document: Document) -> Any:
        """Documents are told apart in the order of `simcore.scenario.inputs`."""
        data, name = document.data, name_of_data(document.data)
        if (manifest := self._manifests.document(document)) is not None:
            return manifest
        if isinstance(data, dict) and find_key(data, "timeline") is not None:
            return {key: self._timeline(key.lower(), value) for key, value in data.items()}
        if name is None:
            return self._clusters.document(data) if onboarding.recognises(document) else STUB
        if name == "a workload file" and os.path.normpath(document.source) in self._workloads:
            return data  # every key of a workload is read, or else refused
        return {key: None for key in data if key.lower() in keys_naming(name)}

    def _timeline(self, key: str, value: Any) -> Any:
        if key == "timeline" and isinstance(value, list):
            return [self._step(step) for step in value]
        return scalar(value) if key == "version" else filled(value) if key == "timeline" else None

    def _step(self, step: Any) -> Any:
        if not isinstance(step, dict):
            return filled(step)
        kept: dict[str, Any] = {}
        for key, value in step.items():
            name = key.lower()
            if name == "patch" or (name in ("submit", "update") and isinstance(value, dict)):
                kept[key] = self._manifests.section(value)
            elif name == "add_node" and isinstance(value, dict | list):
                kept[key] = self._clusters.document(value)
            else:
                kept[key] = scalar(value) if name in _STEP_KEYS else None
        return kept
