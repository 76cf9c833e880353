"""What every page needs to be written: its template, and the warnings raised on the way."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jinja2
from markupsafe import Markup

from cutpoints.errors import CutpointsWarning, respelling
from cutpoints.report.parts import block_html


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Gather the analyses' warnings for the page, and let any other kind through."""
    found: list[str] = []
    with warnings.catch_warnings():
        show = warnings.showwarning

        def collect(message: Any, category: Any, *where: Any, **options: Any) -> None:
            if issubclass(category, CutpointsWarning):
                found.append(str(message))
            else:
                show(message, category, *where, **options)

        warnings.simplefilter("always", CutpointsWarning)
        warnings.showwarning = collect
        yield found


def render(template: str, **values: Any) -> str:
    """Fill a template that extends base.html, which needs `title` and `about`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cutpoints.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda part: type(part).__name__
    environment.filters["advice"] = respelling.get()
    # Both escape their own text.
    environment.filters["block"] = lambda block: Markup(block_html(block))
    environment.filters["svg"] = lambda picture, prefix: Markup(picture.inline(prefix))
    return environment.get_template(template).render(**values)
