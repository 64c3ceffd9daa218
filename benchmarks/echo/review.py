"""The review queue's pace, on simulated clips.

python -m benchmarks.echo.review
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.echo.exams import apical, clip
from benchmarks.harness import print_table
from benchmarks.interfaces.ways import signed_in_pages
from tests.service.clinic.samples import add_view
from tests.service.live import LiveServer

_CAN_DECIDE = """(count) => document.querySelector("[data-left]").textContent.endsWith(count)
  && !document.querySelector("[data-decide=accept]").disabled"""


def main(loops: int = 12, look_s: float = 1.0) -> None:
    """In Chromium: the wait from the key that accepts one tracing until the next can be decided."""
    with (
        TemporaryDirectory() as folder,
        LiveServer(folder) as server,
        signed_in_pages(server, {"reader": "clinician"}, Path(folder)) as pages,
    ):
        client, page = server.client("clinician"), pages["reader"]
        for patient in range(loops):  # each is traced as another view than it shows, and so is in doubt
            add_view(client, "a2c", clip(apical("a4c"), patient))
        page.goto("/review")
        waits = []
        for done in range(loops):
            page.wait_for_function(_CAN_DECIDE, arg=f" {done} done")
            waits.append(page.evaluate("() => performance.now() - (window.pressed ?? 0)") / 1000)
            page.wait_for_timeout(1000 * look_s)
            page.evaluate("() => { window.pressed = performance.now(); }")
            page.keyboard.press("a")
    print_table(
        "The review queue, in seconds",
        ["Tracings", "Opening", "Median wait", "Longest wait"],
        [[loops, waits[0], float(np.median(waits[1:])), max(waits[1:])]],
    )


if __name__ == "__main__":
    typer.run(main)
