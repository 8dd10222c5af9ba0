"""Times llama.cpp on a model of random weights, for host_speed.py. Each line on standard input asks for one round."""

import ctypes
import functools
import json
import logging
import sys
import time
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np


@functools.cache
def random_blocks(rows: int, columns: int, kind: str) -> Any:
    block_weights, block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[kind]]
    blocks = np.random.default_rng(0).integers(0, 256, (rows, columns // block_weights, block_bytes), np.uint8)
    scale = {"Q4_0": slice(0, 2), "Q6_K": slice(-2, None)}[kind]
    blocks[:, :, scale] = np.array([0.001], np.float16).view(np.uint8)
    return blocks.reshape(rows, -1)


def write_model(path: Path, config: Any, head_kind: str) -> None:
    width, ffn_width, vocabulary = config["hidden_size"], config["intermediate_size"], config["vocab_size"]
    kv_width = width // config["num_attention_heads"] * config["num_key_value_heads"]
    draft = path.with_suffix(".draft")
    writer = gguf.GGUFWriter(draft, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(vocabulary)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(ffn_width)
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    def matrix(name: str, rows: int, columns: int, kind: str = "Q4_0") -> None:
        blocks = random_blocks(rows, columns, kind)
        writer.add_tensor(f"{name}.weight", blocks, raw_dtype=gguf.GGMLQuantizationType[kind])

    def gain(name: str) -> None:
        writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))

    matrix("token_embd", vocabulary, width)
    for layer in range(config["num_hidden_layers"]):
        gain(f"blk.{layer}.attn_norm")
        gain(f"blk.{layer}.ffn_norm")
        for name, rows in [("attn_q", width), ("attn_k", kv_width), ("attn_v", kv_width), ("attn_output", width)]:
            matrix(f"blk.{layer}.{name}", rows, width)
        matrix(f"blk.{layer}.ffn_gate", ffn_width, width)
        matrix(f"blk.{layer}.ffn_up", ffn_width, width)
        matrix(f"blk.{layer}.ffn_down", width, ffn_width)
    gain("output_norm")
    matrix("output", vocabulary, width, head_kind)  # Even a tied head: a chip holds its own too.
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    random_blocks.cache_clear()
    draft.rename(path)


def feed(context: Any, tokens: range) -> None:
    ids = (ctypes.c_int32 * len(tokens))(*tokens)
    if llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(ids, len(ids))) != 0:
        sys.exit("error: llama.cpp could not decode")
    if not np.isfinite(llama_cpp.llama_get_logits_ith(context, -1)[0]):  # This also waits for the result.
        sys.exit("error: llama.cpp's logits are not finite")


def generate(context: Any, prompt_tokens: int, reply_tokens: int) -> dict[str, float]:
    llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context), False)
    start, start_cpu = time.perf_counter(), time.process_time()
    feed(context, range(prompt_tokens))
    first = time.perf_counter()
    for token in range(reply_tokens - 1):
        feed(context, range(token, token + 1))
    return {
        "prefill": prompt_tokens / (first - start),
        "decode": (reply_tokens - 1) / (time.perf_counter() - first),
        "cpu_s": time.process_time() - start_cpu,
    }


def main() -> None:
    job = json.loads(sys.argv[1])
    path = Path(job["file"])
    if not path.exists():
        write_model(path, job["config"], job["head"])
    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)
    llama_cpp.llama_backend_init()
    model = llama_cpp.llama_model_load_from_file(bytes(path), llama_cpp.llama_model_default_params())
    if not model:
        sys.exit(f"error: llama.cpp could not load {path}")
    contexts = []
    for flash_attention in (llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED, llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED):
        params = llama_cpp.llama_context_default_params()
        params.n_ctx = job["prompt_tokens"] + job["reply_tokens"]
        params.n_threads = params.n_threads_batch = job["threads"]
        params.flash_attn_type = flash_attention
        contexts.append(llama_cpp.llama_init_from_model(model, params))
        generate(contexts[-1], 8, 2)  # Warms up.
    for _ in sys.stdin:
        samples = [generate(context, job["prompt_tokens"], job["reply_tokens"]) for context in contexts]
        print(json.dumps(samples), flush=True)


if __name__ == "__main__":
    main()
