"""`cutpoints demo`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import cutpoints as cp
from cutpoints.cli import outputs
from cutpoints.cli.terminal import UsageError, tell

if TYPE_CHECKING:
    import pandas as pd

    from cutpoints.display import Block

_SEED = 1
_COMMAND = "cutpoints demo"
_SIGNATURE = "These answers were simulated by the cutpoints demo. No real person gave them."
_PEOPLE = ({"age": 30, "gender": "male"}, {"age": 28, "gender": "female"})


def demo(*, folder: Annotated[str, Parameter(metavar="FOLDER")] = ".") -> None:
    """Analyse two simulated surveys, and write their data and reports.

    It replaces only the files of an earlier demo.

    Parameters
    ----------
    folder
        Where to write. By default the current folder.
    """
    from cutpoints.cli.commands import simulated
    from cutpoints.display import as_text
    from cutpoints.files import replacing

    place = Path(os.path.expanduser(folder))
    surveys = {"simulated-attitudes": simulated.attitudes(), "simulated-pain": simulated.pain()}
    texts = {name: data.to_csv(index=False, lineterminator="\n") for name, data in surveys.items()}
    if place.exists() and not place.is_dir():
        raise UsageError(f"--folder '{folder}' is a file. Give the name of a folder.")
    place.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        _check_is_ours(place / f"{name}.csv", text)
        _check_is_ours(place / f"{name}.html", _SIGNATURE)

    highlights = [
        *_attitudes(surveys["simulated-attitudes"], place / "simulated-attitudes.html"),
        *_pain(surveys["simulated-pain"], place / "simulated-pain.html"),
    ]
    for name, text in texts.items():
        with replacing(place / f"{name}.csv") as temporary:
            Path(temporary).write_bytes(text.encode())
    print(as_text(highlights))
    print("\nOpen the reports in a browser. The simulated data are beside them, as CSV.")
    print(*(f"  {place / name}.html" for name in surveys), sep="\n")


def _check_is_ours(path: Path, content: str) -> None:
    outputs.checked("The demo's file", str(path), [path.suffix])
    if not path.exists():
        return
    found = path.read_text(encoding="utf-8", errors="replace")
    if not (content == found if path.suffix == ".csv" else content in found):
        raise UsageError(
            f"'{path}' exists, and is not as the demo wrote it. Move it, or give another --folder."
        )


def _attitudes(survey: "pd.DataFrame", page: Path) -> list["Block"]:
    from cutpoints.cli.commands.simulated import STATEMENT
    from cutpoints.display import Heading

    tell("Sampling the simulated attitude survey and drawing its report...")
    posterior = cp.Ordinal("honest ~ age + gender", survey).sample(seed=_SEED)
    about = (
        f'{_SIGNATURE} {len(survey):,} people rate "{STATEMENT}" on five points. In the '
        "simulation, agreement rises with age and is lower among men."
    )
    title = "Simulated survey: humble and honest"
    posterior.report(page, title=title, about=about, command=_COMMAND, versus=_PEOPLE, seed=_SEED)
    table = posterior.tidy().loc[posterior.coef.index].select_dtypes("number").iloc[:, :4]
    return [
        Heading(f"1. {title}"),
        about,
        Heading("Posterior coefficients, with 95% intervals. Positive means more agreement."),
        table,
        *posterior.versus(*_PEOPLE).blocks(),
    ]


def _pain(survey: "pd.DataFrame", page: Path) -> list["Block"]:
    from cutpoints.cli.commands.simulated import VIGNETTES
    from cutpoints.display import Heading

    tell("Fitting the simulated pain survey and drawing its report...")
    fit = cp.Chopit("pain ~ age + country", survey, vignettes=list(VIGNETTES)).fit()
    about = (
        f"{_SIGNATURE} {len(survey):,} people in two invented countries rate their own pain, and "
        "that of three described people. In the simulation, people in Westland have more pain "
        "but use milder words for it."
    )
    title = "Simulated survey: pain in two countries"
    fit.report(page, title=title, about=about, command=_COMMAND, seed=_SEED)
    comparison = fit.naive()
    reported, adjusted = (
        "more" if coef["country[T.Westland]"] > 0 else "less"
        for coef in (comparison.result.coef, fit.coef)
    )
    return [
        Heading(f"2. {title}"),
        about,
        *comparison.blocks(),
        f"At face value, Westland has {reported} pain than Eastland. Adjusted with the "
        f"vignettes, it has {adjusted}.",
        Heading("Do the vignettes' assumptions hold?"),
        fit.test_assumptions().verdict,
    ]
