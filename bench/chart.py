"""Draws HBASE's gains over InnoDB as bars on a logarithmic scale, in SVG."""

import math
from collections.abc import Mapping
from html import escape

COLOURS = ("#0b5394", "#e69138", "#6aa84f")
WIDTH, TOP, BAR, GAP = 720, 56, 13, 10
EVEN = 330  # The x coordinate of a gain of 1, where every bar starts.
PER_TENFOLD = 190


def svg(series: Mapping[str, Mapping[str, float]]) -> str:
    """`series` maps each dataset's title to its gains. Every dataset has the same figures."""
    figures = list(next(iter(series.values())))
    step = BAR * len(series) + GAP
    bottom = TOP + step * len(figures)
    shapes = [_text(10, 18, "Times smaller or faster than InnoDB, with warm caches")]
    for gain in (0.3, 1, 3, 10, 30):
        shapes.append(f'<path d="M{_x(gain):.0f} {TOP - 6}V{bottom}" stroke="#ccc"/>')
        shapes.append(_text(_x(gain) - 8, bottom + 16, f"{gain}×"))
    for row, figure in enumerate(figures):
        shapes.append(_text(10, TOP + row * step + step / 2, figure.replace("`", "")))
    for place, (title, gains) in enumerate(series.items()):
        shapes.append(_bar(10 + 150 * place, 28, BAR, COLOURS[place]))
        shapes.append(_text(28 + 150 * place, 38, title))
        for row, figure in enumerate(figures):
            y, end = TOP + row * step + place * BAR, _x(gains[figure])
            shapes.append(_bar(min(EVEN, end), y, abs(end - EVEN), COLOURS[place]))
            shapes.append(_text(max(EVEN, end) + 4, y + 10, f"{gains[figure]:.3g}"))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 24}"'
        ' font-family="sans-serif" font-size="12">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def _x(gain: float) -> float:
    return EVEN + PER_TENFOLD * math.log10(gain)


def _bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{BAR - 2}" fill="{colour}"/>'


def _text(x: float, y: float, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}">{escape(words)}</text>'
