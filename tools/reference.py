"""Writes docs/reference.md from the docstrings of the library and the commands: `make reference`."""

import inspect
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

import echofuse as ef
from echofuse_cli.main import app

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"

BELOW_THE_TOP = [
    "readers.loops.probe",
    "readers.vendor.merge_exports",
    "echo.corrections.Corrections",
    "echo.pipeline.correct",
    "echo.measure.measure",
    "echo.study.combine_views",
    "echo.label_once.build_reference",
    "tables.mapping.standardise",
    "screening.plan.TrainingPlan",
    "screening.training.train",
    "screening.validate.Trial",
    "screening.screen.screen",
    "screening.cohort.analyse_cohort",
    "transport.comparison.compare_groups",
    "transport.coupling.optimal_coupling",
    "transport.barycenter.barycenter",
    "transport.images.image_barycenter",
    "fusion.comparison.compare_fusion",
    "regression.trend.fit_trend",
    "simulate.phantom.simulate_phantom",
    "simulate.cohort.simulate_cohort",
]


def _summary(docstring: str) -> str:
    return " ".join(docstring.split("\n\n")[0].split()).partition(". ")[0].removesuffix(".") + "."


def _link(name: str, thing: Any) -> str:
    source = Path(inspect.getfile(inspect.unwrap(thing))).relative_to(Path(ef.__file__).parent).as_posix()
    return f"[`{name}`](../core/echofuse/{source})"


def _entry(name: str) -> str:
    thing = getattr(ef, name)
    return f"- {_link(f'ef.{name}', thing)}: {_summary(inspect.getdoc(thing) or '')}"


def _commands(group: Any, prefix: str = "") -> Iterator[str]:
    for name, command in sorted(group.commands.items()):
        if hasattr(command, "commands"):
            yield from _commands(command, f"{name} ")
            continue
        yield f"- `{prefix}{name}`: {_summary(command.help)}"


def page() -> str:
    return "\n".join(
        [
            "# Reference\n",
            "<!-- Written by `make reference`. Edit the docstrings instead. -->\n",
            "## Commands\n",
            "`echofuse COMMAND --help` gives the arguments and options.\n",
            *_commands(get_command(app)),
            "\n## The library\n",
            "Each name's link, like `help()`, gives its parameters, shapes, units and errors.\n",
            *map(_entry, ef.__all__),
            "\nWithin `echofuse`:\n",
            ",\n".join(_link(name, pkgutil.resolve_name(f"echofuse.{name}")) for name in BELOW_THE_TOP) + ".",
            "",
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page())
