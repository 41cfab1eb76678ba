"""Convert a SmolLM2 model from safetensors to the GGUF that llama.cpp reads."""

import json
import re
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from agents.models.base import Json, ModelError

Kind = gguf.GGMLQuantizationType
ROWS_AT_ONCE = 1024
WIDE = 2048
"""Narrower models lose too much at four bits, and are quick enough at eight."""


def check(folder: Path, repo: str) -> None:
    """Refuse a model that we would convert wrongly, before its weights are downloaded."""
    config = _read(folder / "config.json")
    splitters = (_read(folder / "tokenizer.json").get("pre_tokenizer") or {}).get("pretokenizers")
    if (
        config.get("model_type") != "llama"
        or config.get("rope_scaling")
        or [one["type"] for one in splitters or ()] != ["Digits", "ByteLevel"]
    ):
        raise ModelError(
            f"{repo} is not a SmolLM2 model, the only kind that Threadshot converts. "
            "Set `file` to a GGUF of it, as owner/repo/file.gguf, or `base_url` to its server."
        )


def convert(folder: Path, target: Path) -> None:
    config = _read(folder / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    _describe(writer, config)
    _add_tokenizer(writer, config, _read(folder / "tokenizer.json"))

    with gguf.utility.SafetensorsLocal(folder / "model.safetensors") as found:
        tensors = dict(found)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    # Shapes come first, so that only one tensor need be in memory at a time.
    for name, tensor in tensors.items():
        if tensor.dtype != "BF16":
            raise ModelError(f"Only bfloat16 weights can be converted, not {tensor.dtype}.")
        kind = _kind(name, tensor.shape, config)
        size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind)))
        new_name = f"{names.get_name(name, try_suffixes=['.weight'])}"
        writer.add_tensor_info(new_name, tensor.shape, np.dtype(np.float32), size, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, tensor in track(tensors.items(), "Converting", console=Console(stderr=True)):
        rows = _rows(name, tensor.mmap_bytes().view("<u2").reshape(-1, tensor.shape[-1]), config)
        kind = _kind(name, tensor.shape, config)
        parts = (rows[at : at + ROWS_AT_ONCE] for at in range(0, len(rows), ROWS_AT_ONCE))
        # A bfloat16 is the upper half of a float32.
        floats = ((part.astype(np.uint32) << 16).view(np.float32) for part in parts)
        writer.write_tensor_data(np.concatenate([gguf.quantize(part, kind) for part in floats]))
    writer.close()


def _read(path: Path) -> Json:
    content: Json = json.loads(path.read_bytes()) if path.exists() else {}
    return content


def _kind(name: str, shape: tuple[int, ...], config: Json) -> Kind:
    if len(shape) == 1:
        return Kind.F32
    return Kind.Q4_0 if ".layers." in name and config["hidden_size"] >= WIDE else Kind.Q8_0


def _rows(name: str, rows: NDArray[np.uint16], config: Json) -> NDArray[np.uint16]:
    """llama.cpp rotates neighbouring pairs in each head, where transformers pairs its halves."""
    if not name.endswith(("q_proj.weight", "k_proj.weight")):
        return rows
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    return rows.reshape(-1, 2, half, rows.shape[-1]).swapaxes(1, 2).reshape(rows.shape)


def _describe(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, config: Json, tokenizer: Json) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    merges = tokenizer["model"]["merges"]
    control, normal = gguf.TokenType.CONTROL, gguf.TokenType.NORMAL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    # Its other special tokens, such as <filename>, are things that people type.
    writer.add_token_types([control if re.fullmatch(r"<\|\w+\|>", t) else normal for t in tokens])
    writer.add_token_merges([one if isinstance(one, str) else " ".join(one) for one in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
