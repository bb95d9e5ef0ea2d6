"""What a plan is asked: a model, the options that are fixed, and the limits of serving."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from simcore.analysis import model_error
from simcore.analysis.planning.cluster import holding
from simcore.analysis.planning.deployments import Service
from simcore.analysis.planning.space import Space
from simcore.errors import InputError, option
from simcore.io.tables import native
from simcore.limits import MAX_RANKS
from simcore.model.pod import Pod
from simcore.model.transformer import Transformer
from simcore.units import parse_time
from simcore.workloads.llm.options import given_options
from simcore.workloads.llm.software import Profile

OWN_OPTIONS = ("output_len", "disaggregate", "max_ttft", "max_tpot", "effort")

_OUTPUT_LEN = 1024


class Request(NamedTuple):
    """All that a plan is asked, but for the pod."""

    model: Transformer
    profiles: Sequence[Profile]
    given: Mapping[str, Any]  # options of the generator
    phase: str
    service: Service
    effort: float

    @classmethod
    def of(
        cls, model: Transformer, profiles: Sequence[Profile], options: Mapping[str, Any]
    ) -> "Request":
        """`options` are the generator's and `OWN_OPTIONS`; the phase may be `serve` too."""
        rest = {
            str(key).lower(): native(value) for key, value in options.items() if value is not None
        }
        own = {name: rest.pop(name) for name in OWN_OPTIONS if name in rest}
        phase = str(rest.get("phase", "train")).strip().lower()
        if phase not in (phases := ("train", "serve", "prefill", "decode")):
            raise InputError(f"{option('phase')} cannot be {phase!r}.", f"Use {', '.join(phases)}.")
        given = given_options(rest | {"phase": phase.replace("serve", "decode")}, OWN_OPTIONS)
        for names, only in (
            (("output_len", "disaggregate"), ("serve",)),
            (("max_tpot",), ("serve", "decode")),
            (("max_ttft",), ("serve", "decode", "prefill")),
        ):
            if phase not in only and (stray := [name for name in names if name in own]):
                where = " or ".join(option("phase", each) for each in only)
                raise InputError(f"{option(stray[0])} applies only to {where}.", "Leave it out.")
        if phase == "train" and "global_batch" not in given:
            raise InputError(
                f"To compare layouts for training, a plan needs {option('global_batch')}.",
                f"Give the sequences of a step, or plan for {option('phase', 'serve')}.",
            )
        if phase != "train" and "global_batch" in given:
            raise InputError(
                f"Serving searches the batch, so {option('global_batch')} does not apply.",
                f"Leave it out, or fix the batch with {option('micro_batch')}.",
            )
        output_len, effort = own.get("output_len", _OUTPUT_LEN), own.get("effort", 1)
        for name, holds, fix in (
            ("output_len", type(output_len) is int and 2 <= output_len <= 2**20, "2 to 1,048,576"),
            ("effort", type(effort) in (int, float) and 0 < effort <= 1000, "up to 1,000, above 0"),
            ("disaggregate", own.get("disaggregate") in (None, True, False), "true or false"),
        ):
            if not holds:
                raise InputError(f"{option(name)} cannot be {own[name]!r}.", f"Use {fix}.")
        limits = (_limit_us(name, own.get(name)) for name in ("max_ttft", "max_tpot"))
        service = Service(
            output_len if phase == "serve" else None, own.get("disaggregate"), *limits
        )
        return cls(model, profiles, given, phase, service, effort)

    @property
    def error(self) -> model_error.ModelError:
        return model_error.of_phase(self.phase, experts=self.model.experts > 0)

    def space_on(self, pod: Pod) -> tuple[Space, dict[str, object]]:
        """Also the fields that give the pod enough GPUs. Raises `SimcoreError`."""
        given = dict(self.given)
        gpus = given.pop("gpus", pod.gpu_total)
        if "gpus" in self.given and not 1 <= gpus <= MAX_RANKS:
            raise InputError(f"{option('gpus')} cannot be {gpus}.", f"Use 1 to {MAX_RANKS:,}.")
        pod, fields = holding(pod, gpus)
        (space := Space(self.model, pod, gpus, given, self.profiles)).check()
        return space, fields


def _limit_us(name: str, written: object) -> float | None:
    if written is None:
        return None
    try:
        if (time_ps := parse_time(written)) <= 0:
            raise ValueError(f"{written} is not above zero")
        return float(time_ps) / 1e6
    except (ValueError, OverflowError) as error:
        raise InputError(f"{option(name)}: {error}.", "Give a time, such as 50ms.") from None
