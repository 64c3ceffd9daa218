"""Measure every study of an earlier method or network by today's, so that a model can be trained again."""

from echofuse_backend.clinic.kinds.measure_earlier import MeasuredEarlier
from echofuse_backend.http.presentation import Fact, Link, Presentation
from echofuse_backend.identity.models import Role
from echofuse_backend.jobs.kind import JobKind, JobParams


class MeasureCohortParams(JobParams):
    simulated: bool = False


def present(params: MeasureCohortParams, result: MeasuredEarlier) -> Presentation:
    joined = sum(visit.gls is not None for visit in result.visits)
    left_out = sum(len(visit.left_out) for visit in result.visits)
    doubt = "A view is left out if its new tracing needs review. To use it, measure it again in its study."
    return Presentation(
        headline=f"{joined} of {len(result.visits)} remaining studies now have strain by today's method.",
        facts=[Fact("Views left out", left_out)],
        warnings=[doubt] if left_out else (),
        links=[Link("Cohort", "/cohort")],
    )


KIND = JobKind(
    name="measure_cohort",
    title="Measure a cohort again",
    description="Bring the cohorts to today's method and network. The studies' reports stay as they are.",
    params=MeasureCohortParams,
    result=MeasuredEarlier,
    present=present,
    roles=frozenset({Role.CLINICIAN}),
    background=True,
    time_limit_s=24 * 3600,
    form=False,
)
