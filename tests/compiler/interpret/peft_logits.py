"""Saves small checkpoints with LoRA adapters beside them, then the logits that `transformers` and `peft` give."""

import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers_logits import load, save_checkpoint, start

try:
    import peft
except ModuleNotFoundError:
    sys.exit(77)

TIED = {"tie_word_embeddings": True}
BIASES = {"attention_bias": True, "mlp_bias": True}
PATTERNS = {
    "rank_pattern": {"layers.1.self_attn.q_proj": 5, "q_proj": 2, "^model.layers.[02].mlp.(up|down)_proj": 7},
    "alpha_pattern": {"down_proj": 1.5, r"2\.self_attn\..*": 9, "proj": 100},
}
# The family, the changes to its config, and the adapter's config.
CASES = {
    "default-targets": ("mistral", {}, {}),
    "all-linear": ("qwen3", {"head_dim": 16, **TIED}, {"target_modules": "all-linear", "use_rslora": True}),
    "patterns": ("llama", {}, {"target_modules": "all-linear", **PATTERNS}),
    "regex": ("qwen2", {}, {"target_modules": r".*\.[01]\..*\.(k|o|gate)_proj", "exclude_modules": ["gate_proj"]}),
    "some-layers": ("llama", {}, {"layers_to_transform": [0, 2], "layers_pattern": "layers", "fan_in_fan_out": True}),
    "exact-name": ("llama", {}, {"target_modules": ["model.layers.2.mlp.up_proj", "k_proj"], "layers_to_transform": 0}),
    "all-biases": ("llama", BIASES, {"bias": "all"}),
    "own-biases": ("qwen2", {}, {"bias": "lora_only"}),
    "embeddings": ("llama", {}, {"target_modules": ["embed_tokens", "lm_head", "o_proj"]}),
    "saved-modules": ("llama", {}, {"modules_to_save": ["lm_head", "norm", "input_layernorm", "mlp"]}),
    "tied-embedding": ("llama", TIED, {"target_modules": ["embed_tokens"]}),
    "tied-head": ("llama", TIED, {"target_modules": ["lm_head"]}),
    "tied-saved-embedding": ("llama", TIED, {"modules_to_save": ["embed_tokens"]}),
    "tied-saved-head": ("llama", TIED, {"modules_to_save": ["lm_head"]}),
    "tied-resized": ("llama", TIED, {}),
    "tied-saved-both": ("qwen2", TIED, {"modules_to_save": ["embed_tokens", "lm_head"]}),
}


def main(root):
    tokens = start(root)
    logits = {}
    for name, (family, changes, lora) in CASES.items():
        save_checkpoint(root / name, family, torch.bfloat16, changes)
        model = peft.get_peft_model(
            load(root / name), peft.LoraConfig(r=3, lora_alpha=5, task_type="CAUSAL_LM", **lora)
        )
        for weight_name, weight in model.named_parameters():
            if "lora_" in weight_name:
                weight.normal_(0, 0.1)
            elif weight.requires_grad:
                weight.add_(torch.randn_like(weight), alpha=0.05)
        model.save_pretrained(root / name, save_embedding_layers="resized" in name or "auto")
        logits[name] = load(root / name)(tokens).logits
        torch.testing.assert_close(logits[name], model.eval()(tokens).logits)
    save_file(logits, root / "logits.safetensors")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
