"""The stack against its own members and AutoGluon, on identical folds.

    export AUTOGLUON_PYTHON=/path/to/its/python
    python -m benchmarks.statistics.screening [--schemes] [--repeats N] [COHORT ...]

Without AUTOGLUON_PYTHON the peer's columns are empty. --schemes adds the thesis's two schemes.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

from benchmarks.harness import print_table, real_data, timed
from echofuse.domain.features import FEATURES
from echofuse.screening.plan import Scheme
from echofuse.screening.stack import StackedScreener
from echofuse.simulate.cohort import simulate_cohort

Cohort = tuple[pd.DataFrame, pd.Series]


def z_alizadeh_sani() -> Cohort:
    table = pd.read_csv(real_data() / "cohorts/z-alizadeh-sani.csv", encoding="utf-8-sig")
    return table.drop(columns="Cath"), table["Cath"] == "Cad"


def uci() -> Cohort:
    names = [
        "age", "sex", "cp", "bp", "chol", "fbs", "ecg", "rate", "angina", "st", "slope", "ca", "thal", "grade"
    ]  # fmt: skip
    files = sorted((real_data() / "cohorts/uci-heart-disease").glob("processed.*.data"))
    table = pd.concat([pd.read_csv(file, names=names, na_values="?") for file in files], ignore_index=True)
    table["chol"] = table["chol"].replace(0, np.nan)
    return table.drop(columns="grade"), table["grade"] > 0


def duke() -> Cohort:
    table = pd.read_csv(real_data() / "cohorts/duke-acath.csv")
    return table.drop(columns=["sigdz", "tvdlm"]), table["sigdz"] == 1


def simulated() -> Cohort:
    table = simulate_cohort()
    return table[list(FEATURES)], table["chd"] == "yes"


COHORTS: dict[str, Callable[[], Cohort]] = {
    "z-alizadeh-sani": z_alizadeh_sani,
    "uci": uci,
    "duke": duke,
    "simulated": simulated,
}


@dataclass(frozen=True)
class Run:
    """A model's probabilities on each test fold, and its seconds for each fit."""

    probability: list[np.ndarray]
    seconds: list[float]

    def by_fold(self, measure: Callable[..., float], y: pd.Series, folds: list[np.ndarray]) -> np.ndarray:
        return np.array([measure(y[test], p) for test, p in zip(folds, self.probability, strict=True)])


def run_stack(cohort: Cohort, folds: list[np.ndarray], scheme: Scheme) -> tuple[Run, dict[str, Run]]:
    table, y = cohort
    stack, members = Run([], []), {}
    for test in folds:
        screener = StackedScreener(scheme=scheme, random_state=0)
        stack.seconds.append(timed(partial(screener.fit, table.drop(index=test), y.drop(index=test)))[1])
        stack.probability.append(screener.predict_proba(table.loc[test])[:, 1])
        for name, probability in screener.predict_members(table.loc[test]).items():
            members.setdefault(str(name), Run([], [])).probability.append(probability.to_numpy())
    return stack, members


def run_as_installed(cohort: Cohort, folds: list[np.ndarray]) -> tuple[Run, dict[str, Run]]:
    """The default stack in a new process with nothing compiled, so that its first fit pays for Numba."""
    with (
        TemporaryDirectory() as cache,
        patch.dict(os.environ, NUMBA_CACHE_DIR=cache),
        ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool,
    ):
        return pool.submit(run_stack, cohort, folds, "cross-fit").result()


def run_autogluon(cohort: Cohort, folds: list[np.ndarray]) -> Run | None:
    if "AUTOGLUON_PYTHON" not in os.environ:
        return None
    with TemporaryDirectory() as name:
        folder, peer = Path(name), Path(__file__).with_name("autogluon_peer.py")
        cohort[0].assign(y=cohort[1].astype(int)).to_csv(folder / "table.csv", index=False)
        (folder / "folds.json").write_text(json.dumps([test.tolist() for test in folds]))
        subprocess.run([os.environ["AUTOGLUON_PYTHON"], "-I", peer, folder], check=True)
        results = json.loads((folder / "autogluon.json").read_text())
    return Run([np.array(fold["probability"]) for fold in results], [fold["seconds"] for fold in results])


def compare(name: str, *, schemes: bool, repeats: int) -> Iterator[list[object]]:
    cohort = table, y = COHORTS[name]()
    folds = [
        test
        for _, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(table, y)
    ]
    stack, members = run_as_installed(cohort, folds)
    best = max(members, key=lambda member: members[member].by_fold(roc_auc_score, y, folds).mean())
    runs = {"stack": stack, f"best member: {best}": members[best]}
    if peer := run_autogluon(cohort, folds):
        runs["AutoGluon"] = peer
    if schemes:
        runs["thesis splits"] = run_stack(cohort, folds, "thesis")[0]
        runs["thesis splits, votes"] = run_stack(cohort, folds, "thesis-vote")[0]
    for model, run in runs.items():
        areas = run.by_fold(roc_auc_score, y, folds)
        lead = stack.by_fold(roc_auc_score, y, folds).mean() - areas.mean()
        brier = run.by_fold(brier_score_loss, y, folds).mean()
        seconds = f"{np.median(run.seconds):.2f}" if run.seconds else ""
        first = f"{run.seconds[0]:.2f}" if run is stack or run is peer else ""
        scores = f"{areas.mean():.4f}", "" if run is stack else f"{lead:+.4f}", f"{brier:.4f}"
        yield [name, model, *scores, seconds, first]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", default=list(COHORTS))
    parser.add_argument("--schemes", action="store_true")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    print_table(
        f"{options.repeats} × 5 folds: mean AUC and Brier score, and median time of a fit",
        ["Cohort", "Model", "AUC", "Stack's lead", "Brier", "Fit (s)", "First fit (s)"],
        (
            row
            for name in options.cohorts
            for row in compare(name, schemes=options.schemes, repeats=options.repeats)
        ),
    )


if __name__ == "__main__":
    main()
