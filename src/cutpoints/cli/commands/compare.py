"""`cutpoints compare`."""

from typing import TYPE_CHECKING, Any

import cutpoints as cp
from cutpoints.cli import inputs, outputs
from cutpoints.cli.options import Coding, Estimation, Modelling, Reading, Saving, given, refuse
from cutpoints.cli.terminal import UsageError, tell

if TYPE_CHECKING:
    from cutpoints.api.ordinal import Model


def compare(
    file: str,
    /,
    *formulas: str,
    json: bool = False,
    save: Saving = None,
    coding: Coding = Coding(),
    modelling: Modelling = Modelling(),
    estimation: Estimation = Estimation(),
    reading: Reading = Reading(),
) -> None:
    """Compare models of the same answers, on the rows that all of them can use.

    Fits get AIC, BIC and tests of nested models. Posteriors get leave-one-out cross-validation.

    Parameters
    ----------
    file
        A text, Excel, SPSS, Stata or Parquet file.
    formulas
        Two or more, such as "honest ~ age" "honest ~ age + gender".
    json
        Print one JSON object.
    """
    if len(formulas) < 2:
        raise UsageError('Give two or more formulas, such as "y ~ age" "y ~ age + gender".')
    modelling.check()
    estimation.check()
    refuse(given(modelling.surveying, "imputation"), "leaves no one likelihood to compare")
    document = outputs.document(save, file)
    data = inputs.read(file, reading)
    models = [inputs.model_of(formula, data, coding, modelling) for formula in formulas]
    shared = _on_shared_rows(data, models)
    if shared is not data:
        models = [inputs.model_of(formula, shared, coding, modelling) for formula in formulas]
    results = [inputs.estimated(model, estimation) for model in models]
    comparison = cp.compare(*results)
    outputs.save(document, comparison)
    if json:
        from cutpoints.cli import as_json

        each = list(map(as_json.of_result, results, formulas))
        as_json.print_json(as_json.of_analysis(comparison) | {"results": each})
    else:
        print(comparison)


def _on_shared_rows(data: Any, models: list["Model"]) -> Any:
    """Blank the answers of rows that only some models can use. A survey design keeps them."""
    import numpy as np

    from cutpoints.data.frames import column

    specs = [model._problem for model in models]
    if len({tuple(problem.spec.questions) for problem in specs}) > 1:
        return data
    # 0 is unused, 1 is used for its vignettes alone, and 2 is used in full.
    use = np.zeros((len(specs), len(data)), np.int8)
    for own, problem in zip(use, specs, strict=True):
        own[problem.data.rows] = 1 + problem.data.complete
    uneven = (use != use[0]).any(axis=0)
    if not uneven.any():
        return data
    tell(f"Note: Rows that only some of the models can use are left out of all: {uneven.sum():,}.")
    answers = [column(data, name) for name in specs[0].spec.questions]
    return data.assign(**{str(series.name): series.mask(uneven) for series in answers})
