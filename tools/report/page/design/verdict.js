// Whether the design fits, cools and pays: how probably, and which assumption would change the answer.

/** @param {Question} question @param {Uncertainty} uncertainty @param {Figures} figures */
function passes(question, {metrics}, figures) {
  const value = figures[metrics.indexOf(question.metric)];
  const throttled = question.metric === CARD_POWER && !!figures[metrics.indexOf(THROTTLING)];
  return value !== null && value <= question.limit && !throttled;
}

/** @param {Question[]} questions @param {Uncertainty} uncertainty */
function chanceOf(questions, uncertainty) {
  const good =
    uncertainty.samples.filter((sample) => questions.every((question) => passes(question, uncertainty, sample)));
  return good.length / uncertainty.samples.length;
}

/**
 * The constants that change the answer on their own, at an end of their range.
 * @param {DesignData} data @param {Uncertainty} uncertainty @param {Question} question
 */
function flipText(data, uncertainty, question) {
  const at = uncertainty.metrics.indexOf(question.metric);
  const now = passes(question, uncertainty, uncertainty.nominal);
  const swings = tornado(uncertainty, at);
  const flips = swings.flatMap((swing) => {
    /** @type {[number, Figures][]} */
    const ends = [[swing.low, swing.at_low], [swing.high, swing.at_high]];
    const flipping = ends.filter(([, figures]) => passes(question, uncertainty, figures) !== now);
    return flipping.map(([value]) => constantText(data, swing.key, value));
  });
  if (flips.length === 0) {
    return [
      html("b", {}, "No single constant flips the answer"),
      swings.length > 0 ? `; ${constantName(swings[0].key)} has the largest effect.` : "."
    ];
  }
  const more = flips.length > 3 ? `; or ${flips.length - 3} more` : "";
  return [html("b", {}, `Flips to ${now ? "no" : "yes"} with `), `${flips.slice(0, 3).join("; or ")}${more}.`];
}

/**
 * The figure at the stated values, from the same level as the draws.
 * @param {Uncertainty | undefined} uncertainty @param {Question} question
 */
function statedFigure(uncertainty, question) {
  return uncertainty?.nominal[uncertainty.metrics.indexOf(question.metric)] ?? question.value;
}

/**
 * A histogram of the samples, coloured by whether they pass.
 * @param {Uncertainty} uncertainty @param {Question} question @param {number} width
 */
function histogram(uncertainty, question, width) {
  const at = uncertainty.metrics.indexOf(question.metric);
  const samples = uncertainty.samples.filter((sample) => sample[at] !== null);
  const values = [...samples.map((sample) => Number(sample[at])), statedFigure(uncertainty, question),
    question.limit].filter(Number.isFinite);
  const axis = axisFor(
    `${question.name} (${question.unit})`, values, Math.max(...values) > 8 * Math.min(...values) ? "log" : "tight");
  const bins = Array.from({length: samples.length < 200 ? 16 : 32}, () => ({good: 0, all: 0}));
  for (const sample of samples) {
    const bin = bins[Math.floor(along(axis, Number(sample[at])) * bins.length)];
    bin.all += 1;
    bin.good += Number(Number.isNaN(question.limit) || passes(question, uncertainty, sample));
  }
  const plot = new Plot(width, 132, axis, {label: "", min: 0, max: 1.3 * Math.max(1, ...bins.map((bin) => bin.all))});
  const step = (plot.right - plot.left) / bins.length;
  bins.forEach((bin, index) => {
    const column = {x: plot.left + index * step, width: step - 1};
    const [top, middle] = [plot.y(bin.all), plot.y(bin.good)];
    plot.marks.append(svg("rect", {...column, y: top, height: middle - top, fill: RED}),
      svg("rect", {...column, y: middle, height: plot.bottom - middle, fill: BLUE}));
  });
  if (question.limit > 0) plot.rule("x", question.limit, `limit ${rounded(question.limit)}`);
  return plot.root;
}

/** @param {number} chance @returns {[word: string, tone: string]} */
function inWords(chance) {
  if (chance >= 0.95) return ["Yes", "yes"];
  if (chance > 1 / 3) return [chance >= 2 / 3 ? "Probably" : "Uncertain", "maybe"];
  return [chance > 0.05 ? "Probably not" : "No", "no"];
}

/** @param {DesignData} data @param {Question} question @param {number} width */
function answer(data, question, width) {
  const {uncertainty} = data;
  const decided = !Number.isNaN(question.limit);
  const chance = uncertainty ? chanceOf([question], uncertainty) : Number(question.value <= question.limit);
  const stated = statedFigure(uncertainty, question);
  // Draws of estimates settle nothing if the simulation itself falls on the other side of the limit.
  const disputed = (stated <= question.limit) !== (question.value <= question.limit);
  const [word, tone] = !decided ? ["Give a limit", "maybe"] : disputed ? ["Uncertain", "maybe"] : inWords(chance);
  const [p5, p95] = uncertainty?.intervals[uncertainty.metrics.indexOf(question.metric)] ?? [];
  const range =
    typeof p5 === "number" && typeof p95 === "number" ? `; 5–\u206095%: ${rounded(p5)} to ${rounded(p95)}` : "";
  const outlying = stated < (p5 ?? stated) || stated > (p95 ?? stated);
  const amount = (/** @type {number} */ value) => `${rounded(value)} ${question.unit}`.replace(/(.*) \$/, "$$$1");
  const remark = question.remarks().filter(Boolean).join(" ");
  const lost =
    uncertainty?.samples.filter((sample) => sample[uncertainty.metrics.indexOf(question.metric)] === null).length;
  return html(
    "div",
    {class: `answer ${tone}`},
    html("div", {class: "caption"}, html("h3", {}, `Does it ${question.verb}?`), basis("simulated"), basis("assumed")),
    html("strong", {}, word, decided && uncertainty && ` · ${percent(chance)}`),
    uncertainty && html("div", {class: "view"}, histogram(uncertainty, question, width)),
    html("p", {}, html("b", {}, amount(stated)), ` at the stated values${range}.`,
      outlying && " Some constant is stated near an end of its range, so nearly all draws lie to one side."),
    (disputed || amount(stated) !== amount(question.value)) &&
      html("p", {}, `The ${data.result.simulation.fidelity} level gives ${amount(question.value)}`,
        disputed && ", on the other side of the limit", "."),
    decided && uncertainty && html("p", {}, ...flipText(data, uncertainty, question)),
    remark && html("p", {}, remark),
    note(decided && `The limit of ${amount(question.limit)} is ${question.origin}. `, question.scope,
      !!lost && ` Failed, and left out of the interval: ${counted(lost, "draw")} idling above the cap.`),
  );
}

/** @param {DesignData} data */
function levelNote({uncertainty, load, result: {simulation, workload}}) {
  const level = uncertainty ? "estimate" : simulation.fidelity;
  const whom = load ? "one card and a single request of median length" : counted(workload.users, "user");
  return note(`The answers' figures and intervals are all at the ${level} level, for ${whom}: `,
    `${counted(workload.input_tokens, "token")} in and ${rounded(workload.output_tokens)} out.`);
}

/** @param {DesignData} data */
function verdictSection(data) {
  const {uncertainty, result} = data;
  const questions = questionsFor(data);
  const answers = questions.map((question) => new View((width) => answer(data, question, width)));
  const together = new View(() => {
    const asked = questions.filter((question) => !Number.isNaN(question.limit));
    const verbs = new Intl.ListFormat("en-GB").format(asked.map((question) => `${question.verb}s`));
    return uncertainty && asked.length > 1 &&
      html("p", {class: "lead"}, `The design ${verbs} in `, html("b", {}, percent(chanceOf(asked, uncertainty))),
        ` of ${rounded(uncertainty.samples.length)} seeded draws over the ranges of the assumptions.`);
  });
  const inputs = questions.map((question, at) => {
    const input =
      html("input", {type: "number", min: 0, step: "any", value: question.limit ? String(question.limit) : undefined});
    input.oninput = () => {
      Object.assign(question, {limit: input.valueAsNumber > 0 ? input.valueAsNumber : NaN, origin: "your own"});
      answers[at].draw();
      together.draw();
    };
    return question.editable && controls(html("label", {}, `Limit in ${question.unit}`, input));
  });

  const speed = result.performance;
  return section(
    "Verdict",
    together.element,
    columns(...answers.map((each, at) => html("div", {class: "question"}, each.element, inputs[at]))),
    levelNote(data),
    ...data.omissions.map((text) => note(`Note: ${text}.`)),
    figure(`At the stated values, at the ${result.simulation.fidelity} level`, speedBases(data), facts([
      ["Speed for a user", speed.tokens_per_s_per_user ? rounded(speed.tokens_per_s_per_user) : "none", "tok/s"],
      ["In total, with prefill", rounded(speed.tokens_per_s_total), "tok/s"],
      ["First token", rounded(speed.ttft_ms), "ms"],
      ["Idle power", rounded(result.power.idle_w), "W"],
      ["Energy of a token", rounded(1e3 * result.power.joules_per_token), "mJ"],
      [usesHbm(result) ? "A module" : "A good die", `$${rounded(result.cost.die_usd)}`],
    ])),
  );
}
