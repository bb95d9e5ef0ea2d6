"""How a workload file writes the `kernels` of a compute operation."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Annotated, Any, get_args

from simcore.io import strict
from simcore.io.documents import find_key
from simcore.io.record_errors import Problem, Problems, located, not_allowed
from simcore.io.records import SECTION, Reader, Record, field, read_list, read_record
from simcore.limits import MAX_BYTES
from simcore.model.kernels import BYTES, KINDS, Kernel, Precision
from simcore.units import parse_size

_LARGEST = 2**40  # of a dimension


def _word(words: Iterable[str]) -> Reader:
    known = list(words)

    def read(value: object) -> str:
        if (word := str(value).strip().lower().replace("-", "_")) not in known:
            raise not_allowed(value, f"one of {', '.join(known)}")
        return word

    return Reader(read, {"enum": known, "type": "string"})


def _size(value: object) -> int:
    if not 0 <= (size := parse_size(value)) <= MAX_BYTES:
        raise not_allowed(value, "a size from 0 to 1 PiB")
    return size


_KIND = _word(KINDS)
Count = Annotated[int, strict.whole(1, _LARGEST)]
Amount = Annotated[float, strict.between(0, _LARGEST)]
Format = Annotated[Precision, _word(get_args(Precision))]


class _Kernel(Record):
    kind: Annotated[str, _KIND] = field("Which kernel it is.")
    times: Amount = field("Multiplies its time.", default=1)

    @classmethod
    def schema_rules(cls) -> dict[str, Any]:
        kind = cls.__name__.removesuffix("Kernel").lower()
        return {"allOf": [{"properties": {"kind": {"const": kind}}}]}


class _Product(_Kernel):
    precision: Format = field("Of the arithmetic.", default="bf16")
    weights: Format | None = field("As they lie in HBM, if narrower.", default=None)
    efficiency: Annotated[float, strict.between(0.01, 1)] | None = field(
        "The share of the peak that a large one reaches. Default: its curve's.", default=None
    )

    def check(self, given: Iterable[str]) -> None:
        if self.weights and BYTES[self.weights] >= 1.5 * BYTES[self.precision]:
            raise ValueError(
                f"{self.weights} weights are wider than {self.precision} arithmetic\n"
                "Leave `weights` out, or swap the two."
            )


class GemmKernel(_Product):
    """A linear layer."""

    m: Count = field("Tokens.")
    n: Count = field("Outputs of each.")
    k: Count = field("Inputs of each.")
    quantise: strict.Flag = field("Whether it first casts its 16-bit input.", default=False)


class AttentionKernel(_Kernel):
    """Causal and fused, without projections."""

    batch: Count = field("Sequences.")
    tokens: Count = field("Queries of each: the last of its `context`.")
    context: Count = field("Tokens of each, the new ones included.")
    heads: Count = field("Query heads on this GPU.")
    kv_heads: Count = field("Key-value heads on this GPU.")
    head_width: Count = field("Of a query and a key.")
    value_width: Count = field("Of a value.")
    window: Annotated[int, strict.whole(0, _LARGEST)] = field(
        "The most keys that a query sees; 0 is all.", default=0
    )
    latent: strict.Flag = field("Whether the values are a part of the keys.", default=False)
    precision: Format = field("Of the arithmetic.", default="bf16")
    cache: Format = field("Of the keys and values.", default="bf16")

    def check(self, given: Iterable[str]) -> None:
        if self.tokens > self.context:
            raise ValueError("`tokens` exceeds `context`\nCount the new tokens in `context` too.")
        if self.kv_heads > self.heads:
            raise ValueError("`kv_heads` exceeds `heads`\nGive both for one GPU.")


class ExpertsKernel(_Product):
    """One GPU's routed experts of a layer, forward."""

    tokens: Amount = field("On average; one counts once for each expert here that it chose.")
    experts: Count = field("On this GPU.")
    hidden: Count = field("The width of a token.")
    width: Count = field("Of an expert, on this GPU.")
    gated: strict.Flag = field("Whether an expert has three matrices, not two.", default=True)
    even: strict.Flag = field("Whether tokens are dealt in turn, not at random.", default=False)
    gathered: Amount = field("The whole group's tokens, if it picks its own from them.", default=0)


class ElementwiseKernel(_Kernel):
    """Moves bytes, with next to no arithmetic."""

    bytes: Annotated[int, Reader(_size, float | str)] = field("Read and written in all.")


WRITTEN = list[GemmKernel | AttentionKernel | ExpertsKernel | ElementwiseKernel]
_RECORDS = dict(zip(KINDS, get_args(get_args(WRITTEN)[0]), strict=True))


def read_kernels(value: object) -> tuple[Kernel, ...]:
    return tuple(read_list(_read_kernel, value))


def _read_kernel(value: object) -> Kernel:
    if not isinstance(value, dict):
        raise not_allowed(value, f"{SECTION}, as in {{kind: gemm, m: 8, n: 4096, k: 4096}}")
    try:
        return _remembered(**value)  # a file repeats a few kernels many times
    except TypeError:  # a key that is no text, or a list for a value
        return _kernel(value)


def _kernel(value: Mapping[str, object]) -> Kernel:
    if (key := find_key(value, "kind")) is None:
        raise Problems(Problem.missing("kind")._replace(fix=f"Add one of {', '.join(KINDS)}."))
    try:
        kind = _KIND.read(value[str(key)])
    except ValueError as error:
        raise Problems(*located(error, "kind")) from None
    fields = dict(read_record(_RECORDS[kind], value))
    del fields["kind"]
    return KINDS[kind](**fields)


_remembered: Callable[..., Kernel] = lru_cache(4096, typed=True)(lambda **value: _kernel(value))
