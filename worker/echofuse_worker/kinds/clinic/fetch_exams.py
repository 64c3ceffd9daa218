"""Fetch exams from a peer."""

from echofuse_backend.clinic.kinds.fetch_exams import KIND, FetchParams
from echofuse_backend.clinic.pacs import transfers
from echofuse_backend.clinic.pacs.schemas import Fetched
from echofuse_backend.clinic.peers.service import get_peer
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


@runs(KIND)
def run(job: JobContext, params: FetchParams) -> Fetched:
    peer = get_peer(job.db, params.peer_id)
    return transfers.fetch(job.transaction, job.user, peer, params.study_uids, job.progress)
