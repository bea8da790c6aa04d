//! Tables of what must come of a change. The expected endings are those of `docs/verdict.md`, and of
//! the rows that `tests/it` plays against real runners.

mod changes;
mod obligations;
mod toy;
