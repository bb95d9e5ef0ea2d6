"""Points that give the engine the same Program share one run of it."""

from collections import defaultdict
from collections.abc import Iterator

from simcore.analysis.sweep.job import Report
from simcore.analysis.sweep.sweep_json import Outcome


class SharedRuns:
    """Each point is compiled by its worker, and the first to claim a Program runs it."""

    def __init__(self) -> None:
        self._keys: dict[int, str] = {}
        self._owners: dict[str, int] = {}
        self._runs: dict[str, Outcome] = {}
        self._waiting: defaultdict[str, dict[int, Report]] = defaultdict(dict)
        self.shared = 0  # points that have taken another's run

    def claim(self, index: int, key: str) -> bool:
        """An owner whose process was killed gets its run again."""
        self._keys[index] = key
        return self._owners.setdefault(key, index) == index

    def outcomes(self, index: int, report: Report) -> Iterator[tuple[int, Outcome]]:
        """Of the points that this report completes."""
        key = self._keys.get(index, "")
        if report.run is None:
            self._waiting[key][index] = report
        else:
            yield index, report.outcome(report.run)
            if self._owners.get(key) == index:
                self._runs[key] = report.run
        if key in self._runs:
            for other, waiting in self._waiting.pop(key, {}).items():
                self.shared += 1
                yield other, waiting.outcome(self._runs[key])
