"""Operations and blocks of a workload file, folded where they repeat and written as YAML."""

import json
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from simcore.model.kernels import Kernel
from simcore.workloads.llm.work import Work


@dataclass(frozen=True)
class Shared:
    """A value that the file defines once, under a name."""

    name: str
    text: str


@dataclass(frozen=True)
class Op:
    fields: tuple[tuple[str, Hashable], ...]

    def __or__(self, more: Mapping[str, Hashable]) -> "Op":
        return Op(tuple({**dict(self.fields), **more}.items()))

    def __getitem__(self, key: str) -> Hashable:
        return dict(self.fields).get(key)

    size = 1


@dataclass(frozen=True)
class Block:
    items: tuple["Op | Block", ...]
    repeat: int = 1
    ranks: str | None = None
    name: str | None = None  # a block with a name is defined once, and referred to

    @cached_property
    def size(self) -> int:
        """The number of operations, with every repeat expanded."""
        return self.repeat * sum(item.size for item in self.items)

    @cached_property
    def _hash(self) -> int:
        return hash((self.items, self.repeat, self.ranks, self.name))

    def __hash__(self) -> int:
        return self._hash


Item = Op | Block


def op(name: str, kind: str, **fields: Hashable) -> Op:
    """Fields that are None or False are left out."""
    kept = (
        (key, value) for key, value in fields.items() if value is not None and value is not False
    )
    return Op((("name", name), ("type", kind), *kept))


def wait(started: Iterable[Op]) -> Op:
    return Op((("type", "wait"), ("for", tuple(operation["name"] for operation in started))))


def block(items: Iterable[Item], *, name: str | None = None, ranks: str | None = None) -> Block:
    return Block(_folded(list(items)), name=name, ranks=ranks)


def _folded(items: Sequence[Item], longest: int = 512) -> tuple[Item, ...]:
    """From the left, each time the period whose repeats cover the most."""
    numbers: dict[Item, int] = {}
    keys = [numbers.setdefault(item, len(numbers)) for item in items]
    folded: list[Item] = []
    at = 0
    while at < len(keys):
        period, times = 1, 1
        for length in range(1, min((len(keys) - at) // 2, longest) + 1):
            count = 1
            while keys[at + count * length : at + (count + 1) * length] == keys[at : at + length]:
                count += 1
            if count > 1 and length * count > period * times:
                period, times = length, count
        body = items[at : at + period]
        folded.append(Block(_folded(body), times) if times > 1 else body[0])
        at += period * times
    return tuple(folded)


def bytes_of(ops: Iterable[Op]) -> int:
    return sum(size for each in ops if isinstance(size := each["bytes"], int))


def yaml_text(
    comments: Iterable[str],
    header: Mapping[str, object],
    items: Iterable[Item],
    pace: Mapping[str, float],
) -> str:
    writer = _Writer(pace)
    ops = writer.lines(items, 1)
    lines = [f"# {comment}".rstrip() for comment in comments]
    lines += [f"{key}: {json.dumps(value)}" for key, value in header.items() if value is not None]
    if defined := [*writer.values, *writer.blocks]:
        lines += ["", "define:", *defined]
    return "\n".join([*lines, "", "ops:", *ops, ""])


class _Writer:
    def __init__(self, pace: Mapping[str, float]) -> None:
        self._pace = pace
        self.values: list[str] = []
        self.blocks: list[str] = []
        self._names: dict[Block | Shared, str] = {}

    def lines(self, items: Iterable[Item], depth: int) -> list[str]:
        margin, lines = "  " * depth + "- ", []
        for item in items:
            if isinstance(item, Op) or item.name:
                lines.append(margin + self._inline(item))
                continue
            keys = [f"ranks: {item.ranks}"] if item.ranks else []
            if item.repeat > 1:
                keys.append(f"repeat: {item.repeat}")
            if len(item.items) < 5 and all(isinstance(i, Block) and i.name for i in item.items):
                inner = ", ".join(map(self._inline, item.items))
                lines.append(f"{margin}{{{', '.join([*keys, f'ops: [{inner}]'])}}}")
            else:
                first, *others = *keys, "ops:"
                lines += [margin + first, *(" " * len(margin) + key for key in others)]
                lines += self.lines(item.items, depth + 2)
        return lines

    def _inline(self, value: Hashable) -> str:
        if isinstance(value, Op):
            return (
                "{" + ", ".join(f"{k}: {self._field(k, v)}" for k, v in self._fields(value)) + "}"
            )
        if isinstance(value, Block | Shared):
            return "*" + (self._names.get(value) or self._define(value))
        if isinstance(value, tuple):
            return str(value[0]) if len(value) == 1 else f"[{', '.join(value)}]"
        return str(value).lower() if isinstance(value, bool) else str(value)

    def _fields(self, operation: Op) -> Iterator[tuple[str, Hashable]]:
        """Its work becomes a list of kernels, and the software's times."""
        for key, value in operation.fields:
            if not isinstance(value, Work):
                yield key, value
                continue
            kernels, host_us, overhead_us = value.under(self._pace)
            name = f"{operation['name']} kernels".replace(" ", "_")
            yield (
                "kernels",
                Shared(name, "".join(f"\n    - {self._kernel(k)}" for k in kernels) or "[]"),
            )
            yield from (
                (k, round(v, 3))
                for k, v in (("host_us", host_us), ("overhead_us", overhead_us))
                if v
            )

    def _kernel(self, kernel: Kernel) -> str:
        usual = kernel._field_defaults
        stated = (item for item in kernel._asdict().items() if item not in usual.items())
        return self._inline(Op((("kind", type(kernel).__name__.lower()), *stated)))

    def _field(self, key: str, value: Hashable) -> str:
        if key == "bytes" and isinstance(value, int):
            for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
                if value and value % scale == 0:
                    return f"{value // scale}{unit}"
        if isinstance(value, float):
            return f"{value:.6f}".rstrip("0").rstrip(".")
        return self._inline(value)

    def _define(self, value: Block | Shared) -> str:
        inner = self.lines(value.items, 3) if isinstance(value, Block) else []
        namesakes = sum(other.name == value.name for other in self._names)
        name = self._names[value] = (
            f"{value.name}_{namesakes + 1}" if namesakes else f"{value.name}"
        )
        if isinstance(value, Shared):
            self.values.append(f"  {name}: &{name} {value.text}".replace(" \n", "\n"))
        else:
            self.blocks += [f"  {name}: &{name}", "    ops:", *inner]
        return name
