"""The word vectors of spaCy's medium English model."""

import numpy as np
from numpy.typing import NDArray

from .spacy_model import model_path


def spacy_vectors() -> tuple[dict[str, int], NDArray[np.float32]]:
    """The row of each word, and the [rows, 300] table."""
    from spacy.vocab import Vocab

    vocab = Vocab().from_disk(model_path("en_core_web_md") / "vocab", exclude=["lookups"])
    rows = {vocab.strings[key]: int(row) for key, row in vocab.vectors.key2row.items()}
    return rows, np.asarray(vocab.vectors.data)
