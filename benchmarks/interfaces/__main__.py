"""`python -m benchmarks.interfaces [PART ...]` prints the tables of docs/benchmarks/interfaces.md."""

import argparse
import secrets
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.harness import print_table
from benchmarks.interfaces import analyses, clinic, waits, ways
from benchmarks.interfaces.bench import Bench, Feature, Wait, Way, Ways
from benchmarks.interfaces.meter import Peak
from echofuse_backend.jobs.registry import kinds
from echofuse_worker.lanes import LANES
from tests.service.clients import wait_until
from tests.service.live import LiveServer

FEATURES = {feature.name: feature for feature in (*clinic.FEATURES, *analyses.FEATURES)}
PARTS = ["study", *FEATURES, "site", "network"]
SIZES = ["small", "usual", "tenfold"]
FAILED = "failed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    listed = f"{', '.join(PARTS)}; and install, which runs only if named"
    parser.add_argument("parts", nargs="*", choices=[*PARTS, "install"], metavar="PART", help=listed)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="new on each run")
    options = parser.parse_args()
    parts = options.parts or PARTS
    print(f"All inputs are simulated, from seed {options.seed}.")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        (folder / clinic.ARCHIVE).mkdir()
        server = stack.push(LiveServer(folder / "site", warm_start=True, import_dir=folder / clinic.ARCHIVE))
        bench = Bench(server, folder, options.seed, Peak())
        times = [*_waits(bench, waits.installing)] if "install" in parts else []
        times += _waits(bench, waits.starting)
        wait_until(lambda: server.log().count("process warm") >= len(LANES))
        roles = {"clinician": "clinician", "page": "researcher"}
        bench.pages = stack.enter_context(ways.signed_in_pages(server, roles, folder))
        times += _waits(bench, waits.a_study) if "study" in parts else []
        rows = (
            _row(bench, feature, [feature.sizes[SIZES.index(name)] for name in options.sizes])
            for feature in FEATURES.values()
            if feature.name in parts
        )
        print_table("Seconds", ["Feature", "Input", "Library", "Command", "REST", "Page", "Adds"], rows)
        times += _waits(bench, waits.the_site) if "site" in parts else []
        times += _waits(bench, waits.another_network) if "network" in parts else []
        print_table("Other waits", ["Wait", "Seconds"], times)
        print(f"\nNo process passed {bench.peak.megabytes} MB.")
        if untimed := [f"`{kind}`" for kind in kinds() if f'"{kind}"' not in server.log()]:
            print(f"Job kinds that did not run: {', '.join(untimed)}.")
    sys.exit(f"{bench.failures} failed." if bench.failures else 0)


def _written(seconds: float) -> str:
    return f"{seconds:z.{2 if abs(seconds) < 0.995 else 1}f}"


def _waits(bench: Bench, part: Callable[[Bench], waits.Rows]) -> list[tuple[str, str]]:
    """The rows before a failure are kept."""
    rows, measuring = [], part(bench)
    while row := bench.attempt(lambda: next(measuring, ())):
        rows.append((row[0], "; ".join(map(_written, row[1]))))
    return rows


def _row(bench: Bench, feature: Feature, sizes: Sequence[int]) -> list[str]:
    """The library, the worker and the browser are warmed on another small input. Commands start cold."""

    def wait_for(way: Way | None) -> Wait | str:
        if way is None:
            return ""
        with bench.peak.watching(psutil.Process(bench.server.process.popen.pid)):
            wait = bench.attempt(way)
        bench.close_pages()
        return wait or FAILED

    def at(size: int) -> Iterator[str]:
        drawn = bench.attempt(partial(feature.ways, bench, size, bench.seed))
        *_, rest, page = every = list(map(wait_for, drawn)) if drawn else [FAILED] * len(Ways._fields)
        yield from (_written(wait.seconds) if isinstance(wait, Wait) else wait for wait in every)
        if isinstance(rest, Wait) and isinstance(page, Wait):
            yield _written(page.submitted - rest.submitted)
        else:
            yield FAILED

    if other := bench.attempt(partial(feature.ways, bench, feature.sizes[0], bench.seed + 100)):
        wait_for(other.library)
        wait_for(other.page)
    columns = zip(*(list(at(size)) for size in sizes), strict=True)
    return [f"`{feature.name}`", f"{_joined(map(str, sizes))} {feature.unit}", *map(_joined, columns)]


def _joined(cells: Iterable[str]) -> str:
    return "/".join(filter(None, cells))


if __name__ == "__main__":
    main()
