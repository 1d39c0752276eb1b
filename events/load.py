"""The load on each model, as a fold of the log, so that its limits hold across resumes and machines."""

from msgspec import Struct, field

from unitledger.events.facts import CallDispatched, CallEnded, CallFailed
from unitledger.events.model_settings import Model

MINUTE_US = 60_000_000
_BUCKETS = 60  # to a minute, which keeps the fold small at any rate


class _Bucket(Struct, array_like=True):
    until_us: int
    calls: int = 0  # that started
    tokens: int = 0  # of calls that ended


class Load(Struct, omit_defaults=True):
    concurrency: int = 1
    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None

    in_flight: int = 0
    reserved_tokens: int = 0
    closed_until_us: int = 0  # the endpoint asked us to wait
    recent: list[_Bucket] = field(default_factory=list)

    def limit_to(self, model: Model) -> None:
        self.concurrency, self.closed_until_us = model.concurrency, 0  # it may be another endpoint now
        self.requests_per_minute, self.tokens_per_minute = model.requests_per_minute, model.tokens_per_minute

    def has_room(self, call: CallDispatched, now_us: int) -> bool:
        if self.in_flight >= self.concurrency or now_us < self.closed_until_us:
            return False
        if not (self.requests_per_minute or self.tokens_per_minute):
            return True
        # One bucket longer than a minute, because a call arrives a little after it is logged.
        recent = [bucket for bucket in self.recent if bucket.until_us + MINUTE_US // _BUCKETS > now_us]
        if self.requests_per_minute and sum(bucket.calls for bucket in recent) >= self.requests_per_minute:
            return False
        tokens = self.reserved_tokens + sum(bucket.tokens for bucket in recent)
        # A call that could never fit goes alone.
        return not (self.tokens_per_minute and tokens and tokens + call.reserved.tokens > self.tokens_per_minute)

    def start(self, call: CallDispatched, now_us: int) -> None:
        self.in_flight += 1
        self.reserved_tokens += call.reserved.tokens
        if self.requests_per_minute:
            self._bucket(now_us).calls += 1

    def end(self, ending: CallEnded, now_us: int) -> None:
        self.in_flight -= 1
        self.reserved_tokens -= ending.released.tokens
        if self.tokens_per_minute:
            self._bucket(now_us).tokens += ending.charge.tokens
        if isinstance(ending, CallFailed) and ending.wait_s:
            self.closed_until_us = max(self.closed_until_us, now_us + round(ending.wait_s * 1e6))

    def _bucket(self, now_us: int) -> _Bucket:
        width = MINUTE_US // _BUCKETS
        until_us = now_us - now_us % width + width + MINUTE_US
        if not self.recent or self.recent[-1].until_us != until_us:
            self.recent = [*self.recent[-_BUCKETS - 2 :], _Bucket(until_us)]
        return self.recent[-1]
