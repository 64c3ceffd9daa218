"""The accounts of people for whom the organisation's provider vouches. Their groups decide their role."""

from dataclasses import dataclass
from itertools import count

from sqlalchemy import select

from echofuse_backend.identity import accounts, credentials, second_factor
from echofuse_backend.identity.audit import record
from echofuse_backend.identity.models import Purpose, Role, User
from echofuse_backend.platform.database import Db, now
from echofuse_backend.platform.errors import Conflict, Forbidden
from echofuse_backend.platform.settings import Settings


@dataclass(frozen=True)
class Person:
    subject: str
    name: str
    groups: frozenset[str]


def sign_in(db: Db, person: Person) -> User:
    """Find or add the person's account. Of several roles that their groups give, they keep their own."""
    roles = _roles_of(person, db.settings)
    user = _account_of(db, person.subject)
    if not roles:
        if user:
            credentials.revoke_all(db, user, *Purpose)
            record(db, user, "single_sign_on.refused")
            db.commit()
        raise Forbidden("You are in none of the groups that may use Echofuse. Ask an admin.")
    if user is None:
        user = accounts.add_user(db, None, name=_free_name(db, person.name), role=roles[0])
        tie(db, user, person.subject)
    if not user.active:
        raise Forbidden("Your account is deactivated. Ask an admin.")
    if user.role not in roles:
        accounts.update_user(db, None, user.id, role=roles[0])
    user.vouched_at = now()
    record(db, user, "session.open")
    return user


def tie(db: Db, user: User, subject: str) -> None:
    """Give an account to the person whom the provider knows by this subject. It loses its other ways in."""
    if not db.settings.oidc_issuer:
        raise Conflict("Set ECHOFUSE_OIDC_ISSUER first.")
    if _account_of(db, subject) not in (None, user):
        raise Conflict("Another account has that subject.")
    user.oidc_issuer, user.oidc_subject, user.password_hash = _issuer(db), subject, None
    if user.has_second_factor:
        second_factor.remove(db, None, user)
    credentials.revoke_all(db, user, *Purpose)
    record(db, None, "single_sign_on.tie", subject=f"user:{user.id}")


def _issuer(db: Db) -> str:
    return str(db.settings.oidc_issuer).rstrip("/")


def _account_of(db: Db, subject: str) -> User | None:
    return db.scalar(select(User).filter_by(oidc_issuer=_issuer(db), oidc_subject=subject))


def _roles_of(person: Person, settings: Settings) -> list[Role]:
    groups_of = {
        Role.CLINICIAN: settings.oidc_clinician_groups,
        Role.RESEARCHER: settings.oidc_researcher_groups,
        Role.ADMIN: settings.oidc_admin_groups,
    }
    return [role for role, groups in groups_of.items() if person.groups.intersection(groups)]


def _free_name(db: Db, wanted: str) -> str:
    """A namesake gets a number, and never the other's account."""
    words = "".join(letter if letter.isprintable() else " " for letter in wanted).split()
    stem = " ".join(words)[: accounts.MAX_NAME_LENGTH - 10] or "Unnamed"
    names = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
    return next(name for name in names if accounts.find_user(db, name) is None)
