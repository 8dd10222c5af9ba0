# The best point of docs/study/fastest.yaml. docs/explore.md gives its interval, and what it leans on.
description: The fastest die found for one user of Llama 3.1 8B, within HC1's 815 mm² and 250 W
clock_mhz: 900
fabric:
  lanes: {value: 1048576, grade: A, source: Chosen by the sweep}
  stages: {value: 1, grade: A, source: Chosen by the sweep}
  wave_tokens: 2
vector:
  width: {value: 512, grade: A, source: Chosen by the sweep}
kv:
  banks: 64
sampler:
  width: 256
die:
  max_area_mm2: 815
power:
  cap_w: 250
