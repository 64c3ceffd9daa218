"""The features: how to draw an input for each, and how each interface names it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import echofuse as ef
from echofuse.domain.views import View
from echofuse.echo.label_once import build_reference
from echofuse.fusion.comparison import compare_fusion
from echofuse.regression.components import find_components
from echofuse.regression.trend import fit_trend
from echofuse.screening.cohort import analyse_cohort
from echofuse.screening.model.stack import Screener
from echofuse.screening.model.storage import from_bytes
from echofuse.screening.plan import TrainingPlan
from echofuse.screening.screen import screen
from echofuse.screening.training import train
from echofuse.screening.validate import Trial
from echofuse.simulate.cohort import simulate_cohort
from echofuse.simulate.phantom import simulate_phantom
from echofuse.transport.comparison import compare_groups

MODEL_FILE = "screener.npz"
"""Lies beside the inputs."""

_FRAMES_A_BEAT = 45
_STRAINS = [f"pss_{segment}" for segment in range(1, 9)]
_PAIR = ["glps_mid", "psd"]


def _model(folder: Path) -> Screener:
    return from_bytes((folder / MODEL_FILE).read_bytes())


def draw_loop(frames: int, seed: int, folder: Path, view: View = "a4c") -> list[Path]:
    phantom = simulate_phantom(
        view, beats=frames / _FRAMES_A_BEAT, fps=_FRAMES_A_BEAT, heart_rate_bpm=60, random_state=seed
    )
    path = folder / f"{view}-{frames}-{seed}.dcm"
    path.write_bytes(phantom.to_dicom(patient_id=f"PHANTOM-{frames}-{seed}"))
    return [path]


def draw_loops(count: int, seed: int, folder: Path) -> list[Path]:
    return [path for index in range(count) for path in draw_loop(30, seed + 1 + index, folder)]


def draw_table(rows: int, seed: int, folder: Path) -> list[Path]:
    path = folder / f"cohort-{rows}-{seed}.csv"
    simulate_cohort(rows, random_state=seed).to_csv(path, index=False)
    return [path]


@dataclass(frozen=True)
class Feature:
    """A job kind. `library` takes what the reader made of each file, and the folder they lie in."""

    kind: str
    unit: str
    sizes: tuple[int, int, int]
    library: Callable[[list[Any], Path], object]
    params: Mapping[str, Any] = field(default_factory=dict)
    command: Sequence[str] = ()
    draw: Callable[[int, int, Path], list[Path]] = draw_table

    @property
    def collection(self) -> str:
        return "datasets" if self.draw is draw_table else "loops"

    @property
    def needs_model(self) -> bool:
        return MODEL_FILE in self.command

    def arguments(self, files: list[Path]) -> list[object]:
        return [self.command[0], *files, *self.command[1:]]

    def call(self, files: list[Path]) -> object:
        read = ef.read_table if self.collection == "datasets" else ef.read_loop
        return self.library([read(file) for file in files], files[0].parent)

    def job_params(self, ids: list[str], model_id: str) -> dict[str, Any]:
        if self.draw is draw_loops:
            return {"loop_ids": ids, **self.params}
        model = {"model_id": model_id} if self.needs_model else {}
        return {f"{self.collection[:-1]}_id": ids[0], **model, **self.params}


def _on_table(
    kind: str, sizes: tuple[int, int, int], method: Callable[..., object], **params: Any
) -> Feature:
    return Feature(kind, "rows", sizes, lambda tables, _: method(tables[0], **params), params)


_ALL = [
    Feature(
        "trace",
        "frames",
        (30, 90, 900),
        lambda loops, _: ef.trace(loops[0]),
        command=["trace"],
        draw=draw_loop,
    ),
    Feature("trace_batch", "loops", (1, 2, 20), lambda loops, _: list(map(ef.trace, loops)), draw=draw_loops),
    Feature(
        "reference", "loops", (2, 3, 30), lambda loops, _: build_reference(loops, "a4c"), draw=draw_loops
    ),
    Feature(
        "train",
        "rows",
        (100, 424, 4240),
        lambda tables, _: train(tables[0], TrainingPlan(outcome="chd")),
        {"outcome": "chd"},
        ["train", "--outcome", "chd"],
    ),
    Feature(
        "screen",
        "rows",
        (1, 424, 4240),
        lambda tables, folder: screen(_model(folder), tables[0]),
        command=["screen", "--model", MODEL_FILE],
    ),
    Feature(
        "validate",
        "rows",
        (100, 424, 4240),
        lambda tables, folder: Trial(_model(folder), tables[0], "chd").validate(),
        {"outcome": "chd"},
        ["validate", "--model", MODEL_FILE, "--outcome", "chd"],
    ),
    Feature(
        "agreement",
        "rows",
        (60, 424, 4240),
        lambda tables, _: ef.measure_agreement(tables[0], "pss_1", "pss_2"),
        {"first": "pss_1", "second": "pss_2"},
        ["agree", "pss_1", "pss_2"],
    ),
    Feature(
        "two_sample",
        "rows",
        (60, 424, 4240),
        lambda tables, _: compare_groups(tables[0], "chd", _STRAINS, random_state=0),
        {"group": "chd", "columns": _STRAINS},
        ["compare", "--group", "chd", "--columns", ",".join(_STRAINS)],
    ),
    _on_table("cohort_analysis", (60, 424, 4240), analyse_cohort, outcome="chd"),
    _on_table("fusion", (200, 424, 4240), compare_fusion, centre="centre", outcome="chd", columns=_STRAINS),
    _on_table("distribution_regression", (60, 424, 4240), fit_trend, time="age", columns=_PAIR),
    _on_table("distribution_pca", (60, 424, 4240), find_components, group="centre", columns=_PAIR),
]
FEATURES = {feature.kind: feature for feature in _ALL}
