"""The checks that every workload passes, wherever it came from."""

from simcore.errors import CodedWarning
from simcore.limits import MAX_RANKS
from simcore.model.cycles import refuse_cycles
from simcore.model.fold import Fold
from simcore.model.symmetry import alike_digits
from simcore.model.workload import Workload


def checked(workload: Workload) -> Workload:
    """Refuse cycles and communication that does not match; warn if there is none."""
    refuse_cycles(workload)
    ranks = workload.ranks
    if ranks > MAX_RANKS:  # no pod takes it, so matching would be wasted
        text = f"Its {ranks:,} ranks are more than the {MAX_RANKS:,} that can run."
        warning = CodedWarning("TOO_MANY_RANKS", text, ranks=ranks, limit=MAX_RANKS)
    elif _communicates(workload) or ranks == 1 or workload.resize:
        return workload
    else:
        text = f"The {ranks} ranks never communicate, so the fabric plays no part."
        warning = CodedWarning("NO_COMMUNICATION", text, ranks=ranks)
    return workload.changed(warnings=(*workload.warnings, warning))


def _communicates(workload: Workload) -> bool:
    largest = int(Fold(workload, alike_digits(workload)).sizes.max(initial=0))
    return largest > 1 or workload.has_unsimulated
