//! Waits until a file of an editable skill is saved.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::folders::EditableSkill;
use crate::folder::is_excluded;
use crate::home::Home;
use crate::object::Name;
use crate::util::error::{Error, ErrorKind, Result};

/// An editor saves in several steps. They are over once nothing has happened for this long.
const QUIET: Duration = Duration::from_millis(20);
/// A program that never stops writing does not hold a sync back for longer than this.
const LONGEST_SAVE: Duration = Duration::from_millis(500);

/// Watches the folders of the editable skills, and the settings that say which those are. It uses
/// the system's notifications, and so no processor time while nothing happens.
pub(crate) struct FolderWatcher {
    /// The watches end when this is dropped.
    _watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    folders: BTreeSet<PathBuf>,
    settings: PathBuf,
    /// Whether a folder has been replaced, or the settings have changed.
    is_outdated: bool,
}

impl FolderWatcher {
    pub(crate) fn start(home: &Home) -> Result<Self> {
        let current = home.current()?;
        let skills = EditableSkill::all(home, &current)?;
        let folders: BTreeSet<_> = skills
            .iter()
            .flat_map(EditableSkill::all_folders)
            .map(|folder| PathBuf::from_iter(folder.components()))
            .collect();
        let settings = home.store.layout().settings().to_path_buf();

        let (sender, events) = channel();
        let mut watcher = notify::recommended_watcher(sender).map_err(cannot_watch)?;
        // A folder that is replaced, as by `git switch`, is noticed in the folder above it.
        for path in folders.iter().chain([&settings]) {
            if let Some(above) = path.ancestors().skip(1).find(|above| above.is_dir())
                && !folders.iter().any(|folder| above.starts_with(folder))
            {
                watcher
                    .watch(above, RecursiveMode::NonRecursive)
                    .map_err(cannot_watch)?;
            }
        }
        for folder in folders.iter().filter(|folder| folder.is_dir()) {
            watcher
                .watch(folder, RecursiveMode::Recursive)
                .map_err(cannot_watch)?;
        }
        Ok(Self {
            _watcher: watcher,
            events,
            folders,
            settings,
            is_outdated: false,
        })
    }

    pub(crate) fn folders(&self) -> &BTreeSet<PathBuf> {
        &self.folders
    }

    /// Whether a new watcher is needed to see every further save.
    pub(crate) fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    /// Waits for a save, for ever or for `patience`. Returns whether there was one.
    pub(crate) fn wait(&mut self, patience: Option<Duration>) -> bool {
        if !self.next_change(patience) {
            return false;
        }
        let began = Instant::now();
        while began.elapsed() < LONGEST_SAVE && self.next_change(Some(QUIET)) {}
        true
    }

    fn next_change(&mut self, patience: Option<Duration>) -> bool {
        let deadline = patience.map(|patience| Instant::now() + patience);
        loop {
            let received = match deadline {
                Some(deadline) => {
                    let left = deadline.saturating_duration_since(Instant::now());
                    self.events.recv_timeout(left).ok()
                }
                None => self.events.recv().ok(),
            };
            match received {
                None => return false,
                Some(Ok(event)) if !event.need_rescan() => {
                    if self.is_change(&event) {
                        return true;
                    }
                }
                // Some events were lost, so anything may have happened.
                Some(_) => {
                    self.is_outdated = true;
                    return true;
                }
            }
        }
    }

    fn is_change(&mut self, event: &Event) -> bool {
        if event.kind.is_access() {
            return false;
        }
        let mut is_change = false;
        for path in &event.paths {
            let holds_a_folder = self.folders.iter().any(|folder| folder.starts_with(path));
            if holds_a_folder || *path == self.settings {
                self.is_outdated = true;
                is_change = true;
            }
            let mut within = self
                .folders
                .iter()
                .filter_map(|folder| path.strip_prefix(folder).ok());
            is_change |= within.any(may_be_in_a_skill);
        }
        is_change
    }
}

/// Whether `path` is outside `.git` and the like, which change whenever git is merely asked.
fn may_be_in_a_skill(path: &Path) -> bool {
    path.iter()
        .all(|name| !Name::from_os_str(name).is_ok_and(|name| is_excluded(&name)))
}

fn cannot_watch(error: notify::Error) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("the folders cannot be watched: {error}"),
        "run `skillstow sync` after each change, or `skillstow connect AGENT --mode sync`",
    )
    .with_source(error)
}
