"""The process that downloads or runs the embedded model: `download NAME`, or `serve FOLDER`.

It reads calls from stdin and writes answers to stdout, one JSON object a line.
"""

import ctypes
import json
import os
import signal
import sys
import threading
from collections.abc import Iterator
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


def download(name: str) -> Object:
    """Prefer the cache, so that a job needs no network and its model does not change under it."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        try:
            return {"folder": snapshot_download(name, allow_patterns=_NEEDED_FILES, local_files_only=True)}
        except LocalEntryNotFoundError:
            print(f"Downloading the model {name!r}. This happens once.", file=sys.stderr)
            return {"folder": snapshot_download(name, allow_patterns=_NEEDED_FILES)}
    except (OSError, ValueError) as error:
        return {"error": " ".join(str(error).split())}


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
    for answer in [download(subject)] if command == "download" else serve(subject, calls):
        print(json.dumps(answer), file=parent, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
