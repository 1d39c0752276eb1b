"""A model as the job file describes it and the log records it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Positive = Annotated[int, Meta(ge=1)]
Count = Annotated[int, Meta(ge=0)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Provider = Literal["openai", "azure", "anthropic", "embedded", "function", "recorded"]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the job file."""


class Price(Section, frozen=True, kw_only=True):
    """USD per million tokens."""

    input: Amount
    output: Amount
    cached_input: Amount | None = None  # unset: charged as input


class Model(Section, frozen=True, kw_only=True):
    provider: Provider
    model: str = ""
    url: str = ""
    api_key_env: str = ""
    api_version: str = ""  # Azure
    function: str = ""  # "module:name" or "file.py:name"
    replies: str = ""  # a JSONL file of recorded replies

    max_tokens: Annotated[int, Meta(ge=1, le=10**9)] = 2048
    temperature: float | None = None
    structured: bool = True  # send a JSON schema where the endpoint takes one
    extra: dict[str, Any] = {}  # more fields for the request's body

    price: Price | None = None
    concurrency: Positive = 8
    requests_per_minute: Positive | None = None
    tokens_per_minute: Positive | None = None
    timeout_s: Annotated[float, Meta(gt=0)] = 300.0
    retries: Count = 5
    fallback: str = ""

    @property
    def is_endpoint(self) -> bool:
        return self.provider in ("openai", "azure", "anthropic")
