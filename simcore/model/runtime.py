"""What software adds to a pod's transfers, and the record of how those costs were measured."""

from typing import Annotated, Any, NamedTuple, get_args

from simcore.io import coercion, strict
from simcore.io.records import Record, field, fields_of
from simcore.limits import MAX_BYTES


class Bounds(NamedTuple):
    """What is physically possible. Validation refuses the rest, and a fit stays inside."""

    low: float
    high: float


def _parameter(typical: float, description: str) -> Any:
    return field(description, default=typical)


_Once = Annotated[coercion.Microseconds, Bounds(0, 200)]
_Step = Annotated[coercion.Microseconds, Bounds(0, 20)]
_Copy = Annotated[coercion.GigabytesPerSecond, Bounds(50, 50_000)]
_Efficiency = Annotated[coercion.Share, Bounds(0.3, 1)]
_KernelEfficiency = Annotated[coercion.Share, Bounds(0.05, 1)]


class Runtime(Record):
    """The costs of a library such as NCCL, and of kernels that bypass it. The defaults are typical.

    An efficiency is the share of a link's rate, after headers, that carries data.
    """

    launch_us: _Once = _parameter(7.0, "Before a collective, send or receive does anything.")
    copy_GBps: _Copy = _parameter(1200.0, "At which a GPU copies its own share of a collective.")
    fill_us: _Once = _parameter(8.0, "A pipeline whose steps take u fills in √(fill_us × u).")
    ll_step_us: _Step = _parameter(0.4, "What the LL protocol adds to each step.")
    ll_efficiency: Annotated[coercion.Share, Bounds(0.02, 0.5)] = _parameter(
        0.15, "Of LL, which spends half of its bytes on flags."
    )
    ll128_step_us: _Step = _parameter(0.8, "What the LL128 protocol adds to each step.")
    ll128_efficiency: Annotated[coercion.Share, Bounds(0.2, 120 / 128)] = _parameter(
        0.65, "Of LL128, which carries 120 bytes in 128."
    )
    simple_step_us: _Step = _parameter(3.4, "What the Simple protocol adds to each step.")
    simple_efficiency: _Efficiency = _parameter(0.9, "Of Simple.")
    switch_latency_us: _Once = _parameter(35.0, "What the switch algorithm adds to the launch.")
    switch_efficiency: _Efficiency = _parameter(0.7, "Of the switch algorithm.")
    switch_fill_us: _Step = _parameter(3.0, "Its fill_us, for each GPU.")
    p2p_latency_us: _Step = _parameter(
        2.0, "What is added to each transfer of a send, all_to_all, gather or scatter."
    )
    p2p_peer_us: _Step = _parameter(0.25, "What each peer adds to the launch of those.")
    p2p_efficiency: _Efficiency = _parameter(0.87, "Of those.")
    p2p_copy_GBps: _Copy = _parameter(1000.0, "Their copy_GBps.")
    direct_step_us: _Step = _parameter(
        3.5, "What a serving engine's own all_reduce, `direct`, adds to each of its steps."
    )
    direct_efficiency: _KernelEfficiency = _parameter(0.65, "Of that all_reduce.")
    dispatch_ll_launch_us: _Once = _parameter(
        11.0, "The launch_us of an expert dispatcher's low-latency way."
    )
    dispatch_ll_efficiency: _KernelEfficiency = _parameter(0.6, "Of that way.")
    dispatch_launch_us: _Once = _parameter(30.0, "The launch_us of its high-throughput way.")
    dispatch_efficiency: _KernelEfficiency = _parameter(0.75, "Of that way.")
    dispatch_nic_us: _Once = _parameter(11.0, "What each trip across a network adds to those.")

    def with_typical_library(self) -> "Runtime":
        """Keeps only the values of the kernels that bypass it."""
        return Runtime(**{name: value for name, value in self if name not in BOUNDS})


ALL_BOUNDS: dict[str, Bounds] = {
    name: next(note for note in get_args(declared.annotation) if isinstance(note, Bounds))
    for name, declared in fields_of(Runtime).items()
}
# The library's own, which its benchmarks measure and a calibration covers.
BOUNDS = {
    name: bounds
    for name, bounds in ALL_BOUNDS.items()
    if not name.startswith(("direct_", "dispatch_"))
}

_Size = Annotated[int, strict.whole(0, MAX_BYTES)]


class Measured(Record):
    """The sizes at which one collective was measured on one number of GPUs."""

    collective: strict.Text = field("As `simrun collective` names it.")
    gpus: Annotated[int, strict.whole(1)] = field("The size of the group.")
    algorithm: strict.Text = field("The one that was forced.", default="auto")
    smallest_B: _Size = field("The smallest size, in bytes.")
    largest_B: _Size = field("The largest size, in bytes.")


class Calibration(Record):
    """Where the runtime came from, as `simrun calibrate` writes it. It changes no timing."""

    pod: strict.Text = field("The name of the pod that was calibrated.")
    fingerprint: strict.Text = field("Of that pod's rates, delays and runtime.")
    data: strict.Text = field("The measurements' files.")
    measurements: Annotated[int, strict.whole(0)] = field("How many there were.")
    median_error_pct: strict.Amount = field("Of |simulated / measured − 1|.")
    p90_error_pct: strict.Amount = field("Its 90th percentile.")
    worst_error_pct: strict.Amount = field("Its maximum.")
    range: tuple[Measured, ...] = field("A run outside it gets a warning.")
