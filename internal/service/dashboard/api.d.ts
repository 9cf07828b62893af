// The parts of the API's replies that the page reads. /openapi.json has them in full.

type Status = "released" | "suppressed" | "exhausted" | "lost" | "waiting";

interface Value { value: number; low: number; high: number }

interface Row {
  start: string;
  end: string;
  status: Status;
  partial?: boolean;
  since?: string;
  suppressed_windows?: number;
  total?: boolean;
  rest?: boolean;
  group?: Record<string, string>;
  values?: Record<string, Value>;
  bounds?: Record<string, Bound>;
}

interface Columns { groups: string[] | null; values: string[] | null; running?: boolean; summed?: boolean; totals?: boolean; sliding?: boolean; rest?: boolean }

interface ResultPage { rows: Row[]; columns: Columns; cut?: boolean }

interface Outline { zone: string; newest?: { start: string; end: string }; shown?: { start: string; end: string }; step?: number; columns: Columns; adds?: string[] }

/** A metric that has results, but was deleted or only ever run over files. */
interface Unregistered { name: string; dataset: string }

interface Bound { learned?: number; passed: number; runs_low?: boolean; provisional?: boolean }

interface Measure { name: string; kind: string; [setting: string]: string | number | number[] | undefined }

interface Definition {
  name: string;
  sql?: string;
  dataset: string;
  description?: string;
  window: string;
  every?: string;
  totals?: boolean;
  where?: string;
  derive?: Record<string, string>;
  group_by?: string[];
  groups?: string[][];
  epsilon?: number;
  share?: number;
  per?: string;
  max_cells?: number;
  noise?: string;
  cumulative?: boolean;
  backfill_from?: string;
  measures: Measure[];
}

interface Plan {
  per: string;
  epsilon: number;
  epsilon_per_period?: number;
  share: number;
  rho?: number;
  noise: string;
  outputs: string[];
  threshold: number;
  reliable: number;
  measures: { name: string; kind: string; margin: number; learned?: boolean; people_to_learn?: number }[];
  words: string[];
}

interface Quote extends Plan { fits: boolean; left: string; refusal?: string; history?: Cost }

interface Cost { epsilon: number; share?: number }

interface QueryReply {
  id: string;
  state: "running" | "done" | "failed" | "cancelled";
  periods: number;
  problem?: string;
  rows?: Row[];
  cost?: Cost;
  warning?: string;
}

interface Version extends Definition {
  version: number;
  owner: string;
  state: "running" | "pending" | "stopped" | "suspended" | "ended";
  stopped_because?: string;
  registered: string;
  open_from?: string;
  waiting?: { from: string; to: string }[];
  next_release?: string;
  until?: string;
  plan?: Plan;
}

interface Metric extends Version { plan: Plan; earlier?: Version[] }

interface Dataset { name: string; period?: string; archive: boolean; fields: { name: string; type?: string }[] }

interface Holding { holder: string; owner?: string; epsilon_spent: number; epsilon_reserved?: number; share_spent?: number; share_reserved?: number; rho_spent?: number; basic_epsilon?: number }

interface Budget {
  dataset: string;
  breaker: "closed" | "warning" | "open";
  breaker_cause?: string;
  breaker_for_delta?: boolean;
  exhausts_delta?: boolean;
  warning_past?: number;
  accounting: "basic" | "zcdp";
  lifetime_rho_spent?: number;
  lifetime_share_left?: number;
  lifetime_basic_epsilon?: number;
  basic_until?: string;
  lifetime_epsilon?: number;
  lifetime_epsilon_spent: number;
  lifetime_epsilon_left?: number;
  lifetime_delta_spent: number;
  holders: Holding[];
  epsilon_per_day: number;
  exhausts_at?: string;
  history?: { at: string; epsilon: number }[];
  period?: { length: string; end: string; epsilon: number; epsilon_spent: number; epsilon_reserved: number; epsilon_free: number;
    delta: number; delta_free: number; rho?: number; share_spent: number; share_reserved: number; share_free: number; holders: Holding[] };
}

interface Grant { name: string; role: "admin" | "analyst" | "viewer" | "ingest"; group?: string; groups?: string[] }

/** Where a sign-in starts, if there is a provider, and what has become of this browser's session. */
interface SignInStatus { start?: string; session?: "live" | "ended" }

/** What a page is given. Its signal is aborted when the user leaves it. */
interface Page { main: HTMLElement; me: Grant; signal: AbortSignal }

interface Change { previous: Value; difference: Value; change: "up" | "down" | "within_noise" }

interface Comparison { status: "compared" | "no_window" | "hidden" | "partial"; start?: string; end?: string; values?: Record<string, Change> }

interface Row { comparison?: Comparison }

interface Version { overdue_since?: string }

interface Dataset { zone: string }

interface BoardPanel {
  metric: string;
  title?: string;
  size?: "small" | "medium" | "large" | "full";
  measure?: string;
  picture?: string;
  rollup?: string;
  groups?: string[];
  unit?: string;
}

/** A board's range is the last so many seconds. The wall of all metrics has none, and leaves it to each. */
interface Layout { title: string; last?: number; panels: BoardPanel[] }

interface Board extends Layout { id: string; owner: string; last: number; revision: string; editable: boolean }
