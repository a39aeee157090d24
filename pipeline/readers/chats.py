"""Language models' output: the assistant's text in a saved chat, without reasoning and special tokens."""

import ast
import json
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .passage import Prose, SourceMap
from .streams import MAX_DOCUMENT_CHARACTERS, check_document

_ROLE_KEYS = ("role", "from", "speaker", "author")
_ASSISTANT_ROLES = frozenset({"assistant", "gpt", "chatgpt", "model", "bot", "ai", "chatbot"})
_USER_ROLES = frozenset({"user", "human"})
_OTHER_ROLES = _USER_ROLES | {"system", "developer", "tool"}
# An API response holds its message under these keys.
_WRAPPERS = "response result body choices candidates output messages message content".split()  # noqa: SIM905
_MAX_DEPTH = 7
_QUESTION_CHARACTERS = 1_000
# Reasoning and tool calls may come before the first turn.
_LEADING_ITEMS = 20
_SERIALISED = re.compile(r"""\s*(?:\[\s*)?(?:\{\s*["']\w+["']\s*:)|\s*\[\s*["']""")

_ASSISTANT = r"(?:assistant|model|chatbot|gpt|response)"
_ROLE = rf"(?:{_ASSISTANT}|user|human|system|developer|tool|ipython|instruction|input)"
# Where a turn begins: in ChatML, Llama, Gemma and Harmony; in Zephyr, Phi and DeepSeek; in Mistral.
_TURN = re.compile(
    rf"(?:<\|(?:im_start|start_header_id|start)\|>|<start_of_turn>)\s*(?:{_ROLE}|functions\.[\w.-]*)"
    rf"|<[|｜]{_ROLE}[|｜]>|\[/?INST\]",
    re.IGNORECASE,
)
# These are turns only in a text that opens with one.
_NAMED_TURN = re.compile(
    r"^(?:### (?:Human|User|Assistant|Instruction|Input|Response)|Human|Assistant):", re.M
)
_NAMED_OPENING = re.compile(
    r"\s*(?:Below is an instruction[^\n]*\s+)?(?:### (?:Human|User|Instruction)|Human):"
)
_ASSISTANT_TURN = re.compile(rf"{_ASSISTANT}|\[/INST", re.IGNORECASE)
_USER_TURN = re.compile(r"user|human|instruction|\[INST", re.IGNORECASE)
_CHANNEL = re.compile(r"<\|channel\|>(\w+)[^\n]{0,200}?<\|message\|>")
# Harmony, decoded without its special tokens.
_BARE_ANALYSIS = re.compile(r"\Aanalysis(?=[A-Z]).*?(?:assistantfinal|\Z)", re.DOTALL)
_THOUGHT = r"(?:\w+:)?(?:think|thinking|thought|reasoning|scratchpad|tool_call)"
_THINK_START = rf"<{_THOUGHT}>|\[THINK\]|◁think▷|<\|begin_of_thought\|>"
_THINK_END = rf"</{_THOUGHT}>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
# A tag in the middle of a line is only mentioned. Reasoning that was cut off has no answer after it.
_REASONING = re.compile(rf"^[ \t]*+(?:{_THINK_START}).*?(?:{_THINK_END}|\Z)", re.DOTALL | re.MULTILINE)
# The opening tag is often the end of the prompt, and so not saved.
_UNOPENED_REASONING = re.compile(
    rf"\A(?:(?!{_THINK_START}).)*?(?:(?<![` ])(?:{_THINK_END})|(?:{_THINK_END})(?=[ \t]*$))", re.S | re.M
)
_SPECIAL_TOKEN = re.compile(
    r"<[|｜](?!begin_of_thought|end_of_thought)[^\s|｜<>]{1,40}[|｜]>|<(?:pad|bos|eos|end_of_turn)>|\[(?:CLS|SEP|PAD)\]"
    r"|\A(?:\s|<pad>|</s>)*+<s>|</s>(?=\s*+(?:<pad>|</s>|\Z))|</?answer>"
)
_CODE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]{1,200}`", re.DOTALL | re.MULTILINE)
# Summarisers separate sentences with these. Elsewhere `<n>` may stand for a number, and `<q>` is HTML.
_SEPARATOR = r"<n>|<q>|\[X_SEP\]|<S_SEP>|</[ts]>(?:\s*<[ts]>)?|\A\s*<t>"
_SEPARATOR_AFTER_STOP = re.compile(rf"""[.!?]["'`]{{0,2}} ?(?:{_SEPARATOR})""")
# Syntax that plain prose does not have by chance. Lists and indents alone do not make a text Markdown.
_MARKDOWN = re.compile(
    r"^ {0,3}(?:```|~~~|#{1,6}[ \t]+[^\W\d]|#{2,6}[ \t]|>[ \t]|\$\$|\\\[)"
    r"|^[ \t|:]*+-(?:--|[ :]*+\|[ :]*+-)[ \t|:-]*+$"
    r"|(?<![\w*])(\*{1,3}|_{1,2})[^\s*_][^*_\n]{0,300}(?<!\s)\1(?![\w*])|(?<![\w`])`[^\s`][^`\n]{0,200}(?<!\s)`(?![\w`])"
    r"|\[[^\[\]\n]{0,200}\]\([^\s()]{0,500}[./#][^\s()]{0,500}\)"
    r"|</(?:p|li|h[1-6]|div|table|b|i|em|strong|a)>|<br ?/?>"
    r"|\\\([^\n]{1,200}\\\)|\$[^\s$]{0,50}[\\^_][^$\n]{0,200}\$|<!--\s*coherence",
    re.MULTILINE,
)


def is_chat(value: object) -> bool:
    """Whether it is a list of turns."""
    leading = value[:_LEADING_ITEMS] if isinstance(value, list) else []
    return any(map(is_turn, leading)) and all(isinstance(item, dict) for item in leading)


def is_turn(value: object) -> bool:
    return _role(value) in _ASSISTANT_ROLES | _OTHER_ROLES


class Reply(NamedTuple):
    """What the assistant wrote in one turn, and what the user wrote just before."""

    text: str
    question: str = ""


def replies(value: object, depth: int = 0) -> list[Reply]:
    """The assistant's turns, without their tool calls."""
    if depth > _MAX_DEPTH:
        return []
    if isinstance(value, list):
        found, question = [], ""
        # Other choices are other answers to the same question.
        for turn in value if is_chat(value) else value[:1]:
            question = (_role(turn) in _USER_ROLES and _content(turn)) or question
            for reply in replies(turn, depth + 1):
                found.append(Reply(reply.text, reply.question or question))
                question = "" if reply.text else question
        return found
    if not isinstance(value, dict):
        return []
    if _role(value) not in _ASSISTANT_ROLES and not {"text", "finish_reason"} <= value.keys():
        return next(filter(None, (replies(value.get(key), depth + 1) for key in _WRAPPERS)), [])
    return [Reply(_content(value))]


def last_question(chat: Sequence[Any]) -> str:
    return next(filter(None, (_content(turn) for turn in reversed(chat) if _role(turn) in _USER_ROLES)), "")


def _content(turn: Mapping[str, object]) -> str:
    said = next(filter(None, map(turn.get, ("content", "value", "parts", "text", "message"))), "")
    return "\n\n".join(filter(None, map(_text, said if isinstance(said, list) else [said])))


def parse_cell(value: object) -> object:
    """A table has no lists, so a chat or a list of sentences is saved as JSON, or as Python prints it."""
    if not isinstance(value, str) or len(value) > MAX_DOCUMENT_CHARACTERS or not _SERIALISED.match(value):
        return value
    for decode in json.loads, _literal:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            found = decode(value)
            is_sentences = isinstance(found, list) and all(isinstance(item, str) for item in found)
            return found if is_sentences or is_chat(found) or replies(found) else value
    return value


def _literal(cell: str) -> object:
    with warnings.catch_warnings(action="ignore"):
        # NumPy prints a line break where a list has a comma. Within a string, one would be escaped.
        return ast.literal_eval(re.sub(r"""(?<=[}'"])\r?\n """, ", ", cell.strip()))


def _role(turn: object) -> str:
    named = next(filter(None, map(turn.get, _ROLE_KEYS)), "") if isinstance(turn, dict) else ""
    return str(named).strip().lower()


def _text(part: object) -> str:
    if isinstance(part, dict) and not part.get("thought"):
        part = part.get("text") if part.get("type") in (None, "text", "output_text") else None
    return part if isinstance(part, str) else ""


def strip_template(text: str, question: str = "") -> list[Reply]:
    """The assistant's turns in a chat template, or else the text. Ordinary prose is unchanged."""
    check_document(len(text))
    (_, before), *turns = _split(_NAMED_TURN if _NAMED_OPENING.match(text) else _TURN, text)
    # A completion may run on into the user's next turn. Before the assistant's, it is the prompt.
    is_prompt = _NAMED_OPENING.match(text) or (turns and _ASSISTANT_TURN.search(turns[0][0]))
    found = []
    for mark, said in [
        ("user" if is_prompt and _CHANNEL.search(before) is None else "assistant", before),
        *turns,
    ]:
        if _USER_TURN.search(mark):
            question = _without(_SPECIAL_TOKEN, said).strip() or question
        elif _ASSISTANT_TURN.search(mark) and (answer := _answer(said)):
            found.append(Reply(answer, question))
            question = ""
    return found


def split_sentences(text: str) -> list[str] | None:
    if not _SEPARATOR_AFTER_STOP.search(text) or "</q>" in text:
        return None
    return [sentence.strip() for sentence in re.split(_SEPARATOR, text) if sentence.strip()]


def context_of(question: str, offset: int = 0) -> tuple[tuple[int, str], ...]:
    """As a `Passage` holds it. What a long prompt asks is at its start or its end."""
    if len(question) > 2 * _QUESTION_CHARACTERS:
        question = f"{question[:_QUESTION_CHARACTERS]} {question[-_QUESTION_CHARACTERS:]}"
    return ((offset, question),) if question.strip() else ()


def read_answers(turns: Sequence[Reply]) -> Prose:
    """One document, in which each turn begins a section."""
    check_document(sum(len(turn.text) for turn in turns))
    if len(turns) < 2:
        text, question = turns[0] if turns else Reply("")
        return _read_answer(text)._replace(contexts=context_of(question))
    parts, skipped = list[str](), list[int]()
    sections, headings, items, contexts, offset = [], [], [], list[tuple[int, str]](), 0
    for text, question in turns:
        prose = _read_answer(text)
        skipped += prose.skipped
        if prose.content:
            sections += [offset + start for start in (*[0] * bool(parts), *prose.sections)]
            headings += [heading._replace(offset=offset + heading.offset) for heading in prose.headings]
            items += [offset + start for start in prose.items]
            contexts += context_of(question, offset)
            parts.append(prose.content)
            offset += len(prose.content) + 2
    layout = tuple(sorted(set(sections))), tuple(headings), tuple(items), tuple(contexts)
    return Prose("\n\n".join(parts), SourceMap(markup=None), *layout, tuple(skipped))


def _read_answer(answer: str) -> Prose:
    if not _MARKDOWN.search(re.sub(r"\r\n?", "\n", answer)):
        return Prose(answer, SourceMap(answer))
    from .markdown import read_markdown

    return read_markdown(answer, indented_code=False)


def _split(pattern: re.Pattern[str], text: str) -> list[tuple[str, str]]:
    """Each match outside code with the text after it, and first the text before them all."""
    code = _CODE.sub(lambda found: "`" * len(found[0]), text)
    marks = list(pattern.finditer(code))
    ends = [*(mark.start() for mark in marks), len(text)]
    parts = [(mark[0], text[mark.end() : end]) for mark, end in zip(marks, ends[1:], strict=True)]
    return [("", text[: ends[0]]), *parts]


def _without(pattern: re.Pattern[str], text: str) -> str:
    first, *rest = (part for _, part in _split(pattern, text))
    return " ".join(filter(None, map(str.strip, (first, *rest)))) if rest else text


def _answer(turn: str) -> str:
    before, *channels = _split(_CHANNEL, turn)
    if channels:
        turn = "\n\n".join(text for mark, text in channels if mark.startswith("<|channel|>final"))
    answer = _without(_SPECIAL_TOKEN, _BARE_ANALYSIS.sub("", turn))
    # On the text itself, since reasoning may leave a fence open.
    if (thought := _UNOPENED_REASONING.match(answer) or _REASONING.match(answer.lstrip())) is not None:
        answer = thought.string[thought.end() :]
    answer = "\n\n".join(part for _, part in _split(_REASONING, answer))
    return answer if answer == turn == before[1] else answer.strip()
