"""`echofuse columns`: how a table is read, before anything is run on it."""

from echofuse.tables.mapping_types import ROLE_LABELS, MappingChoices
from echofuse_cli.mapping_options import with_mapping_options
from echofuse_cli.output import InputFile, JsonFlag, emit, print_table


@with_mapping_options
def command(
    file: InputFile,
    as_json: JsonFlag = False,
    *,
    choices: MappingChoices,
) -> None:
    """Show each column's role, feature and missing codes, and the questions about a table."""
    from echofuse.readers.tables import read_table
    from echofuse.tables.mapping import propose_mapping

    mapping = propose_mapping(read_table(file), choices)
    if as_json:
        emit(mapping)
        return
    print_table(
        ["Column", "Role", "Feature", "Missing codes", "Note"],
        (
            [
                column.source,
                ROLE_LABELS[column.role],
                column.feature,
                ", ".join(column.missing_codes),
                column.note,
            ]
            for column in mapping.columns
        ),
    )
    if mapping.notes:
        print_table(["Notes"], [[note] for note in mapping.notes])
    if mapping.questions:
        print_table(
            ["Question", "Answer", "Doubt"],
            (
                [asked.id, asked.answer or f"{' or '.join(asked.options)}?", asked.text]
                for asked in mapping.questions
            ),
        )
