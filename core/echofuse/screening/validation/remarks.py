"""What a statistician would point out in a validation, in plain words."""

from collections.abc import Iterator, Sequence

from echofuse.domain.estimate import Estimate
from echofuse.screening.report import Shift, ValidationReport
from echofuse.screening.results import ModelCard

EVENTS_PER_PREDICTOR = 10
"""The customary least for a regression. It is a rule of thumb, and no guarantee."""

_CENTRE_EFFECT = 0.03
_INTERCEPT_OFF = 0.4
_SLOPES = (0.7, 1.4)
_LARGE_SHIFT = 1.0
_MORE_MISSING = 0.3
_LISTED = 6


def worth(report: ValidationReport) -> list[str]:
    """A sentence for each simpler model: whether the stack beats it beyond chance."""
    return [
        f"The stack is {_standing(baseline.gain)} {name}: their AUCs differ by {baseline.gain:+.3f}."
        for name, baseline in report.baselines.items()
    ]


def cautions(report: ValidationReport) -> Iterator[str]:
    """Reasons not to take the figures at face value."""
    if report.pooled_auc and report.pooled_auc.value - report.auc.value > _CENTRE_EFFECT:
        yield (
            f"The model partly tells the centres apart, and not the patients: its AUC is "
            f"{report.auc.value:.2f} within centres, and would seem {report.pooled_auc.value:.2f} pooled."
        )
    if report.declined:
        yield (
            f"The model declines {report.declined} of {report.declined + report.rows} rows, for gaps, unsure "
            "strain or values unlike its cohort's. The figures are for the rest."
        )
    yield from _on_calibration(report)
    if unlike := unlike_training(report.shifts):
        yield unlike


def unlike_training(shifts: Sequence[Shift]) -> str | None:
    unlike = [f"{shift.label} {how}" for shift in shifts if (how := _how_shifted(shift))]
    more = f"; and {len(unlike) - _LISTED} more" if len(unlike) > _LISTED else ""
    return (
        f"These patients are unlike those of training: {'; '.join(unlike[:_LISTED])}{more}."
        if unlike
        else None
    )


def on_sample_size(card: ModelCard) -> Iterator[str]:
    if card.events_per_parameter is not None and card.events_per_parameter < EVENTS_PER_PREDICTOR:
        yield (
            f"Too few events for the predictors: {min(card.events, card.non_events)} patients of the rarer "
            f"outcome for {card.parameters}, where {EVENTS_PER_PREDICTOR} for each is the customary least. "
            "Another sample may give another model."
        )


def _standing(gain: Estimate) -> str:
    return "better than" if gain.low > 0 else "worse than" if gain.high < 0 else "no better than"


def _on_calibration(report: ValidationReport) -> Iterator[str]:
    found = report.calibration
    if found.intercept_interval is None or found.slope_interval is None:
        return
    if (
        abs(found.intercept) > _INTERCEPT_OFF
        and not found.intercept_interval[0] < 0 < found.intercept_interval[1]
    ):
        yield (
            f"The probabilities are too {'low' if found.intercept > 0 else 'high'} for these patients: the "
            f"calibration intercept is {found.intercept:.1f}, and should be 0."
        )
    is_off = not (
        _SLOPES[0] < found.slope < _SLOPES[1] or found.slope_interval[0] < 1 < found.slope_interval[1]
    )
    if is_off and report.auc.low > 0.5:
        yield (
            f"The probabilities are too {'extreme' if found.slope < 1 else 'timid'}: the calibration slope "
            f"is {found.slope:.2f}, and should be 1."
        )


def _how_shifted(shift: Shift) -> str | None:
    if shift.constant:
        return f"is always {shift.mean:.4g}, which may stand for missing"
    if shift.missing - (shift.training_missing or 0) > _MORE_MISSING:
        return f"is missing in {shift.missing:.0%}"
    if shift.difference is not None and abs(shift.difference) >= _LARGE_SHIFT:
        return f"averages {shift.mean:.3g} against {shift.training_mean:.3g}"
    return None
