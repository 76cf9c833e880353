"""Anchoring vignettes without a model: their order, and each respondent's rank among them."""

from cutpoints.analysis.ranks.distribution import RankDistribution
from cutpoints.analysis.ranks.order import VignetteOrder, vignette_order
from cutpoints.analysis.ranks.ranking import Ranks

__all__ = ["RankDistribution", "Ranks", "VignetteOrder", "vignette_order"]
