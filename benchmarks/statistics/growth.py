"""Each table feature at tenfold sizes: `python -m benchmarks.statistics.growth [FEATURE ...]`."""

import sys
from collections.abc import Callable
from functools import cache, partial

import pandas as pd

import echofuse as ef
from benchmarks.harness import print_table, timed
from echofuse.fusion.comparison import compare_fusion
from echofuse.regression.components import find_components
from echofuse.regression.trend import fit_trend
from echofuse.screening.cohort import analyse_cohort
from echofuse.screening.model.stack import Screener
from echofuse.screening.plan import TrainingPlan
from echofuse.screening.screen import screen
from echofuse.screening.training import train
from echofuse.screening.validate import Trial
from echofuse.simulate.cohort import simulate_cohort
from echofuse.tables.mapping import propose_mapping
from echofuse.transport.comparison import compare_groups

SIZES = (200, 2_000, 20_000)
STRAINS = [f"pss_{segment}" for segment in range(1, 9)]
PAIR = ["glps_mid", "psd"]


@cache
def model() -> Screener:
    return train(simulate_cohort(random_state=1), TrainingPlan("chd", validation="sealed"))


FEATURES: dict[str, Callable[[pd.DataFrame], object]] = {
    "write_and_read": lambda table: ef.read_table(table.to_csv(index=False).encode()),
    "mapping": propose_mapping,
    "agreement": lambda table: ef.measure_agreement(table, "glps_mid", "glps_endo", cutoff=-18),
    "cohort_analysis": lambda table: analyse_cohort(table, "chd"),
    "screen": lambda table: screen(model(), table),
    "validate": lambda table: Trial(model(), table, "chd").validate(),
    "two_sample": lambda table: compare_groups(table, "chd", STRAINS),
    "distribution_regression": lambda table: fit_trend(table, time="age", columns=PAIR),
    "distribution_pca": lambda table: find_components(table, group="centre", columns=PAIR),
    "train": lambda table: train(table, TrainingPlan("chd")),
    "fusion": lambda table: compare_fusion(table, "centre", "chd", STRAINS),
}


def main() -> None:
    tables = [simulate_cohort(rows, random_state=rows) for rows in SIZES]

    def measure(name: str) -> list[object]:
        FEATURES[name](tables[0])  # imports and compiles
        return [name, *(timed(partial(FEATURES[name], table))[1] for table in tables)]

    header = ["Feature", *(f"{rows:,} rows" for rows in SIZES)]
    print_table("Seconds", header, map(measure, sys.argv[1:] or FEATURES))


if __name__ == "__main__":
    main()
