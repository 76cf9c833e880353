"""The rows of a Qualtrics export that are its author's previews and tests, not respondents."""

import pandas as pd

from cutpoints.values.labels import Key, key

_STATUSES: set[Key] = {"survey preview", "survey test", "offline survey preview"}
# A numeric status adds up 1 for a preview, 2 for a test, 8 for spam and 16 for offline.
_STATUS_CODES: set[Key] = {1, 2, 9, 17}


def without_previews(frame: pd.DataFrame) -> pd.DataFrame:
    """Leave out previews and tests, and count them in the notes, unless there is nothing else."""
    texts = frame.attrs["labels"]
    # The oldest exports name their columns V1, V2, ..., and say what they are in the texts.
    called = {name: texts.get(name, name).replace(" ", "").lower() for name in frame}
    untouched = bool(texts) and "responseid" in called.values()
    trial = pd.Series(False, index=frame.index)
    for name, words in called.items():
        # Under "Status" stands "Response Type", in the language of the account.
        exported = words == "responsetype" or texts.keys() >= {"StartDate", "Status"}
        if (name == "Status" and exported) or (untouched and words == "status"):
            marks = _STATUSES | _STATUS_CODES
        elif name == "DistributionChannel":
            marks = {"preview", "test"}
        elif name == "Status":  # Perhaps the user's own column, where 1 means something else.
            marks = _STATUSES
        else:
            continue
        trial |= frame[name].isin([v for v in frame[name].dropna().unique() if key(v) in marks])
    if trial.all() and len(frame):
        frame.attrs["reading"].append("Every row is a preview or test of the survey.")
    elif trial.any():
        frame = frame[~trial].reset_index(drop=True)
        frame.attrs["reading"].append(f"Previews and tests were left out: {trial.sum():,}.")
    return frame
