# /// script
# dependencies = ["torch", "transformers>=5,<6"]
# ///
"""Small language models write the faults that rules cannot: uv run scripts/standard/generate.py KIND WORK

It has an environment of its own, since nothing else needs transformers.
"""

import json
import random
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

CONTINUER = "openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e"
REWORDER = "google/flan-t5-base", "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"
PER_GENRE, BATCH = 80, 40


def documents(work: Path) -> list[tuple[str, list[str]]]:
    rng = random.Random(0)
    rows = [
        json.loads(line)
        for path in sorted(work.glob("*-train.jsonl"))
        for line in rng.sample(path.read_text().splitlines(), PER_GENRE)
    ]
    return [(row["id"], [sentence["text"] for sentence in row["sentences"]]) for row in rows]


def continuer():
    tokenizer = AutoTokenizer.from_pretrained(CONTINUER[0], revision=CONTINUER[1], padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(CONTINUER[0], revision=CONTINUER[1])
    breaks = [i for token, i in tokenizer.get_vocab().items() if "Ċ" in token] + [tokenizer.eos_token_id]

    def write(prompts: list[str]) -> list[str]:
        given = tokenizer(prompts, return_tensors="pt", padding=True)
        # At a low temperature the model loops, and at a high one it rambles.
        temperature = random.choice([0.6, 0.9, 1.0, 1.0, 1.1])
        made = model.generate(
            **given,
            max_new_tokens=80,
            do_sample=True,
            top_k=100,
            temperature=temperature,
            suppress_tokens=breaks,
        )
        return tokenizer.batch_decode(made[:, given.input_ids.shape[1] :], skip_special_tokens=True)

    return write


def reworder():
    tokenizer = AutoTokenizer.from_pretrained(REWORDER[0], revision=REWORDER[1])
    model = AutoModelForSeq2SeqLM.from_pretrained(REWORDER[0], revision=REWORDER[1])

    def write(prompts: list[str]) -> list[str]:
        asked = [f"{prompt}\nSay this in different words." for prompt in prompts]
        given = tokenizer(asked, return_tensors="pt", padding=True)
        made = model.generate(**given, max_new_tokens=36, encoder_no_repeat_ngram_size=4)
        return tokenizer.batch_decode(made, skip_special_tokens=True)

    return write


def main(kind: str, work: Path) -> None:
    random.seed(0)
    torch.manual_seed(0)
    tasks = []
    for id, sentences in documents(work):
        if kind == "continuations":
            at = 1 if len(sentences[0].split()) > 20 else 2
            tasks.append((id, at, " ".join(sentences[:at])))
        elif fitting := [i for i, text in enumerate(sentences[:6]) if 7 <= len(text.split()) <= 28]:
            at = random.choice(fitting)
            tasks.append((id, at, sentences[at]))
    path = work / f"{kind}.jsonl"
    done = len(path.read_text().splitlines()) if path.exists() else 0
    tasks = sorted((task for task in tasks if len(task[2]) < 400), key=lambda task: len(task[2]))[done:]
    write = continuer() if kind == "continuations" else reworder()
    for start in range(0, len(tasks), BATCH):
        batch = tasks[start : start + BATCH]
        texts = write([prompt for _, _, prompt in batch])
        with path.open("a") as file:
            for (id, at, _), text in zip(batch, texts, strict=True):
                print(json.dumps({"id": id, "at": at, "text": text.strip()}), file=file)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
