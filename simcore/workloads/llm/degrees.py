"""The degrees of parallelism: which are possible, and which ranks they put together."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from simcore.errors import CodedWarning, InputError, option
from simcore.limits import MAX_RANKS
from simcore.model.transformer import Transformer
from simcore.workloads.llm.yaml_writer import Shared


class Degrees(NamedTuple):
    """Ranks count through tp first, then ep, cp, the rest of dp, and pp.

    ep is a part of dp or, given `etp`, etp × ep is one of tp × cp × dp. With `pipeline_first`, pp
    comes before the rest of dp.
    """

    tp: int
    pp: int
    dp: int
    ep: int
    cp: int
    etp: int | None = None
    redundant: bool = False  # GPUs with room to spare hold copies of experts
    pipeline_first: bool = False

    @property
    def named(self) -> dict[str, int]:
        return dict(zip(self._fields, self[:5], strict=False))

    @property
    def expert_tp(self) -> int:
        """The GPUs that one expert is split over."""
        return self.etp or self.tp

    @property
    def stage_gpus(self) -> int:
        return self.tp * self.cp * self.dp

    @property
    def gpus(self) -> int:
        return self.stage_gpus * self.pp

    @property
    def stage_stride(self) -> int:
        """From a rank to its peer in the next stage."""
        if not self.pipeline_first or self.pp == 1:
            return self.stage_gpus
        return math.lcm(self.tp * self.cp * (1 if self.etp else self.ep), self.expert_tp * self.ep)

    def shift(self, stage: int, other: int) -> int:
        """To the peer in another stage. Stages count round."""
        return (other % self.pp - stage % self.pp) * self.stage_stride

    def size(self, group: str) -> int:
        return self.shape(group)[0]

    def groups(self, group: str) -> Shared:
        """The `groups` of an operation. All but `pipeline` lie inside one stage."""
        size, stride = self.shape(group)
        return Shared(group, f"{{size: {size}, stride: {stride}}}")

    def shape(self, group: str) -> tuple[int, int]:
        """Its size and its stride: among all ranks for `pipeline`, else among a stage's."""
        tp, _, dp, ep, cp, *_ = self
        etp = self.expert_tp
        return {
            "tensor": (tp, 1),
            "pipeline": (self.pp, self.stage_stride),
            "expert": (ep, etp),
            "expert_tensor": (etp, 1),
            "context": (cp, tp if self.etp else tp * ep),
            "data": (dp * cp, tp),  # all with the same weights
            "expert_data": (self.stage_gpus // (etp * ep), etp * ep),  # all with the same experts
        }[group]


def resolve_degrees(
    model: Transformer, asked: Degrees, seq_len: int, gpus: int | None, pod_gpus: int
) -> tuple[Degrees, list[CodedWarning]]:
    """The degrees, with a `dp` of 0 filled in, and warnings.

    That dp fills `gpus`, or else as much of the pod as possible. Raises `InputError` with the
    nearest degrees that work.
    """
    warnings, replica = [], asked.tp * asked.cp * asked.pp
    least = _least_dp(asked)
    if not asked.dp:
        most = (gpus or pod_gpus) // replica
        asked = asked._replace(dp=max(most, 1) if gpus else max(most // least, 1) * least)
        if not gpus and 0 < most < least:
            text = (
                f"{option('ep', asked.ep)} needs {option('dp', least)}, which makes {asked.gpus} "
                f"GPUs where the pod has {pod_gpus}."
            )
            if asked.tp > 1 and not asked.etp:
                text += _whole_experts_hint()
            params = {"ep": asked.ep, "dp": least, "gpus": asked.gpus, "pod_gpus": pod_gpus}
            warnings.append(CodedWarning("EXPERTS_OUTGROW_POD", text, **params))
    elif not asked.etp and (
        asked.gpus * asked.ep == gpus != asked.gpus or (gpus is None and asked.dp % asked.ep)
    ):
        dp = asked.dp * asked.ep
        text = (
            f"Expert groups are cut out of the data-parallel GPUs, so {option('dp', asked.dp)} is "
            f"taken as that many groups of {asked.ep}: {option('dp', dp)}."
        )
        warnings.append(
            CodedWarning("DP_COUNTS_EXPERT_GROUPS", text, asked=asked.dp, ep=asked.ep, dp=dp)
        )
        asked = asked._replace(dp=dp)
    if found := list(faults(model, asked, seq_len, gpus)):
        best = _nearest(model, asked, seq_len, gpus)
        named = [option(key, n) for key, n in best.named.items() if max(n, asked.named[key]) > 1]
        fix = f"The nearest degrees that work are {' '.join(named)}, on {best.gpus} GPUs."
        whole = asked._replace(etp=1)
        if asked.ep > 1 and not any(faults(model, whole, seq_len, gpus)):
            fix += _whole_experts_hint()
        raise InputError(f"{'; '.join(found)}.", fix)
    return asked, warnings


def _whole_experts_hint() -> str:
    return f" With {option('whole_experts', True)}, the experts are spread over the tp GPUs too."


def faults(model: Transformer, degrees: Degrees, seq_len: int, gpus: int | None) -> Iterator[str]:
    tp, pp, dp, ep, cp, etp, redundant, _ = degrees
    if uneven := next((each for each in model.attentions if not each.splits(tp)), None):
        kv = f" and {uneven.kv_heads} key-value heads" if uneven.kv_heads != uneven.heads else ""
        yield f"{option('tp', tp)} does not divide the {uneven.heads} heads{kv} of {model.name}"
    if max(model.experts, 1) % ep and not redundant:
        yield f"{option('ep', ep)} does not divide the {model.experts} experts of {model.name}"
    if dp % _least_dp(degrees):
        among = f"dp, which is {dp}"
        if etp:
            among = f"tp × {'cp × ' * (cp > 1)}dp, which is {degrees.stage_gpus}"
        split = f" × {option('etp', etp)}" if etp and etp > 1 else ""
        yield f"{option('ep', ep)}{split} does not divide {among}"
    if pp > len(model.layers):
        yield f"{option('pp', pp)} is more than the {len(model.layers)} layers of {model.name}"
    if seq_len % cp:
        yield f"{option('cp', cp)} does not divide the sequence of {seq_len}"
    if degrees.gpus != (gpus or min(degrees.gpus, MAX_RANKS)):
        wanted = f"not {gpus}" if gpus else f"past the limit of {MAX_RANKS}"
        yield f"tp × cp × pp × dp is {tp} × {cp} × {pp} × {dp} = {degrees.gpus} GPUs, {wanted}"


def _least_dp(degrees: Degrees) -> int:
    """The smallest dp that holds whole groups of experts."""
    if not degrees.etp:
        return degrees.ep
    gpus = degrees.etp * degrees.ep
    return gpus // math.gcd(gpus, degrees.tp * degrees.cp)


def _nearest(model: Transformer, asked: Degrees, seq_len: int, gpus: int | None) -> Degrees:
    """By the product of the ratios to the degrees asked for; dp counts least."""

    def near(wanted: int, allowed: list[int]) -> list[int]:
        fitting = [value for value in allowed if (gpus or value) % value == 0]
        return sorted({1, *sorted(fitting, key=lambda value: _ratio(value, wanted))[:6]})

    every, attentions = range(1, MAX_RANKS + 1), model.attentions
    candidates = []
    for tp, pp, ep, cp in product(
        near(asked.tp, [tp for tp in every if all(each.splits(tp) for each in attentions)]),
        near(asked.pp, list(every[: len(model.layers)])),
        near(asked.ep, [ep for ep in every if max(model.experts, 1) % ep == 0]),
        near(asked.cp, [cp for cp in every if seq_len % cp == 0]),
    ):
        most = (gpus or MAX_RANKS) // (tp * pp * cp)
        degrees = asked._replace(tp=tp, pp=pp, ep=ep, cp=cp)
        least = _least_dp(degrees)
        dp = most if gpus else max(min(asked.dp, most) // least, 1) * least
        degrees = degrees._replace(dp=dp)
        if dp and not any(faults(model, degrees, seq_len, gpus)):
            candidates.append(degrees)

    def distance(degrees: Degrees) -> Fraction:
        tp, pp, dp, ep, cp = map(_ratio, degrees[:5], asked[:5])
        return (tp * pp * ep * cp) ** 2 * dp

    return min(candidates, key=distance, default=Degrees(1, 1, gpus or 1, 1, 1))


def _ratio(one: int, other: int) -> Fraction:
    return Fraction(max(one, other), min(one, other))
