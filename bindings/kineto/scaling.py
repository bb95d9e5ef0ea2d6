"""Makes a job's ranks from the recorded ones: one for all, and more copies of the model."""

from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from simcore.bindings.kineto.given_groups import DATA_PARALLEL
from simcore.bindings.kineto.groups import Group, compact, shifted
from simcore.bindings.kineto.recording import Recording
from simcore.bindings.warning_counts import WarningCounts, WarningKind
from simcore.errors import InputError, LimitError, WorkloadError, option
from simcore.limits import MAX_BYTES, MAX_OPS, MAX_RANKS
from simcore.model.arrays import Ints
from simcore.model.operations import Graph, OpType, blank_ops, followed_by
from simcore.model.reading import Reading
from simcore.units import format_size, parse_size

GRADIENTS = "gradients"

_STAYS_IN_ITS_COPY = (OpType.SEND, OpType.RECEIVE, OpType.ALL_TO_ALL, OpType.GATHER, OpType.SCATTER)
_REPLICATED = WarningKind(
    "PROFILE_REPLICATED",
    "Rank {rank}'s profile stands for all {ranks} ranks. No rank is late, and "
    "all-to-alls are even, so the real step may take longer.",
)
_WIDENED = WarningKind(
    "PROFILE_WIDENED",
    "{copies} copies of the {ranks} profiled ranks each keep their batch, and {joined}. The "
    "copies are equally fast, so the real step may take longer.",
)


class Partner(NamedTuple):
    """A collective's group, or the peer of a send or a receive."""

    among: Group | int
    spans_copies: bool = False


class Role(NamedTuple):
    """What one rank of the job does."""

    graph: Graph
    duration_ps: Ints
    partners: list[Partner]


def role_of(recording: Recording, tags: dict[str, int], *, widening: bool) -> Role:
    """Numbers its partners. A group's sends are a queue of their own, by `tags`."""
    ops, partners = recording.graph.ops, dict[Partner, int]()

    for op, (kind, _, group, peer, *_) in recording.transfers.items():
        spans = widening and kind not in _STAYS_IN_ITS_COPY and group in recording.data_parallel
        partner = Partner(peer if kind <= OpType.RECEIVE else group, spans)
        ops["partner"][op] = partners.setdefault(partner, len(partners))
        if kind <= OpType.RECEIVE:
            ops["tag"][op] = tags.setdefault(group.name, len(tags))
    return Role(recording.graph, recording.duration_ps, list(partners))


def replicas(model: Recording, role: Role, ranks: int, warnings: WarningCounts) -> list[Role]:
    """Every rank does what one did, in the groups that correspond to that one's."""

    def like(partner: Partner, rank: int) -> Partner:
        if not isinstance(group := partner.among, Group):
            cause = "sends or receives, so its peers do other work"
        elif found := shifted(group, rank, ranks):
            return partner._replace(among=found)
        else:
            cause = f"is in the group {group.name[:40]!r}, whose like not every rank can have"
        raise WorkloadError(
            f"{model.path}: rank {model.rank} cannot stand for all ranks: it {cause}.",
            f"Export a profile on every rank, and leave out {option('replicate', True)}.",
        )

    warnings[_REPLICATED.with_params(rank=model.rank, ranks=ranks)] = ranks > 1
    return [role._replace(partners=[like(p, rank) for p in role.partners]) for rank in range(ranks)]


def widened(
    roles: list[Role], steps: int, reading: Reading, names: dict[str, int], warnings: WarningCounts
) -> list[Role]:
    """Copies of the job, one after another, which its data-parallel collectives join."""
    ranks, size = len(roles), _gradient_bytes(reading)
    copies = _copies(roles, reading.widen or ranks)
    joins = any(partner.spans_copies for role in roles for partner in role.partners)
    if not joins and size is None:
        raise WorkloadError(
            f"{option('widen')} needs the collectives of data parallelism, and the profile shows "
            "none that is known to be.",
            "If the job had none, as with tensor parallelism alone, give the size of one GPU's "
            f"gradients with {option('gradient_bytes')}, or 0 for serving. Else name the ranks of "
            "a group on which its gradients are summed, as in "
            f"{option('groups', f'{DATA_PARALLEL}=0-{ranks - 1}')}.",
        )
    if size:
        name = names.setdefault(GRADIENTS, len(names))
        ended: dict[Graph, Role] = {}
        for rank, role in enumerate(roles):
            if role.graph not in ended:
                ended[role.graph] = _with_all_reduces(role, name, size, steps)
            alone = Partner(Group(GRADIENTS, compact([rank])), spans_copies=True)
            roles[rank] = ended[role.graph]._replace(partners=[*role.partners, alone])

    @cache
    def in_copy(partner: Partner, copy: int) -> Partner:
        if not isinstance(group := partner.among, Group):
            return Partner(group + copy * ranks)
        spanned = range(copies) if partner.spans_copies else [copy]
        members = [member + each * ranks for each in spanned for member in group.members]
        return Partner(Group(group.name, compact(members)))

    added = [f"an all-reduce of {format_size(size)} ends each step"] if size else []
    joined = " and ".join(["their data-parallel collectives span them"] * joins + added)
    kind = _WIDENED.with_params(copies=copies, ranks=ranks, joined=joined or "exchange nothing")
    warnings[kind] = copies > 1
    return [
        role._replace(partners=[in_copy(p, 0 if p.spans_copies else copy) for p in role.partners])
        for copy in range(copies)
        for role in roles
    ]


def _copies(roles: list[Role], wanted: int) -> int:
    ranks = len(roles)
    if not isinstance(wanted, int) or wanted < ranks or wanted % ranks:
        below = max(wanted // ranks, 1) * ranks if isinstance(wanted, int) else ranks
        raise InputError(
            f"{option('widen', wanted)}: that is no multiple of the {ranks} profiled ranks.",
            f"Use {below} or {below + ranks}.",
        )
    ops = sum(len(role.duration_ps) for role in roles) * (wanted // ranks)
    if wanted > MAX_RANKS or ops > MAX_OPS:
        raise LimitError(
            f"{option('widen', wanted)} passes the limit of {MAX_RANKS:,} ranks or of "
            f"{MAX_OPS:,} operations.",
            "Use fewer ranks, or profile fewer steps.",
        )
    return wanted // ranks


def _gradient_bytes(reading: Reading) -> int | None:
    try:
        size = None if reading.gradient_bytes is None else parse_size(reading.gradient_bytes)
    except ValueError as error:
        raise InputError(f"{option('gradient_bytes')}: {error}.") from None
    if size is not None and not 0 <= size <= MAX_BYTES:
        message = f"{option('gradient_bytes', reading.gradient_bytes)} is out of range."
        raise InputError(message, f"Use 0 to {format_size(MAX_BYTES)}.")
    return size


def _with_all_reduces(role: Role, name: int, size: int, steps: int) -> Role:
    """With the partner that follows the role's own. They overlap nothing, so all may come last."""
    last = blank_ops(1)
    last["type"], last["name"], last["bytes"] = OpType.ALL_REDUCE, name, size
    last["partner"] = len(role.partners)
    graph = reduce(followed_by, [last] * steps, role.graph)
    return Role(graph, np.append(role.duration_ps, [0] * steps), role.partners)
