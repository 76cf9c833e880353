"""The commands, their examples, and the parsing of a command line."""

import shlex
from collections.abc import Callable

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from cutpoints import __version__
from cutpoints.cli.commands.compare import compare
from cutpoints.cli.commands.demo import demo
from cutpoints.cli.commands.describe import describe
from cutpoints.cli.commands.each import fit_each
from cutpoints.cli.commands.fit import fit
from cutpoints.cli.commands.graded import graded
from cutpoints.cli.commands.plot import plot
from cutpoints.cli.commands.power import power
from cutpoints.cli.commands.predict import predict
from cutpoints.cli.commands.rank import rank
from cutpoints.cli.commands.shares import shares
from cutpoints.cli.commands.survey import survey
from cutpoints.cli.commands.table import table
from cutpoints.cli.terminal import UsageError
from cutpoints.errors import listing

_ATTITUDES = 'simulated-attitudes.csv "honest ~ age + gender"'
_PAIN = 'simulated-pain.csv "pain ~ age + country" --vignettes ana,ben,cleo'
EXAMPLES: dict[Callable[..., None], list[str]] = {
    demo: ["demo", "demo --folder tour"],
    describe: ["describe simulated-attitudes.csv"],
    survey: ["survey simulated-attitudes.csv --by gender,age -o survey.html"],
    shares: [
        "shares simulated-attitudes.csv honest --by gender",
        'shares simulated-attitudes.csv honest --by gender --scores mean --where "age < 40"',
    ],
    fit: [
        f"fit {_ATTITUDES}",
        f"fit {_ATTITUDES} --bayes --seed 1 --report honest.html",
        f"fit {_ATTITUDES} --show terms,brant,effects --json",
        f"fit {_ATTITUDES} --versus age=30,gender=male age=28,gender=female",
        f"fit {_PAIN} --missing -9,98 --missing age=999",
        f"fit {_PAIN} --show assumptions,adjusted --by country",
    ],
    fit_each: ['fit-each simulated-attitudes.csv "modest_* ~ age + gender" --plot items.png'],
    graded: [
        'graded simulated-attitudes.csv "modest_* ~ gender" --reverse modest_4 --dif gender',
        'graded simulated-attitudes.csv "modest_*" --reverse modest_4 --scores scores.csv',
    ],
    compare: [f'compare {_ATTITUDES} "honest ~ age * gender"'],
    table: [f'table {_ATTITUDES} "honest ~ age * gender" --odds-ratios --save honest.tex'],
    predict: [f"predict {_ATTITUDES} simulated-attitudes.csv --intervals --output chances.csv"],
    plot: ["plot simulated-attitudes.csv honest --by gender,age --output honest.png"],
    rank: ["rank simulated-pain.csv pain --vignettes ana,ben,cleo --by country"],
    power: ["power 20,50,20,10 --odds-ratio 2 --power 0.9"],
}


def run(arguments: list[str]) -> None:
    """Parse the arguments and run their command."""
    app = _app()
    try:
        command, bound, wanted = app.parse_args(arguments, print_error=False, exit_on_error=False)
    except UnusedCliTokensError as error:
        raise UsageError(
            f"Too many arguments: {listing(error.unused_tokens or ())}. Put quotes around a "
            "formula or a label with spaces, and commas between the items of a list."
        ) from error
    except CycloptsError as error:
        error.verbose = False
        asked = shlex.join(["cutpoints", *(error.command_chain or ()), "--help"])
        raise UsageError(f"{str(error).strip()} See '{asked}'.") from error
    # What a command leaves unparsed is the command line itself, which a report repeats.
    command(*bound.args, **bound.kwargs, **dict.fromkeys(wanted, arguments))


def _app() -> App:
    app = App(
        name="cutpoints",
        help="Ordinal regression for rating-scale survey answers, with anchoring vignettes.",
        help_epilogue=_examples([lines[0] for lines in EXAMPLES.values()]),
        version=__version__,
        default_parameter=Parameter(
            negative=(), show_default=False, json_list=False, json_dict=False
        ),
    )
    for place, (command, lines) in enumerate(EXAMPLES.items()):
        app.command(command, sort_key=place, help_epilogue=_examples(lines))
    return app


def _examples(lines: list[str]) -> str:
    commands = "\n".join(f"- cutpoints {line}" for line in lines)
    return f"Examples, on the files that 'cutpoints demo' writes:\n\n{commands}"
