"""Has `transformers` build, briefly train and save a tiny model of each family, and saves its logits on unseen text.

usage: train.py CONFIGS FOLDER

CONFIGS is the folder of stored logits, whose configs have all of their families' features on.
"""

import json
import os
import sys
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"

import torch
import transformers
from safetensors.torch import save_file

VOCABULARY, LENGTH, STEPS = 48, 32, 40
SIGLIP = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
QWEN_VISION = {"hidden_size": 16, "intermediate_size": 16, "depth": 1, "num_heads": 2, "out_hidden_size": 64}
QWEN_VL = {"head_dim": 16, "rope_parameters": {"rope_type": "default", "mrope_section": [3, 3, 2]}}
# The multimodal model's type, the config of its text and the changes to that, and its vision encoder's config.
MULTIMODAL = {
    "gemma3": ("gemma3_text", {}, SIGLIP),
    "mistral3": ("ministral3", {}, {**SIGLIP, "model_type": "pixtral", "head_dim": 8}),
    "qwen3_5": ("qwen3_5_text", {}, QWEN_VISION),
    "qwen3_vl": ("qwen3", {"model_type": "qwen3_vl_text", **QWEN_VL}, QWEN_VISION),
    "qwen3_vl_moe": ("qwen3_moe", {"model_type": "qwen3_vl_moe_text", **QWEN_VL}, QWEN_VISION),
}


def text(sequences):
    """Most tokens follow from the two before them, so a model gains by attending."""
    tokens = torch.randint(3, VOCABULARY, (sequences, LENGTH))
    for place in range(2, LENGTH):
        ruled = 3 + (tokens[:, place - 2] + tokens[:, place - 1] % 3) % (VOCABULARY - 3)
        tokens[:, place] = torch.where(torch.rand(sequences) < 0.8, ruled, tokens[:, place])
    return tokens


def train(model):
    # The library starts biases at zero and gains at one, and never trains a router's bias. That would hide mistakes.
    for name, weight in model.state_dict().items():
        if weight.ndim == 1 or name.endswith("bias"):
            weight.add_(torch.randn_like(weight), alpha=0.1)
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    for _ in range(STEPS):
        batch = text(8)
        logits = model(input_ids=batch, use_cache=False).logits
        torch.nn.functional.cross_entropy(logits[:, :-1].flatten(0, 1), batch[:, 1:].flatten()).backward()
        optimizer.step()
        optimizer.zero_grad()
    return model.eval()


def models(folder):
    configs = {
        file.stem: {**json.loads(file.read_text(encoding="utf-8"))["config"], "vocab_size": VOCABULARY}
        for file in sorted(folder.glob("*.json"))
    }
    # Only eager attention applies Gemma 2's soft cap.
    options = {"attn_implementation": "eager"}
    for name, config in configs.items():
        config = transformers.AutoConfig.for_model(**json.loads(json.dumps(config)))
        yield name, transformers.AutoModelForCausalLM.from_config(config, **options)
    for name, (inner, changes, vision) in MULTIMODAL.items():
        own = {key: value for key, value in configs[inner].items() if key != "rope_scaling" or not changes}
        config = transformers.AutoConfig.for_model(name, text_config={**own, **changes}, vision_config=vision)
        yield name, transformers.AutoModelForImageTextToText.from_config(config, **options)


def main(configs, root):
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    torch.set_num_threads(1)
    torch.manual_seed(1)
    unseen, logits = text(8), {}
    for name, model in models(configs):
        train(model).save_pretrained(root / name)
        with torch.no_grad():
            logits[name] = model(input_ids=unseen, use_cache=False).logits
    save_file(logits, root / "logits.safetensors")
    (root / "tokens.json").write_text(json.dumps(unseen.tolist()), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
