"""Keeps the compiled modules of a source checkout up to date."""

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
        for module in _modules(root):
            module.touch()


def _sources(root: Path, pattern: str) -> list[Path]:
    return [file for folder in _FOLDERS for file in (root / folder).rglob(pattern)]


def _modules(root: Path) -> list[Path]:
    """A `.pyx` is a module if it has a stub. The others are included by those."""
    stubs = (file for file in _sources(root, "*.pyi") if file.with_suffix(".pyx").exists())
    return [stub.with_suffix(EXTENSION_SUFFIXES[0]) for stub in stubs]


def _is_stale(root: Path) -> bool:
    sources = [*_sources(root, "*.p[yx][xd]"), *root.glob("pyx/program.py")]
    edited = max((file.stat().st_mtime for file in sources), default=0)
    return any(not file.exists() or file.stat().st_mtime < edited for file in _modules(root))
