"""What recording bottlenecks costs the plain event loop: `./dev python benchmarks/recording.py`.

This checkout runs in turns with the last commit, made to record nothing. Ratios are of CPU time.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parent.parent
RUNS = {
    "500 ms of llm-144": ("llm-144", "rate", "500ms"),
    "ring all-reduces": ("all-reduce", "rate", "15ms"),
    "all-to-alls": ("all-to-all", "rate", "7ms"),
    "line, all-to-all": ("all-to-all", "line", "30us"),
}
RECORDERS = [
    *("account_start", "account_end", "extend_path", "count_queued", "in_other_bins"),
    *("copy_path", "outranks", "charge_sending", "charge_waiting"),
]
CHILD = """
import sys, time, simcore
pod = simcore.load_pod(sys.argv[1])
for line in sys.stdin:
    name, engine, until = line.split()
    workload = simcore.load_workload(name)
    start = time.process_time()
    result = simcore.simulate(pod, workload, engine=engine, until=until, shortcuts=False)
    print(time.process_time() - start - result.wall_s["preprocessing"], flush=True)
"""


def seconds(child, run):
    print(*run, file=child.stdin, flush=True)
    return float(child.stdout.readline())


def stop_recording(engine):
    """Make each recorder return at once."""
    missing = set(RECORDERS)
    for file in engine.rglob("*.pyx"):
        text = file.read_text()
        for head in re.finditer(r"cdef inline (void|bint) (\w+)\([^)]*\).*\n", text):
            if head[2] in RECORDERS:
                leave = "    return\n" if head[1] == "void" else "    return False\n"
                text = text.replace(head[0], head[0] + leave)
                missing.remove(head[2])
        file.write_text(text)
    if missing:
        sys.exit(f"The engine has no {', '.join(sorted(missing))}. Correct RECORDERS.")


def main():
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source")
        commit = subprocess.check_output(["git", "archive", "HEAD"], cwd=ROOT)
        source.mkdir()
        subprocess.run(["tar", "x"], input=commit, cwd=source, check=True)
        stop_recording(source / "pyx")
        install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder]
        subprocess.run([*install, source], check=True)
        command = [sys.executable, "-c", CHILD, ROOT / "benchmarks" / "pod-144.yaml"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with (
            subprocess.Popen(command, cwd=ROOT, **pipes) as ours,
            subprocess.Popen(command, cwd=folder, **pipes) as theirs,
        ):
            for label, run in RUNS.items():
                ratios = [seconds(ours, run) / seconds(theirs, run) for _ in range(15)]
                print(f"{label:20} {median(ratios):.2f} ×", flush=True)


if __name__ == "__main__":
    main()
