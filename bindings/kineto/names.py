"""What PyTorch calls its collectives and its element types."""

import re
from functools import lru_cache

from simcore.model.operations import OpType

BATCH = "batch_op_issue"  # the back end `nccl2` records a batch of sends and receives as one

_TYPES = {  # the first that a name contains
    "barrier": OpType.BARRIER,
    "allreduce": OpType.ALL_REDUCE,
    "allgather": OpType.ALL_GATHER,
    "reducescatter": OpType.REDUCE_SCATTER,
    "alltoall": OpType.ALL_TO_ALL,
    "broadcast": OpType.BROADCAST,
    "reduce": OpType.REDUCE,
    "gather": OpType.GATHER,
    "scatter": OpType.SCATTER,
    "send": OpType.SEND,
    "recv": OpType.RECEIVE,
}
_WIDTHS = {  # as ScalarType and as C++ name them
    1: r"bool|byte|((un)?signed )?char|q?u?int8|float[48]_\w+|bits8",
    2: r"half|bfloat16|short( unsigned)?( int)?|unsigned short|u?int16|bits16",
    4: r"float|(unsigned )?int|q?u?int32|complex<?half>?",
    8: r"double|(unsigned )?long( long)?( unsigned)?( int)?|u?int64|complex<?float>?",
    16: r"complex<?double>?",
}


@lru_cache(256)
def type_of(name: str) -> OpType | None:
    letters = name.lower().replace("_", "")
    return next((kind for word, kind in _TYPES.items() if word in letters), None)


@lru_cache(256)
def width_of(dtype: str) -> int:
    """Bytes; 0 for an unknown type."""
    name = dtype.lower().replace("c10::", "")
    return next((width for width, names in _WIDTHS.items() if re.fullmatch(names, name)), 0)
