"""What tracing a loop gives. Strain is Lagrangian, longitudinal, in percent, and negative for shortening.

Each stage fills one of the parts here, and a `Tracing` is all of them side by side. A value that could not be
measured is None, and `Tracing.not_measured` says why. An uncertainty is half a 90% interval, in the value's
own unit, and None where it is unknown.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from pydantic import computed_field, model_validator

from echofuse.base.arrays import Floats
from echofuse.base.records import part_values
from echofuse.domain.findings import Finding, Verdict, verdict_of
from echofuse.domain.layers import LAYERS, Layer
from echofuse.domain.loop import Mode
from echofuse.domain.measures import Measure, measures_of
from echofuse.domain.upgrades import upgraded_tracing
from echofuse.domain.views import View

METHOD = 2
"""The version of the method. Raise it with any change after which strain cannot be compared with earlier."""

Grade = Literal["good", "fair", "failed", "excluded"]

CONTOUR_POINTS = 65
APEX = 32

SEGMENT_BORDERS = tuple(border * APEX / 3 for border in range(7))
"""Where segments meet, as fractional indices into a contour's points: each wall in thirds."""

STEPS_A_PIXEL = 100
"""A tracing's lines are rounded to this grid, far below their error. Further digits would fill the store."""


def on_the_grid[Part: Picture | LayerStrain](part: Part) -> Part:
    """The same with its lines, [t, points, 2], rounded."""
    lines = {name: value for name, value in vars(part).items() if getattr(value, "ndim", 0) == 3}
    steps = {name: np.rint(line.astype(float) * STEPS_A_PIXEL) for name, line in lines.items()}
    return replace(part, **{name: each / STEPS_A_PIXEL for name, each in steps.items()})


@dataclass(frozen=True)
class Segment:
    """One wall segment. Values are medians over the reported beats, and None if it failed or is excluded."""

    number: int
    name: str
    grade: Grade
    tracking_score: float
    """Median speckle correlation from one tracked frame to the next, from 0 to 1."""
    curve: Floats
    """Strain on every frame of the loop, each against the end-diastole of its own beat."""
    end_systolic: float | None = None
    peak_systolic: float | None = None
    post_systolic: float | None = None
    """Further shortening after end-systole, beyond the systolic peak: 0 or negative, in strain points."""
    strain_rate: float | None = None
    """Peak systolic strain rate, in 1/s."""
    time_to_peak_ms: float | None = None
    uncertainty: float | None = None
    """Half the 90% interval of `end_systolic`, in strain points."""


@dataclass(frozen=True)
class Beat:
    """One beat, or as much of one as holds an end-diastole and an end-systole."""

    ed_frame: int
    es_frame: int
    """Before `ed_frame` where the loop holds only the filling half of a beat."""
    next_ed_frame: int | None = None
    """None unless the loop holds the whole beat."""
    duration_ms: float | None = None
    gls: float | None = None
    ef: float | None = None
    edv_ml: float | None = None
    esv_ml: float | None = None
    irregular: bool = False


@dataclass(frozen=True, kw_only=True)
class Picture:
    """What recognising and outlining found. It outlasts corrections, which are measured again from it."""

    network: str | None = None
    """Which network drew the outlines: the start of its file's SHA-256. 0.1.0 did not record it."""
    mode: Mode = "b-mode"
    recognised_view: View | None = None
    """What the images look like, whatever the user called them. None if that is no apical view."""
    view_chance: float | None = None
    """The probability of `recognised_view` among the apical views. 0.1.0 did not record it."""
    named_view: View | None = None
    """The view that the user named before tracing. A correction may name another."""
    mirrored: bool = False
    mirror_chances: dict[View, float] = field(default_factory=dict)
    """For each view, the probability that the image is mirrored if it shows that view."""
    apex_down: bool = False
    sector: Floats | None = None
    """The scanned sector as a polygon, [n, 2]. Burnt-in text lies outside it."""
    outlines: Floats | None = None
    """The automatic outlines before tracking, shaped like `contours`, with NaN for a frame that has none."""
    wall_outlines: Floats | None = None
    """The automatic epicardium, each point outward of the same one in `outlines`. 0.1.0 did not record it."""
    atrium_outlines: Floats | None = None
    """The left atrium, [t, 65, 2]: from the first hinge of `outlines` over the roof to the other."""
    atrium_cut_off: bool = False
    """Whether the atrium reaches the sector's edge, so that its size cannot be known."""
    atrium_edge_doubt: float | None = None
    """The share of the atrium that the network is unsure of."""
    frame_confidence: Floats | None = None
    """How far each frame's outline can be trusted, from 0 to 1."""
    picture_findings: tuple[Finding, ...] = ()

    def sided(self, *, mirrored: bool) -> Self:
        """The same with its lines running from the other hinge, if they were taken the other way round."""
        if mirrored == self.mirrored or self.outlines is None:
            return self
        lines = {name: getattr(self, name) for name in ("outlines", "wall_outlines", "atrium_outlines")}
        turned = {name: line[:, ::-1] for name, line in lines.items() if line is not None}
        return replace(self, mirrored=mirrored, **turned)


@dataclass(frozen=True, kw_only=True)
class Timing:
    """The beats of a loop."""

    ed_frame: int | None = None
    es_frame: int | None = None
    """Of the beat whose GLS is nearest the median."""
    ed_source: Literal["largest cavity", "R wave", "user"] | None = None
    es_source: Literal["smallest cavity", "T wave", "user"] | None = None
    """The end of the ECG's T wave stands for aortic valve closure."""
    beats: tuple[Beat, ...] = ()
    reported_beats: tuple[int, ...] = ()
    """Which of them the values are medians of. 0.1.0 did not record it."""
    heart_rate_bpm: float | None = None
    frame_times_ms: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class LayerStrain:
    """The strain of one layer of the wall."""

    layer: str = LAYERS["endo"].name
    contours: Floats | None = None
    """The layer's material points, [t, 65, 2]: x and y in the uploaded image's pixels, from the hinge of the
    inferoseptal, inferior or inferolateral wall, over the apex at index 32, to the other hinge."""
    gls: float | None = None
    """Peak systolic strain of the whole line."""
    gls_uncertainty: float | None = None
    gls_end_systolic: float | None = None
    global_curve: Floats | None = None
    segments: dict[int, Segment] = field(default_factory=dict)
    """The view's six segments by AHA number, in the contour's order."""
    apical_cap: Segment | None = None

    @property
    def segments_and_cap(self) -> list[Segment]:
        return [*self.segments.values(), *filter(None, [self.apical_cap])]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def seven_values(self) -> tuple[float | None, ...]:
        """End-systolic strain as in the thesis's table 3.1: three segments, the apical cap, three more."""
        values = [segment.end_systolic for segment in self.segments_and_cap]
        return (*values[:3], *values[6:], *values[3:6])


@dataclass(frozen=True, kw_only=True)
class Volumes:
    """The ventricle's cavity, by Simpson's discs in one plane."""

    ef: float | None = None
    """Ejection fraction in percent."""
    ef_uncertainty: float | None = None
    edv_ml: float | None = None
    esv_ml: float | None = None
    long_axis_mm: float | None = None
    """At end-diastole."""
    discs: Floats | None = None
    """[2, 21], at ED and ES: Simpson's 20 diameters from base to apex, then the long axis. In millimetres if
    `spacing_mm` is known, else in pixel widths."""
    volume_curve: Floats | None = None
    """On every frame: millilitres if `spacing_mm` is known, else percent of the end-diastolic volume."""
    spacing_mm: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class AtriumMeasures:
    """The left atrium in one plane, A4C or A2C."""

    la_contours: Floats | None = None
    """[t, 65, 2], from the first hinge of `contours` over the roof to the other, even if not measured."""
    la_volume_ml: float | None = None
    """At the ventricle's end-systole."""
    la_volume_uncertainty: float | None = None
    la_discs: Floats | None = None
    """[21]: Simpson's diameters and the long axis at end-systole, in millimetres."""
    la_reservoir_strain: float | None = None
    """How much longer its wall is at end-systole than at end-diastole, in percent."""
    la_reservoir_uncertainty: float | None = None
    la_curve: Floats | None = None
    """Its strain on every frame."""


@dataclass(frozen=True)
class Measurement:
    """What tracking and measuring found."""

    timing: Timing
    layers: dict[Layer, LayerStrain]
    volumes: Volumes
    findings: tuple[Finding, ...]
    not_measured: dict[str, str]
    simulated: bool
    atrium: AtriumMeasures = AtriumMeasures()


@dataclass(frozen=True, kw_only=True)
class Tracing(Picture, Timing, Volumes, LayerStrain, AtriumMeasures):
    """The traced ventricle of one loop. Values are medians over beats, unless a correction picks one.

    Its own `gls`, `segments` and `contours` are the endocardium's; `layers` has each layer's.
    """

    view: View | None
    findings: tuple[Finding, ...] = ()
    not_measured: dict[str, str] = field(default_factory=dict)
    """The reason for each missing value, by field name."""
    outer_layers: dict[Layer, LayerStrain] = field(default_factory=dict)
    """The mid-layer's and the epicardium's strain, where they were tracked."""
    simulated: bool = False
    method: int = METHOD
    """The version of the method that measured it. Strain of two versions is never pooled or compared."""

    @classmethod
    def of(
        cls, view: View | None, picture: Picture, measurement: Measurement, findings: Iterable[Finding] = ()
    ) -> Self:
        """Put the stages' results together. `findings` are the judge's, and precede the measurement's own."""
        outer_layers = {layer: on_the_grid(strain) for layer, strain in measurement.layers.items()}
        tracing = cls(
            view=view,
            **part_values(picture, Picture),
            **part_values(measurement.timing, Timing),
            **part_values(measurement.volumes, Volumes),
            **part_values(outer_layers.pop("endo"), LayerStrain),
            **part_values(measurement.atrium, AtriumMeasures),
            outer_layers=outer_layers,
            findings=(*findings, *measurement.findings),
            not_measured=measurement.not_measured,
            simulated=measurement.simulated,
        )
        return on_the_grid(tracing)

    @property
    def layers(self) -> dict[Layer, LayerStrain]:
        """Strain by layer: "endo", "mid" and "epi". Version 1 of the method measured only the first."""
        known = {"endo": LayerStrain(**part_values(self, LayerStrain)), **self.outer_layers}
        return {
            layer: known.get(layer, LayerStrain(layer=spec.name))
            for layer, spec in LAYERS.items()
            if layer in known or self.method > 1
        }

    def readings(self) -> list[tuple[Measure, LayerStrain]]:
        """Each measure of the whole loop, with what holds its value: a layered one once for each layer."""
        return [
            (measure, holder)
            for measure in measures_of(Tracing)
            for holder in (self.layers.values() if measure.layered else [self])
        ]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reasons(self) -> tuple[str, ...]:
        """Why the verdict is not "good"."""
        return tuple(finding.text for finding in self.findings if finding.severity != "note")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notes(self) -> tuple[str, ...]:
        """Worth knowing, but no bar to a good verdict."""
        return tuple(finding.text for finding in self.findings if finding.severity == "note")

    @model_validator(mode="before")
    @classmethod
    def _read_older_records(cls, record: object) -> object:
        return upgraded_tracing(record) if isinstance(record, dict) and "findings" not in record else record
