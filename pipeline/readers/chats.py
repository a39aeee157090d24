"""The assistant's part of a saved conversation, in the usual shapes of datasets and of services' replies."""

import ast
import json
import re
import warnings
from contextlib import suppress

from ..errors import InputError
from . import limits

_ROLES = ("role", "from", "speaker", "author")
_ASSISTANTS = frozenset({"assistant", "gpt", "chatgpt", "model", "bot", "ai", "chatbot"})
_OTHERS = frozenset({"user", "human", "system", "developer", "tool"})
# A service's reply holds its message under these.
_WRAPPERS = (
    "response",
    "result",
    "body",
    "choices",
    "candidates",
    "output",
    "messages",
    "message",
    "content",
)
_DEEPEST = 7
# Reasoning and calls to tools may come before the first turn.
_LEADING_ITEMS = 20
_SERIALISED = re.compile(r"""\s*(?:\[\s*)?(?:\{\s*["']\w+["']\s*:)|\s*\[\s*["']""")
_CUT_CHAT = re.compile(r"""\s*\[\s*\{\s*["'](?:role|from|content)["']""")


def is_chat(value: object) -> bool:
    """Whether it is a list of turns."""
    leading = value[:_LEADING_ITEMS] if isinstance(value, list) else []
    return any(map(is_turn, leading)) and all(isinstance(item, dict) for item in leading)


def is_turn(value: object) -> bool:
    return _role(value) in _ASSISTANTS | _OTHERS


def replies(value: object, depth: int = 0) -> list[str]:
    """What the assistant wrote in each turn, without its calls to tools."""
    if depth > _DEEPEST:
        return []
    if isinstance(value, list):
        # Other choices are other answers to the same question.
        turns = value if is_chat(value) else value[:1]
        return [reply for turn in turns for reply in replies(turn, depth + 1)]
    if not isinstance(value, dict):
        return []
    if _role(value) not in _ASSISTANTS and not {"text", "finish_reason"} <= value.keys():
        return next(filter(None, (replies(value.get(key), depth + 1) for key in _WRAPPERS)), [])
    said = next(filter(None, map(value.get, ("content", "value", "parts", "text", "message"))), "")
    return ["\n\n".join(filter(None, map(_text, said if isinstance(said, list) else [said])))]


def from_cell(value: object) -> object:
    """A table has no lists, so a chat or a list of sentences is saved as JSON, or as Python prints it."""
    if not isinstance(value, str) or len(value) > limits.DOCUMENT_CHARACTERS or not _SERIALISED.match(value):
        return value
    for decode in json.loads, _literal:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            found = decode(value)
            is_sentences = isinstance(found, list) and all(isinstance(item, str) for item in found)
            return found if is_sentences or is_chat(found) or replies(found) else value
    return value


def check_whole(cell: str) -> None:
    if _CUT_CHAT.match(cell):
        raise InputError("its chat is cut short or misquoted. Save the table again, or as JSON lines.")


def _literal(cell: str) -> object:
    with warnings.catch_warnings(action="ignore"):
        # NumPy prints a line break where a list has a comma. Within a string, one would be escaped.
        return ast.literal_eval(re.sub(r"""(?<=[}'"])\r?\n """, ", ", cell.strip()))


def _role(turn: object) -> str:
    return str(next(filter(None, map(turn.get, _ROLES)), "")).lower() if isinstance(turn, dict) else ""


def _text(part: object) -> str:
    if (
        isinstance(part, dict)
        and part.get("type") in (None, "text", "output_text")
        and not part.get("thought")
    ):
        part = part.get("text")
    return part if isinstance(part, str) else ""
