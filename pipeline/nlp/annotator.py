"""A faster forward pass for spaCy's tagger and parser, in NumPy.

The weights, the tokenizer and the transition system are spaCy's. A test compares the result with `nlp.pipe`.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..runtime import process

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

Matrix = NDArray[np.float32]
# Tokens convolved at once, so that their arrays stay in the cache.
_BLOCK = 512


def _layers(model: Any, name: str) -> list[Any]:
    return [layer for layer in model.walk(order="dfs_pre") if layer.name == name]


class _Maxout:
    """A maxout layer and its layer norm, on [features, tokens]: NumPy is quick only along the last axis."""

    def __init__(self, maxout: Any, norm: Any) -> None:
        weight = maxout.get_param("W")  # [width, pieces, features]
        self._pieces = weight.shape[1]
        self._weight = weight.transpose(1, 0, 2).reshape(-1, weight.shape[2])
        self._bias = maxout.get_param("b").T.reshape(-1, 1)
        self._scale, self._shift = norm.get_param("G")[:, None], norm.get_param("b")[:, None]

    def __call__(self, features: Matrix) -> Matrix:
        pieces = self._weight @ features
        pieces += self._bias
        out: Matrix = pieces.reshape(self._pieces, -1, features.shape[1]).max(0)
        out -= out.mean(0)
        out /= np.sqrt(np.einsum("ij,ij->j", out, out) / len(out) + 1e-8)
        out *= self._scale
        out += self._shift
        return out


class Annotator:
    def __init__(self, nlp: "Language") -> None:
        self.nlp = nlp
        pipes: dict[str, Any] = dict(nlp.pipeline)
        self._tagger, self._parser, network = pipes["tagger"], pipes["parser"], pipes["tok2vec"].model
        self._columns = _layers(network, "extract_features")[0].attrs["columns"]
        self._tables = _layers(network, "hashembed")
        self._mix, *self._convolutions = map(
            _Maxout, _layers(network, "maxout"), _layers(network, "layernorm")
        )
        self._tags = _layers(self._tagger.model, "softmax")[0]
        self._projection, self._output = _layers(self._parser.model, "linear")
        lower = self._parser.model.get_ref("lower")
        weight = lower.get_param("W")  # [slots of a state, width, pieces, inputs]
        self._hidden = weight.transpose(3, 0, 2, 1).reshape(weight.shape[3], -1)
        self._padding = lower.get_param("pad")[0].transpose(0, 2, 1).reshape(len(weight), -1)
        self._hidden_bias = lower.get_param("b").T.ravel()
        self._unseen = sorted(self._parser.model.attrs["unseen_classes"])
        # Only a step model can say which tokens a parser state looks at.
        self._context = self._parser.model.predict([pipes["tok2vec"](nlp.make_doc("."))]).get_token_ids
        with process.importing_sklearn():
            from threadpoolctl import ThreadpoolController
        self._pools = ThreadpoolController().select(threading_layer="pthreads").lib_controllers

    @contextmanager
    def _on_one_thread(self) -> Iterator[None]:
        """OpenBLAS's threads gain nothing here, and would then spin on the cores that the model needs."""
        with ExitStack() as stack:
            for pool in self._pools:
                if (threads := pool.num_threads) > 1:
                    stack.callback(pool.set_num_threads, threads)
                    pool.set_num_threads(1)
            yield

    def __call__(self, texts: Sequence[str]) -> list["Doc"]:
        """Tagged and parsed documents. No text may be empty."""
        docs = [self.nlp.make_doc(text) for text in texts]
        sizes = np.array([len(doc) for doc in docs])
        with self._on_one_thread():
            vectors = self._encode(self._embed(docs), sizes)
            tags = np.split(_affine(self._tags, vectors).argmax(1), np.cumsum(sizes[:-1]))
            self._tagger.set_annotations(docs, [found.tolist() for found in tags])
            self._parse(docs, vectors)
        return docs

    def _embed(self, docs: Sequence["Doc"]) -> Matrix:
        """[tokens, width]. Each distinct word is embedded once."""
        features = np.concatenate([doc.to_array(self._columns) for doc in docs])
        rows = features.view(f"V{features.strides[0]}")[:, 0]
        _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
        looked_up = [table.predict(features[first, table.attrs["column"]]) for table in self._tables]
        return np.ascontiguousarray(self._mix(np.hstack(looked_up).T).T)[inverse]

    def _encode(self, embedded: Matrix, sizes: NDArray[np.int64]) -> Matrix:
        """[tokens, width]. As in spaCy, the texts lie end to end with a zero token for each layer between."""
        margin = len(self._convolutions)
        positions = np.arange(len(embedded)) + margin * np.repeat(np.arange(len(sizes)) + 1, sizes)
        padded = np.zeros((positions[-1] + 1 + margin, embedded.shape[1]), np.float32)
        padded[positions] = embedded
        blocks = []
        for start in range(0, len(padded) - 2 * margin, _BLOCK):
            block = np.ascontiguousarray(padded[start : start + _BLOCK + 2 * margin].T)
            for layer in self._convolutions:
                block = block[:, 1:-1] + layer(np.vstack([block[:, :-2], block[:, 1:-1], block[:, 2:]]))
            blocks.append(block.T)
        return np.concatenate(blocks)[positions - margin]

    def _parse(self, docs: Sequence["Doc"], vectors: Matrix) -> None:
        # What each token adds to a state in each slot. Token -1, the padding, comes first.
        table = np.empty((len(vectors) + 1, self._hidden.shape[1]), np.float32)
        np.matmul(_affine(self._projection, vectors), self._hidden, out=table[1:])
        table[0] = self._padding.ravel()
        slots = len(self._padding)
        table, first = table.reshape(len(table) * slots, -1), np.arange(slots, 2 * slots, dtype=np.int32)
        weight, bias = np.ascontiguousarray(self._output.get_param("W").T), self._output.get_param("b").copy()
        bias[self._unseen] = -np.inf
        unfinished = states = self._parser.moves.init_batch(docs)
        while unfinished:
            hidden = self._output.ops.gather_add(table, self._context(unfinished) * slots + first)
            hidden += self._hidden_bias
            scores = np.maximum(hidden[:, : len(weight)], hidden[:, len(weight) :]) @ weight
            scores += bias
            unfinished = self._parser.transition_states(unfinished, scores)
        self._parser.set_annotations(docs, states)


def _affine(layer: Any, inputs: Matrix) -> Matrix:
    outputs: Matrix = inputs @ layer.get_param("W").T + layer.get_param("b")
    return outputs
