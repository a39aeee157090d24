"""The assistant's part of a saved conversation, in the usual shapes of datasets and of services' replies."""

import re

_ROLES = ("role", "from", "speaker", "author")
_ASSISTANTS = frozenset({"assistant", "gpt", "chatgpt", "model", "bot", "ai", "chatbot"})
_OTHERS = frozenset({"user", "human", "system", "developer", "tool"})
# A service's reply holds its message under these.
_WRAPPERS = ("body", "choices", "candidates", "message", "content")
_THOUGHTS = re.compile(r"\A\s*<(think|thinking)>.*?</\1>", re.DOTALL)


def is_chat(value: object) -> bool:
    """Whether it is a list of turns."""
    return isinstance(value, list) and any(_role(turn) in _ASSISTANTS | _OTHERS for turn in value[:2])


def replies(value: object, depth: int = 0) -> list[str]:
    """What the assistant wrote in each turn, without its reasoning and its calls to tools."""
    if depth > len(_WRAPPERS):
        return []
    if isinstance(value, list):
        # Other choices are other answers to the same question.
        turns = value if is_chat(value) else value[:1]
        return [reply for turn in turns for reply in replies(turn, depth + 1)]
    if not isinstance(value, dict):
        return []
    if _role(value) not in _ASSISTANTS:
        return next(filter(None, (replies(value.get(key), depth + 1) for key in _WRAPPERS)), [])
    said = next(filter(None, map(value.get, ("content", "value", "parts", "text", "message"))), "")
    text = "\n\n".join(filter(None, map(_text, said if isinstance(said, list) else [said])))
    return [reply] if (reply := _THOUGHTS.sub("", text)).strip() else []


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
