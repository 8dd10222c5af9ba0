// Where the area, the power and the money go.

const ONE_OFF = "#f6d5ab";

/**
 * Each component and cause keeps one colour throughout the page.
 * @type {Record<string, string>}
 */
const COLOURS = {
  weight_rom: "#7da7d9",
  embedding_rom: "#3f72b5",
  lanes: ORANGE,
  kv_sram: "#8fcbb0",
  attention: "#27795c",
  vector: PURPLE,
  sampler: RED,
  host_interface: "#7b8694",
  links: "#a07a4f",
  wiring: "#e6e9ee",
  layer_lanes: ORANGE,
  head_lanes: "#b05f10",
  hbm: "#4db3c9",
  kv_memory: "#4db3c9",
  adapters: "#c9709f",
  draft: "#8a9a3b",
  drafting: "#8a9a3b",
  power_cap: RED,
  design: ONE_OFF,
  masks: ONE_OFF,
};

/**
 * Bars of named amounts, the largest first, and their total.
 * @param {Shares} shares @param {string} unit
 */
function breakdown(shares, unit) {
  const total = sum(Object.values(shares));
  const parts =
    Object.entries(shares).filter(([, value]) => Math.abs(value) > 1e-6 * total).sort(([, a], [, b]) => b - a);
  const bar = (/** @type {string} */ key, /** @type {number} */ value) => html("div", {
    class: "bar",
    style: `width: ${Math.max(0, (100 * value) / parts[0][1])}%; ` +
      `background: ${key === "wiring" ? GREY : COLOURS[key] ?? GREY}`
  });
  const rows = parts.map(([key, value]) => [spoken(key), bar(key, value), value, ((100 * value) / total).toFixed(1)]);
  return table(["", "", unit, "%"], [...rows, [html("b", {}, "total"), "", total, 100]]);
}

/** @param {ChipData} data */
function budgetSection(data) {
  const {chip} = data.result;
  const power = madeTokens(data) && data.result.power;
  const area = !usesHbm(data.result) &&
    figure(chip.dies > 1 ? "Area of the largest die" : "Area", basesOf(data), breakdown(chip.area_by_block_mm2, "mm²"));
  if (!area && !power) return null;
  return section(
    area && power ? "Area and power"
      : area      ? "Area"
                  : "Power",
    columns(area,
      power &&
        figure(chip.dies > 1 ? "Power of all dies" : "Power", ["simulated", "assumed"],
          breakdown(power.by_block_w, "W"),
          note(`A card's mean over the run, at the connector. Idle power is ${rounded(power.idle_w)} W.`))),
  );
}

/** @type {{key: string, label: string, scale: number, log: boolean, phrase: (value: number) => string}[]} */
const COST_AXES = [
  {
    key: "cost.utilization",
    label: "Utilisation (%)",
    scale: 100,
    log: false,
    phrase: (value) => `${brief(value)}% utilisation`
  },
  {key: "cost.volume", label: "Volume (cards built)", scale: 1, log: true, phrase: (value) => counted(value, "card")},
  {
    key: "cost.lifetime_years",
    label: "Lifetime (years)",
    scale: 1,
    log: false,
    phrase: (value) => `a ${brief(value)}-year life`
  },
];

/** @param {DesignData} data @param {typeof COST_AXES[0]} axis @param {number} width */
function costPlot(data, {key, label, scale, log, phrase}, width) {
  const curve = data.cost.curves[key];
  /** @type {Point[]} */
  const total = curve.map(([value, usd]) => [scale * value, usd]);
  /** @type {Point[]} */
  const running = curve.map(([value, usd, oneOff]) => [scale * value, usd - oneOff]);
  const everyCost = Object.values(data.cost.curves).flat().flatMap(([, usd, oneOff]) => [usd, usd - oneOff]);
  const plot = new Plot(width, 260, axisFor(label, total.map(([x]) => x), log ? "log" : "from zero"),
    axisFor("$ per million tokens", everyCost, "log"));
  plot.line([...total, ...[...running].reverse()], {fill: ONE_OFF});
  plot.line(running, {stroke: BLUE});
  plot.line(total, {stroke: INK});
  curve.forEach(([value, usd, oneOff], at) => {
    const stated = Math.abs(value / Number(settingOf(data, key).value) - 1) < 1e-5;
    const dot = plot.dot(total[at], stated ? {fill: INK, r: 5} : {fill: "transparent", stroke: "none", r: 7});
    withTip(dot,
      () => [phrase(scale * value), `$${rounded(usd)} per million tokens`, `$${rounded(oneOff)} of it is one-off`]);
  });
  plot.label([scale * Number(settingOf(data, key).value), data.result.cost.usd_per_million_tokens], "as stated");
  return plot.root;
}

/** @param {DesignData} data */
function statedUse(data) {
  const phrases = COST_AXES.map(({key, scale, phrase}) => phrase(scale * Number(settingOf(data, key).value)));
  return new Intl.ListFormat("en-GB").format(phrases);
}

/** @param {DesignData} data */
function costSection(data) {
  const {cost, result} = data;
  const dollars = (/** @type {number} */ usd) => `$${usd < 1e6 ? rounded(usd) : brief(Number(usd.toPrecision(3)))}`;
  const spares = cost.spares
                   .filter(([tiles, mm2]) =>
                             tiles <= Math.max(result.arch.cost.spare_tiles, 1) || mm2 <= result.arch.die.max_area_mm2)
                   .map(([tiles, mm2, perWafer, good, usd]) => [tiles, mm2, perWafer, 100 * good, usd]);
  return section(
    "Cost",
    facts([
      ["A card, with all its dies", dollars(cost.card_usd)],
      ["One-off: masks and design", dollars(cost.one_off_usd)],
      ["Masks for another model on this base", dollars(cost.respin_usd)],
      ["A million output tokens", dollars(result.cost.usd_per_million_tokens)],
    ]),
    columns(figure("A million output tokens", ["simulated", "assumed"], breakdown(cost.by_item_usd, "$"),
              note(`For ${statedUse(data)}.`)),
      spares.length > 0 &&
        figure("Yield with and without spare tiles", ["simulated", "assumed"],
          table(["Spare tiles", "Die (mm²)", "Dies a wafer", "Yield (%)", "Good die ($)"], spares),
          note("For the largest die, with as many spare tiles as its area limit allows. ",
            `The rest of this report has ${counted(result.arch.cost.spare_tiles, "spare tile")}.`))),
    figure("Cost against use", ["simulated", "assumed"],
      legend([["all-in", INK], ["one-off share: masks and design", ONE_OFF], ["without the one-off share", BLUE]]),
      columns(...COST_AXES.map((axis) => view((width) => costPlot(data, axis, width))))),
  );
}
