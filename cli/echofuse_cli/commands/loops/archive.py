"""`echofuse archive`: trace a lab's archive into one table."""

import sys
import time
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from echofuse.domain.layers import Layer
from echofuse_cli.output import JsonFlag, ReviewFlag, emit, print_facts


def command(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Any tree of scanner files.")],
    output: Annotated[Path, typer.Option(dir_okay=False, help="The table, as CSV.")] = Path("studies.csv"),
    layer: Annotated[
        Layer, typer.Option(help="Whose segments to write. GLS is written for all three.")
    ] = "endo",
    include_review: ReviewFlag = False,
    processes: Annotated[int | None, typer.Option(min=1, help="One for each core if left out.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Trace every exam under a folder, into one row a study. Run it again to resume, or to add exams."""
    from echofuse.archive.run import Outputs, trace_archive

    outputs = Outputs(output)
    tally = trace_archive(
        folder,
        outputs,
        layer=layer,
        include_review=include_review,
        processes=processes,
        progress=_Countdown(),
    )
    if as_json:
        emit(tally)
        return
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(tally.studies.items()))
    print_facts(
        {
            "Studies": f"{tally.studies.total()} ({verdicts or 'none'}), in {output}",
            "Patients": tally.patients,
            "Key to patients": f"{outputs.key}; keep it, and {outputs.journal.name}, from researchers",
            "Loops traced now": tally.traced,
            "Stills and other modes": tally.set_aside,
            "Unreadable files": f"{tally.unreadable}, each with its cause in {outputs.unreadable}",
        }
    )


class _Countdown:
    """Progress with the time left: one line on a terminal, and in a log a line every half minute."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._step = ""
        self._started = self._shown = 0.0

    def __call__(self, step: str, done: int, total: int) -> None:
        now = time.monotonic()
        if step != self._step:
            self._step, self._started = step, now
        elif 1 < done < total and now - self._shown < (0.2 if self._terminal else 30):
            return
        self._shown = now
        line = f"{step}: {done:,} of {total:,}"
        if 0 < done < total and now > self._started:
            line += f", {timedelta(seconds=round((now - self._started) * (total - done) / done))} left"
        typer.echo(
            f"\r\033[K{line}" if self._terminal else line, nl=done == total or not self._terminal, err=True
        )
