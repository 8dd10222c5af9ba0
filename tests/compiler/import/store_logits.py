"""Fills in files of logits/ with what `transformers` gives on Hardwire's seeded weights.

usage: store_logits.py HARDWIRE_BENCH FILE...

A new file needs only {"config": {...}}. Keep its vocabulary small, since every logit is stored.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"

import torch
import transformers

TOKENS = 16


def store(bench, file):
    config = json.loads(file.read_text(encoding="utf-8"))["config"]
    tokens = [(7 * position * position + 3 * position + 1) % config["vocab_size"] for position in range(TOKENS)]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([bench, "checkpoint", folder, json.dumps(config)], check=True)
        # Only eager attention applies Gemma 2's soft cap.
        model, loading = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
        )
        if any(loading.values()):
            sys.exit(f"{file}: transformers expects other tensors than Hardwire lists: {loading}")
        logits = model(torch.tensor([tokens])).logits[0].tolist()
    rows = ",\n".join("  " + json.dumps([round(logit, 5) for logit in row], separators=(",", ":")) for row in logits)
    fields = {"config": config, "transformers": transformers.__version__, "tokens": tokens}
    header = "".join(f' "{key}": {json.dumps(value)},\n' for key, value in fields.items())
    file.write_text(f'{{\n{header} "logits": [\n{rows}\n ]\n}}\n', encoding="utf-8")


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    for name in sys.argv[2:]:
        store(sys.argv[1], Path(name))
