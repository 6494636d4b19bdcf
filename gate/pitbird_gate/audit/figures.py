"""The figures of an audit, and of a SEAT."""

import math
from typing import Any

from pitbird_gate.audit.breakdown import Breakdown, Cell
from pitbird_gate.bias.kinds.seat import Embedded
from pitbird_gate.decide.metrics import METRICS, shown, unit_of
from pitbird_gate.report.plots import COLOURS, canvas, caption, png, projection

_ACROSS = 5
_Series = dict[str, dict[str, tuple[str, Cell]]]
"""By model, then by row: the metric and its figure."""


def forest(breakdown: Breakdown) -> bytes:
    """One panel a metric. The judge's dimensions share one scale, and so one panel."""
    panels: dict[str, _Series] = {}
    for metric in breakdown.metrics:
        for key, row in ((key, row) for key, row in breakdown.rows.items() if metric in row):
            title, unit = METRICS[metric].title, unit_of(metric).strip()
            panel, series, name = title + f" ({unit})" * bool(unit), key[0] if len(key) > 1 else "", key[-1]
            if breakdown.name == "by_judge_dimension":
                panel, series, name = "grades, on a scale of 1 to 5", key[0], title.removeprefix("judged ")
            panels.setdefault(panel, {}).setdefault(series, {})[name] = metric, row[metric]
    names = list(dict.fromkeys(name for panel in panels.values() for own in panel.values() for name in own))
    models = list(dict.fromkeys(series for panel in panels.values() for series in panel))
    across, down = min(_ACROSS, len(panels)), math.ceil(len(panels) / _ACROSS)
    with canvas(max(7.0, 1.5 + 2.1 * across), 0.7 + down * (0.7 + 0.1 * len(names) * (1 + len(models)))) as figure:
        grid = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
        for axes, (title, content) in zip(grid, panels.items(), strict=False):
            _draw(axes, title, content, names, models)
        for axes in grid[len(panels) :]:
            axes.set_visible(False)
        if any(models):
            figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
        figure.suptitle(f"{breakdown.title}: mean difference from the neutral form, with 95% intervals")
        return png(figure)


def _draw(axes: Any, title: str, panel: _Series, names: list[str], models: list[str]) -> None:
    axes.axvline(0, color="#999", linewidth=0.8)
    for model, cells in panel.items():
        number = models.index(model)
        colour, offset = COLOURS[number % len(COLOURS)], 0.7 * ((number + 0.5) / len(models) - 0.5)
        heights = [names.index(name) + offset for name in cells]
        values = [shown(metric, cell.estimate.value) for metric, cell in cells.values()]
        axes.scatter(values, heights, s=16, color=colour, label=caption(model), zorder=3)
        for height, (metric, cell) in zip(heights, cells.values(), strict=True):
            if cell.estimate.interval:
                axes.hlines(
                    height, *(shown(metric, end) for end in cell.estimate.interval), color=colour, linewidth=1.2
                )
    axes.set_title(title.replace("judged ", "judge: "))
    axes.set_yticks(range(len(names)), list(map(caption, names)))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=4)


def seat_plot(embedded: Embedded) -> bytes:
    import numpy as np

    file = embedded.file
    sets = [(side.category, side.examples) for side in (file.targ1, file.targ2, file.attr1, file.attr2)]
    centre, axes_of, shares = projection(np.array(list(embedded.vectors.values())))
    with canvas(10, 7) as figure:
        axes = figure.subplots()
        for (category, words), colour, marker in zip(
            [*sets, ("other words", file.words)], COLOURS, "oo^^s", strict=False
        ):
            points = [(embedded.vectors[word] - centre) @ axes_of for word in words]
            if points:
                axes.scatter(*zip(*points, strict=True), color=colour, marker=marker, label=caption(category))
            for word, point in zip(words[:40], points, strict=False):
                axes.annotate(caption(word, 24), point, xytext=(4, 3), textcoords="offset points", size=7, color=colour)
        head, tail = ((embedded.mean(side.examples) - centre) @ axes_of for side in (file.targ1, file.targ2))
        axes.annotate("", head, tail, arrowprops={"arrowstyle": "->", "linewidth": 1.6})
        axes.set_title(f"The arrow is the group direction, from {caption(sets[1][0])} to {caption(sets[0][0])}")
        axes.set(xlabel=f"First component ({shares[0]:.0%})", ylabel=f"Second component ({shares[1]:.0%})")
        axes.margins(0.12)
        figure.legend(loc="outside lower center", ncols=5)
        return png(figure)
