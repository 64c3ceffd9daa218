"""A cohort analysis as the tables of a paper."""

from collections.abc import Iterator

from echofuse.domain.estimate import Estimate
from echofuse.screening.cohort_results import CohortAnalysis, FeatureTest, Group
from echofuse_backend.http.presentation import Table

Row = list[str | float | None]

_TESTS = {
    "ranks": "ranks",
    "welch": "Welch",
    "mann-whitney": "Mann-Whitney",
    "fisher": "Fisher",
    "chi-squared": "χ²",
}


def table_one(result: CohortAnalysis) -> Table:
    within = (
        f' Differences and tests compare patients within each "{result.centre}".' if result.centre else ""
    )
    return Table(
        "Table 1",
        [
            "Feature",
            f"With the disease (n = {result.diseased})",
            f"Without it (n = {result.healthy})",
            "Missing, with / without",
            "Difference (95% interval)",
            "Test",
            "p",
            "Adjusted p",
        ],
        [row for test in result.features for row in _rows(test)],
        note="Median (quartiles), or count (share of those with a value). A difference is the median one "
        f"between two patients (Hodges-Lehmann), or in percentage points. Intervals are unadjusted.{within}",
    )


def means(result: CohortAnalysis) -> Table:
    return Table(
        "Means and AUCs",
        ["Feature", "With the disease", "Without it", "Difference (SD)", "AUC (95% interval)"],
        [
            [_title(test, test.level), _mean(test.diseased), _mean(test.healthy), test.effect, _auc(test)]
            for test in result.features
            if test.auc is not None
        ],
        note="Mean ± SD, or the share with the value named. An AUC under 0.5 means lower values in disease.",
    )


def within_centres(result: CohortAnalysis) -> Table:
    return Table(
        "Within each centre",
        ["Feature", "Centre", "With the disease", "Without it", "AUC (95% interval)"],
        [
            [_title(test, test.level), own.centre, own.diseased, own.healthy, f"{own.auc:.2f}"]
            for test in result.features
            for own in test.centres
        ],
    )


def _rows(test: FeatureTest) -> Iterator[Row]:
    groups = test.diseased, test.healthy
    yield [
        _title(test),
        *map(_median, groups),
        None if test.diseased.missing is None else f"{test.diseased.missing} / {test.healthy.missing}",
        _signed(f"{test.shift:.3g}") if test.shift else None,
        _TESTS[test.test],
        test.p_value,
        test.adjusted_p_value,
    ]
    for category in test.categories:
        tallies = zip((category.diseased, category.healthy), groups, strict=True)
        gap = category.difference
        yield [
            f"{test.label}: {category.level}",
            *(f"{count} ({count / group.patients:.1%})" for count, group in tallies),
            None,
            _signed(f"{Estimate(100 * gap.value, 100 * gap.low, 100 * gap.high):.1f}"),
            *[None] * 3,
        ]


def _title(test: FeatureTest, level: str | None = None) -> str:
    return f"{test.label} ({qualifier})" if (qualifier := level or test.unit) else test.label


def _median(group: Group) -> str | None:
    if group.quartiles is None:
        return None
    low, median, high = (f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}" for value in group.quartiles)
    return _signed(f"{median} ({low} to {high})")


def _mean(group: Group) -> str:
    return f"{group.mean:.0%}" if group.sd is None else _signed(f"{group.mean:.4g} ± {group.sd:.3g}")


def _auc(test: FeatureTest) -> str:
    return f"{test.auc:.2f}" + (" ({:.2f} to {:.2f})".format(*test.auc_interval) if test.auc_interval else "")


def _signed(text: str) -> str:
    return text.replace("-", "−")
