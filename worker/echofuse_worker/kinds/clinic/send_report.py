"""Send a signed report to a peer."""

from echofuse_backend.clinic.kinds.send_report import KIND, SendParams, check
from echofuse_backend.clinic.pacs import transfers
from echofuse_backend.clinic.peers import outbox
from echofuse_backend.clinic.peers.models import Delivery
from echofuse_backend.clinic.peers.schemas import DeliveryView
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


@runs(KIND)
def run(job: JobContext, params: SendParams) -> DeliveryView:
    check(job.db, job.user, params)
    transfers.deliver(job.transaction, job.user, params.delivery)
    return outbox.describe(job.db.get_one(Delivery, params.delivery, populate_existing=True))
