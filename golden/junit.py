"""Outcomes as JUnit XML, which CI systems display."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from simcore.golden.corpus import Outcome

# XML 1.0 has no way to write these, and ElementTree lets them through.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(outcomes: Sequence[Outcome]) -> bytes:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="golden",
        tests=str(len(outcomes)),
        failures=str(sum(outcome.status != "same" for outcome in outcomes)),
        errors="0",
        time=f"{sum(outcome.wall_s for outcome in outcomes):.3f}",
    )
    for outcome in outcomes:
        case = ElementTree.SubElement(
            suite, "testcase", classname="golden", name=outcome.name, time=f"{outcome.wall_s:.3f}"
        )
        if outcome.status != "same":
            failure = ElementTree.SubElement(
                case, "failure", type=outcome.status, message=outcome.message
            )
            failure.text = outcome.message
    ElementTree.indent(root)
    text = ElementTree.tostring(root, "unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{_FORBIDDEN.sub("?", text)}\n'.encode()
