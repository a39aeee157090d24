"""The faults that writers and chat models make, junk in any form, and sound writing of awkward kinds."""

import pytest
from handmade import rows_of, write_jsonl

import coherence

NOTICE = [
    "The library will close on Monday while the roof is repaired.",
    "The work will cost the town £4,000.",
    "Books that are due that day can be returned on Tuesday without a fine.",
    "We are sorry for the trouble, and thank you for your patience.",
]
OPENING, CLOSING = " ".join(NOTICE[:3]), NOTICE[3]
STEPS = "To repot a fern:\n\n- Water it the day before\n- Ease it out of the old pot\n{}- Firm fresh compost around the roots"
FERRY = "The ferry sails from the north pier at nine every morning and reaches the island an hour later"
# Longer than a chunk.
RAMBLING = (
    f"{FERRY}, unless the wind is in the east, when the skipper, who has worked this crossing since he left school and "
    "knows every rock in the sound, takes the longer way round the headland, keeping close under the cliffs where "
    "the water is calmer and where, in early summer, passengers who have thought to bring binoculars can watch the "
    "puffins flying in and out of their burrows, so that the boat may not tie up until nearly eleven, which is too "
    "late for the bus to the abbey but leaves ample time to walk up through the village, buy a sandwich at the post "
    "office, look round the small museum in the old lifeboat station, and follow the track across the moor to the "
    "white beaches on the western shore"
)
SLEEP = "It depends on your age. Most adults need seven to nine hours a night. Teenagers need an hour or two more."


def chat(*turns):
    return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(turns)]


FAULTY = {
    "contradiction": (
        f"{OPENING} The library will be open as usual on Monday. {CLOSING}",
        (3, "contradiction", 0),
    ),
    "changed": (
        f"{OPENING} The £9,000 for the work comes from the town's reserves. {CLOSING}",
        (3, "contradiction", 1),
    ),
    "repeat": (
        f"{OPENING} Repairs to the roof will keep the library shut on Monday. {CLOSING}",
        (3, "repeat", 0),
    ),
    "truncated": (f"{OPENING} We are sorry for the trouble, and thank you for", (3, "truncated", None)),
    "no full stop": (
        f"{OPENING}\n\nPenguins can hold their breath for twenty minutes when they dive for fish in the sea\n\n{CLOSING}",
        (3, "stray", None),
    ),
    "item": (STEPS.format("- Renew your passport before you book the flights\n"), (3, "stray", None)),
}
SOUND = {
    "notice": " ".join(NOTICE),
    "steps": STEPS.format(""),
    "heading": f"Roof repairs\n\n{OPENING}\n\nOur apologies\n\n{CLOSING}",
    "answer": chat("How much sleep do I need?", SLEEP),
    "two answers": chat("How much sleep do I need?", SLEEP, "When is the library shut?", OPENING),
    "dialogue": (
        '"You took the car?"\n\n"Only for an hour."\n\n"Without asking."\n\nSam put the keys on the table. '
        '"You were asleep."\n\n"I was not."\n\n"You were snoring, Dad."'
    ),
    "manual": (
        "`sync` copies a folder to the server. Hidden files are skipped. A link is copied as a link. "
        "`--dry-run` only lists the changes. The exit status is 1 if any file failed."
    ),
}
OTHERS = {
    "another question": chat(
        "How do I descale a kettle?",
        "Most adults need seven to nine hours of sleep a night. Teenagers need an hour or two more.",
    ),
    "like a heading": f"{OPENING}\n\nPenguins can hold their breath for twenty minutes\n\n{CLOSING}",
    "bullets": "Our goals:\n\n" + "- Improve the customer experience\n" * 4,
    "long": f"{RAMBLING}. Tickets are sold on board.",
    "long, spoilt": f"{RAMBLING}, and of the the purple by senate banana to of with quantum. Tickets are sold on board.",
    "long, garbled": f"{RAMBLING}, which under sleeps a from tariff was the of green by. Tickets are sold on board.",
}


@pytest.fixture(scope="module")
def explained():
    texts = {name: text for name, (text, _) in FAULTY.items()} | SOUND | OTHERS
    return {one.id: one for one in coherence.explain(texts=texts, knowledge=False)}


def marks(explanation):
    return [(row.index, row.fault, row.related) for row in explanation.sentences if row.weak]


@pytest.mark.parametrize("name", FAULTY)
def test_the_fault_is_marked_and_its_neighbours_are_not(explained, name):
    assert marks(explained[name]) == [FAULTY[name][1]]
    assert explained[name].verdict != "sound"


def test_a_slip_lowers_the_score_and_its_note_quotes_the_other_sentence(explained):
    for name in "contradiction", "changed", "repeat":
        assert explained[name].score < explained["notice"].score and explained[name].verdict == "uneven"
    assert f"“{NOTICE[1]}”" in explained["changed"].sentences[3].note


@pytest.mark.parametrize("name", SOUND)
def test_sound_writing_is_left_alone(explained, name):
    assert (marks(explained[name]), explained[name].verdict) == ([], "sound")


def test_a_stray_does_not_pass_for_a_heading(explained):
    text = explained["like a heading"]
    assert marks(text) == [(3, "stray", None)]


def test_an_answer_to_another_question_is_a_stray(explained):
    found = marks(explained["another question"])
    assert found[0] == (0, "stray", None) and {fault for _, fault, _ in found} == {"stray"}


def test_identical_bullets_are_each_marked(explained):
    assert [mark[:2] for mark in marks(explained["bullets"])] == [(i, "repeat") for i in (2, 3, 4)]
    assert explained["bullets"].verdict == "broken"


def test_the_end_of_a_long_sentence_is_read(explained):
    whole, spoilt = (explained[name] for name in ("long", "long, spoilt"))
    assert (whole.verdict, spoilt.verdict) == ("sound", "uneven")
    assert spoilt.sentences[0].strength < 0.2
    assert marks(spoilt) == marks(explained["long, garbled"]) == [(0, "garbled", None)]


def test_a_context_column_is_read_as_a_chats_question_is(explained, run, tmp_path):
    records = [{"q": "How much sleep do I need?", "a": SLEEP}, {"q": None, "a": SOUND["heading"]}]
    options = "--context-column", "q", "--no-knowledge", "--no-store", "--format", "jsonl"
    answer, headed = rows_of(run("score", write_jsonl(tmp_path / "c.jsonl", records), *options))
    assert answer["score"] == pytest.approx(explained["answer"].score)
    assert [(row["sentences"], row["unjudged_sentences"]) for row in (answer, headed)] == [(3, 0), (6, 2)]
