"""Judge a stored model on a new cohort."""

from echofuse.screening.validate import Trial
from echofuse_backend.data.kinds.validate import KIND, ValidateParams, ValidateResult
from echofuse_backend.data.screeners.screening import load
from echofuse_backend.data.screeners.service import get_model, store_model
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


@runs(KIND)
def run(job: JobContext, params: ValidateParams) -> ValidateResult:
    row = get_model(job.db, job.user, params.model_id)
    trial = Trial(
        load(job.db, row),
        job.table(params.dataset_id),
        params.outcome,
        positive=params.positive,
        choices=job.choices(params.dataset_id).answering(params.answers),
        source=params.source,
    )
    found = trial.validate(subgroups=params.subgroups, prevalence=params.prevalence)
    new_id = None
    if params.recalibrate:
        suited = trial.recalibrate()
        new_id = store_model(
            job.db, job.user, suited, name=row.name, job_id=job.id, shared_dataset_id=row.shared_dataset_id
        ).id
    return ValidateResult(**vars(found), auc=found.report.auc.value, recalibrated_model_id=new_id)
