"""A few frames turn other views away, and never an apical one."""

import pytest

from echofuse.echo.triage import refused_at_a_glance


@pytest.mark.parametrize("name", ["DIRW0007", *(f"I_0000{n:02}.dcm" for n in (9, 10, 11, 15, 16, 17))])
def test_no_real_apical_loop_is_refused(real_data, name):
    assert refused_at_a_glance(real_data / "dicom" / name) is None


@pytest.mark.parametrize("name", ["I_000001.dcm", "I_000007.dcm", "I_000012.dcm"])
def test_real_loops_of_other_views_are_refused(real_data, name):
    assert [finding.code for finding in refused_at_a_glance(real_data / "dicom" / name).findings] == [
        "not_apical"
    ]
