"""The default model's precision, and torch's global settings. A processor without bfloat16 emulates it."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from handmade import BOAT, parser, story

import coherence
from coherence.graph import DocumentGraph
from coherence.models.devices import cpu_has, has_gpu_driver
from coherence.models.load import load_model
from coherence.models.torch_state import float32
from coherence.options import MethodOptions
from coherence.readers import Passage

SHORT_SENTENCES = "It rained. Ana stayed in. She read. The lamp went out. She lit a candle. Then she slept."


@pytest.fixture(scope="module")
def graphs():
    texts = [SHORT_SENTENCES, BOAT]
    return [DocumentGraph(document) for document in parser.parse([Passage("t", "", text) for text in texts])]


def test_bfloat16_is_near_float32_in_any_batch(graphs, monkeypatch):
    monkeypatch.setenv("COHERENCE_PRECISION", "bfloat16")
    method = load_model(MethodOptions()).method()
    reduced, alone = method.score_all(graphs), method.score(graphs[0])
    method.use_bfloat16 = False
    full = method.score_all(graphs)
    assert 1e-6 < abs(reduced[0].value - full[0].value) < 0.01
    assert reduced[0].value == pytest.approx(alone.value, abs=1e-6)
    assert reduced[1].value == pytest.approx(full[1].value, abs=0.01)


@pytest.mark.skipif(not cpu_has(b"amx_bf16"), reason="the processor has no AMX")
def test_bfloat16_gives_one_score_on_any_number_of_threads(monkeypatch):
    monkeypatch.setenv("COHERENCE_PRECISION", "bfloat16")
    [document] = parser.parse([Passage("t", "", " ".join(story(0, 24)))])
    method, before, strengths = load_model(MethodOptions()).method(), torch.get_num_threads(), []
    try:
        for threads in 1, 2:
            torch.set_num_threads(threads)
            strengths.append(method.score(DocumentGraph(document)).strengths)
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    assert strengths[0] == pytest.approx(strengths[1], abs=1e-5)


@pytest.mark.slow
def test_the_signature_names_the_precision_that_was_used(database, monkeypatch):
    rows = {}
    for asked in "auto", "float32", "bfloat16":
        monkeypatch.setenv("COHERENCE_PRECISION", asked)
        # Stored, so a row of another precision could be reused.
        [rows[asked]] = coherence.score(texts={"a": SHORT_SENTENCES}, knowledge=False)
    assert rows["float32"].score != rows["bfloat16"].score
    assert all(f"|precision:{name}|" in rows[name].signature for name in ("float32", "bfloat16"))
    quicker = (
        torch.cpu.get_capabilities().get("avx512_bf16") and sys.platform == "linux" and not has_gpu_driver()
    )
    assert rows["auto"] == rows["bfloat16" if quicker else "float32"]
    assert "precision" not in load_model(MethodOptions(model="fast")).signature({})


@pytest.mark.slow
def test_a_worker_keeps_to_the_precision_that_the_command_settled(graphs, monkeypatch):
    monkeypatch.setenv("COHERENCE_PRECISION", "bfloat16")
    asked = load_model(MethodOptions())
    monkeypatch.setenv("COHERENCE_PRECISION", "auto")
    assert "precision:float32" in load_model(MethodOptions(device="cuda")).signature({})
    for choice, precision in (asked, "bfloat16"), (load_model(MethodOptions()), "float32"):
        sent = pickle.loads(pickle.dumps(choice.for_cluster()))
        assert sent.signature({}).endswith(f"precision:{precision}")
        assert sent.method().use_bfloat16 == (precision == "bfloat16")


@pytest.mark.slow
def test_the_callers_settings_neither_move_a_score_nor_change(graphs):
    """In a process of its own, since some of torch's settings can never be unset."""
    code = """
import json, pickle, sys, torch
from concurrent.futures import ThreadPoolExecutor
from coherence.models.load import load_model
from coherence.models.torch_state import float32
from coherence.options import MethodOptions
b, graph = torch.backends, pickle.load(sys.stdin.buffer)
def settings():
    return b._get_fp32_precision_state(), torch.get_default_dtype(), torch.get_rng_state().tolist()
def score(number):
    with torch.autocast("cpu", enabled=number == 1):
        return method.score(graph).value
found = {}
for change in (
    "",
    "b.fp32_precision = 'bf16'",
    "b.fp32_precision = 'tf32'; b.cudnn.fp32_precision = 'tf32'; b.mkldnn.set_flags(_fp32_precision='bf16')",
    "b.mkldnn.set_flags(); torch.set_float32_matmul_precision('medium'); b.cudnn.allow_tf32 = True",
    "torch.set_default_dtype(torch.bfloat16)",
):
    exec(change)
    before = settings()
    if not change or "dtype" in change:
        method = load_model(MethodOptions(device="cpu")).method()
    with ThreadPoolExecutor(2) as pool:
        found[change] = list(pool.map(score, range(2)))
    with float32(cudnn=True):
        assert {b.cudnn.rnn.fp32_precision, b.cuda.matmul.fp32_precision} == {"ieee"}, change
    assert settings() == before, change
print(json.dumps(found))
"""
    done = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(graphs[1]), capture_output=True)
    assert not done.returncode, done.stderr.decode()
    found = json.loads(done.stdout)
    assert found == dict.fromkeys(found, pytest.approx([found[""][0]] * 2, abs=1e-6))


def test_the_last_thread_to_leave_puts_the_settings_back():
    first, second = float32(), float32()
    with torch.backends.flags("bf16"), ThreadPoolExecutor(1) as other:
        first.__enter__(), other.submit(second.__enter__).result(), first.__exit__(None, None, None)
        assert torch.backends.mkldnn.matmul.fp32_precision == "ieee"
        other.submit(second.__exit__, None, None, None).result()
        assert torch.backends.mkldnn.matmul.fp32_precision == "bf16"


@pytest.mark.slow
def test_threads_that_load_models_leave_the_random_state_alone():
    state = torch.get_rng_state()
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda model: load_model(MethodOptions(model=model)).method(), ["fast", "standard", "fast"]
            )
        )
    assert torch.equal(torch.get_rng_state(), state)


def test_an_unknown_precision_is_refused(monkeypatch):
    monkeypatch.setenv("COHERENCE_PRECISION", "int8")
    with pytest.raises(coherence.UsageError, match="Set it to auto, float32 or bfloat16"):
        coherence.score(texts=BOAT, knowledge=False, store=False)
