"""What to train, and how to validate it."""

from dataclasses import dataclass
from typing import Literal

from echofuse.base.errors import InputError

Scheme = Literal["cross-fit", "thesis", "thesis-vote"]
Validation = Literal["automatic", "sealed", "cross-validation", "centres", "external"]

THESIS_SEALED_SHARE = 64 / 424
DEFAULT_SENSITIVITY = 0.9


@dataclass(frozen=True)
class TrainingPlan:
    """Every choice behind a screener. Only the outcome column is needed; None leaves a choice to the table.

    `positive` is the outcome value that means disease. `keep` names columns known before the diagnosis,
    which the leak check must let through. `prevalence` is the one at which predictive values are stated.
    `source` says where the strain came from, for a table that does not say so itself. `anatomy` adds
    the worst segment, the worst territory and the largest contrast between neighbouring segments.
    """

    outcome: str
    positive: str | None = None
    predictors: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    patient: str | None = None
    centre: str | None = None
    risk_factors: tuple[str, ...] | None = None
    subgroups: tuple[str, ...] | None = None
    source: str | None = None
    scheme: Scheme = "cross-fit"
    block_pca: bool = True
    sensitivity: float = DEFAULT_SENSITIVITY
    prevalence: float | None = None
    validation: Validation = "automatic"
    sealed_share: float = THESIS_SEALED_SHARE
    folds: int = 5
    repeats: int = 2
    seed: int = 0
    anatomy: bool = False


def check_prevalence(prevalence: float | None) -> None:
    if prevalence is not None and not 0 < prevalence < 1:
        raise InputError("The prevalence must lie between 0 and 1, such as 0.2.")
