"""How a table's columns map to roles and to the feature schema, and what a user may decide about that."""

from dataclasses import dataclass, field, replace
from typing import Literal

from echofuse.base.errors import InputError

Role = Literal["patient", "identifier", "date", "visit", "centre", "outcome", "feature"]

AS_CODED = "_as_coded"
"""Follows the name of a column that is called as a feature is, but is not known to be coded as one."""

IDENTIFYING: tuple[Role, ...] = ("patient", "identifier", "date")
ROLE_LABELS: dict[Role, str] = {
    "patient": "Patient key",
    "identifier": "Other identifier",
    "date": "Date",
    "visit": "Visit",
    "centre": "Centre",
    "outcome": "Outcome",
    "feature": "Feature",
}


@dataclass(frozen=True)
class MappingChoices:
    """A user's decisions, which override what is recognised."""

    columns: dict[str, str | None] = field(default_factory=dict)
    """The feature that a column holds, or None to leave the column as it is."""
    answers: dict[str, str] = field(default_factory=dict)
    """The chosen option, by question id."""
    roles: dict[str, Role] = field(default_factory=dict)
    """What a column is for. Only features are predictors and measurements by default."""
    missing_codes: dict[str, tuple[str | float, ...]] = field(default_factory=dict)
    """The values that stand for a gap in a column. An empty list means that none does."""

    def answering(self, answers: dict[str, str]) -> MappingChoices:
        return replace(self, answers=self.answers | answers)


@dataclass(frozen=True)
class MappedColumn:
    source: str
    feature: str | None
    note: str = ""
    kept_as: str | None = None
    """The new name of an unmapped column whose own name is a feature's."""
    role: Role = "feature"
    missing_codes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """What the column is called in the standardised table."""
        return self.feature or self.kept_as or self.source


@dataclass(frozen=True)
class Question:
    """A doubt that only the table's owner can settle."""

    id: str
    text: str
    options: tuple[str, ...]
    required: bool = True
    """If False the table can be used unanswered, and the column in doubt stays as it is."""
    answer: str | None = None
    columns: tuple[str, ...] = ()
    """Those whose values depend on the answer."""

    @property
    def is_open(self) -> bool:
        return self.required and self.answer is None


class OpenQuestion(InputError):
    """A table cannot be used until its `question` is answered."""

    def __init__(self, question: Question, place: str = "the column mapping") -> None:
        super().__init__(question, place)
        self.question, self._place = question, place

    def __str__(self) -> str:
        asked = self.question
        return f'{asked.text} Answer "{asked.id}" in {self._place}: {" or ".join(asked.options)}.'


@dataclass(frozen=True)
class ColumnMapping:
    columns: tuple[MappedColumn, ...]
    notes: tuple[str, ...] = ()
    """Each conversion that was made."""
    questions: tuple[Question, ...] = ()
    """Answered ones too, so that an answer can be changed."""

    @property
    def open_questions(self) -> tuple[Question, ...]:
        """Those that bar the table's use."""
        return tuple(question for question in self.questions if question.is_open)

    @property
    def roles(self) -> dict[str, Role]:
        """By the names in the standardised table. A derived segment has none here, and is a feature."""
        return {column.name: column.role for column in self.columns}

    def standard_name(self, source: str) -> str:
        """What a column of the uploaded table is called in the standardised one."""
        return next((column.name for column in self.columns if column.source == source), source)


@dataclass
class Dialogue:
    """Collects the notes and questions while a table is mapped, each with the columns that it is `about`."""

    answers: dict[str, str]
    about: tuple[str, ...] = ()
    notes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)

    def on(self, *columns: str) -> Dialogue:
        """The same dialogue, turned to these columns."""
        return Dialogue(self.answers, columns, self.notes, self.questions)

    def note(self, *texts: str) -> None:
        self.notes.update(dict.fromkeys(texts, self.about))

    def ask(self, id: str, text: str, options: tuple[str, ...], *, required: bool = True) -> str | None:
        """Record a question, and return its answer if the user has given one."""
        answer = self.answers.get(id) if self.answers.get(id) in options else None
        self.questions.append(Question(id, text, options, required, answer, self.about))
        return answer
