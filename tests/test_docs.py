"""Runs the commands and the Python in the docs, and holds their printed output to the truth."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def test_the_examples_run_and_print_what_the_docs_show(simrun):
    shutil.copytree(ROOT / "examples", "examples")
    commands = 0
    for page in PAGES:
        printed = None
        for language, code in BLOCK.findall(page.read_text()):
            if language == "python":
                exec(code, {})
            elif language == "yaml" and "ops:" in code:
                Path("shown.yaml").write_text(code)
                assert simrun("run", "examples/pod-8.yaml", "shown.yaml").status == 0
            elif language == "text" and printed:
                assert code in printed, page.name
            for line in re.findall(r"^(?:\./dev )?simrun (.*)", code * (language == "sh"), re.M):
                done = simrun(*shlex.split(line, comments=True))
                assert done.status == ("# exits 1" in line), line
                printed = done.out + done.err
                commands += 1
    assert commands >= 9


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
