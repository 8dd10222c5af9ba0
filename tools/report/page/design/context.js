// What serves long and repeated contexts: KV memory, the prefix cache, LoRA and speculation, with prices by token.

/** @param {DesignData} data */
function pricesFigure(data) {
  const {cost} = data.result;
  /** @type {[string, number | null][]} */
  const prices = [
    ["Input", cost.usd_per_million_input_tokens], ["Cached input", cost.usd_per_million_cached_tokens],
    ["Output", cost.usd_per_million_output_tokens]
  ];
  return figure("A million tokens, by kind", basesOf(data),
    facts(prices.map(([name, usd]) => [name, usd === null ? "none" : `$${rounded(usd)}`])),
    note("The run's whole cost, divided by the card's time that each kind of token takes. There is no margin in it."));
}

/** @param {DesignData} data */
function cacheFigure(data) {
  const {requests, activity} = data.result;
  if (!requests?.repeated_share) return null;
  return figure("Prefix cache", ["simulated"], facts([
    ["Prompt tokens cached", percent(requests.prefix_hit_share)],
    ["That repeat", percent(requests.repeated_share)],
    ["Pages spilled", rounded(activity.spilled_pages)],
    ["Pages restored", rounded(activity.restored_pages)],
  ]));
}

/** @param {DesignData} data */
function turnsFigure(data) {
  const {sessions, turns} = data.result;
  if (!sessions || !turns) return null;
  return figure(`${counted(sessions.count, "session")} of ${counted(turns.length, "turn")}`, basesOf(data), facts([
    ["A whole task", rounded(sessions.task_ms), "ms"],
    ["The longest", rounded(sessions.longest_task_ms), "ms"],
    ["Tools between turns", rounded(sessions.tool_ms), "ms"],
  ]),
    table(["Turn", "Prompt", "Cached", "First token (ms)", "Whole reply (ms)"],
      turns.map((turn, at) => [String(at + 1), turn.input_tokens, turn.cached_tokens, turn.ttft_ms, turn.reply_ms])));
}

/** @param {DesignData} data */
function contextSection(data) {
  const {arch, chip, speculation} = data.result;
  const {kv_memory: memory, lora, draft} = chip;
  return section(
    "Context and reuse",
    columns(pricesFigure(data), cacheFigure(data)),
    turnsFigure(data),
    memory && figure(`KV beside the die: ${spoken(memory.kind)}`, ["quoted", "assumed"], facts([
      ["Capacity", rounded(arch.kv.tokens), "tokens"],
      ["In use", `${rounded(memory.used_gbytes)} of ${rounded(memory.gbytes)}`, "GB"],
      ["Bandwidth of a die", rounded(memory.gbytes_per_s), "GB/s"],
      [counted(memory.devices, "device"), `$${rounded(memory.usd)}`],
      ["Hot on the die", rounded(arch.kv.hot_tokens), "tokens"],
    ])),
    lora && figure("LoRA", ["simulated"], facts([
      ["Adapters", `${arch.lora.adapters} of rank ${arch.lora.rank}`],
      ["Each", rounded(lora.adapter_mbytes), "MB"],
      ["Load time", rounded(lora.load_ms), "ms"],
    ])),
    speculation.tokens_per_step === null ? null : figure("Speculation", ["simulated", "assumed"], facts([
      ["Proposed by", draft ? `${draft.name}, on ${rounded(draft.area_mm2)} mm²` : "n-gram lookup"],
      ["Proposed in a step", String(arch.speculation.tokens), "tokens"],
      ["Assumed acceptance", percent(arch.speculation.acceptance)],
      ["Made in a step", rounded(speculation.tokens_per_step), "tokens"],
    ])),
  );
}
