from typing import Any

import numpy as np
from numpy.typing import NDArray

ABSENT: int
UNREADABLE: int
STORAGE_TYPES: tuple[int, ...]
ATTRIBUTES: tuple[str, ...]
NODE: np.dtype[np.void]

class DamageError(ValueError): ...
class TooLargeError(ValueError): ...

def decode_nodes(
    data: bytes | bytearray,
    start: int,
    names: dict[bytes, int],
    groups: dict[bytes, int],
    max_nodes: int,
    max_dependencies: int,
) -> tuple[NDArray[np.void], NDArray[np.uint64], NDArray[np.uint64]]: ...
def first_records(data: bytes | bytearray, count: int) -> list[tuple[bytes, int]]: ...
def fields(message: bytes | bytearray) -> list[tuple[int, Any]]: ...
def is_header(record: bytes) -> bool: ...
