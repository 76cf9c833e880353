"""Anchoring vignettes without a model: their order, and each respondent's rank among them."""

from cutpoints.analysis.vignettes.ranks.distribution import RankDistribution
from cutpoints.analysis.vignettes.ranks.order import VignetteOrder, vignette_order
from cutpoints.analysis.vignettes.ranks.ranking import Ranks

__all__ = ["RankDistribution", "Ranks", "VignetteOrder", "vignette_order"]
