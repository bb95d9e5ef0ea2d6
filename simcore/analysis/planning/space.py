"""What a plan is asked for, and the degrees of parallelism that are open to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, TypeVar

from simcore.errors import InputError, option
from simcore.model.pod import Pod
from simcore.model.transformer import Transformer
from simcore.workloads.llm.degrees import faults
from simcore.workloads.llm.generate import refuse_missing_precision
from simcore.workloads.llm.job import LONGEST_DEFAULT, LlmJob, degrees_of, resolve_job
from simcore.workloads.llm.options import OF_EXPERT_GROUPS, Options, refuse_misuse
from simcore.workloads.llm.software import Profile, find_profile

_T = TypeVar("_T")

_WIDEST_TP = 64
_SHORTEST_SHARE = 1024  # tokens of a sequence, that context parallelism leaves a GPU


def divisors(number: int) -> list[int]:
    small = [each for each in range(1, int(number**0.5) + 1) if number % each == 0]
    return sorted({*small, *(number // each for each in small)})


@dataclass(frozen=True)
class Space:
    model: Transformer
    pod: Pod
    gpus: int
    given: Mapping[str, Any]  # the options that are fixed
    profiles: Sequence[Profile]

    def open(self, name: str, values: Sequence[_T]) -> Sequence[_T]:
        """The values to try for an option."""
        return [self.given[name]] if name in self.given else values

    @cached_property
    def base(self) -> Options:
        seq_len = min(self.model.context, LONGEST_DEFAULT)
        return Options(**{"seq_len": seq_len, **self.given, "gpus": self.gpus})

    @cached_property
    def hbm_bytes(self) -> float:
        if (capacity_GiB := self.pod.node.hbm_GiB) is None:
            raise InputError(
                f"{self.pod.name} has no node.hbm_GiB, so no layout is known to fit.",
                "Give the pod node.gpu or node.hbm_GiB.",
            )
        return capacity_GiB * 2**30

    def resolve(self, options: Options) -> LlmJob:
        return resolve_job(self.model, self.pod, options, self.profiles)

    def check(self) -> None:
        """Raises `InputError` for options that no layout could have."""
        widest: dict[str, Any] = {"pp": 2, "ep": 2 if self.model.experts else 1}
        refuse_misuse(self.model, replace(self.base, **widest | dict(self.given)))
        if not self.splits:
            self.resolve(self.base)
            raise InputError(
                f"No degrees of {self.model.name} come to {self.gpus:,} GPUs with these options.",
                f"Change {option('gpus')}, or fix fewer options.",
            )
        refuse_missing_precision(next(self.leanest_jobs()))

    def leanest_jobs(self) -> Iterator[LlmJob]:
        """Each split as it needs the least memory. If none can be, raises what the first did."""
        lean: dict[str, Any] = {"micro_batch": 1}
        if self.base.phase == "train":
            lean |= {"recompute": True, "zero": 2 if "bucket_bytes" in self.given else 3}
        lean = {name: value for name, value in lean.items() if name not in self.given}
        errors = []
        for split in self.splits:
            try:
                yield self.resolve(replace(split, **lean))
            except InputError as error:
                errors.append(error)
        if errors and len(errors) == len(self.splits):
            raise errors[0]

    @cached_property
    def splits(self) -> list[Options]:
        """With tp, cp, pp, dp, ep and etp chosen."""
        model, base, every = self.model, self.base, divisors(self.gpus)
        seq_len = base.seq_len or 1
        shares = [cp for cp in every if cp == 1 or cp * _SHORTEST_SHARE <= seq_len]
        stages = [pp for pp in every if pp > 1 or base.interleave == 1]
        found = []
        for tp, cp, pp in product(
            self.open("tp", [tp for tp in every if tp <= _WIDEST_TP]),
            self.open("cp", [1] if base.phase == "decode" else shares),
            self.open("pp", stages),
        ):
            dp, rest = divmod(self.gpus, tp * cp * pp)
            dense = replace(base, tp=tp, cp=cp, pp=pp, dp=dp, ep=1, etp=None)
            if (
                rest
                or dp != (base.dp or dp)
                or any(faults(model, degrees_of(dense), seq_len, None))
            ):
                continue
            for ep, etp in self._expert_splits(tp, cp, tp * cp * dp):
                unset = OF_EXPERT_GROUPS if ep == 1 else ["whole_experts"]
                plain = {name: getattr(Options, name) for name in unset}
                split = replace(dense, ep=ep, etp=etp, **plain)
                if ep == 1 or not any(faults(model, degrees_of(split), seq_len, None)):
                    found.append(split)
        return found

    def _expert_splits(self, tp: int, cp: int, gpus: int) -> Iterator[tuple[int, int | None]]:
        """Each ep, with experts split as the rest is, and whole."""
        for ep in self.open("ep", [ep for ep in divisors(gpus) if ep <= (self.model.experts or 1)]):
            if "etp" in self.given:
                if gpus % (ep * self.given["etp"]) == 0:
                    yield ep, self.given["etp"]
            elif ep > 1 and self._whole_experts:
                yield ep, 1
            else:
                yield ep, None
                if ep > 1 and tp * cp > 1:
                    yield ep, 1

    @cached_property
    def _whole_experts(self) -> bool:
        base = self.base
        serving = base.phase != "train"
        profile, _ = find_profile(self.profiles, base.framework, base.release, serving=serving)
        return base.whole_experts or bool(base.framework and profile.habits.whole_experts)


def layout_of(options: Options) -> dict[str, Any]:
    """What a plan chose, as options."""
    names = ["tp", "pp", "cp", "ep", "dp", *["etp"] * bool(options.etp), "micro_batch"]
    if options.phase != "train":
        return {name: getattr(options, name) for name in names}
    recompute = "full" if options.recompute is True else options.recompute or "none"
    layout = {name: getattr(options, name) for name in (*names, "interleave", "zero", "order")}
    return layout | {"recompute": recompute}
