// Every setting, and how well it is known.

/** @type {Record<string, [string, Basis]>} */
const GRADES = {
  V: ["stated by a vendor", "quoted"],
  P: ["from a paper", "quoted"],
  M: ["measured by a third party", "quoted"],
  D: ["derived from such figures", "quoted"],
  S: ["synthesised from this project's RTL", "simulated"],
  R: ["from this project's RTL, placed and routed", "simulated"],
  F: ["fitted to a published result", "fitted"],
  A: ["an assumption", "assumed"],
  U: ["set by the user", "assumed"],
};

/** @param {Setting} setting */
function settingCells({key, value, meaning}) {
  const text = typeof value === "number" ? value.toLocaleString("en-US", {maximumSignificantDigits: 12}) : value;
  return [html("div", {class: "setting"}, key, html("div", {class: "note"}, meaning.replaceAll("`", ""))), text];
}

/**
 * A table of the settings that have a grade.
 * @param {Setting[]} settings
 */
function gradedTable(settings) {
  const rows = settings.flatMap((setting) => {
    if (!setting.evidence) return [];
    const {unit, low, high, grade, source} = setting.evidence;
    const range = low < high && html("span", {class: "whole"}, `${brief(low, high)} to ${brief(high)}`);
    const mark = html("span", {class: "whole"}, `${grade} `, basis(GRADES[grade[0]]?.[1] ?? "assumed"));
    return [[...settingCells(setting), unit || unitOf(setting.key), range, mark, source]];
  });
  return table(["Setting", "Value", "Unit", "Range", "Grade", "Source"], rows);
}

/**
 * The settings that affect a system: those of GPUs and links count only if it has them.
 * @param {Setting[]} settings
 */
function settingsInUse(settings) {
  const hbm = settings.some(({key, value}) => key === "weights.memory" && value === "hbm");
  const linked = settings.some(({key, value}) => key === "die.count" && value !== 1);
  return settings.filter(({key}) => (hbm || !/^(hbm|gpu)\./.test(key)) && (linked || !key.startsWith("link.")));
}

/** @param {ChipData} data */
function assumptionsSection(data) {
  const baselines = madeTokens(data) ? data.curves.slice(1) : [];
  const used = settingsInUse(data.settings);
  const chosen =
    used.filter(({evidence}) => !evidence).map((setting) => [...settingCells(setting), unitOf(setting.key)]);
  const key = Object.entries(GRADES).map(([letter, [meaning]]) => `${letter} ${meaning}`).join("; ");
  const listed = new Set(used.map((setting) => JSON.stringify(setting)));
  const differences = (/** @type {Curve} */ curve) => {
    const differing =
      settingsInUse(curve.settings)
        .filter((setting) => !listed.has(JSON.stringify(setting)) && !setting.key.startsWith("technology."));
    return figure(`Where the baseline ${curve.name} differs`, ["fitted", "assumed"], gradedTable(differing));
  };
  return section(
    "Assumptions",
    note(
      `Grades: ${key}. `, "An asterisk marks a figure read second-hand. A range is a judgement of what is plausible."),
    figure("Constants", ["quoted", "assumed"], gradedTable(used)),
    figure("Choices", ["assumed"], note("These settings have no range, and are the same in every draw."),
      table(["Setting", "Value", "Unit"], chosen)),
    ...baselines.map(differences),
  );
}
