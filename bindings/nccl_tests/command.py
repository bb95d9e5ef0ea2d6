"""Finds nccl-tests command lines in a container's command. Nothing is ever run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from simcore.bindings.nccl_tests.names import COLLECTIVES, label
from simcore.errors import CodedWarning
from simcore.limits import MAX_BYTES
from simcore.units import format_size, parse_size

_OPTIONS = {  # by letter: the long name and the default
    "b": ("minbytes", 32 * 2**20),
    "e": ("maxbytes", 32 * 2**20),
    "i": ("stepbytes", 2**20),
    "f": ("stepfactor", 1),
    "n": ("iters", 20),
    "w": ("warmup_iters", 1),
    "m": ("agg_iters", 1),
    "N": ("run_cycles", 1),
    "G": ("cudagraph", 0),
    "d": ("datatype", 1),  # this and the next two: how many it runs through
    "o": ("op", 1),
    "r": ("root", 1),
    "g": ("ngpus", 1),
    "t": ("nthreads", 1),
}
_ALL = {"d": 12, "o": 6}  # the types and the reductions of a current NCCL
_EVERY_ROOT = -1
_REDUCING = ("all_reduce", "reduce", "reduce_scatter", "sendrecv")  # which take -o
_ROOTED = ("broadcast", "reduce", "gather", "scatter")
_LETTERS = {f"--{name}": letter for letter, (name, _) in _OPTIONS.items()}
_PROGRAM = re.compile(r"(?:[^\s=]*/)?[a-z_]+_perf(?:_mpi)?")
_TOKEN = re.compile(
    r"""\#[^\n]*+ | (?P<end>[\n;&|()`])
    | (?P<word>(?:[^\s;&|()`<>'"\\]++ | \\. | '[^']*+' | "(?:[^"\\]++|\\.)*+")++)""",
    re.VERBOSE | re.DOTALL,
)
_VARIABLE = re.compile(r"\$(?:\{(\w++)(?::?[-=]([^{}$]*+))?\}|(\w++))")
_UNKNOWN = re.compile(r"\$(?:\{\w+\??\}|\(\w+\)|\w+|[?@*])")  # without the text around it
_SUBSTITUTION = re.compile(r"\$\(\(?[^()]*+\)\)?|`[^`]*+`")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_KEYWORDS = {"do", "then", "else", "if", "elif", "while", "until", "!", "{", "export"}
_ONLY_MENTION = {  # commands that name a program without running it
    *("echo", "printf", "ls", "cp", "mv", "ln", "rm", "scp", "chmod", "test", "[", "[[", "which"),
    *("type", "command", "ldd", "file", "find", "grep", "pgrep", "pkill", "make", "stat", "for"),
    *("tee", "cat", "mkdir", "cd"),
}
_IN_LOOP = CodedWarning(
    "COMMAND_IN_LOOP", "An nccl-tests command is in a loop, and is counted once."
)
_DEEPEST = 3  # scripts within scripts
_LONGEST_VALUE = 1000
_MOST_VARIABLES = 10_000  # uses of them in one script


@dataclass(frozen=True)
class SizeSweep:
    collective: str
    sizes: Sequence[int]
    runs: int  # of each size
    gpus_per_process: int
    every_root: bool = False  # it all runs once for each rank


def find_sweeps(command: Sequence[str]) -> tuple[list[SizeSweep], list[CodedWarning]]:
    """The sweeps of a command with its args, and warnings. Raises `ValueError` with the cause."""
    warnings: list[CodedWarning] = []
    sweeps = []
    for program, *words in _invocations([str(word) for word in command], {}, warnings, 0):
        name = program.rpartition("/")[2]
        if label(name) in COLLECTIVES and label(name) != "hypercube":
            sweeps.append(_sweep(name, words, warnings))
        elif name.startswith(("hypercube", "alltoallv")):
            warnings.append(
                CodedWarning("COMMAND_NOT_SIMULATED", f"{name} is not simulated.", program=name)
            )
    return sweeps, list(dict.fromkeys(warnings))


def mentions_nccl_tests(command: Sequence[str]) -> bool:
    return any(re.search(r"_perf(?:_mpi)?\b", str(word)) for word in command)


def _invocations(
    words: list[str], variables: dict[str, str], warnings: list[CodedWarning], depth: int
) -> Iterator[list[str]]:
    """Only what follows the program is its own, so mpirun's `-n` is no iteration count."""
    for index, word in enumerate(words):
        if "_perf" not in word:
            continue
        if _PROGRAM.fullmatch(word) and label(word) in (*COLLECTIVES, "alltoallv"):
            yield words[index:]
            return
        if depth < _DEEPEST and re.search(r"\s", word):
            for inner in _commands(word, variables, warnings):
                yield from _invocations(inner, variables, warnings, depth + 1)


def _commands(
    script: str, variables: dict[str, str], warnings: list[CodedWarning]
) -> Iterator[list[str]]:
    """The simple commands of a shell script, with the variables that it sets filled in."""
    if script.count("$") > _MOST_VARIABLES:
        raise ValueError(f"the script uses variables more than {_MOST_VARIABLES:,} times")
    script = re.sub(r"\\[ \t]*+\r?\n", " ", script)
    script = _SUBSTITUTION.sub(lambda found: found[0] if "_perf" in found[0] else "$?", script)
    words: list[str] = []
    loops = 0
    for token in _TOKEN.finditer(f"{script}\n"):
        if word := token["word"]:
            filled = _VARIABLE.sub(lambda v: variables.get(v[1] or v[3], v[2] or v[0]), word)
            quoted = word[0] in "\"'" or _ASSIGNMENT.match(word)
            words += [_unquoted(filled)] if quoted else _unquoted(filled).split()
        elif token["end"] and words:
            loops += (words[0] == "do") - (words[0] == "done")
            start = 0
            for word in words:
                if assigned := _ASSIGNMENT.match(word):
                    variables[assigned[1]] = _unquoted(assigned[2])[:_LONGEST_VALUE]
                elif word not in _KEYWORDS:
                    break
                start += 1
            if words[start:] and words[start] not in _ONLY_MENTION:
                if loops > 0 and any("_perf" in word for word in words):
                    warnings.append(_IN_LOOP)
                yield words[start:]
            words = []


def _unquoted(word: str) -> str:
    if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'" and re.search(r"\s", word):
        return word[1:-1].replace('\\"', '"')
    return word.replace('"', "").replace("'", "")


def _sweep(program: str, words: list[str], warnings: list[CodedWarning]) -> SizeSweep:
    given: dict[str, int] = {}
    rest = iter(words)
    for word in rest:
        flag, _, text = word.partition("=") if word[:2] == "--" else (word[:2], "", word[2:])
        letter = _LETTERS.get(flag, flag[1:] if flag[:1] == "-" else "")
        if letter not in _OPTIONS:
            if "$" in word and not word.startswith("-"):
                name = found[0][:40] if (found := _UNKNOWN.search(word)) else "$"
                warnings.append(
                    CodedWarning(
                        "COMMAND_UNKNOWN_VARIABLE",
                        f"{program}: what {name} stands for is not known.",
                        program=program,
                        variable=name,
                    )
                )
        elif "$" in (text := text or next(rest, "")):
            warnings.append(
                CodedWarning(
                    "COMMAND_VARIABLE_VALUE",
                    f"{program}: the value of {flag} is a variable, so its default is used.",
                    program=program,
                    flag=flag,
                )
            )
        else:
            given[letter] = _value(program, flag, letter, text)
    value = {letter: default for letter, (_, default) in _OPTIONS.items()} | given
    first, last = value["b"], value["e"]
    if first > last and "e" not in given:
        last = first
    elif first > last and "b" not in given:
        first = last
    elif first > last:
        raise ValueError(f"{program}: -b is larger than -e")
    if not value["N"]:
        warnings.append(
            CodedWarning(
                "COMMAND_ENDLESS",
                f"{program}: -N 0 runs for ever, and is counted as one cycle.",
                program=program,
            )
        )
    sizes: Sequence[int] = range(first, last + 1, value["i"] or last + 1)
    if value["f"] > 1:
        sizes = [first]
        while (larger := sizes[-1] * value["f"] or 1) <= last:
            sizes = [*sizes, larger]
    # Each size is timed out of place, then in place.
    runs = value["w"] + 2 * value["n"] * value["m"] * (value["G"] or 1) * (value["N"] or 1)
    kind = label(program)
    runs *= value["d"] * (value["o"] if kind in _REDUCING else 1)
    every_root = kind in _ROOTED and value["r"] == _EVERY_ROOT
    return SizeSweep(kind, sizes, runs, value["g"] * value["t"], every_root)


def _value(program: str, flag: str, letter: str, text: str) -> int:
    if letter in _ALL:
        return _ALL[letter] if text == "all" else 1
    if letter == "r":
        return _EVERY_ROOT if text in ("-1", "all") else 1
    if letter in "bei":
        try:
            # nccl-tests reads one letter of the unit, so 1GB is 1G.
            size = parse_size(re.sub(r"(?i)(?<=[kmg])b$", "", text), nccl=True)
        except ValueError as error:
            raise ValueError(f"{program} {flag}: {error}") from None
        if size > MAX_BYTES:
            raise ValueError(f"{program} {flag}: {text} is more than {format_size(MAX_BYTES)}")
        return size
    least = 1 if letter in "nmgt" else 0
    if not (re.fullmatch(r"[0-9]{1,9}", text) and int(text) >= least):
        raise ValueError(f"{program} {flag}: {text[:40]!r} is not a whole number from {least} on")
    return int(text)
