"""What only a real process shows: imports, pipes and encodings."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest

import cutpoints
from cutpoints.cli.app import EXAMPLES

PROGRAM = [sys.executable, "-m", "cutpoints"]


@pytest.mark.parametrize("command", ["", *(lines[0].split()[0] for lines in EXAMPLES.values())])
def test_help_has_examples(run, command):
    done = run(f"{command} --help")
    assert done.status == 0 and f"cutpoints {command}" in done.out.partition("Examples")[2]


def test_ctrl_c_that_a_sampler_swallows(run, survey, monkeypatch):
    def cut_short(*_, **__):
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        raise ValueError("too few draws")

    monkeypatch.setattr(cutpoints.Ordinal, "sample", cut_short)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    done = run("fit survey.csv 'y ~ age' --bayes")
    signal.signal(signal.SIGINT, before)
    assert done == (130, "", "Interrupted.\n")


def test_the_command_lines_own_modules_import_nothing_slow_for_help():
    code = (
        "import sys, types; package = sys.modules['cutpoints'] = types.ModuleType('cutpoints');"
        f"package.__path__, package.__version__ = {list(cutpoints.__path__)!r}, '0';"
        "from cutpoints.cli import main; main(['fit', '--help']);"
        "sys.exit(str({'pandas', 'numpy', 'scipy', 'matplotlib'} & set(sys.modules) or '') or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_missing_file(run, survey):
    assert "Did you mean 'survey.csv'?" in run("fit survy.csv 'y ~ age'").error()


@pytest.mark.parametrize("command", [["fit"], ["predict", "survey.csv"]])
def test_a_closed_pipe_is_quiet(survey, tmp_path, command):
    reader, writer = os.pipe()
    os.close(reader)
    line = [*PROGRAM, command[0], "survey.csv", "y ~ age", *command[1:]]
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, cwd=tmp_path)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(("utf8", "shown"), [("1", "Zürich".encode()), ("0", rb"Z\xfcrich")])
def test_labels_beyond_ascii_in_the_c_locale(survey, tmp_path, utf8, shown):
    survey.replace({"m": "Zürich", "f": "Bern"}).to_csv(tmp_path / "survey.csv", index=False)
    done = subprocess.run(
        [*PROGRAM, "fit", "survey.csv", "y ~ sex"],
        capture_output=True,
        cwd=tmp_path,
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": utf8, "PYTHONIOENCODING": ""},
    )
    assert (done.returncode, done.stderr) == (0, b"") and shown in done.stdout
