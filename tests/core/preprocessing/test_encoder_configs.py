"""An encoder does what its files say, as sentence-transformers reads them, or is refused."""

import hashlib
import json
import math

import numpy as np
import onnx
import pytest

from maxmargin import InvalidInputError, Monitor, load
from maxmargin.model_file import save
from maxmargin.preprocessing.text.sentence_encoder import encoders
from tests.core.preprocessing.test_embeddings import embedded, trained, unit
from tests.tiny_encoder import WIDTH, WORDS, word_vectors, write_encoder

IT, WAS, SUPERB, THE, UNKNOWN = (
    word_vectors()[WORDS.index(word)] for word in ("it", "was", "superb", "the", "[UNK]")
)
TEXT, TOKENS = "it was superb", np.array([IT, WAS, SUPERB])
POOLED = {
    ("cls", "cls_token"): IT,
    ("max", "max_tokens"): TOKENS.max(axis=0),
    ("mean", "mean_tokens"): (IT + WAS + SUPERB) / 3,
    ("mean_sqrt_len_tokens", "mean_sqrt_len_tokens"): (IT + WAS + SUPERB) / math.sqrt(3),
    ("weightedmean", "weightedmean_tokens"): (IT + 2 * WAS + 3 * SUPERB) / 6,
    ("lasttoken", "lasttoken"): SUPERB,
}
POOLING, DENSE = "1_Pooling/config.json", "2_Dense/config.json"
PROMPTS, TRANSFORMER = "config_sentence_transformers.json", "sentence_bert_config.json"
PROMPTED = {"prompts": {"query": "was ", "document": "the "}, "default_prompt_name": "document"}
WEIGHTS = np.random.default_rng(0).normal(size=(4, WIDTH)).astype("<f4")
BIAS = np.array([0.5, -0.5, 1, 0], "<f4")


def modules(*later, package="sentence_transformers.models"):
    kinds = enumerate(["Transformer", "Pooling", *later])
    return [
        {"path": f"{at}_{kind}" if at else "", "type": f"{package}.{kind}"} for at, kind in kinds
    ]


def safetensors(kind="F32"):
    end = WEIGHTS.nbytes
    header = {
        "__metadata__": {"format": "pt"},
        "linear.weight": {"dtype": kind, "shape": WEIGHTS.shape, "data_offsets": [0, end]},
        "linear.bias": {"dtype": kind, "shape": [4], "data_offsets": [end, end + BIAS.nbytes]},
    }
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + WEIGHTS.tobytes() + BIAS.tobytes()


WITH_DENSE = {
    "modules.json": modules("Dense", "Normalize"),
    DENSE: {},
    "2_Dense/model.safetensors": safetensors(),
}


@pytest.fixture
def encoder(tmp_path):
    """Writes the tiny encoder with these further files. None leaves one out."""

    def write(files):
        write_encoder(tmp_path)
        for file, content in ({"modules.json": modules(), POOLING: {}} | files).items():
            if content is not None:
                (tmp_path / file).parent.mkdir(exist_ok=True)
                raw = content if isinstance(content, bytes) else json.dumps(content).encode()
                (tmp_path / file).write_bytes(raw)
        return tmp_path

    return write


def change_tokenizer(folder, **fields):
    path = folder / "tokenizer.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize(("mode", "flag"), POOLED)
def test_each_pooling_in_both_spellings(encoder, mode, flag):
    for config in ({"pooling_mode": mode}, {f"pooling_mode_{flag}": True}):
        assert embedded(encoder({POOLING: config}), [TEXT])[0] == unit(POOLED[mode, flag])


def test_several_poolings_are_joined_in_their_order(encoder):
    flags = {f"pooling_mode_{flag}": True for _, flag in reversed(POOLED)}
    assert embedded(encoder({POOLING: flags}), [TEXT])[0] == unit(np.hstack([*POOLED.values()]))
    listed = flags | {"pooling_mode": ["lasttoken", "cls"]}
    assert embedded(encoder({POOLING: listed}), [TEXT])[0] == unit(np.hstack([SUPERB, IT]))


def test_the_modules_say_where_the_pooling_is(encoder):
    listed = modules(package="sentence_transformers.sentence_transformer.modules")
    listed[1]["path"] = "pool"
    folder = encoder({"modules.json": listed, "pool/config.json": {"pooling_mode": "cls"}})
    assert embedded(folder, [TEXT])[0] == unit(IT)


def test_a_bare_causal_model_takes_its_last_token(encoder):
    config = {"architectures": ["Qwen3ForCausalLM"]}
    folder = encoder({"modules.json": None, POOLING: None, "config.json": config})
    assert embedded(folder, [TEXT])[0] == unit(SUPERB)


@pytest.mark.parametrize(
    ("name", "activation"),
    [
        (None, math.tanh),
        ("linear.Identity", float),
        ("activation.ReLU", lambda x: max(x, 0)),
        ("activation.GELU", lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2),
        ("activation.Sigmoid", lambda x: 1 / (1 + math.exp(-x))),
    ],
)
def test_a_dense_module(encoder, name, activation):
    config = {"activation_function": f"torch.nn.modules.{name}"} if name else {}
    expected = np.array([*map(activation, WEIGHTS @ TOKENS.mean(axis=0) + BIAS)])
    assert embedded(encoder(WITH_DENSE | {DENSE: config}), [TEXT])[0] == unit(expected)


def test_modules_run_in_their_order_and_then_the_vector_is_cut(encoder):
    files = {"modules.json": modules("Normalize", "Dense"), PROMPTS: {"truncate_dim": 3}}
    files |= {"3_Dense/config.json": {}, "3_Dense/model.safetensors": safetensors()}
    expected = np.tanh(WEIGHTS @ IT / np.linalg.norm(IT) + BIAS)[:3]
    assert embedded(encoder(files), ["it"])[0] == unit(expected)


def test_only_a_default_prompt_comes_before_the_text(encoder):
    assert embedded(encoder({PROMPTS: PROMPTED}), ["it"])[0] == unit(THE + IT)
    no_default = PROMPTED | {"default_prompt_name": None}
    assert embedded(encoder({PROMPTS: no_default}), ["it"])[0] == unit(IT)


def test_a_prompt_may_be_left_out_of_the_pooling(encoder):
    pooling = {"pooling_mode": "weightedmean", "include_prompt": False}
    folder = encoder({PROMPTS: PROMPTED, POOLING: pooling})
    vectors = embedded(folder, ["it was", " "])
    assert vectors[0] == unit(2 * IT + 3 * WAS)
    assert not vectors[1].any()
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    change_tokenizer(
        folder,
        added_tokens=[{"id": 0, "content": "[UNK]", "special": True} | flags],
        post_processor={"type": "BertProcessing", "cls": ["[UNK]", 0], "sep": ["[UNK]", 0]},
    )
    assert embedded(folder, ["it was"])[0] == unit(3 * IT + 4 * WAS + 5 * UNKNOWN)


@pytest.mark.parametrize(
    "files",
    [
        {"tokenizer_config.json": {"model_max_length": 2}},
        {"tokenizer_config.json": {"model_max_length": 1e30}}
        | {"config.json": {"max_position_embeddings": 2}},
        {"tokenizer_config.json": {"model_max_length": 1}, TRANSFORMER: {"max_seq_length": 2}},
        {"sentence_roberta_config.json": {"max_seq_length": 2}},
    ],
)
def test_the_length_is_where_the_files_state_it(encoder, files):
    assert embedded(encoder(files), [TEXT])[0] == unit(IT + WAS)


@pytest.mark.parametrize("lowers", [False, True])
def test_lower_casing(encoder, lowers):
    change_tokenizer(folder := encoder({TRANSFORMER: {"do_lower_case": lowers}}), normalizer=None)
    assert embedded(folder, ["IT"])[0] == unit(IT if lowers else UNKNOWN)


def test_external_weights_are_read_and_belong_to_the_digest(encoder):
    path = (folder := encoder({})) / "onnx/model.onnx"
    options = {"location": "model.onnx_data", "size_threshold": 0}
    onnx.save(onnx.load(path), path, save_as_external_data=True, **options)
    assert embedded(folder, ["it"])[0] == unit(IT)
    digest, weights = encoders.source.digest_of(str(folder)), folder / "onnx/model.onnx_data"
    weights.write_bytes(word_vectors(seed=1).tobytes())
    with pytest.raises(InvalidInputError, match="other files than when the model was trained"):
        encoders.open(str(folder), digest)
    weights.unlink()
    with pytest.raises(InvalidInputError, match=r"lacks onnx/model\.onnx_data"):
        embedded(folder, ["it"])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({POOLING: {"pooling_mode": "median"}}, "pooling_mode 'median'"),
        ({POOLING: None}, "needs the file 1_Pooling/config.json"),
        ({POOLING: b"{"}, "1_Pooling/config.json is no JSON"),
        ({"modules.json": modules("LayerNorm")}, "lists Transformer, Pooling, LayerNorm"),
        ({"modules.json": modules(package="custom")}, "lists custom.Transformer"),
        ({"modules.json": [{}, {"path": "../other"}]}, "outside its folder"),
        (WITH_DENSE | {"2_Dense/model.safetensors": None}, "needs the file 2_Dense/model.safe"),
        (WITH_DENSE | {"2_Dense/model.safetensors": safetensors("BF16")}, "are BF16"),
        (WITH_DENSE | {DENSE: {"activation_function": "torch.nn.Mish"}}, "activation Mish"),
        (WITH_DENSE | {DENSE: {"use_residual": True}}, "sets use_residual"),
        ({PROMPTS: {"default_prompt_name": "task"}}, "lacks its default prompt 'task'"),
        ({PROMPTS: {"model_type": "SparseEncoder"}}, "sets model_type"),
        ({TRANSFORMER: {"modality_config": {"message": {}}}}, "sets modality_config"),
        ({"tokenizer_config.json": {"truncation_side": "left"}}, "sets truncation_side"),
    ],
)
def test_what_cannot_be_followed_is_refused_with_its_cause(encoder, files, cause):
    with pytest.raises(InvalidInputError, match=cause) as caught:
        embedded(encoder(files), [TEXT])
    assert caught.value.code == "encoder_unavailable"


def test_a_stored_model_keeps_following_the_files(encoder, tmp_path):
    model = trained(encoder(WITH_DENSE))
    save(model, tmp_path / "model")
    encoders.close()
    loaded = load(tmp_path / "model")
    assert loaded.preprocessor.width == len(BIAS)
    assert loaded.decision_values([TEXT]).item() == model.decision_values([TEXT]).item()


@pytest.mark.parametrize("later", ["Dense", "LayerNorm"])
def test_a_model_of_the_first_release_keeps_its_plain_mean(encoder, later):
    """That release hashed these files alone, and followed none of these settings."""
    files = {"modules.json": modules(later), POOLING: {"pooling_mode": "max"}, PROMPTS: PROMPTED}
    folder = encoder(WITH_DENSE | files)
    hashed = ("1_Pooling/config.json", "onnx/model.onnx", "tokenizer.json")
    hashes = {file: hashlib.sha256((folder / file).read_bytes()).hexdigest() for file in hashed}
    digest = hashlib.sha256(json.dumps(hashes).encode()).hexdigest()
    assert encoders.open(str(folder), digest).embed([TEXT], Monitor())[0] == unit(IT + WAS + SUPERB)
