// The JSON that the server sends. Only the type check reads this file.

export type Time = string;
export type Place = { key: string; name: string };
export type Counts = { pending: number; running: number; done: number; blocked: number };

export interface Meter {
  kind: "passes" | "tokens" | "time" | "files" | "cost";
  used: number | null;
  limit: number | null;
}

export interface Overview {
  totals: { needs: number; running: number; pending: number; done: number; tokens: number };
  supervisor: Supervisor | null;
  needs: Need[];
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
  repo: Place;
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

export interface Card extends Place {
  counts: Counts;
  tokens: number;
  workers: Worker[];
  recent: { run: string; standing: string; title: string; at: Time }[];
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
  decisions: string[];
  left_out: string[];
  run: string | null;
  verified: "proven" | "reviewed" | "needs-review" | null;
  tokens: number;
}

export interface Glance {
  id: string;
  loop: string;
  goal: string;
  title: string;
  standing: string;
  news: string;
  role?: string;
  iteration: number;
  tokens: number | null;
  meters: Meter[];
  updated: Time;
}

export interface Run extends Glance {
  repo: Place | null;
  task: Task | null;
  can_approve: boolean;
  root: string;
  review: Review;
  progress: Series[];
  is_live: boolean;
  armed: Time;
  timeline: Moment[];
  findings: Finding[];
  signs: { id: number; text: string }[];
  summary: Markdown[];
}

export interface Review {
  request: string | null;
  shown: string[];
  caveat: string | null;
  fixed: string[];
  still_red: string[];
  edits: Edit[];
  declared: string[];
  judged: Span | null;
  unjudged: Span | null;
  is_guarded: boolean;
  warnings: Markdown[];
  next: Markdown[];
}

export interface Edit {
  path: string;
  name: string | null;
  before: string | null;
  after: string | null;
  judgement: string;
}

export interface FileDiff {
  path: string;
  added: number;
  removed: number;
  bytes: number;
  patch: string | null;
}

export interface Series {
  unit: string;
  check: string | null;
  is_count: boolean;
  values: (number | null)[];
}

export type Span = { from: string; to: string };
export type Moment = { at: Time; text: string; pass: Pass | null };
export type Names = { first: string[]; count: number };
export type Markdown = string | { tag: string; children: Markdown[] };

export interface Pass {
  index: number;
  number: number;
  outcome: "pass" | "fail" | "unproven" | "broken";
  score: { checks: number; points: number } | null;
  spent: { tokens: number | null; millis: number };
  fixed: Names;
  gone: Names;
  broken: Names;
  failing: Names;
  changed: Names;
  has_tree: boolean;
  edits: Span | null;
  said: string | null;
  doubt: string | null;
  checks: { name: string; is_withheld: boolean }[];
}

export interface Finding {
  path: string;
  line: number;
  message: string;
  remedy: string;
  standing: "blocking" | "needs-review" | "warning" | "approved" | "undone";
}
