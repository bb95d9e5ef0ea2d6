"""Running the cases against the record."""

import time
from dataclasses import asdict, dataclass
from typing import Any, Literal

from simcore.golden import cases, record
from simcore.golden.record import Expected
from simcore.model.errors import InputError, SimcoreError
from simcore.run.difference import Difference
from simcore.run.result import Result

Status = Literal["same", "changed", "new", "removed", "failed"]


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


def check() -> list[Outcome]:
    """Run every case. One that fails to run does not stop the others."""
    return _run(record.read())[0]


def update() -> list[Outcome]:
    """Run every case, and record them all if any differs and none fails."""
    record.check_writable()
    try:
        recorded = record.read()
    except InputError:  # as after a merge conflict, which recording afresh settles
        recorded = {}
    outcomes, results = _run(recorded)
    statuses = {outcome.status for outcome in outcomes}
    if statuses != {"same"} and "failed" not in statuses:
        record.write({name: Expected.of(result) for name, result in results.items()})
    return outcomes


def _run(recorded: dict[str, Expected]) -> tuple[list[Outcome], dict[str, Result]]:
    outcomes, results = [], {}
    for case in cases.CASES:
        name, started = case.name, time.perf_counter()
        try:
            result = case.run()
        except SimcoreError as error:
            outcomes.append(Outcome(name, "failed", error.message))
            continue
        results[name], wall_s = result, time.perf_counter() - started
        if name not in recorded:
            outcomes.append(Outcome(name, "new", "it has no record", None, wall_s))
        elif difference := recorded[name].compare(result):
            outcomes.append(Outcome(name, "changed", str(difference), difference, wall_s))
        else:
            outcomes.append(Outcome(name, "same", wall_s=wall_s))
    gone = sorted(recorded.keys() - {case.name for case in cases.CASES})
    return outcomes + [
        Outcome(name, "removed", "only its record is left") for name in gone
    ], results
