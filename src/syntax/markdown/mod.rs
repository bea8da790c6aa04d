//! Hand-written Markdown, with the bytes of each part, so that a file can be edited in place.
//!
//! pulldown-cmark tells code, comments and markup from text. A renderer would then drop what
//! people plainly meant: `##Open`, `• item`, a list indented by four spaces, a pipe in a command
//! in a table. We forgive those.

mod inline;
mod lines;
mod row;

pub use inline::{
    InlinePiece, code_span, code_spans, field, is_blank, is_struck, label, pieces, shown,
    unaccented, unmarked,
};
pub use lines::{
    Line, LineKind, Unclosed, after_bullet, indented_code, lines_under, read, read_all, scan,
    unquoted,
};
pub use row::{Cell, TableRow};
