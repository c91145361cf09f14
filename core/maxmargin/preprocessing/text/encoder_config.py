"""What an encoder's files say about the way from a text to its vector.

They are those that sentence-transformers writes. What we cannot follow raises a ValueError that
gives the cause, since a vector that is made in another way is wrong without any sign.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

Files: TypeAlias = Mapping[str, bytes]

MODULES, PROMPTS = "modules.json", "config_sentence_transformers.json"
TOKENIZER_CONFIG, MODEL_CONFIG = "tokenizer_config.json", "config.json"
USUAL_POOLING = "1_Pooling/config.json"
TRANSFORMER_CONFIGS = tuple(
    f"sentence_{family}_config.json"
    for family in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
)
CONFIGS = (MODULES, PROMPTS, TOKENIZER_CONFIG, MODEL_CONFIG, USUAL_POOLING, *TRANSFORMER_CONFIGS)
MODULE_CONFIG, MODULE_WEIGHTS = "config.json", "model.safetensors"  # in a module's folder

USUAL_MAX_TOKENS = 256
UNLIMITED = 10**9  # a tokenizer without a limit states a larger one
# Older files have a flag for each mode. Several modes are joined in this order.
POOLING_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
# Of each of these settings, we can follow only the one value.
PLAIN_TRANSFORMER = {
    "transformer_task": "feature-extraction",
    "module_output_name": "token_embeddings",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "processing_kwargs": {},
    "processor_kwargs": {},
    "tokenizer_args": {},
}
PLAIN_LAYER = {
    "module_input_name": "sentence_embedding",
    "module_output_name": "sentence_embedding",
    "use_residual": False,
}


class DenseConfig(NamedTuple):
    weights_file: str
    activation: str  # the name of its class in PyTorch


class EncoderConfig(NamedTuple):
    max_tokens: int = USUAL_MAX_TOKENS
    pooling: tuple[str, ...] = ("mean",)
    prompt: str = ""
    pools_prompt: bool = True
    lower_case: bool = False
    layers: tuple[DenseConfig | None, ...] = ()  # after pooling; None scales to length 1
    max_width: int | None = None


def read_basic_config(files: Files) -> EncoderConfig:
    """Reads two settings alone, as release 0.1.0 did for every model that it trained."""
    is_first = _object(files, USUAL_POOLING).get(POOLING_FLAGS["cls"])
    max_tokens = _object(files, TRANSFORMER_CONFIGS[0]).get("max_seq_length") or USUAL_MAX_TOKENS
    return EncoderConfig(max_tokens, ("cls" if is_first else "mean",))


def read_config(files: Files) -> EncoderConfig:
    source = next((file for file in TRANSFORMER_CONFIGS if file in files), "")
    transformer = _plain(files, source, PLAIN_TRANSFORMER)
    model = _plain(files, PROMPTS, {"model_type": "SentenceTransformer"})
    _plain(files, TOKENIZER_CONFIG, {"truncation_side": "right"})
    pooling, layers = _modules(files)
    name, prompts = model.get("default_prompt_name"), model.get("prompts") or {}
    if name is not None and name not in prompts:
        raise ValueError(f"{PROMPTS} lacks its default prompt {name!r}.")
    prompt = prompts.get(name) or ""
    return EncoderConfig(
        max_tokens=transformer.get("max_seq_length") or _token_limit(files),
        pooling=_pooling_modes(pooling),
        prompt=prompt,
        pools_prompt=not prompt or pooling.get("include_prompt", True),
        lower_case=bool(transformer.get("do_lower_case")),
        layers=tuple(layers),
        max_width=model.get("truncate_dim"),
    )


def module_files(files: Files) -> list[str]:
    """Returns the files that the modules after the first may have."""
    paths = [module["path"] for module in json.loads(files.get(MODULES, "[]"))[1:]]
    return [f"{path}/{file}" for path in paths for file in (MODULE_CONFIG, MODULE_WEIGHTS)]


def _modules(files: Files) -> tuple[dict[str, Any], list[DenseConfig | None]]:
    """Returns the settings of the pooling, and the layers after it."""
    if MODULES not in files:
        model = _object(files, MODEL_CONFIG)
        is_causal = (model.get("architectures") or [""])[0].endswith("ForCausalLM")
        default = "lasttoken" if is_causal and model.get("is_causal", True) else "mean"
        return _object(files, USUAL_POOLING) or {"pooling_mode": default}, []
    modules = json.loads(files[MODULES])
    kinds = [_class_name(module["type"], "sentence_transformers.") for module in modules]
    if kinds[:2] != ["Transformer", "Pooling"] or set(kinds[2:]) - {"Dense", "Normalize"}:
        raise ValueError(
            f"{MODULES} lists {', '.join(kinds)}, but only Transformer, Pooling, and then any "
            "Dense and Normalize, are supported."
        )
    if modules[0]["path"]:
        raise ValueError(f"{MODULES} puts the Transformer in a subfolder, and not at the top.")
    pooling = _object(files, _required(files, f"{modules[1]['path']}/{MODULE_CONFIG}"))
    pairs = zip(kinds[2:], modules[2:], strict=True)
    layers = [_layer(files, kind, module["path"]) for kind, module in pairs]
    while layers and layers[-1] is None:  # every vector is scaled to length 1 in the end
        layers.pop()
    return pooling, layers


def _layer(files: Files, kind: str, path: str) -> DenseConfig | None:
    config = _plain(files, source := f"{path}/{MODULE_CONFIG}", PLAIN_LAYER)
    if kind == "Normalize":
        return None
    _required(files, source)
    activation = _class_name(config.get("activation_function", "torch.nn.Tanh"), "torch.nn.")
    return DenseConfig(_required(files, f"{path}/{MODULE_WEIGHTS}"), activation)


def _pooling_modes(pooling: dict[str, Any]) -> tuple[str, ...]:
    flagged = [mode for mode, flag in POOLING_FLAGS.items() if pooling.get(flag)]
    given = pooling.get("pooling_mode", flagged or "mean")
    modes = (given,) if isinstance(given, str) else tuple(given)
    if not modes or set(modes) - POOLING_FLAGS.keys():
        raise ValueError(f"its pooling_mode {given!r} is none of {', '.join(POOLING_FLAGS)}.")
    return modes


def _token_limit(files: Files) -> int:
    """Without a list of modules, the limits are the architecture's, and not the training's."""
    limits = [
        _object(files, TOKENIZER_CONFIG).get("model_max_length"),
        _object(files, MODEL_CONFIG).get("max_position_embeddings"),
        None if MODULES in files else USUAL_MAX_TOKENS,
    ]
    real = [int(limit) for limit in limits if limit and 0 < limit < UNLIMITED]
    return min(real, default=USUAL_MAX_TOKENS)


def _class_name(full_name: str, package: str) -> str:
    """Another package's class keeps its full name, so that it is not taken for a known one."""
    return full_name.rpartition(".")[2] if full_name.startswith(package) else full_name


def _required(files: Files, file: str) -> str:
    if file not in files:
        raise ValueError(f"{MODULES} needs the file {file}, which it lacks.")
    return file


def _plain(files: Files, file: str, plain: Mapping[str, object]) -> dict[str, Any]:
    config = _object(files, file)
    for key, value in plain.items():
        if config.get(key) not in (None, value):
            raise ValueError(f"{file} sets {key} to {config[key]!r}, which is not supported.")
    return config


def _object(files: Files, file: str) -> dict[str, Any]:
    try:
        return dict(json.loads(files.get(file, "{}")))
    except (ValueError, TypeError):
        raise ValueError(f"{file} is no JSON object.") from None
