"""Rules of the source tree that import-linter's layers do not cover."""

import ast
import graphlib
import re

from support import ROOT

SOURCES = sorted(
    path
    for folder in ("simcore", "bindings", "validation", "golden")
    for path in (ROOT / folder).rglob("*.py")
)
# These name other programs' flags.
FOREIGN_FLAGS = {"_checkout.py", "caveats.py", "command.py", "launchers.py"}
STORED = "--workload"  # a value of `traffic.origin` in scenario files


def nodes(path, kind):
    return (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, kind))


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and for type checking count too."""
    imports = {}
    for path in SOURCES:
        parts = path.relative_to(ROOT).with_suffix("").parts
        parts = parts if parts[0] == "simcore" else ("simcore", *parts)
        imports[".".join(parts).removesuffix(".__init__")] = list(nodes(path, ast.ImportFrom))
    graph = {
        module: {
            full if (full := f"{node.module}.{alias.name}") in imports else node.module
            for node in found
            for alias in node.names
        }
        - {"simcore"}  # which holds the version, and loads all else on demand
        for module, found in imports.items()
    }
    graphlib.TopologicalSorter(graph).prepare()


def strings(path):
    """Without docstrings."""
    alone = {node.lineno for node in nodes(path, ast.Expr) if isinstance(node.value, ast.Constant)}
    constants = nodes(path, ast.Constant)
    return (node for node in constants if isinstance(node.value, str) and node.lineno not in alone)


def test_only_the_command_line_names_a_flag():
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in SOURCES
        if path.parent.name != "cli" and path.name not in FOREIGN_FLAGS
        for node in strings(path)
        if node.value != STORED and re.search(r"(?<![\w(-])--[a-z]", node.value)
    ]
    assert found == []
