//! The past versions of skills in a git repository.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Read as _;
use std::sync::Arc;

use super::commit::{self, parse_row};
use super::mirror::{FETCH, Mirror};
use super::reader::Readers;
use crate::object::TreePath;
use crate::skill::is_manifest;
use crate::source::recorded::GitId;
use crate::source::{Fetcher, GitRef, GitUrl, Location, Source};
use crate::util::error::{IoContext as _, Result};
use crate::util::progress::Task;

/// All commits that lead to one branch or tag, with their trees. Blobs are fetched when needed.
pub(crate) struct GitHistory {
    // Before the mirror, so that its processes end before a temporary folder is removed.
    readers: Readers,
    mirror: Arc<Mirror>,
    location: Location,
    /// What is fetched, and the ref of the mirror that it goes to.
    refspec: String,
    tip: String,
    /// Every folder that has ever held a `SKILL.md`.
    skill_folders: BTreeSet<TreePath>,
}

/// One content that a folder has had.
#[derive(Clone)]
pub(crate) struct Revision {
    /// The newest commit that gave the folder this content.
    pub(crate) commit: String,
    pub(crate) path: TreePath,
    pub(crate) tree: GitId,
}

impl GitHistory {
    pub(crate) fn fetch(
        fetcher: &Fetcher<'_>,
        url: &GitUrl,
        reference: Option<&GitRef>,
    ) -> Result<Self> {
        let _task =
            Task::begin(&**fetcher.progress, &format!("Fetching the history of {url}"), None);
        let mirror = Mirror::open(fetcher, url, "history")?;
        let remote = reference.map_or_else(|| "HEAD".into(), GitRef::to_string);
        let tip = format!("refs/skillstow/{:.32}", blake3::hash(remote.as_bytes()).to_hex());
        let refspec = format!("+{remote}:{tip}");
        mirror.fetch(&[&FETCH[..], &["--filter=blob:none", "origin", &refspec]].concat(), b"")?;

        let log = ["log", "-z", "--format=", "--name-only", "--no-renames", "--no-show-signature"];
        let manifests = ["--full-history", &tip, "--", ":(glob,icase)**/SKILL.md"];
        let paths = mirror.git.run(&[&log[..], &manifests].concat(), b"")?;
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
            location: Location::Git { url: url.clone(), reference: reference.cloned() },
            refspec,
            tip,
            skill_folders,
        })
    }

    /// Lists each content that the skill at `path` has had, the newest first. Skills are often moved
    /// and renamed, so the other folders with its name or one of `former_names` follow.
    pub(crate) fn revisions(
        &self,
        path: &TreePath,
        former_names: &[&str],
    ) -> Result<Vec<Revision>> {
        let has_its_name = |folder: &&TreePath| {
            let name = folder.as_ref().file_name();
            *folder != path
                && (name == path.as_ref().file_name()
                    || former_names.iter().any(|former| name == Some(former.as_ref())))
        };
        let mut seen = HashSet::new();
        let mut revisions = Vec::new();
        for folder in [path].into_iter().chain(self.skill_folders.iter().filter(has_its_name)) {
            let pathspec = format!(":(literal){folder}");
            let mut arguments = vec!["rev-list", "--full-history", "--date-order", &self.tip, "--"];
            if !folder.is_root() {
                arguments.push(&pathspec);
            }
            let commits = self.mirror.git.line(&arguments)?;
            let commits: Vec<_> = commits.lines().collect();
            for (commit, tree) in commits.iter().zip(self.trees_at(&commits, folder)?) {
                if let Some(tree) = tree.filter(|tree| seen.insert(tree.clone())) {
                    revisions.push(Revision {
                        commit: (*commit).into(),
                        path: folder.clone(),
                        tree,
                    });
                }
            }
        }
        Ok(revisions)
    }

    /// Gives the tree that each of `commits` has at `folder`, if the commit is known and has one.
    pub(crate) fn trees_at(
        &self,
        commits: &[&str],
        folder: &TreePath,
    ) -> Result<Vec<Option<GitId>>> {
        let mut input = Vec::new();
        for commit in commits {
            input.extend([commit.as_bytes(), b":", folder.as_bytes(), b"\n"].concat());
        }
        let check = ["cat-file", "--buffer", "--batch-check=%(objecttype) %(objectname)"];
        let rows = self.mirror.git.run(&check, &input)?;
        let tree_in = |row: &str| row.strip_prefix("tree ").and_then(GitId::parse);
        Ok(String::from_utf8_lossy(&rows).lines().map(tree_in).collect())
    }

    /// Lists the regular files of a revision with their blobs.
    pub(crate) fn files(&self, revision: &Revision) -> Result<BTreeMap<TreePath, GitId>> {
        self.entries_of_type(revision, 0o100_000)
    }

    /// Lists the symbolic links of a revision with the blobs that hold their texts.
    pub(crate) fn links(&self, revision: &Revision) -> Result<BTreeMap<TreePath, GitId>> {
        self.entries_of_type(revision, 0o120_000)
    }

    fn entries_of_type(
        &self,
        revision: &Revision,
        file_type: u32,
    ) -> Result<BTreeMap<TreePath, GitId>> {
        let rows = self.mirror.git.run(&["ls-tree", "-r", "-z", revision.tree.as_str()], b"")?;
        let mut files = BTreeMap::new();
        for (mode, id, path) in rows.split(|byte| *byte == 0).filter_map(parse_row) {
            if mode & 0o170_000 == file_type
                && let (Some(path), Some(id)) = (TreePath::of_git(path), GitId::parse(id))
            {
                files.insert(path, id);
            }
        }
        Ok(files)
    }

    /// Fetches those of `blobs` that the mirror lacks, in one round trip.
    pub(crate) fn fetch_blobs(&self, blobs: &BTreeSet<&GitId>) -> Result<()> {
        let input: String = blobs.iter().flat_map(|blob| [blob.as_str(), "\n"]).collect();
        let list = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any"];
        let present = [&list[..], &["--ignore-missing", "--stdin"]].concat();
        let present = self.mirror.git.run(&present, input.as_bytes())?;
        let present = String::from_utf8_lossy(&present);
        let present: HashSet<_> = present.lines().collect();
        let missing = input.lines().filter(|blob| !present.contains(blob));
        let missing: String = missing.flat_map(|blob| [blob, "\n"]).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let negotiation = ["-c", "fetch.negotiationAlgorithm=noop"];
        let by_id =
            [&negotiation[..], &FETCH, &["--filter=blob:none", "--stdin", "origin"]].concat();
        // Some servers filter, yet refuse to send an object by its id.
        let whole = [&FETCH[..], &["--refetch", "--no-filter", "origin", &self.refspec]].concat();
        self.mirror
            .fetch(&by_id, missing.as_bytes())
            .or_else(|error| self.mirror.fetch(&whole, b"").map_err(|_| error))
    }

    /// Reads a blob that has been fetched. Returns `None` if it is larger than `max_size`.
    pub(crate) fn read(&self, blob: &GitId, max_size: u64) -> Result<Option<Vec<u8>>> {
        let read = || {
            let (mut reader, size) = self.readers.open(&self.mirror.git, blob.as_str())?;
            if size > max_size {
                return Ok(None);
            }
            let mut bytes = Vec::new();
            reader.read_to_end(&mut bytes).map(|_| Some(bytes))
        };
        read().with_path("read", &self.mirror.git.repository)
    }

    /// Opens the repository as it was at `revision`.
    pub(crate) fn open(&self, revision: &Revision) -> Result<Source> {
        self.fetch_blobs(&self.files(revision)?.values().collect())?;
        let (listing, contents) = commit::read(Arc::clone(&self.mirror), &revision.commit)?;
        let source = Source::new(self.location.clone(), listing, contents);
        Ok(Source { commit: Some(revision.commit.clone()), ..source })
    }
}
