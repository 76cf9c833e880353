"""The pieces of a report, and how each becomes HTML."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from cutpoints.data.view.labelling import shown
from cutpoints.display import Block, Heading, as_html
from cutpoints.errors import CutpointsError
from cutpoints.plot.drawing import canvas
from cutpoints.report.sentences import Span, percents

_TAG = re.compile(r"<[^>]+>")
_REFERENCE = re.compile(r'(href="#|url\(#)([\w-]+)')
_ID = re.compile(r' id="([^"]*)"')
_PIXELS_PER_POINT = 4 / 3


@dataclass(frozen=True)
class Picture:
    """A drawing, with a name for those who cannot see it and advice on reading it."""

    name: str
    caption: str
    svg: str

    @property
    def width(self) -> int:
        """The CSS pixels across at which its text has the size it was drawn in."""
        found = re.search(r'width="([\d.]+)pt"', self.svg)
        assert found is not None
        return round(float(found[1]) * _PIXELS_PER_POINT)

    def inline(self, prefix: str) -> str:
        """Return the SVG with ids of its own. Only tags change, so labels stay as typed."""
        used = {name for tag in _TAG.findall(self.svg) for _, name in _REFERENCE.findall(tag)}

        def renamed(tag: re.Match[str]) -> str:
            text = _ID.sub(lambda own: f' id="{prefix}{own[1]}"' * (own[1] in used), tag[0])
            return _REFERENCE.sub(rf"\g<1>{prefix}\2", text)

        return _TAG.sub(renamed, self.svg)


class Bar(NamedTuple):
    """A share with its interval. `kind` tells apart several bars of one label."""

    label: str
    share: float
    low: float
    high: float
    kind: str = ""


@dataclass(frozen=True)
class Bars:
    """A picture of shares in plain HTML, which reflows on a phone and costs nothing to draw."""

    name: str
    topic: str
    caption: str
    bars: list[Bar]

    @property
    def figures(self) -> list[str]:
        """Each bar's share, written."""
        return percents(*(bar.share for bar in self.bars))


@dataclass(frozen=True)
class Finding:
    """What a predictor shows. `moved` is how far adjusting for reporting style moves its gap."""

    name: str
    topic: str
    text: str
    gap: Span
    picture: Bars | None = None
    moved: float = 0

    @property
    def size(self) -> float:
        """How much it matters. A clear gap counts by its near end, or small groups would lead."""
        if not self.gap.is_known:
            return 0
        return (
            min(map(abs, self.gap)) if self.gap.is_clear else abs(self.gap.estimate)
        ) + self.moved


@dataclass(frozen=True)
class Omitted:
    """A line that says what is not shown, and why."""

    text: str


@dataclass(frozen=True)
class Code:
    """Something to type."""

    text: str


@dataclass(frozen=True)
class Verdict:
    """The outcome of a check. `worry` says in plain words what a failure means for the reader."""

    question: str
    outcome: Literal["passed", "failed", "not checked"]
    worry: str = ""


Part: TypeAlias = Block | Picture | Bars | Omitted | Code | Verdict


@dataclass
class Section:
    """A chapter of the report, with what it adds to the opening: sentences, and predictors."""

    title: str
    parts: list[Part] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    compared: list[Finding] = field(default_factory=list)

    @property
    def anchor(self) -> str:
        """The id that links point to."""
        return self.title.lower().replace(" ", "-")

    @property
    def verdicts(self) -> list[Verdict]:
        """The outcome of each of its checks."""
        return [part for part in self.parts if isinstance(part, Verdict)]

    def add(self, name: str, make: Callable[..., Iterable[Part]], *arguments: Any) -> None:
        """Add what `make` gives, or else the reason for which an analysis refused."""
        try:
            self.parts += list(make(*arguments))
        except CutpointsError as refusal:
            self.parts.append(Omitted(f"{name}: not shown. {refusal}"))

    def check(self, name: str, question: str, make: Callable, *arguments: Any) -> None:
        """Add a check that answers `question`. One that was refused must not pass unseen."""
        start = len(self.parts)
        self.add(name, make, *arguments, question)
        if any(isinstance(part, Omitted) for part in self.parts[start:]):
            self.parts.insert(start, Verdict(question, "not checked"))

    def draw(self, name: str, caption: str, plot: Callable, *given: Any, **options: Any) -> None:
        """Add a picture, or else the reason for which there is none."""
        self.add(name, lambda: [picture(name, caption, plot, *given, **options)])

    def labelled(self) -> "Section":
        """Return the section with labels in place of names."""
        labels = shown()
        parts = [labels.block(x) if isinstance(x, Block) else x for x in self.parts]
        return replace(self, parts=parts, findings=list(map(labels.prose, self.findings)))

    def begin(self, heading: str, *paragraphs: str) -> None:
        """Start a topic."""
        self.parts += [Heading(heading), *paragraphs]


def picture(name: str, caption: str, plot: Callable, *given: Any, **options: Any) -> Picture:
    """Draw one of the library's pictures for the page."""
    svg = canvas.as_svg(canvas.figure_of(plot, *given, **options))
    return Picture(shown().prose(name), shown().prose(caption), svg)


def narrow(plot: Callable) -> Callable:
    """Return a picture of bars drawn at a width that a phone can show whole."""
    return lambda *given, **options: plot(*given, ax=canvas.offscreen_axes((6, 4)), **options)


def block_html(block: Block) -> str:
    """Return a heading, paragraph or table with its text escaped."""
    # A table wider than the screen scrolls, which a keyboard can do only if it takes focus.
    return as_html([block]).replace('<div class="table">', '<div class="table" tabindex="0">')


def untitled(blocks: Iterable[Block]) -> list[Block]:
    """Return an analysis's blocks without its first heading."""
    return list(blocks)[1:]
