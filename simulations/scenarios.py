"""The table of scenarios. A new one is one entry; the repeats share out about 25 CPU-minutes."""

from dataclasses import replace

import cutpoints as cp
from simulations.population import Groups, Population
from simulations.scenario import Scenario

COEF = {"age": 0.02, "income": 0.012, "female": 0.5}
USUAL = "age + income + female + region"
INTERVALS = ("parameters", "predictions", "averages", "effects")
TESTS = ("terms", "parallel", "scale", "brant", "goodness")
EVERYTHING = (*INTERVALS, "profile", "outcomes", "versus", "comparisons", *TESTS)

ORDINARY = Population(300, COEF)
SMALL = Population(50, COEF)
RARE_ANSWER = Population(300, COEF, shares=(0.3, 0.35, 0.25, 0.09, 0.01))
ELEVEN = Population(300, COEF, shares=(2, 2, 4, 6, 8, 18, 12, 16, 16, 8, 8))
YEARS = Population(1000, {"year": 0.02, "female": -200.5, "year:female": 0.1})
SQUARE = Population(300, {"age": 0.15, "I(age ** 2)": -0.0015})
RICH = Population(300, {"income": 0.03, "female": 0.5}, richest=1e5)
SCALED = Population(500, COEF, scale={"female": 0.4})
TREND = Population(1000, {"age": 0.02, "female": 0.5}, scale={"year": 0.03})
FOUR = (0.2, 0.3, 0.3, 0.2)
HOPIT = Population(
    600,
    {"income": 0.012},
    FOUR,
    "probit",
    thresholds={"female": (0.3, 0.15, 0), "age": (0.008, 0, -0.004)},
)
HOPIT_MODEL = {"thresholds": "~ female + age + region"}
CHOPIT = replace(
    HOPIT,
    coef={"age": 0.012, "female": 0.4},
    vignettes={"v1": -0.6, "v2": 0.5},
    vignette_scale=0.8,
)
THREE = replace(CHOPIT, vignettes={"v1": -0.6, "v2": 0.0, "v3": 0.5})
EXTREME = replace(CHOPIT, vignettes={"v1": -2, "v2": 0, "v3": 2})
AMENDED = replace(CHOPIT, form="amended", vignette_scale=1.0)
SHIFTED = replace(CHOPIT, threshold_sd={"person": 0.5})
COUNTRIES = replace(CHOPIT, groups={"country": Groups(12, 0.4)}, threshold_sd={"country": 0.5})
VIGNETTE_TERMS = "age + female + region"
DESIGN = {"weights": "weight", "cluster": "cluster", "strata": "stratum"}
PAIRS = Population(600, COEF, groups={"id": Groups(300, 2.0)})
MANY = Population(100, {f"x{k}": b for k, b in enumerate([0.8] * 3 + [0.4] * 6 + [0.0] * 10)})
FIRTH = {"bias_reduction": True}


def countries(count: int) -> Population:
    return Population(40 * count, {"age": 0.02}, groups={"country": Groups(count, 0.5)})


def with_minority(people: int, effect: float) -> Population:
    return Population(300, {"age": 0.02, "minority": effect}, minority=people)


# fmt: off
SECTIONS = {
    "Maximum likelihood": [
        *(Scenario(f"Logit, n = {n}", replace(ORDINARY, n=n), USUAL, EVERYTHING, 400)
          for n in (50, 100)),
        Scenario("Logit, n = 1,000", replace(ORDINARY, n=1000), USUAL, (*EVERYTHING, "compare"),
                 300),
        *(Scenario(f"{link.title()}, n = 200", replace(ORDINARY, n=200, link=link), USUAL,
                   ("parameters", "effects", "versus", *TESTS), 300)
          for link in ("probit", "cloglog", "loglog", "cauchit")),
        Scenario("19 predictors, n = 100", MANY, " + ".join(MANY.coef), ("parameters",), 300),
        Scenario("Year × sex, n = 1,000", YEARS, "year * female + region",
                 ("parameters", "effects", "terms", "parallel", "scale"), 300),
        Scenario("Age and its square, n = 300", SQUARE, "age + I(age**2) + region",
                 ("parameters", "effects", "brant", "goodness"), 400),
        Scenario("One extreme income, n = 300", RICH, "income + female + region",
                 ("parameters", "effects", *TESTS), 300),
        Scenario("An answer given by 1%, n = 300", RARE_ANSWER, USUAL, (*INTERVALS, *TESTS), 300),
        Scenario("A category of 8 in 300", with_minority(8, 0.5), "age + minority + region",
                 ("parameters", "profile", "predictions", "effects", *TESTS), 400),
        Scenario("A category of 4, often separated", with_minority(4, 2.5), "age + minority",
                 ("parameters", "profile", "predictions", "effects"), 400,
                 may_withhold="parameters: minority|predictions|effects: minority"),
        Scenario("11 answers, n = 300", ELEVEN, USUAL, ("parameters", "outcomes", *TESTS), 300),
        Scenario("101 answers, n = 200", Population(200, COEF, (1,) * 101), USUAL,
                 ("parameters", "outcomes", "terms", "scale", "goodness"), 300),
        Scenario("Equidistant cut points, n = 100",
                 Population(100, COEF, (0.119203, 0.380797, 0.380797, 0.119203)), USUAL,
                 ("parameters", "averages", "terms", "goodness"), 400, {"spacing": "equidistant"}),
        Scenario("Scale by sex, n = 500", SCALED, USUAL,
                 (*INTERVALS, "profile", "versus", "terms", "scale", "goodness"), 300,
                 {"scale": "~ female"}),
        Scenario("Scale by year, n = 1,000", TREND, "age + female + region",
                 ("parameters", "effects", "terms"), 400, {"scale": "~ year"}),
        Scenario("Partial proportional odds, n = 300",
                 Population(300, {"age": 0.02}, FOUR, thresholds={"female": (-0.6, -0.3, 0)},
                            form="linear"),
                 "age + region", (*INTERVALS, "terms", "goodness"), 400,
                 {"thresholds": "~ female", "form": "linear"}),
    ],
    "Bias reduction": [
        Scenario("Firth, n = 50", SMALL, USUAL, (*INTERVALS, "terms"), 400, fit=FIRTH),
        Scenario("Firth, an answer given by 1%", RARE_ANSWER, USUAL, ("parameters", "averages"),
                 400, fit=FIRTH),
        Scenario("Firth, 19 predictors, n = 100", MANY, " + ".join(MANY.coef), ("parameters",), 300,
                 fit=FIRTH),
        Scenario("Firth, a category of 4", with_minority(4, 2.5), "age + minority",
                 ("parameters", "predictions", "effects"), 400, fit=FIRTH),
    ],
    "Posteriors": [
        Scenario("Posterior, n = 50", SMALL, USUAL, (*INTERVALS, "versus"), 250, sample={}),
        Scenario("Posterior, 19 predictors, n = 100", MANY, " + ".join(MANY.coef), ("parameters",),
                 200, sample={}),
        Scenario("Posterior, year × sex", YEARS, "year * female", ("parameters", "effects"), 150,
                 sample={}),
        Scenario("Posterior, age and its square", SQUARE, "age + I(age**2)", ("parameters",), 250,
                 sample={}),
        Scenario("Posterior, one extreme income", RICH, "income + female", ("parameters",), 200,
                 sample={}),
        Scenario("Posterior, 11 answers", ELEVEN, USUAL, ("parameters", "outcomes"), 200,
                 sample={}),
        Scenario("Posterior, scale by year", TREND, "age + female", ("parameters",), 450,
                 {"scale": "~ year"}, sample={}),
        Scenario("Posterior, cauchit, n = 60", Population(60, {"age": 0.04}, link="cauchit"), "age",
                 ("parameters",), 100, sample={}),
        Scenario("Posterior, sceptical prior, null trial",
                 Population(200, {"female": 0.0}, (0.04, 0.06, 0.1, 0.3, 0.5)), "female",
                 ("parameters",), 250, sample={"prior": cp.NormalPrior(0.35)}, may_overcover=True),
    ],
    "Survey designs and robust errors": [
        Scenario("Robust errors, n = 100", replace(ORDINARY, n=100), USUAL,
                 ("parameters", "effects", "terms"), 400, fit={"robust": True}),
        Scenario("Informative weights, n = 600", replace(ORDINARY, n=600, informative=True), USUAL,
                 ("parameters", "averages", "effects", "comparisons", *TESTS), 300,
                 {"weights": "weight"}),
        *(Scenario(f"Weights, strata, {count} clusters",
                   Population(1200, COEF | {"gdp": 0.03}, clusters=count, informative=True),
                   f"gdp + {USUAL}", ("parameters", "averages", "effects", "compare", *TESTS),
                   repeats, DESIGN)
          for count, repeats in ((100, 150), (32, 300))),
        *(Scenario(f"Clustered on {count} countries",
                   Population(40 * count, {"age": 0.02, "gdp": 0.0}, clusters=count), "age + gdp",
                   ("parameters", "averages", "terms"), 600, {"cluster": "cluster"}, null="gdp")
          for count in (8, 15, 25)),
        *(Scenario(f"Weights, a category of {people}", with_minority(people, 0.0), "age + minority",
                   ("parameters", "terms"), 600, {"weights": "weight"}, null="minority",
                   may_withhold="minority" if people < 8 else "")
          for people in (1, 3, 8)),
    ],
    "Replicate weights, imputations and weighted groups": [
        Scenario("Jackknife, 20 clusters",
                 Population(600, COEF | {"gdp": 0.03}, clusters=20, informative=True),
                 f"gdp + {USUAL}", ("parameters", "effects", "terms"), 300,
                 {"weights": "weight", "replicates": cp.Replicates("rep*", "jk1")},
                 publish="jackknife"),
        Scenario("Fay's replicates, 62 clusters",
                 Population(620, COEF, clusters=62, informative=True), USUAL,
                 ("parameters", "averages", "terms", "brant"), 300,
                 {"weights": "weight", "replicates": cp.Replicates("rep*", "fay", rho=0.5)},
                 publish="fay"),
        Scenario("Five imputations, n = 400", replace(ORDINARY, n=400), USUAL,
                 (*INTERVALS, "terms"), 300, publish="imputed"),
        Scenario("Five imputations, weights, 32 clusters", Population(640, COEF, clusters=32),
                 USUAL, ("parameters", "terms"), 300, DESIGN, publish="imputed"),
        *(Scenario(f"Informative weights, {count} countries of {size}",
                   Population(count * size, {"age": 0.02, "female": 0.5}, informative=True,
                              groups={"country": Groups(count, 0.5)}),
                   "age + female + gdp + (1 | country)", ("parameters", "terms"), 200,
                   {"weights": "weight"}, publish="by_population", null="gdp")
          for count, size in ((12, 150), (40, 25))),
    ],
    "Group effects": [
        *(Scenario(f"{count} countries of 40", countries(count), "age + gdp + (1 | country)",
                   ("parameters", "averages", "new_group", "terms"), 300, null="gdp")
          for count in (8, 15, 25)),
        Scenario("300 people, two answers each", PAIRS, f"{USUAL} + (1 | id)",
                 ("parameters", "averages", "effects", "icc", "terms"), 150),
        Scenario("60 groups that do not differ", replace(ORDINARY, groups={"g": Groups(60, 0.0)}),
                 "age + income + female + (1 | g)", ("variances", "compare"), 400, null="(1 | g)"),
        Scenario("A panel of 500, three waves, random slope",
                 Population(1500, {"wave": 0.3}, groups={"id": Groups(500, 1.5, "wave", 0.7)}),
                 "wave + (1 + wave | id)", ("parameters", "averages"), 100),
        Scenario("300 households of two in 30 areas",
                 Population(600, {"age": 0.02},
                            groups={"home": Groups(300, 1.5), "area": Groups(30, 0.7)}),
                 "age + (1 | home) + (1 | area)", ("parameters", "averages"), 100),
        Scenario("100 people crossed with 12 questions",
                 Population(1200, {"age": 0.02},
                            groups={"id": Groups(100, 1.0), "q": Groups(12, 0.6, crossed=True)}),
                 "age + (1 | id) + (1 | q)", ("parameters",), 100),
        Scenario("A slope of year in 30 countries",
                 Population(1200, {"year": 0.03}, groups={"c": Groups(30, 0.5, "year", 0.06)}),
                 "year + (1 + year | c)", ("parameters", "icc"), 100),
        Scenario("Three items, each with its cut points and scale",
                 Population(900, {}, FOUR, scale={"item[T.q1]": 0.3},
                            thresholds={"item[T.q2]": (0.5, 0.2, 0)},
                            groups={"id": Groups(300, 1.5)}),
                 "1 + (1 | id)", ("parameters",), 100, {"thresholds": "~ item", "scale": "~ item"}),
        Scenario("Posterior, 8 countries", countries(8), "age + gdp + (1 | country)",
                 ("parameters",), 100, sample={}),
        Scenario("Posterior, 2,100 people, two answers each",
                 Population(4200, {"female": 0.5, "age": 0.02}, groups={"id": Groups(2100, 2.0)}),
                 "female + age + (1 | id)", ("parameters", "averages"), 20,
                 sample={"draws": 250}),
    ],
    "Reporting style": [
        Scenario("HOPIT, n = 600", HOPIT, "income", (*INTERVALS, "gaps", "reporting"), 300,
                 HOPIT_MODEL),
        Scenario("HOPIT, n = 150", replace(HOPIT, n=150), "income",
                 ("parameters", "gaps", "reporting"), 400, HOPIT_MODEL),
        *(Scenario(f"CHOPIT, n = {n}", replace(CHOPIT, n=n), VIGNETTE_TERMS,
                   ("parameters", "gaps", "terms", "reporting", "assumptions"), 300)
          for n in (150, 600)),
        Scenario("CHOPIT, amended form", AMENDED, "age + female", ("greene",), 300,
                 {"form": "amended", "vignette_scale": "fixed"}, may_withhold="greene"),
        Scenario("CHOPIT, vignettes put to 30%", replace(CHOPIT, n=1000, asked=0.3), VIGNETTE_TERMS,
                 ("parameters", "gaps", "assumptions"), 200),
        Scenario("CHOPIT, extreme vignettes", EXTREME, "age + female",
                 ("parameters", "assumptions", "breakdown"), 200),
        Scenario("CHOPIT, a region skips an answer",
                 replace(CHOPIT, thresholds={**CHOPIT.thresholds, "region[T.c]": (0, 0, -30)}),
                 VIGNETTE_TERMS, ("assumptions",), 150),
        Scenario("CHOPIT, weights, 25 clusters", replace(CHOPIT, clusters=25, informative=True),
                 VIGNETTE_TERMS, ("parameters", "gaps", "reporting", "assumptions"), 300,
                 {"weights": "weight", "cluster": "cluster"}),
        Scenario("CHOPIT, weights, extreme vignettes", replace(EXTREME, n=1200, informative=True),
                 "age + female", ("assumptions", "breakdown"), 300, {"weights": "weight"}),
        Scenario("CHOPIT, one vignette read differently",
                 replace(THREE, vignette_shifts={"v2": 0.5}), "age + female",
                 ("parameters", "assumptions", "breakdown"), 200,
                 {"vignette_means": {"v2": "~ female"}}),
        Scenario("CHOPIT, a known violation in every vignette",
                 replace(THREE, vignette_shifts=dict.fromkeys(THREE.vignettes, 0.3)),
                 "age + female", ("sensitivity", "breakdown"), 150),
        Scenario("CHOPIT, a scale and a common shift",
                 replace(THREE, scale={"female": 0.3},
                         thresholds={"female": (0.3, 0.15, 0), "age": (0.008, 0, 0)}),
                 "age + female", ("parameters", "assumptions"), 200,
                 {"scale": "~ female", "first_cut": "~ age"}),
        Scenario("CHOPIT, even spacing and an offset",
                 replace(THREE, coef={"female": 0.4, "x1": 1.0},
                         shares=(0.158655, 0.341345, 0.341345, 0.158655),
                         thresholds={"female": (0.3, 0.15, 0.15)}),
                 "female", ("parameters", "assumptions"), 200,
                 {"spacing": "equidistant", "offset": "x1"}),
        Scenario("CHOPIT, a person shift", SHIFTED, VIGNETTE_TERMS,
                 ("parameters", "gaps", "reporting"), 200, {"person_shift": True}),
        Scenario("CHOPIT, a person shift left out", SHIFTED, VIGNETTE_TERMS,
                 ("terms", "reporting"), 300),
        Scenario("CHOPIT, 12 countries' levels and shifts", COUNTRIES,
                 f"{VIGNETTE_TERMS} + (1 | country)", ("parameters", "reporting"), 100),
        Scenario("CHOPIT, 12 countries, a person shift left out",
                 replace(COUNTRIES, threshold_sd={"country": 0.5, "person": 0.5}),
                 f"{VIGNETTE_TERMS} + (1 | country)", ("reporting",), 100),
        Scenario("CHOPIT, on common cut points", CHOPIT, "age + female", ("common",), 300),
        Scenario("CHOPIT, on common cut points, a person shift", SHIFTED, "age + female",
                 ("common",), 100, {"person_shift": True}),
        *(Scenario(f"CHOPIT, a league of 12 countries {name}",
                   replace(COUNTRIES, groups={"country": Groups(12, sd)}),
                   "age + female + (1 | country)", ("league",), 100, may_overcover=True)
          for name, sd in {"of equal health": 0.0, "that hardly differ": 0.1,
                           "that differ": 0.4}.items()),
        Scenario("CHOPIT posterior, n = 300", replace(CHOPIT, n=300), "age + female",
                 ("parameters", "gaps"), 120, sample={}),
    ],
    "False models": [
        Scenario("Informative weights ignored", replace(ORDINARY, n=600, informative=True), USUAL,
                 ("parameters",), 100, wrong=True),
        Scenario("A scale by sex ignored", SCALED, USUAL, ("parallel", "brant"), 100, wrong=True),
        *(Scenario(name, replace(AMENDED, n=1000, **fault), "age + female",
                   ("assumptions", "breakdown", "greene"), 100, wrong=True)
          for name, fault in {
              "RC fails: women's vignette cut points 28% wider": {"vignette_stretch": 1.28},
              "VE fails: women see one vignette 0.3 higher": {"vignette_shifts": {"v1": 0.3}},
              "VE fails: women see both 0.3 higher": {"vignette_shifts": {"v1": 0.3, "v2": 0.3}},
              "Both hold, but the vignette scale is 0.8": {"vignette_scale": 0.8},
          }.items()),
    ],
}
# fmt: on
SCENARIOS = {scenario.name: scenario for section in SECTIONS.values() for scenario in section}
