"""Software profiles: how fast each framework's releases run a kernel, and how they set a job up."""

import json
import re
from collections.abc import Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeGuard, get_args

from simcore.errors import CodedWarning, InputError
from simcore.io import strict
from simcore.io.documents import read_document
from simcore.io.records import Record, field, parse_record
from simcore.workloads.values import Names, Number, Text, Whole

Dispatcher = Literal["alltoall", "deepep", "hybridep"]
BUNDLED = Path(__file__).with_suffix(".yaml")
_DISPATCHERS = get_args(Dispatcher)
GRAPHS = ("none", "full", "attn", "mlp", "moe", "moe_router", "moe_preprocess")  # as in Megatron

_FIRST_YEAR = 20  # of this century; a lower number is no date
_RELEASE = re.compile(r"(?:^v?|\b(?=20\d\d-))(\d{1,4})(?:[.-](\d{1,3}))?(?:\.(\d{1,3}))?")


class Pace(Record):
    """By default, each kernel at its own pace and nothing else."""

    products: Number = field("Multiplies the time of matrix products.", default=1.0)
    attention: Number = field("Likewise fused attention.", default=1.0)
    score_bytes: Number = field("HBM traffic for each score of fused attention.", default=0.0)
    elementwise: Number = field("Multiplies norms, sums, activations and Adam.", default=1.0)
    casts: Number = field("Likewise the casts to fp8.", default=1.0)
    block_casts: Number = field("Likewise those to 8 bits with block scales.", default=1.0)
    fp4_casts: Number = field("Likewise those to 4 bits.", default=1.0)
    experts: Number = field("Likewise the routed experts.", default=1.0)
    block_experts: Number = field("Likewise those with block scales.", default=1.0)
    routing: Number = field("Likewise copying tokens to their experts and back.", default=1.0)
    accumulation: Number = field("Likewise adding up the experts' gradients.", default=1.0)
    overlap: Number = field("HBM traffic that a hidden byte costs the compute.", default=0.0)
    data_overlap: Number = field("Likewise a byte of weights or gradients.", default=0.0)
    layer_host_us: Number = field("To launch a layer's forward pass.", default=0.0)
    experts_host_us: Number = field("Likewise its routing and experts.", default=0.0)
    expert_host_us: Number = field("More for each expert of a GPU.", default=0.0)
    layer_us: Number = field("Added to each layer; backward, twice.", default=0.0)
    tensor_us: Number = field("More where tensor parallelism splits it.", default=0.0)
    sequence_us: Number = field("Serving: added for each sequence of a pass.", default=0.0)
    step_us: Number = field("Added to each step or, in serving, each pass.", default=0.0)
    interruption: Number = field("The share of a prefill that other requests wait.", default=1.0)
    queueing: Number = field("Prefills waited for, over √(clients − 1).", default=0.0)
    lockstep: Number = field("The share of the other clients' that comes on top.", default=0.0)
    front_end_us: Number = field("Added to the time to the first token.", default=0.0)

    def check(self, given: object) -> None:
        for name, value in self:
            if not 0 <= value <= 10**9:
                raise ValueError(f"{name} cannot be {value:g}\nUse 0 to 1,000,000,000.")


class Habits(Record):
    """What a release's recipes set, and so what holds where a job is silent."""

    zero: Whole | None = field("As the option zero.", default=None)
    tp_overlap: strict.Flag | None = field("As the option tp_overlap.", default=None)
    whole_experts: strict.Flag | None = field("As the option whole_experts.", default=None)
    imbalance: Number | None = field("As the option imbalance.", default=None)
    dispatcher: Text | None = field("As the option dispatcher.", default=None)
    ep_overlap: strict.Flag | None = field("As the option ep_overlap.", default=None)
    cuda_graphs: Text | None = field("As the option cuda_graphs.", default=None)

    def check(self, given: object) -> None:
        for name, holds, fix in (
            ("zero", self.zero in (None, 0, 1, 2, 3), "0 to 3"),
            ("imbalance", 0 <= (self.imbalance or 0) <= 1, "0 to 1"),
            ("dispatcher", self.dispatcher in (None, *_DISPATCHERS), ", ".join(_DISPATCHERS)),
            ("cuda_graphs", graph_parts(self.cuda_graphs) <= {*GRAPHS}, ", ".join(GRAPHS)),
        ):
            if not holds:
                raise ValueError(f"{name} cannot be {getattr(self, name)!r}\nUse {fix}.")


def graph_parts(text: str | None) -> frozenset[str]:
    return frozenset(re.split(r"[\s+,]+", (text or "none").lower().replace("_iteration", "")))


class Profile(Record):
    """Some releases of a framework that run alike."""

    framework: Text = field("Its name.")
    releases: Names = field("The first names the profile.")
    serves: strict.Flag = field("Whether it is for inference, and not training.", default=False)
    static: strict.Flag = field("Whether it is fitted to static batches.", default=False)
    follows: Text | None = field("The profile that a fit pulls it towards.", default=None)
    habits: Habits = field("Its usual settings.", factory=Habits)
    pace: Pace = field("Its speed.", factory=Pace)

    @property
    def name(self) -> str:
        return f"{self.framework} {self.releases[0]}"

    def check(self, given: object) -> None:
        if not self.releases:
            raise ValueError("this profile has no release\nName one, as in `releases: ['1.0']`.")


class ProfileFile(Record):
    """Software profiles. The last for training, and the last for serving, are the defaults."""

    version: strict.Version = field("Of the format.", default=1)
    profiles: list[Profile] = field("From old to new.")


def read_profiles(path: str | PathLike[str] | None = None) -> list[Profile]:
    """The bundled ones, and then a user's, which replace those of their names."""
    own = parse_record(ProfileFile, read_document(path)).profiles if path else []
    known = {_letters(profile.framework): profile for profile in _bundled()}
    for index, profile in enumerate(own):
        if like := known.get(_letters(profile.framework)):
            same: dict[str, Any] = {"framework": like.framework, "serves": like.serves}
            own[index] = Profile(**(profile.stated() | same))
    replaced = {profile.name for profile in own}
    return [*(profile for profile in _bundled() if profile.name not in replaced), *own]


def profiles_text(profiles: Sequence[Profile]) -> str:
    lines = ["profiles:"]
    for profile in profiles:
        stated = profile.to_dict(nulls=False)
        pace = {name: value for name, value in profile.pace if value != getattr(Pace(), name)}
        del stated["pace"]
        first, *others = (f"{key}: {json.dumps(value)}" for key, value in stated.items() if value)
        lines += [f"  - {first}", *(f"    {line}" for line in others)]
        lines += ["    pace:"] * bool(pace) + [f"      {k}: {v:g}" for k, v in pace.items()]
    return "\n".join([*lines, ""])


@cache
def _bundled() -> list[Profile]:
    return parse_record(ProfileFile, read_document(BUNDLED)).profiles


def find_profile(
    profiles: Sequence[Profile], framework: str | None, release: str | None, *, serving: bool
) -> tuple[Profile, list[CodedWarning]]:
    """Of that release or, with a warning, of the nearest. Without one, the newest."""
    fitting = [profile for profile in profiles if profile.serves == serving]
    own = [p for p in fitting if framework is None or _letters(p.framework) == _letters(framework)]
    if not own:
        known = ", ".join(dict.fromkeys(profile.framework for profile in fitting))
        raise InputError(
            f"There is no framework {framework!r} for {'serving' if serving else 'training'}.",
            f"Use one of {known}.",
        )
    own = [profile for profile in own if profile.framework == own[-1].framework]
    if release is None:
        return own[-1], []
    number, distances = _number(release), []
    for profile in reversed(own):
        numbers = [n for n in map(_number, profile.releases) if _comparable(n, number)]
        covered = number is not None and numbers and min(numbers) <= number <= max(numbers)
        if covered or release.lower() in map(str.lower, profile.releases):
            return profile, []
        distances += [(abs(known - (number or 0)), profile) for known in numbers]
    _, nearest = min(distances, key=lambda pair: pair[0], default=(0, own[-1]))
    text = f"{nearest.framework} has no profile for {release}, so that of {nearest.name} is taken."
    return nearest, [CodedWarning("NEAREST_RELEASE", text, release=release, profile=nearest.name)]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower()).replace("trtllm", "tensorrtllm")


def _comparable(known: float | None, asked: float | None) -> TypeGuard[float]:
    """Dates are, and so are numbers of one major release."""
    if known is None or asked is None:
        return False
    return min(known, asked) >= _FIRST_YEAR or int(known) == int(asked)


def _number(release: str) -> float | None:
    """Rises with the release. 24.07 and 2024-07 are the same month."""
    if not (found := _RELEASE.search(release.lower())):
        return None
    major, minor, patch = (int(part or 0) for part in found.groups())
    major %= 2000
    return major + (minor + patch / 100) / (12 if major >= _FIRST_YEAR else 100)
