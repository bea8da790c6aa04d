//! A run's progress on standard error: plain lines, and on a terminal one more that is rewritten.

use std::io::IsTerminal;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::agent::Progress;
use crate::model::values::Span;
use crate::report::running;
use crate::store::{runs, sessions};
use crate::sys::console;
use crate::sys::progress::Running;

const PACE: Duration = Duration::from_millis(250);

/// Where no line can be rewritten, a check or trial gets one of its own if it takes this long.
const NOTABLE_SECONDS: u64 = 2;

/// It follows the run of one session until it is dropped.
pub struct Screen(Arc<Mutex<ScreenState>>);

struct ScreenState {
    session: String,
    is_terminal: bool,
    started: Instant,
    doing: String,
    /// The live line, if one is on the terminal.
    drawn: Option<String>,
    /// The last step that got a line of its own.
    noted: Option<Running>,
    is_closed: bool,
}

impl Screen {
    pub fn new(session: &str) -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        let state = Arc::new(Mutex::new(ScreenState {
            session: session.to_owned(),
            is_terminal: std::io::stderr().is_terminal() && !is_dumb,
            started: Instant::now(),
            doing: "checking".into(),
            drawn: None,
            noted: None,
            is_closed: false,
        }));
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            while lock(&shared).draw() {
                std::thread::sleep(PACE);
            }
        });
        Self(state)
    }

    pub fn show(&self, progress: Progress) {
        let mut state = lock(&self.0);
        state.clear();
        let doing = match progress {
            Progress::Session(_) | Progress::Started { .. } | Progress::Judged(_) => "working",
            Progress::Call(call) => call,
            Progress::Spent(_) => "checking",
            Progress::Waiting { .. } | Progress::Retrying(_) => "waiting",
        };
        if !matches!(progress, Progress::Session(_) | Progress::Call(_) | Progress::Spent(_)) {
            console::note(progress);
        }
        doing.clone_into(&mut state.doing);
        state.draw();
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let mut state = lock(&self.0);
        state.is_closed = true;
        state.clear();
    }
}

impl ScreenState {
    /// False once the screen has been dropped.
    fn draw(&mut self) -> bool {
        if self.is_closed {
            return false;
        }
        let step = self.running();
        if self.is_terminal {
            let doing = step.as_ref().map_or_else(|| self.doing.clone(), running::line);
            let elapsed = Span(Duration::from_secs(self.started.elapsed().as_secs()));
            let line = format!("[{elapsed}] {doing}");
            if self.drawn.as_ref() != Some(&line) {
                console::live(&line);
                self.drawn = Some(line);
            }
        } else if let Some(step) = step
            && running::seconds(&step) >= NOTABLE_SECONDS
            && self.noted.as_ref() != Some(&step)
        {
            console::note(running::line(&step));
            self.noted = Some(step);
        }
        true
    }

    fn running(&self) -> Option<Running> {
        let id = sessions::live_run(&self.session).ok()??;
        Running::in_folder(&runs::folder().ok()?.join(id))
    }

    fn clear(&mut self) {
        if self.drawn.take().is_some() {
            console::live("");
        }
    }
}

fn lock(state: &Mutex<ScreenState>) -> MutexGuard<'_, ScreenState> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
