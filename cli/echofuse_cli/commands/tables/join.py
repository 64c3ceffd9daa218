"""`echofuse join`: one hospital's part in a federation."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from echofuse.tables.mapping_types import MappingChoices
from echofuse_cli.mapping_options import with_mapping_options
from echofuse_cli.model_files import PositiveOption
from echofuse_cli.output import InputFile, JsonFlag, emit, print_facts, print_table


@with_mapping_options
def command(
    url: Annotated[str, typer.Argument(help="The coordinating server, such as https://echo.example.org.")],
    file: InputFile,
    token: Annotated[
        str,
        typer.Option(
            envvar="ECHOFUSE_HOSPITAL_TOKEN",
            prompt=True,
            hide_input=True,
            help="From the organiser; asked for if unset.",
        ),
    ],
    positive: PositiveOption = None,
    predict: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A table of new rows to predict at the end."),
    ] = None,
    log: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Append a copy of every report to this file.")
    ] = None,
    as_json: JsonFlag = False,
    *,
    choices: MappingChoices,
) -> None:
    """Learn with other hospitals from a table that stays here.

    Only bases, the row count and cross-validation scores are sent. If it is interrupted, run it again.
    """
    from echofuse.base.records import to_record
    from echofuse.fusion.member import Member
    from echofuse.readers.tables import read_table
    from echofuse.tables.summary import is_simulated
    from echofuse_cli.coordinator import Coordinator

    table, new_rows = read_table(file), read_table(predict) if predict else None
    with ExitStack() as stack:
        copy = stack.enter_context(log.open("a", encoding="utf-8")) if log else None
        server = stack.enter_context(closing(Coordinator(url, token.strip(), _say, copy)))
        assignment = server.check_in()
        plan = assignment["plan"]
        spreads = {predictor["name"]: predictor["spread"] for predictor in plan["predictors"]}
        member = Member(
            table, plan["outcome"], spreads, positive=positive, new_rows=new_rows, choices=choices
        )
        _say(f"Joined {plan['title']!r} as {assignment['hospital']!r}, to predict {plan['outcome']!r}.")
        last, simulated = server.take_part(member.centre.report, simulated=is_simulated(table))
        result = member.result(last)

    if as_json:
        emit(to_record(result) | {"simulated": simulated})
        return
    print_facts(
        {
            **({"Data": "Simulated"} if simulated else {}),
            "Rows used": result.rows,
            "Rows without an outcome": result.rows_without_outcome,
            "Gaps filled with the mean": result.values_filled,
            "Leave-one-out error / variance": result.score,
        }
    )
    directions = [f"Direction {index + 1}" for index in range(result.basis.shape[1])]
    print_table(
        ["Predictor", *directions],
        ([name, *row] for name, row in zip(result.columns, result.basis, strict=True)),
    )
    if result.predictions is not None:
        print_table(["Row", "Prediction"], enumerate(result.predictions, start=1))


def _say(message: str) -> None:
    typer.echo(message, err=True)
