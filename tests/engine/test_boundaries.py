"""The engine's files compile as one module, so its boundaries are held by reading them."""

import re

import pytest

from support import ROOT

ENGINE = ROOT / "pyx"
COMMON = ("kernel/", "stats/", "program", "events", "state", "fabric/transport")
ENDPOINT = (*COMMON, "fabric/costs", "fabric/claims", "fabric/endpoint")
RATE = ("fabric/rate", "fabric/flows", "fabric/backlog")
LINE = ("fabric/line", "fabric/ports")
LINKS = (*ENDPOINT, "links/link", "links/route", "links/passage")
CREDITS = ("links/credits", "links/stripe")
FLUID = ("links/fluid_queue", "links/source", "links/subflow", "links/region")
TRANSPORTS = ("fabric/rate", "fabric/line", "links/credits", "links/subflow")
STEERING = ("workload/held", "workload/collectives", "workload/operations")
SHORTCUTS = (*ENDPOINT, *RATE, *STEERING, "shortcuts/")

# For the files whose names start so: the files that they may use, and whose state they may touch.
RULES = {
    ("kernel/",): (("kernel/",), set()),
    ("stats/",): (("kernel/fixed", "kernel/memory", "stats/"), set()),
    ("state.pyx",): ((*COMMON, "workload/operations"), set()),
    ("events", "state"): (COMMON, set()),
    ("workload/",): ((*COMMON, "workload/"), {"workload"}),
    ("fabric/transport",): ((*LINKS, *TRANSPORTS, "shortcuts/"), {"fabric", "shortcuts"}),
    ("fabric/costs", "fabric/claims", "fabric/endpoint"): (ENDPOINT, {"fabric"}),
    RATE: ((*ENDPOINT, *RATE), {"fabric", "rate"}),
    LINE: ((*ENDPOINT, *LINE), {"fabric", "line"}),
    CREDITS: ((*LINKS, *CREDITS), {"links", "credits"}),
    FLUID: ((*LINKS, *FLUID), {"links", "fluid"}),
    ("links/",): ((*LINKS, "links/readout"), {"links", "fabric"}),
    ("shortcuts/sandbox",): (SHORTCUTS, {"fabric", "rate", "shortcuts", "workload"}),
    ("shortcuts/",): (SHORTCUTS, {"fabric", "rate", "shortcuts"}),
}
CALLBACKS = {"sent", "delivered"}  # the fabric declares them, and the workload implements them

CODE = {
    file.relative_to(ENGINE).as_posix(): re.sub(r'(?s:""".*?""")|".*"|#.*', "", file.read_text())
    for file in sorted(ENGINE.rglob("*.p[yx][xd]"))
}
PARTS = [name for name in CODE if not name.startswith("partition")]


def functions(code):
    return set(re.findall(r"^cdef [\w* ]*?(\w+)\(", code, re.M))


def types_and_constants(code):
    enums = " ".join(re.findall(r"^cdef enum.*\n((?: .*\n)+)", code, re.M))
    types = re.findall(r"^cdef (?:struct|enum) (\w+):", code, re.M)
    return {*types, *re.findall(r"\b[A-Z][A-Z_]+\b", enums)}


def names_used(code):
    return set(re.findall(r"(?<![.\w])(\w+(?=\()|[A-Z]\w+|\w*on_\w+)", code))


def rule_for(name):
    return next(rule for prefixes, rule in RULES.items() if name.startswith(prefixes))


@pytest.mark.parametrize("name", PARTS)
def test_a_file_uses_only_the_files_below_it(name):
    allowed, _ = rule_for(name)
    used = names_used(CODE[name])
    if name.startswith("kernel/"):
        used -= {"State"}  # which it passes on, and never looks into
    for other, code in CODE.items():
        if other.endswith(".pxd") and not other.startswith(allowed):
            declared = functions(code)
            if name != "state.pxd":  # which holds each part's state
                declared |= types_and_constants(code)
            assert not used & declared, other


@pytest.mark.parametrize("name", PARTS)
def test_a_part_touches_only_its_own_state(name):
    _, owned = rule_for(name)
    parts = r"\.(workload|fabric|rate|line|shortcuts)\b|state\.(links|credits|fluid)\b"
    assert set(map("".join, re.findall(parts, CODE[name]))) <= owned


def test_the_kernel_and_the_statistics_never_see_the_program():
    for name in PARTS:
        if name.startswith(("kernel/", "stats/")):
            assert not re.search(r"\bprogram\b|\bstate\.", CODE[name], re.I), name


@pytest.mark.parametrize("name", [name for name in PARTS if name.endswith(".pyx")])
def test_what_a_pxd_does_not_declare_is_private(name):
    declared = functions(CODE[name.removesuffix("pyx") + "pxd"])
    private = (functions(CODE[name]) | types_and_constants(CODE[name])) - declared - CALLBACKS
    for other in CODE.keys() - {name}:
        assert not private & names_used(CODE[other]), other
