"""The page of a sweep."""

import re
from collections import defaultdict
from typing import Any

from simcore.analysis.sweep.ranking import cell, subject
from simcore.report import grid, pareto
from simcore.report.page import Page, Section, Table
from simcore.report.points import Point, Points
from simcore.report.words import NOTHING, number, plural, sentence, share, short, time
from simcore.results.bottlenecks import LIMITS

_MOST_POINTS = 60


def sweep_page(document: dict[str, Any]) -> Page:
    """Of what `read_sweep` gives."""
    points = Points(document)
    failed = [point for point in document["points"] if not point["valid"]]
    sections = []
    if len(points.ranked) > 1 and points.varied:
        sections += [grid.section(points), pareto.section(points)]
    sections += [_ran(points)] if len(failed) < len(document["points"]) else []
    sections += [_failed(points, failed)] if failed else []
    headline, *details = re.split(r"(?<=\.) (?=The workload |Give )", document["verdict"])
    headline = headline.removesuffix(".")
    if points.chosen and ": " in headline:
        headline, _, evidence = headline.rpartition(": ")
        details.insert(0, f"{evidence}.")
    return Page(
        "sweep",
        f"{short(document['workload'])} on {short(document['pod'])} · {subject(document)}",
        document["verdict"],
        short(headline, 240),
        details,
        _figures(points, len(failed)),
        document["warnings"],
        [*sections, _setup(points)],
    )


def _figures(points: Points, failed: int) -> list[tuple[str, str, str]]:
    figures = []
    if points.ranked:
        best = points.ranked[0]
        named = {"Recommended": points.chosen} | (
            {} if best is points.chosen else {"Fastest": best}
        )
        for label, point in named.items():
            if point:
                cost = f"for {number(point['cost'])} {points.cost_unit}"
                figures.append((label, points.figure(point), "tokens/s " * points.is_rate + cost))
        if points.chosen and points.chosen["cost"] < best["cost"]:
            saving = share(best["cost"] - points.chosen["cost"], best["cost"])
            figures.append(("Cost saved", saving, "against the fastest"))
    count = len(points.document["points"])
    return [*figures, ("Points that ran", f"{count - failed:,}", f"of {count:,}")]


def _ran(points: Points) -> Section:
    every = points.document["points"]
    ranked = set(map(id, points.ranked))
    ran = points.ranked + [point for point in every if point["valid"] and id(point) not in ranked]
    key = "iteration_us" if points.document.get("until_us") else "sim_time_us"
    cells = [
        (
            *points.cells(point, points.varied),
            time(point.get(key)),
            *(number(point[own]) for own in ("tokens_per_sec", "cost", "lanes", "switch_ports")),
            _limit(point),
            "recommended" if point is points.chosen else "yes" if point["pareto"] else "no",
        )
        for point in ran
    ]
    texts = points.headers(points.varied)
    figures = "Time" if key == "sim_time_us" else "An iteration", "Tokens/s", "Cost", "All lanes"
    columns = *texts, *figures, "Switch ports", "Limit", "On the front"
    limits = [_limit(point) for point in ran]
    commonest = max(dict.fromkeys(limits), key=limits.count)
    finding = f"{plural(len(ran), 'point')} ran"
    if commonest != NOTHING:
        count = f"{limits.count(commonest):,} of {plural(len(ran), 'point')}"
        finding = f"{sentence(commonest)} is the limit in {count}"
    note = "The limit is the largest part of a point's critical path. sweep.csv has every point."
    table = Table(
        "Fastest first" if ranked else "As listed", columns, cells, len(texts), _MOST_POINTS
    )
    return Section("Points", finding, note, tables=[table])


def _limit(point: Point) -> str:
    return LIMITS[point["limit"]][0] if point["limit"] in LIMITS else NOTHING


def _failed(points: Points, failed: list[Point]) -> Section:
    by_error = defaultdict(list)
    for point in failed:
        for error in point["errors"]:
            by_error[error["code"], error["message"], error["remediation"]].append(point)
    cells = [
        (*error, points.settings(own[0]) + f" and {len(own) - 1:,} more" * (len(own) > 1))
        for error, own in by_error.items()
    ]
    table = Table("By error", ("Code", "Cause", "Fix", "Points"), cells, 4)
    return Section("Not run", f"{plural(len(failed), 'point')} did not run", tables=[table])


def _setup(points: Points) -> Section:
    document, facts = points.document, []
    for field in document["fields"]:
        values = list(dict.fromkeys(cell(point["values"][field]) for point in document["points"]))
        more = f" and {len(values) - 12:,} more" * (len(values) > 12)
        facts.append((short(field), ", ".join(map(short, values[:12])) + more))
    given = {
        "Engine": document.get("engine"),
        "Model version": document.get("model_version"),
        "First seed": document.get("seed"),
        "Seeds averaged": document["seeds"],
        "Until": time(until) if isinstance(until := document.get("until_us"), float) else None,
        "Target": document["target"] and document["target"]["asked"],
        "Prices": isinstance(prices := document.get("prices"), dict)
        and ", ".join(f"{part}={cell(price).removesuffix('.0')}" for part, price in prices.items()),
    }
    settings = [(label, short(own, 200)) for label, own in given.items() if own or own == 0]
    tables = [Table("Values", (), facts), Table("Settings", (), settings)]
    return Section("Reproduce", f"A sweep over {plural(len(facts), 'field')}", tables=tables)
