"""`python -m benchmarks.interfaces [PART ...]`, where a part is a job kind, `waits` or `install`."""

import argparse
import secrets
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from benchmarks.harness import in_fresh_process, print_table
from benchmarks.interfaces import waits, ways
from benchmarks.interfaces.features import FEATURES, MODEL_FILE, Feature, draw_table
from benchmarks.interfaces.meter import measure
from tests.service.live import LiveServer

PARTS = ["install", "waits", *FEATURES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--sizes", type=int, choices=(1, 2, 3), default=3, help="how many, from the smallest")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="new on each run")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    print(f"All inputs are simulated, from seed {options.seed}.")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        if "install" in options.parts:
            print_table("Installing", ["Wait", "Cost"], waits.installing(folder, options.seed))
        server = LiveServer(folder / "site", warm_start=True)
        stack.push(server)
        print_table("Starting", ["Wait", "Cost"], waits.starting(server, folder, options.seed))
        roles = {"clinician": "clinician", "page": "researcher"}
        pages = stack.enter_context(ways.signed_in_pages(server, roles))
        if "waits" in options.parts:
            study = waits.a_study(server, pages["clinician"], folder, options.seed)
            print_table("A study", ["Wait", "Cost"], study)
            pages["clinician"].goto("about:blank")
        rows = (
            row
            for kind, feature in FEATURES.items()
            if kind in options.parts
            for row in _rows(feature, feature.sizes[: options.sizes], server, pages, folder, options.seed)
        )
        header = ["Feature", "Input", "Library", "Command", "REST", "REST adds", "Page", "Excel export"]
        print_table("Features", header, rows)


def _rows(
    feature: Feature,
    sizes: tuple[int, ...],
    server: LiveServer,
    pages: dict[str, Page],
    folder: Path,
    seed: int,
) -> Iterator[list[object]]:
    inputs = [feature.draw(size, seed, folder) for size in sizes]
    # Each user uploads for themselves, since a file that a user has already sent is not read again.
    warm, rest, browsing = (server.client(name, "researcher") for name in ("warm", "rest", "page"))
    models = dict.fromkeys((warm, rest, browsing), "")
    if feature.kind == "screen":
        cohort = draw_table(424, seed + 1, folder)
        ways.by_command(["train", *cohort, "--outcome", "chd", "--output", MODEL_FILE], folder)
        for client in models:
            table = ways.upload(client, "datasets", cohort)[0]
            training = ways.run_job(client, "train", dataset_id=table, outcome="chd", validation="sealed")
            models[client] = training["result"]["model_id"]

    library, _ = in_fresh_process(partial(ways.by_library, feature.kind, inputs))
    ways.by_rest(warm, feature, inputs[0], models[warm])
    page = pages["clinician" if feature.kind == "trace" else "page"]
    on_server = partial(measure, processes=server.process.family())
    for size, files, in_library in zip(sizes, inputs, library, strict=True):
        command = ways.by_command([*feature.command, *files], folder) if feature.command else ""
        by_rest = on_server(partial(ways.by_rest, rest, feature, files, models[rest]))
        by_page = on_server(partial(ways.by_page, page, browsing, feature, files, models[browsing]))
        page.goto("about:blank")  # a playing loop would take time from what follows
        job = rest.get("/api/v1/jobs").json()["items"][0]["id"]
        address = f"/api/v1/jobs/{job}/download?format=xlsx"
        export = on_server(lambda url=address: rest.get(url).raise_for_status())
        added = f"{by_rest.seconds - in_library.seconds:.2f} s"
        cells = [in_library, command, by_rest, added, by_page, f"{export.seconds:.2f} s"]
        yield [f"`{feature.kind}`", f"{size:,} {feature.unit}", *cells]


if __name__ == "__main__":
    main()
