//! Opening a checkout in the person's editor, and keeping it until its edits are safe.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::context::Context;
use super::{Exit, json, view};
use crate::home::Home;
use crate::ops::inspect::diff::diff_plan;
use crate::ops::overlay::capture::Capture;
use crate::ops::overlay::checkout::{EditCheckout, has_edits, plan_checkout_edits};
use crate::plan::request::SyncOptions;
use crate::util::error::{Error, ErrorKind, Result};

impl Context<'_> {
    /// Lets a person edit `files`, and takes the checkout in.
    pub(super) fn edit(
        &self,
        home: &Home,
        workbench: EditCheckout,
        files: &[PathBuf],
        sync: Option<SyncOptions>,
    ) -> Result<Exit> {
        if workbench.is_resumed() {
            self.ui
                .warn(format_args!("going on with the edits in `{}`", workbench.path().display()));
        }
        for other in workbench.others() {
            self.ui.warn(format_args!(
                "unfinished work on an earlier version is in `{}`; copy what you need from there, and delete it",
                other.display()
            ));
        }
        let edited =
            if self.opens_editor() { self.run_editor(workbench.path(), files) } else { Ok(()) };
        let (mut is_done, mut is_partial) = (false, false);
        let result =
            edited.and_then(|()| plan_checkout_edits(home, &workbench, sync)).and_then(|capture| {
                is_partial = capture.is_partial;
                let (exit, is_taken) = self.take_edits(home, capture)?;
                is_done = is_taken;
                Ok(exit)
            });
        if self.global.dry_run {
            return result;
        }
        if is_done && is_partial {
            self.ui.warn(format_args!(
                "not all of the checkout was taken, so it is kept in `{}` until you delete it",
                workbench.set_aside()?.display()
            ));
            return result;
        }
        if is_done || has_edits(home, &workbench) == Ok(false) {
            return workbench.discard().and(result);
        }
        let kept = format!(
            "the edits stay in `{}`, and the same command opens them again",
            workbench.path().display()
        );
        result.inspect(|_| self.ui.warn(&kept)).map_err(|error| {
            Error::new(error.kind(), error.to_string(), format!("{}; {kept}", error.hint()))
        })
    }

    /// Shows what was edited before the plan. Says also whether the plan has taken it in.
    pub(super) fn take_edits(
        &self,
        home: &Home,
        Capture { plan, findings, .. }: Capture<'_>,
    ) -> Result<(Exit, bool)> {
        let diffs = diff_plan(&plan)?;
        view::findings(self.ui, &findings);
        if !self.ui.quiet {
            view::diff::show(self.ui, &diffs);
        }
        let fate = self.decide(plan)?;
        let is_taken = fate.keeps_edits();
        Ok((
            self.conclude(home, &fate, json::Captured { diffs: &diffs, findings: &findings })?,
            is_taken,
        ))
    }

    fn editor(&self) -> Option<String> {
        let named = ["VISUAL", "EDITOR"]
            .iter()
            .find_map(|name| std::env::var(name).ok().filter(|value| !value.trim().is_empty()));
        named.or_else(|| self.ui.interactive.then(|| "vi".into()))
    }

    fn opens_editor(&self) -> bool {
        !self.global.dry_run && self.global.plan.is_none()
    }

    pub(super) fn lacks_editor(&self) -> bool {
        self.opens_editor() && self.editor().is_none()
    }

    fn run_editor(&self, folder: &Path, files: &[PathBuf]) -> Result<()> {
        let failed = |why: String| {
            Error::new(
                ErrorKind::InvalidInput,
                why,
                "set `EDITOR` to a command that waits until you have finished",
            )
        };
        let editor =
            self.editor().ok_or_else(|| failed("there is no editor, and no terminal".into()))?;
        self.ui.flush();
        // The variable is a shell command, as it is for git. File names stay arguments.
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("{editor} \"$@\""), "editor"])
            .args(files.iter().map(|file| folder.join(file)))
            .current_dir(folder);
        if self.ui.json {
            command.stdout(std::io::stderr());
        }
        match command.status()? {
            status if status.success() => Ok(()),
            status => Err(failed(format!(
                "the editor `{editor}` failed with {status}, so nothing was changed"
            ))),
        }
    }
}
