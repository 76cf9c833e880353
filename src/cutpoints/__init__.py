"""Ordinal regression for rating-scale survey answers, with anchoring vignettes."""
