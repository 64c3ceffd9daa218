"""Models and screenings as a person reads them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from echofuse.domain.estimate import Estimate
from echofuse.figures import screening as figures
from echofuse.screening.report import ExternalValidation, ValidationReport
from echofuse.screening.results import SIMULATED_MODEL, ModelCard, Screening
from echofuse.screening.validation.remarks import cautions, on_sample_size, worth
from echofuse_backend.data.screeners import report_tables as tables
from echofuse_backend.data.screeners.gates import evidence_gates
from echofuse_backend.data.screeners.report_tables import interval
from echofuse_backend.data.screeners.schemas import ModelDetail, ModelStatement, ScreeningResult
from echofuse_backend.http.presentation import Chart, Fact, Link, Presentation, Table

_NOT_A_DIAGNOSIS = (
    "A probability holds for patients like the model's population. A low one does not rule out disease."
)


def present_training(card: ModelCard, report: ValidationReport) -> Presentation:
    warnings = [SIMULATED_MODEL] if card.simulated else []
    warnings += [f'Left out "{c.column}" as a leak: {c.reason}.' for c in card.left_out if c.leak]
    warnings += [
        f"Not fit to publish. {gate.detail}" for gate in evidence_gates(card, report) if not gate.passed
    ]
    shown, scarce = _present_report(report, card.threshold, card.notes, card), list(on_sample_size(card))
    facts = [*shown.facts, Fact("Disease means", card.positive, note=f"in column {card.outcome}")]
    if card.events_per_parameter is not None:
        size = f"{min(card.events, card.non_events)} of the rarer outcome, for {card.parameters}"
        facts.append(Fact("Events for each predictor", f"{card.events_per_parameter:.1f}", note=size))
    own_tables = tables.card_table(card), tables.inputs_table(card), tables.left_out_table(card)
    return replace(
        shown,
        facts=facts,
        tables=[*shown.tables, *(table for table in own_tables if table.rows)],
        charts=[*shown.charts, Chart("What the model relies on", partial(figures.importance_figure, card))],
        notes=[note for note in shown.notes if note not in scarce],
        warnings=[*warnings, *shown.warnings, *scarce],
    )


def present_validation(result: ExternalValidation) -> Presentation:
    shown = _present_report(result.report, result.threshold, result.notes)
    meaning = Fact("Disease means", result.positive, note=f"in column {result.outcome}")
    return replace(shown, facts=[*shown.facts, meaning])


def _present_report(
    report: ValidationReport, threshold: float, notes: Sequence[str], card: ModelCard | None = None
) -> Presentation:
    comparisons, warnings = worth(report), list(cautions(report))
    where = " within centres" if report.pooled_auc else ""
    summary = f"AUC {report.auc:.2f}{where} on {report.rows} rows sealed from the model, by {report.method}."
    shown = (
        tables.baselines_table(report),
        tables.flow_table(report, card),
        tables.shifts_table(report),
        tables.subgroups_table(report),
        tables.members_table(report),
        tables.calibration_table(report),
        tables.net_benefit_table(report),
    )
    unbeaten = [name for name, baseline in report.baselines.items() if baseline.gain.low <= 0]
    return Presentation(
        headline=f"{summary} The stack is no better than {' or '.join(unbeaten)}." if unbeaten else summary,
        facts=_validation_facts(report, threshold),
        tables=[table for table in shown if table.rows],
        charts=[
            Chart("ROC curves of the stack and its members", partial(figures.roc_figure, report)),
            Chart("Calibration", partial(figures.calibration_figure, report)),
            Chart("Decision curve", partial(figures.decision_figure, report)),
        ],
        notes=[
            "Intervals are 95%, and count each patient once.",
            *(note for note in notes if note not in (*comparisons, *warnings)),
        ],
        warnings=warnings,
    )


def present_model(detail: ModelDetail) -> Presentation:
    shown = present_training(detail.card, detail.report)
    stated = {"Population": detail.population, "Outcome": detail.outcome_definition}
    return replace(
        shown, notes=[*(f"{label}: {text}" for label, text in stated.items() if text), *shown.notes]
    )


def present_comparison(details: Sequence[ModelDetail]) -> Presentation:
    # Two researchers may use one name.
    titles = [f"{one.title} ({one.owner})" for one in details]
    columns = [_compared(one) for one in details]
    reports = {title: one.report for title, one in zip(titles, details, strict=True)}
    warnings = [f"{one.title}: {SIMULATED_MODEL}" for one in details if one.simulated]
    if (
        len({(one.card.data_sha256, one.outcome, one.report.method, one.card.plan.seed) for one in details})
        > 1
    ):
        warnings.append(
            "These models were not validated alike, on one table: a difference may lie in the patients."
        )
    return Presentation(
        headline=f"{len(details)} models, each on its own validation.",
        tables=[
            Table("Comparison", ["", *titles], [[name, *(c[name] for c in columns)] for name in columns[0]])
        ],
        charts=[Chart("ROC curves", partial(figures.compared_roc_figure, reports))],
        warnings=warnings,
    )


def present_screening(result: ScreeningResult) -> Presentation:
    model, patients = result.model, result.patients
    shown = _one_patient(patients[0], model) if len(patients) == 1 else _many_patients(result)
    warnings = [SIMULATED_MODEL] if model.simulated else []
    if not model.published:
        warnings.append(
            "This model is not published. Its results are for research, not for a patient's care."
        )
    return replace(
        shown,
        facts=[
            *shown.facts,
            Fact(
                "Threshold",
                f"{model.threshold:.0%}",
                note=f"sensitivity {model.sensitivity:.0%}, specificity {model.specificity:.0%}",
            ),
            Fact("Prevalence in training", f"{model.prevalence:.0%}"),
        ],
        notes=[
            f"Model: {model.name}, version {model.version}, with a validated AUC of {model.auc:.2f}.",
            f"Population: {model.population}",
            f"Outcome: {model.outcome_definition}",
            _NOT_A_DIAGNOSIS,
            *shown.notes,
        ],
        warnings=list(dict.fromkeys([*warnings, *shown.warnings])),
        links=[Link("Model card", f"/models/{model.id}")],
    )


def _validation_facts(report: ValidationReport, threshold: float) -> list[Fact]:
    at_prevalence = f"at a prevalence of {report.prevalence:.0%}"
    facts = [
        _fact("AUC", report.auc, ".3f"),
        _fact("Sensitivity", report.sensitivity, ".0%"),
        _fact("Specificity", report.specificity, ".0%"),
        Fact("Threshold", f"{threshold:.0%}"),
        _fact("Positive predictive value", report.positive_predictive_value, ".0%", at_prevalence),
        _fact("Negative predictive value", report.negative_predictive_value, ".0%", at_prevalence),
        _fact("Brier score", report.brier, ".3f", f"{report.brier_without_model:.3f} without a model"),
        _calibration_fact("slope", report.calibration.slope, report.calibration.slope_interval, 1),
        _calibration_fact(
            "intercept", report.calibration.intercept, report.calibration.intercept_interval, 0
        ),
    ]
    for name, baseline in report.baselines.items():
        facts.append(
            _fact(f"AUC gained over {name}", baseline.gain, "+.3f", f"it gives {baseline.auc.value:.3f}")
        )
    if report.pooled_auc:
        facts.insert(1, _fact("AUC with centres pooled", report.pooled_auc, ".3f"))
    if report.declined:
        facts.append(Fact("Rows declined", report.declined, note=f"of {report.declined + report.rows}"))
    return facts


def _calibration_fact(name: str, value: float, span: tuple[float, float] | None, ideal: int) -> Fact:
    note = "{:z.2f} to {:z.2f}; ".format(*span) if span else ""
    return Fact(f"Calibration {name}", f"{value:z.2f}", note=f"{note}ideally {ideal}")


def _fact(label: str, estimate: Estimate | None, spec: str, note: str = "") -> Fact:
    if estimate is None:
        return Fact(label, None, note="nobody had this result")
    span = f"{estimate.low:{spec}} to {estimate.high:{spec}}"
    return Fact(label, format(estimate.value, spec), note=f"{span}; {note}" if note else span)


def _compared(model: ModelDetail) -> dict[str, str | None]:
    card, report = model.card, model.report
    return {
        "State": model.state.value,
        "Outcome": f"{card.outcome}: {card.positive}",
        "Patients": str(card.patients),
        "Inputs": str(len(card.inputs)),
        "Scheme": card.plan.scheme,
        "Validation": report.method,
        "AUC": interval(report.auc, ".3f"),
        "Sensitivity": interval(report.sensitivity),
        "Specificity": interval(report.specificity),
        "Brier score": interval(report.brier, ".3f"),
        "Calibration slope": f"{report.calibration.slope:.2f}",
        "Table's hash": card.data_sha256[:12],
    }


def _one_patient(patient: Screening, model: ModelStatement) -> Presentation:
    if patient.spread is None:
        return Presentation(headline="Not screened: the model declined.", warnings=patient.reasons)
    charts = [Chart("What drove the result", partial(figures.drivers_figure, patient))]
    if patient.segments:
        charts.append(Chart("By segment", partial(figures.segments_figure, patient)))
    charts.append(
        Chart("The members' probabilities", partial(figures.members_figure, patient, model.threshold))
    )
    imputed = Table(
        "Imputed values",
        ["Input", "Estimate"],
        [[item.label, item.value] for item in patient.imputed],
        note="These were missing, and were estimated from the patient's other values.",
    )
    drivers = Table(
        "Drivers",
        ["Input", "Value", "Effect on the log-odds", "Imputed"],
        [[d.label, d.value, round(d.log_odds, 3), "yes" if d.imputed else ""] for d in patient.drivers],
    )
    return Presentation(
        headline=patient.sentence,
        facts=[
            Fact("Probability", patient.percent, note=patient.verdict),
            Fact("Members' spread", "{:.0%} to {:.0%}".format(*patient.spread)),
        ],
        tables=[imputed, drivers] if patient.imputed else [drivers],
        charts=charts,
        notes=[
            f"Effects count from a patient with average inputs, whose probability is {patient.baseline:.0%}. "
            "They are not causes."
        ],
        warnings=[f"Missing inputs were imputed: {len(patient.imputed)}."] if patient.imputed else [],
    )


def _many_patients(result: ScreeningResult) -> Presentation:
    unsure = any(patient.interval for patient in result.patients)
    columns = [
        "Row",
        "Patient",
        "Verdict",
        "Probability",
        "Lowest member",
        "Highest member",
        "Drivers",
        "Imputed",
        "Why declined",
        *(["Lowest within strain's uncertainty", "Highest within strain's uncertainty"] if unsure else []),
    ]
    rows = [
        [
            patient.row,
            patient.patient,
            patient.verdict,
            patient.probability,
            *(patient.spread or (None, None)),
            "; ".join(map(str, patient.drivers[:3])),
            "; ".join(f"{item.name} {item.value}" for item in patient.imputed),
            " ".join(patient.reasons),
            *((patient.interval or (None, None)) if unsure else ()),
        ]
        for patient in result.patients
    ]
    return Presentation(
        headline=f"{result.above_threshold} of {result.screened} screened patients are above the threshold.",
        facts=[Fact("Screened", result.screened), Fact("Declined", result.declined)],
        tables=[
            Table("Patients", columns, rows, note="Each driver has its effect on the log-odds in brackets.")
        ],
        warnings=[f"Rows declined: {result.declined}. The table says why."] if result.declined else [],
    )
