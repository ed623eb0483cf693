"""The settings of a rig file that the console edits."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from PyQt6.QtWidgets import QComboBox, QDoubleSpinBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from pulseprior.acquisition.streamheader import StreamHeader
from pulseprior.app.console.traces import NAMES
from pulseprior.app.console.widgets import row, tick_box
from pulseprior.app.rigfile import Changes
from pulseprior.protocols.rig import Rig, Source
from pulseprior.records import Role

_UNKNOWN_MS = -1.0
_LOOPS: tuple[Role, ...] = ("trigger", "sound")
_WHICH_STREAM = ("stream", "type", "source_id", "host", "channel")


class RigForm(QWidget):
    def __init__(self, rig: Rig, remapped: Callable[[], None]) -> None:
        super().__init__()
        form = QFormLayout(self)
        self.channels = {role: _channel_list(rig.channels.get(role)) for role in (*NAMES, *_LOOPS)}
        self.delays = {"keys.delay_s": _delay_box(rig.keys.delay_s)}
        for role in NAMES:
            source, choice = rig.channels.get(role), self.channels[role]
            choice.activated.connect(lambda: remapped())
            delay = _delay_box(source.filter_delay_s if source else None, "filter delay ")
            self.delays[f"channels.{role}.filter_delay_s"] = delay
            layout = row(choice, delay)
            layout.setStretch(0, 1)
            form.addRow(NAMES[role], layout)
        form.addRow("Looped trigger and sound", row(*(self.channels[role] for role in _LOOPS)))
        self.trigger_kind = QComboBox()
        self.trigger_kind.addItem("None", None)
        for kind in ("serial", "parallel"):
            self.trigger_kind.addItem(f"A {kind} port", kind)
        self.trigger_port = QLineEdit(rig.triggers.port if rig.triggers else "")
        self.trigger_port.setPlaceholderText("Such as COM3 or 0x0378")
        if rig.triggers:
            self.trigger_kind.setCurrentIndex(self.trigger_kind.findData(rig.triggers.kind))
        form.addRow("Triggers", row(self.trigger_kind, self.trigger_port))
        self.hosts = QLineEdit(", ".join(rig.network.hosts))
        self.hosts.setPlaceholderText("Only if streams come from them. Such as 10.0.0.7, 10.0.0.8")
        form.addRow("Other computers", self.hosts)
        form.addRow("The key's delay", row(self.delays["keys.delay_s"], None))
        self.screen_number = QSpinBox()
        self.screen_number.setRange(1, 8)
        self.screen_number.setValue(rig.screen.number)
        self.own_screen = tick_box("I have my own, which they cannot see")
        self.own_screen.setChecked(rig.screen.operator_has_own_screen)
        form.addRow("Participant's screen", row(self.screen_number, self.own_screen, None))
        texts = {
            "speaker.device": ("Speaker (empty: the default)", rig.speaker.device),
            "backup": ("Backup folder", rig.backup),
        }
        if rig.bridge and rig.bridge.host:
            texts["bridge.host"] = "AcqKnowledge's computer", rig.bridge.host
        if rig.bridge and rig.bridge.library:
            texts["bridge.library"] = "BIOPAC's mpdev.dll", rig.bridge.library
        self.texts = {name: QLineEdit(value or "") for name, (_, value) in texts.items()}
        for name, (words, _) in texts.items():
            form.addRow(words, self.texts[name])

    def offer(self, streams: Sequence[StreamHeader]) -> None:
        """Add every channel of these streams to each list."""
        for source in _sources(streams):
            for choice in self.channels.values():
                if choice.findText(_named(source)) < 0:
                    choice.addItem(_named(source), source)

    def changes(self) -> Changes:
        hosts = map(str.strip, self.hosts.text().split(","))
        changes: dict[str, object] = {
            "screen.number": self.screen_number.value(),
            "screen.operator_has_own_screen": self.own_screen.isChecked(),
            **{name: box.text().strip() or None for name, box in self.texts.items()},
            "network.hosts": [host for host in hosts if host] or None,
        }
        if kind := self.trigger_kind.currentData():
            port = self.trigger_port.text().strip() or None
            changes |= {"triggers.kind": kind, "triggers.port": port}
        else:
            changes["triggers"] = None
        for name, box in self.delays.items():
            changes[name] = round(box.value() / 1000, 4) if box.value() >= 0 else None
        for role, choice in self.channels.items():
            if source := choice.currentData():
                changes |= {f"channels.{role}.{n}": getattr(source, n) for n in _WHICH_STREAM}
            else:
                changes[f"channels.{role}"] = None
        return changes


def _channel_list(source: Source | None) -> QComboBox:
    choice = QComboBox()
    choice.addItem("Not recorded", None)
    if source:
        choice.addItem(_named(source), source)
        choice.setCurrentIndex(1)
    return choice


def _delay_box(seconds: float | None, prefix: str = "") -> QDoubleSpinBox:
    box = QDoubleSpinBox()
    box.setRange(_UNKNOWN_MS, 1000)
    box.setDecimals(1)
    box.setPrefix(prefix)
    box.setSuffix(" ms")
    box.setSpecialValueText(f"{prefix}unknown")
    box.setValue(_UNKNOWN_MS if seconds is None else 1000 * seconds)
    return box


def _sources(streams: Sequence[StreamHeader]) -> list[Source]:
    """Each channel, named no more closely than it must be: ids may change with a restart."""
    signals = [stream for stream in streams if stream.format != "string"]
    sources = []
    for stream in signals:
        namesakes = [label for s in signals if s.name == stream.name for label in s.labels]
        for number, name in enumerate(stream.labels, start=1):
            if namesakes.count(name) == 1:
                sources.append(Source(stream=stream.name, channel=name))
            else:
                alone = len(namesakes) == len(stream.labels)
                which = None if alone else stream.source_id
                sources.append(Source(stream=stream.name, source_id=which, channel=number))
    return sources


def _named(source: Source) -> str:
    where = " ".join(filter(None, (source.stream, source.type, source.source_id, source.host)))
    return f"{where}: {source.channel}"
