"""A validation report, from the scores that rows got from models which had not seen them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from echofuse.base.arrays import Bools, Floats
from echofuse.domain.estimate import Estimate
from echofuse.screening.report import Baseline, MemberReport, Subgroup, ValidationReport
from echofuse.screening.validation import metrics
from echofuse.screening.validation.metrics import Truth
from echofuse.tables.patients.folds import count_patients

MIN_SUBGROUP_CLASS = 5
_LOGISTIC = "penalised logistic regression"


@dataclass(frozen=True)
class Scores:
    """As [repeat, row] or [repeat, row, member]."""

    probability: Floats
    referred: Bools
    members: Floats
    risk_factors_alone: Floats

    def __getitem__(self, rows: Bools) -> Scores:
        return Scores(*(array[:, rows] for array in vars(self).values()))


def build_report(
    method: str,
    scores: Scores,
    truth: Truth,
    *,
    member_weights: Mapping[str, float],
    prevalence: float,
    subgroups: Mapping[str, np.ndarray],
    risk_factors: Sequence[str],
) -> ValidationReport:
    """`subgroups` maps a column to each tested row's level in it, or "" for none."""
    y, probability = truth.y, scores.probability
    sensitivity, specificity = (_rate(scores.referred, truth, outcome) for outcome in (1, 0))
    non_events, events = count_patients(y, truth.patients)

    def baseline(columns: Sequence[str], other: Floats) -> Baseline:
        gain = metrics.auc_gain(probability, other, truth)
        return Baseline(
            tuple(columns), metrics.auc_estimate(other, truth), gain, metrics.roc_curve(other, truth)
        )

    members = dict(zip(member_weights, np.moveaxis(scores.members, 2, 0), strict=True))
    return ValidationReport(
        method=method,
        rows=len(y),
        events=events,
        non_events=non_events,
        auc=metrics.auc_estimate(probability, truth),
        sensitivity=sensitivity,
        specificity=specificity,
        accuracy=metrics.mean_estimate(scores.referred == y, truth),
        prevalence=prevalence,
        positive_predictive_value=metrics.predictive_value(sensitivity, specificity, prevalence),
        negative_predictive_value=metrics.predictive_value(specificity, sensitivity, 1 - prevalence),
        brier=metrics.mean_estimate((probability - y) ** 2, truth),
        brier_without_model=float(y.var()),
        roc=metrics.roc_curve(probability, truth),
        members=tuple(_member(name, member_weights[name], own, truth) for name, own in members.items()),
        calibration=metrics.calibration(probability, truth),
        decision_curve=metrics.decision_curve(probability, truth),
        subgroups=tuple(
            _subgroup(column, str(level), levels == level, scores, truth)
            for column, levels in subgroups.items()
            for level in sorted(set(levels) - {""})
        ),
        risk_factors=baseline(risk_factors, scores.risk_factors_alone) if risk_factors else None,
        logistic=baseline((), members[_LOGISTIC]) if _LOGISTIC in members else None,
        pooled_auc=None
        if truth.strata[0][0].all()
        else metrics.auc_estimate(probability, replace(truth, centres=None)),
    )


def _rate(referred: Bools, truth: Truth, outcome: int) -> Estimate:
    """Sensitivity for outcome 1, specificity for 0."""
    own = truth.y == outcome
    return metrics.mean_estimate(referred[:, own] == outcome, truth[own])


def _member(name: str, weight: float, probability: Floats, truth: Truth) -> MemberReport:
    y = truth.y
    return MemberReport(
        name=name,
        weight=weight,
        auc=metrics.auc_estimate(probability, truth).value,
        brier=float(((probability - y) ** 2).mean()),
        accuracy=float(((probability >= 0.5) == y).mean()),
        roc=metrics.roc_curve(probability, truth),
    )


def _subgroup(column: str, level: str, chosen: Bools, scores: Scores, truth: Truth) -> Subgroup:
    truth, referred = truth[chosen], scores.referred[:, chosen]
    healthy, diseased = (count >= MIN_SUBGROUP_CLASS for count in count_patients(truth.y, truth.patients))
    return Subgroup(
        column=column,
        level=level,
        rows=len(truth.y),
        events=int(truth.y.sum()),
        auc=metrics.auc_estimate(scores.probability[:, chosen], truth) if healthy and diseased else None,
        sensitivity=_rate(referred, truth, 1) if diseased else None,
        specificity=_rate(referred, truth, 0) if healthy else None,
    )
