// What the verdict asks of a design, and against which limits.

const AREA = "chip.area_mm2";
const CARD_POWER = "power.card_w";
const TOKEN_COST = "cost.usd_per_million_tokens";
const THROTTLING = "performance.tpot_by_cause_us.power_cap";

/**
 * @typedef {object} Question
 * @property {string} verb
 * @property {string} metric
 * @property {string} name
 * @property {string} unit
 * @property {number} value At the report's fidelity, which may differ from the fidelity of the draws.
 * @property {number} limit NaN until the reader gives one.
 * @property {string} origin Where the limit comes from.
 * @property {boolean} editable Whether the reader may change the limit.
 * @property {string} scope What the draws leave out or hold fixed.
 * @property {() => (string | false | undefined)[]} remarks
 */

/** @param {Curve[]} curves */
function cheapest(curves) {
  const offer = (/** @type {string} */ name, /** @type {CurvePoint} */ point) =>
    ({name, usd: point.cost.usd_per_million_tokens, users: counted(point.workload.users, "user")});
  const offers = curves.flatMap(({name, points}) => points.map((point) => offer(name, point)));
  return offers.sort((a, b) => a.usd - b.usd).shift();
}

/**
 * The utilisation, volume and lifetime at which cost meets the price. Cost is linear in the inverse of each.
 * @param {DesignData} data @param {number} price
 */
function breakEvenUse(data, price) {
  const needs = COST_AXES.flatMap(({key, scale, phrase}) => {
    const curve = data.cost.curves[key];
    const first = curve.findIndex(([, usd]) => usd <= price);
    if (first < 1) return [];
    const [[less, dear], [more, cheap]] = [curve[first - 1], curve[first]];
    const value = 1 / (1 / more + (1 / less - 1 / more) * (price - cheap) / (dear - cheap));
    return [phrase(Number((scale * value).toPrecision(2)))];
  });
  return needs.length > 0 && `With all else as stated, it breaks even at ${needs.join(", or at ")}.`;
}

/** @param {DesignData} data @returns {Question} */
function fitQuestion({result: {arch, chip}, cost, uncertainty}) {
  const spares = arch.cost.spare_tiles;
  const least = uncertainty?.break_even_rom_mbit_per_mm2;
  const stated = rounded(arch.technology.rom_mbit_per_mm2);
  return {
    verb: "fit",
    metric: AREA,
    name: chip.dies > 1 ? "Largest die" : "Die area",
    unit: "mm²",
    value: cost.spares.find(([tiles]) => tiles === spares)?.[1] ?? chip.area_mm2,
    limit: arch.die.max_area_mm2,
    origin: "die.max_area_mm2",
    editable: false,
    scope: spares > 0 ? `The area includes ${counted(spares, "spare tile")}.` : "",
    remarks: () => [!!least && `The die fits if ROM holds at least ${rounded(least)} Mbit/mm²; ${stated} is assumed.`],
  };
}

/** @param {DesignData} data @returns {Question} */
function coolQuestion({result: {arch, chip, performance, power}, curves, quoted_card_w}) {
  const hasCap = typeof arch.power.cap_w === "number" && arch.power.cap_w > 0;
  const causes = performance.tpot_by_cause_us;
  const throttled = causes ? causes.power_cap / sum(Object.values(causes)) : 0;
  const busiest = curves[0].points.reduce((a, b) => (b.power.card_w > a.power.card_w ? b : a));
  const several = chip.dies > 1;
  /** @type {Question} */
  const question = {
    verb: "cool",
    metric: CARD_POWER,
    name: "Mean power",
    unit: "W",
    value: power.card_w,
    limit: hasCap ? arch.power.cap_w : quoted_card_w * chip.dies,
    origin: hasCap ? "power.cap_w, which must not slow decoding"
                   : `the highest power quoted for an air-cooled HC1 card${several ? ", for each die" : ""}`,
    editable: !hasCap,
    scope: `Every draw is at ${brief(arch.power.temperature_c)} °C.` +
      (several ? " The limit applies to the sum of the dies, not to the hottest die." : ""),
    remarks: () => {
      const {power: {card_w: watts}, workload: {users}} = busiest;
      const over = watts > question.limit && !hasCap;
      const load = `With ${counted(users, "user")} it takes ${rounded(watts)} W`;
      return [
        throttled > 0 && `At the stated values the cap takes ${percent(throttled)} of a token's time.`,
        watts > power.card_w * (over ? 1 : 1.01) && `${load}${over ? ", which is over the limit" : ""}.`,
      ];
    },
  };
  return question;
}

/** @param {DesignData} data @returns {Question} */
function payQuestion(data) {
  const usd = data.result.cost.usd_per_million_tokens;
  const [own, rival] = [cheapest(data.curves.slice(0, 1)), cheapest(data.curves.slice(1))];
  /** @type {Question} */
  const question = {
    verb: "pay",
    metric: TOKEN_COST,
    name: "Cost",
    unit: "$ per million tokens",
    value: usd,
    limit: Number(rival?.usd.toPrecision(3)),
    origin: rival ? `the lowest cost on ${rival.name}, at ${rival.users}; accuracy is not compared` : "",
    editable: true,
    scope: `Every draw has ${statedUse(data)}.`,
    remarks: () => [own && own.usd < 0.95 * usd && `With ${own.users} it costs $${rounded(own.usd)}.`,
      breakEvenUse(data, question.limit),
  ],
  };
  return question;
}

/**
 * A GPU is bought rather than built, so only its cost is in question.
 * @param {DesignData} data
 */
function questionsFor(data) {
  return usesHbm(data.result) ? [payQuestion(data)] : [fitQuestion(data), coolQuestion(data), payQuestion(data)];
}
