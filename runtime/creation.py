"""Creating a job: its input and parts are checked, and then its first events are logged."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from unitledger import __version__
from unitledger.events.evidence import Document
from unitledger.events.header import Header
from unitledger.events.job_events import (
    DocumentShared,
    JobStarted,
    Parent,
)
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.store import Store
from unitledger.events.store.transaction import Transaction
from unitledger.runtime import control
from unitledger.runtime.audit import seals
from unitledger.runtime.audit.lineage import ErasedIds, erased_ids
from unitledger.runtime.deciding.decider import RULES
from unitledger.runtime.inputs import read_corpus, survey
from unitledger.runtime.jobfile.consistency import check_against_input
from unitledger.runtime.jobfile.loading import JobFile
from unitledger.runtime.notices import warn
from unitledger.runtime.opening import emptied
from unitledger.runtime.prompts import shared_texts
from unitledger.runtime.scheduling.services import check_services

_LIKE_DOCUMENTS = {"document", "docs", "doc", "text", "content", "passages"}


class Prepared(NamedTuple):
    started: JobStarted
    corpus: list[Document]


def prepare(job: JobFile, name: str, parent: Parent | None = None) -> Prepared:
    """Read through the input and try the job's parts, so that mistakes show before anything is logged."""
    settings, source = job.settings, job.settings.input
    found = survey(Path(settings.folder, source.path))
    check_against_input(settings, found)
    if not (found.has_documents or source.corpus) and (texts := _LIKE_DOCUMENTS & found.fields):
        warn("no value will be checked against the text: for that, name its field `documents`", field=min(texts))
    corpus = read_corpus(Path(settings.folder, source.corpus), source.passage_words) if source.corpus else ()
    return prepare_with(job, name, found.items, corpus, parent)


def prepare_with(job: JobFile, name: str, items: int, shared: Iterable[Document], parent: Parent | None) -> Prepared:
    settings = job.settings
    check_services(settings, job.code)
    seals.check_configured_key()
    corpus = list(shared)
    started = JobStarted(
        name=name,
        by=control.whoami(),
        settings=settings,
        rules=RULES,
        texts=shared_texts(settings),
        items=items,
        corpus=tuple(len(document.passages) for document in corpus),
        release=__version__,
        parent=parent,
    )
    return Prepared(started, corpus)


def create(
    store: Store, prepared: Prepared, *, numbered: bool, fill: Callable[[Transaction, Header], None] | None = None
) -> JobLog:
    """`fill` adds a fork's items, so that it is logged whole or not at all."""
    started, corpus = prepared
    for reused in started.settings.reuse.jobs:
        store.job(reused)
    with store.create(started.name, numbered=numbered) as transaction:
        transaction.append(replace(started, name=transaction.log.name))
        transaction.flush()
        erased = erased_ids(transaction.log) if corpus and started.settings.reuse.jobs else ErasedIds([])
        for number, document in enumerate(corpus, 1):
            kept = emptied(document, "(erased)") if erased.has_document(document.name) else document
            transaction.append(DocumentShared(kept), -number)
        if fill:
            transaction.flush()
            fill(transaction, transaction.log.header())
    return transaction.log
