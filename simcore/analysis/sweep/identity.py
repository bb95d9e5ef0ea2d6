"""What decides a point's outcome, as digests, so that only the very same run is ever reused."""

import hashlib
import json
from functools import cache
from typing import Any

from numpy.typing import NDArray

from simcore import __version__
from simcore.analysis.sweep.grid import Point, plain
from simcore.analysis.sweep.job import SweepJob
from simcore.errors import SimcoreError
from simcore.model.workload import Workload
from simcore.results.figures import MODEL_VERSION


def of_sweep(base: Point, job: SweepJob, until_ps: int | None) -> dict[str, str]:
    """A digest of each input that all points share. Points, prices and the target may change."""
    parts = {
        "pod": plain(base.pod),
        "workload": of_workload(job.workload),
        "mode": base.mode,
        "algorithm": base.algorithm,
        "seed": job.seed,
        "seeds": job.seeds,
        "engine": job.engine,
        "mapping": repr(job.placement),
        "until": until_ps,
        "model version": MODEL_VERSION,
        "version of simcore": __version__,
    }
    return {name: digest(part) for name, part in parts.items()}


def of_points(workload: Workload, points: dict[int, Point]) -> dict[int, str]:
    @cache
    def sized(gpus: int) -> str:
        """Two workloads can be alike on their fewest ranks, and differ on more."""
        try:
            return of_workload(workload.for_gpus(gpus)) if workload.resize else ""
        except SimcoreError as error:
            return str(error)

    return {
        index: digest([plain(point.pod), point.mode, point.algorithm, sized(point.pod.gpu_total)])
        for index, point in points.items()
    }


def of_workload(workload: Workload) -> str:
    arrays: list[NDArray[Any]] = [*workload.groups, *workload.matrices, workload.work]
    arrays += [table.rows for table in workload.tables]
    for rank in workload.per_rank:
        graph = rank.graph
        arrays += [graph.ops, graph.after_start, graph.after, rank.duration_ps, rank.partners]
    shared = {id(array): array for array in arrays}
    digests = {key: hashlib.sha256(array.tobytes()).hexdigest() for key, array in shared.items()}
    about = workload.name, workload.names, workload.repeat, workload.tokens, workload.warnings
    parts = [about, workload.kernels, workload.memory_need, [digests[id(a)] for a in arrays]]
    return digest([*parts, *workload.jobs, *(table[:-1] for table in workload.tables)])


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
