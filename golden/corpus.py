"""Running the cases against the record.

With `comm`, every process makes the same call. The first gets the outcomes, and the others none.
"""

import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from simcore.errors import DeadlockError, InputError, LimitError, WorkloadError
from simcore.golden import cases, record
from simcore.golden.record import Expected
from simcore.results.diff import Difference

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

Status = Literal["same", "changed", "new", "removed", "failed"]

# Any other error may be that of a process which has given up, so all must stop.
_OF_ONE_CASE = (DeadlockError, LimitError, WorkloadError)


@dataclass(frozen=True)
class Outcome:
    """How one case compares with the record."""

    name: str
    status: Status
    message: str = ""
    difference: Difference | None = None
    wall_s: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        difference = asdict(self.difference or Difference(None, {}))
        return {"name": self.name, "status": self.status, "message": self.message, **difference}


def check(comm: "Intracomm | None" = None) -> list[Outcome]:
    """Run every case. One that fails to run does not stop the others."""
    if comm and comm.rank:
        return _assist(comm)
    return _run(record.read(), comm)[0]


def update(comm: "Intracomm | None" = None) -> list[Outcome]:
    """Run every case, and record them all if any differs and none fails."""
    if comm and comm.rank:
        return _assist(comm)
    record.check_writable()
    try:
        recorded = record.read()
    except InputError:  # as after a merge conflict, which recording afresh settles
        recorded = {}
    outcomes, fresh = _run(recorded, comm)
    statuses = {outcome.status for outcome in outcomes}
    if statuses != {"same"} and "failed" not in statuses:
        record.write(fresh)
    return outcomes


def _run(
    recorded: dict[str, Expected], comm: "Intracomm | None"
) -> tuple[list[Outcome], dict[str, Expected]]:
    outcomes, fresh = [], {}
    for case in cases.CASES:
        name, started = case.name, time.perf_counter()
        try:
            result = case.run(comm)
        except _OF_ONE_CASE as error:
            outcomes.append(Outcome(name, "failed", error.message))
            continue
        assert result
        fresh[name], wall_s = Expected.of(result), time.perf_counter() - started
        if name not in recorded:
            outcomes.append(Outcome(name, "new", "it has no record", None, wall_s))
        elif difference := recorded[name].compare(result):
            outcomes.append(Outcome(name, "changed", str(difference), difference, wall_s))
        else:
            outcomes.append(Outcome(name, "same", wall_s=wall_s))
    gone = sorted(recorded.keys() - {case.name for case in cases.CASES})
    return outcomes + [Outcome(name, "removed", "only its record is left") for name in gone], fresh


def _assist(comm: "Intracomm") -> list[Outcome]:
    for case in cases.CASES:
        with suppress(*_OF_ONE_CASE):
            case.run(comm)
    return []
