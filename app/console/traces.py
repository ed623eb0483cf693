"""Live traces, behind a curtain where the participant could see them."""

from __future__ import annotations

from collections.abc import Sequence

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QSizePolicy, QWidget

from pulseprior.acquisition import lsl
from pulseprior.acquisition.beats import find_heartbeats, heart_summary
from pulseprior.acquisition.lsl.monitor import Monitor
from pulseprior.app.console.widgets import button, column, label, row
from pulseprior.app.qt import TracePlot
from pulseprior.records import Role

SHOWN_S = 8.0
REFRESH_MS = 200
NAMES: dict[Role, str] = {"ecg": "ECG", "ppg": "Pulse (PPG)", "respiration": "Breathing"}


class LiveTraces(QWidget):
    def __init__(self, roles: Sequence[Role]) -> None:
        super().__init__()
        self.locked = True
        self._monitor: Monitor | None = None
        self.plots = {role: TracePlot() for role in roles}
        self._titles = {role: label(NAMES[role]) for role in roles}
        self._why = label("Traces are hidden: the participant must not see their pulse.")
        self.unlock_button = button("Show them (they cannot see this screen)", self.unlock)
        layout = column(row(self._why, self.unlock_button))
        layout.setContentsMargins(0, 0, 0, 0)
        for role, plot in self.plots.items():
            plot.hideAxis("bottom")
            plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            plot.setMinimumHeight(60)
            layout.addWidget(self._titles[role])
            layout.addWidget(plot, 2 if role == "ecg" else 1)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        timer = QTimer(self)
        timer.timeout.connect(self._refresh)
        timer.start(REFRESH_MS)
        self._refresh()

    def watch(self, monitor: Monitor | None) -> None:
        self._monitor = monitor
        self._refresh()

    def lock(self, locked: bool = True) -> None:
        if locked != self.locked:
            self.locked = locked
            self._refresh()

    def unlock(self) -> None:
        self.lock(False)

    def _refresh(self) -> None:
        monitor = self._monitor
        for curtain in (self._why, self.unlock_button):
            curtain.setVisible(self.locked and monitor is not None)
        for role, plot in self.plots.items():
            shown = monitor is not None and role in monitor.located and not self.locked
            plot.setVisible(shown)
            self._titles[role].setVisible(shown)
            if monitor and shown and self.isVisible():
                self._draw(role, monitor)

    def _draw(self, role: Role, monitor: Monitor) -> None:
        now_s, plot = lsl.now(), self.plots[role]
        channel = monitor.recent(role, SHOWN_S + 2)
        plot.show_channel(channel, origin_s=now_s)
        if role == "ecg" and channel.end_s - channel.start_s > 3 and channel.rate_hz >= 100:
            heartbeats = find_heartbeats(channel)
            plot.show_beats(heartbeats)
            rate = heart_summary(heartbeats, channel.start_s, channel.end_s).heart_rate_bpm
            self._titles[role].setText(f"ECG: {rate:.0f} beats a minute" if rate > 0 else "ECG")
        plot.look_at(now_s - SHOWN_S, now_s)
