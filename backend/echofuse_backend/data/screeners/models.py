from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from echofuse.screening.report import ValidationReport
from echofuse.screening.results import ModelCard
from echofuse_backend.data.screeners.schemas import ModelState
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Record
from echofuse_backend.platform.json_column import Json


class Screener(Record):
    """One version of a model. Its file never changes; `card` and `report` are copied from it."""

    __tablename__ = "screeners"
    __table_args__ = (UniqueConstraint("owner_id", "name", "version"),)

    owner_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    owner: Mapped[User] = relationship(lazy="joined")
    name: Mapped[str]
    version: Mapped[int]
    state: Mapped[ModelState]
    job_id: Mapped[str]
    file_key: Mapped[str]
    sha256: Mapped[str]
    simulated: Mapped[bool]
    card: Mapped[ModelCard | None] = mapped_column(Json(ModelCard))
    report: Mapped[ValidationReport | None] = mapped_column(Json(ValidationReport))
    """Both are None once the model is deleted."""
    shared_dataset_id: Mapped[str | None]
    """The colleague's table whose rows the file holds. It may be gone."""
    population: Mapped[str | None]
    outcome_definition: Mapped[str | None]
    published_at: Mapped[datetime | None]

    @property
    def published(self) -> bool:
        return self.state is ModelState.PUBLISHED
