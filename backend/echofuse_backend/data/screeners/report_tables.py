"""A model's card and validation report as tables."""

from echofuse.domain.estimate import Estimate
from echofuse.screening.report import Intake, ValidationReport
from echofuse.screening.results import ModelCard
from echofuse_backend.http.presentation import Table


def interval(estimate: Estimate | None, spec: str = ".0%") -> str | None:
    return None if estimate is None else format(estimate, spec)


def baselines_table(report: ValidationReport) -> Table:
    rows = [
        [
            name.capitalize(),
            interval(baseline.auc, ".3f"),
            interval(baseline.gain, "+.3f"),
            ", ".join(baseline.columns) or "all",
        ]
        for name, baseline in report.baselines.items()
    ]
    return Table(
        "The stack against simpler models",
        ["Model", "AUC", "The stack's gain", "Inputs"],
        [["Stack", interval(report.auc, ".3f"), None, "all"], *rows] if rows else [],
        note="All are judged on the same rows. A gain whose interval includes 0 is no gain.",
    )


def flow_table(report: ValidationReport, card: ModelCard | None) -> Table:
    rows: list[list[str | int | None]] = []
    if card:
        rows += _intake_rows("training", card.intake)
        rows.append(["The model was fitted on", card.rows, card.patients, card.events])
    rows += _intake_rows("external", report.intake)
    if report.intake:
        rows.append(["Declined by the model", report.declined, None, None])
    rows.append(
        [f"Scored, by {report.method}", report.rows, report.events + report.non_events, report.events]
    )
    return Table("Flow of patients", ["Step", "Rows", "Patients", "With the disease"], rows)


def _intake_rows(which: str, intake: Intake | None) -> list[list[str | int | None]]:
    if intake is None:
        return []
    return [
        [f"In the {which} table", intake.rows, None, None],
        ["Left out, for want of an outcome", intake.rows_without_outcome, None, None],
        ["With an outcome", intake.rows - intake.rows_without_outcome, intake.patients, None],
    ]


def shifts_table(report: ValidationReport) -> Table:
    return Table(
        "These patients against those of training",
        ["Input", "Mean in training", "Mean here", "Difference (SD)", "Missing in training", "Missing here"],
        [
            [
                each.label,
                each.training_mean,
                each.mean,
                each.difference,
                _share(each.training_missing),
                _share(each.missing),
            ]
            for each in report.shifts
        ],
        note="For a value in brackets, the mean is its share. Declined rows count here.",
    )


def net_benefit_table(report: ValidationReport) -> Table:
    curve = report.decision_curve
    rows = zip(
        curve.thresholds,
        curve.model,
        () if curve.margin is None else curve.margin,
        curve.refer_all,
        strict=False,
    )
    return Table(
        "Net benefit",
        ["Risk at which one would refer", "By the model", "Of referring everyone"],
        [
            [
                _share(risk),
                interval(Estimate(benefit, benefit - margin, benefit + margin), ".3f"),
                float(everyone),
            ]
            for risk, benefit, margin, everyone in rows
            if round(100 * risk) in (5, 10, 20, 30, 50, 70)
        ],
    )


def _share(share: float | None) -> str | None:
    return None if share is None else f"{share:.0%}"


def members_table(report: ValidationReport) -> Table:
    members = sorted(report.members, key=lambda member: -member.auc)
    return Table(
        "Stack and members",
        ["Model", "AUC", "Brier score", "Accuracy", "Weight"],
        [
            ["Stack", report.auc.value, report.brier.value, report.accuracy.value, None],
            *([m.name, m.auc, m.brier, m.accuracy, round(m.weight, 3)] for m in members),
        ],
        note="The stack's accuracy is at its threshold, a member's at 50%. The best member is best in "
        "hindsight; a stack far above it would point to a leak.",
    )


def subgroups_table(report: ValidationReport) -> Table:
    return Table(
        "Subgroups",
        ["Column", "Level", "Rows", "With the outcome", "AUC", "Sensitivity", "Specificity"],
        [
            [
                g.column,
                g.level,
                g.rows,
                g.events,
                interval(g.auc, ".2f"),
                interval(g.sensitivity),
                interval(g.specificity),
            ]
            for g in report.subgroups
        ],
        note="Small subgroups differ by chance: read the intervals. Too few patients give no figure.",
    )


def calibration_table(report: ValidationReport) -> Table:
    groups = report.calibration
    return Table(
        "Calibration",
        ["Rows", "Predicted", "Observed", "Low", "High"],
        list(zip(groups.rows, groups.predicted, groups.observed, groups.low, groups.high, strict=True)),
    )


def card_table(card: ModelCard) -> Table:
    rows = {
        "Outcome": f"{card.outcome}: {card.positive}, against {card.negative}",
        "Trained on": f"{card.rows} rows of {card.patients} patients, {card.events} with the outcome",
        "Data": "simulated" if card.simulated else "as uploaded",
        "Source of the strain": ", ".join(card.sources) or "not stated",
        "Scheme": card.plan.scheme,
        "Block PCA": "yes" if card.plan.block_pca else "no",
        "Anatomical features": "yes" if card.plan.anatomy else "no",
        "Threshold set for a sensitivity of": f"{card.plan.sensitivity:.0%}",
        "Exempt from the leak check": ", ".join(card.plan.keep) or "none",
        "Seed": str(card.plan.seed),
        "Echofuse version": card.software_version,
        "SHA-256 of the table's values": card.data_sha256,
    }
    return Table("Model card", ["Item", "Value"], list(rows.items()))


def inputs_table(card: ModelCard) -> Table:
    ranked = sorted(zip(card.inputs, card.importance, strict=True), key=lambda pair: -pair[1])
    return Table(
        "Inputs",
        ["Name", "Meaning", "In training", "Missing", "Importance"],
        [
            [item.name, item.label, item.span, _share(item.missing_share), round(importance, 3)]
            for item, importance in ranked
        ],
        note="Importance is the mean size of an input's effect on the log-odds.",
    )


def left_out_table(card: ModelCard) -> Table:
    return Table(
        "Columns that are not predictors", ["Column", "Why"], [[c.column, c.reason] for c in card.left_out]
    )
