"""Planning a round: the job's graph of roles becomes tasks, aimed at the residual."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256

from msgspec.structs import replace

from unitledger.events.decisions import Decision, RoleSelected, RoundOpened, Task
from unitledger.events.item import Item
from unitledger.events.settings import Role, Step
from unitledger.operators.residual import Gap
from unitledger.runtime.deciding.dealing import Window, best_of, deal

Slots = tuple[str, ...]


def plan_round(item: Item, gaps: Mapping[str, Gap]) -> RoundOpened | None:
    """The next round that asks anything new. Rounds in which no role has work are passed over."""
    joins = {role.from_round for role in item.settings.roles.values()}
    for round in sorted({item.round + 1} | joins):
        if item.round < round <= item.last_round and (tasks := _Plan(item, round, _aimed(item, gaps)).graph()):
            return RoundOpened(round, tasks)
    return None


def plan_retry(item: Item) -> RoundOpened | None:
    failed = [work.task for work in item.work if work.needs_retry]
    anew = {task.number: number for number, task in enumerate(failed, len(item.work))}

    def latest(numbers: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(anew.get(number, number) for number in numbers)

    tasks = tuple(
        replace(t, number=anew[t.number], retries=t.number, after=latest(t.after), critiques=latest(t.critiques))
        for t in failed
    )
    return RoundOpened(item.round + 1, tasks) if tasks else None


def is_untried(item: Item, slot: str, gap: Gap) -> bool:
    """Whether the slot has unread passages, or a role that has yet to try it and still can."""
    if not item.settings.run.patient:
        return False
    if item.has_unread(slot):
        return True
    for step in item.settings.graph:
        role = item.settings.roles[step.role]
        round = max(item.round + 1, role.from_round)
        can = round <= item.last_round and role.works_in(round) and _concerns(role, gap)
        if can and slot not in item.tried.get(step.role, ()):
            return True
    return False


def select_role(item: Item) -> list[Decision]:
    """In a dynamic topology, turn the selector's last answer into the next role's tasks."""
    selector, steps = item.settings.graph[0], item.settings.run.steps
    if not selector.choices:
        return []
    works = item.work[item.round_start :]
    asked = [work for work in works if work.task.role == selector.role]
    route, answerer = [selection.role for selection in item.selections], selector.choices[-1]
    if not asked or answerer in route:
        return []
    choice = asked[-1].read.choice if asked[-1].read else ""
    if len(route) + 1 == steps:
        selection = RoleSelected(answerer, "last_step", ())
    elif choice in selector.choices:
        selection = RoleSelected(choice, "chosen", ())
    else:
        selection = RoleSelected(next(r for r in selector.choices if r not in route), "first_unused", ())

    slots = asked[-1].task.slots
    plan = _Plan(item, item.round, dict.fromkeys(slots, Gap("unfilled")))
    done = [work.task for work in works if work.task.role != selector.role]
    done += plan.add(Step(name=selection.role, role=selection.role), after=done)
    if selection.role != answerer and len(route) + 2 < steps:
        plan.add(selector, after=done)
    return [replace(selection, tasks=tuple(plan.tasks))]


def _concerns(role: Role, gap: Gap) -> bool:
    return role.from_round == 1 or gap.reason != "open"


def _aimed(item: Item, gaps: Mapping[str, Gap]) -> Mapping[str, Gap]:
    if item.settings.run.aim != "random":
        return gaps

    def draw(slot: str) -> bytes:
        return sha256(ascii((item.opened.id, item.round, slot)).encode()).digest()

    drawn = sorted(item.settings.slots, key=draw)[: len(gaps)]
    return {slot: Gap("unfilled") for slot in item.settings.slots if slot in drawn}


class _Plan:
    def __init__(self, item: Item, round: int, gaps: Mapping[str, Gap]) -> None:
        self.item, self.round, self.gaps = item, round, gaps
        self.roles = item.settings.roles
        self.tasks: list[Task] = []
        self._hands: dict[tuple[str, Slots], list[Window]] = {}  # a role keeps its windows for all its steps

    def graph(self) -> tuple[Task, ...]:
        planned: dict[str, list[Task]] = {}
        for step in self.item.settings.graph:
            if not self._questions(step.role):
                continue
            after = [task for name in step.after for task in planned.get(name, ())]
            critiques = [task for name in step.critiques for task in planned.get(name, ())]
            inputs_dropped = not (after or critiques) and planned.keys() & {*step.after, *step.critiques}
            planned[step.name] = [] if inputs_dropped else self.add(step, after, critiques)
        return tuple(self.tasks)

    def add(self, step: Step, after: Sequence[Task] = (), critiques: Sequence[Task] = ()) -> list[Task]:
        added = []
        for slots in self._questions(step.role):
            seen, heard = _about(slots, after), _about(slots, critiques)
            common = Task(
                number=0,
                role=step.role,
                step="" if step.name == step.role else step.name,
                slots=slots,
                after=tuple(task.number for task in seen),
                critiques=tuple(task.number for task in heard),
            )
            windows = self._windows(step.role, slots, [*seen, *heard])
            tasks = [replace(common, worker=worker, passages=window) for worker, window in enumerate(windows)]
            may_repeat = seen or heard or self.item.phase == "asking" or self.item.settings.run.aim != "residual"
            for task, request in zip(tasks, self.item.requests_of(tasks), strict=True):
                if may_repeat or request not in self.item.requests:
                    added.append(replace(task, number=len(self.item.work) + len(self.tasks)))
                    self.tasks.append(added[-1])
        return added

    def _questions(self, name: str) -> list[Slots]:
        """The role's share of the residual, in the groups that it is asked for at a time."""
        role = self.roles[name]
        slots = tuple(slot for slot, gap in self.gaps.items() if _concerns(role, gap))
        if not slots or not role.works_in(self.round):
            return []
        size = role.slots_per_call or len(slots)
        return [slots[start : start + size] for start in range(0, len(slots), size)]

    def _windows(self, name: str, slots: Slots, upstream: Iterable[Task]) -> list[Window]:
        role = self.roles[name]
        inherited = {passage for task in upstream for passage in task.passages}
        if role.evidence == "inherited" and inherited:
            return [best_of(self.item, inherited, slots, role.window)] * (role.count or 1)
        if (name, slots) not in self._hands:
            mates = [other for other, mate in self.roles.items() if mate.team == role.team]
            team = [other for other in mates if other == name or slots in self._questions(other)]
            self._hands.update(((other, slots), hand) for other, hand in deal(self.item, team, slots).items())
        return self._hands[name, slots]


def _about(slots: Slots, tasks: Sequence[Task]) -> list[Task]:
    wanted = set(slots) if tasks else set()
    return [task for task in tasks if not wanted.isdisjoint(task.slots)]
