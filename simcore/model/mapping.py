"""Which GPU each rank runs on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike

from simcore.errors import InputError
from simcore.io.coercion import WHOLE
from simcore.io.documents import read_document
from simcore.io.file_types import name_of_data


@dataclass(frozen=True, init=False)
class Mapping:
    """`gpus[i]` is the GPU of rank i. It keeps wrong values, for validation to refuse."""

    gpus: tuple[int, ...]

    def __init__(self, gpus: Iterable[int]) -> None:
        object.__setattr__(self, "gpus", tuple(map(WHOLE.read, gpus)))

    def __len__(self) -> int:
        return len(self.gpus)

    def __iter__(self) -> Iterator[int]:
        return iter(self.gpus)

    def __getitem__(self, rank: int) -> int:
        return self.gpus[rank]


def read_mapping(path: str | PathLike[str]) -> Mapping:
    """Read a YAML or JSON list of GPUs. Does not validate."""
    document = read_document(path)
    if not isinstance(document.data, list):
        name = name_of_data(document.data)
        raise InputError(
            f"{document.source} is {f'{name}, not a mapping' if name else 'not a list'}.",
            "A mapping file lists the GPU of each rank in turn, as in [0, 8, 1, 9].",
        )
    return Mapping(document.data)
