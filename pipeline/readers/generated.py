"""A text as a model left it: the answer without reasoning and control tokens, read as Markdown if it has any."""

import re
from collections.abc import Sequence

from . import limits
from .model import Prose
from .places import Trace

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
_BY_THE_ASSISTANT = re.compile(rf"{_ASSISTANT}|\[/INST", re.IGNORECASE)
_CHANNEL = re.compile(r"<\|channel\|>(\w+)[^\n]{0,200}?<\|message\|>")
# Harmony, decoded without its special tokens.
_BARE_ANALYSIS = re.compile(r"\Aanalysis(?=[A-Z]).*?(?:assistantfinal|\Z)", re.DOTALL)
_THOUGHT = r"(?:\w+:)?(?:think|thinking|thought|reasoning|scratchpad|tool_call)"
_OPENS = rf"<{_THOUGHT}>|\[THINK\]|◁think▷|<\|begin_of_thought\|>"
_CLOSES = rf"</{_THOUGHT}>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
# A tag in the middle of a line is being spoken of. Reasoning that was cut off has no answer after it.
_REASONING = re.compile(rf"^[ \t]*+(?:{_OPENS}).*?(?:{_CLOSES}|\Z)", re.DOTALL | re.MULTILINE)
# The opening tag is often the end of the prompt, and so not saved.
_UNOPENED = re.compile(
    rf"\A(?:(?!{_OPENS}).)*?(?:(?<![` ])(?:{_CLOSES})|(?:{_CLOSES})(?=[ \t]*$))", re.S | re.M
)
_TOKEN = re.compile(
    r"<[|｜](?!begin_of_thought|end_of_thought)[^\s|｜<>]{1,40}[|｜]>|<(?:pad|bos|eos|end_of_turn)>|\[(?:CLS|SEP|PAD)\]"
    r"|\A(?:\s|<pad>|</s>)*+<s>|</s>(?=\s*+(?:<pad>|</s>|\Z))|</?answer>"
)
_CODE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]{1,200}`", re.DOTALL | re.MULTILINE)
# Summarisers part their sentences with these. Elsewhere `<n>` may stand for a number, and `<q>` is HTML.
_MARK = r"<n>|<q>|\[X_SEP\]|<S_SEP>|</[ts]>(?:\s*<[ts]>)?|\A\s*<t>"
_MARKED_STOP = re.compile(rf"""[.!?]["'`]{{0,2}} ?(?:{_MARK})""")
# What plain prose does not have by chance. Its lists and indents are read without Markdown.
_MARKDOWN = re.compile(
    r"^ {0,3}(?:```|~~~|#{1,6}[ \t]+[^\W\d]|#{2,6}[ \t]|>[ \t]|\$\$|\\\[)"
    r"|^[ \t|:]*+-(?:--|[ :]*+\|[ :]*+-)[ \t|:-]*+$"
    r"|(?<![\w*])(\*{1,3}|_{1,2})[^\s*_][^*_\n]{0,300}(?<!\s)\1(?![\w*])|(?<![\w`])`[^\s`][^`\n]{0,200}(?<!\s)`(?![\w`])"
    r"|\[[^\[\]\n]{0,200}\]\([^\s()]{0,500}[./#][^\s()]{0,500}\)"
    r"|</(?:p|li|h[1-6]|div|table|b|i|em|strong|a)>|<br ?/?>"
    r"|\\\([^\n]{1,200}\\\)|\$[^\s$]{0,50}[\\^_][^$\n]{0,200}\$|<!--\s*coherence",
    re.MULTILINE,
)
_LINE_END = re.compile(r"\r\n?")


def _split(pattern: re.Pattern[str], text: str) -> list[tuple[str, str]]:
    """Each match outside code with the text after it, and first the text before them all."""
    code = _CODE.sub(lambda found: "`" * len(found[0]), text)
    marks = list(pattern.finditer(code))
    ends = [*(mark.start() for mark in marks), len(text)]
    return [
        ("", text[: ends[0]]),
        *((m[0], text[m.end() : end]) for m, end in zip(marks, ends[1:], strict=True)),
    ]


def _without(pattern: re.Pattern[str], text: str) -> str:
    first, *rest = (part for _, part in _split(pattern, text))
    return " ".join(filter(None, map(str.strip, (first, *rest)))) if rest else text


def _answer(turn: str) -> str:
    before, *channels = _split(_CHANNEL, turn)
    if channels:
        turn = "\n\n".join(text for mark, text in channels if mark.startswith("<|channel|>final"))
    answer = _without(_TOKEN, _BARE_ANALYSIS.sub("", turn))
    # On the text itself, since reasoning may leave a fence open.
    if (thought := _UNOPENED.match(answer) or _REASONING.match(answer.lstrip())) is not None:
        answer = thought.string[thought.end() :]
    answer = "\n\n".join(part for _, part in _split(_REASONING, answer))
    return answer if answer == turn == before[1] else answer.strip()


def answers(text: str) -> list[str]:
    """What the assistant said in each turn of a chat template, or else the text. Ordinary prose is unchanged."""
    limits.check_document(len(text))
    (_, before), *turns = _split(_NAMED_TURN if _NAMED_OPENING.match(text) else _TURN, text)
    said = [text for mark, text in turns if _BY_THE_ASSISTANT.search(mark)]
    # A completion may run on into the user's next turn. Before the assistant's, it is the prompt.
    is_prompt = _NAMED_OPENING.match(text) or (turns and _BY_THE_ASSISTANT.search(turns[0][0]))
    if is_prompt and _CHANNEL.search(before) is None:
        before = ""
    return [answer for answer in map(_answer, (before, *said)) if answer]


def marked_sentences(text: str) -> list[str] | None:
    if not _MARKED_STOP.search(text) or "</q>" in text:
        return None
    return [sentence.strip() for sentence in re.split(_MARK, text) if sentence.strip()]


def _prose(answer: str, name: str) -> Prose:
    if not _MARKDOWN.search(_LINE_END.sub("\n", answer)):
        return Prose(answer, Trace(answer))
    from .markdown import markdown_prose

    return markdown_prose(answer, name, indented_code=False)


def prose_of(turns: Sequence[str], name: str) -> Prose:
    """Each turn begins a section."""
    limits.check_document(sum(map(len, turns)))
    if len(turns) < 2:
        return _prose("".join(turns), name)
    parts: list[str] = []
    sections, offset = [], 0
    for prose in (_prose(turn, name) for turn in turns):
        if prose.content:
            sections += [offset + start for start in (*[0] * bool(parts), *prose.sections)]
            parts.append(prose.content)
            offset += len(prose.content) + 2
    return Prose("\n\n".join(parts), Trace(markup=None), tuple(sorted(set(sections))))
