"""A sentence encoder in a folder, whose vector of a text is the mean of its words' vectors."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WORDS = ["[UNK]", "dreadful", "awful", "splendid", "superb", "the", "parcel", "was", "it"]
WIDTH = 6


def word_vectors(seed=0):
    """Synonyms lie close together, as in a real encoder."""
    vectors = np.random.default_rng(seed).normal(size=(len(WORDS), WIDTH)) / 8 + 0.5
    vectors[1:5, 0] += [-2, -2, 2, 2]
    return vectors.astype(np.float32)


def write_encoder(folder, seed=0):
    graph = helper.make_graph(
        [helper.make_node("Gather", ["vectors", "input_ids"], ["last_hidden_state"])],
        "encoder",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["rows", "tokens"])],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, [None] * 3)],
        [numpy_helper.from_array(word_vectors(seed), "vectors")],
    )
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "onnx/model.onnx")
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return str(folder)
