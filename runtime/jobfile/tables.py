"""Turning a job file's tables into typed settings, with errors that name the key and the likely fix."""

import re
from collections.abc import Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from unitledger.errors import InputError, did_you_mean

Table = dict[str, Any]
S = TypeVar("S", bound=msgspec.Struct)

_TYPE_NAMES = {"str": "text in quotes", "int": "a whole number", "float": "a number", "bool": "true or false"}
_TYPE_NAMES |= {"array": "a list", "object": "a table"}
_OTHER_NAMES = {
    "question": "ask",
    "description": "ask",
    "options": "choices",
    "base_url": "url",
    "workers": "count",
    "max_rounds": "rounds",
    "api_key": "api_key_env",
    "key": "api_key_env",
    "folder": "path",
    "budget": "limits",
}


def mistake(key: str, message: str) -> InputError:
    return InputError(f"{key}: {message}")


def table(value: Any, key: str) -> Table:
    if not isinstance(value, Mapping):
        raise mistake(key, f"expected a table, written [{key}]")
    return dict(value)


def tables(value: Any, key: str) -> dict[str, Table]:
    return {name: table(entry, f"{key}.{name}") for name, entry in table(value, key).items()}


def listed_tables(value: Any, key: str) -> list[Table]:
    if not isinstance(value, list | tuple):
        raise mistake(key, f"expected a list of tables, each written [[{key}]]")
    return [table(entry, f"{key}[{index}]") for index, entry in enumerate(value)]


def refuse_unknown(given: Table, known: tuple[str, ...], key: str) -> None:
    for name in given:
        if name not in known:
            meant = other if (other := _OTHER_NAMES.get(name)) in known else name
            raise mistake(f"{key}.{name}".lstrip("."), f"unknown key. {did_you_mean(meant, known)}")


def convert(value: Any, kind: type[S], key: str) -> S:
    given = table(value, key)
    refuse_unknown(given, kind.__struct_fields__, key)
    for field in msgspec.structs.fields(kind):
        if field.required and field.name not in given:
            raise mistake(f"{key}.{field.name}", f"missing. Add {field.name} = … under [{key}]")
        options = get_args(field.type) if get_origin(field.type) is Literal else ()
        if options and (choice := given.get(field.name, field.default)) not in options:
            raise mistake(f"{key}.{field.name}", f"{choice!r} is not known. {did_you_mean(str(choice), options)}")
    try:
        return msgspec.convert(given, kind)
    except UnicodeError:
        raise mistake(key, "a value holds bytes that are not text") from None
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        problem = re.sub(r"`(\w+)(?: \| null)?`", lambda name: _TYPE_NAMES.get(name[1], name[1]), problem)
        raise mistake(key + place.rstrip("`"), problem[0].lower() + problem[1:]) from None
