"""Fills the variables into one word of a shell script, and decides a test that compares two."""

import ast
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

_DEFAULT = r"(?P<sign>:?[-=])(?P<default>(?:[^{}]|\{\w++\})*+)"
_REFERENCE = re.compile(
    rf"\$(?:\((?P<env>\w++)\)|\{{(?P<braced>\w++)(?:\[[@*]\]|{_DEFAULT})?\}}|(?P<bare>\w++))"
)
_FILLED = re.compile(rf"{_REFERENCE.pattern}|\$\(\((?P<sum>(?:[^()]|\([^()]*+\))*+)\)\)")
_LONGEST_SUM = 200
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
}
_COMPARISONS = {
    **{f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{"=": operator.eq, "==": operator.eq, "!=": operator.ne},
}


def filled(text: str, known: Mapping[str, str], assign: Callable[[str, str], None]) -> str:
    """`$(NAME)`, `$NAME`, `${NAME:-default}` and `$((A * B))`, where they are known."""

    def value_of(found: re.Match[str]) -> str:
        if found["sum"] is not None:
            return _computed(filled(found["sum"], known, assign), known)
        name, sign = found["env"] or found["braced"] or found["bare"], found["sign"]
        value = known.get(name)
        if sign and (value is None or (not value and sign[0] == ":")):
            value = filled(found["default"], known, assign).strip("\"'")
            if sign[-1] == "=":
                assign(name, value)
        return found[0] if value is None else value

    return _FILLED.sub(value_of, text) if "$" in text else text


def _computed(text: str, known: Mapping[str, str]) -> str:
    """The value of a shell's arithmetic; where that is not known, the expression as one word."""

    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id=name):
                return int(known[name])
            case ast.BinOp(left=left, op=sign, right=right):
                return int(_OPERATORS[type(sign)](value(left), value(right)))
        raise ValueError(text)

    text = "".join(text.split())
    if len(text) <= _LONGEST_SUM and re.fullmatch(r"(?:\d++(?!\w)|[A-Za-z_]\w*+|[-+*/()])++", text):
        with suppress(SyntaxError, ValueError, KeyError, ZeroDivisionError):
            return str(value(ast.parse(text, mode="eval").body))
    return f"$(({text}))"


def is_test(words: Sequence[str]) -> bool:
    return bool(words) and (words[0] in ("[", "[[", "test") or words[-1] == "]]")


def outcome(words: Sequence[str]) -> bool | None:
    """Of a command such as `[ "1" = 1 ]`, once it is filled in. None if only running it tells."""
    operands = [word.strip("\"'") for word in words[1:] if word not in ("]", "]]")]
    if not is_test(words) or any({*"$`*"} & set(operand) for operand in operands):
        return None
    match operands:
        case ["-z" | "-n" as flag, text]:
            return bool(text) == (flag == "-n")
        case [left, sign, right] if sign in _COMPARISONS:
            with suppress(ValueError):
                pair = map(int, (left, right)) if sign[0] == "-" else (left, right)
                return bool(_COMPARISONS[sign](*pair))
    return None
