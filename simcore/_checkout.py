"""Keeps the compiled modules of a source checkout up to date."""

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

_ROOT = Path(__file__).parent.parent
_FOLDERS = ("pyx", "bindings")


def rebuild_if_stale(root: Path = _ROOT) -> None:
    """Recompile if a `.pyx`, a `.pxd` or `program.py` is newer than any compiled module."""
    if not _is_stale(root):
        return
    import fcntl
    import subprocess

    with (root / "setup.py").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # processes that start together build once
        if not _is_stale(root):
            return
        print("simcore: compiling the Cython sources that changed", file=sys.stderr)
        command = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
        build = subprocess.run(command, cwd=root, capture_output=True, text=True)
        if build.returncode:
            raise ImportError(
                f"{build.stdout}{build.stderr}\nThe Cython sources in {root} did not compile. "
                'Building needs a C compiler and `pip install -e ".[dev]"`.'
            )
        for module in _modules(_sources(root)):
            module.touch()


def _sources(root: Path) -> list[str]:
    """As text, since this runs at every start and `Path.rglob` is slow."""
    return [
        f"{folder}/{name}"
        for top in _FOLDERS
        for folder, _, names in os.walk(root / top)
        for name in names
        if name.endswith((".pyx", ".pxd")) or (top, name) == ("pyx", "program.py")
    ]


def _modules(sources: list[str]) -> list[Path]:
    """A `.pyx` is a module if it has a stub. The others are included by those."""
    stems = (file.removesuffix(".pyx") for file in sources if file.endswith(".pyx"))
    return [Path(stem + EXTENSION_SUFFIXES[0]) for stem in stems if os.path.exists(f"{stem}.pyi")]


def _is_stale(root: Path) -> bool:
    edited = max(map(os.path.getmtime, sources := _sources(root)), default=0)
    return any(not file.exists() or file.stat().st_mtime < edited for file in _modules(sources))
