"""Trains a LoRA adapter with peft on made-up reports, writes unseen ones, and prints their perplexity under it."""

import json
import random
import sys
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM

PLACES = ["north", "south", "river", "hill", "town", "sea", "forest", "bridge"]
SKIES = ["rain", "snow", "wind", "sun", "fog", "ice"]
DAYS = ["today", "tonight", "at noon", "all week", "soon"]


def report(draw, lines):
    return " ".join(
        f"Weather for the {draw.choice(PLACES)}: {draw.choice(SKIES)} {draw.choice(DAYS)}, then {draw.choice(SKIES)}."
        for _ in range(lines)
    )


def main(model_folder, adapter_folder, text_file):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    draw = random.Random(0)
    tokenizer = Tokenizer.from_file(str(Path(model_folder) / "tokenizer.json"))
    base = AutoModelForCausalLM.from_pretrained(model_folder, dtype=torch.float32)
    model = get_peft_model(base, LoraConfig(r=8, lora_alpha=16, target_modules="all-linear", task_type="CAUSAL_LM"))
    optimizer = torch.optim.AdamW((p for p in model.parameters() if p.requires_grad), lr=2e-3)
    for _ in range(60):
        batch = torch.tensor([tokenizer.encode(report(draw, 20)).ids[:256] for _ in range(4)])
        model(input_ids=batch, labels=batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(adapter_folder)

    unseen = report(draw, 14)
    Path(text_file).write_text(unseen)
    ids = torch.tensor([tokenizer.encode(unseen).ids])
    assert ids.shape[1] <= 512, "eval would cut the text into windows"
    with torch.no_grad():
        print(json.dumps({"perplexity": model.eval()(input_ids=ids, labels=ids).loss.exp().item()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
