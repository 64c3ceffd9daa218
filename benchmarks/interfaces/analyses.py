"""The researcher's features: an upload, and the job kinds that the general form starts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from zlib import crc32

import echofuse as ef
from benchmarks.harness import timed
from benchmarks.interfaces import ways
from benchmarks.interfaces.bench import MODEL_FILE, Bench, Feature, Ways, staged, whole
from benchmarks.interfaces.inputs import draw_loops, draw_table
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
from echofuse.tables.mapping import propose_mapping
from echofuse.transport.comparison import compare_groups

_STRAINS = [f"pss_{segment}" for segment in range(1, 9)]
_PAIR = ["glps_mid", "psd"]


@dataclass(frozen=True)
class _OnTable:
    """`library` takes the table, and the model if the command names one."""

    kind: str
    smallest: int
    library: Callable[..., object]
    params: Mapping[str, Any] = field(default_factory=dict)
    command: Sequence[str] = ()

    def ways(self, bench: Bench, rows: int, seed: int) -> Ways:
        [file] = draw_table(rows, _own(seed, self.kind), bench.folder)
        models = bench.models if MODEL_FILE in self.command else {}

        def params(user: str, table: str) -> dict[str, Any]:
            return {"dataset_id": table, **({"model_id": models[user]} if models else {}), **self.params}

        def by_rest() -> float:
            client = bench.researchers["rest"]
            [table] = ways.upload(client, "datasets", [file])
            return timed(partial(ways.run_job, client, self.kind, **params("rest", table)))[1]

        def by_page() -> float:
            page = bench.pages["page"]
            ways.drop_table(page, file)
            return _run_form(bench, self.kind, params("page", page.url.rpartition("/")[2]))

        return Ways(
            whole(lambda: self.library(ef.read_table(file), *([_model(bench.folder)] if models else []))),
            bench.command([self.command[0], file, *self.command[1:]]) if self.command else None,
            staged(by_rest),
            staged(by_page),
        )


def _own(seed: int, feature: str) -> int:
    """Each feature has its own files, since one that was sent before is not read again."""
    return seed + crc32(feature.encode()) % 10**6


def _model(folder: Path) -> Screener:
    return from_bytes((folder / MODEL_FILE).read_bytes())


def _run_form(bench: Bench, kind: str, params: Mapping[str, Any]) -> float:
    page = bench.pages["page"]
    page.goto(f"/analyses/{kind}?{urlencode(params, doseq=True)}")
    ways.until(page, "#analysis:not(:has([data-chosen]:not([data-chosen=null])))")
    return ways.start_job(page, page.locator("#analysis .primary"))


def _on_loops(kind: str, sizes: tuple[int, int, int], library: Callable[[list[ef.Loop]], object]) -> Feature:
    """The page's loops are uploaded through REST, since a drop would trace them."""

    def every_way(bench: Bench, count: int, seed: int) -> Ways:
        files = draw_loops(count, _own(seed, kind), bench.folder)

        def by_rest() -> float:
            client = bench.researchers["rest"]
            return timed(partial(ways.run_job, client, kind, loop_ids=ways.upload(client, "loops", files)))[1]

        def by_page() -> float:
            return _run_form(
                bench, kind, {"loop_ids": ways.upload(bench.researchers["page"], "loops", files)}
            )

        by_library = whole(lambda: library([ef.read_loop(file) for file in files]))
        return Ways(by_library, None, staged(by_rest), staged(by_page))

    return Feature(kind, "loops", sizes, every_way)


def _columns(bench: Bench, rows: int, seed: int) -> Ways:
    """Reading a table, and saying what each column is."""
    [file] = draw_table(rows, _own(seed, "columns"), bench.folder)
    return Ways(
        whole(lambda: propose_mapping(ef.read_table(file))),
        bench.command(["columns", file]),
        whole(partial(ways.upload, bench.researchers["rest"], "datasets", [file])),
        staged(lambda: ways.drop_table(bench.pages["page"], file)),
    )


def _plain(kind: str, smallest: int, method: Callable[..., object], **params: Any) -> _OnTable:
    return _OnTable(kind, smallest, partial(method, **params), params)


_ON_TABLES = [
    _OnTable(
        "train",
        100,
        lambda table: train(table, TrainingPlan(outcome="chd")),
        {"outcome": "chd"},
        ["train", "--outcome", "chd"],
    ),
    _OnTable(
        "screen", 1, lambda table, model: screen(model, table), command=["screen", "--model", MODEL_FILE]
    ),
    _OnTable(
        "validate",
        100,
        lambda table, model: Trial(model, table, "chd").validate(),
        {"outcome": "chd"},
        ["validate", "--model", MODEL_FILE, "--outcome", "chd"],
    ),
    _OnTable(
        "agreement",
        60,
        lambda table: ef.measure_agreement(table, "pss_1", "pss_2"),
        {"first": "pss_1", "second": "pss_2"},
        ["agree", "pss_1", "pss_2"],
    ),
    _OnTable(
        "two_sample",
        60,
        lambda table: compare_groups(table, "chd", _STRAINS, random_state=0),
        {"group": "chd", "columns": _STRAINS},
        ["compare", "--group", "chd", "--columns", ",".join(_STRAINS)],
    ),
    _plain("cohort_analysis", 60, analyse_cohort, outcome="chd"),
    _plain("fusion", 200, compare_fusion, centre="centre", outcome="chd", columns=_STRAINS),
    _plain("distribution_regression", 60, fit_trend, time="age", columns=_PAIR),
    _plain("distribution_pca", 60, find_components, group="centre", columns=_PAIR),
]
FEATURES = [
    _on_loops("trace_batch", (1, 2, 20), lambda loops: list(map(ef.trace, loops))),
    _on_loops("reference", (2, 3, 30), lambda loops: build_reference(loops, "a4c")),
    Feature("columns", "rows", (60, 424, 4240), _columns),
    *(Feature(each.kind, "rows", (each.smallest, 424, 4240), each.ways) for each in _ON_TABLES),
]
