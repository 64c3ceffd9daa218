"""Measure how well traced strain agrees with the site's own program."""

from dataclasses import replace

import pandas as pd

from echofuse.agreement.results import Agreement
from echofuse.agreement.table import measure_agreement
from echofuse_backend.clinic.cohorts.pairs import pairs_of
from echofuse_backend.clinic.kinds.compare_sources import KIND, CompareSourcesParams
from echofuse_backend.clinic.reports.wording import source_name
from echofuse_backend.clinic.studies.sources import listed
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs

_LIKE_WITH_LIKE = {
    "gls": "GLS is compared in the import's layer, and on the views that both measured where it names them.",
    "segments": "Each pair is one segment's peak systolic strain, in the import's layer.",
}
_LEFT_OUT = "Only tracings by today's method count, and only those that are good or accepted."


@runs(KIND)
def run(job: JobContext, params: CompareSourcesParams) -> Agreement:
    pairs = pairs_of(job.db, job.user, params.source, params.compared, simulated=params.simulated)
    table = pd.DataFrame(map(vars, pairs), columns=["patient", "traced", "imported"])
    numbers = table.astype({"traced": float, "imported": float})
    found = measure_agreement(numbers, "traced", "imported", patient="patient", cutoff=params.cutoff)
    return replace(
        found,
        names=("Echofuse", source_name(listed(params.source))),
        notes=(_LIKE_WITH_LIKE[params.compared], _LEFT_OUT, *found.notes),
        simulated=params.simulated,
    )
