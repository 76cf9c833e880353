"""The values of each option that takes one of a few words, for type checkers and `--help`."""

from typing import Literal

Link = Literal["logit", "probit", "cloglog", "loglog", "cauchit"]
Form = Literal["exponential", "linear", "amended"]
Spacing = Literal["flexible", "equidistant", "symmetric"]
VignetteScale = Literal["common", "each", "fixed"]
Sampler = Literal["auto", "independence", "hmc", "nuts"]
Groups = Literal["known", "new", "population"]
Residual = Literal["surrogate", "probability"]
TermTest = Literal["lr", "wald"]
Information = Literal["expected", "opg"]
PValues = Literal["auto", "chi2", "simulated"]
Null = Literal["own_model", "greene"]
Adjustment = Literal["auto", "swap", "average"]
RankKind = Literal["B", "C"]
ShareOut = Literal["omit", "uniform", "censored", "minimum_entropy"]
Replication = Literal["jk1", "jkn", "brr", "fay", "bootstrap", "sdr"]
Score = Literal["mean", "nps"]
PairScale = Literal["latent", "odds_ratio", "probability"]
ItemAdjustment = Literal["holm", "fdr", "none"]
PairAdjustment = Literal["holm", "tukey", "none"]
