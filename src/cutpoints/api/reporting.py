"""Methods that write a result out."""

import os
from pathlib import Path
from typing import Any

from cutpoints.api.base import Front
from cutpoints.estimates.draws import Draws
from cutpoints.files import replacing
from cutpoints.fitting.bayes import chosen_seed


class Reporting(Front):
    """Methods that write a result out."""

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        about: str | None = None,
        command: str | None = None,
        versus: tuple[Any, Any] | None = None,
        seed: int | None = None,
    ) -> Path:
        """Write one self-contained HTML page for a reader who is no statistician.

        It opens with the findings in plain sentences, and then shows the data, estimates,
        effects and checks. Returns the path.

        Parameters
        ----------
        path
            The file to write. One that exists is replaced, once the new page is complete.
        title
            The heading. By default it names the question.
        about
            A sentence for the top of the page, such as where the data come from.
        command
            A command line to show in place of the Python call.
        versus
            Two people to compare, each as in `versus`. By default two typical people who differ
            in the predictor with the clearest link.
        seed
            The same seed gives the same page. By default a posterior's own, or a fresh one that
            the page prints.
        """
        from cutpoints.report.page import page
        from cutpoints.report.subject import Subject

        if seed is None and isinstance(self._estimate, Draws):
            seed = self._estimate.seed
        subject = Subject(self, self._estimate, chosen_seed(seed))
        with replacing(path) as draft:
            html = page(subject, title=title, about=about, command=command, versus=versus)
            draft.write_text(html, encoding="utf-8", newline="\n")
        return Path(path).expanduser()
