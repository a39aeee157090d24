"""All of the GPU path that needs no GPU. Processes that can see no card stand where the GPUs' would."""

import sys
from contextlib import closing
from functools import partial

import psutil
import pytest
import torch
from handmade import story, write_facts

import coherence
from coherence.models.devices import choose_device, fault_of
from coherence.options import RunOptions
from coherence.readers import ReadOptions
from coherence.scoring import gpus, inputs
from coherence.scoring.engine import Engine
from coherence.scoring.gpus import Gpus

no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU here")


def holders_of_torch():
    """The GPU that each of our workers which has loaded torch can see."""
    return sorted(
        child.environ()["CUDA_VISIBLE_DEVICES"]
        for child in psutil.Process().children()
        if "popen_loky" in " ".join(child.cmdline())
        and any("libtorch" in part.path for part in child.memory_maps())
    )


def test_one_process_for_each_device_gives_the_rows_of_one_process(database, tmp_path, monkeypatch, recwarn):
    coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("boat", "is in", "harbour")))
    monkeypatch.setattr(inputs, "_CHUNK_DOCUMENTS", 3)
    texts = {f"t{i}": story(i) for i in range(30)} | {"t7": "One sentence.", "t20": 5}
    with closing(Engine(RunOptions(model="fast", jobs=3))) as engine:
        alone = coherence.score(texts=texts, model="fast", store=False, jobs=1)
        # A whole chunk, and a part of another, are stored already.
        coherence.score(texts={id: texts[id] for id in ("t0", "t1", "t2", "t4")}, model="fast", jobs=1)
        engine.gpus = Gpus("auto", partial(dict.fromkeys, ["-2", "-3"]))
        running = engine.score(inputs.Input.of([], texts, ReadOptions()), store=True)
        rows = [next(running) for _ in range(29)]
        if sys.platform == "linux":
            assert holders_of_torch() == ["-2", "-3"]
        rows += running
    assert [row.score for row in rows] == pytest.approx([row.score for row in alone], abs=1e-5)
    assert [vars(row) | {"score": 0} for row in rows] == [vars(row) | {"score": 0} for row in alone]
    assert {row.status for row in rows} == {"ok", "unscorable", "error"}
    assert coherence.corpus_list()[0].documents == 29
    # The first judge had nothing to score at first, and so loaded its model late.
    assert not [warning for warning in recwarn if "restarted" in str(warning.message)]


@no_gpu
def test_a_card_that_torch_lists_and_cannot_use(monkeypatch, caplog):
    assert fault_of("cpu") is None
    # The trial that follows is real, and fails as it does on a card that this torch has no code for.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device("auto").type == "cpu"
    assert f"The GPU cannot be used ({fault_of('cuda')}), so this runs on the CPU" in caplog.text
    with pytest.raises(
        coherence.CoherenceError, match=r"--device cuda: the GPU cannot be used \(.*--device cpu"
    ):
        choose_device("cuda")


@no_gpu
def test_a_machine_with_no_gpu_has_none_to_try():
    assert gpus.tried_apart("torch") == {}


def test_cards_that_fail_are_left_out(caplog):
    assert Gpus("cuda").usable({"0": "out of memory", "1": None}) == ["1"]
    assert Gpus("auto").usable({"0": "no kernel image"}) == []
    assert caplog.messages == [
        "GPU 0 cannot be used (out of memory), so it is left out.",
        "The GPU cannot be used (no kernel image), so this runs on the CPU. --device cpu skips the trial.",
    ]
    with pytest.raises(coherence.CoherenceError, match="no kernel image"):
        Gpus("cuda").usable({"0": "no kernel image"})


@pytest.mark.parametrize(("visible", "names"), [("", ["0", "1"]), ("3, GPU-ab12,-1,5", ["3", "GPU-ab12"])])
def test_a_worker_is_given_a_gpu_that_the_command_may_use(monkeypatch, visible, names):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpus.names(2) == names
