from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from echofuse_backend.platform.database import Base, Record
from echofuse_backend.platform.json_column import Json


class Role(StrEnum):
    CLINICIAN = "clinician"
    RESEARCHER = "researcher"
    ADMIN = "admin"


class User(Record):
    """An account. It is deactivated, never deleted, because the audit trail refers to it."""

    __tablename__ = "users"
    __table_args__ = (UniqueConstraint("oidc_issuer", "oidc_subject"),)

    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    password_hash: Mapped[str | None]
    active: Mapped[bool] = mapped_column(default=True)
    # Who the user is to the provider of single sign-on. A name never decides that: names pass to others.
    oidc_issuer: Mapped[str | None]
    oidc_subject: Mapped[str | None]
    vouched_at: Mapped[datetime | None]
    """When that provider last signed them in."""
    has_second_factor: Mapped[bool] = mapped_column(default=False, server_default=false())

    @property
    def single_sign_on(self) -> bool:
        return self.oidc_subject is not None

    @property
    def has_password(self) -> bool:
        return self.password_hash is not None


class SecondFactor(Base):
    """The key of a user's authenticator app. It counts once they have confirmed it with a code."""

    __tablename__ = "second_factors"

    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"), primary_key=True)
    key: Mapped[str]
    last_step: Mapped[int]
    """The half minute of the last code used. No code of it, or of an earlier one, works again."""
    recovery_digests: Mapped[tuple[str, ...]] = mapped_column(Json(tuple[str, ...]))


class Purpose(StrEnum):
    SESSION = "session"
    TOKEN = "token"
    SIGN_IN = "sign_in"
    SET_PASSWORD = "set_password"
    FIRST_ADMIN = "first_admin"


class Credential(Record):
    """A session, an API token or a one-time link. Only the digest of its secret is stored."""

    __tablename__ = "credentials"

    purpose: Mapped[Purpose]
    digest: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[str | None] = mapped_column(ForeignKey("users.id"), index=True)
    label: Mapped[str]
    # Only the demo's links are, so that one browser can go back and forth between the roles.
    reusable: Mapped[bool] = mapped_column(default=False)
    expires_at: Mapped[datetime]
    last_used_at: Mapped[datetime | None]

    user: Mapped[User | None] = relationship(lazy="joined")


class SignInAttempt(Record):
    """A recent try at a password that has not proved right."""

    __tablename__ = "sign_in_attempts"

    # A digest, since people type their password into the name's box.
    name_digest: Mapped[str] = mapped_column(index=True)
    address: Mapped[str] = mapped_column(index=True)
