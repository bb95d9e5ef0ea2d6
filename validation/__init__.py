"""The `VAL_*` rules: whether a pod can be built, and whether a workload's ranks fit on it."""

from collections.abc import Iterable, Sequence

from simcore.errors import Violation
from simcore.io.records import Record
from simcore.model.mapping import Placement
from simcore.model.memory import MemoryNeed
from simcore.model.pod import Pod
from simcore.validation.draft import Draft
from simcore.validation.mapping_rules import job_violations, placement_violations
from simcore.validation.memory import HBM_EXCEEDED, hbm_violation, hbm_warnings
from simcore.validation.remedies import listed, remediation
from simcore.validation.rules import fields_in_range, findings, reported

__all__ = [
    "HBM_EXCEEDED",
    "hbm_violation",
    "hbm_warnings",
    "reported",
    "validate",
    "validate_part",
]


def validate(
    pod: Pod,
    ranks: int | None = None,
    mapping: Placement = None,
    need: MemoryNeed | None = None,
    jobs: Iterable[tuple[str, Sequence[int]]] = (),
) -> list[Violation]:
    """Every broken rule, each with a remediation that works. Empty for a valid pod.

    `jobs` are the names and the GPUs of a workload's.
    """
    draft = Draft.of(pod, ranks)
    violations = [
        Violation(finding.code, finding.message, finding.details, remediation(finding, draft))
        for finding in findings(draft).values()
    ]
    readable = all(found.details.get("field") != "node.hbm_GiB" for found in violations)
    if need and readable and (overfull := hbm_violation(pod, need)):
        violations.append(overfull)
    return [*violations, *(job_violations(draft, jobs) or placement_violations(draft, mapping))]


def validate_part(section: str, part: Record, *, extended: bool) -> list[Violation]:
    """The ranges that a node, a switch or a link breaks, whatever pod it goes into."""
    values = {"limits": "extended" if extended else "standard", "faults": ()}
    draft = Draft(values | {f"{section}.{key}": value for key, value in part}, None)
    return [
        Violation(
            found.code, found.message, found.details, f"Set {', or '.join(map(listed, fixes))}."
        )
        for found in fields_in_range(draft)
        for fixes in [found.fixes[:1] + [fix for fix in found.fixes[1:] if "limits" in fix]]
    ]
