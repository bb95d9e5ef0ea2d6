"""A deterministic simulator of GPU scale-up fabrics.

    pod = simcore.load_pod("pod.yaml")
    result = simcore.simulate(pod, simcore.load_workload("traces/"), mode="pull", seed=7)

The names in `__all__` are public and stay. Everything else is internal.
"""

# `simrun` cannot take Ctrl-C until this file has run, so it imports next to nothing.
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from simcore.analysis.comparison import compare
    from simcore.api import load_pod, load_result, load_workload, simulate, validate
    from simcore.errors import (
        DeadlockError,
        InputError,
        LimitError,
        NoLayoutError,
        ProcessError,
        SimcoreError,
        ValidationError,
        Violation,
        WorkloadError,
    )
    from simcore.model.mapping import Mapping
    from simcore.model.pod import LinkPattern, Pod, ScaleUpNode, ScaleUpSwitch
    from simcore.model.runtime import Runtime
    from simcore.model.workload import Workload
    from simcore.questions import collective, generate, plan, report, study, sweep
    from simcore.questions import map as map
    from simcore.results.result import Result
    from simcore.scenario.runner import Scenario, run_scenario

__version__ = "0.2.0"
__all__ = [
    "DeadlockError",
    "InputError",
    "LimitError",
    "LinkPattern",
    "Mapping",
    "NoLayoutError",
    "Pod",
    "ProcessError",
    "Result",
    "Runtime",
    "ScaleUpNode",
    "ScaleUpSwitch",
    "Scenario",
    "SimcoreError",
    "ValidationError",
    "Violation",
    "Workload",
    "WorkloadError",
    "collective",
    "compare",
    "generate",
    "load_pod",
    "load_result",
    "load_workload",
    "plan",
    "report",
    "run_scenario",
    "simulate",
    "study",
    "sweep",
    "validate",
]

# Searched on first use, lightest first, so that `simrun --help` imports none of them.
_HOMES = (
    *("errors", "model.pod", "model.mapping", "api", "model.workload", "results.result"),
    *("analysis.comparison", "scenario.runner"),
)
# `map` is public too. In `__all__`, a star import would hide the builtin.
_QUESTIONS = ("collective", "generate", "map", "plan", "report", "study", "sweep")


def __getattr__(name: str) -> object:
    from importlib import import_module

    for home in ("questions",) if name in _QUESTIONS else _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"simcore.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'simcore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "map", "__version__"]


if os.path.exists(f"{__path__[0]}/../setup.py"):
    from simcore._checkout import rebuild_if_stale

    rebuild_if_stale()
