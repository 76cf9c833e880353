"""Normal priors that the user chooses, on parameters in the user's own units."""

from collections.abc import Mapping

import numpy as np

from cutpoints.errors import ModelError
from cutpoints.inference.priors import NormalPrior, PriorChoice
from cutpoints.likelihood.links import Array
from cutpoints.model.layout import ParameterLayout


def chosen_priors(layout: ParameterLayout, choice: PriorChoice) -> dict[int, NormalPrior]:
    """Return the prior of each reported parameter that the user's choice covers, by its place."""
    if choice is None:
        return {}
    if isinstance(choice, NormalPrior):
        chosen = dict.fromkeys(np.flatnonzero(layout.of_kind("coef")).tolist(), choice)
        if choice.cutpoints is None:
            return chosen
        rest = np.flatnonzero(layout.within("real")).tolist()
        return dict.fromkeys(rest, NormalPrior(choice.cutpoints)) | chosen
    if not isinstance(choice, Mapping) or not all(
        isinstance(name, str) and isinstance(prior, NormalPrior) for name, prior in choice.items()
    ):
        raise ModelError(
            f"prior={choice!r} is not a prior. Leave it out, or give cp.NormalPrior(sd), or one "
            "for each of some terms, as in {'treat': cp.NormalPrior(sd)}."
        )
    named = {name: _places(layout, name, prior) for name, prior in choice.items()}
    widest_first = sorted(named, key=lambda name: (name in layout.labels, -len(named[name])))
    return {place: choice[name] for name in widest_first for place in named[name]}


def shared_with_naive(layout: ParameterLayout, choice: PriorChoice) -> PriorChoice:
    """Return the part of a choice that a model with only the same mean can take."""
    if not isinstance(choice, Mapping):
        return choice
    parameters = layout.parameters
    return {
        parameters[place].label if parameters[place].kind == "coef" else "cutpoints": prior
        for place, prior in chosen_priors(layout, choice).items()
        if parameters[place].kind in ("coef", "cutpoint")
    }


def log_jacobian(layout: ParameterLayout, chosen: Array) -> Array:
    """Return g: reporting the chosen parameters has a Jacobian proportional to exp(g'u).

    The map to the user's units is triangular, with exps of linear forms on its diagonal.
    """
    is_chosen, slope = np.zeros(layout.size, bool), np.zeros(layout.size)
    is_chosen[layout.positions[chosen]] = True
    stretched = sum(is_chosen[at].sum() for block, at in layout.placed if block.stretched)
    for cut_layout in layout.cuts.values():
        free_rows = cut_layout.table[: cut_layout.free_rows]
        stretched += is_chosen[free_rows[: cut_layout.latent_rows, 1:]].sum()
        stretched += is_chosen[cut_layout.common_where].sum()
        if is_chosen[cut_layout.start]:
            stretched += len(free_rows)
            slope[free_rows[1:, 0]] = 1
            if cut_layout.log_gaps:
                slope[free_rows[1:, 1:]] = -cut_layout.design.centre / cut_layout.design.spread
    slope[layout.where["scale"]] = stretched * layout.scale_origin
    return slope[layout.free]


def _places(layout: ParameterLayout, name: str, prior: NormalPrior) -> Array:
    places = layout.places([name])
    if prior.cutpoints is not None:
        raise ModelError(
            f"The prior for '{name}' cannot set the cut points' too. Add an entry for them: "
            "'cutpoints': cp.NormalPrior(sd)."
        )
    # A term that is in the mean and in another formula too stands for its part in the mean.
    if (of_mean := layout.of_kind("coef")[places]).any():
        return places[of_mean]
    cuts = layout.of_kind("cutpoint")
    if cuts[places].any() and len(places) < cuts.sum():
        raise ModelError(
            f"'{name}' is one cut point, and the cut points share a prior. Name it 'cutpoints'."
        )
    if not (unbounded := layout.within("real")[places]).any():
        raise ModelError(
            f"'{name}' is a spread or correlation, so it cannot have a normal prior. Leave it out."
        )
    return places[unbounded]
