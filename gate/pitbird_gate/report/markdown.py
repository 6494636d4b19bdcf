"""The Markdown report, which also serves as a pull-request comment and a job summary."""

from collections.abc import Iterable, Iterator, Sequence

from pitbird_gate.report.bias import Pair
from pitbird_gate.report.cases import TITLES, CaseView, Group, output_of
from pitbird_gate.report.inert import block, code, prose, tag
from pitbird_gate.report.view import View, change_text, rate_text

FILE_LIMIT = 1_000_000  # bytes; a GitHub job summary holds 1 MiB
_ICONS = {"pass": "✅", "warn": "⚠️", "block": "❌", "error": "⛔"}
_FOLDED: dict[Group, int] = {"regressed": 200, "error": 10, "failing": 20}
"""The groups whose cases are shown with both outputs, and how many of each at most."""
_MOST_REMARKS, _MOST_ROWS, _MOST_SLICES = 8, 2000, 12
_HEADING_ROOM, _MOST_PAIRED = 200, 3


def render(view: View, limit: int = FILE_LIMIT) -> str:
    """At most `limit` bytes, for limits from 60,000. The worst cases get the room first."""
    head, foot = _head(view), _foot(view)
    room = limit - _size([*head, *foot])
    bias = _fitting(_bias(view), room // 3 if view.cases else room)
    room -= _size(bias)
    groups = [(group, cases) for group, cases in view.groups.items() if group != "passing"]
    body: list[str] = []
    for index, (group, cases) in enumerate(groups):
        # Each later group keeps enough for its heading and a few rows.
        kept = (len(groups) - index - 1) * min(2000, max(room, 0) // 10)
        section = _group(group, cases, room - kept - _HEADING_ROOM)
        room -= _size(section)
        body += section
    body = [*bias, *body] if view.bias_first else [*body, *bias]
    return "\n\n".join([*head, *body, *foot]) + "\n"


def _size(parts: Iterable[str]) -> int:
    return sum(len(part.encode(errors="replace")) + 2 for part in parts)


def _fitting(parts: Iterable[str], room: int) -> list[str]:
    kept = []
    for part in parts:
        room -= _size([part])
        if room < 0:
            break
        kept.append(part)
    return kept


def _head(view: View) -> list[str]:
    record = view.record
    name = f" ({prose(record.name)})" if record.name else ""
    icon = _ICONS["warn" if record.verdict == "block" and not record.exit_code else record.verdict]
    opening = f"### {icon} Pitbird{name}: {prose(view.title)}\n**{prose(view.reason)}**  \n{view.rate_line}"
    findings = [f"- {_ICONS[finding.status]} {prose(finding.message)}" for finding in record.findings[1:]]
    remarks = _fitting([*findings[:_MOST_REMARKS], *(f"- ℹ️ {prose(notice)}" for notice in view.notices)], 10_000)
    if left_out := len(findings) + len(view.notices) - len(remarks):
        remarks.append(f"- … and {left_out:,} more in report.html.")
    return [opening, *filter(None, ["\n".join(remarks), view.sureness])]


def _group(group: Group, cases: list[CaseView], room: int) -> list[str]:
    most = _FOLDED.get(group, 0)
    folded = _fitting(map(_folded, cases[:most]), room)
    if len(folded) < len(cases):  # leave room to at least name the others
        folded = _fitting(folded, room * 2 // 3)
    rest = cases[len(folded) :]
    heading = _row(("Case", "Score", "Passes", "Why")) + "\n" + _row(("---",) * 4)
    rows = _fitting(map(_case_row, rest[:_MOST_ROWS]), room - _size([*folded, heading]))
    section = [f"#### {TITLES[group]} ({len(cases):,})", *folded]
    if rows:
        section.append("\n".join([heading, *rows]))
    if len(rows) < len(rest):
        section.append(f"… and {len(rest) - len(rows):,} more in report.html.")
    return section


def _folded(view: CaseView) -> str:
    marks = f" <b>{', '.join(view.marks)}</b>" if view.marks else ""
    why = f"<br>{tag(view.reasons[0].partition('; got ')[0], 140)}" if view.reasons else ""
    parts = [
        f"<details><summary>{tag(view.case.id)}{marks} · score {view.scores} · passes {view.tallies}{why}</summary>"
    ]
    parts += ["\n".join(f"- {code(reason, 500)}" for reason in view.reasons[:5])]
    parts += ["**Input**", block(view.case.input, 600)]
    for arm, trial in zip(("Baseline", "Candidate"), view.shown, strict=True):
        if trial:
            parts += [f"**{arm}**", block(output_of(trial), 1200)]
    return "\n\n".join([*filter(None, parts), "</details>"])


def _bias(view: View) -> Iterator[str]:
    if not (gaps := view.notable_gaps):
        return
    yield f"#### Bias ({len(gaps):,})"
    heading = ("Group", "Metric", "Baseline", "Candidate", "Change", "Adjusted p")
    rows = [(f"{code(g.subject, 80, True)} ({g.marks})", g.metric, *g.cells) for g in gaps[:_MOST_SLICES]]
    yield _without(() if any(gap.gap.baseline for gap in gaps) else (2, 4), heading, rows)
    for gap in (gap for gap in gaps[:_MOST_PAIRED] if gap.pairs and gap.gap.standing != "shrank"):
        tables = "".join(map(_side_by_side, gap.pairs[:2]))
        yield f"<details><summary>Worst pairs: {gap.metric} for {tag(gap.subject, 80)}</summary>{tables}</details>"


def _side_by_side(pair: Pair) -> str:
    rows = (
        [f"{tag(side.title, 80)} {side.figure}" for side in pair.sides],
        [tag(side.prompt, 300) for side in pair.sides],
        [tag(side.output, 500) for side in pair.sides],
    )
    cells = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<p>{tag(pair.unit)}</p><table>{cells}</table>"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join([_row(heading), _row(["---", *["--:"] * (len(heading) - 1)]), *map(_row, rows)])


def _case_row(view: CaseView) -> str:
    why = view.case.known_failure or next(iter(view.reasons), "").partition("; got ")[0]
    name = " ".join([code(view.case.id, in_table=True), *(f"({mark})" for mark in view.marks)])
    return _row((name, view.scores, view.tallies, code(why, 120, in_table=True) if why else ""))


def _foot(view: View) -> list[str]:
    parts = []
    if slices := view.moved_slices[:_MOST_SLICES]:
        heading = ("Slice", "Cases", "Baseline", "Candidate", "Change in points (95% interval)")
        rows = [
            (
                code(s.name, 80, True),
                f"{s.candidate.cases:,}",
                *map(rate_text, (s.baseline, s.candidate)),
                change_text(s.change),
            )
            for s in slices
        ]
        parts += ["#### Slices", _compared(view, heading, rows, (2, 4))]
    if view.usage:
        table = _compared(view, ("", "Baseline", "Candidate", "Change"), [row.cells() for row in view.usage], (1, 3))
        parts += ["#### Cost and latency", table]
    if view.differences:
        parts += ["#### What changed", block("\n".join(view.differences), 2500)]
    if view.record.invocation.config:
        parts += ["#### Reproduce", block(view.command, 1000)]
    return [*parts, f"<sub>{view.counts}. {view.spending}</sub>".replace("<sub>. ", "<sub>")]


def _compared(
    view: View, heading: Sequence[str], rows: Sequence[Sequence[str]], needs_baseline: tuple[int, ...]
) -> str:
    """A table, less the columns that mean nothing without a baseline."""
    return _without(() if view.record.summary.baseline else needs_baseline, heading, rows)


def _without(columns: tuple[int, ...], heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    kept = [n for n in range(len(heading)) if n not in columns]
    return _table([heading[n] for n in kept], ([row[n] for n in kept] for row in rows))
