// What design_page.cpp gives the page.

type Shares = Record<string, number>;

/** The keys of `hardwire sim --json` that the page reads. */
interface ChipResult {
  version: string;
  arch: Record<string, any>;
  model: {name: string; parameters: number};
  chip: {
    dies: number; area_mm2: number; area_by_block_mm2: Shares; lanes: number; transistors: number;
    bits_per_weight: number;
    kv_memory?: {kind: string; devices: number; gbytes: number; used_gbytes: number; gbytes_per_s: number; usd: number};
    lora?: {adapter_mbytes: number; load_ms: number};
    draft?: {name: string; area_mm2: number};
  };
}

interface Result extends ChipResult {
  simulation: {fidelity: string};
  performance:
    {tokens_per_s_per_user: number|null; tokens_per_s_total: number; ttft_ms: number; tpot_by_cause_us: Shares | null;};
  power: {card_w: number; idle_w: number; by_block_w: Shares; joules_per_token: number};
  cost: {die_usd: number; usd_per_million_tokens: number}&
    Record<`usd_per_million_${"input" | "cached" | "output"}_tokens`, number|null>;
  activity: {spilled_pages: number; restored_pages: number};
  speculation: {tokens_per_step: number|null; acceptance: number | null};
  requests?: {prefix_hit_share: number; repeated_share: number};
  sessions?: {count: number; task_ms: number; longest_task_ms: number; tool_ms: number};
  turns?: {input_tokens: number; cached_tokens: number; ttft_ms: number; reply_ms: number}[];
}

type Part = [
  kind: string,
  stage: number,
  row: number,
  column: number,
  x_mm: number,
  y_mm: number,
  width_mm: number,
  height_mm: number,
  logic_share: number,
  w: number,
];

/** Cells row by row from the bottom, between these edges. */
interface HeatMap {
  x_mm: number[];
  y_mm: number[];
  celsius: number[];
}

interface Layout {
  width_mm: number;
  height_mm: number;
  area_by_block_mm2: Shares;
  parts: Part[];
  heat?: HeatMap;
}

interface Stage {
  die: number;
  send_link_bytes: number;
  /** Layer -1 is the output head. */
  weight_bits: [layer: number, bits: number][];
}

/** An instruction holds its unit for `held_us`, and has its result after `latency_us`. */
type Step =
  [name: string, layer: number, stage: number, cause: string, start_us: number, held_us: number, latency_us: number];

/** In the order of `Uncertainty.metrics`. Null where a sample has no such figure. */
type Figures = (number|null)[];

interface Swing {
  key: string;
  low: number;
  high: number;
  at_low: Figures;
  at_high: Figures;
}

interface Uncertainty {
  metrics: string[];
  nominal: Figures;
  swings: Swing[];
}

interface Setting {
  key: string;
  value: number|string;
  meaning: string;
  evidence?: {unit: string; low: number; high: number; grade: string; source: string};
}

interface Quoted {
  name: string;
  value: number;
  grade: string;
  source: string;
}

/** A system under more and more users. */
interface Curve {
  name: string;
  settings: Setting[];
  points: CurvePoint[];
}

type CurvePoint = Omit<Result, "arch">&{workload: {users: number}, limit: {name: string}};

interface Load {
  requests: Record<"total"|"completed"|"rejected"|"skipped", number>&
    Record<"ttft_ms"|"tpot_us"|"reply_ms"|"within_budget", Shares|null>;
  server: {cards: number; power_w: number; usd_per_million_tokens: number | null};
  budget: Record<string, number|null>;
  percentiles: Partial<Record<string, [percentile: number, time: number][]>>;
}

type Question = "fits"|"cools"|"serves"|"pays";

interface Answer {
  answer: string;
  reasons: string[];
}

interface GpuSetup {
  description: string;
  arch: string;
  set: string[];
  replicas: number;
  fidelity: string;
  meets_budget: boolean;
  budget_ratio: number|null;
  ttft_ms: number;
  tpot_us: number|null;
  power_w: number;
  usd_per_million_tokens: number;
}

interface Verdict {
  workload: string|null;
  fits: Answer;
  cools: Answer&{junction_c?: number | null};
  serves: Answer;
  pays: Answer&Partial<Record<"baseline"|"shared_baseline"|"any_speed_baseline", GpuSetup|null>>;
  accuracy: Answer;
  leaves_out: string[];
}

interface Draws {
  label: string;
  limit: number;
  stated: number|null;
  samples: [value: number|null, passes: boolean][];
}

/** What a design has even if it does not fit. */
interface ChipData {
  result: ChipResult;
  verdict: Verdict;
  draws: Record<Question, Draws|null>;
  settings: Setting[];
  /** Why a part of the report is absent. */
  omissions: string[];
  layouts: Layout[];
  stages: Stage[];
  grid: {places: [x: number, y: number, z: number][]; links: [from: number, to: number][]};
}

interface DesignData extends ChipData {
  result: Result;
  typical: {input_tokens: number; output_tokens: number};
  token: {position: number; steps: Step[]}|null;  // A GPU is simulated a step at a time.
  context: [tokens: number, decode_tokens_per_s: number, prefill_tokens_per_s: number][];
  cost: {
    by_item_usd: Shares; card_usd: number; one_off_usd: number; respin_usd: number;
    curves: Record<string, [value: number, usd: number, one_off_usd: number][]>;
    spares: [tiles: number, area_mm2: number, per_wafer: number, good_share: number, usd: number][];
  };
  uncertainty?: Uncertainty;
  load?: Load;
  /** The design's, and then those of the baselines. */
  curves: Curve[];
  quoted_rates: Quoted[];
}
