"""A small pipeline that asks three agents, and now merges their replies where it used to keep the longest.

The agents are stand-ins with fixed replies, so that this runs with no model: python pipeline.py
"""

import unitledger

NOTES = "Mars has two moons, Phobos and Deimos. Asaph Hall discovered both in August 1877."
AGENTS = {
    "terse": lambda question: "Phobos",
    "listing": lambda question: "The moons are:\n- phobos\n- Deimos",
    "inventive": lambda question: '```json\n{"moons": ["Deimos", "Titan"]}\n```',
}


def answer(question: str) -> list[str]:
    replies = {name: agent(question) for name, agent in AGENTS.items()}

    # Before: return max(replies.values(), key=len)
    merged = unitledger.merge(replies, {"moons": {"many": True}}, documents=NOTES)

    for contender in merged.why("moons").contenders:
        workers = ", ".join(source.worker for source in contender.sources)
        print(f"{contender.value}: {contender.verdict} (from {workers})")
    return [str(moon) for moon in merged["moons"].values]


if __name__ == "__main__":
    print(answer("Which moons does Mars have?"))
