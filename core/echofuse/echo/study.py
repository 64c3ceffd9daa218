"""The views of one study taken together: GLS, biplane EF, dispersion and the 17-segment table.

Views share a patient, a scanner and a method, so their errors may go together. The uncertainty of a mean of
views is therefore the mean of theirs, which is wide enough however they are correlated.
"""

from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean

from echofuse.base.errors import InputError
from echofuse.base.records import part_values
from echofuse.domain.layers import LAYERS, Layer
from echofuse.domain.measures import measures_of, segment_features
from echofuse.domain.segments import AHA_NUMBER, APICAL_CAP, NAMES, peak_dispersion
from echofuse.domain.study import StudyLayer, StudyMeasurements, StudySegment
from echofuse.domain.tracing import METHOD, Grade, LayerStrain, Segment, Tracing
from echofuse.domain.views import VIEW_NAMES, VIEWS, View
from echofuse.echo.closure import with_shared_closure
from echofuse.echo.shape.volumes import DISCS, ejection_fraction, volume

HEART_RATE_TOLERANCE = 0.15
LONG_AXIS_TOLERANCE = 0.10

_TELLING_GRADES: tuple[Grade, ...] = ("fair", "good", "failed", "excluded")


def combine_views(tracings: Iterable[Tracing]) -> StudyMeasurements:
    """Combine one tracing of each view. The caller picks them; rejected ones are left out.

    Returns GLS, dispersion and the 17 segments in each layer, biplane EF and volumes, and the screener's
    features. Raises InputError for two tracings of a view, or tracings by different versions of the method.
    """
    usable = [
        (tracing.view, tracing) for tracing in tracings if tracing.view and tracing.verdict != "rejected"
    ]
    by_view = dict(usable)
    if len(by_view) < len(usable):
        raise InputError("A study is measured from one tracing of each view.")
    views = {view: by_view[view] for view in VIEWS if view in by_view}
    if len(methods := {tracing.method for tracing in views.values()}) > 1:
        raise InputError(
            "The tracings are by different versions of the method. Measure the older ones again."
        )

    views, shared_closure = with_shared_closure(views)
    layers = _layers(views)
    endo = layers.pop("endo")
    ef, edv_ml, esv_ml = _biplane(views)
    planes = [tracing for view, tracing in views.items() if VIEWS[view].biplane and ef is not None]
    no_biplane = "Biplane volumes need a beat in both a four-chamber and a two-chamber view."
    no_volumes = no_biplane if ef is None else "Both views need calibration."
    atria = [tracing for tracing in views.values() if tracing.la_reservoir_strain is not None]
    la_volume_ml, la_volume_uncertainty = _biplane_atrium(atria)
    causes = {
        "gls": (endo.gls, "No view has a GLS."),
        "ef": (ef, no_biplane),
        "edv_ml": (edv_ml, no_volumes),
        "esv_ml": (esv_ml, no_volumes),
        "la_volume_ml": (la_volume_ml, _why_no_atrium(views, "la_volume_ml")),
        "la_reservoir_strain": (atria or None, _why_no_atrium(views, "la_reservoir_strain")),
        "psd_ms": (endo.psd_ms, "Dispersion needs times to peak from two views or more."),
    }
    return StudyMeasurements(
        **part_values(endo, StudyLayer),
        outer_layers=layers,
        views=tuple(views),
        ef=ef,
        ef_uncertainty=_mean_uncertainty(tracing.ef_uncertainty for tracing in planes),
        edv_ml=edv_ml,
        esv_ml=esv_ml,
        la_volume_ml=la_volume_ml,
        la_volume_uncertainty=la_volume_uncertainty,
        la_reservoir_strain=_mean(tracing.la_reservoir_strain for tracing in atria),
        la_reservoir_uncertainty=_mean_uncertainty(tracing.la_reservoir_uncertainty for tracing in atria),
        flags=(*_flags(views, len(endo.gls_by_view)), *filter(None, [shared_closure])),
        not_measured={name: cause for name, (value, cause) in causes.items() if value is None},
        simulated=any(tracing.simulated for tracing in views.values()),
        method=max(methods, default=METHOD),
        network="+".join(sorted({tracing.network for tracing in views.values() if tracing.network})) or None,
    )


def _layers(views: Mapping[View, Tracing]) -> dict[Layer, StudyLayer]:
    strains: dict[Layer, dict[View, LayerStrain]] = {"endo": {}}
    for view, tracing in views.items():
        for layer, strain in tracing.layers.items():
            strains.setdefault(layer, {})[view] = strain
    gls = {layer: _global_strain(by_view.values()) for layer, by_view in strains.items()}
    return {layer: _layer(layer, by_view, gls) for layer, by_view in strains.items()}


def _global_strain(strains: Iterable[LayerStrain]) -> tuple[float | None, float | None]:
    """GLS and its uncertainty."""
    measured = [strain for strain in strains if strain.gls is not None]
    return _mean(s.gls for s in measured), _mean_uncertainty(s.gls_uncertainty for s in measured)


def _layer(
    layer: Layer, views: Mapping[View, LayerStrain], gls: Mapping[Layer, tuple[float | None, float | None]]
) -> StudyLayer:
    """`gls` holds every layer's GLS and uncertainty."""
    seen: dict[int, list[Segment]] = {number: [] for number in NAMES}
    for view, strain in views.items():
        for number, segment in zip(VIEWS[view].eighteen, strain.segments.values(), strict=False):
            seen[AHA_NUMBER[number]].append(segment)
        seen[APICAL_CAP] += filter(None, [strain.apical_cap])
    segments = {number: _segment(number, parts) for number, parts in seen.items()}
    times = [segment.time_to_peak_ms for strain in views.values() for segment in strain.segments.values()]
    psd_ms = peak_dispersion([time for time in times if time is not None])

    features = {
        name: measure.value(segment)
        for number, segment in segments.items()
        for name, measure in segment_features(number).items()
    }
    features |= {LAYERS[each].feature: value for each, (value, _) in gls.items()} | {"psd": psd_ms}
    uncertainties = {f"pss_{number}": segment.uncertainty for number, segment in segments.items()}
    uncertainties |= {LAYERS[each].feature: half for each, (_, half) in gls.items()}
    return StudyLayer(
        layer=LAYERS[layer].name,
        gls=gls[layer][0],
        gls_uncertainty=gls[layer][1],
        gls_by_view={view: strain.gls for view, strain in views.items() if strain.gls is not None},
        psd_ms=psd_ms,
        segments=segments,
        features={name: value for name, value in features.items() if value is not None},
        uncertainties={name: half for name, half in uncertainties.items() if half is not None},
    )


def _segment(number: int, parts: list[Segment]) -> StudySegment:
    """The mean of the views that show a segment. Segment 17 is always the measured cap, never derived."""
    grades = {part.grade for part in parts}
    return StudySegment(
        number,
        NAMES[number],
        **{measure.key: _mean(map(measure.value, parts)) for measure in measures_of(StudySegment)},
        uncertainty=_mean_uncertainty(part.uncertainty for part in parts if part.end_systolic is not None),
        grade=next((grade for grade in _TELLING_GRADES if grade in grades), None),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    """Of those that were measured."""
    measured = [value for value in values if value is not None]
    return fmean(measured) if measured else None


def _mean_uncertainty(halves: Iterable[float | None]) -> float | None:
    """Unknown if any is."""
    halves = list(halves)
    return None if None in halves else _mean(halves)


def _biplane(views: dict[View, Tracing]) -> tuple[float | None, float | None, float | None]:
    four, two = views.get("a4c"), views.get("a2c")
    if four is None or two is None or four.discs is None or two.discs is None:
        return None, None, None
    if four.spacing_mm and two.spacing_mm:
        edv, esv = (volume(four.discs, two.discs) / 1000).tolist()
        return ejection_fraction(edv, esv), edv, esv
    # Without a scale, both views still show the same long axis at end-diastole.
    edv, esv = volume(four.discs / four.discs[0, DISCS], two.discs / two.discs[0, DISCS])
    return ejection_fraction(edv, esv), None, None


def _biplane_atrium(tracings: list[Tracing]) -> tuple[float | None, float | None]:
    """The volume in millilitres, and its uncertainty."""
    planes = [tracing.la_discs for tracing in tracings if tracing.la_discs is not None]
    if len(planes) < 2:
        return None, None
    return float(volume(*planes)) / 1000, _mean_uncertainty(
        tracing.la_volume_uncertainty for tracing in tracings
    )


def _why_no_atrium(views: Mapping[View, Tracing], measure: str) -> str:
    causes = (
        f"{view.upper()}: {tracing.not_measured[measure]}"
        for view, tracing in views.items()
        if VIEWS[view].biplane and measure in tracing.not_measured
    )
    return next(causes, "The atrium needs its outline in a four-chamber and a two-chamber view.")


def _flags(views: dict[View, Tracing], views_with_gls: int) -> Iterator[str]:
    if 0 < views_with_gls < len(VIEW_NAMES):
        yield f"GLS rests on {views_with_gls} of the 3 apical views."
    for view, tracing in views.items():
        if any(beat.irregular for beat in tracing.beats):
            yield f"The rhythm is irregular in the {VIEW_NAMES[view]} view."
    rates = [tracing.heart_rate_bpm for tracing in views.values() if tracing.heart_rate_bpm]
    if rates and max(rates) > (1 + HEART_RATE_TOLERANCE) * min(rates):
        yield (
            f"The heart rate differs between views, from {min(rates):.0f} to {max(rates):.0f} a minute, "
            "so times to peak and their dispersion are not comparable."
        )
    axes = {view: tracing.long_axis_mm for view, tracing in views.items() if tracing.long_axis_mm}
    for view, axis in axes.items():
        if axis < (1 - LONG_AXIS_TOLERANCE) * (longest := max(axes.values())):
            yield (
                f"The {VIEW_NAMES[view]} view may be foreshortened: its long axis is {axis:.0f} mm against "
                f"{longest:.0f} mm, which overstates apical strain and understates volumes."
            )
