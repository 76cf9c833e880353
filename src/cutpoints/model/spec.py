"""What the user asked for, checked and parsed but not yet applied to any data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cutpoints.data.formula import GroupTerm, Terms, parse_model, parse_terms
from cutpoints.errors import ModelError, check_choice, listing
from cutpoints.likelihood.links import LINKS

FORMS = ("exponential", "linear", "amended")
SPACINGS = ("flexible", "equidistant", "symmetric")
VIGNETTE_SCALES = ("common", "each", "fixed")
_ROLES = ("offset", "counts", "weights", "cluster", "strata", "fpc")


@dataclass(frozen=True)
class ModelSpec:
    """The equations of a model and the columns that they use."""

    formula: str
    answers: tuple[str, ...]
    mean: Terms
    highest: str | None = None
    groups: tuple[GroupTerm, ...] = ()
    thresholds: Terms = ()
    scale: Terms = ()
    vignettes: tuple[str, ...] = ()
    link: str = "logit"
    form: str = "exponential"
    spacing: str = "flexible"
    vignette_scale: str = "common"
    levels: Any = None
    missing: Any = None
    offset: str | None = None
    counts: str | None = None
    weights: str | None = None
    cluster: str | None = None
    strata: str | None = None
    fpc: str | None = None
    shared_effect: bool = True  # False leaves the respondent effect out, to test it.

    def __post_init__(self) -> None:
        check_choice("link", self.link, LINKS)
        check_choice("form", self.form, FORMS)
        check_choice("spacing", self.spacing, SPACINGS)
        check_choice("vignette_scale", self.vignette_scale, VIGNETTE_SCALES)
        for option in _ROLES:
            if not isinstance(getattr(self, option), str | None):
                raise ModelError(
                    f"{option}= takes the name of a column. Add the values to the data."
                )
        if len(set(self.questions)) < len(self.questions):
            raise ModelError(f"The questions {listing(self.questions)} name a column twice.")
        if len(self.answers) > 1 and not self.vignettes:
            raise ModelError(
                f"The formula has several answers ({listing(self.answers)}). Fit each alone; or "
                "stack them in one column and add (1 | respondent); or, with vignettes, use Chopit."
            )
        if self.highest and self.vignettes:
            raise ModelError("Answers given as between(low, high) cannot be used with vignettes.")
        if self.groups and self.is_survey:
            raise ModelError(
                "Group effects cannot be combined with a survey design, because each level would "
                "need its own weights. Drop the group effects and name the groups as clusters "
                "(cluster=), or drop the design."
            )

    @classmethod
    def parse(
        cls,
        formula: str,
        *,
        thresholds: str | None = None,
        scale: str | None = None,
        vignettes: Sequence[str] | str | None = None,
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
        names = (
            (vignettes,)
            if isinstance(vignettes, str)
            else ()
            if vignettes is None
            else tuple(vignettes)
        )
        if vignettes is not None and not names:
            raise ModelError("vignettes= names no column. Name one or more, or use Ordinal.")
        default = parsed.terms if names else ()
        return cls(
            formula,
            parsed.answers,
            parsed.terms,
            parsed.highest,
            parsed.groups,
            default if thresholds is None else parse_terms(thresholds, "thresholds"),
            () if scale is None else parse_terms(scale, "scale"),
            names,
            **options,
        )

    @property
    def questions(self) -> tuple[str, ...]:
        """The self-assessments, then the vignettes."""
        return self.answers + self.vignettes

    @property
    def multilevel(self) -> bool:
        """Whether there are group effects, or a respondent effect that several answers share."""
        return bool(self.groups) or self.has_respondent_effect

    @property
    def has_respondent_effect(self) -> bool:
        """Whether several self-assessments share an effect."""
        return len(self.answers) > 1 and self.shared_effect

    @property
    def is_survey(self) -> bool:
        """Whether errors and tests must be design-based."""
        return any((self.weights, self.cluster, self.strata, self.fpc))

    @property
    def options(self) -> list[str]:
        """What sets the model apart besides its formula and link, in words."""
        parts = []
        if self.vignettes:
            parts.append(f"vignettes {', '.join(self.vignettes)} ({self.vignette_scale} scale)")
        if self.thresholds:
            parts.append(f"{self.form} thresholds ~ {' + '.join(map(str, self.thresholds))}")
        if self.scale:
            parts.append(f"scale ~ {' + '.join(map(str, self.scale))}")
        if self.spacing != "flexible":
            parts.append(f"{self.spacing} cut points")
        return parts + [f"{role} {name}" for role in _ROLES if (name := getattr(self, role))]

    def scale_of(self, question: str) -> str:
        """Return the self-assessment whose levels and cut points a question uses."""
        return question if question in self.answers else self.answers[0]

    def levels_of(self, answer: str) -> Any:
        """Return the declared levels of a self-assessment, if any."""
        return self.levels.get(answer) if isinstance(self.levels, Mapping) else self.levels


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
