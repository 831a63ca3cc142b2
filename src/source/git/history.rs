//! Lists and reads the past versions of skills in a git repository.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Read as _;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::commit::open_commit;
use crate::git::tree::{self, EntryKind};
use crate::git::{CommitId, GitId, GitRef, GitUrl, Mirror, ObjectFormat, Readers, Tips};
use crate::object::TreePath;
use crate::skill::is_manifest;
use crate::skill::secrets::redact;
use crate::source::{Fetcher, Location, Source};
use crate::util::error::{IoContext as _, Result};
use crate::util::progress::Task;

/// All commits that lead to some branches or tags, with their trees. Blobs are fetched when needed.
pub(crate) struct GitHistory {
    // This comes before the mirror, so that its processes end before a temporary folder is removed.
    readers: Readers,
    mirror: Arc<Mirror>,
    location: Location,
    /// The ids of those branches and tags.
    tips: Vec<GitId>,
    /// Every folder that has ever held a `SKILL.md`.
    skill_folders: BTreeSet<TreePath>,
}

/// One content that a folder has had.
#[derive(Clone)]
pub(crate) struct Revision {
    /// The newest commit that gave the folder this content.
    pub(crate) commit: CommitId,
    pub(crate) path: TreePath,
    pub(crate) tree: GitId,
}

/// A commit, as a log shows it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct LoggedCommit {
    pub(crate) id: String,
    pub(crate) subject: String,
}

impl GitHistory {
    /// Lists the commits after `old` and up to `new` that have changed `paths`, the newest first.
    /// Returns `None` unless `old` is in the history of `new`.
    pub(crate) fn commits_between(
        &self,
        old: &GitRef,
        new: &GitRef,
        paths: &[&TreePath],
    ) -> Result<Option<Vec<LoggedCommit>>> {
        let git = &self.mirror.git;
        if git
            .run(
                &[
                    "merge-base",
                    "--is-ancestor",
                    &old.to_string(),
                    &new.to_string(),
                ],
                b"",
            )
            .is_err()
        {
            return Ok(None);
        }
        let range = format!("{old}..{new}");
        let mut arguments = vec![
            "log",
            "--no-merges",
            "--no-show-signature",
            "--no-renames",
            "--format=%H %s",
            &range,
            "--",
        ];
        let pathspecs: Vec<_> = paths
            .iter()
            .map(|path| format!(":(literal){path}"))
            .collect();
        if !paths.iter().any(|path| path.is_root()) {
            arguments.extend(pathspecs.iter().map(String::as_str));
        }
        let mut commits = Vec::new();
        for row in git.line(&arguments)?.lines() {
            let (id, subject) = row.split_once(' ').unwrap_or((row, ""));
            commits.push(LoggedCommit {
                id: id.into(),
                subject: redact(subject).into_owned(),
            });
        }
        Ok(Some(commits))
    }

    pub(crate) fn fetch(fetcher: &Fetcher<'_>, url: &GitUrl, wanted: Tips<'_>) -> Result<Self> {
        let _task = Task::begin(
            &**fetcher.progress,
            &format!("Fetching the history of {url}"),
            None,
        );
        let mirror = fetcher.open_mirror(url, "history")?;
        let tips = mirror.fetch_history(wanted)?;

        let log = [
            "log",
            "-z",
            "--format=",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
        ];
        let manifests = [
            "--full-history",
            "--stdin",
            "--",
            ":(glob,icase)**/SKILL.md",
        ];
        let paths = mirror
            .git
            .run(&[&log[..], &manifests].concat(), &lines_of(&tips))
            .inspect_err(|_| mirror.mark_damaged())?;
        let mut skill_folders = BTreeSet::new();
        for path in paths.split(|byte| *byte == 0) {
            if let Some((folder, name)) = TreePath::of_git(path).and_then(|path| path.split_last())
                && is_manifest(&name)
            {
                skill_folders.insert(folder);
            }
        }
        Ok(Self {
            readers: Readers::default(),
            mirror: Arc::new(mirror),
            location: Location::Git {
                url: url.clone(),
                reference: None,
            },
            tips,
            skill_folders,
        })
    }

    pub(crate) fn format(&self) -> ObjectFormat {
        self.tips.first().map_or(ObjectFormat::Sha1, GitId::format)
    }

    /// Lists each content that the skill at `path` has had, the newest first. Skills are often
    /// moved and renamed, so the other folders with its name or one of `former_names` follow.
    pub(crate) fn revisions(
        &self,
        path: &TreePath,
        former_names: &[&str],
    ) -> Result<Vec<Revision>> {
        let has_its_name = |folder: &&TreePath| {
            let name = folder.as_ref().file_name();
            *folder != path
                && (name == path.as_ref().file_name()
                    || former_names
                        .iter()
                        .any(|former| name == Some(former.as_ref())))
        };
        let mut seen = HashSet::new();
        let mut revisions = Vec::new();
        for folder in [path]
            .into_iter()
            .chain(self.skill_folders.iter().filter(has_its_name))
        {
            let pathspec = format!(":(literal){folder}");
            let mut arguments = vec![
                "rev-list",
                "--full-history",
                "--date-order",
                "--stdin",
                "--",
            ];
            if !folder.is_root() {
                arguments.push(&pathspec);
            }
            let commits = self.mirror.git.run(&arguments, &lines_of(&self.tips))?;
            let commits: Vec<_> = String::from_utf8_lossy(&commits)
                .lines()
                .map(CommitId::from_output)
                .collect();
            let trees = self.trees_at(&commits, folder)?;
            for (commit, tree) in commits.into_iter().zip(trees) {
                if let Some(tree) = tree
                    && seen.insert(tree.clone())
                {
                    revisions.push(Revision {
                        commit,
                        path: folder.clone(),
                        tree,
                    });
                }
            }
        }
        Ok(revisions)
    }

    /// Returns the tree that each of `commits` has at `folder`, if the commit is known and has one.
    pub(crate) fn trees_at(
        &self,
        commits: &[CommitId],
        folder: &TreePath,
    ) -> Result<Vec<Option<GitId>>> {
        let mut input = Vec::new();
        for commit in commits {
            input.extend([commit.as_str().as_bytes(), b":", folder.as_bytes(), b"\n"].concat());
        }
        let check = [
            "cat-file",
            "--buffer",
            "--batch-check=%(objecttype) %(objectname)",
        ];
        let rows = self.mirror.git.run(&check, &input)?;
        let tree_in = |row: &str| row.strip_prefix("tree ").and_then(GitId::parse);
        Ok(String::from_utf8_lossy(&rows)
            .lines()
            .map(tree_in)
            .collect())
    }

    /// Lists the regular files of a revision with their blobs.
    pub(crate) fn files(&self, revision: &Revision) -> Result<BTreeMap<TreePath, GitId>> {
        self.entries_of_kind(revision, EntryKind::File)
    }

    /// Lists the symbolic links of a revision with the blobs that hold their texts.
    pub(crate) fn links(&self, revision: &Revision) -> Result<BTreeMap<TreePath, GitId>> {
        self.entries_of_kind(revision, EntryKind::Link)
    }

    fn entries_of_kind(
        &self,
        revision: &Revision,
        kind: EntryKind,
    ) -> Result<BTreeMap<TreePath, GitId>> {
        let rows = self
            .mirror
            .git
            .run(&["ls-tree", "-r", "-z", revision.tree.as_str()], b"")?;
        let mut entries = BTreeMap::new();
        for entry in tree::entries(&rows) {
            if entry.kind() == kind
                && let Some(path) = TreePath::of_git(entry.path)
                && let Some(id) = GitId::parse(entry.id)
            {
                entries.insert(path, id);
            }
        }
        Ok(entries)
    }

    /// Fetches those of `blobs` that the mirror lacks, in one round trip.
    pub(crate) fn fetch_blobs(&self, blobs: &BTreeSet<&GitId>) -> Result<()> {
        let input: String = blobs
            .iter()
            .flat_map(|blob| [blob.as_str(), "\n"])
            .collect();
        let list = [
            "rev-list",
            "--objects",
            "--no-object-names",
            "--missing=allow-any",
        ];
        let present = [&list[..], &["--ignore-missing", "--stdin"]].concat();
        let present = self.mirror.git.run(&present, input.as_bytes())?;
        let present = String::from_utf8_lossy(&present);
        let present: HashSet<_> = present.lines().collect();
        let mut missing: Vec<_> = blobs.iter().copied().cloned().collect();
        missing.retain(|blob| !present.contains(blob.as_str()));
        if missing.is_empty() {
            return Ok(());
        }
        self.mirror.fetch_past_blobs(&self.tips, &missing)
    }

    /// Reads a blob that has been fetched. Returns `None` if it is larger than `max_size`.
    pub(crate) fn read(&self, blob: &GitId, max_size: u64) -> Result<Option<Vec<u8>>> {
        let git = &self.mirror.git;
        let (mut reader, size) = self
            .readers
            .open(git, blob.as_str())
            .with_path("read", &git.repository)?;
        if size > max_size {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        reader
            .read_to_end(&mut bytes)
            .with_path("read", &git.repository)?;
        Ok(Some(bytes))
    }

    /// Opens the repository as it was at `revision`.
    pub(crate) fn open(&self, revision: &Revision) -> Result<Source> {
        self.fetch_blobs(&self.files(revision)?.values().collect())?;
        open_commit(
            Arc::clone(&self.mirror),
            &revision.commit,
            self.location.clone(),
        )
    }
}

/// Formats `ids` as input for git.
fn lines_of(ids: &[GitId]) -> Vec<u8> {
    let text: String = ids.iter().flat_map(|id| [id.as_str(), "\n"]).collect();
    text.into_bytes()
}
