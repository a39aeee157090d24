"""All of the GPU path that needs no GPU. Processes that can see no card stand where the GPUs' would."""

import pytest
import torch
from handmade import with_visible_gpu

import coherence
from coherence.models.devices import choose_device, probe_device
from coherence.scoring.parallel import gpu_slots, local_gpus, map_batches

no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU here")


def test_workers_take_the_gpus_in_turn_and_results_keep_their_order():
    batches = [[number] for number in range(12)]
    found = list(map_batches(with_visible_gpu, batches, 2, lambda: ["-2", "-3", "-2"]))
    assert found == [(number, ["-2", "-3"][number % 2]) for number in range(12)]


@no_gpu
def test_a_card_that_torch_lists_and_cannot_use(monkeypatch, caplog):
    assert probe_device("cpu") is None
    # The trial that follows is real, and fails as it does on a card that this torch has no code for.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device("auto").type == "cpu"
    assert f"The GPU cannot be used ({probe_device('cuda')}), so this runs on the CPU" in caplog.text
    with pytest.raises(
        coherence.CoherenceError, match=r"--device cuda: the GPU cannot be used \(.*--device cpu"
    ):
        choose_device("cuda")


@no_gpu
@pytest.mark.slow
def test_a_machine_with_no_gpu_has_none_to_use():
    assert local_gpus("cuda", "torch") == []


def test_each_card_takes_the_workers_that_fit_in_it():
    assert gpu_slots({"3": 1, "GPU-ab12": 3}, "auto") == ["3", "GPU-ab12", "GPU-ab12", "GPU-ab12"]


def test_cards_that_fail_are_left_out(caplog):
    assert gpu_slots({"0": "out of memory", "1": 1}, "cuda") == ["1"]
    assert gpu_slots({"0": "no kernel image"}, "auto") == []
    assert caplog.messages == [
        "GPU 0 cannot be used (out of memory), so it is left out.",
        "The GPU cannot be used (no kernel image), so this runs on the CPU. --device cpu skips the trial.",
    ]
    with pytest.raises(coherence.CoherenceError, match="no kernel image"):
        gpu_slots({"0": "no kernel image"}, "cuda")
