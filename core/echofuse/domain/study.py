"""What the views of one study give when taken together. An uncertainty is half a 90% interval."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from echofuse.base.records import part_values
from echofuse.domain.features import UNCERTAINTY_SUFFIX
from echofuse.domain.layers import LAYERS, Layer, layer_in
from echofuse.domain.measures import segment_features
from echofuse.domain.segments import NAMES
from echofuse.domain.tracing import Grade
from echofuse.domain.views import View


@dataclass(frozen=True)
class StudySegment:
    """One row of the 17-segment table."""

    number: int
    name: str
    peak_systolic: float | None = None
    end_systolic: float | None = None
    post_systolic: float | None = None
    strain_rate: float | None = None
    time_to_peak_ms: float | None = None
    uncertainty: float | None = None
    """Of `end_systolic`, in strain points."""
    grade: Grade | None = None
    """The worst among the views that measured it, or else why none did. None if no traced view shows it."""

    @classmethod
    def of_features(cls, number: int, features: Mapping[str, float]) -> StudySegment:
        """As much of a segment as the screening features hold."""
        values: dict[str, Any] = {
            each.key: features.get(name) for name, each in segment_features(number).items()
        }
        return cls(number, NAMES[number], **values)


@dataclass(frozen=True, kw_only=True)
class StudyLayer:
    """A study's strain in one layer of the wall."""

    layer: str = LAYERS["endo"].name
    gls: float | None = None
    """Mean of the views' GLS."""
    gls_uncertainty: float | None = None
    gls_by_view: dict[View, float] = field(default_factory=dict)
    psd_ms: float | None = None
    """Peak strain dispersion: the standard deviation of the segments' times to peak."""
    segments: dict[int, StudySegment] = field(default_factory=dict)
    """All 17, by AHA number."""
    features: dict[str, float] = field(default_factory=dict)
    """Under the screener's names: this layer's segments and dispersion, and the GLS of every layer."""
    uncertainties: dict[str, float] = field(default_factory=dict)
    """Of those features that have one."""

    @property
    def columns(self) -> dict[str, float]:
        """The features and their uncertainties, as a table to train on or to screen names them."""
        return self.features | {name + UNCERTAINTY_SUFFIX: half for name, half in self.uncertainties.items()}


@dataclass(frozen=True, kw_only=True)
class StudyChambers:
    """What only tracing gives, and no import holds."""

    ef: float | None = None
    """Biplane ejection fraction in percent, from A4C and A2C."""
    ef_uncertainty: float | None = None
    edv_ml: float | None = None
    esv_ml: float | None = None
    la_volume_ml: float | None = None
    """The left atrium at end-systole, biplane."""
    la_volume_uncertainty: float | None = None
    la_reservoir_strain: float | None = None
    """The mean of A4C's and A2C's, or the one that was measured."""
    la_reservoir_uncertainty: float | None = None


@dataclass(frozen=True, kw_only=True)
class StudyMeasurements(StudyLayer, StudyChambers):
    """The views of one study taken together. If traced, its own strain is endocardial; see `layers`."""

    views: tuple[View, ...]
    outer_layers: dict[Layer, StudyLayer] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    not_measured: dict[str, str] = field(default_factory=dict)
    simulated: bool = False
    method: int = 1
    """The version of Echofuse's method behind whatever was traced."""
    network: str | None = None
    """The network that outlined the loops, or several joined by "+". 0.1.0 did not record it."""

    @property
    def layers(self) -> dict[Layer, StudyLayer]:
        """Strain by layer: all three if traced by version 2 or later, and otherwise the one that it has."""
        return {
            layer_in(self.layer) or "endo": StudyLayer(**part_values(self, StudyLayer)),
            **self.outer_layers,
        }
