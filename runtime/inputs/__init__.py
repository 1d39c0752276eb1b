"""A job's input: items from folders and record files, their documents, and their passages."""

from unitledger.runtime.inputs.documents import UnreadableDocumentError
from unitledger.runtime.inputs.entries import Entry, read_documents
from unitledger.runtime.inputs.records import read_records
from unitledger.runtime.inputs.retrieval import PassageIndex
from unitledger.runtime.inputs.source import Survey, read_corpus, scan, survey

__all__ = [
    "Entry",
    "PassageIndex",
    "Survey",
    "UnreadableDocumentError",
    "read_corpus",
    "read_documents",
    "read_records",
    "scan",
    "survey",
]
