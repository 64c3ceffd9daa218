"""Making, finding and revoking the secrets behind sessions, tokens and one-time links."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.orm.attributes import set_committed_value

from echofuse_backend.identity.models import Credential, Purpose, User
from echofuse_backend.platform.database import Db, now

LINKS = (Purpose.SIGN_IN, Purpose.SET_PASSWORD, Purpose.FIRST_ADMIN)

VOUCHING_LASTS = timedelta(days=7)
"""A provider of single sign-on tells nobody that a person has left, so its word runs out."""

_USE_NOTED_EVERY = timedelta(seconds=30)


def digest(text: str) -> str:
    """A fast hash is enough for a secret of 256 random bits."""
    return hashlib.sha256(text.encode()).hexdigest()


def issue(
    db: Db, user: User | None, purpose: Purpose, lifetime: timedelta, label: str = ""
) -> tuple[Credential, str]:
    """Return a new credential and its secret, which nobody can learn later."""
    secret = f"ef_{secrets.token_urlsafe(32)}"
    credential = Credential(
        purpose=purpose, digest=digest(secret), user=user, label=label, expires_at=now() + lifetime
    )
    db.add(credential)
    return credential, secret


def find(db: Db, secret: str, *purposes: Purpose) -> Credential | None:
    """The credential with this secret, if it is still good."""
    credential = db.scalar(select(Credential).where(Credential.digest == digest(secret)))
    if credential is None or credential.purpose not in purposes or time_left(db, credential) <= timedelta():
        return None
    return credential if credential.user is None or _may_act(credential.user) else None


def _may_act(user: User) -> bool:
    is_vouched_for = user.vouched_at is not None and now() - user.vouched_at < VOUCHING_LASTS
    return user.active and (is_vouched_for or not user.single_sign_on)


def time_left(db: Db, credential: Credential) -> timedelta:
    """Until it expires, or, for a session, until it would end if nothing more were done with it."""
    end = credential.expires_at
    if credential.purpose is Purpose.SESSION:
        idle_since = credential.last_used_at or credential.created_at
        end = min(end, idle_since + timedelta(minutes=db.settings.session_idle_minutes))
    return end - now()


def note_use(db: Db, credential: Credential) -> None:
    if credential.last_used_at is None or now() - credential.last_used_at > _USE_NOTED_EVERY:
        # Written last, and by id: the request may yet delete the credential.
        set_committed_value(credential, "last_used_at", now())
        used = update(Credential).where(Credential.id == credential.id).values(last_used_at=now())
        db.before_commit(lambda: db.change(used))


def revoke_all(db: Db, user: User, *purposes: Purpose, keep: str = "") -> None:
    """End a user's credentials of these purposes, except the one whose secret is `keep`."""
    db.change(
        delete(Credential).where(
            Credential.user_id == user.id, Credential.purpose.in_(purposes), Credential.digest != digest(keep)
        )
    )


def forget_expired(db: Db) -> None:
    db.change(delete(Credential).where(Credential.expires_at <= now()))
