"""How a screener did on rows that were sealed from it."""

from dataclasses import dataclass

from echofuse.base.arrays import Floats, Ints
from echofuse.domain.estimate import Estimate


@dataclass(frozen=True)
class Roc:
    false_positive_rate: Floats
    sensitivity: Floats


@dataclass(frozen=True)
class MemberReport:
    """One learner on the stack's validation rows, with its share of the final stack's weight."""

    name: str
    weight: float
    auc: float
    brier: float
    accuracy: float
    roc: Roc


@dataclass(frozen=True)
class Calibration:
    """Observed against predicted risk. Perfect calibration has slope 1 and intercept 0."""

    slope: float
    intercept: float
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats
    rows: Ints
    slope_interval: tuple[float, float] | None = None
    intercept_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit of referring by the model, and of referring everyone (Vickers and Elkin 2006)."""

    thresholds: Floats
    model: Floats
    refer_all: Floats
    margin: Floats | None = None
    """Half the 95% interval of `model`."""


@dataclass(frozen=True)
class Subgroup:
    """A figure is None where the subgroup has too few patients of the outcome that it needs."""

    column: str
    level: str
    rows: int
    events: int
    auc: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None


@dataclass(frozen=True)
class Baseline:
    """A simpler model on the same rows: its AUC, and the stack's paired `gain` over it."""

    columns: tuple[str, ...]
    auc: Estimate
    gain: Estimate
    roc: Roc


@dataclass(frozen=True)
class Shift:
    """One input in training and in an external table. A flag's or a level's mean is its share."""

    label: str
    training_mean: float
    mean: float | None
    difference: float | None
    """In training standard deviations."""
    training_missing: float | None
    missing: float
    constant: bool = False


@dataclass(frozen=True)
class Intake:
    """What a table brought: the top of the flow of patients. `patients` are those with an outcome."""

    rows: int
    rows_without_outcome: int
    patients: int


@dataclass(frozen=True)
class ValidationReport:
    """`events` and `non_events` count patients. Predictive values hold at `prevalence`.

    Where there are centres, every AUC and ROC curve compares patients within a centre, and `pooled_auc` is
    the one that does not. `declined` rows of an external table are in none of the figures.
    """

    method: str
    rows: int
    events: int
    non_events: int
    auc: Estimate
    sensitivity: Estimate
    specificity: Estimate
    accuracy: Estimate
    prevalence: float
    positive_predictive_value: Estimate | None
    negative_predictive_value: Estimate | None
    brier: Estimate
    brier_without_model: float
    roc: Roc
    members: tuple[MemberReport, ...]
    calibration: Calibration
    decision_curve: DecisionCurve
    subgroups: tuple[Subgroup, ...]
    risk_factors: Baseline | None
    logistic: Baseline | None = None
    pooled_auc: Estimate | None = None
    declined: int = 0
    shifts: tuple[Shift, ...] = ()
    intake: Intake | None = None
    """Of the external table."""

    @property
    def baselines(self) -> dict[str, Baseline]:
        named = {"penalised logistic regression": self.logistic, "the risk factors alone": self.risk_factors}
        return {name: baseline for name, baseline in named.items() if baseline}


@dataclass(frozen=True)
class ExternalValidation:
    """A frozen model on a cohort that had no part in it."""

    outcome: str
    positive: str
    threshold: float
    report: ValidationReport
    notes: tuple[str, ...]
    simulated: bool
