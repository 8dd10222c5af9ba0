# What `--serving KEY=VALUE` changes. Grades are as in the technology files.
budget:  # ttft_ms has no limit unless it is given.
  reply_ms: {value: 100, grade: A, source: A reply within this time feels instant}
  token_ms: {value: 10, grade: A, source: What agents are said to need}
  share: {value: 0.99, grade: A, source: A usual service level}
router:
  request_us: {value: 20, grade: A, source: Choosing a card and handing the prompt over; tokenising is left out}
  token_us: {value: 1, grade: A, source: Passing a token to its request's stream}
  prefix_weight: {value: 1, grade: A, source: A token that a card has cached is one less for it to compute}
remote:
  max_wait_ms: {value: 100, grade: A, source: The budget for a reply}
  ttft_ms: {value: 200, grade: A, source: "A round trip, a queue and a GPU's prefill"}
  token_ms: {value: 4.35, grade: V*, source: "Taalas's chart: 230 tok/s for Llama 3.1 8B on an H200"}
  usd_per_million_input: {value: 0.1, grade: A, source: A round figure for a hosted 8B model}
  usd_per_million_output: {value: 0.1, grade: A, source: A round figure for a hosted 8B model}
