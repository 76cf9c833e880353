"""What a reader is shown for a column, a level, a term or a parameter."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import pandas as pd

from cutpoints.data.frames import column, column_name, question_text
from cutpoints.data.view.selecting import select_columns
from cutpoints.display import Block, Heading, Printable
from cutpoints.errors import ModelError, listing
from cutpoints.values import labels
from cutpoints.values.labels import Key

T = TypeVar("T")

_EXAMPLE = "labels={'Q1': 'Department', 'china': {0: 'Mexico', 1: 'China'}}"
_LONGEST_BRIEF = 40
_CUT = re.compile(r"(?<![^\[])([^|:\[\]]+)\|([^|\[\]]+)(?![^\]])")
_ADVICE = re.compile(r"\w=|\(\)|~")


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
            for part in entry if _is_pair(entry) else [entry]:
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


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, tuple | list) and len(entry) == 2 and isinstance(entry[1], Mapping)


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
    """The one place where names become what a reader is shown. What has no label stays as it is.

    Attributes
    ----------
    columns, codes
        The labels of columns, and of their codes.
    names
        The columns that terms may be made of, with or without a label.
    question, levels, by
        The column of answers and its levels, and the grouping columns, of what is being shown.
    compared
        The column whose levels are taken two at a time.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, Mapping[Key, str]] = field(default_factory=dict)
    names: tuple[str, ...] = ()
    question: str = ""
    levels: tuple = ()
    by: tuple[str, ...] = ()
    compared: str = ""

    @classmethod
    def of(cls, frame: pd.DataFrame, names: Sequence[str], **context: Any) -> Self:
        """Read the labels that a table has for some columns, under the spellings in `names`."""
        coded = frame.attrs.get("code_labels", {})
        if not (coded or frame.attrs.get("labels")):
            return cls()
        return cls(
            {name: text for name in names if (text := question_text(frame, name)) != str(name)},
            {name: coded[own] for name in names if (own := column_name(frame, name)) in coded},
            tuple(map(str, names)),
            **context,
        )

    def __bool__(self) -> bool:
        return bool(self.columns or self.codes)

    def column(self, name: Any) -> Any:
        """Return a column's label, with its name if another has the same."""
        if (text := self.columns.get(name)) is None:
            return name
        return f"{text} ({name})" if list(self.columns.values()).count(text) > 1 else text

    def brief(self, name: Any) -> Any:
        """Return a label that fits a table. A battery's items often differ only at the end."""
        if len(text := self.columns.get(name, "")) <= _LONGEST_BRIEF:
            return self.column(name)
        half = _LONGEST_BRIEF // 2
        return f"{text[:half].rsplit(' ', 1)[0]} … {text[-half:].split(' ', 1)[-1]} ({name})"

    def level(self, name: Any, value: Any) -> Any:
        """Return the label of one of a column's values, which may be written as "wave 2"."""
        bare = str(value).removeprefix(f"{name} ")
        if (text := self.codes.get(name, {}).get(labels.key(bare))) is not None:
            return text
        return value if bare == str(value) else f"{self.brief(name)} {bare}"

    def answer(self, value: Any) -> Any:
        """Return the label of an answer."""
        return self.level(self.question, value)

    def group(self, text: Any) -> Any:
        """Return the label of a group, which has a value for each of `by`."""
        parts = [text] if len(self.by) == 1 else str(text).split(", ")
        if not self or len(parts) != len(self.by):
            return text
        return ", ".join(map(str, map(self.level, self.by, parts)))

    def term(self, text: Any) -> Any:
        """Return the label of a term or parameter, or of any other heading of a row or panel.

        Examples
        --------
        >>> shown = Labels({"q7": "Team"}, {"q7": {2.0: "Sales"}}, ("q7", "age"))
        >>> shown.term("C(q7)[T.2]:age")
        'Team: Sales × age'
        """
        if not (self and isinstance(text, str)):
            return text
        if (unit := text.removesuffix(" (% points)")) != text:
            return f"{self.answer(unit)} (% points)"
        pieces = list(self._piece.finditer(text))
        if " " in re.sub(r"\(.*\)|\[.*\]", "", self._piece.sub("", text)) and "|" not in text:
            return self.prose(text)
        if not any(self._name(each) in {*self.columns, *self.codes} for each in pieces):
            return self._cuts(text)
        shown, end = "", 0
        for piece in pieces:
            between = text[end : piece.start()]
            shown += " × " if end and between == ":" else self._cuts(between)
            name, end = self._name(piece), piece.end()
            shown += self.brief(name)
            if piece["level"] is not None:
                shown += f"{':' * (shown[-1] not in ':?')} {self.level(name, piece['level'])}"
            elif piece["name"]:
                shown += self.direction(name)
        return shown + text[end:]

    def prose(self, text: str) -> str:
        """Label the names in a sentence, unless it spells out something to type."""
        if not self or _ADVICE.search(text):
            return text
        return self._mention.sub(self._mentioned, text)

    def block(self, block: Block) -> Block:
        """Return a heading, paragraph or table as it is shown."""
        if not self:
            return block
        if isinstance(block, pd.DataFrame):
            return block.set_axis(self._axis(block.index)).set_axis(self._top(block), axis=1)
        if isinstance(block, Heading):
            return Heading(self.prose(block.text))
        return self.prose(block) if isinstance(block, str) else block

    def _top(self, table: pd.DataFrame) -> pd.Index:
        heads, count = list(table.columns), len(self.levels)
        # Answers that head columns come first and in order; ranks are numbers too, but no answers.
        if (
            list(map(str, heads[:count])) == list(map(str, self.levels))
            and table.columns.name != "rank"
        ):
            heads[:count] = map(self.answer, self.levels)
        elif set(heads) <= set(self.names):
            heads = list(map(self.brief, heads))
        return pd.Index(heads, dtype=object)

    def _axis(self, index: pd.Index) -> pd.Index:
        shown = []
        for values in map(index.get_level_values, range(index.nlevels)):
            name = values.name
            label: Callable[[Any], Any] = self.term
            if name in ("answer", "observed") or (name is None and tuple(values) == self.levels):
                label = self.answer
            elif name == "group" or (self.by and name == ", ".join(map(str, self.by))):
                label = self.group
            elif self.compared and name in ("first", "second"):
                label = replace(self, by=(self.compared,)).group
            elif name in self.names:
                label = replace(self, by=(name,)).group
            title = name if label == self.answer else self.brief(name)
            shown.append(pd.Index(list(map(label, values)), object, name=title))
        return shown[0] if len(shown) == 1 else pd.MultiIndex.from_arrays(shown)

    def direction(self, name: str) -> str:
        """Return what follows a number with two labelled codes, to say which way its slope runs."""
        codes = self.codes.get(name, {}).items()
        key = [f"{code:g} = {text}" for code, text in codes if isinstance(code, float)]
        return f" ({', '.join(key)})" if len(key) == 2 else ""

    def _cuts(self, text: str) -> str:
        return _CUT.sub(lambda cut: f"{self.answer(cut[1])}|{self.answer(cut[2])}", text)

    @cached_property
    def _any_name(self) -> str:
        return "|".join(map(re.escape, sorted(self.names, key=len, reverse=True)))

    @cached_property
    def _piece(self) -> re.Pattern[str]:
        """One factor of a term: `x`, `x[T.a]` or `C(x, ...)[T.a]`."""
        names = self._any_name
        return re.compile(
            rf"(?<![\w.|])(?:C\(`?(?P<wrapped>{names})`?(?:,[^\[]*)?\)|`?(?P<name>{names})`?)"
            r"(?:\[(?:T\.)?(?P<level>.*?)\](?=[:)]|$))?(?![\w.(|])"
        )

    @staticmethod
    def _name(piece: re.Match[str]) -> str:
        return piece["wrapped"] or piece["name"]

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        """A name where a sentence marks it as one: in quotes, with a value, or as an object."""
        names, value = self._any_name, r"[^\s,;]*[^\s,;.:]"
        return re.compile(
            rf"(?<!\w)'(?P<quoted>[^']+)'(?!\w)|(?<![\w'])(?P<name>{names})"
            rf"(?: = (?P<value>{value})| from (?P<start>{value}) to (?P<end>{value})"
            r"| (?P<code>-?\d+)(?![\w%]|\.\d))"
            rf"|(?P<lead>\b(?:of|on|in|to|by|with|against) )(?P<object>{names})"
            r"(?=$|[,.:](?!\w)| \(| (?:among|has|in)\b)"
            rf"|(?<![\w(])(?=[^\W\d]\w*[\d_])(?P<bare>{names})(?!\w)"  # Q3_1 is no English word.
        )

    def _mentioned(self, found: re.Match[str]) -> str:
        if found["quoted"] in self.names:
            return f"'{self.brief(found['quoted'])}'"
        if quoted := found["quoted"]:
            whole = self._piece.match(quoted) or "[" in quoted
            if " " in quoted and "[" not in quoted:
                return f"'{self.prose(quoted)}'"
            return f"'{self.term(quoted) if whole else quoted}'"
        if name := found["object"] or found["bare"]:
            return (found["lead"] or "") + self.brief(name)
        name, brief = found["name"], self.brief(found["name"])
        if found["value"]:
            return f"{brief} = {self.level(name, found['value'])}"
        if found["start"]:
            start, end = (self.level(name, found[part]) for part in ("start", "end"))
            return f"{brief} from {start} to {end}"
        return self.level(name, found[0])


def labelled(made: T, chosen: Labels) -> T:
    """Have a result print with these labels. Its numbers keep their names."""
    if chosen and isinstance(made, Printable):
        object.__setattr__(made, "_labelled", chosen.block)  # Results are frozen.
    return made


_in_use: ContextVar[Labels] = ContextVar("labels")


def shown() -> Labels:
    """Return the labels of the model whose picture or report is being made."""
    return _in_use.get(Labels())


@contextmanager
def showing(chosen: Labels) -> Iterator[None]:
    """Have pictures use these labels, though they are given only tables."""
    token = _in_use.set(chosen)
    try:
        yield
    finally:
        _in_use.reset(token)
