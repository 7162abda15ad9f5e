"""A line chart as inline SVG, so that the report needs no plotting library and no network."""

import html
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

_LEFT, _TOP, _WIDTH, _HEIGHT = 50, 10, 350, 200
# Colours and dashes, so that colour is not the only difference between lines.
_STROKES = (("#0b6bb5", "none"), ("#c2570c", "6 3"), ("#16794c", "2 3"), ("#8a3ffc", "9 3 2 3"))
_MOST_POINTS = 300


def line_chart(
    lines: Mapping[str, Sequence[ArrayLike]], x_name: str, y_name: str, unit_square: bool = False
) -> str:
    """`lines` maps each line's name to its x values and its y values. Both axes start at 0."""
    points = {name: np.array(values, dtype=float).T for name, values in lines.items()}
    top = np.ones(2)
    if points and not unit_square:
        top = np.maximum(np.concatenate(list(points.values())).max(0), 1e-9)
        top = np.array([4 * _round_step(each / 4) for each in top])

    parts = []
    for share in np.linspace(0, 1, 5):
        x, y = _LEFT + share * _WIDTH, _TOP + (1 - share) * _HEIGHT
        parts.append(f'<path class="grid" d="M{_LEFT} {y}h{_WIDTH}M{x} {_TOP}v{_HEIGHT}"/>')
        parts.append(_text(x, _TOP + _HEIGHT + 16, f"{share * top[0]:.3g}", "middle"))
        parts.append(_text(_LEFT - 6, y + 4, f"{share * top[1]:.3g}", "end"))
    parts.append(_text(_LEFT + _WIDTH / 2, _TOP + _HEIGHT + 34, x_name, "middle"))
    upright = _text(-_TOP - _HEIGHT / 2, 12, y_name, "middle")
    parts.append(f'<g transform="rotate(-90)">{upright}</g>')

    for index, (name, values) in enumerate(points.items()):
        shown = values[np.unique(np.linspace(0, len(values) - 1, _MOST_POINTS).astype(int))] / top
        places = [(_LEFT + x * _WIDTH, _TOP + (1 - y) * _HEIGHT) for x, y in shown]
        (colour, dashes), y = _STROKES[index % 4], _TOP + _HEIGHT + 50 + 16 * index
        path = "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in places) + f"M{_LEFT} {y}h24"
        parts.append(f'<path d="{path}" stroke="{colour}" stroke-dasharray="{dashes}"/>')
        for dot in places if len(places) <= 20 else []:
            parts.append(f'<circle cx="{dot[0]:.1f}" cy="{dot[1]:.1f}" r="3" fill="{colour}"/>')
        parts.append(_text(_LEFT + 30, y + 4, name, "start"))
    box = f"0 0 {_LEFT + _WIDTH + 20} {_TOP + _HEIGHT + 46 + 16 * len(points)}"
    label = html.escape(f"{', '.join(points)} by {x_name}")
    return f'<svg viewBox="{box}" role="img" aria-label="{label}">{"".join(parts)}</svg>'


def _round_step(least: float) -> float:
    """The smallest round distance between grid lines that is at least `least`."""
    unit = 10 ** np.floor(np.log10(least))
    return next(step * unit for step in (1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10) if step * unit >= least)


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{html.escape(text)}</text>'
