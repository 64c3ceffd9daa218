"""`echofuse compare`: a two-sample test on a table."""

from typing import Annotated, Literal

import typer

from echofuse.tables.mapping_types import MappingChoices
from echofuse_cli.mapping_options import with_mapping_options
from echofuse_cli.output import InputFile, JsonFlag, emit, print_facts, print_table, progress


@with_mapping_options
def command(
    file: InputFile,
    group: Annotated[str, typer.Option(help="The column that says which group a row is in.")],
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--columns", "--column", "-c", help="Measurements, repeated or with commas. Default: all."
        ),
    ] = None,
    levels: Annotated[
        tuple[str, str] | None, typer.Option(help="The two groups to compare, if the column has more.")
    ] = None,
    pair: Annotated[str | None, typer.Option(help="The column that names each row's subject.")] = None,
    centre: Annotated[str | None, typer.Option(help="Compare within each value of this column.")] = None,
    method: Literal["smm", "wasserstein", "sinkhorn", "mmd", "energy"] = "smm",
    permutations: int = 999,
    seed: int = 0,
    as_json: JsonFlag = False,
    *,
    choices: MappingChoices,
) -> None:
    """Test whether two groups of a table differ, and in which columns."""
    from echofuse.readers.tables import read_table
    from echofuse.transport.comparison import compare_groups
    from echofuse.transport.results import METHOD_NAMES

    table = read_table(file)
    names = [name for given in columns or () for name in ([given] if given in table else given.split(","))]
    with progress("Permuting") as report:
        result = compare_groups(
            table,
            group,
            names,
            levels=levels,
            pair=pair,
            centre=centre,
            method=method,
            permutations=permutations,
            random_state=seed,
            choices=choices,
            progress=report,
        )
    if as_json:
        emit(result)
        return

    first, second = result.levels
    interval = "" if result.interval is None else " (95% interval {:.3g} to {:.3g})".format(*result.interval)
    print_facts(
        {
            "Result": result.conclusion(),
            **({"Data": "Simulated"} if result.simulated else {}),
            "Test": f"{METHOD_NAMES[result.method]}, {result.permutations} permutations",
            "Statistic": result.statistic,
            "p-value": result.p_value,
            "Distance": f"{result.distance:.3g} SD{interval}",
            "By chance": f"{result.chance_distance:.3g} SD, between shuffled groups",
            "Patients": f"{result.sizes[0]} {first}, {result.sizes[1]} {second}",
            "Rows dropped": result.dropped_rows,
        }
    )
    print_table(*result.differences())
    if result.dropped:
        print_table(["Dropped", "Reason"], [[row.rows, row.reason] for row in result.dropped])
    print_table(["Notes"], [[note] for note in (*result.warnings, *result.notes)])
