"""Real minutes of heartbeats, from the cardiologists' annotations of the MIT-BIH records."""

import numpy as np
import wfdb

BEAT_SYMBOLS = list("NLRBAaJSVrFejnE/fQ?")
SINUS_SYMBOLS = list("NLR")


def real_minutes(shared_data, sinus_only=False):
    """Each whole minute with no pause, in which a gap in the annotations could hide."""
    minutes = []
    for path in sorted((shared_data / "ecg").glob("???.atr")):
        notes = wfdb.read_annotations(path)
        is_beat = np.isin(notes.symbol, BEAT_SYMBOLS)
        times_s, symbols = notes.sample[is_beat] / notes.fs, np.array(notes.symbol)[is_beat]
        for minute in range(30):
            chosen = times_s // 60 == minute
            whole = chosen.sum() > 30 and np.diff(times_s[chosen]).max() < 2.5
            if whole and (not sinus_only or np.isin(symbols[chosen], SINUS_SYMBOLS).all()):
                minutes.append(times_s[chosen] - 60 * minute)
    return minutes
