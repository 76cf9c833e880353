"""The options' choices, shared by the library and the command line, whose help must load fast."""

from typing import Literal

LinkName = Literal["logit", "probit", "cloglog", "loglog", "cauchit"]
Form = Literal["exponential", "linear", "amended"]
Spacing = Literal["flexible", "equidistant", "symmetric"]
VignetteScale = Literal["common", "each", "fixed"]
Sampler = Literal["auto", "independence", "nuts"]
Groups = Literal["known", "new", "population"]
TermTest = Literal["lr", "wald"]
Information = Literal["expected", "opg"]
PValues = Literal["auto", "chi2", "simulated"]
Null = Literal["own_model", "greene"]
RankKind = Literal["B", "C"]
RankMethod = Literal["uniform", "omit", "censored", "minimum_entropy"]
