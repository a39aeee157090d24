"""How the default model's heads take a sentence that was read in several chunks."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from coherence.models.standard import STATE, Heads


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=8), st.integers(0, 1000))
def test_a_sentence_is_its_least_sound_chunk_however_many_it_has(counts, seed):
    torch.manual_seed(seed)
    heads, chunks = Heads(), torch.randn(sum(counts), STATE + 4)
    soundness = heads.output.weight[1, :STATE]
    wanted = [min(own[:, :STATE], key=soundness.dot) for own in chunks.split(counts)]
    assert torch.equal(heads.sentence_states(chunks, torch.tensor(counts)), torch.stack(wanted))
