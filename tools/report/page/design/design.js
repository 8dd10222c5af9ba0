// The report of a design: its heading, and the order of its sections.

/**
 * The labels of a figure that rests on the whole design, and so is `fitted` if any setting has grade F.
 * @param {ChipData} data @returns {Basis[]}
 */
function basesOf(data) {
  return data.settings.some((setting) => setting.evidence?.grade.startsWith("F")) ? ["simulated", "fitted", "assumed"]
                                                                                  : ["simulated", "assumed"];
}

/** @param {ChipData} data @param {string} key */
function settingOf(data, key) {
  return /** @type {Setting} */ (data.settings.find((setting) => setting.key === key));
}

/**
 * Whether the design fits and served a request, and so has a speed and a price.
 * @param {ChipData} data @returns {data is DesignData}
 */
function madeTokens(data) {
  return "cost" in data;
}

/** @param {ChipResult} result */
function usesHbm(result) {
  return result.arch.weights.memory === "hbm";
}

/** @param {ChipData} data */
function heading({result}) {
  const {arch, chip, model} = result;
  const etched =
    `at ${rounded(chip.bits_per_weight)} bits of ROM a weight; ${rounded(chip.transistors / 1e9)} G transistors`;
  const weights = usesHbm(result) ? "with weights in HBM" : etched;
  return html(
    "header",
    {},
    html("div", {class: "eyebrow"}, `Hardwire ${result.version} design report`),
    html("h1", {}, `${model.name} on ${arch.name}`),
    note(`${rounded(model.parameters)} parameters ${weights}; ${counted(chip.lanes, "lane")} on ` +
      `${counted(chip.dies, `${arch.technology.node.toUpperCase()} die`)} at ${rounded(arch.clock_mhz)} MHz.`),
  );
}

/** @param {ChipData} data */
function designPage(data) {
  const sections = [
    verdictSection(data),
    floorplanSection(data),
    heatSection(data),
    budgetSection(data),
    ...(madeTokens(data) ? [timelineSection, costSection, speedSection, contextSection, loadSection,
      tornadoSection].map((draw) => draw(data))
                         : []),
    assumptionsSection(data),
  ].flatMap((each) => each ?? []);
  const links = sections.map((each) => html("a", {href: `#${each.id}`}, each.firstChild?.textContent));
  return [heading(data), html("nav", {}, ...links), ...sections];
}

showPage(designPage);
