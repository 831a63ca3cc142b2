//! Carries out an intent in a locked folder: arms it, swaps the copies, writes the receipt and
//! clears up. The same code finishes an intent that a dead writer left there.

use cap_std::fs::Dir;
use tracing::debug;

use super::intent::{INTENT, Intent};
use super::locked_dir::LockedDir;
use super::plan::{SkipReason, Skipped};
use super::receipt::{RECEIPT, Receipt};
use super::stage::Stage;
use super::stat_cache;
use super::swap::{Attempt, Swapper};
use crate::folder::STATE_FOLDER;
use crate::object::TreePath;
use crate::platform::FileMode;
use crate::platform::conventions::PathText as _;
use crate::project::RECIPE_STATE;
use crate::store::{Store, durable};
use crate::util::document::{read_json, write_json_to};
use crate::util::error::{Error, ErrorKind, IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;
use crate::util::path::RealPath;
use crate::util::progress::Progress;

/// Whether a writer is at work in a folder, or died there.
pub(crate) fn needs_recovery(root: &RealPath) -> bool {
    is_armed(root) || Stage::exists(root)
}

/// Whether a folder has committed work that the next writer there will finish.
pub(crate) fn is_armed(root: &RealPath) -> bool {
    root.join(STATE_FOLDER).join(INTENT).exists()
}

impl LockedDir {
    /// Finishes what any writer committed here, and removes what it only staged.
    ///
    /// `journalled` is this home's own committed work, which may not have been armed yet.
    pub(super) fn recover(
        &self,
        store: &Store,
        journalled: Option<&Intent>,
    ) -> Result<Vec<Skipped>> {
        let stage = Stage::find(self)?;
        if needs_recovery(&self.root) {
            debug!(folder = %self.root, "recovering after an interrupted writer");
            // The dead writer may have armed or disarmed the folder without syncing that.
            durable::sync_entry("recovery-sync", &self.state, ".")
                .with_path("write in", &self.root)?;
            stat_cache::sweep(&self.state);
        }
        if let Some(stage) = &stage
            && let Some(ours) = journalled
            && let Ok(Some(staged)) = read_intent(&stage.folder, &self.root)
            && staged.token == ours.token
        {
            self.arm(stage)?;
        }

        let mut skipped = Vec::new();
        let Some(mut intent) = self.armed_intent(journalled)? else {
            if let Some(stage) = stage {
                self.clear(stage, &mut skipped)?;
            }
            return Ok(skipped);
        };
        let (stage, attempt) = match stage {
            Some(stage) => (stage, Attempt::Resumed),
            None => (Stage::create(self, &intent)?, Attempt::StageLost),
        };
        skipped = self.carry_out(store, &mut intent, &stage, attempt)?;
        self.clear(stage, &mut skipped)?;
        Ok(skipped)
    }

    /// Reads the intent that is armed here, if any. If that file is damaged, `journalled` is used
    /// in its place. An intent that came with a clone of the folder is an error.
    fn armed_intent(&self, journalled: Option<&Intent>) -> Result<Option<Intent>> {
        let intent = match (read_intent(&self.state, &self.root), journalled) {
            (Ok(None), _) => return Ok(None),
            (Ok(Some(intent)), _) => intent,
            (Err(error), Some(ours)) if error.kind() == ErrorKind::Damaged => ours.clone(),
            (Err(error), _) => {
                return Err(error.if_damaged("delete that file; each copy there is still whole"));
            }
        };
        let is_journalled = journalled.is_some_and(|ours| ours.token == intent.token);
        if !is_journalled && intent.lock_digest.as_ref() != Some(&self.lock_digest) {
            return Err(came_from_elsewhere(&self.root));
        }
        Ok(Some(intent))
    }

    /// Removes a stage that is no longer needed. What cannot be deleted must not block the folder,
    /// so it is set aside and reported in `skipped`.
    pub(super) fn clear(&self, stage: Stage, skipped: &mut Vec<Skipped>) -> Result<()> {
        let path = stage.path.clone();
        match stage.remove() {
            Err(error) if !error.is_disk_fault() => {
                let leftover = Stage::set_aside(&path).map_err(|_| error)?;
                skipped.push(self.skipped(TreePath::default(), SkipReason::Leftover(leftover)));
                Ok(())
            }
            removed => removed,
        }
    }

    /// Moves the intent from the stage into the state folder. From here on, any writer that locks
    /// this folder will finish the staged work.
    pub(super) fn arm(&self, stage: &Stage) -> Result<()> {
        debug!(folder = %self.root, "arming");
        let arm = || {
            durable::retry_if_busy(|| {
                failpoint("arm")?;
                stage.folder.rename(INTENT, &self.state, INTENT)
            })?;
            durable::sync_entry("arm-sync", &self.state, ".")
        };
        arm().with_path("write in", self.root.join(STATE_FOLDER))
    }

    /// Removes the armed intent. It must be durably gone before the stage is, or a half-deleted old
    /// copy could be swapped back in.
    fn disarm(&self) -> Result<()> {
        let disarm = || {
            durable::retry_if_busy(|| {
                failpoint("disarm")?;
                self.state.remove_file(INTENT)
            })?;
            durable::sync_entry("disarm-sync", &self.state, ".")
        };
        disarm().with_path("write in", self.root.join(STATE_FOLDER))
    }

    /// Swaps the copies, writes the receipt and disarms the folder. Steps that could not be done
    /// are taken out of `intent`, and returned.
    pub(super) fn carry_out(
        &self,
        store: &Store,
        intent: &mut Intent,
        stage: &Stage,
        attempt: Attempt,
    ) -> Result<Vec<Skipped>> {
        debug!(folder = %self.root, steps = intent.steps.len(), ?attempt, "swapping");
        let swapper = Swapper {
            store,
            dir: self,
            stage,
            token: &intent.token,
            attempt,
        };
        let mut outcomes = swapper.swap_all(&intent.steps)?.into_iter();
        let mut skipped = Vec::new();
        intent.steps.retain(|step| {
            let Some(Some(reason)) = outcomes.next() else {
                return true;
            };
            skipped.push(self.skipped(step.path.clone(), reason));
            false
        });
        if intent.has_skills() {
            self.write_receipt(intent)?;
        }
        self.disarm()?;
        Ok(skipped)
    }

    fn write_receipt(&self, intent: &Intent) -> Result<()> {
        let (mut receipt, _) = Receipt::load(&self.root)?;
        for step in &intent.steps {
            let Some(skill) = step.skill() else { continue };
            match step.entry_after() {
                Some(entry) => receipt.skills.insert(skill, entry.clone()),
                None => receipt.skills.remove(&skill),
            };
        }
        receipt.path = self.root.to_string();
        receipt.owners.extend(intent.owners.clone());
        receipt
            .owners
            .retain(|owner, _| receipt.skills.values().any(|entry| entry.owner == *owner));
        durable::replace_file_in(&self.state, RECEIPT, FileMode::SHARED_FILE, |file| {
            write_json_to(file, &receipt)
        })
        .with_path("write", self.root.join(STATE_FOLDER).join(RECEIPT))
    }
}

fn came_from_elsewhere(root: &RealPath) -> Error {
    let file = root.join(STATE_FOLDER).join(INTENT);
    Error::invalid(
        format!(
            "`{}` came with a clone or a copy of that folder, so its changes were not carried out",
            file.with_slashes()
        ),
        "delete that file, then run `skillstow sync`",
    )
}

fn read_intent(folder: &Dir, root: &RealPath) -> Result<Option<Intent>> {
    let path = root.join(STATE_FOLDER).join(INTENT);
    let Some(bytes) = if_found(folder.read(INTENT)).with_path("read", &path)? else {
        return Ok(None);
    };
    read_json(format_args!("`{}`", path.with_slashes()), &bytes).map(Some)
}

/// Removes all trace of skillstow from a target in which no owner has a copy left.
pub(crate) fn remove_state(root: &RealPath, progress: &dyn Progress) -> Result<()> {
    let dir = LockedDir::lock(root, progress)?;
    let (receipt, _) = Receipt::load(root)?;
    if !receipt.skills.is_empty() || needs_recovery(root) {
        return Ok(());
    }

    // The files are removed by name, since someone may have chosen that very folder as a home.
    let mut names = vec![RECEIPT, stat_cache::FILE, stat_cache::CLOCK];
    if !RECIPE_STATE.iter().any(|name| root.join(name).exists()) {
        names.push(".gitignore");
    }
    names.push("lock");
    for name in names {
        if_found(dir.state.remove_file(name))
            .with_path("remove", root.join(STATE_FOLDER).join(name))?;
    }
    if let Err(error) = dir.unlock().remove_dir(STATE_FOLDER) {
        debug!(folder = %root, %error, "left the state folder in place");
    }
    Ok(())
}
