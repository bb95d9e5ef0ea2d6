"""A container's variables: those of its `env`, and those that its script sets. Nothing is run."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from simcore.bindings.kubernetes.shell_words import filled, is_test, outcome
from simcore.cluster.nccl import VARIABLES

_OUTPUT = r"\$\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)|`[^`]*+`"
# A semicolon ends a word, unless an entry of NCCL's lists follows, such as `allreduce:tree`.
_TOKEN = re.compile(
    rf"""\\\n | \#[^\n]*+ | (?P<end>&&|\|\||[\n;&|()])
    | (?P<word>\w++\+?=\([^()]*+\)
      | (?:"(?:[^"\\]|\\.)*+" | '[^']*+' | {_OUTPUT} | \\[^\n]
           | [<>]& | [^\s;&|()"'\\] | ;(?=\w++:))++)""",
    re.VERBOSE | re.DOTALL,
)
_ASSIGNMENT = re.compile(r"(\w+)(\+?)=(.*)", re.DOTALL)
_WHOLE_ARRAY = re.compile(r'"(\$\{\w+\[@\]\})"')
_SCRIPT_FLAG = re.compile(r"-[a-z]*c")
# By `env` or Open MPI's `-x`, and by MPICH's options. They may have come out of a variable.
_PASSED = re.compile(
    r"""(?<!\S)(?:["']?+(?=\w++=)|-g?env ++)(\w++)(?:=| ++)["']?+((?:[^\s"';]|;(?=\w++:))*+)"""
)
_KEYWORDS = ("then", "do", "done", "{", "}", "!", "time", "exec", "while", "until")
_DECLARES = ("export", "declare", "local", "readonly", "typeset")
_PRINTS = ("echo", "printf", "ls", "cp", "test", "[", "[[", "grep", "which", "chmod", "cat")
_LAUNCHER = r"(?:mpirun|mpiexec|horovodrun|torchrun|deepspeed|accelerate|srun)\b"
# The commands whose variables count: of the first of these kinds that the script has.
_WORK = tuple(map(re.compile, (r"_perf(?:_mpi)?\b", _LAUNCHER, r"(?<![^\s/])python")))
_LONGEST_VALUE = 1000
_DEEPEST = 3  # scripts within scripts

_Nccl = tuple[tuple[str, str], ...]


class Expanded(NamedTuple):
    words: tuple[str, ...]
    nccl: _Nccl  # those of NCCL's variables that are read, as its first work has them
    differing: tuple[str, ...]  # the names of those that a later one has otherwise


def expanded(words: Sequence[str], env: Iterable[tuple[str, str]]) -> Expanded:
    """A container's command and args, with the variables filled in where they are known."""
    shell = _Shell()
    for name, value in env:
        shell.assign(name, shell.fill(value))
    done: list[str] = []
    for word in words:
        is_script = re.search(r"[\n;]|&&", word) or (done and _SCRIPT_FLAG.fullmatch(done[-1]))
        done.append(shell.script(word, 0, done) if is_script and " " in word else shell.fill(word))
    if not any(shell.work):
        shell.note_work(done)
    first, *later = next(filter(None, shell.work), [shell.nccl()])
    differing = {name for other in later for name, _ in set(other) ^ set(first)}
    return Expanded(tuple(done), first, tuple(sorted(differing)))


@dataclass
class _Choice:
    """An `if`, a `case`, or what follows a test and `&&` or `||`."""

    holds: bool | None  # of the branch that is being read; None if that is not known
    taken: bool | None = False  # whether an earlier branch was
    before: dict[str, str | None] = field(default_factory=dict)  # of what this branch has set
    values: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


class _Shell:
    def __init__(self) -> None:
        self.work: list[list[_Nccl]] = [[] for _ in _WORK]  # the variables of each such command
        self._known: dict[str, str] = {}
        self._choices: list[_Choice] = []
        self._skipped = 0  # how many of them are in a branch that is not taken

    def fill(self, text: str) -> str:
        return filled(text, self._known, self.assign)

    def nccl(self, words: Sequence[str] = ()) -> _Nccl:
        known = ChainMap(dict(_PASSED.findall(" ".join(words))), self._known)
        return tuple((name, known[name]) for name in VARIABLES if name in known)

    def assign(self, name: str, value: str | None) -> None:
        if self._skipped:
            return
        if self._choices:
            self._choices[-1].before.setdefault(name, self._known.get(name))
        self._set(name, value and value[:_LONGEST_VALUE])

    def _set(self, name: str, value: str | None) -> None:
        self._known[name] = value or ""
        if value is None:
            del self._known[name]

    def note_work(self, words: Sequence[str]) -> None:
        line = " ".join(words)
        for pattern, found in zip(_WORK, self.work, strict=True):
            if pattern.search(line) and not self._skipped:
                return found.append(self.nccl(words))
        return None

    def script(self, text: str, depth: int, outer: Sequence[str]) -> str:
        """The text filled in. `outer` are the words of the command that runs it."""
        words: list[str] = []
        guards, works = 0, self._works  # the choices that this line has opened with && or ||

        def token(found: re.Match[str]) -> str:
            nonlocal guards, works
            if word := found["word"]:
                words.append(self._word(word, words, depth))
                return words[-1]
            if (end := found["end"]) and words:
                goes_on, is_condition = end in ("&&", "||"), words[0] in ("if", "elif")
                if is_condition and goes_on:
                    del words[1:]  # so that its outcome is not known
                self._run(words, has_script=self._works > works)
                if goes_on and not is_condition and (end == "||" or is_test(words)):
                    holds, guards = outcome(words), guards + 1
                    self._open(holds if holds is None else holds == (end == "&&"))
                while guards and not goes_on:
                    guards -= 1
                    self._close()
                words.clear()
                works = self._works
            return found[0]

        for name, value in _PASSED.findall(" ".join(outer)):
            self.assign(name, value)
        return _TOKEN.sub(token, f"{text}\n")[:-1]

    @property
    def _works(self) -> int:
        return sum(map(len, self.work))

    def _word(self, word: str, before: list[str], depth: int) -> str:
        is_quoted = len(word) > 1 and word[0] == word[-1] and word[0] in "\"'"
        is_script = before and (_SCRIPT_FLAG.fullmatch(before[-1]) or "\n" in word)
        if is_quoted and is_script and depth < _DEEPEST and before[0] not in _PRINTS:
            return word[0] + self.script(word[1:-1], depth + 1, before) + word[0]
        return self.fill(_WHOLE_ARRAY.sub(r"\1", word))

    def _run(self, words: list[str], *, has_script: bool) -> None:
        """One simple command. If it `has_script`, that one's work has been noted."""
        while words and (words[0] in _KEYWORDS or self._branch(words)):
            del words[0]
        assignments = [_ASSIGNMENT.fullmatch(word) for word in words]
        if all(assignments) or words[0] in _DECLARES:
            for name, adds, value in (found.groups() for found in assignments if found):
                is_array = value[:1] == "("
                value = " ".join(["", *value[1:-1].split()]) if is_array else value.strip("\"'")
                value = (self._known.get(name, "") if adds else "") + value
                self.assign(
                    name, f"${{{name}}}" if "$(" in value or "`" in value else value.lstrip()
                )
        elif words[0] == "unset":
            for name in words[1:]:
                self.assign(name, None)
        elif words[0] not in _PRINTS and not has_script:
            self.note_work(words)

    def _branch(self, words: list[str]) -> bool:
        """Whether the first word begins, goes on with or ends a choice."""
        if words[0] in ("if", "case"):
            self._open(outcome(words[1:]) if words[0] == "if" else None)
        elif words[0] in ("elif", "else") and self._choices:
            choice = self._end_branch()
            holds = outcome(words[1:]) if words[0] == "elif" else True
            choice.holds = (
                False if choice.taken else holds and (None if choice.taken is None else True)
            )
            self._skipped += choice.holds is False
        elif words[0] in ("fi", "esac"):
            self._close()
        else:
            return False
        return True

    def _open(self, holds: bool | None) -> None:
        self._choices.append(_Choice(holds))
        self._skipped += holds is False

    def _end_branch(self) -> _Choice:
        """What a branch that may not be taken has set is put by."""
        choice = self._choices[-1]
        self._skipped -= choice.holds is False
        if choice.holds is None:
            for name, before in choice.before.items():
                choice.values[name].add(self._known.get(name, ""))
                self._set(name, before)
            choice.before.clear()
        choice.taken = choice.taken or (choice.taken if choice.holds is False else choice.holds)
        return choice

    def _close(self) -> None:
        """A variable that may have several values is not known. One that was unset has just one."""
        if not self._choices:
            return
        choice = self._end_branch()
        self._choices.pop()
        for outer in self._choices[-1:]:
            for name, before in choice.before.items():
                outer.before.setdefault(name, before)
        for name, values in choice.values.items():
            if name in self._known or name in VARIABLES:
                values.add(self._known.get(name, ""))
            self.assign(name, values.pop() if len(values) == 1 else f"${{{name}?}}")
