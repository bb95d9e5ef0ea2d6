"""Says which file is the odd one where the files of a trace are from different runs."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

from simcore.bindings.chakra.trace import Stated
from simcore.errors import WorkloadError
from simcore.model.matching import Matching
from simcore.model.workload import Workload

_APART = timedelta(minutes=5)  # the ranks of one capture start within seconds


@dataclass(frozen=True, eq=False, repr=False)
class TracedWorkload(Workload):
    files: tuple[Path, ...] = ()

    @cached_property
    def matching(self) -> Matching:
        """Matching speaks of ranks; this adds their files."""
        try:
            return super().matching
        except WorkloadError as error:
            named = set(re.findall(r"\brank ([0-9]+)", error.message))
            files = [str(file) for rank, file in enumerate(self.files) if str(rank) in named]
            raise WorkloadError(
                f"{error.message} See {' and '.join(files)}.", error.remediation
            ) from None


def difference(first: Stated, other: Stated) -> str | None:
    """The attribute by which two headers seem to be from different runs."""
    for key in (b"schema", b"input_file"):
        if first.get(key) != other.get(key):
            return key.decode()
    try:
        one, two = (datetime.fromisoformat(stated[b"time"].decode()) for stated in (first, other))
        return "time" if abs(one - two) > _APART else None
    except (KeyError, TypeError, ValueError):
        return None
