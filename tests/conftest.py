import matplotlib
import pytest
from hypothesis import settings
from support import NO_SHARED

matplotlib.use("Agg")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips", action="store_true", help="fail a skip, unless it is for want of ../shared"
    )


def fail_a_skip(report, config):
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and config.getoption("--no-skips") and NO_SHARED not in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", f"--no-skips: {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return fail_a_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_a_skip((yield), collector.config)
