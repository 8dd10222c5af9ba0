"""Writes a GGUF file of each newer family as llama.cpp's converter lays it out, and the logits of its original.

usage: write_gguf_families.py stored FOLDER    the small files of fixtures/
       write_gguf_families.py larger FOLDER    wider ones from another seed, each beside its original
"""

import json
import math
import sys
from pathlib import Path

import gguf
import numpy as np
from write_gguf import Type, add_small_vocabulary, finish

YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32, "rope_theta": 50.0}
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
GEMMA = {"head_dim": 16, "query_pre_attn_scalar": 16, "sliding_window": 5, "final_logit_softcapping": 4.0}
GROUPED = {"n_routed_experts": 4, "num_experts_per_tok": 2, "n_group": 2, "topk_group": 1, "n_shared_experts": 1}
GROUPED |= {"first_k_dense_replace": 1, "num_hidden_layers": 2, "routed_scaling_factor": 1.5}
GROUPED |= {"moe_intermediate_size": 32}
LATENT = {"kv_lora_rank": 32, "qk_rope_head_dim": 4, "qk_nope_head_dim": 6, "v_head_dim": 8, "num_key_value_heads": 4}
LATENT |= {"rope_parameters": YARN | {"mscale": 0.7, "mscale_all_dim": 0.7}}
LONGROPE = {"rope_type": "longrope", "rope_theta": 50.0, "partial_rotary_factor": 0.5}
LOCAL_AND_GLOBAL = {
    "sliding_attention": {"rope_type": "default", "rope_theta": 20.0},
    "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 50.0},
}
MULTIPLIERS = {"embedding_multiplier": 3.0, "residual_multiplier": 0.4, "attention_multiplier": 0.2}
FAMILIES = {  # For each model_type: the architecture, and the config beyond the sizes.
    "gemma2": ("gemma2", GEMMA | {"num_hidden_layers": 2, "attn_logit_softcapping": 2.0}),
    "gemma3_text": ("gemma3", GEMMA | {"num_hidden_layers": 6, "rope_parameters": LOCAL_AND_GLOBAL}),
    "phi3": ("phi3", {"sliding_window": 7, "original_max_position_embeddings": 32}),
    "olmo2": ("olmo2", {}),
    "qwen3_moe": ("qwen3moe", EXPERTS | {"moe_intermediate_size": 32, "norm_topk_prob": True, "head_dim": 16}),
    "granitemoe": ("granitemoe", EXPERTS | MULTIPLIERS | {"logits_scaling": 2.0, "tie_word_embeddings": True}),
    "mixtral": ("llama", EXPERTS),
    "gpt_oss": (
        "gpt-oss",
        EXPERTS
        | {"num_hidden_layers": 2, "head_dim": 8, "sliding_window": 5, "rope_parameters": YARN | {"truncate": False}},
    ),
    "glm4_moe": ("glm4moe", GROUPED | {"head_dim": 16, "use_qk_norm": True, "attention_bias": True}),
    "deepseek_v2": ("deepseek2", GROUPED | LATENT | {"q_lora_rank": None, "topk_method": "group_limited_greedy"}),
    "deepseek_v3": ("deepseek2", GROUPED | LATENT | {"q_lora_rank": 32}),
}
PLAIN_KEYS = {  # The writer's method for each key of the config that is written as it is, if it is set.
    "hidden_size": "embedding_length",
    "intermediate_size": "feed_forward_length",
    "max_position_embeddings": "context_length",
    "num_attention_heads": "head_count",
    "rms_norm_eps": "layer_norm_rms_eps",
    "sliding_window": "sliding_window",
    "attn_logit_softcapping": "attn_logit_softcapping",
    "final_logit_softcapping": "final_logit_softcapping",
    "embedding_multiplier": "embedding_scale",
    "residual_multiplier": "residual_scale",
    "attention_multiplier": "attention_scale",
    "logits_scaling": "logit_scale",
    "num_experts_per_tok": "expert_used_count",
    "moe_intermediate_size": "expert_feed_forward_length",
    "n_group": "expert_group_count",
    "topk_group": "expert_group_used_count",
    "n_shared_experts": "expert_shared_count",
    "first_k_dense_replace": "leading_dense_block_count",
    "routed_scaling_factor": "expert_weights_scale",
    "q_lora_rank": "q_lora_rank",
    "kv_lora_rank": "kv_lora_rank",
}


def add_harmony_vocabulary(writer):
    tokens = ["<|return|>", "<|call|>", "<|end|>", "a", "b", "12", "ab", "123", *"123"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-4o")
    writer.add_token_list(tokens)
    writer.add_token_types([3] * 3 + [1] * 8)
    writer.add_token_merges(["1 2", "a b", "12 3"])
    writer.add_eos_token_id(0)
    return len(tokens)


def add_rope(writer, config):
    rope = config.rope_parameters.get("full_attention", config.rope_parameters)
    if config.model_type != "gemma2":
        writer.add_rope_freq_base(rope["rope_theta"])
    if config.model_type == "gemma3_text":
        writer.add_rope_freq_base_swa(config.rope_parameters["sliding_attention"]["rope_theta"])
    if rope["rope_type"] in ("linear", "yarn"):
        writer.add_rope_scaling_type(gguf.RopeScalingType(rope["rope_type"]))
        writer.add_rope_scaling_factor(rope["factor"])
    if trained := rope.get("original_max_position_embeddings"):
        writer.add_rope_scaling_orig_ctx_len(trained)
    if "mscale_all_dim" in rope:
        writer.add_rope_scaling_yarn_log_mul(rope["mscale_all_dim"] / 10)
    if rope["rope_type"] == "longrope":
        writer.add_rope_scaling_attn_factors(math.sqrt(1 + math.log(config.max_position_embeddings / trained, trained)))
        for length in ("long", "short"):
            writer.add_tensor(f"rope_factors_{length}.weight", np.float32(rope[f"{length}_factor"]))


def add_keys(writer, config, head_dim):
    family = config.model_type
    if experts := getattr(config, "n_routed_experts", None) or getattr(config, "num_local_experts", None):
        writer.add_expert_count(experts)
    for key, method in PLAIN_KEYS.items():
        if value := getattr(config, key, None):
            getattr(writer, "add_" + method)(value)
    writer.add_block_count(config.num_hidden_layers + (family == "glm4_moe"))
    writer.add_head_count_kv(1 if "deepseek" in family else config.num_key_value_heads)
    if "deepseek" in family:
        writer.add_key_length(config.kv_lora_rank + config.qk_rope_head_dim)
        writer.add_value_length(config.kv_lora_rank)
        writer.add_key_length_mla(config.qk_nope_head_dim + config.qk_rope_head_dim)
        writer.add_value_length_mla(config.v_head_dim)
        writer.add_rope_dimension_count(config.qk_rope_head_dim)
    elif "head_dim" in FAMILIES[family][1]:
        writer.add_key_length(head_dim)
        writer.add_value_length(head_dim)
    if family in ("phi3", "glm4_moe"):
        writer.add_rope_dimension_count(head_dim // 2)
    if family in ("glm4_moe", "deepseek_v3"):
        writer.add_expert_weights_norm(config.norm_topk_prob)
    if family == "glm4_moe":
        writer.add_expert_gating_func(gguf.ExpertGatingFuncType.SIGMOID)
        writer.add_nextn_predict_layers(1)
        writer.add_tensor(f"blk.{config.num_hidden_layers}.nextn.enorm.weight", np.ones(4, np.float32))
    if family == "gpt_oss":
        writer.add_expert_feed_forward_length(config.intermediate_size)
    add_rope(writer, config)


def converted(config, head_dim, name, values):
    """What the converter makes of one tensor: a dict from names that `gguf` can map, to their values."""
    family, (module, _, last) = config.model_type, name.rpartition(".")
    if "gemma" in family and name.endswith("norm.weight"):
        return {name: values + 1}
    if family in ("mixtral", "granitemoe") and module.endswith(("q_proj", "k_proj")):
        halves = np.arange(len(values)).reshape(-1, 2, head_dim // 2)
        return {name: values[halves.transpose(0, 2, 1).ravel()]}
    if module.endswith("kv_b_proj"):
        heads = values.reshape(config.num_attention_heads, -1, config.kv_lora_rank)
        keys, rest = np.split(heads, [config.qk_nope_head_dim], axis=1)
        return {name.replace("kv_b", "k_b"): keys.swapaxes(1, 2), name.replace("kv_b", "v_b"): rest}
    if module.endswith("experts"):
        ending = "bias" if last.endswith("_bias") else "weight"
        stem = module.replace("block_sparse_moe", "mlp")
        if family == "gpt_oss" and ending == "weight":
            values = values.swapaxes(1, 2)
        if last.startswith("down"):
            return {f"{stem}.down_proj.{ending}": values}
        gate, up = (values[:, ::2], values[:, 1::2]) if family == "gpt_oss" else np.split(values, 2, axis=1)
        return {f"{stem}.gate_proj.{ending}": gate, f"{stem}.up_proj.{ending}": up}
    name = name.replace("sinks", "sinks.weight").replace("correction_bias", "correction.bias")
    return {name.replace("block_sparse_moe.router", "mlp.gate"): values}


def write_family(folder, family, random, width):
    """Matrices are drawn on MXFP4's grid, so that the file holds them exactly along any axis."""
    import torch
    import transformers

    architecture, options = FAMILIES[family]
    writer = gguf.GGUFWriter(folder / f"{family}.gguf", architecture)
    vocabulary = add_harmony_vocabulary(writer) if family == "gpt_oss" else add_small_vocabulary(writer, "spm")
    sizes = {"vocab_size": vocabulary, "hidden_size": width, "intermediate_size": 32, "num_hidden_layers": 1}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 128}
    sizes |= {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": None}
    head_dim = options.get("head_dim", width // 4)
    if family == "phi3":
        short = [1 + pair / 2 for pair in range(head_dim // 4)]
        sizes["rope_parameters"] = LONGROPE | {"short_factor": short, "long_factor": [2 * x for x in short]}
    config = transformers.AutoConfig.for_model(family, **sizes | options)
    add_keys(writer, config, head_dim)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").requires_grad_(False)
    arch = next(key for key, name in gguf.MODEL_ARCH_NAMES.items() if name == architecture)
    names = gguf.get_tensor_name_map(arch, config.num_hidden_layers)
    for name, tensor in model.state_dict().items():
        if name == "lm_head.weight" and config.tie_word_embeddings:
            continue
        is_matrix = tensor.ndim > 1 and not name.endswith("bias")
        values = random.choice([0, 1, 2, 3, 4, 6, 8, 12], tensor.shape) * random.choice([-1, 1], tensor.shape) / 32
        values = np.float32(values if is_matrix else values + ("norm" in name and "gemma" not in family))
        tensor.copy_(torch.tensor(values))
        for part, stored in converted(config, head_dim, name, values).items():
            kind = Type.MXFP4 if is_matrix and stored.shape[-1] % 32 == 0 else Type.F32
            blocks = gguf.quantize(np.ascontiguousarray(stored), kind)
            writer.add_tensor(names.get_name(part, (".weight", ".bias")), blocks, raw_dtype=kind)
    finish(writer)
    tokens = random.integers(0, vocabulary, 12).tolist()
    logits = model(torch.tensor([tokens])).logits[0, -1].tolist()
    return model, {"file": f"{family}.gguf", "tokens": tokens, "logits": [round(x, 5) for x in logits]}


def main(kind, output):
    folder, is_stored = Path(output), kind == "stored"
    random = np.random.default_rng(1 if is_stored else 2)
    cases = []
    for family in FAMILIES:
        model, case = write_family(folder, family, random, 32 if is_stored else 96)
        cases.append(case)
        if not is_stored:
            model.save_pretrained(folder / family, save_original_format=False)
            cases.append(case | {"file": family})
    lines = ",\n".join(json.dumps(case) for case in cases)
    (folder / "families.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
