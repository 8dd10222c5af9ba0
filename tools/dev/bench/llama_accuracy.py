"""Measures llama.cpp's quantised files against its float file, for tools/eval/table.py. Takes and prints JSON."""

import ctypes
import json
import logging
import sys
from collections.abc import Iterator
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray


def log_probabilities(file: str, windows: list[list[int]], threads: int) -> Iterator[NDArray[np.float32]]:
    """For each window, a row for each token that it predicts. The KV cache is llama.cpp's default, in 16-bit floats."""
    model = llama_cpp.llama_model_load_from_file(file.encode(), llama_cpp.llama_model_default_params())
    if not model:
        sys.exit(f"error: llama.cpp could not load {file}")
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = params.n_batch = params.n_ubatch = max(map(len, windows))
    params.n_threads = params.n_threads_batch = threads
    context = llama_cpp.llama_init_from_model(model, params)
    vocabulary = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))
    for window in windows:
        count = len(window) - 1
        batch = llama_cpp.llama_batch_get_one((ids := (ctypes.c_int32 * count)(*window[:-1])), len(ids))
        batch.logits = (ctypes.c_int8 * count)(*[1] * count)
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context), False)
        if llama_cpp.llama_decode(context, batch) != 0:
            sys.exit("error: llama.cpp could not decode")
        logits = np.ctypeslib.as_array(llama_cpp.llama_get_logits(context), (count, vocabulary))
        logits = logits - logits.max(axis=1, keepdims=True)
        yield logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    llama_cpp.llama_free(context)
    llama_cpp.llama_model_free(model)


def main() -> None:
    job = json.load(sys.stdin)
    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)
    llama_cpp.llama_backend_init()
    windows, threads = job["windows"], job["threads"]
    truths = list(log_probabilities(job["float"], windows, threads))
    scored = zip(truths, windows, strict=True)
    result: dict[str, Any] = {"surprise": [-float(truth[range(len(truth)), ids[1:]].mean()) for truth, ids in scored]}
    for file in job["files"]:
        pairs = zip(truths, log_probabilities(file, windows, threads), strict=True)
        result[file] = [float((np.exp(truth) * (truth - guess)).sum(axis=1).mean()) for truth, guess in pairs]
    print(json.dumps(result))


if __name__ == "__main__":
    main()
