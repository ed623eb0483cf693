"""Setting text. Qt shapes it, breaks its lines, and finds a font for each script."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QColor, QFont, QFontDatabase, QPainter, QTextLayout, QTextLine, QTextOption
from PyQt6.QtWidgets import QApplication

from pulseprior.errors import UserError
from pulseprior.protocols.schema import Protocol
from pulseprior.tasks.art.shapes import Label

FAMILY = "Noto Sans"
LINE_SPACING = 1.36
PARAGRAPH_GAP = 0.55
SMALLEST_PIXELS = 8
SHRINK = 0.93


@cache
def start_qt() -> object:
    """Qt opens no window here, but has no fonts without an application."""
    no_screen = ["-platform", "offscreen"] if sys.platform == "linux" else []
    application = QApplication.instance() or QApplication(["pulseprior", *no_screen])
    psychopy = find_spec("psychopy")  # it ships the font, so that every rig has the same one
    assert psychopy and psychopy.origin
    for weight in ("Regular", "Bold"):
        file = Path(psychopy.origin).parent / "assets" / "fonts" / f"NotoSans-{weight}.ttf"
        QFontDatabase.addApplicationFont(str(file))
    return application


def draw_label(painter: QPainter, label: Label, scale: float) -> None:
    """Draw into a box whose corner is the painter's origin."""
    width, height = label.width * scale, label.height * scale
    pixels = label.size * scale
    while True:
        paragraphs, used, widest = _set(label.text, round(pixels), label.bold, width)
        if (used <= height and widest <= width) or pixels <= SMALLEST_PIXELS:
            break
        pixels *= SHRINK
    painter.setPen(QColor(label.colour))
    for paragraph in paragraphs:
        paragraph.draw(painter, QPointF(0, 0 if label.from_top else (height - used) / 2))


def require_glyphs(protocol: Protocol) -> None:
    """Refuse before the start what a participant would otherwise meet as empty boxes."""
    start_qt()
    for letter in sorted(set("".join(_texts(protocol.model_dump(exclude={"description"}))))):
        if letter.isascii() or not letter.isprintable():
            continue
        (layout,), _, _ = _set(letter, 20, False, 100)
        if any(0 in run.glyphIndexes() for run in layout.glyphRuns()):
            raise UserError(
                f"No font on this computer has {letter!r} (U+{ord(letter):04X}), which the "
                "protocol shows. Install a font for that script, such as one of the Noto fonts."
            )


def _texts(content: object) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, dict | tuple):
        for part in content.values() if isinstance(content, dict) else content:
            yield from _texts(part)


def _set(
    text: str, pixels: int, bold: bool, width: float
) -> tuple[list[QTextLayout], float, float]:
    """The paragraphs, their height together, and the width of the longest line."""
    font = QFont(FAMILY)
    font.setPixelSize(max(1, pixels))
    font.setBold(bold)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    paragraphs, y, widest = [], 0.0, 0.0
    for paragraph in filter(None, map(str.strip, text.splitlines())):
        layout = QTextLayout(paragraph, font)
        layout.setTextOption(QTextOption(Qt.AlignmentFlag.AlignHCenter))
        lines = _break(layout, width)
        # Lines of even length, where that takes no more of them, leave no word standing alone.
        even = min(width, sum(line.naturalTextWidth() for line in lines) / len(lines) + 4 * pixels)
        if (n_lines := len(lines)) > 1:
            lines = _break(layout, even)
            if len(lines) > n_lines:
                lines = _break(layout, width)
        for line in lines:
            top = y + (LINE_SPACING * pixels - line.height()) / 2
            line.setPosition(QPointF((width - line.width()) / 2, top))
            y, widest = y + LINE_SPACING * pixels, max(widest, line.naturalTextWidth())
        paragraphs.append(layout)
        y += PARAGRAPH_GAP * pixels
    return paragraphs, y - PARAGRAPH_GAP * pixels, widest


def _break(layout: QTextLayout, width: float) -> list[QTextLine]:
    lines = []
    layout.beginLayout()
    while (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        lines.append(line)
    layout.endLayout()
    return lines
