from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from echofuse.domain.follow_up import SMALLEST_CHANGE, Visit, compare, flags, is_resting
from echofuse.domain.sources import traced_source
from echofuse.domain.tracing import METHOD


def visit(gls=-21.0, ef=60.0, month=1, **changes):
    views = dict.fromkeys(("a4c", "a2c", "a3c"), gls)
    whole = Visit(
        day=date(2026, month, 1), source=traced_source("endo", 1), gls=gls, gls_by_view=views, ef=ef
    )
    return replace(whole, **changes)


@pytest.mark.parametrize(
    ("before", "after", "criteria"),
    [
        ((-21, 55), (-21, 45), ["ef_fall_to_under_50"]),
        ((-21, 58), (-21, 49), []),
        ((-21, 58), (-17, 49), ["ef_under_50_with_gls_fall", "gls_fall"]),
        ((-21, 59.6), (-21, 49.4), ["ef_fall_to_under_50"]),
        ((-21, 65), (-21, 49.6), []),
        ((-21, 42), (-21, 39), ["ef_under_40"]),
        ((-21, 38), (-21, 30), []),
        ((-22, 60), (-18, 60), ["gls_fall"]),
        ((-20, 60), (-17, 60), []),
        ((-20, 60), (-16.9, 60), ["gls_fall"]),
        ((-16, 45), (-22, 60), []),
        ((-10, 60), (2, 60), ["gls_fall"]),
        ((0, 60), (2, 60), []),
    ],
)
def test_the_guidelines_criteria(before, after, criteria):
    assert [flag.criterion for flag in flags([visit(*before)], visit(*after))] == criteria


@pytest.mark.parametrize(("before", "after"), [(55, 45), (58, 49), (50, 49), (52, 51), (41, 39)])
def test_error_never_hides_a_threshold_or_a_new_grade(before, after):
    change = compare(visit(ef=before), visit(ef=after), sex="male").ef
    assert change.stands_out
    assert not change.within_error


@settings(derandomize=True, deadline=None)
@given(st.floats(-30, -1), st.floats(-30, -1), st.floats(10, 80), st.floats(10, 80))
def test_no_flagged_change_is_called_error(gls, later_gls, ef, later_ef):
    assert not any(flag.change.within_error for flag in flags([visit(gls, ef)], visit(later_gls, later_ef)))


def test_the_limit_is_the_measured_one_and_narrows_with_more_views():
    three = compare(visit(-22), visit(-21.9)).gls
    one = compare(visit(-22, gls_by_view={"a4c": -25}), visit(-21.9))
    assert three.within_error
    assert three.smallest_detectable == pytest.approx(SMALLEST_CHANGE[1]["gls"] / 3**0.5, abs=0.05)
    assert (one.gls.earlier, one.shared_views) == (-25, ("a4c",))
    assert one.gls.smallest_detectable == SMALLEST_CHANGE[1]["gls"]
    today = compare(*[visit(source=traced_source("endo"), method=METHOD, gls_by_view={"a4c": -21})] * 2)
    assert today.gls.smallest_detectable == SMALLEST_CHANGE[METHOD]["gls"]
    imported = compare(*[visit(source="echopac mid-layer")] * 2).gls
    assert (imported.smallest_detectable, imported.within_error) == (None, False)


def test_unlike_visits_are_not_compared_and_the_first_like_one_stands_in():
    newer = {"source": traced_source("endo", 2), "method": 2}
    other = compare(visit(source="echopac mid-layer"), visit())
    assert (other.gls, bool(other.ef), other.obstacles) == (None, True, ("source",))
    older = compare(visit(), visit(**newer))
    assert (older.gls, older.ef, older.obstacles) == (None, None, ("method",))
    assert compare(visit(gls_by_view={"a2c": -20}), visit(gls_by_view={"a4c": -9})).obstacles == ("views",)
    (flag,) = flags([visit(-10), visit(-22, month=2, **newer)], visit(-18, month=3, **newer))
    assert (flag.criterion, flag.since.month) == ("gls_fall", 2)


def test_a_protocols_first_numbered_stage_is_at_rest():
    assert all(is_resting(stage, [stage, "Peak"]) for stage in (None, "REST", "Stage 0", "Stage 1"))
    assert not any(is_resting(stage, ["Stage 0", stage]) for stage in ("Peak", "Stage 1"))


def test_a_switch_of_network_is_marked_and_hides_no_fall():
    before, after = visit(-22, 60, network="a"), visit(-18, 58, network="b")
    found = compare(before, after)
    assert [(each.across_networks, each.smallest_detectable) for each in (found.gls, found.ef)] == [
        (True, None)
    ] * 2
    assert [flag.criterion for flag in flags([before], after)] == ["gls_fall"]
    assert not compare(before, replace(after, network="a")).ef.across_networks
    imported = compare(*(replace(each, source="echopac mid-layer") for each in (before, after)))
    assert (imported.gls.across_networks, imported.ef.across_networks) == (False, True)
