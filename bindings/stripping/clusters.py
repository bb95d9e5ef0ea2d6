"""The allow-list for cluster, node and policy documents: what `bindings.onboarding` reads."""

import re
from collections.abc import Iterator
from typing import Any

from simcore.bindings.onboarding import kind_of, nodes, policies
from simcore.bindings.stripping.values import MASK, filled, scalar, scalars
from simcore.cluster.nodes import TRANSPORTS

# The paths in a node or a cluster whose values are read. A list's items have its path.
_VALUES = frozenset(
    """
    id clusterid regionid nodes.count memory swap vcpus.count storage.disks storage.size
    gpus.count gpus.memory gpus.modelnames gpus.features gpus.gpus.modelname
    network.interfaces network.txbandwidth network.rxbandwidth
    nodemetadata.nvlink nodemetadata.nvlinkdomain nodemetadata.transport
    """.split()  # noqa: SIM905
)
_SECTIONS = frozenset(
    ("nodes", "vcpus", "storage", "gpus", "gpus.gpus", "network", "nodemetadata", "config")
)
_LABELS = ("nodemetadata", "nodemetadata.labels")
_CHECKED = ("", "nodes", "gpus", "network")  # a warning names each unknown key of these
_WORDS = ("nvlink", "nvswitch", *TRANSPORTS)  # tags that describe the hardware
_FIELD = re.compile(r"\s*([^\s<>=!]+)")


class ClusterFilter:
    """`labels` are those that selectors name, and `fields` the paths that policies compare."""

    def __init__(self, labels: set[str], fields: set[str]) -> None:
        self._labels, self._fields = labels, fields
        self._above_fields = {
            field[: dot.start()] for field in fields for dot in re.finditer(r"\.", field[:200])
        }

    def document(self, data: Any) -> Any:
        if isinstance(data, list):
            return [self.document(item) for item in data]
        kind = kind_of(data)
        if kind == "envelope":
            return self._envelope(data, ("body", "spec", "values"))
        if kind == "policy":
            return {key: _of_policy(key.strip().lower(), value) for key, value in data.items()}
        return self._section(data, "") if kind else filled(data)

    def _envelope(self, data: Any, path: tuple[str, ...]) -> Any:
        if not path:
            return self.document(data)
        if not isinstance(data, dict):
            return filled(data)
        inside = (key for key in data if key.strip().lower() == path[0])
        return {key: self._envelope(data[key], path[1:]) for key in inside}

    def _section(self, data: Any, parent: str) -> Any:
        if isinstance(data, list):
            return [self._section(item, parent) for item in data]
        if not isinstance(data, dict):
            return filled(data)
        kept = {}
        for key, value in data.items():
            path = f"{parent}.{key.strip().lower()}".removeprefix(".")
            if path in self._fields:
                kept[key] = value
            elif path in _VALUES or (parent in _LABELS and key in self._labels):
                kept[key] = scalars(value)
            elif path in ("nodedata", "nodes.nodedata"):
                kept[key] = self._section(value, "")
            elif path == "tags":
                kept[key] = (
                    list(map(self._tag, value)) if isinstance(value, list) else self._tag(value)
                )
            elif path == "config.actionspolicymap" and isinstance(value, dict):
                kept[key] = {action: policies.uri_name(uri) for action, uri in value.items()}
            elif path in _SECTIONS or path in _LABELS or path in self._above_fields:
                kept[key] = self._section(value, path)
            elif parent in _CHECKED or (parent == "nodemetadata" and nodes.meant_key(key)):
                kept[key] = None
        return kept

    def _tag(self, tag: Any) -> Any:
        text = " ".join(str(tag).split())
        return scalar(tag) if text in self._labels or text.lower() in _WORDS else filled(tag)


def policy_fields(data: Any) -> Iterator[str]:
    """The fields that the rules of a document's policies compare, in lower case."""
    if isinstance(data, list):
        for item in data:
            yield from policy_fields(item)
    if not isinstance(data, dict):
        return
    for key, value in data.items():
        if (name := key.strip().lower()) in ("body", "spec", "values"):
            yield from policy_fields(value)
        elif name == "rules" and kind_of(data) == "policy":
            for rule in value if isinstance(value, list) else [value]:
                texts = rule.items() if isinstance(rule, dict) else [("rule", rule)]
                for role, text in texts:
                    if role.strip().lower() == "rule" and (field := _FIELD.match(str(text))):
                        yield field[1].lower()


def _of_policy(name: str, value: Any) -> Any:
    if name in ("policy", "name"):
        return scalar(value)
    if name == "rules":
        return list(map(_rule, value)) if isinstance(value, list) else _rule(value)
    if value is None or name not in map(str.lower, policies.CODE_KEYS):
        return None
    return MASK if name == "code" else policies.uri_name(value)


def _rule(rule: Any) -> Any:
    if not isinstance(rule, dict):
        return scalar(rule)
    return {
        key: scalar(value) if key.strip().lower() in ("rule", "reason") else None
        for key, value in rule.items()
    }
