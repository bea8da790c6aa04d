//! What a language must say of itself, so that its code can get probes and mutants.
//!
//! A probe appends a line to the file `hits` of a folder: its id, a tab and the name of the running
//! test, if that is known. A mutant is on if the file `mutants` in that folder lists its id. Both
//! are done by the language's runtime, which every probed file carries, so that no file needs an
//! import, a variable or another file.

/// In the templates, these words are replaced:
///
/// - `%id%` and `%slot%` by the number of a probe or a mutant, in the change and in the file.
/// - `%slots%` by the number of probes in the file, and `%file%` by a number for the file.
/// - `%up%` by [`Self::up`], once for each module around the place.
/// - `%runtime%` and `%folder%` by string literals.
///
/// Only [`Self::top`] and [`Self::bottom`] may hold a line end.
pub struct Probing {
    /// Its captures are:
    ///
    /// - `function`, with its `name` if it has one, and `branch`, with the `guard` that leads into
    ///   it. Each has a `body` of statements, a `single` statement or an `expression`. A branch
    ///   with none of them is its own body.
    /// - `prelude` for what must stay in front of a probe, or does not count as a statement.
    /// - `compound` for a statement that nothing may precede on its line. The probe goes to its
    ///   first `head` expression, or into its first `block`.
    /// - `statement` and `condition` for what a mutant may skip and force. A condition may name
    ///   the code that it leads to as `then`, or as `skipped` if that must be skipped instead.
    /// - `ignored` for code that must stay as it is, `unmutated` for code that only gets probes,
    ///   and `conditional` for code that this platform may neither build nor run. With `.next`,
    ///   the capture is an `attribute` that says so of the next node.
    /// - `called` for a function that is called without being named.
    /// - `standalone` for a sign that the file is whole, even if the grammar finds errors in it.
    /// - `module` for what [`Self::up`] leads out of, and `imports` for what [`Self::imports`]
    ///   follows.
    pub query: &'static [&'static str],
    /// An expression that fires a probe.
    pub hit: &'static str,
    /// `%hit%` as a statement.
    pub statement: &'static str,
    /// `%hit%` together with the expression `%code%`, whose value it has.
    pub expression: &'static str,
    /// An expression that is true if a mutant is on.
    pub on: &'static str,
    /// The statement `%code%`, unless `%on%`. Where no statement may stand in front of this one,
    /// `%hit_and_on%` takes the place of `%on%`, and also fires the probe that would stand there.
    pub skipped: &'static str,
    pub forced_true: &'static str,
    pub forced_false: &'static str,
    pub load: Load,
    /// Whether the build may leave a file out without the file saying so.
    pub may_be_unbuilt: bool,
    pub top: &'static str,
    pub imports: &'static str,
    pub bottom: &'static str,
    pub runtime: &'static str,
    pub up: &'static str,
    pub quote: fn(&str) -> String,
}

/// How it becomes known that a file has run.
#[derive(Clone, Copy, PartialEq)]
pub enum Load {
    /// This expression is evaluated before anything else in the file.
    First(&'static str),
    /// The top or the bottom of the file fires the probe.
    Runtime,
    /// A file has no such moment. If it has no other probe, each of its functions fires this one.
    AnyFunction,
}

impl Probing {
    /// The row that the others fill in, with the syntax of C.
    pub(super) const DEFAULT: Self = Self {
        query: &[],
        hit: "",
        statement: " %hit%; ",
        expression: "(%hit%, %code%)",
        on: "",
        skipped: "if (!%on%) { %code% }",
        forced_true: "%on% || (%code%)",
        forced_false: "!%on% && (%code%)",
        load: Load::Runtime,
        may_be_unbuilt: false,
        top: "",
        imports: "",
        bottom: "",
        runtime: "",
        up: "",
        quote: quoted,
    };
}

/// A string literal with only the escapes that all our languages share.
pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}
