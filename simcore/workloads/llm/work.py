"""What a compute operation does, before software is chosen: kernels, launches and overheads."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from simcore.model.kernels import Kernel

# The figures of a software profile. docs/language-models.md says what each means.
KernelFactor = Literal[
    "products",
    "attention",
    "score_bytes",
    "elementwise",
    "casts",
    "block_casts",
    "fp4_casts",
    "experts",
    "block_experts",
    "routing",
    "accumulation",
    "overlap",
    "data_overlap",
]
HostFactor = Literal["layer_host_us", "experts_host_us", "expert_host_us"]
OverheadFactor = Literal["layer_us", "tensor_us", "sequence_us", "step_us"]


class Work(NamedTuple):
    """Each part comes with the figure of a profile that multiplies it."""

    kernels: tuple[tuple[KernelFactor, Kernel], ...] = ()
    host: tuple[tuple[HostFactor, float], ...] = ()  # a floor under the kernels' time
    overhead: tuple[tuple[OverheadFactor, float], ...] = ()  # on top of it

    def __or__(self, other: "Work") -> "Work":
        return Work(
            self.kernels + other.kernels, self.host + other.host, self.overhead + other.overhead
        )

    def times(self, factor: float) -> "Work":
        """With that many times the kernels."""
        kernels = ((name, k._replace(times=k.times * factor)) for name, k in self.kernels)
        return self._replace(kernels=tuple(kernels))

    def under(self, pace: Mapping[str, float]) -> tuple[list[Kernel], float, float]:
        """Its kernels, with equal ones joined; and its `host_us` and `overhead_us`."""
        times: dict[tuple[type, Kernel], float] = {}
        for name, kernel in self.kernels:
            key = type(kernel), kernel._replace(times=1)
            times[key] = times.get(key, 0) + kernel.times * pace[name]
        kernels = [kernel._replace(times=total) for (_, kernel), total in times.items() if total]
        host_us, overhead_us = (
            sum(pace[name] * count for name, count in part) for part in (self.host, self.overhead)
        )
        return kernels, host_us, overhead_us


def kernel(factor: KernelFactor, shape: Kernel) -> Work:
    return Work(((factor, shape),))
