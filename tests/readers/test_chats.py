import json

import pytest

from coherence.readers import ReadOptions, read_texts

ASKED = "Why does the old pump on the hill need priming?"
SAID = "Air fills the pipe. Water cannot rise."
USER, ASSISTANT = {"role": "user", "content": ASKED}, {"role": "assistant", "content": SAID}
PARTS = [{"type": "thinking", "text": "Hm."}, {"type": "text", "text": SAID}, {"type": "tool_use"}]


@pytest.mark.parametrize("suffix", ["jsonl", "json"])
@pytest.mark.parametrize(
    "record",
    [
        {"messages": [{"role": "system", "content": "Be brief."}, USER, ASSISTANT]},
        {
            "prompt": ASKED,
            "messages": [USER, {"role": "assistant", "content": None, "tool_calls": []}, ASSISTANT],
        },
        {"messages": [USER, {"role": "assistant", "content": PARTS}]},
        {
            "messages": [
                USER,
                {"role": "assistant", "content": f"<think>Hm.</think>\n**{SAID}**\n```\nx\n```"},
            ]
        },
        {"conversations": [{"from": "human", "value": ASKED}, {"from": "gpt", "value": SAID}]},
        {"contents": [{"role": "model", "parts": [{"text": SAID}]}]},
        {"choices": [{"message": ASSISTANT}, {"message": {**ASSISTANT, "content": "No."}}]},
        {"response": {"body": {"choices": [{"message": ASSISTANT}]}}},
        {"messages": [USER, {**ASSISTANT, "content": "Go on."}, USER], "response": SAID},
        [USER, ASSISTANT],
    ],
)
def test_the_assistants_text_is_read(write, suffix, record):
    assert [text.content for text in read_texts([write(f"a.{suffix}", json.dumps(record))])] == [SAID]


def test_each_turn_begins_a_section_and_a_chat_without_one_is_an_error(write):
    records = [{"messages": [USER, ASSISTANT, USER, ASSISTANT], "model": "m"}, {"messages": [USER]}]
    both, none = read_texts([write("a.jsonl", "\n".join(map(json.dumps, records)))])
    assert (both.content, both.sections, both.fields) == (
        f"{SAID}\n\n{SAID}",
        (len(SAID) + 2,),
        {"model": "m"},
    )
    assert "line 2: its 'messages' has no text by the assistant" in none.reason


@pytest.mark.parametrize("column", ["out.texts.1", "out.texts[-1]", "/out/texts/1", "a.b"])
def test_a_nested_field_can_be_named(write, column):
    path = write("a.jsonl", json.dumps({"out": {"texts": [ASKED, SAID], "key": 7}, "a.b": SAID}))
    [text] = read_texts([path], ReadOptions(column, "out.key"))
    assert (text.id, text.content) == ("7", SAID)


def test_a_refusal_lists_the_nested_fields(write):
    [refusal] = read_texts(
        [write("a.jsonl", json.dumps({"out": {"texts": [SAID]}}))], ReadOptions("out.text")
    )
    assert "'out', 'out.texts.0'" in refusal.reason


@pytest.mark.parametrize(
    "record",
    [
        {
            "messages": [
                {"role": "system", "content": "Be brief."},
                USER,
                ASSISTANT,
                {**USER, "content": "Thanks."},
            ]
        },
        {
            "messages": [
                USER,
                {"role": "assistant", "content": None},
                {"role": "tool", "content": "7"},
                ASSISTANT,
            ]
        },
        {"conversations": [{"from": "human", "value": ASKED}, {"from": "gpt", "value": SAID}]},
        {"text": f"<|im_start|>user\n{ASKED}<|im_end|>\n<|im_start|>assistant\n{SAID}<|im_end|>"},
        {"text": f"<s>[INST] {ASKED} [/INST] {SAID}</s>"},
        {"text": f"Human: {ASKED}\n\nAssistant: {SAID}"},
        {"messages": [USER | {"role": " User "}, ASSISTANT | {"role": "assistant\n"}]},
    ],
)
def test_the_users_turn_is_the_context_of_the_answer_after_it(write, record):
    [text] = read_texts([write("a.jsonl", json.dumps(record))])
    assert (text.content.strip(), text.contexts) == (SAID, ((0, ASKED),))


@pytest.mark.parametrize(
    ("value", "contexts"),
    [
        (ASKED, ((0, ASKED),)),
        ([USER], ((0, ASKED),)),
        (["Why?", "How?"], ((0, "Why? How?"),)),
        (None, ()),
        ("", ()),
    ],
)
@pytest.mark.parametrize("answer", [SAID, SAID.split("  ")])
def test_a_context_column_is_not_taken_for_the_text(write, value, contexts, answer):
    path = write("a.jsonl", json.dumps({"Prompt": value, "said": answer}))
    [text] = read_texts([path], ReadOptions(context_column="prompt"))
    assert (text.content, text.contexts, text.fields) == (SAID, contexts, {"Prompt": value})


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"text": SAID}, "no column 'q'. Give --context-column one of: 'text'"),
        ({"text": SAID, "q": {}}, "'q' is not text"),
    ],
)
def test_a_wrong_context_column_is_refused(write, record, cause):
    [refusal] = read_texts([write("a.jsonl", json.dumps(record))], ReadOptions(context_column="q"))
    assert cause in refusal.reason


def test_a_long_question_keeps_its_start_and_its_end(write):
    path = write("a.jsonl", json.dumps({"q": f"Sum up: {'word ' * 100_000}Be brief.", "text": SAID}))
    [[(_, question)]] = (text.contexts for text in read_texts([path], ReadOptions(context_column="q")))
    assert question.startswith("Sum up:") and question.endswith("Be brief.") and len(question) == 2_001
