// A die's placed parts, coloured by component, layer or power density. The picture includes its legend, for saving.

/**
 * A part's name, and the components that its memory and its logic count as.
 * @type {Record<string, [string, string, string]>}
 */
const PART_KINDS = {
  tile: ["tile", "weight_rom", "lanes"],
  kv_bank: ["KV bank", "kv_sram", "attention"],
  vector: ["vector", "vector", "vector"],
  sampler: ["sampler", "sampler", "sampler"],
  embedding: ["embedding ROM", "embedding_rom", "embedding_rom"],
  host: ["host", "host_interface", "host_interface"],
  links: ["links", "links", "links"],
  kv_memory: ["memory PHYs", "kv_memory", "kv_memory"],
  adapters: ["LoRA unit", "adapters", "adapters"],
};

/**
 * @typedef {object} Colouring
 * @property {string} title
 * @property {(part: Part) => [fill: string, logicFill?: string]} fill
 * @property {[colour: string, name: string, amount?: string][]} key
 * @property {string} note
 * @property {SVGElement[]} [gradients]
 */

/** @param {Part} part */
function wattsPerMm2([, , , , , , width, height, , w]) {
  return w / (width * height);
}

/** @param {ChipData} _data @param {Layout} layout @returns {Colouring} */
function byComponent(_data, layout) {
  const components =
    Object.entries(layout.area_by_block_mm2).filter(([, mm2]) => mm2 > 0).sort(([, a], [, b]) => b - a);
  const placed = new Set(Object.values(PART_KINDS).flatMap(([, ...blocks]) => blocks));
  return {
    title: "Component",
    fill: ([kind]) => [COLOURS[PART_KINDS[kind][1]], COLOURS[PART_KINDS[kind][2]]],
    key: components.map(
      ([name, mm2]) => [placed.has(name) ? COLOURS[name] : COLOURS.wiring, spoken(name), `${rounded(mm2)} mm²`]),
    note: "The strip along a tile or a bank is its logic, to scale; nothing is placed within a part. " +
      "What belongs to no one part, such as the wiring, fills the gaps.",
  };
}

/** @param {ChipData} data @param {Layout} layout @returns {Colouring} */
function byLayer(data, layout) {
  const stages = stagesOn(layout);
  const layers = layersOn(data, stages).filter((layer) => layer >= 0);
  const colour = (/** @type {number} */ layer) =>
    (layer < 0 ? RED : shade(COOL_RAMP, layers.indexOf(layer) / (layers.length - 1)));
  const stripes = (/** @type {string} */ id, /** @type {[number, number][]} */ amounts) => {
    const offsets = [0];
    const total = sum(amounts.map(([, amount]) => amount));
    for (const [, amount] of amounts) offsets.push(offsets[offsets.length - 1] + amount / total);
    const stops = amounts.flatMap(
      ([layer], at) => [at, at + 1].map((end) => svg("stop", {offset: offsets[end], "stop-color": colour(layer)})));
    return svg("linearGradient", {id}, ...stops);
  };
  const named = layers.filter((_, at) => at % Math.ceil(layers.length / 8) === 0 || at === layers.length - 1);
  /** @type {Colouring["key"]} */
  const head = layersOn(data, stages).includes(-1) ? [[RED, "output head"]] : [];
  return {
    title: "Layer",
    gradients: stages.flatMap((stage) => {
      const bits = data.stages[stage].weight_bits;
      return [
        stripes(`tile-${stage}`, bits),
        stripes(`kv_bank-${stage}`, bits.filter(([layer]) => layer >= 0).map(([layer]) => [layer, 1]))
      ];
    }),
    fill: ([kind, stage]) => [kind === "tile" || kind === "kv_bank" ? `url(#${kind}-${stage})` : GREY],
    key: [
      ...named.map((layer) => /** @type {[string, string]} */ ([colour(layer), `layer ${layer}`])), ...head,
      [GREY, "shared"]
    ],
    note: "Each matrix is sliced over all of its stage's tiles, so a tile holds some of every layer there. " +
      "A stripe is that layer's share of the stage's bits.",
  };
}

/** @param {ChipData} _data @param {Layout} layout @returns {Colouring} */
function byPowerDensity(_data, layout) {
  const most = Math.max(...layout.parts.map(wattsPerMm2));
  const colour = (/** @type {number} */ density) => shade(HEAT_RAMP, density / most);
  const kinds = [...new Set(layout.parts.map(([kind]) => kind))].map(
    (kind) => ({kind, density: Math.max(...layout.parts.filter((part) => part[0] === kind).map(wattsPerMm2))}));
  kinds.sort((a, b) => b.density - a.density);
  return {
    title: "Power density, at most",
    fill: (part) => [colour(wattsPerMm2(part))],
    key: kinds.map(({kind, density}) => [colour(density), PART_KINDS[kind][0], `${rounded(density)} W/mm²`]),
    note: "Each colour is a mean over the run and over the part. A part's logic runs hotter than its memory. " +
      "The power of the wires, the regulator and the board is not shown.",
  };
}

/** @type {Record<string, (data: ChipData, layout: Layout) => Colouring>} */
const COLOURINGS = {
  component: byComponent,
  layer: byLayer,
  "power density": byPowerDensity
};

/**
 * @param {ChipData} data @param {Plot} plot @param {Part} part @param {Colouring} colouring @param {boolean} close
 */
function drawPart(data, plot, part, colouring, close) {
  const [kind, stage, row, column, x, y, width, height, logicShare, w] = part;
  const {xAxis, yAxis} = plot;
  if (x > xAxis.max || x + width < xAxis.min || y > yAxis.max || y + height < yAxis.min) return;
  const number = kind === "tile" ? ` ${row}, ${column}` : kind === "kv_bank" ? ` ${column}` : "";
  const name = PART_KINDS[kind][0] + number;
  const tip = () => [name,
    `Stage ${stage}: ${layerText(layersOn(data, [stage]))}`,
    `${rounded(width)} × ${rounded(height)} mm, ${rounded(width * height)} mm², ${percent(logicShare)} logic`,
    ...(w > 0 ? [`${rounded(w)} W, ${rounded(wattsPerMm2(part))} W/mm²`] : []),
  ];
  const [fill, logicFill = fill] = colouring.fill(part);
  withTip(plot.box([x, y], [x + width, y + height], {fill}), tip);
  if (logicFill !== fill) withTip(plot.box([x, y], [x + width, y + height * logicShare], {fill: logicFill}), tip);
  if (number && !close) return;
  if (plot.x(x + width) - plot.x(x) < LETTER_PX * name.length + 16 || plot.y(y) - plot.y(y + height) < 16) return;
  const [middle, line, half] = [plot.x(x + width / 2), plot.y(y + height / 2), (LETTER_PX * name.length) / 2 + 5];
  plot.marks.append(svg("g", {"pointer-events": "none"},
    svg("rect", {x: middle - half, y: line - 8, width: 2 * half, height: 16, rx: 8, fill: "white", opacity: 0.8}),
    words(middle, line + 4, name, {"text-anchor": "middle"})));
}

/**
 * @param {ChipData} data @param {Layout} layout @param {Colouring} colouring @param {Zoom} zoom @param {number} room
 */
function diePicture(data, layout, colouring, zoom, room) {
  const [left, keyWidth, keyHeight] = [56, 230, 78 + 22 * colouring.key.length];
  const beside = room >= 660;
  const pxPerMm = Math.min((room - left - (beside ? keyWidth + 36 : 12)) / layout.width_mm, 620 / layout.height_mm);
  const size = {left, width: Math.round(pxPerMm * layout.width_mm), height: Math.round(pxPerMm * layout.height_mm)};
  const [x, y] = beside ? [left + size.width + 32, 22] : [left, size.height + 76];
  const width = Math.max(left + size.width + 12, x + keyWidth + 4);
  const plot = new Plot(width, Math.max(size.height + 50, y + keyHeight), zoom.axis(0, "x (mm)", layout.width_mm),
    zoom.axis(1, "y (mm)", layout.height_mm), size);
  zoom.plot = plot;
  filled(plot.root, {id: "die", "aria-label": "Floorplan"}, colouring.gradients ?? []);
  plot.root.prepend(svg("rect", {width: "100%", height: "100%", fill: "white"}));
  plot.box([0, 0], [layout.width_mm, layout.height_mm], {fill: COLOURS.wiring, stroke: MUTED});
  for (const part of layout.parts) drawPart(data, plot, part, colouring, zoom.scale > 1);

  plot.root.append(
    words(x, y, `${rounded(layout.width_mm * layout.height_mm)} mm²`, {"font-size": 18, "font-weight": 700}),
    words(x, y + 19,
      `${rounded(layout.width_mm)} × ${rounded(layout.height_mm)} mm ` +
        `on ${data.result.arch.technology.node.toUpperCase()}, simulated`,
      {fill: MUTED}),
    words(x, y + 52, colouring.title, {"font-weight": 700}),
  );
  colouring.key.forEach(([fill, name, amount], at) => {
    const line = y + 74 + 22 * at;
    filled(plot.root, {}, [
      svg("rect", {x, y: line - 11, width: 14, height: 14, rx: 2, fill, stroke: "#0002"}),
      words(x + 22, line, name),
      amount && words(x + keyWidth - 20, line, amount, {"text-anchor": "end", fill: MUTED}),
    ]);
  });
  return plot.root;
}

/** @param {ChipData} data */
function floorplanSection(data) {
  if (usesHbm(data.result)) return null;  // A GPU's die is not modelled.
  const state = {layout: 0, colouring: "component"};
  const caption = note();
  const picture = new View((width) => {
    const layout = data.layouts[state.layout];
    const colouring = COLOURINGS[state.colouring](data, layout);
    caption.textContent = colouring.note;
    return diePicture(data, layout, colouring, zoom, width);
  });
  /** @type {Zoom} */
  const zoom = new Zoom(picture);
  const save = () => {
    const href = `data:image/svg+xml,${encodeURIComponent(picture.element.firstElementChild?.outerHTML ?? "")}`;
    html("a", {href, download: "floorplan.svg"}).click();
  };
  const recolour = (/** @type {string} */ name) => {
    state.colouring = name;
    picture.draw();
  };
  const showLayout = (/** @type {number} */ layout) => {
    state.layout = layout;
    zoom.show(1, [0, 0]);
  };
  const several = data.result.chip.dies > 1;
  const colourings = Object.keys(COLOURINGS).filter((name) => data.layouts[0].heat || name !== "power density");
  return section(
    several ? "System and floorplan" : "Floorplan",
    columns(several && systemFigure(data, showLayout),
      figure(several ? "The chosen die" : "The die", basesOf(data),
        controls(choice("Colour by", colourings, state.colouring, recolour), zoom.buttons(),
          button("Save as SVG", save),
          html("span", {class: "note"}, "Double-click or Ctrl-scroll to zoom; drag to move.")),
        picture.element, caption)),
  );
}
