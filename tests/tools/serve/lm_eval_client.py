"""Has lm-eval score a text through `hardwire serve`, and holds its total to that of `hardwire eval`.

usage: lm_eval_client.py HARDWIRE CHIP MODEL
The model's tokenizer adds no BOS, so `eval` predicts all but the text's first token. So does lm-eval, which scores
each later part of the text with all before it as the context.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from serving import serving

HARDWIRE, CHIP, MODEL = sys.argv[1:]
PARTS = [
    "The",
    " weights of a hardwired chip are set by one mask, so a new model needs a new mask and nothing else.",
    " A café in 東京 sells tea 🍵 for ¥450.",
    " When the cache is full, a request gives up its pages, waits for its turn, and then goes on.",
]


def by_eval(folder, text):
    (folder / "text").write_text(text, encoding="utf-8")
    words = [HARDWIRE, "eval", CHIP, "--reference", MODEL, "--text", folder / "text", "--json"]
    accuracy = json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)["accuracy"]
    return -accuracy["tokens"] * math.log(accuracy["perplexity"])


def by_lm_eval(folder, url):
    rows = [{"before": "".join(PARTS[:i]), "part": PARTS[i]} for i in range(1, len(PARTS))]
    (folder / "texts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    task = {
        "task": "texts",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(folder / "texts.jsonl")}},
        "test_split": "test",
        "output_type": "loglikelihood",
        "doc_to_text": "before",
        "doc_to_target": "part",
        "metric_list": [{"metric": "acc"}],
    }
    (folder / "texts.yaml").write_text(json.dumps(task))
    words = [sys.executable, "-m", "lm_eval", "--model", "local-completions", "--tasks", folder / "texts.yaml"]
    words += ["--model_args", f"base_url={url}/completions,model={MODEL}", "--batch_size", "2"]
    words += ["--log_samples", "--output_path", folder / "results"]
    variables = {
        "OPENAI_API_KEY": "key",
        "HF_HUB_OFFLINE": "1",  # Compiling the chip has cached the tokenizer.
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_DATASETS_CACHE": str(folder / "cache"),
        "no_proxy": "127.0.0.1",
    }
    subprocess.run(words, check=True, env=os.environ | variables, stdout=sys.stderr, cwd=folder)
    (samples,) = (folder / "results").rglob("samples_*.jsonl")
    return sum(float(json.loads(line)["filtered_resps"][0][0]) for line in samples.read_text().splitlines())


with tempfile.TemporaryDirectory() as scratch, serving(HARDWIRE, CHIP, "key") as (address, _):
    served = by_lm_eval(Path(scratch), address)
    expected = by_eval(Path(scratch), "".join(PARTS))
print(f"log-likelihood: {served:.9f} from lm-eval, {expected:.9f} from eval")
assert math.isclose(served, expected, rel_tol=1e-9)
