"""Small SVG charts for session reports.

A study has hundreds of these reports, and one is due seconds after the last response, so they are
drawn directly. Figures meant for print use matplotlib.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from pulseprior.reports.palette import GREY
from pulseprior.signals import Floats

Span = tuple[float, float]
_LEFT, _RIGHT, _TOP, _BOTTOM = 54, 12, 22, 34


@dataclass
class Chart:
    """Marks in data units. Each kind of mark takes a colour, and a label for the legend."""

    x_span: Span
    y_span: Span
    x_label: str = ""
    y_label: str = ""
    width: int = 960
    height: int = 200
    axes: str = "xy"
    _marks: list[Markup] = field(default_factory=list)
    _legend: dict[str, Markup] = field(default_factory=dict)

    def line(
        self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "", width: float = 1.4
    ) -> None:
        """A line, broken at each NaN."""
        across, up = self._x(x), self._y(y)
        drawn = np.isfinite(across + up)
        pens = np.where(np.r_[False, drawn[:-1]], "L", "M")[drawn]
        points = np.column_stack([across, up])[drawn].ravel().tolist()
        # One call formats all of a trace's thousands of points.
        path = "%.1f %.1f".join([*pens.tolist(), ""]) % tuple(points)
        self._stroke(path, colour, width, label, "—")

    def dots(
        self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "", size: float = 4
    ) -> None:
        path = "".join(f"M{a:.1f} {u:.1f}h0" for a, u in self._points(x, y))
        self._stroke(path, colour, size, label, "●")

    def ticks(self, x: ArrayLike, y_span: Span, colour: str, label: str = "") -> None:
        low, high = self._y(y_span)
        path = "".join(f"M{a:.1f} {low:.1f}V{high:.1f}" for a in self._x(x).tolist())
        self._stroke(path, colour, 1.6, label, "|")

    def area(self, x: ArrayLike, y: ArrayLike, colour: str, label: str = "") -> None:
        corners = " ".join(f"{a:.1f},{u:.1f}" for a, u in self._points(x, y))
        self._add(Markup('<polygon points="{}" fill="{}" opacity=".2"/>').format(corners, colour))
        self._name(label, "■", colour, opacity=0.3)

    def text(self, x: float, y: float, words: str) -> None:
        self._add(_text(float(self._x(x)), float(self._y(y)) + 4, words))

    def __html__(self) -> Markup:
        right, bottom = self.width - _RIGHT, self.height - _BOTTOM
        frame = []
        if "x" in self.axes:
            frame += [_rule(f"M{_LEFT} {bottom}H{right}")]
            for tick in _round_numbers(self.x_span, self.width // 90):
                at = float(self._x(tick))
                frame += [_rule(f"M{at:.1f} {bottom}v4"), _text(at, bottom + 16, f"{tick:g}")]
            frame += [_text((_LEFT + right) / 2, self.height - 3, self.x_label)]
        if "y" in self.axes:
            frame += [_rule(f"M{_LEFT} {_TOP}V{bottom}")]
            for tick in _round_numbers(self.y_span, self.height // 50 + 1):
                at = float(self._y(tick))
                frame += [
                    _rule(f"M{_LEFT} {at:.1f}h-4"),
                    _text(_LEFT - 7, at + 4, f"{tick:g}", "end"),
                ]
            label = _text(-(_TOP + bottom) / 2, 12, self.y_label)
            frame += [Markup('<g transform="rotate(-90)">{}</g>').format(label)]
        legend = Markup("&emsp;").join(self._legend.values())
        return Markup(
            '<svg role="img" viewBox="0 0 {0} {1}" width="{0}" style="max-width:100%" '
            'font-size="12" fill="#374151">{2}{3}</svg>'
        ).format(
            self.width,
            self.height,
            Markup().join(self._marks + frame),
            _text(right, 12, legend, "end"),
        )

    def _x(self, x: ArrayLike) -> Floats:
        return _scaled(x, self.x_span, (_LEFT, self.width - _RIGHT))

    def _y(self, y: ArrayLike) -> Floats:
        return _scaled(y, self.y_span, (self.height - _BOTTOM, _TOP))

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[list[float]]:
        points = np.column_stack(np.broadcast_arrays(self._x(x), self._y(y)))
        return list(points[np.isfinite(points).all(axis=1)].tolist())

    def _stroke(self, path: str, colour: str, width: float, label: str, sign: str) -> None:
        if path:
            style = 'fill="none" stroke-linecap="round" stroke-linejoin="round"'
            mark = Markup(f'<path d="{{}}" stroke="{{}}" stroke-width="{{}}" {style}/>')
            self._add(mark.format(path, colour, width))
            self._name(label, sign, colour)

    def _add(self, mark: Markup) -> None:
        self._marks.append(mark)

    def _name(self, label: str, sign: str, colour: str, opacity: float = 1) -> None:
        """The sign has the mark's shape, so that the legend does not rest on colour alone."""
        if label:
            key = Markup('<tspan fill="{}" fill-opacity="{}" font-weight="bold">{}</tspan> {}')
            self._legend[label] = key.format(colour, opacity, sign, label)


def _scaled(values: ArrayLike, span: Span, pixels: Span) -> Floats:
    return np.asarray(np.interp(np.asarray(values, float), span, pixels))


def _text(x: float, y: float, words: str, anchor: str = "middle") -> Markup:
    return Markup('<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>').format(
        x, y, anchor, words
    )


def _rule(path: str) -> Markup:
    return Markup('<path d="{}" stroke="{}"/>').format(path, GREY)


def _round_numbers(span: Span, at_most: int) -> list[float]:
    low, high = span
    steps = 10 ** np.floor(np.log10((high - low) / at_most)) * np.array([1, 2, 5, 10])
    step = steps[(high - low) / steps <= at_most][0]
    return [float(n * step) for n in range(int(np.ceil(low / step)), int(high // step) + 1)]
