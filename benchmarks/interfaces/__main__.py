"""`python -m benchmarks.interfaces [PART ...]`, where a part is a job kind, `waits` or `install`."""

import argparse
import secrets
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from benchmarks.harness import print_table, timed
from benchmarks.interfaces import waits, ways
from benchmarks.interfaces.features import FEATURES, MODEL_FILE, Feature, draw_table
from benchmarks.interfaces.meter import measure
from tests.service.clients import LiveClient
from tests.service.live import LiveServer

PARTS = ["install", "waits", *FEATURES]
SIZES = ["small", "usual", "tenfold"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="new on each run")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    print(f"All inputs are simulated, from seed {options.seed}.")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        if "install" in options.parts:
            print_table("Installing", ["Wait", "Seconds"], waits.installing(folder, options.seed))
        server = LiveServer(folder / "site", warm_start=True)
        stack.push(server)
        print_table("Starting", ["Wait", "Seconds"], waits.starting(server, folder, options.seed))
        roles = {"clinician": "clinician", "page": "researcher"}
        pages = stack.enter_context(ways.signed_in_pages(server, roles, folder))
        if "waits" in options.parts:
            study = waits.a_study(server, pages["clinician"], folder, options.seed)
            print_table("A study", ["Wait", "Seconds"], study)
            pages["clinician"].goto("about:blank")
        bench = _Bench(server, pages, folder, options.seed)
        features = (feature for kind, feature in FEATURES.items() if kind in options.parts)
        rows = (
            bench.row(feature, [feature.sizes[SIZES.index(name)] for name in options.sizes])
            for feature in features
        )
        header = ["Feature", "Sizes", "Library", "Command", "REST", "Page", "Page adds after Run", "MB"]
        print_table("Seconds at each size", header, rows)


@dataclass
class _Bench:
    server: LiveServer
    pages: dict[str, Page]
    folder: Path
    seed: int

    @cached_property
    def clients(self) -> list[LiveClient]:
        """Each user uploads for themselves, since a file that a user has already sent is not read again."""
        return [self.server.client(name, "researcher") for name in ("rest", "page")]

    @cached_property
    def models(self) -> list[str]:
        """One for each client, and the same as a file."""
        cohort = draw_table(424, self.seed + 1, self.folder)
        ids = []
        for client in self.clients:
            table = ways.upload(client, "datasets", cohort)[0]
            training = ways.run_job(client, "train", dataset_id=table, outcome="chd", validation="sealed")
            ids.append(training["result"]["model_id"])
        download = self.clients[-1].get(f"/api/v1/models/{ids[-1]}/file").raise_for_status()
        (self.folder / MODEL_FILE).write_bytes(download.content)
        return ids

    def row(self, feature: Feature, sizes: list[int]) -> list[object]:
        """All but the command are warmed on another small input. Memory is the largest process's."""
        rest_model, page_model = self.models if feature.needs_model else ("", "")
        by_rest = partial(ways.by_rest, self.clients[0], feature, model_id=rest_model)
        page = self.pages["clinician" if feature.kind == "trace" else "page"]
        by_page = partial(ways.by_page, page, self.clients[1], feature, model_id=page_model)
        feature.call(other := feature.draw(feature.sizes[0], self.seed + 100, self.folder))
        by_page(other)
        page.goto("about:blank")

        library, commands, rest, pages, added = [], [], [], [], []
        for size in sizes:
            files = feature.draw(size, self.seed, self.folder)
            library.append(timed(partial(feature.call, files))[1])
            if feature.command:
                commands.append(ways.by_command(feature.arguments(files), self.folder))
            job, cost = measure(partial(by_rest, files), self.server.process.family())
            shown, seconds = timed(partial(by_page, files))
            page.goto("about:blank")  # a playing loop would take time from what follows
            rest.append(cost)
            pages.append(seconds)
            added.append(shown - (cost.seconds if feature.kind == "trace" else job))
        times = library, [each.seconds for each in commands], [each.seconds for each in rest], pages, added
        return [
            f"`{feature.kind}`",
            f"{'/'.join(map(str, sizes))} {feature.unit}",
            *("/".join(f"{seconds:z.1f}" for seconds in column) for column in times),
            round(max(each.megabytes for each in (*commands, *rest))),
        ]


if __name__ == "__main__":
    main()
