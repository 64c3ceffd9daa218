"""What a screener says about itself, and about a patient."""

from dataclasses import dataclass, field
from typing import Literal

from echofuse.domain.features import FEATURES
from echofuse.screening.plan import TrainingPlan
from echofuse.screening.report import Intake
from echofuse.tables.mapping_types import AS_CODED, Question
from echofuse.tables.spellings import parse_feature

Verdict = Literal["above threshold", "below threshold", "declined"]

AS_IN_TRAINING, REVERSED = "as in training", "the other way round"
SIMULATED_MODEL = "This model was trained on simulated data and cannot screen a real patient."
THE_PATIENT = "the patient"
"""Why the patient key is left out."""


@dataclass(frozen=True)
class Input:
    """A column that the model reads.

    A flag is 0 or 1, and its two `levels` name those values. `low` and `high` are a number's training range.
    """

    name: str
    label: str
    kind: Literal["number", "flag", "category"]
    unit: str = ""
    levels: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    block: str | None = None
    segment: int | None = None
    missing_codes: tuple[str, ...] = ()
    missing_share: float | None = None
    """Of the training table's rows."""

    def show(self, number: float) -> str:
        return f"{_in_words(number)} {self.unit}".strip()

    @property
    def span(self) -> str:
        """The values seen in training, in words."""
        if self.low is None or self.high is None:
            return ", ".join(self.levels)
        return f"{_in_words(self.low)} to {self.show(self.high)}"

    @property
    def bare_codes(self) -> tuple[int, ...]:
        """The two numbers of a column that another table may code the other way round."""
        if self.name in FEATURES:
            return ()
        if (self.low, self.high) == (1, 2):
            return 1, 2
        return (0, 1) if self.levels == ("0", "1") and self.feature == "sex" else ()

    @property
    def feature(self) -> str | None:
        """The schema's feature that the column is named for, however it is coded."""
        return self.name if self.name in FEATURES else parse_feature(self.name.removesuffix(AS_CODED))

    @property
    def code_question(self) -> Question | None:
        """What must be asked of each new table, since training was not told what the codes mean."""
        if not self.bare_codes:
            return None
        name, (first, second) = self.name.removesuffix(AS_CODED), self.bare_codes
        text = (
            f'The model was trained with "{name}" coded {first} and {second}, and was not told what those '
            "mean. How is it coded in this table?"
        )
        return Question(f"codes:{name}", text, (AS_IN_TRAINING, REVERSED))


def _in_words(number: float) -> str:
    """Three significant digits, or all the whole ones."""
    return (f"{number:.3g}" if abs(number) < 100 else f"{round(number):.10g}").replace("-", "−")


@dataclass(frozen=True)
class LeftOut:
    """A column that is no predictor, and why. `leak` marks one that gives the outcome away."""

    column: str
    reason: str
    leak: bool = False


@dataclass(frozen=True)
class ModelCard:
    """Where a screener came from. `events` and `non_events` count patients; `sources` are the strain's."""

    outcome: str
    positive: str
    negative: str
    rows: int
    patients: int
    events: int
    non_events: int
    prevalence: float
    threshold: float
    inputs: tuple[Input, ...]
    importance: tuple[float, ...]
    left_out: tuple[LeftOut, ...]
    sources: tuple[str, ...]
    simulated: bool
    data_sha256: str
    software_version: str
    plan: TrainingPlan
    notes: tuple[str, ...] = ()
    intake: Intake | None = None
    parameters: int | None = None
    """The columns that the learners get, after levels, gap flags and block PCA."""
    recalibrated_on: tuple[str, ...] = ()
    """As `data_sha256`, of each table that has since set the calibration and the threshold."""

    @property
    def events_per_parameter(self) -> float | None:
        """Counts the patients of the rarer outcome."""
        return min(self.events, self.non_events) / self.parameters if self.parameters else None

    @property
    def patient_column(self) -> str | None:
        return next((item.column for item in self.left_out if item.reason == THE_PATIENT), None)


@dataclass(frozen=True)
class Driver:
    """How far one input moved the log-odds away from those of the cohort's average patient."""

    name: str
    label: str
    value: str
    log_odds: float
    imputed: bool = False

    def __str__(self) -> str:
        return f"{self.name} {self.value} ({self.log_odds:+.2f})"


@dataclass(frozen=True)
class Imputed:
    """A missing input, with the value estimated for it from the patient's other inputs."""

    name: str
    label: str
    value: str


@dataclass(frozen=True)
class Screening:
    """One patient's result. A declined patient has reasons and no probability.

    `row` counts from 1. `patient` is the row's patient key, and `index` its label in the data frame.

    `spread` is the lowest and highest of the members' probabilities. `drivers` come strongest first; all of
    them together lead from `baseline`, the average patient's probability, to `probability`. `segments` sums
    them by AHA segment, for the segments that were measured. Large tables keep only each patient's strongest
    drivers, and no `members`.
    """

    row: int
    patient: str | None
    verdict: Verdict
    probability: float | None = None
    reasons: tuple[str, ...] = ()
    spread: tuple[float, float] | None = None
    members: dict[str, float] = field(default_factory=dict)
    baseline: float | None = None
    drivers: tuple[Driver, ...] = ()
    segments: dict[int, float] = field(default_factory=dict)
    imputed: tuple[Imputed, ...] = ()
    simulated: bool = False
    interval: tuple[float, float] | None = None
    """The 90% interval of `probability` that the strain's own uncertainty gives, where that is known."""
    index: int | str | None = None

    @property
    def percent(self) -> str | None:
        """The probability in words that never claim certainty."""
        return None if self.probability is None else _percent(self.probability)

    @property
    def sentence(self) -> str:
        if self.verdict == "declined":
            return " ".join(("Not screened.", *self.reasons))
        chance = f"Probability {self.percent}"
        if self.interval:
            chance += " ({} to {} within the strain's uncertainty)".format(*map(_percent, self.interval))
        if self.verdict == "above threshold":
            return f"{chance}: above the screening threshold. Consider further assessment."
        return f"{chance}: below the screening threshold. This does not rule out disease."


def _percent(probability: float) -> str:
    if 0.01 <= probability <= 0.99:
        return f"{probability:.0%}"
    return "under 1%" if probability < 0.01 else "over 99%"
