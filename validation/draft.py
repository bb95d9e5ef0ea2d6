"""A pod as the rules see it, and what a rule finds."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from simcore.io.records import Record
from simcore.model.pod import Pod, with_fields
from simcore.model.scale_out import count_nodes
from simcore.validation.ranges import (
    EXTENDED,
    GRAPH_LINK,
    LARGEST,
    STANDARD,
    OrUnlimited,
    Pods,
    Range,
    Span,
    is_number,
)

Changes = dict[str, Any]  # by dotted field

LATEST_US = 2 * 10**12  # of a fault: 23 days, within the clock
PODS = "scale_out.pods"
_HBM = "node.hbm_bw_gbps"


@dataclass(frozen=True)
class Draft:
    """A pod's values by dotted field, cheap to change so that a fix can be tried out."""

    values: dict[str, Any]
    ranks: int | None
    original: Pod | None = None
    changes: Changes = field(default_factory=dict)

    @classmethod
    def of(cls, pod: Pod, ranks: int | None) -> Self:
        values = dict(pod)
        for name, part in pod:
            if isinstance(part, Record):
                values |= {f"{name}.{key}": value for key, value in part}
        for index, fault in enumerate(pod.faults):
            values |= {
                f"faults[{index}].{key}": v for key, v in fault if v is not None or key == "from_us"
            }
        for index, link in enumerate((pod.fabric and pod.fabric.links) or ()):
            values |= {f"fabric.links[{index}].{key}": v for key, v in link if v is not None}
        return cls(values, ranks, pod)

    def changed(self, changes: Changes) -> Self:
        return replace(self, values=self.values | changes, changes=self.changes | changes)

    @property
    def pod(self) -> Pod:
        assert self.original
        return with_fields(self.original, self.changes) if self.changes else self.original

    @property
    def has_fabric(self) -> bool:
        return self.values.get("fabric") is not None

    @property
    def has_one_hop(self) -> bool:
        """Whether every GPU has a link to every switch."""
        return self.values.get("fabric.topology") in (None, "rails")

    def count(self, field: str) -> int:
        """The field's value if that is a positive whole number, else 0."""
        value = self.values.get(field)
        return value if type(value) is int and 0 < value <= LARGEST else 0

    def is_zero(self, field: str) -> bool:
        return is_number(self.values[field]) and self.values[field] == 0

    @property
    def pod_gpus(self) -> int:
        return self.count("nodes") * self.count("node.gpu_count")

    @property
    def gpus(self) -> int:
        """In all pods together."""
        pods, nodes = self.values.get(PODS, 1), self.count("nodes")
        usable = Pods(nodes).holds(pods)
        return count_nodes(pods, nodes) * self.count("node.gpu_count") if usable else 0

    @property
    def extended(self) -> bool:
        return bool(self.values["limits"] == "extended")

    @property
    def ranges(self) -> dict[str, Range]:
        fixed = EXTENDED if self.extended else STANDARD
        if self.values.get("node.gpu"):  # no GPU of today is within the standard range
            fixed = fixed | {_HBM: EXTENDED[_HBM]}
        if PODS in self.values:
            fixed = fixed | {PODS: Pods(self.count("nodes") or LARGEST)}
        if self.has_fabric:
            fixed = fixed | self._fabric_ranges()
        return fixed | self._fault_ranges() if self.values["faults"] else fixed

    def _fabric_ranges(self) -> dict[str, Range]:
        """A buffer must hold a line, which on a scale-up link has a header and whole flits."""
        line_B, flit_B = self.count("node.cache_line_B") or 1, self.count("fabric.flit_B") or 1
        wire_B = -(-(line_B + self.count("link.header_B")) // flit_B) * flit_B
        buffer, remote = (
            OrUnlimited(
                Span(least, usual=(max(least, 65536),), whole=True, unit="B (a line or more)")
            )
            for least in (wire_B, line_B)
        )
        of_link = GRAPH_LINK | {"buffer_B": buffer}
        return {"fabric.buffer_B": buffer, "scale_out.buffer_B": remote} | {
            name: of_link[name.rpartition(".")[2]]
            for name in self.values
            if name.startswith("fabric.links[")
        }

    def _fault_ranges(self) -> dict[str, Range]:
        """A range that rests on an unusable value is left wide open."""
        gpus, lanes, rails = self.gpus, self.count("link.lanes"), self.count("switches")
        ranges: dict[str, Range] = {}
        for index in range(len(self.values["faults"])):
            start = self.values.get(f"faults[{index}].from_us")
            start = start if is_number(start) and 0 <= start < LATEST_US else 0
            of_gpu = f"faults[{index}].gpu" in self.values
            of_link = f"faults[{index}].link" in self.values
            spans = {
                "gpu": Span(0, (gpus or LARGEST) - 1, (0,), whole=True),
                "lanes": Span(int(of_gpu), LARGEST if of_link else lanes or LARGEST, (1,), True),
                "rail": Span(0, (rails or LARGEST) - 1, (0,), whole=True),
                "speed": Span(0.001, 1, (0.5,)),
                "rail_down": Span(0, (rails or LARGEST) - 1, (0,), whole=True),
                "from_us": Span(0, LATEST_US, (0,), unit="us"),
                "until_us": Span(start + 0.001, LATEST_US + 1, (start + 1,), unit="us"),
            }
            ranges |= {f"faults[{index}].{key}": span for key, span in spans.items()}
        return ranges


class Finding(NamedTuple):
    """A broken rule, with the changes that might mend it, best first."""

    rule: str
    code: str
    message: str
    details: dict[str, Any]
    fixes: list[Changes]
    note: str = ""  # ends the remediation
