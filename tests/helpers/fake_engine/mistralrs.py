"""A fake of the mistralrs module. It runs no model: it echoes the request, or does what the prompt names."""

import json
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace as Namespace

Which = Namespace(Plain=Namespace)
ModelDType = Namespace(F32="f32")
ChatCompletionRequest = dict


class Runner:
    def __init__(self, which, **settings):
        self.folder = Path(which.model_id)
        print("\x1b[32mINFO\x1b[0m loading", flush=True)
        print("a warning", file=sys.stderr)
        if not (self.folder / "config.json").exists():
            raise ValueError("no config.json")
        (self.folder / "loaded").write_text(json.dumps(settings))

    def send_chat_completion_request(self, request):
        prompt = request["messages"][-1]["content"]
        if prompt == "hang":
            (self.folder / f"{os.getpid()}.hanging").touch()
            time.sleep(60)
        if prompt == "crash":
            print("\x1b[31mthe engine panicked\x1b[0m", flush=True)
            os._exit(3)
        if prompt == "too long":
            raise ValueError("Prompt sequence length is greater than 8192")
        if prompt == "refuse":
            raise ValueError("unsatisfiable schema")
        echo = json.dumps(request | {"pid": os.getpid(), "folder": str(self.folder)})
        choice = Namespace(
            message=Namespace(content=echo, reasoning_content=None),
            finish_reason="length" if prompt == "ramble" else "stop",
        )
        return Namespace(choices=[choice], usage=Namespace(prompt_tokens=11, completion_tokens=7))
