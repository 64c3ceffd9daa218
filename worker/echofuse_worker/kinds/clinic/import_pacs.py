"""Import a peer's exams of a span of days."""

from echofuse_backend.clinic.filing.parts import Imported, hand_on
from echofuse_backend.clinic.kinds.import_pacs import KIND, PacsImportParams
from echofuse_backend.clinic.pacs.filling import import_part
from echofuse_backend.clinic.peers.schemas import PacsHeadway
from echofuse_backend.clinic.peers.service import get_peer
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


@runs(KIND)
def run(job: JobContext, params: PacsImportParams) -> Imported[PacsHeadway]:
    peer = get_peer(job.db, params.peer_id)
    part = import_part(job.transaction, job.user, peer, params, params.start, job.progress)
    return hand_on(job.db, job.user, KIND.name, params, part)
