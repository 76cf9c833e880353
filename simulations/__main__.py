"""Run the study of known truth. The exit status is 1 if a cell misses its target."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import ceil
from pathlib import Path

from simulations.judging import cells_of, misses
from simulations.page import listing, page
from simulations.running import code_mark, run, stored
from simulations.scenarios import SCENARIOS, SECTIONS

ROOT = Path(__file__).parents[1]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m simulations", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="run only scenarios with one of these in their name or section")
    add("--times", type=float, default=1.0, help="multiply the number of surveys")
    add("--jobs", type=int, default=1, help="scenarios to run at once")
    add("--store", type=Path, default=ROOT / ".study", help="where trials are kept")
    add("--keep", action="store_true", help="keep stored trials though the source has changed")
    add("--page", action="store_true", help="write the page after a part, from all that is stored")
    options = parser.parse_args()
    chosen = [
        scenario
        for title, section in SECTIONS.items()
        for scenario in section
        if any(part.lower() in f"{title} {scenario.name}".lower() for part in options.names or [""])
    ]
    if not chosen:
        parser.error("no such scenario; they are:\n" + "\n".join(SCENARIOS))

    cells = []
    with ProcessPoolExecutor(options.jobs) as pool:
        repeats = [ceil(options.times * scenario.repeats) for scenario in chosen]
        runs = pool.map(partial(run, store=options.store, keep=options.keep), chosen, repeats)
        for scenario, records in zip(chosen, runs, strict=True):
            seconds = sum(record["seconds"] for record in records)
            print(f"{scenario.name}: {len(records)} surveys, {seconds:.1f} s", flush=True)
            cells += cells_of(scenario, records)
    if options.page or not options.names:
        write_page(options.store)
    missed = misses(cells)
    doubtful = (cell for cell in cells if cell.is_off_target() and cell not in missed)
    print(f"\nMisses:\n{listing(missed)}\n\nDoubtful:\n{listing(doubtful)}")
    return 1 if missed else 0


def write_page(store: Path) -> None:
    found = {name: records for name, each in SCENARIOS.items() if (records := stored(each, store))}
    earlier = sum(any(each["code"] != code_mark() for each in own) for own in found.values())
    cells = [cell for name in found for cell in cells_of(SCENARIOS[name], found[name])]
    trials = {name: len(records) for name, records in found.items()}
    seconds = sum(record["seconds"] for records in found.values() for record in records)
    text = page(SECTIONS, cells, trials, seconds / 60, earlier)
    (ROOT / "docs" / "known-truth.md").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    sys.exit(main())
