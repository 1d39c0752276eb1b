"""Parsing the Python that a model wrote. Nothing here runs it."""

import ast
import re
import warnings

STRING = r"""(?:\"\"\"(?:[^"\\]++|\\.|"(?!""))*+(?:\"\"\"|\\?\Z)|'''(?:[^'\\]++|\\.|'(?!''))*+(?:'''|\\?\Z)
    |(?<!\\)"(?:[^"\\\n]++|\\.)*+"|(?<!\\)'(?:[^'\\\n]++|\\.)*+')"""
FLAGS = re.VERBOSE | re.DOTALL


def parse(source: str) -> ast.stmt | None:
    """Return the one statement that the source is, if it is one."""
    try:
        with warnings.catch_warnings(action="ignore"):  # such as "\d" in a string
            body = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last two mean deep nesting
        return None
    return body[0] if len(body) == 1 else None
