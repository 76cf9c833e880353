"""What the user asked for, checked and parsed but not yet applied to any data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, get_args

from cutpoints.choices import Form, Spacing, VignetteScale
from cutpoints.data.formula import (
    GroupTerm,
    ModelFormula,
    Terms,
    parse_model,
    parse_terms,
    parse_thresholds,
)
from cutpoints.data.view.subset import subset_name
from cutpoints.errors import ModelError, check_choice, listing, suggestion
from cutpoints.likelihood.links import LINKS

FORMS, SPACINGS, VIGNETTE_SCALES = map(get_args, (Form, Spacing, VignetteScale))
_CHOICES = {"link": LINKS, "form": FORMS, "spacing": SPACINGS, "vignette_scale": VIGNETTE_SCALES}
_DESIGN = ("weights", "cluster", "strata", "fpc")
_COLUMNS = ("offset", "counts", *_DESIGN, "imputation")
RESPONDENT_EFFECT = GroupTerm((), True, ())
PERSON_SHIFT = GroupTerm((), True, (), in_cuts=True)


class Question(NamedTuple):
    """A column of answers, and its place in the model."""

    role: Literal["self", "item", "vignette"]  # an item is a self-assessment with a loading
    cuts_of: str  # the question whose levels and cut points it uses
    upper: str | None = None  # the column of upper ends, if its answers are ranges


class Call(NamedTuple):
    """The public class that was called, and the options given to it other than defaults."""

    model: str
    options: Mapping[str, Any]


@dataclass(frozen=True)
class ModelSpec:
    """A model as plain data. The fields after `random` are the one list of a model's options.

    `questions` has the self-assessments first. Among the `random` terms, those with no grouping
    factors are each respondent's own, and come first.
    """

    formula: str
    questions: Mapping[str, Question]
    mean: Terms
    call: Call | None = field(default=None, compare=False)
    random: tuple[GroupTerm, ...] = ()
    thresholds: Terms = ()
    first_cut: Terms = ()  # those of the thresholds that leave the gaps alone
    vignette_means: Mapping[str, Terms] = field(default_factory=dict)
    scale: Terms = ()
    link: str = "logit"
    form: str = "exponential"
    spacing: str = "flexible"
    vignette_scale: str = "common"
    reverse: tuple[str, ...] = ()
    levels: Any = None
    missing: Any = None
    subset: Any = field(default=None, compare=False)
    labels: Any = field(default=None, compare=False)
    offset: str | None = None
    counts: str | None = None
    weights: str | None = None
    cluster: str | None = None
    strata: str | None = None
    fpc: str | None = None
    replicates: Any = None
    imputation: str | None = None

    def __post_init__(self) -> None:
        for option, choices in _CHOICES.items():
            check_choice(option, getattr(self, option), choices)
        for option in _COLUMNS:
            if not isinstance(getattr(self, option), str | None):
                raise ModelError(
                    f"{option}= takes the name of a column. Add the values to the data."
                )
        if self.highest and self.vignettes:
            raise ModelError("Answers given as between(low, high) cannot be used with vignettes.")
        if self.items:
            self._check_items()
        if self.groups and (more := [role for role in self.design if role != "weights"]):
            raise ModelError(
                "Of a survey design, group effects can take only the weights, and errors are then "
                f"clustered on the groups. Leave out {more[0]}=, or the group effects."
            )
        if self.groups and self.weights and len(self.groups) < len(self.random):
            raise ModelError(
                "Sampling weights cannot serve both group effects and a respondent's own effect. "
                "Drop one of the two, and name any groups as clusters (cluster=)."
            )

    def _check_items(self) -> None:
        check_choice("link", self.link, ("logit", "probit"))
        if len(self.items) < 3:
            raise ModelError(
                f"A trait needs at least three items, and the formula has {listing(self.items)}. "
                "Add more, or fit each alone with Ordinal."
            )
        if self.random:
            raise ModelError(
                "A graded model takes no group effects. Name the groups as clusters (cluster=), or "
                "add them as a predictor."
            )
        if strangers := [name for name in self.reverse if name not in self.items]:
            raise ModelError(
                f"reverse= names {listing(strangers)}, but the items are {listing(self.items)}."
            )

    @classmethod
    def of_question(
        cls, name: str, mean: Terms, upper: str | None = None, **options: Any
    ) -> "ModelSpec":
        """Specify a model of one question with no formula, for data that come as arrays."""
        return cls("", {name: Question("self", name, upper)}, mean, **options)

    @classmethod
    def parse(
        cls,
        formula: str,
        *,
        thresholds: str | None = None,
        scale: str | None = None,
        vignettes: Sequence[str] | None = None,
        items: bool = False,
        person_shift: bool = False,
        first_cut: str | None = None,
        vignette_means: Mapping[str, str] | None = None,
        **options: Any,
    ) -> "ModelSpec":
        """Parse the formulas. With vignettes, the thresholds default to the mean's terms."""
        if isinstance(thresholds, str) and thresholds in SPACINGS:
            raise ModelError(
                f"thresholds= takes a formula, like '~ country'. For {thresholds} cut points "
                f"use spacing='{thresholds}'."
            )
        if isinstance(options.get("levels"), str):
            raise ModelError("levels= takes a list of the answers, from lowest to highest.")
        parsed = parse_model(formula)
        if isinstance(options.get("levels"), Mapping):
            options["levels"] = _by_answer(options["levels"], parsed.answers)
        if items:
            questions = {name: Question("item", name) for name in parsed.answers}
            return cls(formula, questions, parsed.terms, random=parsed.groups, **options)
        questions = _questions(parsed.answers, parsed.highest, vignettes)
        if not isinstance(person_shift, bool):
            raise ModelError(f"person_shift={person_shift!r} must be True or False.")
        cut_terms, cut_groups = _thresholds(thresholds, parsed, bool(vignettes))
        own = (RESPONDENT_EFFECT,) * (len(parsed.answers) > 1) + (PERSON_SHIFT,) * person_shift
        shifting = () if first_cut is None else parse_terms(first_cut, "first_cut")
        spec = cls(
            formula,
            questions,
            parsed.terms,
            random=own + parsed.groups + cut_groups,
            thresholds=cut_terms,
            scale=() if scale is None else parse_terms(scale, "scale"),
            first_cut=shifting,
            vignette_means=_vignette_means(vignette_means, vignettes or ()),
            **options,
        )
        if thresholds is not None and (twice := [t for t in shifting if t in spec.thresholds]):
            raise ModelError(
                f"{listing(twice)} is in both thresholds= and first_cut=. Keep it in the first to "
                "move each cut point in its own way, or in the second to move them all alike."
            )
        return replace(spec, thresholds=tuple(dict.fromkeys(spec.thresholds + shifting)))

    @property
    def answers(self) -> tuple[str, ...]:
        """The self-assessments."""
        return tuple(name for name, each in self.questions.items() if each.role != "vignette")

    @property
    def items(self) -> tuple[str, ...]:
        """The questions of a graded model, which load on one trait."""
        return tuple(name for name, each in self.questions.items() if each.role == "item")

    @property
    def vignettes(self) -> tuple[str, ...]:
        """The questions about described people."""
        return tuple(name for name, each in self.questions.items() if each.role == "vignette")

    @property
    def vignette_terms(self) -> dict[str, Terms]:
        """The terms of each vignette's level: none for one that is the same for everyone."""
        return {name: self.vignette_means.get(name, ()) for name in self.vignettes}

    @property
    def answer(self) -> str:
        """The first self-assessment, which analyses are of unless another question is named."""
        return next(iter(self.questions))

    @property
    def highest(self) -> str | None:
        """The column of the answer's upper ends, if it is a range."""
        return self.questions[self.answer].upper

    @property
    def groups(self) -> tuple[GroupTerm, ...]:
        """The random terms of groups that columns define."""
        return tuple(term for term in self.random if term.factors)

    @property
    def cut_groups(self) -> tuple[GroupTerm, ...]:
        """Those of them that shift the cut points."""
        return tuple(term for term in self.groups if term.in_cuts)

    @property
    def cut_terms(self) -> Terms:
        """The threshold covariates, and the slopes of the group effects in the cut points."""
        return self.thresholds + tuple(term for group in self.cut_groups for term in group.slopes)

    @property
    def person_shift(self) -> bool:
        """Whether each respondent has a shift of all their cut points."""
        return PERSON_SHIFT in self.random

    @property
    def multilevel(self) -> bool:
        """Whether the likelihood is an integral over random effects."""
        return bool(self.random)

    @property
    def design(self) -> dict[str, Any]:
        """The survey design's columns by role. With any, errors and tests are design-based."""
        roles = (*_DESIGN, "replicates")
        return {role: name for role in roles if (name := getattr(self, role)) is not None}

    @property
    def sampling(self) -> dict[str, Any]:
        """The columns that say how the rows were drawn: the design's, and any counts."""
        return ({} if self.counts is None else {"counts": self.counts}) | self.design

    @property
    def options(self) -> list[str]:
        """What sets the model apart besides its formula and link, in words."""
        parts = [f"{', '.join(self.reverse)} reversed"] if self.reverse else []
        if self.vignettes:
            parts.append(f"vignettes {', '.join(self.vignettes)} ({self.vignette_scale} scale)")
        if terms := " + ".join(map(str, self.thresholds + self.cut_groups)):
            parts.append(f"{self.form} " * bool(self.thresholds) + f"thresholds ~ {terms}")
        if self.person_shift:
            parts.append("a shift of each person's cut points")
        if self.first_cut:
            parts.append(f"{' + '.join(map(str, self.first_cut))} moving all cut points alike")
        for name, own in self.vignette_terms.items():
            parts += [f"level of {name} ~ {' + '.join(map(str, own))}"] * bool(own)
        if self.scale:
            parts.append(f"scale ~ {' + '.join(map(str, self.scale))}")
        if self.spacing != "flexible":
            parts.append(f"{self.spacing} cut points")
        if self.subset is not None:
            parts.append(subset_name(self.subset))
        named = {role: name for role in (*_COLUMNS, "replicates") if (name := getattr(self, role))}
        if self.groups and self.weights:
            named["weights"] += ", scaled within groups, on which errors are clustered"
        return parts + [f"{role} {name}" for role, name in named.items()]

    def only(self, *names: str) -> dict[str, Question]:
        """Return some of the questions, for a smaller model."""
        return {name: self.questions[name] for name in names}

    def sharing(self, answer: str) -> list[str]:
        """Return the questions that use a self-assessment's levels and cut points."""
        return [name for name, each in self.questions.items() if each.cuts_of == answer]

    def levels_of(self, answer: str) -> Any:
        """Return the declared levels of a self-assessment, if any."""
        return self.levels.get(answer) if isinstance(self.levels, Mapping) else self.levels


def _thresholds(
    text: str | None, formula: ModelFormula, anchored: bool
) -> tuple[Terms, tuple[GroupTerm, ...]]:
    """Return the terms and group effects of the cut points."""
    if text is None:
        shifts = tuple(replace(group, in_cuts=True) for group in formula.groups)
        return (formula.terms, shifts) if anchored else ((), ())
    terms, groups = parse_thresholds(text)
    if groups and not anchored:
        raise ModelError(
            f"Without vignettes, {listing(map(str, groups))} in thresholds= is not identified: "
            "raising every cut point is the same as lowering the mean. Put it in the formula, "
            "or use Chopit."
        )
    return terms, groups


def _questions(
    answers: tuple[str, ...], upper: str | None, vignettes: Sequence[str] | None
) -> dict[str, Question]:
    """Give each self-assessment its own cut points, and the vignettes those of the first."""
    if vignettes is None:
        if len(answers) > 1:
            raise ModelError(
                f"The formula has several answers ({listing(answers)}). Fit each alone; or, if "
                "they measure one trait, use Graded; or, with vignettes, use Chopit."
            )
        return {answers[0]: Question("self", answers[0], upper)}
    if not (names := tuple(vignettes)):
        raise ModelError("vignettes= names no column. Name one or more, or use Ordinal.")
    questions = {name: Question("self", name, upper) for name in answers}
    questions |= dict.fromkeys(names, Question("vignette", answers[0]))
    if len(questions) < len(answers + names):
        raise ModelError(f"The questions {listing(answers + names)} name a column twice.")
    return questions


def _vignette_means(given: Mapping[str, str] | None, vignettes: Sequence[str]) -> dict[str, Terms]:
    if not isinstance(given, Mapping | None):
        raise ModelError(
            "vignette_means= takes a formula for each of some vignettes, like "
            f"{{{vignettes[0]!r}: '~ country'}}."
        )
    for name in given or ():
        if name not in vignettes:
            raise ModelError(
                f"vignette_means= names '{name}', which is not among the vignettes. "
                f"{suggestion(name, vignettes)}"
            )
    return {name: parse_terms(text, "vignette_means") for name, text in (given or {}).items()}


def _by_answer(levels: Mapping, answers: tuple[str, ...]) -> dict[str, Any]:
    """Key a mapping of levels by the formula's own spelling of each answer column."""
    spelling = {name.casefold(): name for name in answers}
    names = [name if name in answers else spelling.get(str(name).casefold()) for name in levels]
    if strangers := [given for given, name in zip(levels, names, strict=True) if name is None]:
        raise ModelError(
            f"The levels are given for {listing(strangers)}, but the formula's answers are "
            f"{listing(answers)}. Give a list from lowest to highest, or one for each of those."
        )
    return dict(zip(map(str, names), levels.values(), strict=True))
