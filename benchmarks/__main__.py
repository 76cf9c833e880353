"""The command: python -m benchmarks [--only NAME,...] [--quick] [--json OUT]."""

import argparse
import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

from benchmarks.jobs import JOBS
from benchmarks.runner import run_job
from benchmarks.table import machine, markdown


def main() -> int:
    """Run the jobs and print the table. Return 1 if any failed or gave different answers."""
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Time cutpoints beside other programs, and check that their answers agree.",
        epilog="Jobs: " + ", ".join(JOBS),
    )
    parser.add_argument("--only", metavar="NAME,...", help="run only these jobs")
    parser.add_argument(
        "--quick", action="store_true", help="small inputs: checks answers, judges no target"
    )
    parser.add_argument("--json", metavar="OUT", type=Path, help="also save the results here")
    options = parser.parse_args()
    names = [name.strip() for name in options.only.split(",")] if options.only else list(JOBS)
    if unknown := [name for name in names if name not in JOBS]:
        parser.error(f"no job named {', '.join(unknown)}; choose from {', '.join(JOBS)}")

    setting = machine()
    if options.quick:
        setting["Quick run"] = "small inputs, so the targets are not judged"
    rows = []
    for name in names:
        start = time.perf_counter()
        found = run_job(name, options.quick)
        statuses = ", ".join(row.status for row in found)
        print(f"{name}: {statuses} ({time.perf_counter() - start:.0f} s)", file=sys.stderr)
        rows += found

    print(markdown(rows, setting))
    if options.json:
        saved = {"quick": options.quick, "setting": setting, "rows": [asdict(row) for row in rows]}
        options.json.write_text(json.dumps(saved, indent=2) + "\n")
    return int(any(row.status in ("failed", "disagrees") for row in rows))


if __name__ == "__main__":
    sys.exit(main())
