"""The `VAL_*` rules: whether a pod can be built, and whether a workload's ranks fit on it."""

from typing import Literal

from simcore.model.errors import Violation
from simcore.model.mapping import Mapping
from simcore.model.pod import Pod
from simcore.validation.placement import placement_violations
from simcore.validation.remedies import remediation
from simcore.validation.rules import Draft, findings

__all__ = ["validate"]


def validate(
    pod: Pod, ranks: int | None = None, mapping: Mapping | Literal["linear"] | None = None
) -> list[Violation]:
    """Every broken rule, each with a remediation that works. Empty for a valid pod."""
    draft = Draft.of(pod, ranks)
    violations = [
        Violation(finding.code, finding.message, finding.details, remediation(finding, draft))
        for finding in findings(draft).values()
    ]
    return [*violations, *placement_violations(draft, mapping)]
