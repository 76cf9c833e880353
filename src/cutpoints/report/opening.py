"""The first screen: one picture, a few findings, and what a reader must bear in mind."""

import re
from collections.abc import Iterator

import numpy as np

from cutpoints.api import summary
from cutpoints.estimates.draws import Draws
from cutpoints.report.fitted import FittedModel
from cutpoints.report.parts import Finding
from cutpoints.report.sentences import series, shortened

MOST_FINDINGS = 5
_MOST_NAMED, _MOST_NOTES = 4, 3
_FOR_ANALYSTS = re.compile(r"\w=|\w\(\)|~|\[T\.|(?<![\w-])--\w")
_SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z'])")


def in_order(fitted: FittedModel, findings: list[Finding]) -> list[Finding]:
    """Put first the user's predictor, and then the clear gaps from the largest down."""
    return sorted(
        findings, key=lambda each: (each.name != fitted.focus, not each.gap.is_clear, -each.size)
    )


def headlines(
    fitted: FittedModel, findings: list[Finding], remarks: list[str]
) -> list[tuple[str, str]]:
    """Return each topic with its sentence. `remarks` take any room that the predictors leave."""
    # A lone predictor is the one of interest, whatever it shows.
    own = [x for x in findings if x.gap.is_clear or x.name == fitted.focus or len(findings) == 1]
    unseen = len(fitted.predictors) - len(findings)
    is_all = len(own) == len(fitted.predictors) <= MOST_FINDINGS
    own = own[: MOST_FINDINGS if is_all else MOST_FINDINGS - 1]
    rest = [each for each in findings if each.name not in {x.name for x in own}]
    either = ", as answered or adjusted," * fitted.is_adjusted
    groups = {
        "There are smaller differences by {}.": [x for x in rest if x.gap.is_clear],
        f"There is no clear difference{either} by {{}}.": [
            x for x in rest if x.gap.is_known and not x.gap.is_clear
        ],
        "These data cannot put a reliable number on {}.": [x for x in rest if not x.gap.is_known],
    }
    shared = [
        words.format(series([_named(fitted, each) for each in named], _MOST_NAMED))
        for words, named in groups.items()
        if named
    ]
    if unseen:
        shared.append(f"Another {unseen:,} of the predictors are under Estimates.")
    others = filter(None, [" ".join(shared), *remarks])
    return [*((x.topic, x.text) for x in own), *(("", text) for text in others)][:MOST_FINDINGS]


def _named(fitted: FittedModel, finding: Finding) -> str:
    return f"“{finding.topic}”" + " (its commonest groups)" * fitted.is_crowded(finding.name)


def plain_notes(fitted: FittedModel, notes: list[str]) -> Iterator[str]:
    """Say what the notes found, and leave what to do about it to the analyst's fold."""
    estimate = fitted.estimate
    if estimate.caution:
        yield "The computation did not settle on an answer, so do not rely on these figures."
    if np.isinf(estimate.point.estimate).any():
        yield "Some groups never gave some of the answers, so not every gap has a number."
    said = [note for note in notes if note != estimate.caution and "Separation:" not in note]
    firsts = (fitted.problem.labels.prose(_SENTENCE_END.split(note)[0]) for note in said)
    plain = [text for text in firsts if not _FOR_ANALYSTS.search(text)][:_MOST_NOTES]
    yield from (shortened(text, 40) for text in plain)
    if more := len(said) - len(plain):
        yield f"Notes for the analyst, below, has {more} {'more ' * bool(plain)}to check."


def guide(fitted: FittedModel) -> str:
    """Say how the findings may be read."""
    spec, said = fitted.problem.spec, []
    if fitted.predictors:
        said.append("These are associations: they do not show that one thing causes another.")
        if not (fitted.is_short_scale or spec.items):
            said.append("Percentages are for people who are otherwise typical.")
        elif len(fitted.predictors) > 1:
            said.append("Each comparison holds the other predictors equal.")
        if any(len(term.factors) > 1 for term in spec.mean):
            said.append("The model lets a gap differ between people, and these are averages.")
        if names := [fitted.topic(x) for group in spec.groups for x in group.factors]:
            said.append(f"They are averaged over all groups of {series([*dict.fromkeys(names)])}.")
        if fitted.offers("adjusted_shares") and not fitted.is_adjusted:
            said.append("Percentages describe answers as given, reporting style included.")
        said.append(
            "A 95% interval holds the true value with 95% probability, if the model and its priors "
            "are right."
            if isinstance(fitted.estimate, Draws)
            else "A 95% interval is the range that fits the data well, if the model is right."
        )
        if any(len(fitted.compared(name)) > 2 for name in fitted.featured):
            said.append("A gap's interval allows for choosing two groups from several.")
        said.append("“No clear difference” does not mean that there is none.")
        if len(fitted.predictors) > MOST_FINDINGS:
            said.append("Among this many predictors, one can look clear by chance.")
    return " ".join([*said, f"Method: {summary.model_name(fitted.problem)}."])
