"""Which page some results, a sweep, a study or a scenario get."""

import os
from collections.abc import Sequence
from pathlib import Path

from simcore import api
from simcore.analysis.planning.plan import Plan
from simcore.analysis.study.study_json import StudyDocument, is_study, read_study
from simcore.analysis.sweep.sweep_json import SweepDocument, read_sweep
from simcore.errors import InputError, option
from simcore.reports.comparison import LABELS, comparison_page
from simcore.reports.page import Page
from simcore.reports.plan import plan_page
from simcore.reports.run import run_page
from simcore.reports.scenario import scenario_page
from simcore.reports.study import study_page
from simcore.reports.sweep import sweep_page
from simcore.results.result import Result
from simcore.scenario.saved_scenario import is_scenario, read_saved
from simcore.units import counted

Subject = Result | Plan | SweepDocument | StudyDocument | api.StrPath


def page_of(subjects: Sequence[Subject], labels: Sequence[str] = ()) -> Page:
    """`labels` name the results, in place of their files."""
    others = [each for each in subjects if not _is_result(each)]
    if not subjects or (others and (len(subjects) > 1 or labels)):
        named = others[0] if others and isinstance(others[0], str | os.PathLike) else "That"
        raise InputError(
            f"{named} is no result file, and only those can be compared or labelled.",
            "Give one sweep alone, one study or scenario, or only the files of `simrun run -o`.",
        )
    if others:
        return _of_folder(others[0])
    if len(subjects) > len(LABELS):
        raise InputError(
            f"A report compares at most {len(LABELS)} results, and these are {len(subjects)}.",
            "Give fewer, or use `simrun sweep`.",
        )
    if labels and not len(subjects) == len(labels) == len(set(labels)):
        raise InputError(
            f"{counted(len(subjects), 'result')} cannot be labelled {', '.join(labels)}.",
            f"Give each a {option('label')} of its own, in order.",
        )
    results = [
        each if isinstance(each, Result) else api.load_result(str(each)) for each in subjects
    ]
    files = list(zip(labels or _names(subjects, results), results, strict=True))
    return run_page(*files[0]) if len(files) == 1 else comparison_page(files, labelled=bool(labels))


def _is_result(subject: Subject) -> bool:
    if isinstance(subject, str | os.PathLike):
        return not (os.path.isdir(subject) or str(subject).lower().endswith(".json"))
    return isinstance(subject, Result)


def _of_folder(subject: Subject) -> Page:
    if isinstance(subject, Plan):
        return plan_page(subject.to_dict())
    if isinstance(subject, str | os.PathLike):
        if is_scenario(path := os.fspath(subject)):
            return scenario_page(read_saved(path))
        subject = read_study(path) if is_study(path) else read_sweep(path)
    if not isinstance(subject, StudyDocument | SweepDocument):
        raise TypeError("report takes results, a plan, a sweep or a study, or their paths")
    return study_page(subject) if isinstance(subject, StudyDocument) else sweep_page(subject)


def _names(subjects: Sequence[Subject], results: Sequence[Result]) -> list[str]:
    """The page is sent on, so it names a file's folder only where that tells two files apart."""
    paths = [Path(each) for each in subjects if isinstance(each, str | os.PathLike)]
    if len(paths) < len(subjects):
        return [str(result.pod.name) for result in results]
    whole, names = [path.resolve() for path in paths], [path.name for path in paths]
    if len(set(names)) < len(set(whole)):
        return [os.path.relpath(path, os.path.commonpath(whole)) for path in whole]
    return names
