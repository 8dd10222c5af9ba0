"""Writes what `tokenizers` and `transformers` give, for outside_test.cpp to compare with.

usage: oracle.py vocabulary NAME FOLDER      write FOLDER/tokenizer.json, unless it is there
       oracle.py texts OUT TEXT FOLDER...    ids of seeded awkward texts, and of the opening of the file TEXT
       oracle.py variants OUT FOLDER         the same, for other spellings of FOLDER's byte-fallback tokenizer
       oracle.py families OUT CASES          the ids of the texts in CASES, by the tokenizers there
       oracle.py chats OUT FOLDER...         texts and ids of conversations
       oracle.py snippets OUT CASES          what the templates in CASES render
Exit status 77 says that a package or a download is missing.
"""

import base64
import importlib.metadata
import json
import random
import shutil
import sys
from pathlib import Path

UNAVAILABLE = 77
HUB = {"gpt-2": "openai-community/gpt2", "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct"}
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
FRAGMENTS = [
    *" \t\n\r\v\f\0\x1c\x7f\x85\xa0\xad\u1680\u180e\u2003\u200b\u200d\u2028\u202f\u3000\ufeff\ufffd\U0010ffff",
    *"aZ_09'.,!<>|-▁ĠſßİǅÅ\u212b\u212a²½٣Ⅷ中あ한\u1100\u1161\u11a8\u0301\u0323\u0344\u0958\U0001d161ไ🦙\ufe0f",
    *["  ", "    ", "\r\n", "\n\n", " the", "Hello", "'s", "'LL", "n't", "1234567", "e\u0301", "<0x41>", "👩‍👩‍👧"],
]
CONVERSATIONS = [
    [("user", "Hi")],
    [("system", " Be brief.\n"), ("user", "\u3000 Ça va? {{ 1 }} 🦙\x1f ")],
    [("user", "1 + 1?"), ("assistant", "<think>\nEasy.\n</think>\n\n2"), ("user", "")],
    [("user", "a"), ("assistant", "<think>b</think>c")],
    [("user", "Weather?"), ("assistant", "Asking."), ("tool", 'It is "wet"\n\x01é'), ("tool", "5")],
    [("user", "a"), ("assistant", "b"), ("user", "<tool_response>c</tool_response>")],
]


def from_ranks(package, file, digits, specials):
    """A tokenizer from a tiktoken file, in which any two tokens that join to a third merge at its rank."""
    from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

    lines = Path(importlib.metadata.distribution(package).locate_file(file)).read_text().splitlines()
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = {byte: 256 + i for i, byte in enumerate(sorted(set(range(256)) - set(visible)))}
    ranks = {base64.b64decode(a).decode("latin-1").translate(hidden): int(b) for a, b in map(str.split, lines)}
    merges = [(t[:i], t[i:]) for t in ranks for i in range(1, len(t)) if t[:i] in ranks and t[i:] in ranks]
    merges.sort(key=lambda pair: (ranks[pair[0] + pair[1]], ranks[pair[0]], ranks[pair[1]]))
    tokenizer = Tokenizer(models.BPE(ranks, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(WORDS.replace("DIGITS", digits)), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(specials)
    return tokenizer


def llama_bpe():
    from tokenizers import processors

    names = ["begin_of_text", "end_of_text", "start_header_id", "end_header_id", "eot_id"]
    specials = [f"<|{name}|>" for name in names]
    tokenizer = from_ranks("llama-models", "llama_models/llama3/tokenizer.model", r"\p{N}{1,3}", specials)
    tokenizer.model.ignore_merges = True
    bos = processors.TemplateProcessing(single=f"{specials[0]} $A", special_tokens=[(specials[0], 128000)])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), bos])
    return tokenizer


def qwen2():
    from tokenizers import normalizers

    specials = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    tokenizer = from_ranks("dashscope", "dashscope/resources/qwen.tiktoken", r"\p{N}", specials)
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.add_tokens(["<think>", "</think>"])
    return tokenizer


def vocabulary(name, folder):
    target, draft = Path(folder, "tokenizer.json"), Path(folder, f"draft-{random.getrandbits(64)}")
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if name in HUB:
        from huggingface_hub import hf_hub_download

        try:
            shutil.copyfile(hf_hub_download(HUB[name], "tokenizer_config.json"), Path(folder, "tokenizer_config.json"))
            shutil.copyfile(hf_hub_download(HUB[name], "tokenizer.json"), draft)
        except OSError as error:
            raise ImportError(error) from error
    else:
        {"llama-bpe": llama_bpe, "qwen2": qwen2}[name]().save(str(draft))
    draft.replace(target)


def case(tokenizer, text):
    ids = tokenizer.encode(text).ids
    return {"text": text, "ids": ids, "decoded": tokenizer.decode(ids)}


def text_cases(folder, more_texts=()):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    fragments = FRAGMENTS + [token.content for token in tokenizer.get_added_tokens_decoder().values()] * 2
    chance = random.Random(1)
    texts = ["".join(chance.choices(fragments, k=chance.randrange(16))) for _ in range(1500)]
    return {"folder": str(folder), "cases": [case(tokenizer, text) for text in [*texts, *more_texts]]}


def texts(_out, book, *folders):
    return [text_cases(folder, [Path(book).read_text("utf-8")[:100_000]]) for folder in folders]


def variants(out, folder):
    base = json.loads(Path(folder, "tokenizer.json").read_text("utf-8"))
    model = base["model"]
    flags = ["single_word", "lstrip", "rstrip", "normalized"]
    for i in range(16):
        token = {"id": len(model["vocab"]) + i, "content": f"q{i}x", "special": False}
        base["added_tokens"].append(token | {flag: bool(i >> bit & 1) for bit, flag in enumerate(flags)})
    changes = [{}] + [{"model": model | {"byte_fallback": False, "fuse_unk": fuse}} for fuse in (False, True)]
    for scheme in ("always", "first", "never"):
        for split in (False, True):
            metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split}
            changes.append({"normalizer": None, "pre_tokenizer": metaspace})
    results = []
    for i, change in enumerate(changes):
        variant = Path(out).parent / f"variant-{i}"
        variant.mkdir()
        (variant / "tokenizer.json").write_text(json.dumps(base | change))
        results.append(text_cases(variant))
    return results


def families(_out, cases):
    from tokenizers import Tokenizer

    results = json.loads(Path(cases).read_text("utf-8"))
    for family in results.values():
        tokenizer = Tokenizer.from_str(json.dumps(family["tokenizer"]))
        family["cases"] = [case(tokenizer, each["text"]) for each in family["cases"]]
    return results


def chats(_out, *folders):
    from transformers import PreTrainedTokenizerFast

    results = []
    for folder in folders:
        tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
        cases = []
        for conversation in CONVERSATIONS:
            messages = [{"role": role, "content": content} for role, content in conversation]
            text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
            ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
            cases.append({"messages": messages, "text": text, "ids": ids})
        results.append({"folder": folder, "cases": cases})
    return results


def snippets(_out, cases):
    from transformers.utils.chat_template_utils import render_jinja_template

    messages = [{"role": "system", "content": " Be brief. "}, {"role": "user", "content": "Hé"}]
    return {
        template: render_jinja_template([messages], chat_template=template, add_generation_prompt=True)[0][0]
        for template in json.loads(Path(cases).read_text("utf-8"))
    }


def main(job, *arguments):
    if job == "vocabulary":
        vocabulary(*arguments)
    else:
        jobs = {"texts": texts, "variants": variants, "families": families, "chats": chats, "snippets": snippets}
        result = jobs[job](*arguments)
        Path(arguments[0]).write_text(json.dumps(result))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except ImportError as missing:
        print(missing, file=sys.stderr)
        sys.exit(UNAVAILABLE)
