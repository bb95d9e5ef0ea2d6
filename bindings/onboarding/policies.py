"""Pre-check policies: comparisons are read, and code is only named."""

import re
from dataclasses import replace

from simcore.bindings.onboarding.nodes import NODE_KEYS
from simcore.bindings.onboarding.values import unknown_keys
from simcore.cluster.nodes import COMPARISONS, Policy, Rule, number
from simcore.cluster.words import GroupedWarnings
from simcore.errors import CodedWarning, InputError
from simcore.io.cursor import Cursor
from simcore.io.record_errors import nearest, shown

CODE_KEYS = ("code", "policy_rule_uri", "policyRuleURI")

_RULE = re.compile(
    r"([^\s<>=!]++)(?:\s*+(==|!=|>=|<=|>|<|=)|\s++(not\s++in|in|contains)(?![^\s\[]))\s*+([^<>=].*)",
    re.IGNORECASE,
)
_URL = re.compile(r"(\w+://)(?:.*@)?([\w.:-]*)", re.DOTALL)
_IDENTIFIER = re.compile(r"[\w.:/-]+")
_LONGEST = 2000
_PYTHON = re.compile(r"^class \w+[^\n]{0,200}:[ \t\r]*$", re.MULTILINE)
_DOCUMENT = re.compile(r"^(?:---|\{|apiVersion:|timeline:|nodes:|policy:|id:)", re.MULTILINE)
_FORM = f"Write FIELD OP VALUE, as in `gpus.count >= 4`. OP is one of {', '.join(COMPARISONS)}."


def not_run(place: str, name: str) -> CodedWarning:
    return CodedWarning(
        "POLICY_NOT_RUN",
        f"{place}: the policy {name} is code, and was not run. Write it as comparisons to have "
        "it applied.",
        place=place,
        policy=name,
    )


def uri_name(uri: object) -> str:
    """What messages call a policy's URI. Of a URL, all but the scheme and host may be a secret."""
    text = uri.strip() if isinstance(uri, str) else ""
    if url := _URL.match(text):
        return f"{url[1]}{url[2]}"[:80]
    return text[:80] if _IDENTIFIER.fullmatch(text) else "*" if uri else ""


def code_policy(source: str, text: str) -> CodedWarning | None:
    """For a file that is Python, the warning that names it as not run."""
    if not source.lower().endswith(".py"):
        if not ("def eval(" in text and _PYTHON.search(text)):
            return None
        if _DOCUMENT.search(text):
            raise InputError(
                f"{source} holds both Python and YAML or JSON.", "Give the policy its own file."
            )
    return not_run(source, "in this file")


def read_policy(section: Cursor, warnings: GroupedWarnings) -> Policy | None:
    """None for one that is only code."""
    uris = (uri_name(section[key].value) for key in CODE_KEYS[1:])
    names = (section["policy"].text(), section["name"].text(), *uris)
    name = next(filter(None, names), "without a name")[:80]
    if any(section[key] for key in CODE_KEYS):
        warnings.add(not_run(section.place, name))
        if not section["rules"].as_list():
            return None
    known = ("policy", "name", "description", "rules", *CODE_KEYS)
    for warning in unknown_keys(section, known, section.place):
        warnings.add(warning)
    if not (items := section["rules"].as_list()):
        section["rules"].refuse("the policy has no rules", _FORM)
    rules = []
    for item in items:
        entry = item if isinstance(item.value, dict) else replace(item, value={"rule": item.value})
        rules.append(_rule(entry))
        for warning in unknown_keys(entry, ("rule", "reason"), entry.place):
            warnings.add(warning)
    return Policy(name, tuple(rules))


def _rule(entry: Cursor) -> Rule:
    text = entry["rule"].text()
    if len(text) > _LONGEST:
        entry.refuse(f"the rule is longer than {_LONGEST:,} characters", "Split it.")
    if not (parts := _RULE.fullmatch(text)):
        entry.refuse(f"{shown(text or entry.value)} is not a comparison", _FORM)
    field, sign, value = parts[1], (parts[2] or parts[3]).lower(), parts[4]
    if re.search(r"(?i) (and|or) \S+ (in|contains) |&&|\|\||[<>=!]=| [<>=] ", value):
        entry.refuse("a rule is one comparison", "Give each its own line; a node must pass all.")
    if (first := field.partition(".")[0]).lower() not in map(str.lower, NODE_KEYS):
        guess = nearest(first, NODE_KEYS)
        fix = f"Did you mean {guess!r}?" if guess else f"It has {', '.join(NODE_KEYS)}."
        entry.refuse(f"a node has no field {shown(first)}", fix)
    if sign[0] in "<>" and number(_unquoted(value)) is None:
        fix = "Write a plain number in the document's units: MB, or Mbps."
        entry.refuse(f"{sign} needs a number, and {shown(value)} is none", fix)
    wanted: str | list[str] = _unquoted(value)
    if value.startswith("[") or sign.endswith("in"):
        wanted = [_unquoted(item) for item in value.strip("[]").split(",") if item.strip()]
    return Rule(field, "==" if sign == "=" else sign, wanted, entry["reason"].text())


def _unquoted(text: str) -> str:
    return text.strip().strip("\"'")
