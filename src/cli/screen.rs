//! A run's progress on standard error: plain lines, and on a terminal one more that is rewritten.

use std::cell::{Cell, RefCell};
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use crate::agent::Progress;
use crate::model::values::Span;
use crate::sys::console;

pub struct Screen {
    is_terminal: bool,
    started: Instant,
    doing: RefCell<String>,
    /// The second at which the live line was last drawn.
    drawn: Cell<Option<u64>>,
}

impl Screen {
    pub fn new() -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self {
            is_terminal: std::io::stderr().is_terminal() && !is_dumb,
            started: Instant::now(),
            doing: RefCell::new("checking".into()),
            drawn: Cell::new(None),
        }
    }

    pub fn show(&self, progress: Progress) {
        self.clear();
        let doing = match progress {
            Progress::Session(_) | Progress::Started { .. } | Progress::Judged(_) => "working",
            Progress::Call(call) => call,
            Progress::Spent(_) => "checking",
            Progress::Waiting { .. } | Progress::Retrying(_) => "waiting",
        };
        if !matches!(progress, Progress::Session(_) | Progress::Call(_) | Progress::Spent(_)) {
            console::note(progress);
        }
        self.doing.replace(doing.to_owned());
        self.tick();
    }

    pub fn tick(&self) {
        let second = self.started.elapsed().as_secs();
        if self.is_terminal && self.drawn.replace(Some(second)) != Some(second) {
            console::live(&format!(
                "[{}] {}",
                Span(Duration::from_secs(second)),
                self.doing.borrow()
            ));
        }
    }

    pub fn clear(&self) {
        if self.drawn.take().is_some() {
            console::live("");
        }
    }
}
