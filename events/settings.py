"""A job's settings with every default resolved, as its first event records them."""

from typing import Annotated, Literal

from msgspec import Meta

from unitledger.events.model_settings import Amount, Model, Positive, Section
from unitledger.operators.constraints import Constraint
from unitledger.operators.rules import Rules
from unitledger.operators.slots import Slot

MOST_WORKERS = 100_000  # of one role

Duty = Literal[
    "propose",
    "comment",  # a critic or coordinator: its words go to other roles, never into the table
    "select",  # picks the next role
    "check",  # says whether one value is right
]


class Input(Section, frozen=True, kw_only=True):
    path: str
    corpus: str = ""
    passage_words: Annotated[int, Meta(ge=10, le=10**7)] = 140


class Role(Section, frozen=True, kw_only=True):
    model: str
    prompt: str
    description: str = ""  # for a selector
    chosen_by: str = ""  # the search that chose its model
    duty: Duty = "propose"
    units: str = "auto"  # a unit map's name, or a user's function

    count: Positive | None = None  # unset: as many workers as it takes to read every passage once
    evidence: Literal["split", "shared", "inherited"] = "split"
    window: Positive = 10  # the most passages in one call
    team: str = ""  # roles of one team are dealt passages together
    slots_per_call: Positive | None = None

    from_round: Positive = 1  # a role that joins late is asked only about doubtful slots
    to_round: Positive | None = None

    tools: tuple[str, ...] = ()
    tool_steps: Positive = 5

    def shows(self, placeholder: str) -> bool:
        return f"{{{placeholder}}}" in self.prompt or f"{{bare_{placeholder}}}" in self.prompt

    def works_in(self, round: int) -> bool:
        return self.from_round <= round <= (self.to_round or round)


class Step(Section, frozen=True, kw_only=True):
    """A node of the graph that each round runs. Steps are listed after those that they wait for."""

    name: str
    role: str
    after: tuple[str, ...] = ()  # steps whose whole replies it sees
    critiques: tuple[str, ...] = ()  # steps whose critiques alone it sees
    choices: tuple[str, ...] = ()  # of a selector: roles to pick from, the answering role last


class Run(Section, frozen=True, kw_only=True):
    topology: str = "independent"
    rounds: Positive = 3
    supply: Annotated[float, Meta(ge=0, le=1)] = 0.1  # τ
    patient: bool = True  # low supply stops no slot that has unread passages or an untried role
    aim: Literal["residual", "random", "reread"] = "residual"  # the other two are controls for experiments
    steps: Positive = 5  # the most roles that a selector runs in a round
    items_in_flight: Positive = 8


class Limits(Section, frozen=True, kw_only=True):
    calls: Annotated[int, Meta(ge=0)] | None = None
    tokens: Annotated[int, Meta(ge=0)] | None = None
    cost: Amount | None = None  # USD
    seconds: Amount | None = None  # of running time


class Gates(Section, frozen=True, kw_only=True):
    """Where the job waits for a person."""

    rounds: tuple[Positive, ...] = ()  # each item, before these rounds
    spend: tuple[Amount, ...] = ()  # the whole job, before it passes these sums in USD


class Tool(Section, frozen=True, kw_only=True):
    """A Python function, or an MCP server by its command or URL."""

    function: str = ""
    command: tuple[str, ...] = ()
    url: str = ""
    api_key_env: str = ""  # a bearer token for the URL
    env: tuple[str, ...] = ()  # variables that the command may see
    allow: tuple[str, ...] = ()  # which of a server's tools; unset, all
    safe: bool | tuple[str, ...] = False  # runs without approval
    timeout_s: Annotated[float, Meta(gt=0)] = 60.0


class Reuse(Section, frozen=True, kw_only=True):
    """Jobs in the same log whose replies answer any request that is unchanged."""

    jobs: tuple[str, ...] = ()
    live: bool = True  # whether other requests are sent
    until: dict[str, int] = {}  # by job, the last position that counts

    # Of a fork.
    without_workers: tuple[str, ...] = ()  # a role stands for all its workers
    without_models: tuple[str, ...] = ()
    overrides: bool = False  # what people said of the parent's cells is said again
    foreign: bool = False  # the settings came from an imported log, so nothing that they name may run


class Settings(Section, frozen=True, kw_only=True):
    folder: str  # relative paths start here
    input: Input
    slots: dict[str, Slot]
    models: dict[str, Model]
    roles: dict[str, Role]
    graph: tuple[Step, ...]
    run: Run = Run()
    merge: Rules = Rules()
    constraints: tuple[Constraint, ...] = ()
    limits: Limits = Limits()
    gates: Gates = Gates()
    tools: dict[str, Tool] = {}
    reuse: Reuse = Reuse()

    def models_for(self, role: str) -> list[str]:
        """The role's model, and then each fallback in turn."""
        names = [self.roles[role].model]
        while (fallback := self.models[names[-1]].fallback) and fallback not in names:
            names.append(fallback)
        return names

    @property
    def models_in_use(self) -> dict[str, Model]:
        return {name: self.models[name] for role in self.roles for name in self.models_for(role)}
