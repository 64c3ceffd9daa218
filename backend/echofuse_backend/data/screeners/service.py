"""Storing, finding, comparing and publishing models.

A researcher sees their own models and every published one. A clinician sees only published ones.
"""

from collections.abc import Sequence
from typing import Annotated

from sqlalchemy import Select, func, select, update

from echofuse.base.errors import InputError
from echofuse.domain.features import FEATURES
from echofuse.screening.model import stack as model
from echofuse.screening.model import storage
from echofuse.screening.report import ValidationReport
from echofuse.screening.results import ModelCard
from echofuse_backend.data.datasets.service import get_dataset, shared_view
from echofuse_backend.data.screeners.gates import evidence_gates, statement_gate
from echofuse_backend.data.screeners.models import Screener
from echofuse_backend.data.screeners.schemas import Comparison, ModelDetail, ModelState, ModelSummary
from echofuse_backend.identity.accounts import lock_user
from echofuse_backend.identity.audit import record
from echofuse_backend.identity.models import Role, User
from echofuse_backend.jobs.resources import Option, Resource
from echofuse_backend.platform.database import Db, now
from echofuse_backend.platform.errors import Conflict, Forbidden, NotFound
from echofuse_backend.platform.paging import Page, PageRequest, paginate

MAX_COMPARED = 8


def store_model(
    db: Db,
    user: User,
    trained: model.Screener,
    *,
    name: str,
    job_id: str,
    shared_dataset_id: str | None = None,
) -> Screener:
    """Keep a trained model as a draft: the next version of the owner's models of that name."""
    stored = db.files.save(storage.to_bytes(trained))
    lock_user(db, user)  # so that parallel jobs get different versions
    latest = db.scalar(select(func.max(Screener.version)).filter_by(owner_id=user.id, name=name))
    row = Screener(
        owner_id=user.id,
        name=name,
        version=(latest or 0) + 1,
        state=ModelState.DRAFT,
        job_id=job_id,
        file_key=stored.key,
        sha256=stored.sha256,
        simulated=trained.card.simulated,
        card=trained.card,
        report=trained.report,
        shared_dataset_id=shared_dataset_id,
    )
    db.add(row)
    return row


def get_model(db: Db, user: User, model_id: str) -> Screener:
    if (row := db.scalar(_visible_to(user).where(Screener.id == model_id))) is None:
        raise NotFound("No such model.")
    return row


def usable_models(db: Db, user: User) -> list[Screener]:
    return list(db.scalars(_visible_to(user)))


def list_models(db: Db, user: User, paging: PageRequest) -> Page[ModelSummary]:
    return paginate(db, _visible_to(user), paging, lambda row: summarise(user, row))


def model_options(db: Db, user: User) -> list[Option]:
    return [
        Option(row.id, f"{row.name}, version {row.version}{' (simulated)' if row.simulated else ''}")
        for row in usable_models(db, user)
    ]


ModelId = Annotated[str, Resource("model", get=get_model, options=model_options)]


def card_of(row: Screener) -> ModelCard:
    if row.card is None:
        raise NotFound("No such model.")
    return row.card


def report_of(row: Screener) -> ValidationReport:
    if row.report is None:
        raise NotFound("No such model.")
    return row.report


def summarise(user: User, row: Screener) -> ModelSummary:
    card, report = card_of(row), report_of(row)
    return ModelSummary(
        id=row.id,
        name=row.name,
        version=row.version,
        created_at=row.created_at,
        owner=row.owner.name,
        mine=_owns(user, row),
        state=row.state,
        simulated=row.simulated,
        population=row.population,
        outcome_definition=row.outcome_definition,
        auc=report.auc,
        validation=report.method,
        outcome=card.outcome,
        patients=card.patients,
        prevalence=card.prevalence,
        sources=card.sources,
    )


def describe(db: Db, user: User, row: Screener) -> ModelDetail:
    card, report = card_of(row), report_of(row)
    family = db.scalars(_visible_to(user).filter_by(owner_id=row.owner_id, name=row.name))
    return ModelDetail(
        **dict(summarise(user, row)),
        card=card,
        report=report,
        gates=[*evidence_gates(card, report), statement_gate(row.population, row.outcome_definition)],
        versions=[summarise(user, version) for version in family],
        job_id=row.job_id if _owns(user, row) else None,
    )


def compare_models(db: Db, user: User, model_ids: Sequence[str]) -> Comparison:
    if not 2 <= len(set(model_ids)) <= MAX_COMPARED:
        raise InputError(f"Choose from 2 to {MAX_COMPARED} models to compare.")
    models = [describe(db, user, get_model(db, user, model_id)) for model_id in dict.fromkeys(model_ids)]
    tables = {(one.card.data_sha256, one.card.outcome, one.card.positive) for one in models}
    return Comparison(models=models, same_table=len(tables) == 1)


def publish(db: Db, user: User, model_id: str, *, population: str, outcome_definition: str) -> Screener:
    """Open a model to clinicians, if it passes every gate."""
    row = get_own_model(db, user, model_id)
    gates = [*evidence_gates(card_of(row), report_of(row)), statement_gate(population, outcome_definition)]
    if failed := [f"{gate.title}: {gate.detail}" for gate in gates if not gate.passed]:
        raise Conflict(" ".join(["The model cannot be published.", *failed]))
    refusal = "The model is already published. Withdraw it to change what it states."
    _move(db, user, row, ModelState.PUBLISHED, refusal)
    row.population, row.outcome_definition, row.published_at = population, outcome_definition, now()
    return row


def withdraw(db: Db, user: User, model_id: str) -> Screener:
    row = get_own_model(db, user, model_id)
    _move(db, user, row, ModelState.WITHDRAWN, "The model is not published.")
    return row


def delete_model(db: Db, user: User, model_id: str) -> None:
    row = get_own_model(db, user, model_id)
    _move(db, user, row, ModelState.DELETED, "Withdraw the model before deleting it.")
    row.card = row.report = None
    db.files.delete(row.file_key)


def model_file(db: Db, user: User, model_id: str) -> bytes:
    """The file holds rows of the training table, so it goes only to its trainer, while they may see those."""
    row = get_own_model(db, user, model_id)
    if row.shared_dataset_id and not _still_shared(db, user, row.shared_dataset_id, card_of(row)):
        raise Forbidden("The file holds columns of a colleague's table that are not shared with you now.")
    record(db, user, "model.download", subject=f"model:{row.id}")
    return db.files.read(row.file_key)


def _still_shared(db: Db, user: User, dataset_id: str, card: ModelCard) -> bool:
    try:
        shared = shared_view(db, get_dataset(db, user, dataset_id))
    except NotFound:
        return False
    names = {name for column in shared.mapping.columns for name in (column.source, column.name)}
    return names | FEATURES.keys() >= {card.outcome, *(item.name for item in card.inputs)}


def _visible_to(user: User) -> Select[Screener]:
    visible = Screener.state == ModelState.PUBLISHED
    if user.role is Role.RESEARCHER:
        visible |= (Screener.owner_id == user.id) & (Screener.state != ModelState.DELETED)
    return select(Screener).where(visible).order_by(Screener.created_at.desc(), Screener.id)


def _owns(user: User, row: Screener) -> bool:
    return user.role is Role.RESEARCHER and row.owner_id == user.id


def get_own_model(db: Db, user: User, model_id: str) -> Screener:
    row = get_model(db, user, model_id)
    if not _owns(user, row):
        raise Forbidden("Only the researcher who trained a model may do this.")
    return row


def _move(db: Db, user: User, row: Screener, state: ModelState, refusal: str) -> None:
    """Change a model's state in one statement, so that of two racing requests only one succeeds."""
    before = (
        [ModelState.PUBLISHED] if state is ModelState.WITHDRAWN else [ModelState.DRAFT, ModelState.WITHDRAWN]
    )
    if not db.change(
        update(Screener).where(Screener.id == row.id, Screener.state.in_(before)).values(state=state)
    ):
        raise Conflict(refusal)
    db.refresh(row)
    record(db, user, f"model.{state}", subject=f"model:{row.id}")
