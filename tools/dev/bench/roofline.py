"""Prints the median seconds that the GenZ roofline model takes for one decode step of Llama 3.1 8B."""

import statistics
import timeit

from GenZ import decode_moddeling

CALLS = 15
SYSTEM = {"Flops": 989, "Memory_size": 141, "Memory_BW": 4800, "ICN": 450, "real_values": True}


def step() -> None:
    decode_moddeling(model="meta-llama/meta-llama-3.1-8b", input_tokens=1024, Bb=1, system_name=SYSTEM)


if __name__ == "__main__":
    step()
    print(statistics.median(timeit.repeat(step, number=1, repeat=CALLS)))
