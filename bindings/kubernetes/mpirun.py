"""The ranks that a launcher's command line states, and their hosts. The line is only read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from simcore.bindings.kubernetes.pods import command_of, line_of
from simcore.cluster.jobs import Job
from simcore.io.cursor import Cursor
from simcore.io.record_errors import shown

_LAUNCHERS = re.compile(r"(mpirun|mpiexec|horovodrun)(\.\w+)?")
_WORD = re.compile(r"""#[^\n]*|[\n;|&]|(?:[^\s;|&"']|"[^"\n]*+"|'[^'\n]*+')++""")
_ENDS = ("\n", ";", "|", "&")
_Options = dict[str, tuple[str, Cursor]]  # each value, with the word that holds it
_TOTAL = ("np", "n", "c")
_PER_HOST = ("npernode", "N", "ppn", "perhost")
_TAKES = dict.fromkeys(("mca", "gmca", "prtemca", "pmixmca", "genv", "env"), 2) | dict.fromkeys(
    (
        *("np", "n", "c", "x", "H", "f", "host", "hosts", "hostfile", "machinefile", "wdir"),
        *("bind-to", "map-by", "rank-by", "prefix", "output-filename", "timeout", *_PER_HOST),
    ),
    1,
)


_PROBES = (["hostname"], ["true"], ["date"], ["nvidia-smi"])  # to see if the hosts are up


class Launch(NamedTuple):
    total: int
    per_host: int
    in_turn: bool  # mapping by node
    is_test: bool  # of nccl-tests, which goes before any other


def with_ranks(job: Job, *sections: Cursor) -> Job:
    """The job with the command's ranks dealt to its hosts. Unchanged if no number is stated."""
    slots = [pods.ranks for pods in job.pods if pods.ranks for _ in range(pods.count)]
    found = list(launches(command_of(*sections), line_of(*sections).words))
    works = [launch for launch in found if launch.is_test] or found
    counts = [launch.total or launch.per_host * len(slots) for launch in works]
    if not any(counts):
        return job
    if len(set(counts)) > 1:
        text = f"its commands start different numbers of ranks; all count as the first, {counts[0]}"
        sections[-1].warn("RANKS_DIFFER", text, ranks=counts)
    dealt = _deal(counts[0], [works[0].per_host or count for count in slots], works[0].in_turn)
    return replace(job, stated_ranks=counts[0], dealt_ranks=dealt)


def launches(command: Sequence[Cursor], texts: Sequence[str]) -> Iterator[Launch]:
    """Those that state ranks. `texts` are the command's words with their variables filled in."""
    words = list(_words(command, texts))
    at = 0
    while at < len(words):
        at += 1
        if _LAUNCHERS.fullmatch(words[at - 1][0].rpartition("/")[2]):
            end = next((i for i in range(at, len(words)) if words[i][0] in _ENDS), len(words))
            options = _options(words[at:end])
            line = [word.rpartition("/")[2] for word, _ in words[at:end] if ">" not in word]
            per_host = _number(options, _PER_HOST) or _listed_slots(options)
            is_probe = line[-1:] in _PROBES
            if not is_probe and ((total := _number(options, _TOTAL, per_host)) or per_host):
                in_turn = "bynode" in options or _mapping(options).startswith("node")
                yield Launch(total, per_host, in_turn, any("_perf" in word for word in line))
            at = end


def _deal(ranks: int, slots: list[int], in_turn: bool) -> tuple[int, ...]:
    """mpirun fills one host after another. By node, or past the slots, it deals them evenly."""
    if in_turn or ranks > sum(slots):
        return tuple(len(range(host, ranks, len(slots))) for host in range(len(slots)))
    before = accumulate(slots, initial=0)
    return tuple(
        min(count, max(ranks - taken, 0)) for count, taken in zip(slots, before, strict=False)
    )


def _words(command: Sequence[Cursor], texts: Sequence[str]) -> Iterator[tuple[str, Cursor]]:
    """A word that holds a script is split as a shell would, less its comments."""
    for item, text in zip(command, texts, strict=True):
        if not _LAUNCHERS.search(text):
            yield from ((word, item) for word in (text.split() if text[:1] == "-" else [text]))
            continue
        for word in _WORD.findall(text.replace("\\\n", " ")):
            if word[0] != "#":
                yield word.strip("\"'"), item


def _options(words: list[tuple[str, Cursor]]) -> _Options:
    """After the program, `-n` is the program's own; `-np` hardly ever is."""
    options: _Options = {}
    at, is_program = 0, False
    while at < len(words):
        word, item = words[at]
        name, equals, value = word.lstrip("-").partition("=")
        takes = 0
        if not word.startswith("-"):
            is_program = True
        elif name == "np" or not is_program:
            takes = 0 if equals else _TAKES.get(name, 0)
            if takes and at + 1 < len(words):
                value, item = words[at + 1]
            options.setdefault(name, (value, item))
        at += 1 + takes
    if mapping := re.match(r"ppr:(\d+):node", _mapping(options)):
        options.setdefault("N", (mapping[1], options["map-by"][1]))
    return options


def _listed_slots(options: _Options) -> int:
    """Of each host, if a list such as `-H a:1,b:1` gives all as many. Else 0."""
    hosts = next((options[name][0] for name in ("H", "host", "hosts") if name in options), "")
    slots = {re.sub(r"^[^:]*$|^.*:", "", host) for host in hosts.split(",")}
    return int(slots.pop()) if len(slots) == 1 and re.fullmatch("[0-9]{1,9}", min(slots)) else 0


def _mapping(options: _Options) -> str:
    return options["map-by"][0].lower() if "map-by" in options else ""


def _number(options: _Options, names: Sequence[str], per_host: int = 0) -> int:
    """The value of the first of those options, or 0. `per_host` is 0 if it is not known."""
    if (name := next((name for name in names if name in options), None)) is None:
        return 0
    value, item = options[name]
    if re.fullmatch("[0-9]{1,9}", value):
        return int(value)
    if value == item.raw() and not value.startswith("$("):  # no shell will fill it in
        item.whole()
    taken = f"each host is taken to run {per_host}" if per_host else "every slot is taken as a rank"
    item.warn(
        "RANKS_NOT_A_NUMBER",
        f"-{name} is {shown(value)}, not a number, so {taken}",
        flag=name,
        ranks_per_host=per_host or None,
    )
    return 0
