"""Runs every example in the docs, and holds the output that they show to the truth.

docs/development.md says what each kind of fenced block means. A page's examples run in order, in
one folder.
"""

import os
import pty
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import click
import httpx
import pytest

from simcore.cli import simrun as simrun_group
from support import POD_8, ROOT, SIMRUN
from support.go_between import aim
from support.kineto_files import write_profiles
from support.programs import require
from support.scenario_files import clique, clique_set, mpijob, text_of
from support.serving import PATIENCE_S, serving

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)(?: (needs|file)=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# What a block may say that it `needs`, and the commands that need that. Its other commands run.
NEEDS = {
    "root": r"^sudo ",
    "gpus": r"^mpirun .*_perf |ProfilerActivity\.CUDA",
    "slurm": r"--launcher slurm",
    "database": r"@db\.example\.com/",
    "measurements": r" (hardware|data|steps)/",
    "minutes": r"^\./dev (pytest|python benchmarks/)|^simrun study examples/",
}
PLAIN_SIMRUN = re.compile(r"(?:\./dev )?simrun ([^$|<>]*)")

# A refused request fails the example, unless its line ends in `# refused`.
FAILING_CURL = 'curl() { command curl --fail-with-body "$@"; }'


@dataclass
class Block:
    language: str
    code: str
    needs: str | None
    file: str | None


def blocks_of(text):
    blocks = [
        Block(language, code, value if key == "needs" else None, value if key == "file" else None)
        for language, key, value, code in FENCE.findall(text)
    ]
    assert len(re.findall(r"```|~~~", text)) == 2 * len(blocks), "a fence is indented or malformed"
    return blocks


class Reader:
    """Follows a page as its reader would."""

    def __init__(self, simrun):
        self.simrun = simrun
        self.functions = [f'simrun() {{ {shlex.join(SIMRUN)} "$@"; }}', FAILING_CURL]
        self.printed = None

    def follow(self, block):
        assert block.needs in (None, *NEEDS), f"unknown reason {block.needs}"
        if block.needs:
            assert block.language in ("sh", "python"), "only commands can need something"
            assert re.search(NEEDS[block.needs], block.code, re.M), f"nothing needs {block.needs}"
        if block.file:
            Path(block.file).write_text(block.code)
        elif block.language == "sh":
            self.shell(block)
        elif block.language == "python":
            self.printed = None
            code = compile(block.code, "example", "exec")
            if not block.needs:
                exec(code, {})
        elif block.language == "yaml":
            self.printed = None
            self.yaml(block.code)
        else:
            assert block.language in ("text", "json"), f"no test reads '{block.language}' blocks"
            assert self.printed is not None, f"no command printed\n{block.code}"
            shown = ".*".join(map(re.escape, block.code.split("…")))
            assert re.search(shown, self.printed), f"shown:\n{block.code}printed:\n{self.printed}"

    def shell(self, block):
        def kind(line):
            if block.needs and re.search(NEEDS[block.needs], line):
                return "unrunnable"
            return "simrun" if PLAIN_SIMRUN.fullmatch(line) else "bash"

        for how, lines in groupby(block.code.splitlines(), kind):
            if how == "bash":
                self.bash(list(lines))
                continue
            for line in lines:
                if how == "simrun":
                    self.command(line)
                else:
                    check_syntax(line)

    def command(self, line):
        """In this process, which saves the start of Python."""
        arguments = []
        for word in shlex.split(PLAIN_SIMRUN.fullmatch(line)[1], comments=True):
            arguments += sorted(Path().glob(word)) if "*" in word else [word]
        if arguments[0] == "serve":
            self.printed = start_and_stop(arguments)
            return
        done = self.simrun(*arguments)
        self.printed = done.out + done.err
        exits = re.search(r"# exits (\d+)", line)
        assert done.status == (int(exits[1]) if exits else 0), f"{line}\n{self.printed}"

    def bash(self, lines):
        lines = [f"! {line}" if line.endswith("# refused") else line for line in lines]
        script = "\n".join([*self.functions, *lines])
        self.functions += [line for line in lines if re.match(r"\w+\(\) ", line)]
        command = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
        self.printed = done.stdout + done.stderr
        assert done.returncode == 0, f"{script}\n{self.printed}"

    def yaml(self, code):
        """Gives the file to the command that reads its kind, which its keys tell."""
        keys = set(re.findall(r"^(\w+):", code, re.MULTILINE))
        Path("shown.yaml").write_text(code)
        if "ops" in keys:
            done = self.simrun("run", POD_8, "shown.yaml")
        elif keys - {"fabric"} == {"faults"}:
            Path("shown.yaml").write_text(Path(POD_8).read_text() + code)
            done = self.simrun("run", "shown.yaml", "moe")
        else:
            assert keys & {"nodes", "rules", "kind", "timeline"}, f"no command reads\n{code}"
            jobs = mpijob("train", 1, gpus=2), clique_set("serve", clique("decode", gpus=2))
            Path("shown-jobs.yaml").write_text(text_of(*jobs))
            cluster = ["shown-cluster.yaml"] if "rules" in keys else []  # a policy judges its nodes
            done = self.simrun("scenario", "shown.yaml", "shown-jobs.yaml", *cluster)
            if "nodes" in keys:
                Path("shown.yaml").rename("shown-cluster.yaml")
            assert "skipped" not in done.err
        assert done.status == 0, f"{code}\n{done.err}"


def check_syntax(line):
    """Of a command that cannot run here: bash must parse it, and simrun must know its options."""
    subprocess.run(["bash", "-n", "-c", line], check=True)
    if found := re.search(r"\bsimrun (.*)", line):
        command, words = simrun_group, shlex.split(found[1], comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        command.make_parser(click.Context(command)).parse_args(words)


def start_and_stop(arguments):
    """What `simrun serve` prints to a terminal. Whatever the page says, it gets a free port on
    loopback, which the text then shows as the default one."""
    screen, terminal = pty.openpty()
    command = [*SIMRUN, *arguments, "--host=127.0.0.1", "--port=0"]
    with open(screen) as output, subprocess.Popen(command, stdout=terminal) as server:  # noqa: PTH123
        os.close(terminal)
        try:
            printed = output.readline()
            url = re.fullmatch(r"Serving .* at (\S+)\n", printed)[1]
            options = {"verify": False, "trust_env": False, "timeout": PATIENCE_S}
            httpx.get(f"{url}/health/live", **options).raise_for_status()
        finally:
            server.terminate()
        with suppress(OSError):  # a terminal has no end of file, but an error
            for line in output:
                printed += line
    return printed.replace(url, "http://127.0.0.1:8000")


def one_step(recorder):
    recorder.kernel(100)
    recorder.wait(recorder.collective(50))
    recorder.sync_device()
    recorder.step()


@pytest.fixture
def prerequisites(page, tmp_path, monkeypatch):
    """What a page takes its reader to have: the examples, and profiles, a certificate or a
    service of their own."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name in ("SIMCORE_DATABASE_URL", "SIMCORE_SECRET_FILE"):
        monkeypatch.delenv(name, raising=False)
    if page.name == "traces.md":
        write_profiles(tmp_path / "profiles", one_step, ranks=8)
    if page.name == "operations.md":
        require("openssl")
        command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test"
        files = "-keyout key.pem -out chain.pem"
        subprocess.run(f"{command} {files}".split(), cwd=tmp_path, check=True, capture_output=True)
    if page.name == "service.md":
        require("curl")
        require("jq")
        with serving(tmp_path / "service") as served:
            aim(monkeypatch, served.url, served.admin.key)
            yield
    else:
        aim(monkeypatch, "no service", "")  # or a client would try the default address
        yield


@pytest.mark.usefixtures("prerequisites")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_print_what_the_page_shows(page, simrun):
    reader = Reader(simrun)
    for block in blocks_of(page.read_text()):
        reader.follow(block)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```console\n$ simrun presets\n```", "no test reads"),
        ("```\nsimrun presets\n```", "no test reads"),
        ("- a list\n  ```sh\n  simrun presets\n  ```", "indented or malformed"),
        ("```sh skip\nsimrun presets\n```", "indented or malformed"),
        ("```sh needs=luck\nsimrun presets\n```", "unknown reason"),
        ("```sh needs=root\nsimrun presets\n```", "nothing needs root"),
        ("```sh needs=root\nsudo true\nsimrun validate missing.yaml\n```", "missing.yaml"),
        ("```sh\nfalse | true\n```", "false"),
        ("```yaml\ncolour: red\n```", "no command reads"),
        ("```text\nDone.\n```", "no command printed"),
        ("```sh\necho 141.2 ms\n```\n```text\n141.3 ms\n```", "shown"),
    ],
)
def test_no_example_is_passed_over_by_accident(text, complaint, simrun):
    reader = Reader(simrun)
    with pytest.raises(AssertionError, match=complaint):
        list(map(reader.follow, blocks_of(text)))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_each_link_leads_to_one_place(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchors_of(target).count(anchor) == 1, f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])
