"""What a reader is shown for a column, a level, a term or a parameter."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from cutpoints.data.frames import column, column_name, question_text
from cutpoints.data.view.selecting import select_columns
from cutpoints.errors import ModelError, listing
from cutpoints.values import labels
from cutpoints.values.labels import Key

_EXAMPLE = "labels={'Q1': 'Department', 'china': {0: 'Mexico', 1: 'China'}}"


def with_labels(frame: pd.DataFrame, given: Any) -> pd.DataFrame:
    """Return the same table with the user's labels in place of its file's.

    A column or pattern maps to its label, to a mapping from codes to theirs, or to a pair of both.
    """
    if given is None:
        return frame
    if not isinstance(given, Mapping):
        raise ModelError(f"The labels must be given by column, as in {_EXAMPLE}.")
    own = frame.attrs.get("labels")
    texts = dict(own) if isinstance(own, Mapping) else {}
    codes = dict(frame.attrs.get("code_labels", {}))
    for pattern, entry in given.items():
        for series in (column(frame, name) for name in select_columns(frame, [pattern])):
            for part in entry if isinstance(entry, tuple) else [entry]:
                if isinstance(part, str):
                    texts[series.name] = labels.tidy(part)
                elif isinstance(part, Mapping):
                    codes[series.name] = _code_labels(series, part)
                else:
                    raise ModelError(
                        f"The label of '{pattern}' must be text, or text for each code, as in "
                        f"{_EXAMPLE}."
                    )
    frame = frame.copy(deep=False)
    frame.attrs = {**frame.attrs, "labels": texts, "code_labels": codes}
    return frame


def _code_labels(series: pd.Series, given: Mapping) -> dict[Key, str]:
    texts = {labels.key(code): labels.tidy(str(text)) for code, text in given.items()}
    if len(set(texts.values())) < len(texts):
        raise ModelError(
            f"Two codes of '{series.name}' have the same label in {listing(texts.values(), 12)}. "
            "Labels are only shown: to merge codes, recode the column."
        )
    behind = {"false": 0.0, "true": 1.0} | labels.value_codes(series)
    return {key: texts[code] for key, code in behind.items() if code in texts} | texts


@dataclass(frozen=True)
class Labels:
    """The labels of some columns, and of their codes. Whatever has none is shown as it is."""

    columns: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, Mapping[Key, str]] = field(default_factory=dict)
    answer: str = ""  # the column whose levels a model's tables list

    @classmethod
    def of(cls, frame: pd.DataFrame, names: Any, answer: str = "") -> Self:
        """Read the labels that a table has for some columns, under the spellings in `names`."""
        coded = frame.attrs.get("code_labels", {})
        if not (coded or frame.attrs.get("labels")):
            return cls()
        return cls(
            {name: text for name in names if (text := question_text(frame, name)) != name},
            {name: coded[own] for name in names if (own := column_name(frame, name)) in coded},
            answer,
        )

    def __bool__(self) -> bool:
        return bool(self.columns or self.codes)

    def column(self, name: Any) -> Any:
        """Return a column's label, with its name if another has the same."""
        text = self.columns.get(name, name)
        return f"{text} ({name})" if list(self.columns.values()).count(text) > 1 else text

    def level(self, name: Any, value: Any) -> Any:
        """Return the label of one of a column's values, which may be written as "wave 2"."""
        if name not in self.codes:
            return value
        return self.codes[name].get(labels.key(str(value).removeprefix(f"{name} ")), value)
