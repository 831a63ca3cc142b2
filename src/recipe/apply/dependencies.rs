//! Carries out `nc:dep` steps.
//!
//! The manifest is edited here, so that the edit can be taken back exactly. The package manager
//! only brings its lock file and its downloads in line.

use serde_json::json;

use super::{Outcome, Pass};
use crate::object::TreePath;
use crate::recipe::call::Call;
use crate::recipe::dependency::{Dependencies, Package, installer_of};
use crate::recipe::directive::{Action, Merge, PatchText, Purpose, Step};
use crate::recipe::document::Format;
use crate::recipe::hunk::Hunk;
use crate::recipe::interpreter::ApplyMode;
use crate::recipe::transcript::StepState;
use crate::util::code::Code;
use crate::util::error::Result;

impl Pass<'_, '_> {
    /// Pins each package in the manifest, and runs the package manager if that changed anything.
    pub(super) fn depend(&mut self, step: &Step, dependencies: &Dependencies) -> Result<Outcome> {
        let manifest = dependencies.manifest()?;
        self.interpreter.named.extend(dependencies.lock_files());
        // Only pip's list of requirements is complete without anything else in it.
        if !manifest.as_bytes().ends_with(b".txt") {
            self.existing(&manifest)?;
        }
        let bytes = self
            .interpreter
            .tree
            .read(&manifest)?
            .map(|file| file.bytes)
            .unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);

        let mut has_changed = false;
        for package in &dependencies.packages {
            let edit = manifest_edit(dependencies.manager.as_deref(), &manifest, &text, package);
            has_changed |= matches!(self.act(step, &edit)?, Outcome::Done(StepState::Apply));
        }
        if !has_changed || self.mode == ApplyMode::Recognize {
            return Ok(Outcome::SKIPPED);
        }

        if let Some(command) = self.installer(dependencies) {
            self.interpreter
                .execute(&Call::of(self.skill, &command, Purpose::Change).into_build())?;
        } else {
            let message = format!(
                "`{manifest}` gains a dependency and has no lock file beside it, so install that \
                 yourself"
            );
            self.interpreter
                .transcript
                .notices
                .warn_once(Code::NotInstalled, message);
        }
        Ok(Outcome::APPLIED)
    }

    /// Returns the command that updates the project's lock file, or `None` if there is no such
    /// file.
    pub(super) fn installer(&self, dependencies: &Dependencies) -> Option<String> {
        let exists = |lock: &TreePath| matches!(self.interpreter.tree.read(lock), Ok(Some(_)));
        installer_of(&dependencies.lock_files().into_iter().find(exists)?)
    }
}

/// Returns the edit that pins `package` in the manifest at `path`, which holds `text`. A package
/// that is listed already keeps all but its version.
fn manifest_edit(manager: Option<&str>, path: &TreePath, text: &str, package: &Package) -> Action {
    let Package { name, version } = package;
    let (format, value) = match manager {
        Some("pip") => return requirement_edit(path, text, package),
        Some("cargo") => {
            let exact = format!("={version}");
            let is_table = Format::Toml
                .read(text)
                .is_ok_and(|all| all["dependencies"][name].is_object());
            let value = if is_table {
                json!({name: {"version": exact}})
            } else {
                json!({name: exact})
            };
            (Format::Toml, value)
        }
        _ => (Format::Json, json!({name: version})),
    };
    Action::Merge(Merge {
        into: path.clone(),
        format,
        at: vec!["dependencies".into()],
        key: None,
        value,
    })
}

/// Returns the edit that pins `package` in a `requirements.txt`.
fn requirement_edit(path: &TreePath, text: &str, package: &Package) -> Action {
    let Package { name, version } = package;
    let old = text
        .lines()
        .map(str::trim)
        .find(|line| python_name(line) == python_name(name));
    let extras = match old {
        Some(line) if !name.contains('[') => extras_of(line),
        _ => "",
    };
    let new = format!("{name}{extras}=={version}");
    match old {
        Some(old) if old != new => {
            let hunk = Hunk {
                removed: vec![old.into()],
                added: vec![new],
                ..Hunk::default()
            };
            Action::Patch {
                to: path.clone(),
                hunks: vec![hunk],
                text: PatchText::Literal,
            }
        }
        _ => Action::Append {
            to: path.clone(),
            marker: None,
            lines: vec![new],
        },
    }
}

/// Returns the `[extra,extra]` of a requirement, or nothing if it has none.
fn extras_of(requirement: &str) -> &str {
    match (requirement.find('['), requirement.rfind(']')) {
        (Some(start), Some(end)) if start < end => &requirement[start..=end],
        _ => "",
    }
}

/// Returns the package that a requirement names, in the one spelling that pip compares.
fn python_name(requirement: &str) -> String {
    let name = requirement
        .split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c))
        .next();
    name.unwrap_or_default()
        .to_lowercase()
        .replace(['_', '.'], "-")
}
