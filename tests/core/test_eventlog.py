import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulseprior.errors import UserError
from pulseprior.eventlog import append_events, read_events
from pulseprior.events import Note, TakeStart, Tap

EVENTS = [TakeStart(t=0, take=1), Tap(t=1.25), Note(t=2, text="Müde \u2028 \n 疲れた"), Tap(t=3)]


def written(folder, events=EVENTS):
    path = folder / "events.jsonl"
    path.touch()
    append_events(path, events)
    return path


def test_events_come_back_as_written(tmp_path):
    assert read_events(written(tmp_path)) == EVENTS


@given(st.data())
def test_a_log_cut_anywhere_keeps_its_whole_lines_and_can_be_resumed(tmp_path_factory, data):
    path = written(tmp_path_factory.mktemp("log"))
    whole = path.read_bytes()
    cut = data.draw(st.integers(0, len(whole)))
    path.write_bytes(whole[:cut])
    kept = EVENTS[: whole[: cut + 1].count(b"\n")]
    assert read_events(path) == kept
    append_events(path, [TakeStart(t=9, take=2)])
    assert read_events(path) == [*kept, TakeStart(t=9, take=2)]


def test_damage_inside_a_take_is_refused_with_its_line(tmp_path):
    path = written(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"1.25,", b"1.25"))
    with pytest.raises(UserError, match="Line 2"):
        read_events(path)


def test_a_failed_append_leaves_no_half_record(tmp_path, monkeypatch):
    path = written(tmp_path)

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        append_events(path, [Tap(t=4)])
    assert read_events(path) == EVENTS
