"""Chooses a remediation by trying fixes out, so that what a user is told to do works."""

from simcore.validation.draft import Changes, Draft, Finding
from simcore.validation.ranges import written
from simcore.validation.rules import findings

_DEPTH = 4  # the longest chain: limits, a count, the GPU total, the radix


def remediation(finding: Finding, draft: Draft) -> str:
    """The smallest change that mends `finding` and breaks nothing else, and any other way."""
    if not finding.fixes:
        return finding.note
    tolerated = findings(draft).keys() - {finding.rule}
    best, *others = _working(draft, finding.fixes, tolerated, _DEPTH) or finding.fixes
    others = [fix for fix in others if len(fix) == 1 and fix.keys().isdisjoint(best)]
    otherwise = f" Or set {listed(others[0])}." if others else ""
    return f"Set {listed(best)}.{otherwise} {finding.note}".rstrip()


def completed(draft: Draft, changes: Changes) -> Changes:
    """`changes` to the number of GPUs, and whatever else they make necessary."""
    tolerated = set(findings(draft))
    options = _working(draft, [changes, changes | {"limits": "extended"}], tolerated, _DEPTH)
    gpus = draft.changed(changes).gpus
    return next((fix for fix in options if draft.changed(fix).gpus == gpus), changes)


def listed(changes: Changes) -> str:
    return " and ".join(f"{field} to {written(value)}" for field, value in changes.items())


def _working(draft: Draft, fixes: list[Changes], tolerated: set[str], depth: int) -> list[Changes]:
    """The fixes, each extended until only `tolerated` rules are broken; best first."""
    working: list[Changes] = []
    for fix in fixes:
        broken = findings(draft.changed(fix))
        new = next((finding for rule, finding in broken.items() if rule not in tolerated), None)
        if new is None:
            working.append({key: v for key, v in fix.items() if _differs(draft.values.get(key), v)})
        elif depth:
            further = [fix | more for more in new.fixes if fix | more != fix]
            working += _working(draft, further, tolerated, depth - 1)[:1]

    def cost(fix: Changes) -> tuple[bool, int]:
        gpus = draft.changed(fix).gpus
        return draft.ranks is not None and gpus not in (draft.gpus, draft.ranks), len(fix)

    return sorted(working, key=cost)


def _differs(old: object, new: object) -> bool:
    return type(old) is not type(new) or old != new
