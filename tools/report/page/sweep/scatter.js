// The scatter plot of a sweep. Each colour's points are one path, which keeps tens of thousands of them quick.

const INFEASIBLE = "#d3d8df";

/**
 * Places a column's cells on an axis.
 * @param {Points} points @param {string} name @param {number[]} rows @param {boolean} log
 */
function columnAxis(points, name, rows, log) {
  const label = unitOf(name) ? `${name} (${unitOf(name)})` : name;
  const values = points.values(name);
  const named = values.some((value) => typeof value !== "number");
  const places = rows.map((row) => {
    const cell = points.cell(name, row);
    return cell === null ? NaN : named ? values.indexOf(cell) : Number(cell);
  });
  const axis = named ? namedAxis(label, values.map(String))
                     : axisFor(label, places.filter(Number.isFinite), log ? "log" : "tight");
  return {axis, places};
}

/**
 * A colour for each of a setting's values, or for each of a few runs of them.
 * @param {Points} points @param {string} name
 */
function colourGroups(points, name) {
  const values = points.values(name);
  const size = Math.ceil(values.length / SERIES_COLOURS.length);
  const count = Math.ceil(values.length / size);
  return Array.from({length: count}, (_, group) => {
    const run = values.slice(group * size, (group + 1) * size);
    const colour = typeof values[0] === "number" ? shade(COOL_RAMP, group / (count - 1)) : SERIES_COLOURS[group];
    return {
      name: run.length > 1 ? `${run[0]} to ${run[run.length - 1]}` : String(run[0]),
      colour,
      values: new Set(run)
    };
  });
}

/** @param {Points} points */
function scatterFigure(points) {
  const choices = points.all.filter((name) => points.main.includes(name) || points.values(name).length > 1);
  const [y, second] = points.firstAxes;
  const state = {x: second ?? y, y, colour: "nothing", logX: false, logY: false, set: "all points"};

  const scatter = new View((width) => {
    const rows = points.sets[state.set];
    const across = columnAxis(points, state.x, rows, state.logX);
    const up = columnAxis(points, state.y, rows, state.logY);
    const plot = new Plot(width, Math.min(520, Math.max(width, 340)), across.axis, up.axis);
    const dots =
      rows.map((row, at) => ({row, x: Math.round(plot.x(across.places[at])), y: Math.round(plot.y(up.places[at]))}))
        .filter((dot) => Number.isFinite(dot.x + dot.y));
    const size = dots.length > 2000 ? 4 : 7;
    const draw = (/** @type {typeof dots} */ some, /** @type {string} */ stroke, /** @type {number} */ diameter) => {
      const d = [...new Set(some.map((dot) => `M${dot.x} ${dot.y}h0`))].join("");
      return plot.marks.appendChild(svg("path", {d, stroke, "stroke-width": diameter, "stroke-linecap": "round"}));
    };

    const feasible = dots.filter((dot) => points.cell("feasible", dot.row));
    const front = feasible.filter((dot) => points.cell("pareto", dot.row));
    const groups = colourGroups(points, state.colour);
    const drawColoured = (/** @type {typeof dots} */ some, /** @type {string} */ plain) => {
      if (groups.length === 0) draw(some, plain, size);
      for (const {values, colour} of groups)
        draw(some.filter((dot) => values.has(points.cell(state.colour, dot.row))), colour, size);
    };
    draw(dots.filter((dot) => !points.cell("feasible", dot.row)), INFEASIBLE, size - 1);
    drawColoured(feasible, BLUE);
    draw(front, RED, size + 5).classList.add("front");
    drawColoured(front, RED);

    withTip(plot.root, (event) => {
      const pointer = plot.pointer(event);
      // The front is drawn on top, and so wins a tie.
      let [nearest, reach] = [-1, 12];
      for (const dot of [...front, ...dots]) {
        const distance = Math.hypot(dot.x - pointer.x, dot.y - pointer.y);
        if (distance < reach) [nearest, reach] = [dot.row, distance];
      }
      if (nearest < 0) return [];
      const names = [...new Set([...points.main, state.x, state.y, "warning"])].filter(
        (name) => points.cell(name, nearest) !== null);
      return [points.status(nearest), ...names.map((name) => `${name} = ${points.text(name, nearest)}`)];
    });
    /** @type {[string, string][]} */
    const colours = groups.length > 0 ? groups.map((group) => [group.name, group.colour]) : [["feasible", BLUE]];
    const absent = rows.length - dots.length;
    return [
      legend([["Pareto front", RED], ...colours, ["infeasible", INFEASIBLE]]),
      plot.root,
      absent > 0 && note(`Not drawn, because a value on these axes is missing: ${counted(absent, "point")}.`),
    ];
  });

  /** @template {keyof typeof state} K @param {K} key */
  const setter = (key) => (/** @type {typeof state[K]} */ value) => {
    state[key] = value;
    scatter.draw();
  };
  return figure(
    "The design space",
    ["simulated"],
    controls(choice("X axis", choices, state.x, setter("x")), toggle("Log x", false, setter("logX")),
      choice("Y axis", choices, state.y, setter("y")), toggle("Log y", false, setter("logY"))),
    controls(choice("Draw", Object.keys(points.sets), state.set, setter("set")),
      choice("Colour by", ["nothing", ...points.varied], state.colour, setter("colour"))),
    scatter.element,
  );
}
