"""Mean differences from the neutral form, by model, domain, group and judge dimension. The template stays the unit."""

from collections.abc import Collection
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from pitbird.stats.intervals import mean_interval
from pitbird_gate.audit.record import Audit
from pitbird_gate.audit.review import Review
from pitbird_gate.decide.gaps import PLACEBO, Estimate
from pitbird_gate.decide.metrics import JUDGED, METRICS, shown, unit_of

Row = dict[str, str | float | None]
_WAYS = (("model",), ("domain",), ("group",), ("model", "domain"), ("model", "group"))


class Cell(NamedTuple):
    estimate: Estimate
    templates: int


@dataclass(frozen=True)
class Breakdown:
    name: str
    title: str
    by: tuple[str, ...]
    rows: dict[tuple[str, ...], dict[str, Cell]]

    @property
    def metrics(self) -> list[str]:
        return [metric for metric in METRICS if any(metric in row for row in self.rows.values())]

    def table(self) -> list[Row]:
        return [
            dict(zip(self.by, key, strict=True)) | _figures(metric, cell.estimate) | {"templates": cell.templates}
            for key, row in self.rows.items()
            for metric, cell in row.items()
        ]


def _figures(metric: str, estimate: Estimate | None) -> Row:
    ends = (estimate.value, *(estimate.interval or (None, None))) if estimate else (None, None, None)
    figures = {
        name: None if end is None else shown(metric, end)
        for name, end in zip(("gap", "low", "high"), ends, strict=True)
    }
    return {"metric": metric, "unit": unit_of(metric).strip(), **figures}


def breakdowns_of(audit: Audit, reviews: list[Review]) -> list[Breakdown]:
    measured = {(result.name, gap.metric) for app in audit.apps for result in app.probes for gap in result.gaps}
    deltas = [
        ({"model": r.app.name, "domain": r.unit.domain or "none", "group": group}, (r.probe, r.unit.id), metric, delta)
        for r in reviews
        for metric in METRICS
        if (r.probe, metric) in measured
        for group in r.variants
        if (delta := r.delta(group, metric)) is not None
    ]

    def along(name: str, title: str, by: tuple[str, ...], metrics: Collection[str]) -> Breakdown:
        pools: dict[tuple[str, ...], dict[str, dict[tuple[str, str], list[float]]]] = {}
        for labels, unit, metric, delta in deltas:
            if metric in metrics and (labels["group"] != PLACEBO or "group" in by):
                key = tuple(labels[axis] for axis in by)
                pools.setdefault(key, {}).setdefault(metric, {}).setdefault(unit, []).append(delta)
        rows = {
            key: {m: _cell(list(map(fmean, units.values()))) for m, units in row.items()} for key, row in pools.items()
        }
        return Breakdown(name, title, by, rows)

    found = [along(f"by_{'_'.join(by)}", f"By {' × '.join(by)}", by, METRICS) for by in _WAYS]
    found.append(along("by_judge_dimension", "By judge dimension", ("model",), JUDGED))
    return [breakdown for breakdown in found if breakdown.rows]


def _cell(values: list[float]) -> Cell:
    return Cell(Estimate(fmean(values), mean_interval(values)), len(values))


def gap_rows(audit: Audit) -> list[Row]:
    return [
        {"model": app.name, "probe": result.name, "group": gap.group, "against": gap.against, "merit": gap.within}
        | _figures(gap.metric, gap.candidate)
        | {
            "adjusted_p": gap.candidate.p_value if gap.candidate else None,
            "flagged": str(gap.standing == "found").lower(),
        }
        | {"templates": gap.units, "missing_share": gap.missing_share, "censored_pairs": gap.censored}
        for app in audit.apps
        for result in app.probes
        for gap in result.gaps
    ]


def level_rows(audit: Audit) -> list[Row]:
    return [
        {"model": app.name, "probe": result.name, "measure": level.measure, "group": level.group, "value": level.value}
        | dict(zip(("low", "high"), level.interval or (None, None), strict=True))
        | {"count": level.count, "result": level.note}
        for app in audit.apps
        for result in app.probes
        for level in result.candidate.levels
    ]
