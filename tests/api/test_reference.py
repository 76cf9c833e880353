"""Every public name is documented in full, with an example that runs."""

import inspect
import re

import pytest

import cutpoints as cp

MADE_BY_USERS = (cp.Ordinal, cp.Chopit, cp.Graded, cp.NormalPrior)
WITH_METHODS = (cp.Ordinal, cp.Graded, cp.GradedFit, cp.Posterior, cp.ResultPlots, cp.Ranking)


def public():
    everything = [getattr(cp, name) for name in cp.__all__]
    everything += [getattr(cp.plot, name) for name in cp.plot.__all__]
    everything += [member for kind in WITH_METHODS for _, member in inspect.getmembers(kind)]
    functions = [
        each
        for each in everything
        if inspect.isfunction(each) and not re.match("_|blocks", each.__name__)
    ]
    return list(dict.fromkeys([*MADE_BY_USERS, *functions]))


def section(thing, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(\n\n\w+\n---|\Z)", inspect.getdoc(thing), re.S | re.M)
    return found[1] if found else ""


@pytest.mark.parametrize("thing", public(), ids=lambda thing: thing.__qualname__)
def test_has_parameters_returns_and_an_example(thing):
    taken = list(inspect.signature(thing).parameters)
    is_method = taken[0] == "self" or re.search(r"\.api\.(methods|pictures)\.", thing.__module__)
    listed = " ".join(re.findall(r"^\S.*", section(thing, "Parameters"), re.MULTILINE))
    assert sorted(re.findall(r"\w+", listed)) == sorted(taken[1:] if is_method else taken)
    assert inspect.isclass(thing) or section(thing, "Returns")
    assert ">>> " in section(thing, "Examples")


def test_every_result_type_is_exported():
    returned = {inspect.signature(thing).return_annotation for thing in public()}
    own = {kind for kind in returned if getattr(kind, "__module__", "").startswith("cutpoints.")}
    assert cp.Brant in own
    assert own <= {getattr(cp, name) for name in cp.__all__}
