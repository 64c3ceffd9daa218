"""A labelled reference: the Wasserstein barycenter of many frames, with one contour drawn on it."""

import io
import zipfile
import zlib
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from echofuse.base.arrays import Floats, Pixels
from echofuse.base.errors import InputError
from echofuse.domain.views import View
from echofuse.echo.shape.drawing import checked_outline

Mass = Literal["tissue", "grey"]
"""What is transported: the network's cavity map, or grey level as in the thesis's literal reading."""

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Reference:
    """All points are x and y in the picture's pixels."""

    view: View
    mass: Mass
    picture: Pixels
    """The frames, each warped onto the barycenter by its Monge map, and averaged."""
    points: Floats
    """The barycenter, as points of equal mass."""
    boundary: Floats
    """The mean of the frames' own outlines on the barycenter, [65, 2]."""
    contour: Floats
    """The label that tracing carries to each frame. It is `boundary` until someone draws."""
    frames: int
    drawn: bool = False

    def labelled(self, points: ArrayLike) -> Reference:
        """This reference with a contour drawn on its picture, from hinge to hinge over the apex."""
        return replace(self, contour=checked_outline(points, self.boundary, self.picture.shape), drawn=True)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, format=FORMAT, **asdict(self))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Reference:
        try:
            stored = np.lib.npyio.NpzFile(io.BytesIO(data))
            values: dict[str, Any] = {
                name: array if array.ndim else array.item() for name, array in stored.items()
            }
            reference = cls(**values) if values.pop("format") == FORMAT else None
        except zipfile.BadZipFile, zlib.error, AttributeError, KeyError, TypeError, ValueError:
            raise InputError("This is not an Echofuse reference, or it is damaged.") from None
        if reference is None:
            raise InputError("This reference comes from a later version of Echofuse.")
        return reference
