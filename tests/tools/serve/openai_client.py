"""Starts `hardwire serve` on a free loopback port, and uses it through the official client.

usage: openai_client.py HARDWIRE CHIP crowd|languages|unlimited
Replies are held to those of `hardwire run`.
"""

import json
import re
import statistics
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
from serving import serving

HARDWIRE, CHIP, CASE = sys.argv[1:]
warnings.simplefilter("ignore", DeprecationWarning)  # The client deprecates text completions.


def run(prompt, max_tokens, *options):
    words = [HARDWIRE, "run", CHIP, "--json", "--prompt", prompt, "--max-tokens", str(max_tokens), *options]
    return json.loads(subprocess.run(words, check=True, capture_output=True).stdout)


def chat(client, prompt, **options):
    return client.chat.completions.create(model="any", messages=[{"role": "user", "content": prompt}], **options)


def joined(stream):
    return "".join(chunk.choices[0].delta.content or "" for chunk in stream if chunk.choices)


def refusal(kind, call):
    try:
        call()
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


def languages(client, _server):
    prompt = " 世界🌍" * 6
    for limit in (12, 13, 14):  # Some of these cut a character.
        expected = run(prompt, limit)["output"]["text"]
        assert "世界" in expected and "🌍" in expected, expected
        query = {"model": "any", "prompt": prompt, "max_tokens": limit, "temperature": 0}
        assert client.completions.create(**query).choices[0].text == expected
        assert "".join(chunk.choices[0].text for chunk in client.completions.create(**query, stream=True)) == expected
    assert client.completions.create(**query, stop="界🌍").choices[0].text == expected.split("界🌍")[0]

    question = "Repeat this: 你好 🌍"
    expected = run(question, 24, "--chat")
    reply = chat(client, question, max_completion_tokens=24, temperature=0)
    assert reply.choices[0].message.content == expected["output"]["text"]
    assert reply.choices[0].finish_reason == expected["output"]["finish"]
    assert reply.usage.completion_tokens == len(expected["output"]["token_ids"])
    for key in ("ttft_ms", "tpot_us"):
        assert abs(reply.timings["simulated"][key] / expected["performance"][key] - 1) < 1e-3
    assert joined(chat(client, question, max_tokens=24, temperature=0, stream=True)) == expected["output"]["text"]


def unlimited(client, _server):
    """Short chats come and go beside eight without limits, which outgrow the KV cache."""
    topics = ["a dragon", "the sea", "a robot", "Rome", "a garden", "the moon", "a fox", "a train"]

    def story(topic):
        reply = chat(client, f"Write a long story about {topic}.", temperature=0.8, seed=len(topic), timeout=1500)
        return reply.choices[0].message.content

    def short():
        reply = chat(client, "Name some colours.", temperature=0, max_tokens=16, extra_body={"ignore_eos": True})
        return reply.choices[0].message.content, reply.timings

    text, alone = short()
    with ThreadPoolExecutor(8) as pool:
        stories = [pool.submit(story, topic) for topic in topics]
        ratios = {"simulated": [], "wall": []}
        while not all(each.done() for each in stories):
            again, timings = short()
            assert again == text
            for clock, found in ratios.items():
                found.append(round(timings[clock]["total_ms"] / alone[clock]["total_ms"], 1))
    metrics = client.get(str(client.base_url.copy_with(path="/metrics")), cast_to=str)
    preemptions = int(re.search(r"^\w+preemptions_total (\d+)", metrics, re.MULTILINE)[1])
    print(f"{preemptions} pre-emptions. A short chat's time over its time alone:")
    for clock, found in ratios.items():
        print(f"  {clock}: {statistics.median(found):.1f} at the median of {len(found)}, and {max(found)} at most")
    assert preemptions > 0 and len(ratios["simulated"]) > 8
    # The moments at which the chats land depend on this machine. The engine's own tests bound the worst moment.
    assert statistics.quantiles(ratios["simulated"], n=10)[-1] <= 10
    assert [each.result() for each in stories] == [story(topic) for topic in topics]


def resident_kib(server):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1])


def crowd(client, server):
    assert len(client.models.list().data) == 1
    refusal(openai.AuthenticationError, lambda: client.with_options(api_key="wrong").models.list())
    prompts = [f"第{user}个问题 🙂" for user in range(32)]
    expected = [
        run(prompt, 24, "--chat", "--temperature", "1", "--seed", str(user))["output"]["text"]
        for user, prompt in enumerate(prompts)
    ]
    assert len(set(expected)) > 24

    def one_user(user):
        prompt = prompts[user]
        for turn in range(user, user + 4):
            if turn % 4 == 0:
                with chat(client, prompt, max_tokens=400, stream=True, extra_body={"ignore_eos": True}) as stream:
                    next(stream), next(stream)
            if turn % 4 == 1:
                assert refusal(openai.BadRequestError, lambda: chat(client, prompt, n=2)).param == "n"
            if turn % 2 == 0:
                assert chat(client, prompt, max_tokens=24, seed=user).choices[0].message.content == expected[user]
            else:
                assert joined(chat(client, prompt, max_tokens=24, seed=user, stream=True)) == expected[user]

    resident = []
    with ThreadPoolExecutor(32) as pool:
        for _ in range(4):
            list(pool.map(one_user, range(32)))
            resident.append(resident_kib(server))
    print("resident KiB after each round:", resident)
    assert resident[-1] < 1.05 * resident[1]


with serving(HARDWIRE, CHIP, "key") as (url, server):
    direct = openai.DefaultHttpxClient(trust_env=False)
    client = openai.OpenAI(base_url=url, api_key="key", max_retries=0, timeout=120, http_client=direct)
    {"crowd": crowd, "languages": languages, "unlimited": unlimited}[CASE](client, server)
