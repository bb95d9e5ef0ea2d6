"""`VAL_MAPPING_REQUIRED`: each rank needs a GPU of its own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from simcore.errors import InputError, Violation, option
from simcore.io.record_errors import shown
from simcore.limits import MAX_RANKS
from simcore.model.mapping import Mapping, Placement
from simcore.validation.draft import PODS, Draft
from simcore.validation.remedies import completed, listed
from simcore.validation.rules import reported

_SHOWN = 8


def placement_violations(draft: Draft, mapping: Placement) -> Iterator[Violation]:
    """Without a workload, a mapping is checked for as many ranks as it lists."""
    if isinstance(mapping, str) and mapping not in ("linear", "best"):
        raise InputError(f"{mapping!r} is not a mapping.", 'Give "linear", "best" or a Mapping.')
    ranks, gpus = draft.ranks, draft.gpus
    if ranks is None:
        if not isinstance(mapping, Mapping):
            return
        ranks = len(mapping) or 1

    def violation(problem: str, message: str, remediation: str, **more: Any) -> Violation:
        details = {"ranks": ranks, "gpus": gpus or None, "problem": problem, **more}
        return Violation("VAL_MAPPING_REQUIRED", message, details, remediation)

    linear = option("mapping", "linear")
    counts = f"The {'workload' if draft.ranks else 'mapping'} has {ranks} ranks"
    counts += f" and the pod {gpus} GPUs"
    if 0 < gpus < ranks:
        yield violation("too_few_gpus", counts, _grow(draft, ranks, mapping is not None))
    elif mapping is None and ranks < gpus:
        chosen = option("mapping", "FILE")
        fix = f"Pass {linear} to use the first {ranks} GPUs, or {chosen} to choose them."
        yield violation("no_mapping", f"{counts}, and no mapping was given", fix)
    if not isinstance(mapping, Mapping) or ranks > MAX_RANKS:
        return

    if len(mapping) > ranks:
        message = f"The mapping lists {len(mapping)} ranks, but the workload has {ranks}"
        fix = f"Cut the mapping to its first {ranks} items. Or pass {linear}."
        yield violation("extra_ranks", message, fix, listed=len(mapping))
    wrong, taken = _wrong_ranks(mapping, ranks, gpus if gpus >= ranks else MAX_RANKS)
    free = (gpu for gpu in count() if gpu not in taken)
    for problem, causes in wrong.items():
        first = list(causes)[:_SHOWN]
        more = f"; {len(causes) - _SHOWN} more ranks likewise" if len(causes) > _SHOWN else ""
        moves = " and ".join(f"rank {rank} on GPU {next(free)}" for rank in first)
        yield violation(
            problem,
            f"In the mapping, {'; '.join(causes[rank] for rank in first)}{more}",
            f"Pass {linear}, or correct each of the {len(causes)} ranks."
            if more
            else f"In the mapping, put {moves}. Or pass {linear}.",
            count=len(causes),
            at_ranks=first,
            actual=[reported(mapping[rank]) for rank in first if rank < len(mapping)],
        )


def job_violations(draft: Draft, jobs: Iterable[tuple[str, Sequence[int]]]) -> list[Violation]:
    return [
        Violation(
            "VAL_MAPPING_REQUIRED",
            f"The job {shown(name)} has GPU {max(gpus)}, but the pod's last is {draft.gpus - 1}",
            {"ranks": draft.ranks, "gpus": draft.gpus, "problem": "unknown_gpu", "job": name},
            f"Change its `gpus`. Or: {_grow(draft, max(gpus) + 1, True)}",
        )
        for name, gpus in jobs
        if 0 < draft.gpus <= max(gpus)
    ]


def _wrong_ranks(
    mapping: Mapping, ranks: int, gpus: int
) -> tuple[dict[str, dict[int, str]], dict[int, int]]:
    """For each problem, what is wrong with each rank; and the first rank on each GPU."""
    wrong: dict[str, dict[int, str]] = {}
    taken: dict[int, int] = {}
    for rank in range(ranks):
        if rank >= len(mapping):
            problem, cause = "missing_rank", f"rank {rank} has no GPU"
        elif type(gpu := mapping[rank]) is not int or not 0 <= gpu < gpus:
            problem, cause = "unknown_gpu", f"rank {rank}'s GPU {shown(gpu)} does not exist"
        elif taken.setdefault(gpu, rank) != rank:
            problem, cause = "repeated_gpu", f"ranks {taken[gpu]} and {rank} share GPU {gpu}"
        else:
            continue
        wrong.setdefault(problem, {})[rank] = cause
    return wrong, taken


def _grow(draft: Draft, ranks: int, mapped: bool) -> str:
    if ranks > MAX_RANKS:
        return f"Use at most {draft.gpus} ranks; no pod has more than {MAX_RANKS} GPUs."
    per_node = draft.count("node.gpu_count")
    nodes = -(-ranks // per_node)
    changes = {"nodes": nodes}
    if nodes * per_node > MAX_RANKS:
        changes = {"nodes": 1, "node.gpu_count": ranks}
    if PODS in draft.values and (pods := -(-ranks // draft.pod_gpus)) * draft.pod_gpus <= MAX_RANKS:
        changes = {PODS: pods}
    spare = not mapped and draft.changed(changes).gpus > ranks
    mapping = f", and pass {option('mapping', 'linear')}" if spare else ""
    return f"Set {listed(completed(draft, changes))}{mapping}."
