"""Reads PyTorch profiler (Kineto) traces."""

from pathlib import Path

from simcore.bindings.kineto.fileset import find_profiles
from simcore.bindings.kineto.reader import read_set
from simcore.model.reading import Reading
from simcore.model.workload import Workload


def read_profiles(path: Path, reading: Reading) -> Workload | None:
    """The profiles that a folder or one rank's file stands for; None if it is no such thing."""
    found = find_profiles(path)
    return read_set(found, reading) if found else None
