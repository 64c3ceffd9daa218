"""Finds features and job kinds by their files, so that adding one edits no list."""

from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

_ROOT = Path(__file__).parents[1]


@cache
def feature_modules(*patterns: str) -> tuple[ModuleType, ...]:
    """Import the backend's public modules whose paths end in these patterns, at any depth."""
    files = sorted(file for pattern in patterns for file in _ROOT.rglob(pattern) if file.stem != "__init__")
    paths = [file.relative_to(_ROOT.parent).with_suffix("") for file in files]
    return tuple(import_module(".".join(path.parts)) for path in paths)
