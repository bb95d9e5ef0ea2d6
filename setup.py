"""Maps the sibling folders into the `simcore` namespace and compiles the Cython modules."""

import ast
import os
import re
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
PROGRAM = Path("pyx", "program.py")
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
# For equal results on every machine: each operation on doubles is rounded by itself.
FLAGS += ["-fno-fast-math", "-ffp-contract=off"]


def find(pattern: str) -> dict[Path, Path]:
    """The matching source files, by the path that each has once installed."""
    return {
        Path(*package.split("."), file.relative_to(folder)): file
        for package, folder in FOLDERS.items()
        for file in sorted(Path(folder).rglob(pattern))
    }


def declare_program(source: Path) -> dict[str, str]:
    """The engine's C view of the classes in `program.py`: their structs, and `bind_program`."""
    c_types = {"int": "int64_t"} | {name: f"{name}_t" for name in ("int32", "int64", "uint8")}
    structs, binding = [], ["cdef bind_program(Program* view, program):"]
    for node in ast.walk(ast.parse(source.read_text())):
        if not isinstance(node, ast.ClassDef):
            continue
        structs.append(f"cdef struct {node.name}:")
        for field in (line for line in node.body if isinstance(line, ast.AnnAssign)):
            name, annotation = ast.unparse(field.target), ast.unparse(field.annotation)
            item = re.findall(r"\w+", annotation)[-1]
            c_type = c_types.get(item, item)
            if item != annotation:  # an array of that item
                structs += [f"    const {c_type}* {name}", f"    int64_t {name}_count"]
                binding.append(f"    cdef const {c_type}[::1] {name} = program.{name}")
                binding.append(f"    view.{name}, view.{name}_count = &{name}[0], len({name})")
                continue
            structs.append(f"    {c_type} {name}")
            if node.name == "Program":
                binding.append(f"    view.{name} = program.{name}")
    return {"program_structs.pxd": "\n".join(structs), "program_binding.pyx": "\n".join(binding)}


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
        for name, text in declare_program(PROGRAM).items():
            generated = stage / "simcore" / "engine" / name
            generated.write_text(text + "\n")
            shutil.copystat(PROGRAM, generated)  # Cython goes by the time of the last edit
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
        "simcore.reports": ["*.html", "*.css"],
        "simcore.service": ["web/**/*.html", "web/**/*.css", "web/**/*.js", "web/**/*.svg"],
        "simcore.golden": ["expected/*"],
    },
    include_package_data=False,
    ext_modules=[
        Extension(dotted(path), [str(file)], extra_compile_args=FLAGS)
        for path, file in find("*.pyx").items()
        if file.with_suffix(".pyi").exists()  # the others are included by these
    ],
    cmdclass={"build_ext": BuildCython},
)
