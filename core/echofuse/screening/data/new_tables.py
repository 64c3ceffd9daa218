"""Reading a new table as a model's training table was read."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from echofuse.base.errors import InputError
from echofuse.domain.features import FEATURES
from echofuse.screening.data.inputs import read_numbers
from echofuse.screening.results import REVERSED, Input
from echofuse.tables.mapping import standardise
from echofuse.tables.mapping_types import AS_CODED, ColumnMapping, MappingChoices, OpenQuestion
from echofuse.tables.spellings import parse_feature
from echofuse.tables.words import squash


def standardise_for(
    table: pd.DataFrame, inputs: Sequence[Input], choices: MappingChoices | None, *, ask_codes: bool = True
) -> tuple[pd.DataFrame, ColumnMapping]:
    """Map a new table to the schema, except for columns that the model was trained on as they came.

    Unless `ask_codes`, a column of bare codes that the choices do not rule on is taken as coded in training.
    """
    table, choices = table.rename(columns=str), choices or MappingChoices()
    as_they_came = {squash(item.name.removesuffix(AS_CODED)) for item in inputs if item.name not in FEATURES}
    unmapped = [name for name in table.columns if squash(name) in as_they_came]
    standard, mapping = standardise(
        table,
        replace(
            choices,
            columns=dict.fromkeys(unmapped) | choices.columns,
            # The model knows their missing codes, so that a row is read alike in any table.
            missing_codes=dict.fromkeys(unmapped, ()) | choices.missing_codes,
        ),
    )
    needed = {item.name for item in inputs if item.name in FEATURES} - set(standard.columns)
    for question in mapping.questions:
        if question.answer is None and question.id.partition(":")[2] in needed:
            raise OpenQuestion(question)
    for column in mapping.columns:
        name = parse_feature(column.source)
        if name in needed and column.source not in choices.columns:
            # Imputing a value that the table does give would hide the mismatch.
            feature = FEATURES[name]
            raise InputError(
                f'The model needs column "{column.source}" to hold '
                f"{' or '.join(feature.levels) or f'numbers in {feature.unit}'}. "
                "Correct it, or remove it to have it imputed."
            )
    # What is left under a needed name in another case proved not to be that feature.
    standard = standard.drop(columns=[name for name in standard if squash(str(name)) in map(squash, needed)])
    return _in_the_models_codes(standard, inputs, choices.answers, ask_codes), mapping


def _in_the_models_codes(
    table: pd.DataFrame, inputs: Sequence[Input], answers: dict[str, str], ask: bool
) -> pd.DataFrame:
    columns = {squash(name.removesuffix(AS_CODED)): name for name in table.columns}
    for item in inputs:
        question, name = item.code_question, columns.get(squash(item.name.removesuffix(AS_CODED)))
        if question is None or name is None:
            continue
        table = table.rename(columns={name: item.name})
        answer = answers.get(question.id)
        if ask and answer not in question.options:
            raise OpenQuestion(question, "the answers")
        if answer == REVERSED:
            first, second = item.bare_codes
            numbers = pd.Series(read_numbers(table[item.name]), table.index)
            table[item.name] = numbers.replace({first: second, second: first})
    return table
