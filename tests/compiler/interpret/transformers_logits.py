"""Saves small seeded checkpoints in a folder, then the logits that `transformers` gives for every checkpoint there."""

import os
import sys
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"

import torch
import transformers
from safetensors.torch import load_file, save_file

SIZES = {
    "num_hidden_layers": 3,
    "hidden_size": 48,
    "intermediate_size": 100,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "vocab_size": 260,
    "max_position_embeddings": 512,
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
WINDOW = {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128}
CASES = {
    "yarn": ("qwen2", torch.float32, {"rope_parameters": YARN}),
    "yarn-norms": ("qwen3", torch.float32, {"head_dim": 16, "rope_parameters": {**YARN, "attention_factor": 1.3}}),
    "yarn-mscale": (
        "llama",
        torch.float32,
        {
            "head_dim": 32,
            "rope_parameters": {**YARN, "mscale": 2.0, "mscale_all_dim": 0.5, "truncate": False, "beta_fast": 8.0},
        },
    ),
    "mistral-switch": ("mistral", torch.float32, {"sliding_window": 20, "use_sliding_window": False}),
    "llama2": ("llama", torch.float16, {"num_key_value_heads": 6}),
    "llama3-untied": ("llama", torch.bfloat16, {"rope_parameters": LLAMA3_ROPE, "head_dim": 32}),
    "llama3-tied": ("llama", torch.float32, {"rope_parameters": LLAMA3_ROPE, "tie_word_embeddings": True}),
    "llama-linear": ("llama", torch.float32, {"rope_parameters": {"rope_type": "linear", "factor": 4.0}}),
    "llama-biases": ("llama", torch.float32, {"attention_bias": True, "mlp_bias": True, "rms_norm_eps": 0.01}),
    "mistral-window": ("mistral", torch.bfloat16, {"sliding_window": 20, "head_dim": 12}),
    "qwen2": ("qwen2", torch.bfloat16, {"tie_word_embeddings": True}),
    "qwen2-window": ("qwen2", torch.float32, WINDOW),
    "qwen3": ("qwen3", torch.bfloat16, {"head_dim": 16}),
    "qwen3-biases": ("qwen3", torch.float32, {"head_dim": 16, "attention_bias": True, **WINDOW}),
}


def save_checkpoint(folder, family, dtype, changes):
    config = transformers.AutoConfig.for_model(family, **{**SIZES, **changes})
    model = transformers.AutoModelForCausalLM.from_config(config)
    # The library's own start has zero biases, unit gains and flat attention, which would hide mistakes.
    for name, weight in model.named_parameters():
        spread = 1.3 / weight.shape[1] ** 0.5 if weight.ndim == 2 else 0.3
        weight.normal_(1 if "norm" in name else 0, spread)
    model.to(dtype).save_pretrained(folder, max_shard_size="150KB")


def load(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def start(root):
    """Makes the run quiet and repeatable, and gives the test's tokens."""
    transformers.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    torch.manual_seed(1)
    return load_file(root / "input.safetensors")["tokens"].long()


def main(root):
    tokens = start(root)
    for name, case in CASES.items():
        save_checkpoint(root / name, *case)
    load(root / "qwen2").model.save_pretrained(root / "base-model")
    logits = {}
    for config in root.glob("*/config.json"):
        logits[config.parent.name] = load(config.parent)(tokens).logits
    save_file(logits, root / "logits.safetensors")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
