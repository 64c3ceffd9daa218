"""What each column of a table is: its role, its missing codes, and its values as a feature."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from echofuse.base.arrays import Floats
from echofuse.base.errors import InputError
from echofuse.domain import segments
from echofuse.domain.features import BLOCKS, FEATURES, Feature
from echofuse.tables.mapping_types import Dialogue, MappingChoices, Role
from echofuse.tables.roles import find_roles
from echofuse.tables.spellings import APEX, bare, parse_feature, parse_segmental
from echofuse.tables.values.codes import in_rows, to_flags
from echofuse.tables.values.missing import find_codes, without_codes
from echofuse.tables.values.units import to_schema_units
from echofuse.tables.words import level_name

_MANY_ROWS = 10


@dataclass(frozen=True)
class Target:
    """The schema's feature that a column may hold."""

    feature: str
    eighteen: int | None = None
    """The column's number among 18 segments, where two columns may share one feature."""


@dataclass(frozen=True)
class Reading:
    """All by the table's own column names. `table` has gaps in place of its missing codes."""

    table: pd.DataFrame
    roles: dict[str, Role]
    missing_codes: dict[str, tuple[str, ...]]
    targets: dict[str, Target]
    values: dict[str, Floats]
    """In the schema's units, for each target that proved to be its feature."""


def with_declared_gaps(table: pd.DataFrame, choices: MappingChoices, dialogue: Dialogue) -> pd.DataFrame:
    """The table under text names, without the missing codes that the user gave."""
    table = table.rename(columns=str)
    if not table.columns.is_unique:
        raise InputError("Two of the table's columns have the same name.")
    for name in (*choices.roles, *choices.missing_codes):
        if name not in table.columns:
            raise InputError(f'The mapping names a column "{name}" that the table does not have.')
    for name, codes in choices.missing_codes.items():
        table[name] = _with_gaps(table[name], tuple(map(level_name, codes)), dialogue)
    return table


def read_columns(table: pd.DataFrame, choices: MappingChoices, dialogue: Dialogue) -> Reading:
    """Read a table that `with_declared_gaps` has returned."""
    mapped: dict[str, Role] = {name: "feature" for name, feature in choices.columns.items() if feature}
    table, roles = table.copy(deep=False), find_roles(table, mapped | choices.roles)
    measured = [name for name in table.columns if roles[name] in ("feature", "outcome")]
    targets = {
        name: target
        for name, target in _choose(_recognise(measured), choices, table).items()
        if name in measured
    }
    targets = _one_column_each(targets, choices, dialogue)
    values = _convert(table, targets, dialogue)

    codes = {name: tuple(map(level_name, own)) for name, own in choices.missing_codes.items()}
    # The schema's features have ranges of their own, and a value outside one is asked about.
    for name in (name for name in measured if name not in values and name not in codes):
        codes[name] = find_codes(table[name], dialogue.on(name))
        if codes[name]:
            table[name] = _with_gaps(table[name], codes[name], dialogue)
    return Reading(table, roles, codes, targets, values)


def _with_gaps(column: pd.Series, codes: tuple[str, ...], dialogue: Dialogue) -> pd.Series:
    cleaned = without_codes(column, codes)
    if rows := column.count() - cleaned.count():
        name, where = str(column.name), f"{rows} of {len(column)} rows"
        dialogue.on(name).note(f'In column "{name}", {" and ".join(codes)} stood for a gap in {where}.')
    return cleaned


def _recognise(names: list[str]) -> dict[str, Target]:
    targets = {name: Target(feature) for name in names if (feature := parse_feature(name)) in FEATURES}
    segmental = {name: parsed for name in names if (parsed := parse_segmental(name))}
    counts = Counter(block for block, _ in segmental.values())
    of_eighteen = {block for block, label in segmental.values() if label.number == 18 and not label.named}
    for name, (block, label) in segmental.items():
        if counts[block] < 3 and len(segmental) < 6 and name not in FEATURES and "pss" not in bare(name):
            continue  # a lone "TP1" is more likely a time point
        if label.named and label.number == APEX:
            targets[name] = Target(f"{block}_17")
        elif label.named or block in of_eighteen:
            targets[name] = Target(f"{block}_{segments.AHA_NUMBER[label.number]}", label.number)
        else:
            targets[name] = Target(f"{block}_{label.number}")
    return targets


def _choose(targets: dict[str, Target], choices: MappingChoices, table: pd.DataFrame) -> dict[str, Target]:
    for name, feature in choices.columns.items():
        if name not in table.columns:
            raise InputError(f'The mapping names a column "{name}" that the table does not have.')
        if feature is None:
            targets.pop(name, None)
        elif feature not in FEATURES:
            raise InputError(f'"{feature}" is not one of the schema\'s features.')
        elif name not in targets or targets[name].feature != feature:
            targets[name] = Target(feature)
    return targets


def _one_column_each(
    targets: dict[str, Target], choices: MappingChoices, dialogue: Dialogue
) -> dict[str, Target]:
    """Settle rival columns. Only two different ones of the 18 segments may share a feature."""
    rivals: dict[str, list[str]] = {}
    for name, target in targets.items():
        rivals.setdefault(target.feature, []).append(name)
    kept = []
    for feature, names in rivals.items():
        numbers = {targets[name].eighteen for name in names}
        if len(names) > 1 and (None in numbers or len(numbers) < len(names)):
            names = [name for name in names if name in choices.columns] or names
            if len(names) > 1:
                answer = dialogue.ask(
                    f"column:{feature}",
                    f"Several columns could hold {FEATURES[feature].label.lower()}. Which one does?",
                    tuple(names),
                    required=FEATURES[feature].block != "clinical",
                )
                names = [answer] if answer else [name for name in names if name == feature]
        kept += names
    return {name: targets[name] for name in kept}


def _convert(table: pd.DataFrame, targets: dict[str, Target], dialogue: Dialogue) -> dict[str, Floats]:
    """The values of each source column that proves to be its feature."""
    # A table in the schema's own names follows the schema's coding. Every table has "age" and "sex".
    follows_schema = any(name in FEATURES for name in targets.keys() - {"age", "sex"})
    values: dict[str, Floats] = {}
    for block, features in BLOCKS.items():
        names = [name for name, target in targets.items() if target.feature in features]
        measured = [name for name in names if not FEATURES[targets[name].feature].levels]
        if measured:
            numbers = to_schema_units(
                block, np.column_stack([_numbers(table[n]) for n in measured]), dialogue.on(*measured)
            )
            for name, column in zip(measured, numbers.T, strict=True):
                checked = _plausible(table[name], column, FEATURES[targets[name].feature], dialogue.on(name))
                values |= {} if checked is None else {name: checked}
        for name in (name for name in names if name not in measured):
            one_is_male = follows_schema and name == "sex"
            flags = to_flags(
                table[name], FEATURES[targets[name].feature], dialogue.on(name), one_is_male=one_is_male
            )
            values |= {} if flags is None else {name: flags}
    return values


def _numbers(column: pd.Series) -> Floats:
    numbers = column if is_numeric_dtype(column) else pd.to_numeric(column.astype("str"), errors="coerce")
    return numbers.to_numpy(float, na_value=np.nan)


def _plausible(source: pd.Series, values: Floats, feature: Feature, dialogue: Dialogue) -> Floats | None:
    """The values, once the user has ruled on impossible ones; None if the column holds something else."""
    filled = source.notna().to_numpy()
    wrong = filled & ~((values >= feature.low) & (values <= feature.high))
    if feature.block in ("clinical", "psd") and filled.sum() >= _MANY_ROWS and wrong[filled].mean() > 0.25:
        return None  # such as age in bands, in days or as a z-score
    if wrong.any():
        answer = dialogue.ask(
            f"range:{source.name}",
            f'Column "{source.name}" is not a number from {feature.low:g} to {feature.high:g} {feature.unit} '
            f"{in_rows(wrong)}. Correct the file, or say what to do with such values.",
            ("treat them as missing", "keep them"),
        )
        values = values if answer == "keep them" else np.where(wrong, np.nan, values)
    if feature.block in ("pss", "ssr") and filled.sum() >= _MANY_ROWS and (values[filled] > 0).mean() > 0.75:
        answer = dialogue.ask(
            f"sign:{source.name}",
            f'Column "{source.name}" is mostly positive, unlike the others. Was its minus sign dropped?',
            ("yes", "no"),
        )
        values = -values if answer == "yes" else values
    return values
