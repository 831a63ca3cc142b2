//! The fresh folder and home of one run.

use std::collections::VecDeque;
use std::io::Read as _;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use tempfile::TempDir;

use super::suite::FOLDER;
use crate::folder::checkout::{Manifests, check_out};
use crate::object::{Node, TreeId, TreePath};
use crate::platform::files::open_through_links;
use crate::skill::SkillId;
use crate::store::durable::{Place, open_folder};
use crate::store::{Files, Store};
use crate::util::encoding::Text;
use crate::util::error::{IoContext as _, Result};

/// The most of a file that a check reads.
const MAX_READ: u64 = 16 << 20;

pub(crate) struct Workspace {
    /// The working folder. It is opened before the run, so that no link that the run makes can lead a
    /// check elsewhere.
    work: Dir,
    /// This is dropped after `work`, since Windows cannot delete a folder that is open.
    root: TempDir,
}

impl Workspace {
    /// Creates a workspace with `fixtures`. The skill goes into each of `skill_folders`, without its
    /// suite, which has the answers.
    pub(crate) fn create(
        store: &Store,
        fixtures: &Files,
        skill: Option<(&SkillId, TreeId)>,
        skill_folders: &[&str],
    ) -> Result<Self> {
        let root = tempfile::Builder::new()
            .prefix("skillstow-run-")
            .tempdir()
            .with_path("write in", tempfile::env::temp_dir())?;
        let mut files = fixtures.clone();
        if let Some((id, tree)) = skill {
            let suite = TreePath::parse(FOLDER)?;
            let mut own = store.files(tree)?;
            own.retain(|path, _| !suite.contains(path));
            for skill_folder in skill_folders {
                let folder = TreePath::parse(format!("{skill_folder}/{id}"))?;
                files.extend(
                    own.iter()
                        .map(|(path, node)| (folder.join_path(path), *node)),
                );
            }
        }
        let folder = open_folder(root.path()).with_path("open", root.path())?;
        let place = Place {
            folder: &folder,
            name: "work".as_ref(),
        };
        check_out(
            store,
            &Node::Folder(store.draft_files(files)).into(),
            &[place],
            Manifests::Named,
        )?;
        for name in ["home", "tmp"] {
            folder.create_dir(name).with_path("write in", root.path())?;
        }
        Ok(Self {
            work: folder.open_dir("work").with_path("open", root.path())?,
            root,
        })
    }

    pub(crate) fn root(&self) -> &Path {
        self.root.path()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Reads a file as text. A folder reads as empty. Returns `None` for anything else, and for a link
    /// that leads out of the workspace.
    pub(crate) fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        let file = open_through_links(&self.work, path.as_ref()).ok()?;
        let metadata = file.metadata().ok()?;
        let mut bytes = Vec::new();
        if metadata.is_file() {
            file.take(MAX_READ).read_to_end(&mut bytes).ok()?;
        } else if !metadata.is_dir() {
            return None;
        }
        Some(Text::decode(&bytes).text.into_owned())
    }

    /// Lists up to `count` files, the shallowest first. Folders whose names begin with a dot are skipped.
    pub(crate) fn files(&self, count: usize) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let mut folders = VecDeque::from([PathBuf::new()]);
        for _ in 0..count {
            let Some(folder) = folders.pop_front() else {
                break;
            };
            let entries = self
                .work
                .read_dir(Path::new(".").join(&folder))
                .into_iter()
                .flatten()
                .flatten();
            let mut entries: Vec<_> = entries
                .take(count)
                .filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?)))
                .collect();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            for (name, kind) in entries {
                if kind.is_file() {
                    files.push(folder.join(name));
                } else if kind.is_dir() && !name.as_encoded_bytes().starts_with(b".") {
                    folders.push_back(folder.join(name));
                }
            }
        }
        files.truncate(count);
        files
    }
}
