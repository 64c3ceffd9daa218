"""Fusion on the thesis's simulated cases, and MAVE alone: `python -m benchmarks.statistics.fusion [part]`."""

from functools import partial
from itertools import pairwise

import numpy as np

from benchmarks.harness import timed
from benchmarks.parts import Rows, run_parts
from echofuse.fusion.estimator import FeatureSpaceFusion
from echofuse.fusion.subspaces import subspace_error
from echofuse.simulate.multi_index import Link, Predictors, SimulatedCentres, simulate_centres

REPLICATES = 20
CASE_REPLICATES = 10
R_MAVE = {500: 0.156, 1000: 0.112, 4000: 0.051}
"""The errors of R's MAVE 1.3.11, quoted from a run on other draws."""
SHIFTS: dict[int, Predictors] = {4: "uniform", 5: "shifted", 6: "scaled"}


def cases() -> Rows:
    yield _compare("1", ["product"] * 2, 500, "normal")
    yield _compare("2", ["ratio"] * 2, 500, "normal")
    yield _compare("3", ["four"] * 2, 500, "normal")
    yield _compare("mixed links", ["product", "ratio"], 500, "normal")
    for number, predictors in SHIFTS.items():
        for count in (2, 4):
            yield _compare(f"{number}, link of case 2", ["ratio"] * count, 300, predictors)
            yield _compare(f"{number}, link of case 3", ["four"] * count, 300, predictors)


def _compare(name: str, links: list[Link], rows: int, predictors: Predictors) -> list[object]:
    errors = []
    for seed in range(CASE_REPLICATES):
        data = simulate_centres(links, rows=rows, predictors=predictors, random_state=seed)
        model = FeatureSpaceFusion(data.basis.shape[1])
        own = [data.centres == centre for centre in range(len(links))]
        fits = [
            (data.x, data.y, data.centres),
            (data.x, data.y),
            *((data.x[each], data.y[each]) for each in own),
        ]
        errors.append([subspace_error(model.fit(*fit).basis_, data.basis) for fit in fits])
    fused, pooled, *alone = np.transpose(errors)
    lead = min(alone, key=np.mean) - fused
    return [
        name,
        f"{len(links)} × {rows}",
        f"{fused.mean():.3f}",
        ", ".join(f"{errors.mean():.3f}" for errors in alone),
        f"{pooled.mean():.3f}",
        f"{lead.mean():+.3f} ± {lead.std(ddof=1) / np.sqrt(CASE_REPLICATES):.3f}",
    ]


def alone() -> Rows:
    for rows, peer in R_MAVE.items():
        runs = []
        for seed in range(REPLICATES):
            data = simulate_centres(["product"], rows=rows, random_state=seed)
            fit, seconds = timed(partial(FeatureSpaceFusion(2).fit, data.x, data.y))
            runs.append((subspace_error(fit.basis_, data.basis), seconds))
        yield [rows, *(f"{mean:.3f}" for mean in np.mean(runs, axis=0)), peer]


def options() -> Rows:
    sets = [simulate_centres(["product", "ratio"] * 2, rows=200, random_state=seed) for seed in range(10)]
    for rule in ("eigenvector", "average"):
        for graph, connections in (("complete", None), ("chain", list(pairwise(range(4))))):
            model = FeatureSpaceFusion(2, rule=rule, connections=connections)
            yield [f"{rule}, {graph}", *np.mean([_error_and_rounds(model, data) for data in sets], axis=0)]


def _error_and_rounds(model: FeatureSpaceFusion, data: SimulatedCentres) -> tuple[float, int]:
    return subspace_error(model.fit(data.x, data.y, data.centres).basis_, data.basis), model.n_rounds_


def dimension() -> Rows:
    settings: list[list[Link]] = [["product"] * 2, ["ratio"] * 2, ["four"] * 2, ["product", "ratio"]]
    for name, links in zip(("1", "2", "3", "mixed links"), settings, strict=True):
        sets = [simulate_centres(links, rows=300, random_state=seed) for seed in range(10)]
        chosen = [FeatureSpaceFusion().fit(data.x, data.y, data.centres).n_directions_ for data in sets]
        yield [name, f"{chosen.count(sets[0].basis.shape[1])} of {len(sets)}"]


PARTS = {
    cases: (
        f"Mean subspace error over {CASE_REPLICATES} replicates",
        ["Case", "Centres × rows", "Fused", "Each centre alone", "Pooled", "Best centre − fused (± SE)"],
    ),
    alone: ("One centre, case 1", ["Rows", "Error", "Seconds", "R's error"]),
    options: ("Mixed links at 4 centres of 200 rows", ["Rule and graph", "Error", "Rounds"]),
    dimension: ("Choice of dimension, 2 centres of 300 rows", ["Case", "Right"]),
}

if __name__ == "__main__":
    run_parts(PARTS)
