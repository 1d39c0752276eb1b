"""What makes two requests the same, and what a job that reuses replies can do without."""

from hashlib import sha256

from msgspec.structs import replace

from unitledger.events.codec import encode
from unitledger.events.model_settings import Model
from unitledger.events.settings import Settings
from unitledger.runtime.models.base import Request


def request_bytes(request: Request) -> bytes:
    return encode((request.messages, request.schema, request.tools))


def digest(model: Model, request: Request, body: bytes) -> str:
    """Name a request by all that shapes its reply. Two workers are two samples, even of one prompt."""
    source = model.provider, model.model, model.url, model.function, model.replies
    sampling = (model.max_tokens, model.temperature, model.structured, model.extra, request.role, request.worker)
    if not request.tools:
        return sha256(encode((source, sampling)) + body).hexdigest()[:24]
    # Tools are named apart, after a dot: an offline fork starts none, so it cannot ask for their descriptions.
    bare = replace(request, tools=())
    return f"{digest(model, bare, request_bytes(bare))}.{sha256(encode(request.tools)).hexdigest()[:8]}"


def runnable(settings: Settings) -> Settings:
    """The settings, less all that a fork must not or need not load, start or connect to."""
    reuse = settings.reuse
    roles = {name: role for name, role in settings.roles.items() if role.model not in reuse.without_models}
    if reuse.live:
        return replace(settings, roles=roles)
    roles = {name: replace(role, tools=()) for name, role in roles.items()}
    return replace(settings, roles=roles, tools={}, constraints=() if reuse.foreign else settings.constraints)
