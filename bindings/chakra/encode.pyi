from simcore.model.arrays import Ints

def encode_nodes(
    names: list[bytes],
    name: Ints,
    node_type: Ints,
    micros: Ints,
    after_start: Ints,
    after: Ints,
    attributes: list[tuple[bytes, int, Ints]],
    passes: int,
) -> bytearray: ...
def encode_header(version: bytes, name: bytes, value: bytes) -> bytearray: ...
