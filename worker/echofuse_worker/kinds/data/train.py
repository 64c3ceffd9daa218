"""Train a screener, and keep it as a draft."""

from echofuse.screening.stack import StackedScreener
from echofuse.screening.training import train
from echofuse.simulate.cohort import simulate_cohort
from echofuse_backend.data.datasets.service import get_dataset, is_borrowed
from echofuse_backend.data.kinds.train import KIND, TrainParams
from echofuse_backend.data.screeners.schemas import TrainingResult
from echofuse_backend.data.screeners.service import store_model
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


def warm() -> None:
    """Compile the kernels of the trees and the networks."""
    StackedScreener(learners=["random forest", "neural network"]).fit(
        simulate_cohort(40)[["age", "chd"]], "chd"
    )


@runs(KIND, warm=warm)
def run(job: JobContext, params: TrainParams) -> TrainingResult:
    external = params.external_dataset_id
    trained = train(
        job.table(params.dataset_id),
        params.plan(),
        choices=job.choices(params.dataset_id),
        external=job.table(external) if external else None,
        external_choices=job.choices(external).answering(params.answers) if external else None,
        memory_mb=job.db.settings.job_memory_mb,
        progress=job.progress,
    )
    card, report = trained.card, trained.report
    name = params.name or f"{card.outcome[:100]} screener{' (simulated)' if card.simulated else ''}"
    borrowed = is_borrowed(job.user, get_dataset(job.db, job.user, params.dataset_id))
    row = store_model(
        job.db,
        job.user,
        trained,
        name=name,
        job_id=job.id,
        shared_dataset_id=params.dataset_id if borrowed else None,
    )
    return TrainingResult(
        model_id=row.id, name=name, version=row.version, auc=report.auc.value, card=card, report=report
    )
