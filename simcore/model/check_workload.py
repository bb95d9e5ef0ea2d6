"""The checks that every workload passes, wherever it came from."""

from dataclasses import replace

from simcore.limits import MAX_RANKS
from simcore.model.cycles import refuse_cycles
from simcore.model.workload import Workload


def checked(workload: Workload) -> Workload:
    """Refuse cycles and communication that does not match; warn if there is none."""
    refuse_cycles(workload)
    if workload.ranks > MAX_RANKS:  # no pod takes it, so matching would be wasted
        large = f"Its {workload.ranks:,} ranks are more than the {MAX_RANKS:,} that can run."
        return replace(workload, warnings=(*workload.warnings, large))
    if (workload.matching.size > 1).any() or workload.ranks == 1 or workload.resize:
        return workload
    silent = f"The {workload.ranks} ranks never communicate, so the fabric plays no part."
    return replace(workload, warnings=(*workload.warnings, silent))
