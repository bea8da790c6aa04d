// The JSON that the server sends. Only the type check reads this file.

export type Time = string;
export type Link = { key: string; name: string };
export type Counts = { pending: number; running: number; done: number; blocked: number };

export interface Meter {
  kind: "passes" | "tokens" | "time" | "files" | "cost";
  used: number | null;
  limit: number | null;
}

export interface Overview {
  totals: Record<"needs" | "reports" | "running" | "pending" | "done" | "stale" | "tokens", number>;
  supervisor: Supervisor | null;
  needs: Need[];
  reports: Need[];
  repos: Card[];
  problems: string[];
}

export interface Supervisor {
  standing: "running" | "idle" | "stopped" | "dead" | "failed";
  is_alive: boolean;
  needs_you: boolean;
  ended: string | null;
  used: number;
  budget: number | null;
  deadline: Time;
}

export interface Need {
  repo: Link;
  standing: string;
  label: string;
  title: string;
  question: string;
  task: string | null;
  run: string | null;
  can_disarm: boolean;
  can_dismiss: boolean;
  at: Time | null;
}

export interface Card extends Link {
  counts: Counts;
  passed: number;
  tokens: number;
  workers: Worker[];
  recent: { run: string; standing: string; is_stale: boolean; title: string; at: Time }[];
}

export interface Worker {
  role: string;
  standing: string;
  is_at_work: boolean;
  label: string;
  title: string;
  news: string;
  run: string | null;
  meters: Meter[];
}

export interface RepoPage extends Card {
  root: string | null;
  needs: Need[];
  plan: { branch: string | null; verify_mode: string; closed: string | null; tasks: Task[] } | null;
  runs: Glance[];
  older_runs: number;
  dependants: string[];
}

export interface Task {
  repo: string;
  id: string;
  status: keyof Counts;
  text: string;
  acceptance: string;
  role: string;
  interrupted: boolean;
  waits_for: string[];
  question: string | null;
  cost: number | null;
  left_out: string[];
  rejections: string[];
  is_rejected: boolean;
  run: string | null;
  standing: string;
  ground: string | null;
  tokens: number;
}

export interface Glance {
  id: string;
  loop: string;
  goal: string;
  title: string;
  standing: string;
  news: string;
  is_stale: boolean;
  role?: string;
  iteration: number;
  tokens: number | null;
  meters: Meter[];
  updated: Time;
}

export interface Run extends Glance {
  repo: Link | null;
  task: Task | null;
  can_approve: boolean;
  comes_off: boolean;
  root: string;
  review: Review;
  running: string | null;
  staleness: string | null;
  unjudged: Span | null;
  next: Markdown[];
  is_guarded: boolean;
  progress: Series[];
  is_live: boolean;
  armed: Time;
  timeline: Moment[];
  findings: Finding[];
  signs: { id: number; text: string }[];
  summary: Markdown[];
}

export interface Review {
  verdict: string;
  is_stale: boolean;
  changed_since: Changed | null;
  needs: string[];
  request: string | null;
  requirements: { standing: string | null; list: Requirement[] };
  remarks: Record<"notes" | "said" | "decisions" | "declared" | "refused" | "warnings", string[]>;
  unprotected: Unprotected;
  old_tests: OldTest[];
  went: string[];
  came: string[];
  new_tests: (NamedTest & { is_shown: boolean })[];
  shown: string[];
  caveat: string | null;
  still_red: string[];
  mended: string[];
  files: { trees: Span | null; sentence: string | null; list: ChangedFile[] };
}

export type Changed = { tree: string; paths: string[] };
export type Word = { text: string; is_changed: boolean };
export type Line = { sign: " " | "-" | "+" | "…"; words: Word[] };
export type OldTest = { path: string; name: string | null; judgement: string; lines: Line[] };
export type ChangedFile = { path: string; added: number; removed: number; is_earlier: boolean };

export interface Requirement {
  text: string;
  state: "shown" | "tested" | "read" | "missing";
  evidence: string[];
  tests: NamedTest[];
}

export interface NamedTest {
  name: string | null;
  path: string | null;
  line: number | null;
  source: string | null;
}

export interface Unprotected {
  sentence: string | null;
  places: Place[];
  more_survivors: number;
  unmeasured: string[];
  unrun_tests: string[];
}

export interface Place {
  kind: "unrun" | "survivor" | "uncalled";
  path: string;
  line: number;
  last_line: number;
  what: string;
  lines: string[];
}

export interface FileDiff {
  path: string;
  added: number;
  removed: number;
  bytes: number;
  patch: string | null;
  words: Record<number, Word[]>;
}

export interface Series {
  unit: string;
  check: string | null;
  is_count: boolean;
  values: (number | null)[];
}

export type Span = { from: string; to: string };
export type Moment = { at: Time; text: string; pass: Pass | null; logs: Log[] };
export type Log = { name: string; url: string | null };
export type Names = { first: string[]; count: number };
export type Markdown = string | { tag: string; children: Markdown[] };

export interface Pass {
  index: number;
  name: string;
  number: number;
  outcome: "pass" | "fail" | "unproven" | "broken";
  score: { checks: number; points: number } | null;
  spent: { tokens: number | null; millis: number };
  fixed: Names;
  gone: Names;
  broken: Names;
  failing: Names;
  changed: Names;
  edits: Span | null;
  said: string | null;
  doubt: string | null;
}

export interface Finding {
  path: string;
  line: number;
  message: string;
  remedy: string;
  standing: "blocking" | "needs-review" | "warning" | "approved" | "undone";
}
