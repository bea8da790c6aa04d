//! A run's folder: its frozen definition and its append-only journal.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde::Deserialize;

use crate::model::journal::{Arming, Entry, Event, Place, Record, VERSION};
use crate::model::skill::Loop;
use crate::sys::files::{self, Lock};
use crate::sys::owned;
use crate::sys::process;
use crate::sys::progress::{Recorder, Running};

pub const JOURNAL: &str = "journal.jsonl";
/// In the state folder, with the last duration of each check and trial.
pub const TIMINGS: &str = "timings";
pub const SUMMARY: &str = "EXIT_SUMMARY.md";
const DEFINITION: &str = "definition.json";

#[derive(Clone, Debug)]
pub struct Run {
    pub folder: PathBuf,
    pub record: Record,
    /// How much of the journal is in `record`.
    read_to: u64,
    /// The journal stops in the middle of a line.
    torn: bool,
}

/// The frozen definition is not the one that the run was armed with.
#[derive(Debug, thiserror::Error)]
#[error("the run's frozen definition was changed after arming")]
pub struct Altered;

pub fn folder() -> Result<PathBuf> {
    Ok(super::home()?.join("runs"))
}

/// Makes the folder of a new run. Ids sort by the time of arming.
pub fn reserve() -> Result<(String, PathBuf)> {
    let time = Timestamp::now().strftime("%Y%m%d-%H%M%S-%3f");
    let id = format!("{time}{}", &files::sha256(process::fresh_mark())[..4]);
    let path = folder()?.join(&id);
    files::create_private(&path).with_context(|| {
        format!(
            "cannot create {}; in a sandbox, let the hook arm the loop, or set LOOPHOOK_HOME",
            path.display()
        )
    })?;
    Ok((id, path))
}

/// Deletes the folder of a run. One that holds neither of a run's first files is someone else's,
/// since `LOOPHOOK_HOME` may name a folder that already had a `runs`.
pub fn remove(folder: &Path) -> Result<()> {
    if [JOURNAL, "check.lock"].iter().any(|name| folder.join(name).is_file()) {
        owned::adopt(folder)?;
    }
    owned::remove(folder)
}

/// The id of every run, newest first.
pub fn ids() -> Result<Vec<String>> {
    let mut ids = files::names_in(&folder()?)?;
    ids.reverse();
    Ok(ids)
}

/// Every run that can be read and whose first line is `wanted`, newest first.
pub fn matching(wanted: impl Fn(&Arming) -> bool) -> Result<impl Iterator<Item = Run>> {
    let folder = folder()?;
    let is_wanted = move |id: &String| arming(&folder.join(id)).is_some_and(|first| wanted(&first));
    Ok(ids()?.into_iter().filter(is_wanted).filter_map(|id| Run::open(&id).ok()))
}

/// The session's runs, newest first, with the one that it took over from an earlier id.
pub fn of_session(session: &str) -> Result<impl Iterator<Item = Run> + use<>> {
    let (inherited, session) = (super::sessions::inherited(session)?, session.to_owned());
    matching(move |arming| arming.session == session || Some(&arming.id) == inherited.as_ref())
}

/// The first line of the journal in a run's folder.
pub(super) fn arming(folder: &Path) -> Option<Box<Arming>> {
    let journal = std::fs::File::open(folder.join(JOURNAL)).ok()?;
    let first: Entry = serde_json::from_str(&BufReader::new(journal).lines().next()?.ok()?).ok()?;
    if let Event::Armed(arming) = first.event { Some(arming) } else { None }
}

impl Run {
    /// Freezes the loop in a reserved folder and starts the journal.
    pub fn create(folder: PathBuf, looped: &Loop, mut arming: Arming) -> Result<Self> {
        let frozen = serde_json::to_string_pretty(looped)?;
        arming.sha256 = files::sha256(&frozen);
        files::write_atomic(&folder.join(DEFINITION), frozen)?;
        let first = Entry { at: Timestamp::now(), event: Event::Armed(Box::new(arming)) };
        files::write_atomic(&folder.join(JOURNAL), serde_json::to_string(&first)? + "\n")?;
        Self::read(folder)
    }

    pub fn exists(id: &str) -> bool {
        folder().is_ok_and(|folder| folder.join(id).exists())
    }

    pub fn open(id: &str) -> Result<Self> {
        let is_id = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        ensure!(is_id, "`{id}` is not the id of a run; see `loophook status --all`");
        Self::read(folder()?.join(id))
    }

    fn read(folder: PathBuf) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let path = folder.join(JOURNAL);
        let bytes = fs_err::read(&path)?;
        let first = bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        if serde_json::from_slice(first).is_ok_and(|first: Versioned| first.version > VERSION) {
            bail!(crate::sys::versioned::Newer(path));
        }
        let Ok(Entry { at, event: Event::Armed(arming) }) = serde_json::from_slice(first) else {
            bail!(
                "{}:1: the journal is damaged; `loophook disarm` frees the session",
                path.display()
            );
        };
        let mut run = Self {
            folder,
            record: Record::new(*arming, at),
            read_to: first.len() as u64,
            torn: false,
        };
        run.absorb(&bytes[first.len()..]);
        Ok(run)
    }

    /// Takes in whole lines. One that cannot be read is skipped, so the rest of the run survives.
    fn absorb(&mut self, bytes: &[u8]) {
        self.torn = false;
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.torn = !line.ends_with(b"\n");
            if !self.torn {
                self.read_to += line.len() as u64;
                let entry = match self.record.arming.version {
                    1 => super::first_journal::entry(line),
                    _ => serde_json::from_slice(line),
                };
                if let Ok(entry) = entry {
                    self.record.apply(entry);
                }
            }
        }
    }

    /// Reads what other processes have appended.
    pub fn refresh(&mut self) -> Result<()> {
        let mut file = fs_err::File::open(self.journal())?;
        file.seek(SeekFrom::Start(self.read_to))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        self.absorb(&bytes);
        Ok(())
    }

    /// Appends, in one write, the events that `decide` chooses on seeing the latest record.
    /// Nobody else writes in between. False if it chose none.
    pub fn update(&mut self, decide: impl FnOnce(&Record) -> Vec<Event>) -> Result<bool> {
        let _lock = self.lock("journal")?;
        self.refresh()?;
        let events = decide(&self.record);
        if events.is_empty() {
            return Ok(false);
        }
        let is_ending = events.iter().any(|event| matches!(event, Event::Ended { .. }));
        if is_ending {
            // If this process is killed before it writes the new summary, none is better than one
            // that tells of another ending.
            files::if_present(fs_err::remove_file(self.summary()))?;
        }
        // If the last write was cut short just before its line end, a bare line end would make that
        // event valid after all. The mark keeps it unreadable.
        let mut lines = String::from(if self.torn { " (torn)\n" } else { "" });
        for event in events {
            lines += &(serde_json::to_string(&Entry { at: Timestamp::now(), event })? + "\n");
        }
        let mut file = fs_err::File::options().append(true).open(self.journal())?;
        file.write_all(lines.as_bytes())?;
        if is_ending {
            file.sync_data()?;
        }
        self.refresh()?;
        Ok(true)
    }

    pub fn append(&mut self, event: Event) -> Result<()> {
        self.update(|_| vec![event]).map(drop)
    }

    /// Records a warning for the summary, once.
    pub fn warn(&mut self, text: impl ToString) -> Result<()> {
        let text = text.to_string();
        let is_new = |record: &Record| record.warnings().all(|known| known != text);
        self.update(|record| {
            is_new(record).then(|| Event::Warning { text: text.clone() }).into_iter().collect()
        })
        .map(drop)
    }

    /// Whether the last write was cut short, as opposed to being under way.
    pub fn is_torn(&mut self) -> Result<bool> {
        if self.torn {
            self.update(|_| Vec::new())?;
        }
        Ok(self.torn)
    }

    /// The loop as it was at arming.
    pub fn frozen(&self) -> Result<Loop> {
        let path = self.folder.join(DEFINITION);
        let bytes = fs_err::read(&path)?;
        ensure!(files::sha256(&bytes) == self.record.arming.sha256, Altered);
        serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged", path.display()))
    }

    pub fn lock(&self, name: &str) -> Result<Lock> {
        Lock::acquire(&self.folder.join(format!("{name}.lock")))
    }

    pub fn is_checking(&self) -> bool {
        Lock::is_held(&self.folder.join("check.lock"))
    }

    /// The check or trial that is running now.
    pub fn running(&self) -> Option<Running> {
        Running::in_folder(&self.folder)
    }

    pub fn recorder(&self) -> Result<Recorder> {
        let arming = &self.record.arming;
        Ok(Recorder {
            folder: self.folder.clone(),
            timings: super::home()?.join(TIMINGS),
            project: arming.project.clone(),
            definition: arming.sha256.clone(),
        })
    }

    pub fn id(&self) -> &str {
        &self.record.arming.id
    }

    /// A file or folder of which each place has its own.
    pub fn of_place(&self, name: &str) -> PathBuf {
        self.folder.join(match self.record.place().number {
            0 => name.to_owned(),
            number => format!("place-{number}-{name}"),
        })
    }

    /// The run as it would be after this event. The journal does not hear of it.
    pub fn with(&self, event: Event) -> Self {
        let mut after = self.clone();
        after.record.apply(Entry { at: Timestamp::now(), event });
        after
    }

    /// The run as it would be in that place.
    pub fn at(&self, place: &Place) -> Self {
        self.with(Event::Moved(Box::new(place.clone())))
    }

    /// The run as it was in each other worktree that is still there.
    pub fn in_other_places(&self) -> Vec<Self> {
        let (mut seen, mut runs) = (vec![&self.record.place().top], Vec::new());
        for place in self.record.places().rev() {
            if !seen.contains(&&place.top) && place.root.exists() {
                runs.push(self.at(place));
            }
            seen.push(&place.top);
        }
        runs
    }

    pub fn journal(&self) -> PathBuf {
        self.folder.join(JOURNAL)
    }

    pub fn summary(&self) -> PathBuf {
        self.folder.join(SUMMARY)
    }
}
