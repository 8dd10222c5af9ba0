// The report of a design: its heading, and the order of its sections.

/**
 * The labels of a speed figure, which is `fitted` if any setting has grade F.
 * @param {DesignData} data @returns {Basis[]}
 */
function speedBases(data) {
  return data.curves[0].settings.some((setting) => setting.evidence?.grade.startsWith("F"))
    ? ["simulated", "fitted", "assumed"]
    : ["simulated", "assumed"];
}

/** @param {DesignData} data @param {string} key */
function settingOf(data, key) {
  return /** @type {Setting} */ (data.curves[0].settings.find((setting) => setting.key === key));
}

/** @param {Result} result */
function usesHbm(result) {
  return result.arch.weights.memory === "hbm";
}

/** @param {DesignData} data */
function heading({result}) {
  const {arch, chip, model, workload} = result;
  const etched =
    `at ${rounded(chip.bits_per_weight)} bits of ROM a weight; ${rounded(chip.transistors / 1e9)} G transistors`;
  const weights = usesHbm(result) ? "with weights in HBM" : etched;
  return html(
    "header",
    {},
    html("div", {class: "eyebrow"}, `Hardwire ${result.version} design report`),
    html("h1", {}, `${model.name} on ${arch.name}`),
    note(`${rounded(model.parameters)} parameters ${weights}; ${counted(chip.lanes, "lane")} on ` +
      `${counted(chip.dies, `${arch.technology.node.toUpperCase()} die`)} at ${rounded(arch.clock_mhz)} MHz. ` +
      `Workload: ${counted(workload.users, "user")}, ${counted(workload.input_tokens, "token")} in and ` +
      `${rounded(workload.output_tokens)} out, at the ${result.simulation.fidelity} level.`),
  );
}

/** @param {DesignData} data */
function designPage(data) {
  const sections = [
    verdictSection(data),
    floorplanSection(data),
    timelineSection(data),
    budgetSection(data),
    costSection(data),
    speedSection(data),
    loadSection(data),
    tornadoSection(data),
    assumptionsSection(data),
  ].flatMap((each) => each ?? []);
  const links = sections.map((each) => html("a", {href: `#${each.id}`}, each.firstChild?.textContent));
  return [heading(data), html("nav", {}, ...links), ...sections];
}

showPage(designPage);
