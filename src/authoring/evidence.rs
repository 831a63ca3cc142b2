//! The paths of a repository that a skill rests on.

use std::collections::{BTreeMap, BTreeSet};

use globset::Glob;
use serde::Serialize;

use super::provenance::inside;
use crate::object::TreePath;
use crate::source::git::repository::Files;
use crate::util::error::{Error, Result};

/// The group of a top-level name, by what comes before its first dot. Any other is source.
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

/// These change often or say nothing of how the project is used.
const NO_EVIDENCE: &str = "license licence copying notice authors changelog changes contributing \
    code_of_conduct security citation agents claude skills assets images img vendor third_party \
    node_modules";
const LOCK_ENDINGS: [&str; 4] = [".lock", "-lock.json", "-lock.yaml", ".sum"];

/// Files and folders from the repository's root, in groups that mean something only to people.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Evidence(BTreeMap<String, BTreeSet<TreePath>>);

impl Evidence {
    /// The paths `typed` from the folder `scope`, or without any what seems to matter there.
    pub(crate) fn choose(files: &Files, scope: &TreePath, typed: &[String]) -> Result<Self> {
        let mut evidence = Self::default();
        for text in typed {
            let path = inside(text).filter(|_| !text.is_empty()).ok_or_else(|| {
                Error::invalid(
                    format!("the evidence `{text}` is not a path inside the repository"),
                    "write it from the folder that `--from` names, without `..`",
                )
            })?;
            let path = scope.join_path(&path);
            if !files.keys().any(|file| path.contains(file)) {
                return Err(Error::not_found(
                    format!("the repository's commit has no `{path}`"),
                    "check the path, or commit it first",
                ));
            }
            evidence.add("paths", path);
        }
        if typed.is_empty() {
            let (beneath, depth) = (
                files.keys().filter(|file| scope.contains(file)),
                scope.names().count(),
            );
            for name in beneath
                .filter_map(|file| file.names().nth(depth))
                .collect::<BTreeSet<_>>()
            {
                if let Some(group) = name.to_str().and_then(group_of) {
                    evidence.add(group, scope.join(&name));
                }
            }
        }
        if evidence.is_empty() {
            return Err(Error::not_found(
                format!("the repository's commit has no source or documentation in `{scope}`"),
                "check the folder and that it is committed, or name paths with `--evidence`",
            ));
        }
        Ok(evidence)
    }

    pub(super) fn add(&mut self, group: &str, path: TreePath) {
        self.0.entry(group.into()).or_default().insert(path);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each path, with a test of whether a change at another path concerns it.
    pub(crate) fn watchers(&self) -> Vec<(&TreePath, impl Fn(&TreePath) -> bool)> {
        let paths: BTreeSet<_> = self.0.values().flatten().collect();
        let watchers = paths.into_iter().map(|path| {
            let text = Some(path.to_string()).filter(|text| text.contains('*'));
            let glob = text.and_then(|text| Some(Glob::new(&text).ok()?.compile_matcher()));
            // A submodule or an untracked folder stands for all that is in it.
            let concerns = move |other: &TreePath| {
                path.contains(other)
                    || other.contains(path)
                    || glob.as_ref().is_some_and(|glob| glob.is_match(other))
            };
            (path, concerns)
        });
        watchers.collect()
    }
}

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
    Some(
        GROUPS
            .iter()
            .find(|(_, words)| is_in(words))
            .map_or("source_roots", |(group, _)| group),
    )
}
