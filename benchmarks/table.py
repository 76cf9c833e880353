"""Print the results as Markdown, with the hardware and versions that gave them."""

import os
import platform
import re
import textwrap
from importlib import metadata
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from benchmarks.comparison import Row
from benchmarks.peers import r

PACKAGES = ["cutpoints", "numpy", "scipy", "pandas", "statsmodels", "numpyro", "jax"]


def machine() -> dict[str, str]:
    """Describe the hardware, the linear algebra and every program's version."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = named[1] if named else platform.machine()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    kernels = {
        f"{pool['internal_api']} {pool['version']} "
        f"({pool.get('architecture', 'default')} kernel, {pool['num_threads']} threads)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    installed = {
        name: found.version for name in PACKAGES for found in metadata.distributions(name=name)
    }
    versions = {"Python": platform.python_version(), **installed, **r.versions()}
    return {
        "Hardware": f"{processor}, {os.cpu_count()} cores, {memory:.0f} GB, {platform.system()}",
        "Load average at the start": f"{os.getloadavg()[0]:.1f}",
        "BLAS in Python": ", ".join(sorted(kernels)),
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
    }


def markdown(rows: list[Row], setting: dict[str, str]) -> str:
    """Return the table, the reasons for any gaps in it, and the setting."""
    lines = [
        "| Job | Peer | cutpoints | The peer | Ratio | Target | Result |",
        "|---|---|--:|--:|--:|--:|---|",
    ]
    for row in rows:
        ours = _spent(row.ours, row.our_ess, row.unit)
        theirs = _spent(row.theirs, row.their_ess, row.unit)
        cells = [row.job, row.peer, ours, theirs, _ratio(row), _target(row), row.status]
        lines.append("| " + " | ".join(cells) + " |")
    reasons = [
        f"- **{row.status}**: {' against '.join(filter(None, [row.job, row.peer]))}: "
        + textwrap.shorten(row.detail, 300)
        for row in rows
        if row.detail
    ]
    facts = [f"- {name}: {value}" for name, value in setting.items()]
    return "\n\n".join("\n".join(block) for block in (lines, reasons, facts) if block)


def _spent(amount: float | None, ess: float | None, unit: str) -> str:
    if amount is None:
        return ""
    if unit == "bytes":
        return f"{amount / 1e6:,.0f} MB"
    time = f"{_rounded(amount)} s" if amount >= 1 else f"{_rounded(1000 * amount)} ms"
    return time if ess is None else f"{time}, {ess / amount:,.0f} ESS/s"


def _ratio(row: Row) -> str:
    if row.ratio is None:
        return ""
    if row.at_most is None:
        return f"{_rounded(row.ratio)}× as fast"
    return f"{_rounded(row.ratio)}× the {'memory' if row.unit == 'bytes' else 'time'}"


def _target(row: Row) -> str:
    if row.at_most is not None:
        return f"≤ {row.at_most:g}"
    return "" if row.faster is None else f"≥ {row.faster:g}"


def _rounded(value: float) -> str:
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")
