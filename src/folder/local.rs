//! Tells which files in a skill's folder are local, that is, belong to this machine.
//!
//! They are the files that git ignores, dependency folders and credentials files. Intake leaves
//! them out, they are not drift, and a copy keeps them when it is replaced.

use std::io::Read as _;
use std::path::{Path, PathBuf};

use super::ignore::{IgnoreFiles, SkillIgnores};
use super::names::composed;
use crate::object::{BlobId, Node, TreePath};
use crate::platform::FileKind;
use crate::skill::rules::RuleId;
use crate::skill::{Finding, MANIFEST, secrets};
use crate::store::Files;
use crate::util::error::Error;

const DEPENDENCY_FOLDERS: [&str; 11] = [
    "node_modules",
    "bower_components",
    "jspm_packages",
    ".pnpm-store",
    ".venv",
    ".tox",
    ".nox",
    "__pypackages__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
];
/// The files that installing dependencies writes. Each is local in a copy that was deployed without
/// it.
const LOCK_FILES: [&str; 8] = [
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "bun.lockb",
    "deno.lock",
    "uv.lock",
    "poetry.lock",
];
/// A Python or conda environment may have any name. It is known by one of these within it.
const ENVIRONMENT_MARKS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];
/// No credentials file is larger.
const MAX_CREDENTIALS_SIZE: u64 = 1 << 20;

/// Why a file is local.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    Ignored,
    Dependencies,
    Credentials,
}

impl Reason {
    /// Returns the warning that intake has left `path` out.
    pub(super) fn left_out(self, path: &TreePath) -> Finding {
        let (rule, message) = match self {
            Self::Ignored => (RuleId::IgnoredFile, "left out: git ignores it"),
            Self::Dependencies => (
                RuleId::Debris,
                "left out: it holds installed dependencies or caches",
            ),
            Self::Credentials => (RuleId::PrivateFile, "left out: it is for credentials"),
        };
        Finding::warning(rule, path, message)
    }
}

/// What a file or folder is to the skill in whose folder it lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The file is part of the skill.
    Skill,
    Local(Reason),
    /// A credentials file that came with the skill as this node, and has been filled in since.
    FilledIn(Node),
}

/// A local file or folder that was found in a copy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LocalFile {
    /// The path from the root of the copy.
    pub(crate) path: TreePath,
    /// The skill's own file that this one has replaced, if any. Drift is judged as if that were
    /// still there.
    pub(crate) stands_for: Option<Node>,
}

/// Tells which files of one skill's folder are local.
pub(crate) struct LocalRules<'a> {
    /// The folder to which paths are relative.
    base: PathBuf,
    /// The skill's folder, within `base`.
    skill: TreePath,
    /// Whether paths begin with one more name, under which `base` is part of a larger source.
    is_mounted: bool,
    /// If the folder is a copy, the files that were deployed. These are not local.
    deployed: &'a Files,
    ignores: SkillIgnores<'a>,
}

static NO_FILES: Files = Files::new();

impl<'a> LocalRules<'a> {
    /// The rules for the skill at `skill` in the folder `base`. Links must not lead through either.
    pub(crate) fn new(ignore_files: &'a IgnoreFiles, base: &Path, skill: &TreePath) -> Self {
        let root = if skill.is_root() {
            base.into()
        } else {
            base.join(skill)
        };
        Self {
            base: base.into(),
            skill: skill.clone(),
            is_mounted: false,
            deployed: &NO_FILES,
            ignores: SkillIgnores::new(ignore_files, root),
        }
    }

    /// The rules for the folder `copy`, which was deployed with the files `deployed`.
    pub(crate) fn for_copy(
        ignore_files: &'a IgnoreFiles,
        copy: &Path,
        deployed: &'a Files,
    ) -> Self {
        Self {
            deployed,
            ..Self::new(ignore_files, copy, &TreePath::default())
        }
    }

    /// The same rules, for a source that has this folder under a name at its top.
    pub(crate) fn mounted(self) -> Self {
        Self {
            is_mounted: true,
            ..self
        }
    }

    /// Finds the role of `path`. A link may have led there, so it can be outside the skill.
    pub(crate) fn role(&self, path: &TreePath, kind: FileKind) -> Role {
        let is_folder = kind == FileKind::Folder;
        let path = if self.is_mounted {
            &path.without_first()
        } else {
            path
        };
        let Ok(within) = path.as_ref().strip_prefix(self.skill_prefix()) else {
            return if self.ignores.ignores_outside(&self.base.join(path), kind) {
                Role::Local(Reason::Ignored)
            } else if !is_folder && self.is_credentials(path) {
                Role::Local(Reason::Credentials)
            } else {
                Role::Skill
            };
        };
        if within.as_os_str().eq_ignore_ascii_case(MANIFEST) {
            return Role::Skill;
        }
        if let Some(role) = self.role_if_deployed(path, kind) {
            return role;
        }
        if self.ignores.ignores(within, kind) {
            Role::Local(Reason::Ignored)
        } else if within
            .iter()
            .any(|name| is_dependency_name(name.as_encoded_bytes()))
            || (!self.deployed.is_empty() && LOCK_FILES.iter().any(|name| within.ends_with(name)))
            || (is_folder && is_environment(&self.base.join(path)))
        {
            Role::Local(Reason::Dependencies)
        } else if !is_folder && self.is_credentials(path) {
            Role::Local(Reason::Credentials)
        } else {
            Role::Skill
        }
    }

    /// Returns the error if a role so far is a guess, because git could not say what it tracks.
    pub(super) fn git_failure(&self) -> Option<&Error> {
        self.ignores.git_failure()
    }

    fn skill_prefix(&self) -> &Path {
        if self.skill.is_root() {
            Path::new("")
        } else {
            self.skill.as_ref()
        }
    }

    /// Returns `None` unless `path` is a file that was deployed, or a folder that holds one.
    fn role_if_deployed(&self, path: &TreePath, kind: FileKind) -> Option<Role> {
        if self.deployed.is_empty() {
            return None;
        }
        // Some file systems hand names back decomposed.
        let stored = TreePath::parse(&*composed(&path.to_string())).ok()?;
        let Some(&node) = self.deployed.get(&stored) else {
            let holds_deployed_file = self
                .deployed
                .range(&stored..)
                .take_while(|(file, _)| file.as_bytes().starts_with(stored.as_bytes()))
                .any(|(file, _)| stored.contains(file));
            return holds_deployed_file.then_some(Role::Skill);
        };
        if kind != FileKind::Folder && self.is_credentials(path) {
            let found = self.read_small_file(path).map(|bytes| BlobId::of(&bytes));
            if found != node.as_file().map(|(blob, _)| blob) {
                return Some(Role::FilledIn(node));
            }
        }
        Some(Role::Skill)
    }

    fn is_credentials(&self, path: &TreePath) -> bool {
        secrets::is_credentials_file(path)
            || (secrets::may_be_credentials_file(path)
                && self
                    .read_small_file(path)
                    .is_some_and(|bytes| secrets::holds_credentials(path, &bytes)))
    }

    /// Returns `None` for a link, whose target must not be read, and for whatever cannot be read.
    fn read_small_file(&self, path: &TreePath) -> Option<Vec<u8>> {
        let path = self.base.join(path);
        if !fs_err::symlink_metadata(&path).ok()?.is_file() {
            return None;
        }
        let mut bytes = Vec::new();
        fs_err::File::open(path)
            .ok()?
            .take(MAX_CREDENTIALS_SIZE)
            .read_to_end(&mut bytes)
            .ok()?;
        Some(bytes)
    }
}

fn is_dependency_name(name: &[u8]) -> bool {
    DEPENDENCY_FOLDERS
        .iter()
        .any(|folder| folder.as_bytes() == name)
}

/// The outermost folder above the file `path` that is named as a dependency folder.
pub(crate) fn dependency_folder_around(path: &TreePath) -> Option<TreePath> {
    let (parent, _) = path.split_last()?;
    let depth = parent
        .names()
        .position(|name| is_dependency_name(name.as_bytes()))?;
    let mut folder = TreePath::default();
    for name in parent.names().take(depth + 1) {
        folder = folder.join(&name);
    }
    Some(folder)
}

fn is_environment(folder: &Path) -> bool {
    ENVIRONMENT_MARKS
        .iter()
        .any(|mark| folder.join(mark).exists())
}

/// Whether the folder `name`, which holds `entries`, is one into which a package manager installs.
pub(crate) fn is_dependency_folder<'e>(
    name: &[u8],
    mut entries: impl Iterator<Item = &'e [u8]>,
) -> bool {
    is_dependency_name(name)
        || entries.any(|entry| {
            ENVIRONMENT_MARKS
                .iter()
                .any(|mark| mark.as_bytes() == entry)
        })
}
