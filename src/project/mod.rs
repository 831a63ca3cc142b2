//! A project: its file, its lock, and the folders that they name (`format/lock.md`).
//!
//! Both files come from whoever wrote the repository, so every path in them is checked.

mod applied;
mod assignment;
mod entries;
mod file;
mod git_rules;
mod lock;
mod markers;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub(crate) use applied::Applied;
pub(crate) use assignment::Locked;
pub(crate) use file::project_file_schema;
pub(crate) use file::{Copies, ProjectFile};
pub(crate) use git_rules::{git_rules, has_block, literal, with_block};
pub(crate) use lock::{Lock, Pin, PinOrigin, Placement, Rendering};
pub(crate) use markers::Sides;

use crate::agent::Agent;
use crate::catalog::Mode;
use crate::folder::{STATE_FOLDER, is_excluded};
use crate::object::{BlobId, Name, Node, TreePath};
use crate::platform::files::is_executable;
use crate::platform::posix::*;
use crate::skill::SkillId;
use crate::source::git::command::Git;
use crate::util::encoding::{Text, encode_like};
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result, if_found};
use crate::util::path::RealPath;

pub(crate) const FILE: &str = "skillstow.toml";
pub(crate) const LOCK: &str = "skillstow.lock";
pub(crate) const VENDOR: &str = "skillstow.vendor";
/// What recipes have done in this checkout.
pub(crate) const RECORDS: &str = ".skillstow/recipes.json";
/// The last upgrade of this checkout.
pub(crate) const MARKER: &str = ".skillstow/upgrade.json";
/// It is there while an upgrade waits, and so goes if `undo` takes that back.
pub(crate) const PAUSED: &str = ".skillstow/upgrading";
/// All that recipes keep in the state folder.
pub(crate) const RECIPE_STATE: [&str; 3] = [MARKER, PAUSED, RECORDS];

#[derive(Clone)]
pub(crate) struct Project {
    pub(crate) root: RealPath,
    pub(crate) file: ProjectFile,
    pub(crate) lock: Lock,
}

/// A text file as it was read.
#[derive(Clone, Default)]
pub(crate) struct Original {
    pub(crate) text: String,
    /// Unset if there is no such file.
    pub(crate) node: Option<Node>,
    /// The file's bytes, unless they are exactly those of `text`.
    pub(crate) raw: Option<Vec<u8>>,
}

impl Original {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let Some(metadata) = if_found(fs_err::symlink_metadata(path))? else {
            return Ok(Self::default());
        };
        if !metadata.is_file() {
            return Err(Error::new(
                ErrorKind::LinkOutsideProject,
                format!("`{}` is not a regular file", path.display()),
                "put the file itself there",
            ));
        }
        let bytes = fs_err::read(path)?;
        let node = Node::file(
            BlobId::of(&bytes),
            bytes.len() as u64,
            is_executable(metadata.permissions().mode()),
        );
        let text = Text::decode(&bytes).text.into_owned();
        let raw = (text.as_bytes() != bytes).then_some(bytes);
        Ok(Self { text, node: Some(node), raw })
    }

    /// The bytes for an edited `text`, in which every line that was there before is unchanged.
    pub(crate) fn encode(&self, text: &str) -> Vec<u8> {
        match &self.raw {
            Some(raw) => encode_like(raw, text),
            None => text.into(),
        }
    }

    /// Whether git finds the same lines in the file as we do. It knows no UTF-16, and ends no line
    /// at a carriage return alone.
    pub(crate) fn is_readable_by_git(&self) -> bool {
        let Some(raw) = &self.raw else { return true };
        !raw.contains(&0) && raw.contains(&b'\n') == self.text.contains('\n')
    }

    /// `text`, which has plain line ends, with those of the original.
    pub(crate) fn with_line_ends(&self, text: &str) -> String {
        if self.text.contains("\r\n") {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text.into()
        }
    }
}

impl Project {
    /// The folder of the nearest project file, from the current folder upwards.
    pub(crate) fn nearest(environment: &Environment) -> Result<Option<RealPath>> {
        let here = environment.real_path(Path::new("."))?;
        here.ancestors()
            .find(|folder| folder.join(FILE).symlink_metadata().is_ok())
            .map(RealPath::resolve)
            .transpose()
    }

    /// Where a command that may start a project works.
    pub(crate) fn nearest_or_here(environment: &Environment) -> Result<RealPath> {
        Self::nearest(environment)?.map_or_else(|| environment.real_path(Path::new(".")), Ok)
    }

    /// Files that are not there yet are empty.
    pub(crate) fn load(root: &RealPath, sides: Sides) -> Result<Self> {
        let file = ProjectFile::parse(Original::read(&root.join(FILE))?, sides, || {
            Git::merge_base_of(root, FILE)
        })?;
        let project = Self {
            root: root.clone(),
            file,
            lock: Lock::parse(Original::read(&root.join(LOCK))?, sides, || {
                Git::merge_base_of(root, LOCK)
            })?,
        };
        project.check_folders().map(|()| project)
    }

    /// `root` and its targets, as far as they can be told without the lock, which may be long.
    pub(crate) fn places(root: RealPath) -> Vec<RealPath> {
        let targets = || -> Result<Vec<_>> {
            let file =
                ProjectFile::parse(Original::read(&root.join(FILE))?, Sides::Refuse, || None)?;
            let lock = Lock::parse(Original::default(), Sides::Refuse, || None)?;
            let project = Self { root: root.clone(), file, lock };
            Ok(project.folders().into_iter().flat_map(|folder| project.target(folder)).collect())
        };
        targets().unwrap_or_default().into_iter().chain([root]).collect()
    }

    /// The folders that the file or the lock deploys to.
    pub(crate) fn folders(&self) -> BTreeSet<&TreePath> {
        self.file
            .targets
            .keys()
            .chain(self.lock.pins.values().flat_map(|pin| pin.targets.keys()))
            .collect()
    }

    pub(crate) fn check_folders(&self) -> Result<()> {
        let state = Name::new(STATE_FOLDER)?;
        self.inside(&TreePath::default().join(&state))?;
        self.folders().into_iter().try_for_each(|folder| {
            self.target(folder).and_then(|_| self.inside(&folder.join(&state))).map(drop)
        })
    }

    /// The real path of something in the project, which no link may lead out of it.
    pub(crate) fn inside(&self, path: &TreePath) -> Result<RealPath> {
        let real = RealPath::resolve(&self.root.join(path))?;
        if real.starts_with(&self.root) {
            return Ok(real);
        }
        Err(Error::new(
            ErrorKind::LinkOutsideProject,
            format!("a link leads `{path}` out of the project, to `{real}`"),
            "a project reaches only what is beneath it; replace the link with a folder",
        ))
    }

    pub(crate) fn target(&self, folder: &TreePath) -> Result<RealPath> {
        let real = self.inside(folder)?;
        let within = self.relative(&real).unwrap_or_default();
        if within.is_root()
            || within.names().any(|name| {
                is_excluded(&name)
                    || [VENDOR, FILE, LOCK].map(str::as_bytes).contains(&name.as_bytes())
            })
        {
            return Err(Error::invalid(
                format!("`{folder}` cannot be a target of the project"),
                "name a folder of its own, such as `.agents/skills`",
            ));
        }
        Ok(real)
    }

    pub(crate) fn has_stubs_at(&self, folder: &TreePath) -> bool {
        self.file
            .presentations
            .get(folder)
            .is_some_and(|presentation| presentation.mode == Mode::Stub)
    }

    /// The pins that some target wants otherwise than as plain copies.
    pub(crate) fn presented_pins(&self) -> impl Iterator<Item = (&SkillId, &Pin)> {
        self.lock.pins.iter().filter(|(_, pin)| {
            pin.targets.keys().any(|folder| self.file.presentations.contains_key(folder))
        })
    }

    /// Whether the lock puts a skill into the target at `root`.
    pub(crate) fn is_pinned_at(&self, root: &RealPath, id: &SkillId) -> bool {
        let has_it =
            |pin: &Pin| self.relative(root).is_some_and(|folder| pin.targets.contains_key(&folder));
        self.lock.pins.get(id).is_some_and(has_it)
    }

    pub(crate) fn relative(&self, path: &Path) -> Option<TreePath> {
        TreePath::parse(path.strip_prefix(&self.root).ok()?.to_str()?).ok()
    }

    /// The project file's key for a target as a user typed it, and its folder.
    pub(crate) fn name_target(
        &self,
        typed: &str,
        environment: &Environment,
    ) -> Result<(String, TreePath)> {
        if !typed.contains('/') {
            let agent = Agent::find_as_target(typed)?;
            return Ok((agent.id.into(), TreePath::parse(agent.project_folder)?));
        }
        let path = environment.real_path(Path::new(typed))?;
        let folder = self.relative(&path).ok_or_else(|| outside(typed))?;
        let key =
            if folder.names().count() > 1 { folder.to_string() } else { format!("./{folder}") };
        Ok((key, folder))
    }

    /// Like [`Self::name_target`]. With none, they are all of the project's.
    pub(crate) fn name_targets(
        &self,
        typed: &[String],
        environment: &Environment,
    ) -> Result<BTreeMap<String, TreePath>> {
        match typed {
            [] if self.file.keys.is_empty() => {
                Err(Error::invalid("the project has no target yet", "name one with `--to AGENT`"))
            }
            [] => Ok(self.file.keys.clone()),
            _ => typed.iter().map(|typed| self.name_target(typed, environment)).collect(),
        }
    }

    /// Why the lock has `skill` for `folder`, in words.
    pub(crate) fn reasons(&self, skill: &SkillId, folder: &TreePath) -> Vec<String> {
        let listed = self
            .file
            .targets
            .get(folder)
            .filter(|skills| skills.contains(skill))
            .map(|_| format!("listed in `{FILE}`"));
        let locked =
            self.lock.assignments.get(folder).filter(|locked| locked.skills.contains(skill));
        let sets = locked.map(|locked| {
            locked
                .assignment
                .sets
                .iter()
                .map(|name| format!("`{name}`"))
                .collect::<Vec<_>>()
                .join(", ")
        });
        listed
            .into_iter()
            .chain(sets.map(|sets| format!("a member of {sets} when it was locked")))
            .chain([format!("pinned in `{LOCK}`")])
            .collect()
    }

    /// Each skill and folder that the file lists, by itself or through a set.
    pub(crate) fn routes(&self) -> BTreeSet<(&SkillId, &TreePath)> {
        let assigned = self
            .lock
            .assignments
            .iter()
            .filter(|(folder, _)| self.file.assignments.contains_key(folder));
        let members = assigned
            .flat_map(|(folder, locked)| locked.skills.iter().map(move |skill| (skill, folder)));
        self.file.routes().chain(members).collect()
    }

    /// The folders whose sets are other in the file than in the lock.
    pub(crate) fn reassigned(&self) -> BTreeSet<TreePath> {
        let (file, lock) = (&self.file.assignments, &self.lock.assignments);
        let differs = |folder: &&TreePath| {
            file.get(folder) != lock.get(folder).map(|locked| &locked.assignment)
        };
        file.keys().chain(lock.keys()).filter(differs).cloned().collect()
    }

    /// Each skill and folder that the file lists and the lock does not pin.
    pub(crate) fn unpinned(&self) -> Vec<(&SkillId, &TreePath)> {
        let is_pinned = |skill: &SkillId, folder| {
            self.lock.pins.get(skill).is_some_and(|pin| pin.targets.contains_key(folder))
        };
        self.routes().into_iter().filter(|(skill, folder)| !is_pinned(skill, *folder)).collect()
    }

    /// Each skill and folder that the lock pins and the file does not list.
    pub(crate) fn unlisted(&self) -> Vec<(&SkillId, &TreePath)> {
        let pinned = self
            .lock
            .pins
            .iter()
            .flat_map(|(skill, pin)| pin.targets.keys().map(move |folder| (skill, folder)));
        let routes = self.routes();
        pinned.filter(|route| !routes.contains(route)).collect()
    }

    /// Why the lock does not match the file, if it does not.
    pub(crate) fn staleness(&self) -> Option<String> {
        let describe = |pairs: Vec<(&SkillId, &TreePath)>, how: &str| {
            pairs.first().map(|(skill, folder)| {
                format!("`{LOCK}` is out of date: `{skill}` for `{folder}` is {how}")
            })
        };
        let reassigned = self
            .reassigned()
            .pop_first()
            .map(|folder| format!("`{LOCK}` is out of date: the sets for `{folder}` have changed"));
        reassigned
            .or_else(|| describe(self.unpinned(), "listed and not pinned"))
            .or_else(|| describe(self.unlisted(), "pinned and no longer listed"))
    }
}

fn outside(path: &str) -> Error {
    Error::new(
        ErrorKind::OutsideProject,
        format!("`{path}` is outside the project"),
        "a project deploys only beneath itself; use a relative path without `..`",
    )
}

/// A path that a project's files may name.
fn relative_path(text: &str) -> Result<TreePath> {
    let is_absolute = text.starts_with(['/', '~']) || text.contains(['\\', ':']);
    TreePath::parse(text).ok().filter(|_| !is_absolute).ok_or_else(|| outside(text))
}
