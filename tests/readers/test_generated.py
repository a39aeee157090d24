"""Models' outputs as they are really saved, in files and in memory."""

import csv
import io
import json

import numpy as np
import pandas
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coherence
from coherence.readers import ReadOptions, read_texts
from coherence.readers.chats import strip_template
from coherence.readers.records import read_given

ASKED, MUSED = "Why does the old pump need priming?", "They want it short. I'll name the air."
FIRST, SECOND = "Air fills the pipe.", "Water cannot rise."
SAID = f"{FIRST} {SECOND}"
CHAT = [{"role": "user", "content": ASKED}, {"role": "assistant", "content": SAID}]


def in_every_form(write, text):
    """As a field, as a turn and as a string in memory."""
    records = [{"output": text}], [{"messages": [CHAT[0], {"role": "assistant", "content": text}]}]
    files = (write(f"{i}.json", json.dumps(one)) for i, one in enumerate(records))
    found = [
        next(read_texts([file], ReadOptions(column)))
        for file, column in zip(files, ("output", None), strict=True)
    ]
    return [*found, *read_given(text, ReadOptions())]


@pytest.mark.parametrize(
    "saved",
    [
        f"<think>\n{MUSED}\n</think>\n\n{SAID}",
        f"<thinking>{MUSED} ``` </thinking><answer>{SAID}</answer>",
        f"{MUSED}\n</think>\n\n{SAID}<｜end▁of▁sentence｜>",
        f"{MUSED}</think>{SAID}",
        f"[THINK]{MUSED}[/THINK]{SAID}</s>",
        f"<|begin_of_thought|>{MUSED}<|end_of_thought|><|begin_of_solution|>{SAID}<|end_of_solution|>",
        f"{FIRST}\n<think>{MUSED}</think>\n{SECOND}\n<tool_call>{{}}</tool_call>",
        f"<|channel|>analysis<|message|>{MUSED}<|end|><|start|>assistant<|channel|>final<|message|>{SAID}<|return|>",
        f"analysis{MUSED}assistantfinal{SAID}",
        f"<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n{ASKED}<|im_end|>\n<|im_start|>assistant\n<think>{MUSED}</think>{SAID}<|im_end|>",
        f"<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\n{ASKED}<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n{SAID}<|eot_id|>",
        f"<bos><start_of_turn>user\n{ASKED}<end_of_turn>\n<start_of_turn>model\n{SAID}<end_of_turn>",
        f"<s>[INST] {ASKED} [/INST] {SAID}</s>",
        f"{ASKED}<|assistant|>{SAID}<|end|>",
        f"{SAID}<|im_end|>\n<|im_start|>user\n{ASKED}",
        f"\n\nHuman: {ASKED}\n\nAssistant: {SAID}",
        f"### Instruction:\n{ASKED}\n\n### Response:\n{SAID}",
        f"<pad> {SAID}</s><pad><pad>",
        f"</s><s>{SAID}</s>",
        f"<s> {SAID}<|endoftext|>",
        f"## Priming\n\n{FIRST}\n\n```sh\npump --prime\n\npump --run\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n{SECOND}",
        "\t**Air** fills the [pipe](https://example.org/pipe).\r\n\r\n    Water *cannot* rise.",
        f"<p>{FIRST}</p><p>{SECOND}</p>",
    ],
)
def test_only_the_answer_is_read(write, saved):
    assert [" ".join(text.content.split()) for text in in_every_form(write, saved)] == [SAID] * 3


@pytest.mark.parametrize("saved", ["", f"<think>{MUSED}", f"<|channel|>analysis<|message|>{MUSED}"])
def test_reasoning_with_no_answer_is_an_empty_text(write, saved):
    assert [text.content for text in in_every_form(write, saved)] == [""] * 3


@pytest.mark.parametrize(
    "text",
    [
        "\tThe first paragraph is indented.\n\n    So is the second.",
        "It cost $5 and then $6. Run head -n <n> on <file>, where 2 * 3 * 4 is my_var_name.",
        "Some models open with <think> and end with </think> before they answer. Others do not.",
        "He said ``no'' to the `old' plan. She said ``yes'' to it.",
        "Ana didn`t go. Ben`s dog did.",
        "# 1 fan of the band was Ana.\n1990. That was the year.",
        "Assistant: that was her title. Human: that was her excuse.",
    ],
)
def test_plain_prose_stays_as_it_is(write, text):
    assert [found.content for found in in_every_form(write, text)] == [text] * 3


def test_a_token_in_code_is_being_spoken_of():
    [text] = read_given(
        "It stops at `<|im_end|>` or `</think>`.\n\n```\n<|im_start|>assistant\n```\n\nThen it rests.",
        ReadOptions(),
    )
    assert text.content == "It stops at <|im_end|> or </think>.\n\nThen it rests."


@settings(max_examples=200)
@given(st.text("ab .\n\t*`'", max_size=40))
def test_a_text_with_no_tokens_is_its_own_answer(text):
    assert "".join(reply.text for reply in strip_template(text)) == text


@pytest.mark.parametrize(
    "form",
    [
        "{} .<n>{} .",
        "{} .<q>{} .",
        "<t> {} . </t> <t> {} . </t>",
        "<s> {} . </s> <s> {} . </s>",
        "{} . [X_SEP] {} .",
    ],
)
def test_a_summarisers_marks_part_its_sentences(write, form):
    found = in_every_form(write, form.format("air fills the pipe", "water cannot rise"))
    assert [text.sentences for text in found] == [("air fills the pipe .", "water cannot rise .")] * 3


@pytest.mark.parametrize("written", [json.dumps, repr, lambda chat: str(np.array(chat))])
def test_a_chat_in_a_tables_cell(write, written):
    table = io.StringIO()
    csv.writer(table).writerows(
        [("id", "prompt", "chat"), ("a", ASKED, written(CHAT)), ("b", ASKED, written(CHAT)[:-9])]
    )
    whole, cut = read_texts([write("a.csv", table.getvalue())])
    assert (whole.id, whole.content) == ("a", SAID) and "cut short" in cut.reason


@pytest.mark.parametrize(
    "record",
    [
        {
            "custom_id": "q7",
            "result": {
                "type": "succeeded",
                "message": {"role": "assistant", "content": [{"type": "text", "text": SAID}]},
            },
        },
        {
            "id": "batch_req_1",
            "custom_id": "q7",
            "response": {"body": {"choices": [{"message": CHAT[1]}]}},
            "error": None,
        },
        {
            "custom_id": "q7",
            "response": {
                "body": {
                    "output": [
                        {"type": "reasoning"},
                        {"role": "assistant", "content": [{"type": "output_text", "text": SAID}]},
                    ]
                }
            },
        },
        {
            "key": "q7",
            "response": {"candidates": [{"content": {"role": "model", "parts": [{"text": SAID}]}}]},
        },
        {"id": "q7", "choices": [{"text": SAID, "finish_reason": "stop"}]},
    ],
)
def test_a_batchs_result_goes_by_the_callers_id(write, record):
    assert [(text.id, text.content) for text in read_texts([write("a.jsonl", json.dumps(record))])] == [
        ("q7", SAID)
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_one_document_a_line_keeps_the_empty_ones_in_their_places(write, end):
    path = write("test.hyp", end.join([SAID, "", f"{SAID}</s>", ""]))
    found = read_texts([path], ReadOptions(document_per_line=True))
    assert [(text.id, text.content) for text in found] == [("1", SAID), ("2", ""), ("3", SAID)]


FRAME = pandas.DataFrame({"year": [1990, 1991], "essay": [SAID, SAID]}, index=[7, 3])


@pytest.mark.parametrize(
    ("texts", "ids"),
    [
        (FRAME, "7 3"),
        (FRAME.assign(id=["a", "b"]), "a b"),
        (FRAME.set_index("year").essay, "1990 1991"),
        (FRAME.assign(essay=[np.array(CHAT), CHAT]), "7 3"),
        (FRAME.essay.to_numpy(), "1 2"),
        (pyarrow.table({"id": ["a", "b"], "text": [SAID, SAID]}), "a b"),
        ({"id": ["a", "b"], "text": [SAID, SAID]}, "a b"),
        ({"id": "a", "text": SAID}, "a"),
        ({"a": CHAT, "b": {"id": "c", "text": SAID}, "text": SAID}, "a b text"),
        (CHAT, "1"),
        ([CHAT, SAID, {"id": "c", "text": SAID}, {"messages": CHAT}, CHAT[1]], "1 2 c 4 5"),
        (iter([f"# Pumps\n\n{SAID}"]), "1"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_texts_in_memory_may_be_what_a_file_may_hold(texts, ids):
    assert [(text.id, text.content) for text in read_given(texts, ReadOptions())] == [
        (id, SAID) for id in ids.split()
    ]


@pytest.mark.slow
def test_a_frames_columns_can_be_named_kept_and_compared():
    frame = pandas.DataFrame(
        {"q": ["x", "x", "y"], "model": ["a", "b", "b"], "out": [SAID, SAID, None], "asked": [ASKED] * 3}
    )
    options = {"texts": frame, "text_column": "out", "method": "entity-graph", "knowledge": False}
    rows = coherence.score(keep="model", store=False, **options)
    assert [(row.id, row.status, row.kept["model"]) for row in rows] == [
        ("0", "ok", "a"),
        ("1", "ok", "b"),
        ("2", "error", None),
    ]
    assert [row.ties for row in coherence.compare(by="model", pair_by="q", **options)[:2]] == [None, 1]
    with pytest.raises(coherence.UsageError, match="texts is bytes"):
        coherence.score(**options | {"texts": SAID.encode()}, store=False)
