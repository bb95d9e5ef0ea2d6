"""How far the model is from measurements, for each kind of job. `docs/accuracy.md` has these."""

from typing import NamedTuple

from simcore.model.kernels import Experts
from simcore.model.workload import Workload


class ModelError(NamedTuple):
    """On rows that the fit has not seen."""

    kind: str
    median_pct: float
    p90_pct: float

    def blurs(self, one: float, other: float) -> bool:
        """Whether two figures lie too close to be told apart."""
        return max(one, other) <= min(one, other) * (1 + self.median_pct / 100)

    def __str__(self) -> str:
        return (
            f"On measured {self.kind} the model is off by {self.median_pct:g}% in the median, and "
            f"by {self.p90_pct:g}% at P90."
        )


DENSE = ModelError("training of dense models", 4.4, 10.3)
EXPERTS = ModelError("training of mixtures of experts", 4.1, 24.6)
PREFILL = ModelError("static batches", 5.0, 17.9)
SERVING = ModelError("serving", 11.4, 27.2)
COLLECTIVES = ModelError("collectives", 4.4, 16.0)  # of the preset that is furthest off


def of_phase(phase: str, *, experts: bool) -> ModelError:
    return {"train": EXPERTS if experts else DENSE, "prefill": PREFILL}.get(phase, SERVING)


def of_workload(workload: Workload) -> ModelError:
    if workload.decode_steps is not None:
        return SERVING if workload.decode_steps else PREFILL
    if not workload.kernels:
        return COLLECTIVES
    experts = any(isinstance(kernel, Experts) for each in workload.kernels for kernel in each)
    return of_phase("train", experts=experts)
