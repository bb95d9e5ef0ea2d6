"""A cluster: the nodes that jobs are placed on, and the policies that admit them."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from simcore.errors import CodedWarning
from simcore.units import quantity

GPU_PRODUCT = "nvidia.com/gpu.product"
TRANSPORTS = ("tcp", "efa", "roce", "infiniband")  # slowest first


@dataclass(frozen=True)
class Node:
    """One machine. Where a figure of its network is None, the pod's or the preset's counts."""

    name: str
    gpus: int
    gpu_model: str = ""  # as its document writes it; empty where that does not say
    clique: str | None = None  # its physical NVLink domain; None if NVLink ends at the node
    nvlink: bool = True  # between its own GPUs; without it they use PCIe
    nics: int | None = None
    nic_gbps: float | None = None  # of each NIC, each way
    transport: str | None = None  # one of TRANSPORTS
    labels: Mapping[str, str] = field(default_factory=dict, compare=False)  # for node selectors
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """Its document, `nodeMetadata` included, as policies see it."""
    place: str = field(default="", compare=False)  # as in `cluster.json:12`
    index: int | None = None  # among the nodes of the pod that it was made from, if any


def number(value: object) -> Fraction | None:
    """A number without a unit, quoted or not."""
    try:
        amount, unit = quantity(value)
    except ValueError:
        return None
    return None if unit else amount


def _numeric(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda found, wanted: all(
        amount is not None and compare(amount, number(wanted))
        for amount in map(number, _as_list(found))
    )


def _as_list(found: Any) -> list[Any]:
    return found if isinstance(found, list) else [found]


def _among(found: Any, wanted: Any) -> list[bool]:
    allowed = {_plain(item) for item in _as_list(wanted)}
    return [_plain(item) in allowed for item in _as_list(found)]


def _plain(value: Any) -> Fraction | str:
    return str(value).strip().lower() if (amount := number(value)) is None else amount


COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": lambda found, wanted: all(_among(found, wanted) + _among(wanted, found)),
    "!=": lambda found, wanted: not all(_among(found, wanted) + _among(wanted, found)),
    ">=": _numeric(operator.ge),
    ">": _numeric(operator.gt),
    "<=": _numeric(operator.le),
    "<": _numeric(operator.lt),
    "in": lambda found, wanted: all(_among(found, wanted)),
    "not in": lambda found, wanted: not any(_among(found, wanted)),
    "contains": lambda found, wanted: all(_among(wanted, found)),
}


@dataclass(frozen=True)
class Rule:
    """A comparison that a node must pass, as in `gpus.count >= 4`."""

    field: str
    comparison: str  # a key of COMPARISONS
    value: Any
    reason: str = ""

    def refusal(self, node: Node) -> str | None:
        found = _look_up(node.fields, self.field)
        if found is None and self.comparison in ("!=", "not in"):
            return None
        if found is not None and COMPARISONS[self.comparison](found, self.value):
            return None
        has = "is not given" if found is None else f"is {_shown(found)}"
        cause = f"{self.field} {has}; the rule is {self.comparison} {_shown(self.value)}"
        return f"{self.reason} ({cause})" if self.reason else cause


def _look_up(value: Any, path: str) -> Any:
    """Keys match in any case and may hold dots. Through a list, it gives each item's value."""
    if isinstance(value, list):
        values = (_look_up(item, path) for item in value)
        return [item for item in values if item is not None] or None
    if not isinstance(value, Mapping):
        return None
    for key, inner in value.items():
        if key.lower() == path.lower():
            return None if inner == [] else inner
        if path.lower().startswith(f"{key.lower()}."):
            found = _look_up(inner, path[len(key) + 1 :])
            if found is not None:
                return found
    return None


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value[:8]))}{', ...' if len(value) > 8 else ''}]"
    return f"{value:.15g}" if isinstance(value, float) else str(value)[:80]


@dataclass(frozen=True)
class Policy:
    """A pre-check: a node is admitted if it passes every rule."""

    name: str
    rules: tuple[Rule, ...]

    def refusal(self, node: Node) -> str | None:
        causes = [cause for rule in self.rules if (cause := rule.refusal(node))]
        return f"policy {self.name}: {'; '.join(causes)}" if causes else None


@dataclass(frozen=True)
class Cluster:
    """`nodes` are those admitted, and `rejected` the others, each with the reason."""

    name: str
    nodes: tuple[Node, ...]
    policies: tuple[Policy, ...] = ()
    rejected: tuple[tuple[Node, str], ...] = ()
    warnings: tuple[CodedWarning, ...] = ()
    id: str | None = None  # of its document, if it has one

    def refusal(self, node: Node) -> str | None:
        """Why a node is turned away, such as one that joins late; None if it is admitted."""
        meant = _look_up(node.fields, "clusterId")
        if self.id and meant and _plain(meant) != _plain(self.id):
            return f"its clusterId is {_shown(meant)}, and this cluster is {self.id}"
        causes = [cause for policy in self.policies if (cause := policy.refusal(node))]
        return "; ".join(causes) or None
