"""The process that downloads or runs the embedded model: `download NAME`, or `serve FOLDER`.

It reads calls from stdin and writes answers to stdout, one JSON object a line.
"""

import ctypes
import io
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

Object = dict[str, Any]

# A repository often holds the same weights in several more formats.
_NEEDED_FILES = [
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "model*.safetensors",
    "model.safetensors.index.json",
]
# Left free, a model spends a third of a short reply on indentation. These are llguidance's options.
_ONE_LINE = {"x-guidance": {"whitespace_flexible": False, "key_separator": ": ", "item_separator": ", "}}
_QUANTIZE_ABOVE_BYTES = 1 << 30  # a smaller model reads its prompt faster as it is
_PR_SET_PDEATHSIG = 1
_NOTE_EVERY_S = 5.0
_MB = 10**6


def download(name: str, say: Callable[[Object], None]) -> Object:
    """Prefer the cache, so that a job needs no network and its model does not change under it."""
    from huggingface_hub import constants, is_offline_mode, snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    try:
        with suppress(LocalEntryNotFoundError):
            return {"folder": snapshot_download(name, allow_patterns=_NEEDED_FILES, local_files_only=True)}
        if is_offline_mode():
            return {"error": f"HF_HUB_OFFLINE is set, and {constants.HF_HUB_CACHE} has no whole copy of it"}
        say({"note": f"Downloading the model {name!r} to {constants.HF_HUB_CACHE}. This happens once."})
        folder = snapshot_download(name, allow_patterns=_NEEDED_FILES, tqdm_class=_progress(say))
        _remove_fragments(Path(folder).parents[1] / "blobs")
        return {"folder": folder}
    except (OSError, ValueError, httpx.HTTPError) as error:
        return {"error": " ".join(str(error).split())}


def _progress(say: Callable[[Object], None]) -> Any:
    """In place of the hub's bars, which fight with a run's own on a terminal and are silent elsewhere."""
    from huggingface_hub.utils.tqdm import tqdm

    class Notes(tqdm):
        due = 0.0  # one clock for all: the hub counts the same bytes on two bars

        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

        def display(self, *_: object, **__: object) -> None:
            if self.unit == "B" and self.n >= 10 * _MB and time.monotonic() >= Notes.due:
                Notes.due = time.monotonic() + _NOTE_EVERY_S
                say({"note": f"Downloaded {self.n / _MB:,.0f} of {self.total / _MB:,.0f} MB."})

    return Notes


def _remove_fragments(blobs: Path) -> None:
    """A download that is killed leaves BLOB.RANDOM.incomplete, which the hub neither resumes nor removes."""
    for fragment in blobs.glob("*.incomplete"):
        if (blobs / fragment.name.partition(".")[0]).exists():
            fragment.unlink(missing_ok=True)


def serve(folder: str, calls: SimpleQueue[bytes]) -> Iterator[Object]:
    import mistralrs

    # On a CPU, 32-bit floats are more than twice as fast as the 16-bit ones that models are saved in.
    which: Any = mistralrs.Which.Plain(model_id=folder, dtype=mistralrs.ModelDType.F32)
    size = sum(file.stat().st_size for file in Path(folder).glob("*.safetensors"))
    quantization = "Q4K" if size > _QUANTIZE_ABOVE_BYTES else None
    # With its prefix cache on, the engine's memory grows with every call on a CPU, without bound.
    runner = mistralrs.Runner(which=which, in_situ_quant=quantization, prefix_cache_n=0, token_source="none")
    yield {"ready": True}
    while True:
        yield _answer(runner, json.loads(calls.get()))


def _answer(runner: Any, call: Object) -> Object:
    import mistralrs

    if (schema := call.pop("schema", None)) is not None:
        call |= {"grammar_type": "json_schema", "grammar": json.dumps(schema | _ONE_LINE)}
    try:
        response = runner.send_chat_completion_request(mistralrs.ChatCompletionRequest(model="default", **call))
    except ValueError as error:  # the engine's only kind of error
        return {"too_long" if "sequence length is greater" in str(error) else "error": str(error)}
    choice, usage = response.choices[0], response.usage
    return {
        "text": choice.message.content or "",
        "reasoning": choice.message.reasoning_content or "",
        "cut_off": choice.finish_reason == "length",
        "usage": {"input_tokens": usage.prompt_tokens, "output_tokens": usage.completion_tokens},
    }


def _listen(calls: SimpleQueue[bytes]) -> None:
    """Pass on calls until stdin closes, which it does however the parent ends."""
    with open(0, "rb", closefd=False) as lines:  # not sys.stdin, whose lock Python needs when it exits
        for line in lines:
            calls.put(line)
    os._exit(0)


def main(command: str, subject: str) -> None:
    if sys.platform == "linux":  # the listener cannot act while native code holds the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    calls: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(calls,), daemon=True).start()

    parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the engine logs to stdout

    def say(answer: Object) -> None:
        print(json.dumps(answer), file=parent, flush=True)

    for answer in [download(subject, say)] if command == "download" else serve(subject, calls):
        say(answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
