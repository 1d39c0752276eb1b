"""Run with the wheel installed: it must hold every file of the checkout's packages."""

import sys
from pathlib import Path

import unitledger

source, installed = Path(sys.argv[1], "src", "unitledger"), Path(unitledger.__file__).parent
assert installed.resolve() != source.resolve(), "this is the checkout, not the wheel"
files = [file for part in source.iterdir() for file in (part, *part.rglob("*")) if file.is_file()]
wanted = [file.relative_to(source) for file in files if "__pycache__" not in file.parts]
missing = [str(file) for file in wanted if not (installed / file).exists()]
assert not missing, f"the wheel lacks {missing}"
print(f"the wheel holds all {len(wanted)} files")
