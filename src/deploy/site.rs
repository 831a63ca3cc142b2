//! A folder that this process has locked for writing.

use std::io;
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};

use super::intent::{INTENT, Intent, Step};
use super::plan::{SkipReason, Skipped};
use super::receipt::{RECEIPT, Receipt};
use super::stage::Stage;
use super::stat_cache;
use super::swap::{Run, Swapper};
use crate::folder::{FileStat, STATE_FOLDER};
use crate::object::TreePath;
use crate::platform::files::open_real_folder;
use crate::project::RECIPE_STATE;
use crate::store::{FileLock, durable};
use crate::util::document::{read_json, write_json_to};
use crate::util::error::{Error, ErrorKind, IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;
use crate::util::path::RealPath;
use crate::util::progress::Progress;

pub(super) struct LockedDir {
    pub(super) root: RealPath,
    pub(super) folder: Dir,
    pub(super) state: Dir,
    /// A digest of the lock file's inode number and times. Nothing writes to that file, so this
    /// survives a crash and a rename of the folder, and differs in every copy or clone of it.
    pub(super) lock_stamp: String,
    _lock: FileLock,
}

/// Whether a writer is at work in a folder, or died there.
pub(crate) fn needs_recovery(root: &RealPath) -> bool {
    is_armed(root) || Stage::exists(root)
}

/// Whether a folder has committed work that the next writer there will finish.
pub(crate) fn is_armed(root: &RealPath) -> bool {
    root.join(STATE_FOLDER).join(INTENT).exists()
}

impl LockedDir {
    /// Creates the folder if need be.
    pub(super) fn lock(root: &RealPath, progress: &dyn Progress) -> Result<Self> {
        let state_path = root.join(STATE_FOLDER);
        let new_folders = state_path.ancestors().take_while(|folder| !folder.exists()).count();
        fs_err::create_dir_all(&state_path)?;
        if new_folders > 0 {
            let mut parents = state_path.ancestors().skip(1).take(new_folders);
            parents.try_for_each(|parent| durable::sync_folder("target-create-sync", parent))?;
        }
        let folder = durable::open_folder(root).with_path("open", root)?;
        let state = folder.open_dir(STATE_FOLDER).with_path("open", &state_path)?;
        let lock_path = state_path.join("lock");
        let file = state
            .open_with("lock", OpenOptions::new().create(true).append(true))
            .with_path("open", &lock_path)?;
        let lock = FileLock::on(file.into_std(), &lock_path, progress)?;
        if lock.is_unlinked() {
            // `eject` has removed it during the wait.
            return Self::lock(root, progress);
        }
        if !state.metadata(".gitignore").is_ok_and(|ignore| ignore.len() > 0) {
            state.write(".gitignore", "*\n").with_path("write in", &state_path)?;
        }
        let mut stamp = Vec::new();
        FileStat::at(&state, "lock").with_path("read", &lock_path)?.digest_into(&mut stamp);
        let lock_stamp = format!("{:.32}", blake3::hash(&stamp).to_hex());
        Ok(Self { root: root.clone(), folder, state, lock_stamp, _lock: lock })
    }

    /// Finishes what any writer committed here, and removes what it only staged.
    ///
    /// `journalled` is this home's own committed work, which may not have been armed yet.
    pub(super) fn recover(&self, journalled: Option<&Intent>) -> Result<Vec<Skipped>> {
        let stage = Stage::find(self)?;
        if needs_recovery(&self.root) {
            // The dead writer may have armed or disarmed the folder without syncing that.
            durable::sync_entry("recovery-sync", &self.state, ".")
                .with_path("write in", &self.root)?;
            stat_cache::sweep(&self.state);
        }
        if let (Some(stage), Some(ours)) = (&stage, journalled)
            && read_intent(&stage.folder, &self.root)
                .ok()
                .flatten()
                .is_some_and(|staged| staged.token == ours.token)
        {
            self.arm(stage)?;
        }
        let armed = match (read_intent(&self.state, &self.root), journalled) {
            (Err(error), Some(ours)) if error.kind() == ErrorKind::Damaged => Some(ours.clone()),
            (armed, _) => armed.map_err(|error| {
                error.if_damaged("delete that file; each copy there is still whole")
            })?,
        };
        let Some(mut intent) = armed else {
            return stage.map_or(Ok(None), |stage| self.clear(stage)).map(Vec::from_iter);
        };
        let is_journalled = journalled.is_some_and(|ours| ours.token == intent.token);
        if !is_journalled && intent.lock_stamp.as_ref() != Some(&self.lock_stamp) {
            return Err(came_from_elsewhere(&self.root));
        }
        let (stage, run) = match stage {
            Some(stage) => (stage, Run::Resumed),
            None => (Stage::create(self, intent.has_skills())?, Run::StageLost),
        };
        let mut skipped = self.carry_out(&mut intent, &stage, run)?;
        skipped.extend(self.clear(stage)?);
        Ok(skipped)
    }

    /// Removes a spent stage. What cannot be deleted must not block the folder, so it is set aside.
    pub(super) fn clear(&self, stage: Stage) -> Result<Option<Skipped>> {
        match stage.remove() {
            Err(error) if !error.is_disk_fault() => {
                let obstacle = SkipReason::Leftover(stage.set_aside().map_err(|_| error)?);
                Ok(Some(Skipped { root: self.root.clone(), path: TreePath::default(), obstacle }))
            }
            removed => removed.map(|()| None),
        }
    }

    /// From here on, any writer that locks this folder will finish the staged work.
    pub(super) fn arm(&self, stage: &Stage) -> Result<()> {
        failpoint("arm")
            .and_then(|()| stage.folder.rename(INTENT, &self.state, INTENT))
            .and_then(|()| durable::sync_entry("arm-sync", &self.state, "."))
            .with_path("write in", self.root.join(STATE_FOLDER))
    }

    /// Swaps, records, and disarms. Steps that could not be done are taken out of `intent`.
    pub(super) fn carry_out(
        &self,
        intent: &mut Intent,
        stage: &Stage,
        run: Run,
    ) -> Result<Vec<Skipped>> {
        let outcomes =
            Swapper { site: self, stage, token: &intent.token, run }.swap_all(&intent.steps)?;
        let mut skipped = Vec::new();
        let mut outcomes = outcomes.into_iter();
        intent.steps.retain(|step| {
            let obstacle: Option<SkipReason> = outcomes.next().flatten();
            let is_done = obstacle.is_none();
            skipped.extend(obstacle.map(|obstacle| Skipped {
                root: self.root.clone(),
                path: step.path.clone(),
                obstacle,
            }));
            is_done
        });
        if intent.has_skills() {
            self.write_receipt(intent)?;
        }
        // Durably gone before the stage is, or a half-deleted old copy could be swapped back in.
        failpoint("disarm")
            .and_then(|()| self.state.remove_file(INTENT))
            .and_then(|()| durable::sync_entry("disarm-sync", &self.state, "."))
            .with_path("write in", self.root.join(STATE_FOLDER))?;
        Ok(skipped)
    }

    fn write_receipt(&self, intent: &Intent) -> Result<()> {
        let (mut receipt, _) = Receipt::load(&self.root)?;
        for (step, skill) in intent.steps.iter().filter_map(|step| Some((step, step.skill()?))) {
            match entry_after(step) {
                Some(entry) => receipt.skills.insert(skill, entry.clone()),
                None => receipt.skills.remove(&skill),
            };
        }
        receipt.path = self.root.to_string();
        receipt.owners.extend(intent.owners.clone());
        receipt
            .owners
            .retain(|owner, _| receipt.skills.values().any(|entry| entry.owner == *owner));
        durable::replace_file_in(&self.state, RECEIPT, 0o666, |file| write_json_to(file, &receipt))
            .with_path("write", self.root.join(STATE_FOLDER).join(RECEIPT))
    }

    /// The folder that holds `path`, made if need be, and the name in it.
    pub(super) fn parent_of<'a>(&self, path: &'a Path) -> io::Result<(Dir, &'a Path)> {
        let name = path.file_name().ok_or(io::ErrorKind::InvalidInput)?.as_ref();
        match path.parent().filter(|parent| !parent.as_os_str().is_empty()) {
            Some(parent) => {
                self.folder.create_dir_all(parent).and_then(|()| self.folder.open_dir(parent))
            }
            None => self.folder.try_clone(),
        }
        .map(|folder| (folder, name))
    }

    /// Like [`Self::parent_of`], for an intent that was found here. The folder may have changed
    /// since that was planned, so the path may lead through no link, and not into `.git`.
    pub(super) fn guarded_parent_of<'a>(&self, path: &'a Path) -> io::Result<(Dir, &'a Path)> {
        if path.iter().any(|name| name.eq_ignore_ascii_case(".git")) {
            return Err(io::Error::other("skillstow writes nothing in `.git`"));
        }
        let mut names = path.iter().map(Path::new);
        let name = names.next_back().ok_or(io::ErrorKind::InvalidInput)?;
        let parent = names.try_fold(self.folder.try_clone()?, |parent, name| {
            parent.create_dir_all(name).and_then(|()| open_real_folder(&parent, name))
        });
        Ok((parent?, name))
    }
}

fn came_from_elsewhere(root: &RealPath) -> Error {
    let file = root.join(STATE_FOLDER).join(INTENT);
    Error::invalid(
        format!(
            "`{}` came with a clone or a copy of that folder, so its changes were not carried out",
            file.display()
        ),
        "delete that file, then run `skillstow sync`",
    )
}

fn entry_after(step: &Step) -> Option<&super::receipt::Entry> {
    step.entry.as_ref()?.after.as_deref()
}

fn read_intent(folder: &Dir, root: &RealPath) -> Result<Option<Intent>> {
    let path = root.join(STATE_FOLDER).join(INTENT);
    let bytes = if_found(folder.read(INTENT)).with_path("read", &path)?;
    bytes.map(|bytes| read_json(format_args!("`{}`", path.display()), &bytes)).transpose()
}

/// Removes all trace of skillstow from a target in which no owner has a copy left.
pub(crate) fn remove_state(root: &RealPath, progress: &dyn Progress) -> Result<()> {
    let site = LockedDir::lock(root, progress)?;
    if Receipt::load(root)?.0.skills.is_empty() && !needs_recovery(root) {
        // By name, since someone may have chosen that very folder as a home.
        let has_records = RECIPE_STATE.iter().any(|name| root.join(name).exists());
        let ignore = (!has_records).then_some(".gitignore");
        for name in
            [RECEIPT, stat_cache::FILE, stat_cache::CLOCK].into_iter().chain(ignore).chain(["lock"])
        {
            if_found(site.state.remove_file(name))
                .with_path("remove", root.join(STATE_FOLDER).join(name))?;
        }
        let _ = site.folder.remove_dir(STATE_FOLDER);
    }
    Ok(())
}
