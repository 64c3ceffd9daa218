"""What is kept in the file store for a loop, besides the upload itself."""

from compression import zstd
from dataclasses import dataclass, field
from functools import lru_cache

from echofuse.base.records import to_record
from echofuse.domain.tracing import Tracing
from echofuse.echo.corrections import Corrections
from echofuse_backend.data.loops.compact import from_compact, to_compact
from echofuse_backend.data.loops.models import TracingVersion
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.storage.store import FileStore

_LEANS_ON = b"leans on "
# Digits seldom repeat by design, so only long matches are worth more than coding each digit in half a byte.
_PACKING: dict[int, int] = {
    zstd.CompressionParameter.min_match: 7,
    zstd.CompressionParameter.window_log: 25,
    zstd.CompressionParameter.enable_long_distance_matching: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}
_CHANGES = {
    "atrium_contours": "the atrium",
    "ed_frame": "end-diastole",
    "es_frame": "end-systole",
    "beat": "the beat",
    "excluded_segments": "the excluded segments",
    "view": "the view",
    "mirrored": "the walls' sides",
    "scale": "the pixel size",
    "fps": "the frame rate",
}


@dataclass(frozen=True)
class SavedTracing:
    """A tracing with everything that a person put into it, so that restoring a version restores all of it."""

    tracing: Tracing
    corrections: Corrections = field(default_factory=Corrections)
    entered_spacing_mm: float | None = None
    entered_fps: float | None = None
    format: int = 1

    @property
    def is_corrected(self) -> bool:
        return to_record(self.corrections) != to_record(Corrections())

    def change_from(self, before: SavedTracing) -> str:
        """Say what was changed, for the list of versions."""
        changed, method = self.differences_from(before), self.tracing.method
        by = "" if method == before.tracing.method else f" by version {method} of the method"
        if not changed:
            return f"Measured again{by}"
        return f"Changed {', '.join(changed)}" + (by and f"; measured{by}")

    def differences_from(self, before: SavedTracing) -> list[str]:
        """What a person set differently, in words. Frames count from 1, as in the viewer."""
        old, new = (
            to_record(saved.corrections) | {"scale": saved.entered_spacing_mm, "fps": saved.entered_fps}
            for saved in (before, self)
        )
        frames = {*old["contours"], *new["contours"]}
        redrawn = sorted(int(t) + 1 for t in frames if old["contours"].get(t) != new["contours"].get(t))
        changed = [f"the contour on frame {frame}" for frame in redrawn] if len(redrawn) < 3 else ["contours"]
        return changed + [words for name, words in _CHANGES.items() if old[name] != new[name]]


def save_tracing(db: Db, saved: SavedTracing, *, after: TracingVersion | None = None) -> str:
    """Store it compressed. What it shares with the loop's first tracing, such as the outlines, is left out.

    A loop's files are only ever deleted together, so that one may lean on another.
    """
    if after is None:
        return db.files.save(_pack(to_compact(saved))).key
    first_key = _first_key(db.files.read(after.file_key)) or after.file_key
    packed = _pack(to_compact(saved), _unpack(db.files.store, first_key))
    return db.files.save(_LEANS_ON + first_key.encode() + b"\n" + packed).key


def load_tracing(db: Db, version: TracingVersion) -> SavedTracing:
    return read_saved(db.files.store, version.file_key)


@lru_cache(maxsize=8)
def read_saved(store: FileStore, key: str) -> SavedTracing:
    """A stored file never changes, and a study's few are wanted again at each change to it."""
    return from_compact(SavedTracing, _unpack(store, key))


def _pack(text: bytes, shared: bytes | None = None) -> bytes:
    prefix = zstd.ZstdDict(shared, is_raw=True).as_prefix if shared else None
    return zstd.compress(text, options=_PACKING, zstd_dict=prefix)


def _unpack(store: FileStore, key: str) -> bytes:
    content = store.read(key)
    if content.startswith(b"{"):  # as 0.1.0 stored it
        return content
    if first_key := _first_key(content):
        prefix = zstd.ZstdDict(_unpack(store, first_key), is_raw=True).as_prefix
        return zstd.decompress(content.partition(b"\n")[2], zstd_dict=prefix)
    return zstd.decompress(content)


def _first_key(content: bytes) -> str | None:
    line = content[:100].partition(b"\n")[0]
    return line.removeprefix(_LEANS_ON).decode() if line.startswith(_LEANS_ON) else None
