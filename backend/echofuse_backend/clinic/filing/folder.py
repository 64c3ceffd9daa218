"""Filling a site from the folder that its admin has named, a part at a time."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import TypeGuard

from pydantic import Field, NonNegativeInt

from echofuse.filing.origin import Origin, as_one_drop
from echofuse.readers.exam import Clip, SetAside, open_exam
from echofuse.readers.tree import batches, members_of, printable
from echofuse_backend.clinic.filing.intake import Incoming, conclude, file_by_headers
from echofuse_backend.clinic.filing.parts import PART_LOOPS, Part, Transactions
from echofuse_backend.clinic.patients.matching import lock_register
from echofuse_backend.data.loops.drops import store_clip
from echofuse_backend.data.loops.schemas import FiledFile
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import Conflict
from echofuse_backend.platform.schemas import Schema

_NAMELESS = "The file names no patient. Drop it on its study."


class Headway(Schema):
    """How far an import has come."""

    folder: str = Field("", max_length=64, description="Marks the next one, in the order of their names.")
    files: NonNegativeInt = Field(0, description="Those of that folder that are done.")
    added: NonNegativeInt = 0
    duplicate: NonNegativeInt = 0
    stopped: NonNegativeInt = Field(0, description="Loops that wait in the inbox.")
    set_aside: NonNegativeInt = Field(0, description="Stills, other modes, and files that were not taken.")


def import_root(db: Db) -> Path:
    if db.settings.import_dir is None:
        raise Conflict("No folder has been named for import. An admin can set ECHOFUSE_IMPORT_DIR.")
    return db.settings.import_dir


def import_part(
    transaction: Transactions, user: User, root: Path, start: Headway, progress: Callable[[float], None]
) -> Part[Headway]:
    """File the next loops, and queue their tracings behind all other work.

    A part ends with a folder, unless the folder alone would make several.
    """
    not_taken: dict[str, str] = {}
    counts: Counter[str] = Counter(start.model_dump(exclude={"folder", "files"}))
    folder, loops = "", 0
    walk = batches(root, lambda name, cause: not_taken.update({printable(name): cause}))
    for names in dropwhile(lambda names: start.folder not in ("", _mark(names)), walk):
        folder = _mark(names)
        if loops >= PART_LOOPS:
            return Part(Headway(folder=folder, **counts), False, not_taken)
        with open_exam(members_of(root, names)) as exam:
            skipped = start.files if folder == start.folder else 0
            entries = list(islice(exam, skipped, skipped + 3 * PART_LOOPS - loops))
            clips = [entry for entry in entries if _is_taken(entry)]
            others = [entry for entry in entries if not _is_taken(entry)]
            counts["set_aside"] += sum(isinstance(each, Clip) or not each.is_clutter for each in others)
            not_taken |= {each.name: cause for each in others if (cause := _complaint(each))}
            for filed in _filed(transaction, user, clips):
                counts[filed.outcome] += 1
                loops += 1
                progress(min(loops / PART_LOOPS, 0.99))
            if next(exam, None):
                return Part(Headway(folder=folder, files=skipped + len(entries), **counts), False, not_taken)
    lost_its_place = bool(start.folder) and not folder  # then the next part begins again, and doubles nothing
    return Part(Headway(**counts), not lost_its_place, not_taken)


def _mark(names: Sequence[str]) -> str:
    """Finds a folder again while others come and go, and names nobody. The first name may be a disc's."""
    return hashlib.sha256(ascii(names[:2]).encode()).hexdigest()


def _is_taken(entry: Clip | SetAside) -> TypeGuard[Clip]:
    return isinstance(entry, Clip) and entry.is_traceable and not Origin.of(entry.header).is_silent


def _complaint(entry: Clip | SetAside) -> str | None:
    """Why a file that may have been a loop was not taken."""
    if isinstance(entry, Clip):
        return _NAMELESS if entry.is_traceable else None
    return entry.reason if entry.is_unreadable else None


def _filed(transaction: Transactions, user: User, clips: Sequence[Clip]) -> Iterator[FiledFile]:
    """Each loop has a transaction of its own, and is stored before that locks anything.

    An import gets the processor last of all, so on a busy site it would hold a longer lock for minutes.
    """
    origins = as_one_drop([Origin.of(clip.header) for clip in clips])
    for clip, origin in sorted(
        zip(clips, origins, strict=True), key=lambda pair: not pair[1].identity.is_known
    ):
        with transaction() as db:
            file = Incoming([0], store_clip(db, clip), origin)
            lock_register(db)
            owner = db.get_one(User, user.id)
            intake = conclude(db, owner, file_by_headers(db, owner, [file]), background=True)
        yield from intake.results
