"""The designs that a job allows, and the settings that each stands for."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from unitledger.events.search_events import VariantDefined
from unitledger.events.search_settings import Design, Plan, Seat
from unitledger.events.settings import Role, Settings, Step
from unitledger.operators.search.consensus import groups


class Space:
    def __init__(self, settings: Settings, plan: Plan) -> None:
        self.settings, self.plan = settings, plan
        roles = settings.roles
        seats = tuple(Seat(name, name, role.model, count=role.count) for name, role in roles.items())
        self.given = Design(seats, settings.run.rounds)
        in_order = dict.fromkeys([*(step.role for step in settings.graph), *roles])
        self.roles = [name for name in in_order if roles[name].duty != "select"]  # a selector is not optimized
        self.groups = groups(self.roles, plan.shared)
        self.models = list(dict.fromkeys(model for role in self.roles for model in plan.allowed[role]))
        self.lead = min(roles, key=lambda name: roles[name].from_round)
        self.is_panel = self._is_panel()

    def _is_panel(self) -> bool:
        """Whether the roles differ only in model and round, so that they can be added, dropped and put in order."""
        roles = self.settings.roles
        kinds = {replace(role, model="", team="", chosen_by="", from_round=1, to_round=None) for role in roles.values()}
        models, teams = {role.model for role in roles.values()}, {role.team for role in roles.values()}
        return (
            self.settings.graph == _side_by_side(roles)
            and len(kinds) == len(set(self.plan.allowed.values())) == 1
            and len(models) == len(teams) == len(roles)
            and not (self.plan.shared or roles[self.lead].tools)
        )

    def allowed(self, role: str) -> list[str]:
        """The models that it may have, and so may all that share its model."""
        allowed, group = self.plan.allowed, next(group for group in self.groups if role in group)
        return [model for model in allowed[role] if all(model in allowed[mate] for mate in group)]

    def baseline(self, model: str) -> Design:
        """The job with one model, wherever that is allowed."""
        if self.is_panel:
            return self.ladder([self.seat_for(model, self.given.seat(self.lead))], 1, self.given)
        return self.assign(self.given, {role: model for role in self.roles if model in self.allowed(role)})

    def assign(self, design: Design, models: Mapping[str, str], prompts: Mapping[str, int] = {}) -> Design:
        """Roles that share a model change together."""
        spread = {role: models[named] for group in self.groups for named in group if named in models for role in group}
        seats = (
            replace(s, model=spread.get(s.role, s.model), prompt=prompts.get(s.role, s.prompt)) for s in design.seats
        )
        return replace(design, seats=tuple(seats))

    def seat_for(self, model: str, like: Seat, taken: Iterable[Seat] = ()) -> Seat:
        """A model keeps one name in all designs: a role's name is part of its requests, and so of their reuse."""
        roles = self.settings.roles
        name = next((name for name, role in roles.items() if role.model == model), None)
        used = {seat.role for seat in taken} | (set() if name else roles.keys())
        name = name or model
        while name in used:
            name += "_"
        return replace(like, role=name, model=model)

    def ladder(self, seats: Sequence[Seat], width: int, like: Design) -> Design:
        """The first `width` seats are asked at once, and each of the rest only while the answer is in doubt."""
        order = [*sorted(seats[:width], key=lambda seat: seat.role), *seats[width:]]
        if len(seats) <= width:
            rounds = self.given.rounds if like.seats[0].rung else like.rounds
            return Design(tuple(replace(seat, like=self.lead, rung=0) for seat in order), rounds, like.merge)
        rungs = [replace(seat, like=self.lead, rung=max(1, place - width + 2)) for place, seat in enumerate(order)]
        return Design(tuple(rungs), rungs[-1].rung, like.merge)

    def first_round(self, seat: Seat) -> int:
        return seat.rung or self.settings.roles[seat.like].from_round

    def variant(self, number: int, design: Design, prompts: Mapping[int, str]) -> VariantDefined:
        settings = self.settings
        roles = {seat.role: self._role(seat, prompts) for seat in design.seats}
        return VariantDefined(
            number=number,
            roles=roles,
            graph=_side_by_side(roles) if self.is_panel else settings.graph,
            run=replace(settings.run, rounds=design.rounds),
            merge=replace(settings.merge, **dict(design.merge)),
        )

    def _role(self, seat: Seat, prompts: Mapping[int, str]) -> Role:
        role = self.settings.roles[seat.like]
        role = replace(
            role, model=seat.model, count=seat.count, prompt=prompts[seat.prompt] if seat.prompt else role.prompt
        )
        if seat.role != seat.like:
            role = replace(role, team=seat.role)
        if self.settings.models[seat.model].provider == "embedded":
            # Its defaults leave a job file no way to unset these.
            role = replace(role, count=role.count or 1, slots_per_call=role.slots_per_call or len(self.settings.slots))
        return replace(role, from_round=seat.rung, to_round=seat.rung) if seat.rung else role


def _side_by_side(roles: Iterable[str]) -> tuple[Step, ...]:
    return tuple(Step(name=role, role=role) for role in roles)
