"""HDF5 values that notice damage.

Every dataset has a checksum. Text has a fixed length, because HDF5 keeps other text in a heap
with no checksum, where one flipped bit can make the library loop for ever.
"""

import json
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray


def put(group: h5py.Group, name: str, values: NDArray[Any]) -> None:
    group.create_dataset(name, data=values, fletcher32=bool(values.size))


def put_json(group: h5py.Group, name: str, document: object) -> None:
    put(group, name, np.array([json.dumps(document)], "S"))


def get_json(group: h5py.Group, name: str) -> Any:
    return json.loads(group[name][0])


def put_attributes(group: h5py.Group, **values: str | int) -> None:
    for name, value in values.items():
        group.attrs[name] = np.bytes_(value) if isinstance(value, str) else value


def get_text(group: h5py.Group, name: str) -> str:
    value = group.attrs.get(name, "")
    return value.decode() if isinstance(value, bytes) else str(value)
