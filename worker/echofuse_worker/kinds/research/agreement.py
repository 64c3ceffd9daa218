"""Measure how well two columns of a table agree."""

from echofuse.agreement.results import Agreement
from echofuse.agreement.table import measure_agreement
from echofuse_backend.research.kinds.agreement import KIND, AgreementParams
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


@runs(KIND)
def run(job: JobContext, params: AgreementParams) -> Agreement:
    table, choices = job.table(params.dataset_id), job.choices(params.dataset_id)
    return measure_agreement(
        table, params.first, params.second, patient=params.patient, cutoff=params.cutoff, choices=choices
    )
