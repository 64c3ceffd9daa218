"""Reading a sheet: whose each row is, its day, and what it says. Whatever could be read two ways is asked."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from echofuse.base.errors import InputError
from echofuse.domain.features import BLOCKS, FEATURES
from echofuse.filing.identity import Identity
from echofuse.readers.tables import read_table
from echofuse.tables.mapping import propose_mapping, standardise
from echofuse.tables.mapping_types import Dialogue, MappingChoices
from echofuse.tables.select import DISEASED, HEALTHY
from echofuse.tables.values.dates import looks_like_dates, parse_dates, parse_day
from echofuse.tables.words import BLANKS, cell_key, level_name, squash
from echofuse_backend.clinic.imports.provenance import RECORD_NUMBER, origin_of_row
from echofuse_backend.clinic.outcomes.schemas import MAX_ROWS, Value
from echofuse_backend.clinic.patients.models import OLDEST

NO_COLUMN = "(none)"
_MEANINGS = {"disease": True, "no disease": False, "not known": None}
_MOST_OUTCOME_VALUES = 20
_DAY = re.compile(r"(?!.*birth).*(date|datum)(of.*)?")
_OUTCOME = re.compile(r"outcome|result|(significant|obstructive)?(chd|cad|coronary(artery|heart)?disease)")
_DAY_AND_MONTH = re.compile(r"\d{1,2}[-/]\d{1,2}[-/]\d{2}")
_ORDERS = {"day first": "31/01/2000", "month first": "01/31/2000"}


@dataclass(frozen=True)
class Row:
    number: int
    identity: Identity
    day: date | None
    dated: bool
    """Whether the sheet has dates at all."""
    values: dict[str, Value]


def read_sheet(content: bytes, dialogue: Dialogue) -> list[Row] | None:
    """Return None while a question is open."""
    table = read_table(content)
    if len(table) > MAX_ROWS:
        raise InputError(f"A sheet may have {MAX_ROWS:,} rows. Split this one.")
    names = [str(name) for name in table.columns]
    record = _column(dialogue, "record", "record number", names, RECORD_NUMBER)
    day = _column(dialogue, "date", "date of the angiography", [*names, NO_COLUMN], _DAY)
    outcome = _column(dialogue, "outcome", "outcome", [*names, NO_COLUMN], _OUTCOME)
    if not (record and day and outcome):
        return None
    days = [None] * len(table) if day == NO_COLUMN else _days(table[day], dialogue)
    outcomes = [None] * len(table) if outcome == NO_COLUMN else _outcomes(table[outcome], dialogue)

    rest = table.drop(columns=[day, outcome], errors="ignore")
    choices = MappingChoices(answers=dialogue.answers)
    mapping = propose_mapping(rest, choices)
    dialogue.questions += mapping.questions
    dialogue.note(*mapping.notes)
    if any(question.is_open for question in dialogue.questions):
        return None
    standard, _ = standardise(rest, choices)
    if len(standard) != len(table):
        raise InputError("This table holds strain by segment. Import it on a study's page.")

    rows = []
    for position, (_, cells) in enumerate(standard.iterrows()):
        filled, number = cells.dropna(), table[record].iloc[position]
        identity = replace(
            origin_of_row(filled).identity, record_number=None if pd.isna(number) else level_name(number)
        )
        values = {"outcome": outcomes[position], **_risk_factors(filled)}
        stated: dict[str, Value] = {name: value for name, value in values.items() if value is not None}
        rows.append(Row(position + 1, identity, days[position], day != NO_COLUMN, stated))
    return rows


def _column(
    dialogue: Dialogue, subject: str, words: str, names: list[str], usual: re.Pattern[str]
) -> str | None:
    """The only column with a usual name is proposed as the answer."""
    if len(likely := [name for name in names if usual.fullmatch(squash(name))]) == 1:
        dialogue.answers.setdefault(f"column:{subject}", likely[0])
    return dialogue.ask(f"column:{subject}", f"Which column holds the {words}?", tuple(names))


def _days(column: pd.Series, dialogue: Dialogue) -> list[date | None]:
    if is_datetime64_any_dtype(column):
        return [None if pd.isna(cell) else cell.date() for cell in column]
    texts = [level_name(cell) for cell in column]
    days = {text: parse_day(text) for text in set(texts)}
    if doubtful := [text for text in days if _DAY_AND_MONTH.match(text) and not days[text]]:
        # One date that can be read in one way only shows how the others are written.
        proof = [text for text, day in days.items() if day and _DAY_AND_MONTH.match(text)]
        if all(_read_like(text, proof) is None for text in doubtful) and any(
            _read_like(text, [_ORDERS["day first"]]) for text in doubtful
        ):
            answer = dialogue.ask("date order", "Which comes first in the dates?", tuple(_ORDERS))
            proof = [_ORDERS[answer]] if answer else []
        days |= {text: _read_like(text, proof) for text in doubtful}
    return [days[text] for text in texts]


def _read_like(text: str, others: Iterable[str]) -> date | None:
    days = parse_dates([text, *others]) if looks_like_dates([text]) else None
    return None if days is None else days[0].date()


def _outcomes(column: pd.Series, dialogue: Dialogue) -> list[bool | None]:
    spellings = {cell_key(cell): level_name(cell) for cell in column.dropna()}
    if len(spellings) > _MOST_OUTCOME_VALUES:
        raise InputError(f"The outcome's column has {len(spellings)} different values. Choose another.")
    meanings: dict[str, bool | None] = {}
    for key, spelling in sorted(spellings.items()):
        # Beside a 2, a 1 may mean either; and a dash is as often a blank as a no.
        doubtful = key == "-" or (key == "1" and "2" in spellings and "0" not in spellings)
        if key in BLANKS | DISEASED | HEALTHY and not doubtful:
            meanings[key] = None if key in BLANKS else key in DISEASED
        else:
            answer = dialogue.ask(
                f"outcome:{key}", f"What does the outcome “{spelling}” mean?", tuple(_MEANINGS)
            )
            meanings[key] = _MEANINGS.get(answer or "")
    return [None if pd.isna(cell) else meanings[cell_key(cell)] for cell in column]


def _risk_factors(cells: pd.Series) -> dict[str, Value]:
    factors: dict[str, Value] = {}
    for name in cells.index.intersection([*BLOCKS["clinical"]]):
        if name == "age":
            factors[name] = float(cells[name]) if 0 <= cells[name] <= OLDEST else None
        else:
            factors[name] = FEATURES["sex"].levels[int(cells[name])] if name == "sex" else bool(cells[name])
    return factors
