"""The times of simulated jobs under other software, without simulating them again.

A job's time moves with its slowest stage's compute, by the share of that which the simulation
found on the critical path. The traffic stays as it was simulated.
"""

from collections.abc import Sequence

import numpy as np

from simcore.analysis.prediction.predict import Prediction
from simcore.compile.kernel_times import time_of
from simcore.compile.software import Floats
from simcore.io.records import fields_of
from simcore.workloads.llm.software import Pace

FIGURES = tuple(fields_of(Pace))

_ARITHMETIC, _MEMORY, _HOST, _OVERHEAD = range(4)


class Surrogate:
    """Its arguments have a row for each prediction: its `FIGURES`; its arithmetic's slowdown."""

    def __init__(self, predictions: Sequence[Prediction]) -> None:
        parts, self._counts, self._jobs, owners = [], [], [], []
        timed = [(i, each) for i, one in enumerate(predictions) for each in one.times]
        for job, (index, each) in enumerate(timed):
            case = predictions[index].case
            assert case
            for work, count in each.works.items():
                part = np.zeros((4, len(FIGURES)))
                for name, kernel in work.kernels:
                    total_us, memory_us = time_of(case.pod.node, kernel)
                    part[:_HOST, FIGURES.index(name)] += total_us - memory_us, memory_us
                for row, terms in ((_HOST, work.host), (_OVERHEAD, work.overhead)):
                    for figure, amount in terms:
                        part[row, FIGURES.index(figure)] += amount
                parts.append(part)
                self._counts.append(count)
                self._jobs.append(job)
                owners.append(index)
        self._parts, self._owners, self._total = np.array(parts), np.array(owners), len(timed)
        paces = [[value for _, value in one.case.profile.pace] for one in predictions if one.case]
        self._before_us = self._compute_us(np.array(paces), np.ones(len(paces)))
        self._time_us, on_gpu_us = np.array([(t.time_us, t.on_gpu_us) for _, t in timed]).T
        self._leverage = on_gpu_us / np.maximum(self._before_us, 1e-9)

    def _compute_us(self, paces: Floats, slowdowns: Floats) -> Floats:
        parts = np.einsum("wpf,wf->pw", self._parts, paces[self._owners])
        kernels_us = parts[_ARITHMETIC] * slowdowns[self._owners] + parts[_MEMORY]
        each_us = np.maximum(kernels_us, parts[_HOST]) + parts[_OVERHEAD]
        return np.asarray(np.bincount(self._jobs, each_us * self._counts, self._total), float)

    def times_us(self, paces: Floats, slowdowns: Floats) -> Floats:
        """Prediction × its `times`."""
        more_us = self._leverage * (self._compute_us(paces, slowdowns) - self._before_us)
        return np.reshape(self._time_us + more_us, (len(paces), -1))
