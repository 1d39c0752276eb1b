"""Jobs whose fake model calls tools, and a way to supervise one while it runs."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from unitledger.events.messages import Reply, ToolCall

from helpers.jobs import bodies, questions, wait_for


def calls(*wanted):
    """A reply that asks for each (name, arguments)."""
    spelled = [(name, given if isinstance(given, str) else json.dumps(given)) for name, given in wanted]
    return Reply("", tool_calls=tuple(ToolCall(f"call_{n}", *call) for n, call in enumerate(spelled)))


def asking_for(*wanted):
    """A model that makes these calls, and then answers with the last result."""
    return lambda request: calls(*wanted) if len(request.messages) == 1 else {"answer": request.messages[-1].text}


def tool_job(folder, model, tools, count=1, role=(), **tables):
    roles = {"reader": {"tools": list(tools)} | dict(role)}
    return questions(folder, model, count, tools=tools, **{"roles": roles} | tables)


def results(job):
    return [(result.text, result.failed) for result in bodies(job, "tool.returned")]


@contextmanager
def running(job):
    """Run the job beside the test, and wait for its end."""
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(job.resume)
        try:
            yield
            run.result(60)
        finally:
            if not run.done():
                job.halt()


def next_request(job):
    return wait_for(job.requests)[0]
