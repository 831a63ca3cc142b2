//! The paths of a repository that a skill rests on.

use std::collections::{BTreeMap, BTreeSet};

use globset::{Glob, GlobMatcher};
use serde::Serialize;

use super::fields::repository_path;
use crate::object::TreePath;
use crate::source::git::repository::Files;
use crate::util::error::{Error, Result};

/// Each group, with the top-level names that belong to it, up to their first dot. Any other name
/// counts as source code.
const GROUPS: [(&str, &str); 4] = [
    ("docs", "readme doc docs documentation guide man"),
    (
        "examples",
        "example examples sample samples demo demos tutorials notebooks",
    ),
    ("tests", "test tests spec testing"),
    (
        "configs",
        "cargo pyproject setup requirements package go pom gemfile makefile cmakelists",
    ),
];

/// The names of files and folders that change often, or say nothing of how the project is used.
const NO_EVIDENCE: &str = "license licence copying notice authors changelog changes contributing \
    code_of_conduct security citation agents claude skills assets images img vendor third_party \
    node_modules";
const LOCK_ENDINGS: [&str; 4] = [".lock", "-lock.json", "-lock.yaml", ".sum"];

/// Files and folders from the repository's root, in groups that mean something only to people.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Evidence(BTreeMap<String, BTreeSet<TreePath>>);

impl Evidence {
    /// Returns the paths `typed`, which are relative to the folder `scope`. If there are none,
    /// guesses what matters in that folder.
    pub(crate) fn choose(files: &Files, scope: &TreePath, typed: &[String]) -> Result<Self> {
        let evidence = if typed.is_empty() {
            Self::guess(files, scope)
        } else {
            Self::from_typed(files, scope, typed)?
        };
        if evidence.is_empty() {
            return Err(Error::not_found(
                format!("the repository's commit has no source or documentation in `{scope}`"),
                "check the folder and that it is committed, or name paths with `--evidence`",
            ));
        }
        Ok(evidence)
    }

    fn from_typed(files: &Files, scope: &TreePath, typed: &[String]) -> Result<Self> {
        let mut evidence = Self::default();
        for text in typed {
            let path = match repository_path(text) {
                Some(path) if !text.is_empty() => scope.join_path(&path),
                _ => {
                    return Err(Error::invalid(
                        format!("the evidence `{text}` is not a path inside the repository"),
                        "write it from the folder that `--from` names, without `..`",
                    ));
                }
            };
            if !files.keys().any(|file| path.contains(file)) {
                return Err(Error::not_found(
                    format!("the repository's commit has no `{path}`"),
                    "check the path, or commit it first",
                ));
            }
            evidence.add("paths", path);
        }
        Ok(evidence)
    }

    /// Takes the files and folders directly in `scope` whose names suggest that they matter.
    fn guess(files: &Files, scope: &TreePath) -> Self {
        let depth = scope.names().count();
        let names: BTreeSet<_> = files
            .keys()
            .filter(|file| scope.contains(file))
            .filter_map(|file| file.names().nth(depth))
            .collect();
        let mut evidence = Self::default();
        for name in names {
            if let Some(group) = name.to_str().and_then(group_of) {
                evidence.add(group, scope.join(&name));
            }
        }
        evidence
    }

    pub(super) fn add(&mut self, group: &str, path: TreePath) {
        self.0.entry(group.into()).or_default().insert(path);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns each path, with a function that says whether a change at another path concerns it.
    pub(crate) fn watchers(&self) -> Vec<(&TreePath, impl Fn(&TreePath) -> bool)> {
        let paths: BTreeSet<_> = self.0.values().flatten().collect();
        let mut watchers = Vec::new();
        for path in paths {
            let glob = glob_of(path);
            // A submodule or an untracked folder stands for all that is in it.
            let concerns = move |other: &TreePath| {
                path.contains(other)
                    || other.contains(path)
                    || glob.as_ref().is_some_and(|glob| glob.is_match(other))
            };
            watchers.push((path, concerns));
        }
        watchers
    }
}

/// Compiles `path` as a pattern, if it has a `*` and is a valid one.
fn glob_of(path: &TreePath) -> Option<GlobMatcher> {
    let text = path.to_string();
    if !text.contains('*') {
        return None;
    }
    Some(Glob::new(&text).ok()?.compile_matcher())
}

/// Returns the group for a top-level `name`, or `None` if that is no evidence.
fn group_of(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase();
    let stem = name.split('.').next().filter(|stem| !stem.is_empty())?;
    let is_in = |words: &str| words.split(' ').any(|word| word == stem);
    if is_in(NO_EVIDENCE)
        || stem.starts_with("license-")
        || LOCK_ENDINGS.iter().any(|ending| name.ends_with(ending))
    {
        return None;
    }
    for (group, words) in GROUPS {
        if is_in(words) {
            return Some(group);
        }
    }
    Some("source_roots")
}
