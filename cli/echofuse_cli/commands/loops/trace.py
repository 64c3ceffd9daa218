"""`echofuse trace`: trace loops without a server."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from echofuse.domain.layers import Layer
from echofuse.domain.measures import measures_of
from echofuse_cli.output import JsonFlag, ReviewFlag, emit, print_facts, print_table, progress

if TYPE_CHECKING:
    from echofuse.archive.exam import TracedExam
    from echofuse.domain.tracing import Tracing


def command(
    files: Annotated[
        list[Path],
        typer.Argument(
            exists=True, help="A loop or its frames, or an exam: files, a folder, a zip or a DICOMDIR."
        ),
    ],
    view: Annotated[str | None, typer.Option(help="a4c, a2c or a3c; recognised if left out.")] = None,
    spacing_mm: Annotated[
        float | None, typer.Option(help="The size of a pixel, in place of the file's.")
    ] = None,
    fps: Annotated[float | None, typer.Option(help="Frames a second, in place of the file's.")] = None,
    reference: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A site's own labelled reference.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="A folder that `echofuse retrain` wrote."),
    ] = None,
    layer: Annotated[Layer, typer.Option(help="Whose segments to print; --json holds all three.")] = "endo",
    include_review: ReviewFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Trace the left ventricle in an apical loop, or in a whole exam, and measure strain and EF."""
    from echofuse.archive.exam import only_loop, trace_exam
    from echofuse.base.errors import InputError
    from echofuse.domain.views import checked_view
    from echofuse.echo.network.reference import Reference
    from echofuse.echo.pipeline import trace
    from echofuse.echo.triage import refused_at_a_glance
    from echofuse.readers.exam import files_under
    from echofuse.readers.loops import read_loop

    named = checked_view(view)
    own = Reference.from_bytes(reference.read_bytes()) if reference else None
    members = files_under(files)
    if source := only_loop(members):
        loop = read_loop(source, spacing_mm=spacing_mm, fps=fps)
        with progress("Tracing") as report:
            tracing = trace(loop, named, reference=own, model=model, progress=report)
        return emit(tracing) if as_json else _print_summary(tracing, layer)

    if named or own:
        raise InputError("These files hold several loops, and a view or a reference is for one.")
    with progress("Tracing") as report:
        exam = trace_exam(
            members,
            lambda file: (
                refused_at_a_glance(file, model) or trace(read_loop(file, spacing_mm, fps), model=model)
            ),
            include_review=include_review,
            progress=report,
        )
    return emit(exam) if as_json else _print_exam(exam, layer)


def _print_exam(exam: TracedExam, layer: Layer) -> None:
    for study in exam.studies:
        summary, stage = study.summary, f", {study.stage}" if study.stage else ""
        print_facts({f"Patient {study.patient}, exam {study.exam}{stage}": summary.verdict})
        named = [(view.upper(), loop) for view, loop in summary.chosen.items()]
        named += [(f"Spare {str(loop.tracing.view).upper()}", loop) for loop in summary.spare]
        print_table(
            ["View", "Verdict", "GLS, %", "File"],
            ([view, loop.tracing.verdict, _gls(loop.tracing, layer), loop.name] for view, loop in named),
        )
        typer.echo("\n  - ".join(["", *summary.reasons]))
        if measured := summary.measurements:
            taken = {"From": " ".join(measured.views).upper() + ", simulated" * measured.simulated}
            holders = {True: measured.layers.get(layer, measured), False: measured}
            values = {
                each.short: (each.text(holders[each.layered]), each.unit) for each in measures_of(measured)
            }
            print_facts(taken | {name: f"{text} {unit}" for name, (text, unit) in values.items() if text})
            typer.echo("\n".join([*measured.flags, ""]))
    if causes := Counter(exam.set_aside.values()):
        print_table(["Files", "Set aside"], ((count, why) for why, count in causes.items()))
    typer.echo("\nResearch software, not a medical device.")


def _gls(tracing: Tracing, layer: Layer) -> float | None:
    gls = tracing.layers.get(layer, tracing).gls
    return gls and round(gls, 1)


def _print_summary(tracing: Tracing, layer: Layer) -> None:
    if tracing.simulated:
        typer.echo("This loop is simulated.")
    typer.echo("\n  - ".join([f"Verdict: {tracing.verdict}", *tracing.reasons]))
    if tracing.verdict != "rejected":
        print_facts({"View": str(tracing.view).upper(), **dict(_facts(tracing))})
        if (strain := tracing.layers.get(layer)) and strain.segments:
            measures = measures_of(next(iter(strain.segments.values())))
            print_table(
                [
                    f"Segment, {strain.layer}",
                    *(f"{each.short}, {each.unit}" for each in measures),
                    "Tracking",
                ],
                (
                    [
                        f"{segment.number} {segment.name}",
                        *(each.text(segment) for each in measures),
                        segment.grade,
                    ]
                    for segment in strain.segments.values()
                ),
            )
    intervals = ["± is half a 90% interval."] if tracing.gls_uncertainty else []
    typer.echo("\n".join(["", *intervals, *tracing.notes, "Research software, not a medical device."]))


def _facts(tracing: Tracing) -> Iterator[tuple[str, str]]:
    for measure, holder in tracing.readings():
        qualifier = f", {holder.layer}" if measure.layered else ", single plane" if measure.from_discs else ""
        text, missing = measure.text(holder), f"Not measured. {tracing.not_measured.get(measure.key, '')}"
        yield measure.short + qualifier, f"{text} {measure.unit}" if text else missing
