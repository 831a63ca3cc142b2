//! Applies git's ignore rules to the files of one skill.
//!
//! The rules are read as git reads them, with one exception. A rule that ignores the whole skill,
//! as a project has for its agents' folders, says nothing about which of the skill's files belong
//! to it, and so does not count.

use std::collections::HashMap;
use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice as _;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use parking_lot::Mutex;

use crate::git::index::tracked_files;
use crate::object::TreePath;
use crate::platform::FileKind;
use crate::skill::MANIFEST;
use crate::util::encoding::Text;
use crate::util::error::Error;

/// No more than this is read of one file of rules.
const MAX_SIZE: u64 = 1 << 20;

/// The rules around skills that have been read so far. The skills of one source or target share
/// them.
#[derive(Default)]
pub(crate) struct IgnoreFiles {
    /// The rules in force in each folder, or `None` for a folder in no work tree.
    work_trees: Mutex<HashMap<PathBuf, Option<Arc<WorkTree>>>>,
}

/// The rules that hold in one folder of a git work tree.
struct WorkTree {
    /// The folder's own `.gitignore` and those above it, then `info/exclude`, then the user's
    /// global file.
    files: Vec<Arc<RuleFile>>,
}

impl IgnoreFiles {
    /// Returns `None` if `folder` is in no work tree.
    fn work_tree_at(&self, folder: &Path) -> Option<Arc<WorkTree>> {
        if let Some(known) = self.work_trees.lock().get(folder) {
            return known.clone();
        }
        let inherited = if folder.join(".git").exists() {
            Some(repository_rules(folder))
        } else {
            let around = folder.parent().and_then(|parent| self.work_tree_at(parent));
            around.map(|around| around.files.clone())
        };
        let work_tree = inherited.map(|inherited| {
            let mut files = inherited;
            if let Some(own) = RuleFile::in_folder(folder) {
                files.insert(0, own);
            }
            Arc::new(WorkTree { files })
        });
        self.work_trees
            .lock()
            .insert(folder.into(), work_tree.clone());
        work_tree
    }
}

/// Reads the rules of the work tree at `root` that are not in any `.gitignore`.
fn repository_rules(root: &Path) -> Vec<Arc<RuleFile>> {
    let exclude = Some(common_git_dir(root).join("info/exclude"));
    let mut files = Vec::new();
    for path in [exclude, gitconfig_excludes_path()] {
        if let Some(path) = path
            && path.is_file()
            && let Some(file) = RuleFile::read(&path, root)
        {
            files.push(file);
        }
    }
    files
}

/// Returns the repository of the work tree at `root`. For a linked work tree or a submodule, files say
/// where that is, as gitrepository-layout(5) describes. Git itself may be missing, or refuse to answer.
fn common_git_dir(root: &Path) -> PathBuf {
    let named_in = |folder: &Path, file: &str, prefix: &str| {
        let text = fs_err::read(folder.join(file)).ok()?;
        let path = text.strip_prefix(prefix.as_bytes())?.trim_ascii();
        Some(folder.join(path.to_path().ok()?))
    };
    let git_dir = named_in(root, ".git", "gitdir:").unwrap_or_else(|| root.join(".git"));
    named_in(&git_dir, "commondir", "").unwrap_or(git_dir)
}

/// One file of rules.
struct RuleFile {
    /// The folder to which its patterns are relative.
    folder: PathBuf,
    text: String,
    /// All rules together, which tell quickly that none of them matches.
    combined: Gitignore,
    /// Each rule by itself, so that some can be passed over.
    separate: OnceLock<Vec<Gitignore>>,
}

impl RuleFile {
    /// Reads the `.gitignore` of `folder`, if it has one.
    fn in_folder(folder: &Path) -> Option<Arc<Self>> {
        let path = folder.join(".gitignore");
        // Git does not follow a link here either.
        if !fs_err::symlink_metadata(&path).ok()?.is_file() {
            return None;
        }
        Self::read(&path, folder)
    }

    /// A file that cannot be read has no rules, as in git.
    fn read(path: &Path, folder: &Path) -> Option<Arc<Self>> {
        let mut bytes = Vec::new();
        fs_err::File::open(path)
            .ok()?
            .take(MAX_SIZE)
            .read_to_end(&mut bytes)
            .ok()?;
        let text = Text::decode(&bytes).text.into_owned();
        let combined = compile(text.lines());
        Some(Arc::new(Self {
            folder: folder.into(),
            text,
            combined,
            separate: OnceLock::new(),
        }))
    }

    /// Whether the last rule that matches `path` ignores it, or `None` if no rule matches. A rule
    /// that ignores is skipped unless it `counts`.
    fn is_ignored(
        &self,
        path: &Path,
        kind: FileKind,
        counts: impl Fn(&Gitignore) -> bool,
    ) -> Option<bool> {
        let path = path.strip_prefix(&self.folder).ok()?;
        if self
            .combined
            .matched(path, kind == FileKind::Folder)
            .is_none()
        {
            return None;
        }
        let rules = self
            .separate
            .get_or_init(|| self.text.lines().map(|line| compile([line])).collect());
        for rule in rules.iter().rev() {
            let found = rule.matched(path, kind == FileKind::Folder);
            if found.is_whitelist() || (found.is_ignore() && counts(rule)) {
                return Some(found.is_ignore());
            }
        }
        None
    }

    /// Whether `rule`, which is one of this file's, ignores `path`.
    fn is_ignored_by(&self, rule: &Gitignore, path: &Path, kind: FileKind) -> bool {
        path.strip_prefix(&self.folder).is_ok_and(|path| {
            !path.as_os_str().is_empty() && rule.matched(path, kind == FileKind::Folder).is_ignore()
        })
    }
}

fn compile<'a>(lines: impl IntoIterator<Item = &'a str>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in lines {
        // Git passes over a pattern that is not valid, too.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// The rules for the files of one skill. Nothing is read until it is needed.
pub(super) struct SkillIgnores<'a> {
    files: &'a IgnoreFiles,
    /// The skill's folder.
    root: PathBuf,
    /// The `.gitignore` of each of the skill's folders, if it has one.
    own_files: Mutex<HashMap<PathBuf, Option<Arc<RuleFile>>>>,
    is_manifest_ignored: OnceLock<bool>,
    tracked: OnceLock<Vec<TreePath>>,
    git_failure: OnceLock<Error>,
}

impl<'a> SkillIgnores<'a> {
    pub(super) fn new(files: &'a IgnoreFiles, root: PathBuf) -> Self {
        Self {
            files,
            root,
            own_files: Mutex::default(),
            is_manifest_ignored: OnceLock::new(),
            tracked: OnceLock::new(),
            git_failure: OnceLock::new(),
        }
    }

    /// Whether git ignores `path`, which is relative to the skill, and tracks nothing at or beneath
    /// it.
    pub(super) fn ignores(&self, path: &Path, kind: FileKind) -> bool {
        let mut folders = path
            .ancestors()
            .skip(1)
            .filter(|folder| !folder.as_os_str().is_empty());
        let is_ignored = self.has_rule_against(path, kind)
            || folders.any(|folder| self.has_rule_against(folder, FileKind::Folder));
        is_ignored
            && !self
                .tracked()
                .iter()
                .any(|tracked| tracked.as_ref().starts_with(path))
    }

    /// Like [`Self::ignores`], for an absolute `path` outside the skill to which one of its links
    /// leads.
    pub(super) fn ignores_outside(&self, path: &Path, kind: FileKind) -> bool {
        let mut folders = path
            .ancestors()
            .skip(1)
            .take_while(|above| !self.root.starts_with(above));
        let is_ignored = self.has_rule_against(path, kind)
            || folders.any(|folder| self.has_rule_against(folder, FileKind::Folder));
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return false;
        };
        is_ignored && self.ask_git(parent, &name.to_string_lossy()).is_empty()
    }

    /// Returns the error if git was asked what it tracks, and could not say. The answers so far may
    /// then call a tracked file ignored.
    pub(super) fn git_failure(&self) -> Option<&Error> {
        self.git_failure.get()
    }

    /// Whether a rule that does not ignore the whole skill ignores `path`, which is absolute or
    /// relative to the skill.
    fn has_rule_against(&self, path: &Path, kind: FileKind) -> bool {
        self.is_ignored_by_rules(&self.root.join(path), kind, |file, rule| {
            let manifest = self.root.join(MANIFEST);
            let is_manifest_ignored = *self
                .is_manifest_ignored
                .get_or_init(|| self.is_ignored_by_rules(&manifest, FileKind::File, |_, _| true));
            let ignores_whole_skill = self
                .root
                .ancestors()
                .any(|folder| file.is_ignored_by(rule, folder, FileKind::Folder))
                || (is_manifest_ignored && file.is_ignored_by(rule, &manifest, FileKind::File));
            !ignores_whole_skill
        })
    }

    /// Asks the files of rules about the absolute `path`, the nearest first.
    fn is_ignored_by_rules(
        &self,
        path: &Path,
        kind: FileKind,
        counts: impl Fn(&RuleFile, &Gitignore) -> bool,
    ) -> bool {
        let own_folders = path
            .ancestors()
            .skip(1)
            .take_while(|above| above.starts_with(&self.root));
        let own = own_folders.filter_map(|folder| self.own_rules_in(folder));
        let outside = path
            .parent()
            .filter(|parent| !parent.starts_with(&self.root));
        let work_tree = self.files.work_tree_at(outside.unwrap_or(&self.root));
        let around = match &work_tree {
            Some(work_tree) => work_tree.files.as_slice(),
            None => &[],
        };
        for file in own.chain(around.iter().cloned()) {
            if let Some(is_ignored) = file.is_ignored(path, kind, |rule| counts(&file, rule)) {
                return is_ignored;
            }
        }
        false
    }

    fn own_rules_in(&self, folder: &Path) -> Option<Arc<RuleFile>> {
        let mut own_files = self.own_files.lock();
        if let Some(known) = own_files.get(folder) {
            return known.clone();
        }
        let file = RuleFile::in_folder(folder);
        own_files.insert(folder.into(), file.clone());
        file
    }

    /// The skill's files that are in git's index.
    fn tracked(&self) -> &[TreePath] {
        self.tracked.get_or_init(|| {
            if self.files.work_tree_at(&self.root).is_none() {
                return Vec::new();
            }
            self.ask_git(&self.root, ".")
        })
    }

    /// Returns the files that git tracks at or beneath `name` in `folder`.
    fn ask_git(&self, folder: &Path, name: &str) -> Vec<TreePath> {
        tracked_files(folder, name).unwrap_or_else(|error| {
            self.git_failure.get_or_init(|| error);
            Vec::new()
        })
    }
}
