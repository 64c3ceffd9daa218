"""`echofuse agree`: agreement between two columns of a table."""

from typing import Annotated

import typer

from echofuse.tables.mapping_types import MappingChoices
from echofuse_cli.mapping_options import with_mapping_options
from echofuse_cli.output import InputFile, JsonFlag, emit, print_facts, print_table


@with_mapping_options
def command(
    file: InputFile,
    first: Annotated[str, typer.Argument(help="A column. Differences are first minus second.")],
    second: Annotated[str, typer.Argument(help="The column to compare it with.")],
    patient: Annotated[str | None, typer.Option(help="The column that names each row's patient.")] = None,
    cutoff: Annotated[float | None, typer.Option(help="Add kappa for being above this value.")] = None,
    as_json: JsonFlag = False,
    *,
    choices: MappingChoices,
) -> None:
    """Measure how well two methods or readers agree: Bland–Altman limits, ICC and kappa."""
    from echofuse.agreement.table import measure_agreement
    from echofuse.readers.tables import read_table

    result = measure_agreement(
        read_table(file), first, second, patient=patient, cutoff=cutoff, choices=choices
    )
    if as_json:
        emit(result)
        return
    print_facts(
        {
            "Result": result.conclusion(),
            **({"Data": "Simulated"} if result.simulated else {}),
            "Rows": f"{result.pairs} pairs of {result.patients} patients, {result.dropped_rows} dropped",
        }
    )
    print_table(
        ["Measure", "Value", "95% from", "95% to"],
        [[label, each.value, each.low, each.high] for label, each in result.estimates().items()],
    )
    if result.notes:
        print_table(["Notes"], [[note] for note in result.notes])
