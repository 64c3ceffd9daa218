"""Ties each kind of job to the function that does it, by the types of its parameters and result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from typing import Any

from echofuse_backend.jobs.kind import JobKind, JobParams
from echofuse_worker.context import JobContext

type Run[Params, Result] = Callable[[JobContext, Params], Result]


@dataclass(frozen=True)
class Implementation:
    run: Run[Any, Any]
    warm: Callable[[], object] | None
    preload: Callable[[], object] | None = None


_by_kind: dict[str, Implementation] = {}


def runs[Params: JobParams, Result](
    kind: JobKind[Params, Result],
    *,
    warm: Callable[[], object] | None = None,
    preload: Callable[[], object] | None = None,
) -> Callable[[Run[Params, Result]], Run[Params, Result]]:
    """Mark a function in `echofuse_worker.kinds` as the one that does this kind of job.

    `warm` compiles kernels, in the computing process, while no job waits. `preload` loads what all lanes can
    share, before they fork, so it must be quick and start no thread.
    """

    def register(run: Run[Params, Result]) -> Run[Params, Result]:
        _by_kind[kind.name] = Implementation(run, warm, preload)
        return run

    return register


def implementation(kind: str) -> Implementation:
    """Import modules until one claims the kind. Its namesake goes first, since each import takes seconds."""
    for name in sorted(_modules(), key=lambda name: not name.endswith(f".{kind}")):
        if kind in _by_kind:
            break
        import_module(name)
    return _by_kind[kind]


@cache
def _modules() -> list[str]:
    kinds = import_module("echofuse_worker.kinds")  # by name, since its modules import this one
    return [module.name for module in walk_packages(kinds.__path__, f"{kinds.__name__}.")]
