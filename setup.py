"""Maps the sibling folders into the `simcore` namespace and compiles the Cython modules."""

import os
import shutil
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

FOLDERS = {
    "simcore": "simcore",
    "simcore.bindings": "bindings",
    "simcore.engine": "pyx",
    "simcore.golden": "golden",
    "simcore.validation": "validation",
}
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
}
# For speed only. Inlined, `post` folds away its tests of the event's kind. Vectorised copies of
# 128-bit values stall on the two halves just stored.
FLAGS = ["-DCYTHON_INLINE=inline __attribute__((always_inline))", "-fno-tree-slp-vectorize"]


def find(pattern: str) -> dict[Path, Path]:
    """The matching source files, by the path that each has once installed."""
    return {
        Path(*package.split("."), file.relative_to(folder)): file
        for package, folder in FOLDERS.items()
        for file in sorted(Path(folder).rglob(pattern))
    }


def dotted(path: Path) -> str:
    return ".".join(path.with_suffix("").parts)


class BuildCython(build_ext):
    """Cython resolves a cimport by folder name, so it works on a copy laid out as installed."""

    def build_extensions(self) -> None:
        from Cython.Build import cythonize

        stage = Path("build", "cython")
        for installed, source in (find("__init__.py") | find("*.pxd") | find("*.pyx")).items():
            (stage / installed).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, stage / installed)
        for extension in self.extensions:
            staged = stage.joinpath(*extension.name.split(".")).with_suffix(".pyx")
            (translated,) = cythonize(
                str(staged), include_path=[str(stage)], compiler_directives=DIRECTIVES
            )
            extension.sources = translated.sources
        self.parallel = os.cpu_count()
        super().build_extensions()


setup(
    package_dir=FOLDERS,
    packages=[dotted(path.parent) for path in find("__init__.py")],
    package_data={
        "": ["py.typed", "*.pyi", "**/*.yaml"],
        "simcore.report": ["*.html", "*.css"],
        "simcore.service": ["web/**/*.html", "web/**/*.css", "web/**/*.js", "web/**/*.svg"],
        "simcore.golden": ["expected/*"],
    },
    include_package_data=False,
    ext_modules=[
        Extension(dotted(path), [str(file)], extra_compile_args=FLAGS)
        for path, file in find("*.pyx").items()
    ],
    cmdclass={"build_ext": BuildCython},
)
