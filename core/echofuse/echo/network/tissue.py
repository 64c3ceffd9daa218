"""A model folder: the outliner, the scout, and a labelled reference for each view."""

import os
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from echofuse.base.errors import InputError
from echofuse.domain.views import View
from echofuse.echo.network.readers import OutlineReader, ScoutReader
from echofuse.echo.network.reference import Mass, Reference

SHIPPED = Path(__file__).parents[1] / "model"
OUTLINER_FILE, SCOUT_FILE = "tissue.onnx", "scout.onnx"


class TissueModel:
    """What `echofuse retrain` writes. A folder needs its own outliner; the rest is shipped if it lacks it."""

    def __init__(self, folder: Path) -> None:
        if not (folder / OUTLINER_FILE).is_file():
            raise InputError(f"The model folder holds no {OUTLINER_FILE}; `echofuse retrain` writes one.")
        self.folder = folder
        self.outliner = OutlineReader(folder / OUTLINER_FILE)
        self.scout = ScoutReader(self._file(SCOUT_FILE))
        self.name = sha256((folder / OUTLINER_FILE).read_bytes()).hexdigest()[:12]
        self._references: dict[str, Reference] = {}

    def reference(self, view: View, mass: Mass) -> Reference:
        """The view's reference. A3C has none of its own and borrows A2C's, the nearest in shape."""
        name = reference_file("a2c" if view == "a3c" else view, mass)
        if name not in self._references:
            self._references[name] = Reference.from_bytes(self._file(name).read_bytes())
        return self._references[name]

    def _file(self, name: str) -> Path:
        return (self.folder if (self.folder / name).is_file() else SHIPPED) / name


def reference_file(view: View, mass: Mass) -> str:
    return f"{view}-{mass}.npz"


def load_model(folder: Path | None = None) -> TissueModel:
    """The model in `folder`, else the one that ECHOFUSE_TISSUE_MODEL names, else the shipped one."""
    return _loaded(Path(folder or os.environ.get("ECHOFUSE_TISSUE_MODEL") or SHIPPED))


_loaded = lru_cache(maxsize=2)(TissueModel)
