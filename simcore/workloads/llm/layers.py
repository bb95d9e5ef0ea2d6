"""One microbatch through one unit of a model, on one GPU: its compute and its communication."""

from collections.abc import Hashable, Iterable
from typing import Literal

from simcore.model import kernels
from simcore.model.transformer import Layer
from simcore.workloads.llm.costs import BYTES, Costs, Piece, Split, moving
from simcore.workloads.llm.expert_loads import expert_loads
from simcore.workloads.llm.host_floor import with_one_floor
from simcore.workloads.llm.job import LlmJob
from simcore.workloads.llm.work import Work
from simcore.workloads.llm.yaml_writer import Block, Op, Shared, block, bytes_of, op, wait

# `prediction` is what multi-token prediction has besides its layer: a projection, and the output.
Unit = Layer | Literal["embedding", "output", "prediction"]

_RIDGE_ROWS = 256  # of one expert; with far fewer, its time is that of reading its weights


class Layers:
    def __init__(self, job: LlmJob) -> None:
        self.job, self.model, self.degrees, self.costs = job, job.model, job.degrees, Costs(job)
        self.loads = expert_loads(job.degrees.ep, job.options.imbalance or 0, job.options.seed)

    def forward(self, unit: Unit) -> Block:
        return block(_merged(self._ops(unit, backward=False)), name=f"{_name(unit)}_forward")

    def backward(self, unit: Unit, recomputed: bool) -> Block:
        ops = self._ops(unit, backward=False) if recomputed else []
        ops += self._ops(unit, backward=True)
        return block(_merged(ops), name=f"{_name(unit)}_backward")

    def compute(self, name: str, work: Work, **more: Hashable) -> Op:
        return op(name, "compute", work=work, jitter=self.job.options.jitter or None, **more)

    def _ops(self, unit: Unit, *, backward: bool) -> list[Op]:
        if unit == "embedding":
            return self._embedding(backward=backward)
        if not isinstance(unit, Layer):
            return self._output(unit, backward=backward)
        attention = self._split(self.costs.attention(unit), backward=backward)
        if unit.sparse and self.job.dispatches:
            return self._routed(unit, with_one_floor(attention), backward=backward)
        mlp = self._split(self.costs.mlp(unit), backward=backward)
        return with_one_floor([*mlp, *attention] if backward else [*attention, *mlp])

    def _embedding(self, *, backward: bool) -> list[Op]:
        work = moving(2 * self.costs.activation_bytes)
        if backward:
            return [*self._gather(), self.compute("embedding backward", work)]
        if not self.job.training:
            work |= Work(overhead=(("step_us", 1), ("sequence_us", self.job.micro_batch)))
        return [self.compute("embedding", work), *self._sum()]

    def _split(self, part: Split, *, backward: bool) -> list[Op]:
        """As Megatron does it."""
        name = f"{part.name} backward" if backward else part.name
        exchange = []
        if part.context_bytes:
            exchange = self._among("context", "all_gather", part.context_bytes)
            if backward:
                exchange += self._among("context", "reduce_scatter", part.context_bytes)
        work = part.again | part.middle.backward if backward else part.middle.forward
        middle = _beside(exchange, [self.compute(name, work)])
        overlaps = self.job.options.tp_overlap
        join = _beside if overlaps else lambda before, after: before + after
        if backward:
            for_input, for_weights = (self.compute(name, work) for work in part.last[1:])
            entering = join(self._gather(), [for_input])
            return [*entering, for_weights, *middle, *self._columns_backward(name, part.first)]
        first, last = (self.compute(name, piece.forward) for piece in (part.first, part.last))
        leaving = _beside(self._sum(), [last]) if overlaps else [last, *self._sum()]
        return [*join(self._gather(), [first]), *middle, *leaving]

    def _columns_backward(self, name: str, product: Piece) -> list[Op]:
        """The input is gathered again beside one product, and summed beside the other."""
        for_input, for_weights = (self.compute(name, work) for work in product[1:])
        return [*_beside(self._gather(), [for_input]), *_beside(self._sum(), [for_weights])]

    def _routed(self, layer: Layer, attention: list[Op], *, backward: bool) -> list[Op]:
        """Each GPU sends its share of the tokens to their experts, beside the shared ones' work.

        With overlap the exchanges run beside another microbatch, for which this one stands in.
        """
        costs, job, etp = self.costs, self.job, self.degrees.expert_tp
        rows = costs.own_tokens * self.model.experts_per_token * etp

        def compute(name: str, part: tuple[Piece, Work]) -> Op:
            piece, again = part
            work = again | piece.backward if backward else piece.forward
            return self.compute(f"{name} backward" if backward else name, work)

        routing, experts = (
            compute("routing", costs.routing()),
            compute("experts", costs.experts(rows)),
        )
        shared = [compute("shared experts", costs.shared(layer))] if layer.mlp_width else []
        dispatch, combine = self._exchanges()
        if self.loads:
            share = min(rows / job.own_experts / _RIDGE_ROWS, 1)
            times = _listed(1 + (load - 1) * share for load in self.loads)
            experts |= {"groups": self.degrees.groups("expert"), "weights": times}
        gather, total = (
            self._among("expert_tensor", kind, BYTES * rows * self.model.routed_width)
            for kind in ("all_gather", "reduce_scatter")
        )
        whole = [] if job.sequence_parallel else self._gather(always=True)
        if job.options.ep_overlap:
            there = _beside(dispatch, [*attention, routing, *shared])
            return [*there, *_beside(combine, [*gather, experts, *total]), *whole]
        ops = [routing, *_beside(dispatch, shared), *gather, experts, *total, *combine, *whole]
        return [*ops, *attention] if backward else [*attention, *ops]

    def _exchanges(self) -> tuple[list[Op], list[Op]]:
        """Dispatch and combine. An engine's dispatcher sends tokens as narrow as it needs them."""
        job, chosen = self.job, self.model.experts_per_token
        numbers = self.costs.own_tokens * chosen * self.model.routed_width
        fused, found = job.options.dispatcher != "alltoall", []
        narrow = kernels.BYTES[job.expert_format[0]] if fused and not job.training else BYTES
        for name, size, weights in (
            ("dispatch", narrow, "to_weights"),
            ("combine", BYTES, "from_weights"),
        ):
            more: dict[str, Hashable] = {"name": name}
            if fused:
                more |= {"algorithm": name, "experts_per_token": chosen}
            if self.loads:
                more[weights] = _listed(self.loads)
            plain = self._among("expert", "all_to_all", round(size * numbers))
            found.append([exchange | more for exchange in plain])
        return found[0], found[1]

    def _output(self, unit: str, *, backward: bool) -> list[Op]:
        """Inference needs the logits of each sequence's last token only, and needs them whole."""
        job, costs, tp, hidden = self.job, self.costs, self.degrees.tp, self.model.hidden
        words = -(-self.model.vocabulary // tp)
        tokens = costs.tokens if job.training else job.micro_batch
        name = f"{unit} backward" if backward else unit
        product = costs.product(tokens, hidden, words, wide=True)
        if unit == "prediction":
            product |= costs.product(tokens, 2 * hidden, -(-hidden // tp))
        softmax = self.compute(name, moving(5 * BYTES * tokens * words))
        if backward:
            return [softmax, *self._columns_backward(name, product)]
        if job.training:  # the largest logit, the sum and the target's, each as a 32-bit number
            agreement = self._among("tensor", "all_reduce", 4 * tokens) * 3
        else:
            agreement = self._among("tensor", "all_gather", BYTES * tokens * words * tp)
        return [*self._gather(), self.compute(name, product.forward), softmax, *agreement]

    def _gather(self, *, always: bool = False) -> list[Op]:
        needed = always or self.job.sequence_parallel
        return self._among("tensor", "all_gather", self.costs.activation_bytes) if needed else []

    def _sum(self) -> list[Op]:
        """A serving engine brings its own all-reduce."""
        kind = "reduce_scatter" if self.job.sequence_parallel else "all_reduce"
        summing = self._among("tensor", kind, self.costs.activation_bytes)
        own = kind == "all_reduce" and not self.job.training
        return [each | {"algorithm": "direct"} for each in summing] if own else summing

    def _among(self, group: str, kind: str, size: int) -> list[Op]:
        """A collective, unless the group has one member."""
        if self.degrees.size(group) == 1:
            return []
        if group == "expert_tensor" and self.degrees.expert_tp == self.degrees.tp:
            group = "tensor"
        name = f"{group.replace('_', ' ')} {kind.replace('_', '-')}"
        return [op(name, kind, bytes=size, groups=self.degrees.groups(group))]


def _name(unit: Unit) -> str:
    return unit.name if isinstance(unit, Layer) else unit


def _beside(communication: list[Op], computing: list[Op]) -> list[Op]:
    """Both start together, and what follows waits for both.

    That is not free: a collective takes cores and HBM bandwidth from the compute.
    """
    if not (communication and computing):
        return communication + computing
    started = [collective | {"background": True} for collective in communication]
    cost = moving(bytes_of(started), "overlap")
    first = next(index for index, each in enumerate(computing) if each["work"])
    slowed = [_with(each, cost) if index == first else each for index, each in enumerate(computing)]
    return [*started, *slowed, wait(started)]


def _with(operation: Op, more: Hashable) -> Op:
    work = operation["work"]
    assert isinstance(work, Work)
    assert isinstance(more, Work)
    return operation | {"work": work | more}


def _merged(ops: Iterable[Op]) -> list[Op]:
    """Neighbouring compute of one name becomes one operation."""
    merged: list[Op] = []
    for operation in ops:
        if merged and operation["type"] == "compute" and operation["name"] == merged[-1]["name"]:
            merged[-1] = _with(merged[-1], operation["work"])
        else:
            merged.append(operation)
    return merged


def _listed(weights: Iterable[float]) -> Shared:
    return Shared("expert_load", f"[{', '.join(f'{weight:.3f}' for weight in weights)}]")
