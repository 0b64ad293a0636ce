# /// script
# dependencies = [
#     "gguf==0.19.0", "huggingface-hub==2.8.0", "ml-dtypes==0.7.0", "safetensors==0.8.0",
# ]
# ///
"""Downloads SmolLM2, which is published as safetensors, and saves it as GGUF for llama.cpp."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (teaches numpy the bfloat16 that the weights are in)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def describe(writer: gguf.GGUFWriter, config: dict) -> None:
    for key, add in {
        "num_hidden_layers": writer.add_block_count,
        "max_position_embeddings": writer.add_context_length,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "rope_theta": writer.add_rope_freq_base,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
    }.items():
        add(config[key])


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> None:
    vocabulary = gguf.BpeVocab(folder)
    tokens = [token for token, _, _ in vocabulary.all_tokens()]
    added = json.loads((folder / "tokenizer.json").read_text())["added_tokens"]
    types = [gguf.TokenType.NORMAL] * len(tokens)
    for token in added:
        types[token["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model(vocabulary.tokenizer_model)
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def interleaved(weights: np.ndarray, head_size: int) -> np.ndarray:
    """llama.cpp rotates neighbouring rows of a head, where the original pairs its two halves."""
    head, place = np.divmod(np.arange(len(weights)), head_size)
    return weights[head * head_size + place // 2 + place % 2 * (head_size // 2)]


def convert(target: Path) -> None:
    folder = Path(snapshot_download(MODEL, allow_patterns=FILES))
    config = json.loads((folder / "config.json").read_text())
    draft = target.with_suffix(".part")
    writer = gguf.GGUFWriter(draft, "llama")
    describe(writer, config)
    add_vocabulary(writer, folder)
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in load_file(folder / "model.safetensors").items():
        layer = names[name.removesuffix(".weight")]
        if layer.endswith(("attn_q", "attn_k")):
            weights = interleaved(weights, config["hidden_size"] // config["num_attention_heads"])
        writer.add_tensor(f"{layer}.weight", weights.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(target)


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
