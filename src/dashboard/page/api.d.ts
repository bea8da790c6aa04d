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
  standing: "running" | "idle" | "stopped" | "dead";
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
}

export interface Task {
  id: string;
  status: keyof Counts;
  text: string;
  acceptance: string;
  role: string;
  interrupted: boolean;
  waits_for: string[];
  run: string | null;
  verified: "proven" | "reviewed" | "needs-review" | null;
  tokens: number;
}

export interface Glance {
  id: string;
  loop: string;
  goal: string;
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
  is_live: boolean;
  armed: Time;
  timeline: Moment[];
  findings: Finding[];
  signs: { id: number; text: string }[];
  summary: Markdown[];
}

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
  broken: Names;
  failing: Names;
  changed: Names;
  has_tree: boolean;
  said: string | null;
  doubt: string | null;
  checks: { name: string; is_withheld: boolean }[];
}

export interface Finding {
  path: string;
  line: number;
  message: string;
  remedy: string;
  standing: "blocking" | "warning" | "approved" | "undone";
}
