"""Whether a file's calibration can be trusted. Volumes go with its cube."""

from collections.abc import Iterator

from echofuse.domain.findings import Finding, doubt
from echofuse.domain.loop import Loop
from echofuse.domain.tracing import Volumes

USUAL_LONG_AXIS_MM = (50, 120)
"""At end-diastole. The experts' outlines in CAMUS's training set are 54 to 109 mm long."""

_CURE = "Compare that with the depth scale in the picture, and enter the pixel size if it is wrong."


def scale_findings(loop: Loop, volumes: Volumes) -> Iterator[Finding]:
    """A scale that a person gave stands. A region that fits its frames may measure a child."""
    source, length_mm = loop.acquisition.scale_source, volumes.long_axis_mm
    if source == "user" or length_mm is None:
        return
    shortest, longest = USUAL_LONG_AXIS_MM
    size = f"It makes the ventricle {length_mm / 10:.1f} cm long."
    if length_mm > longest or (length_mm < shortest and source != "region"):
        yield doubt("unusual_size", f"The file's calibration may be wrong. {size} {_CURE}")
    elif source == "bare spacing":
        cause = "The file's calibration has no ultrasound region, so resized frames would go unnoticed."
        yield doubt("unconfirmed_scale", f"{cause} {size} {_CURE}")
