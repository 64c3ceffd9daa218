"""Import the archive in the folder that an admin has named."""

from echofuse_backend.clinic.filing.folder import Headway, import_part, import_root
from echofuse_backend.clinic.filing.parts import Imported, hand_on
from echofuse_backend.clinic.kinds.import_folder import KIND, ImportParams
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import runs


@runs(KIND)
def run(job: JobContext, params: ImportParams) -> Imported[Headway]:
    part = import_part(job.transaction, job.user, import_root(job.db), params.start, job.progress)
    return hand_on(job.db, job.user, KIND.name, params, part)
