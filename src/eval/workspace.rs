//! The fresh folder and home of one run.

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
    root: TempDir,
    /// Opened before the run, so that no link made by it leads a check elsewhere.
    work: Dir,
}

impl Workspace {
    /// The skill goes into each of `places`, without its suite, which has the answers.
    pub(crate) fn create(
        store: &Store,
        fixtures: &Files,
        skill: Option<(&SkillId, TreeId)>,
        places: &[&str],
    ) -> Result<Self> {
        let root = tempfile::Builder::new()
            .prefix("skillstow-run-")
            .tempdir()
            .with_path("write in", tempfile::env::temp_dir())?;
        let mut files = fixtures.clone();
        if let Some((id, tree)) = skill {
            let (mut own, suite) = (store.files(tree)?, TreePath::parse(FOLDER)?);
            own.retain(|path, _| !suite.contains(path));
            for place in places {
                let folder = TreePath::parse(format!("{place}/{id}"))?;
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
        ["home", "tmp"]
            .into_iter()
            .try_for_each(|name| folder.create_dir(name))
            .with_path("write in", root.path())?;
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

    /// A folder reads as empty. What is neither a file nor a folder within the workspace is missing.
    pub(crate) fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        let (file, mut bytes) = (
            open_through_links(&self.work, path.as_ref()).ok()?,
            Vec::new(),
        );
        match file.metadata().ok()? {
            found if found.is_file() => _ = file.take(MAX_READ).read_to_end(&mut bytes).ok()?,
            found if found.is_dir() => {}
            _ => return None,
        }
        Some(Text::decode(&bytes).text.into_owned())
    }

    /// Up to `count` of the files in it, the shallowest first, but for those in dot folders.
    pub(crate) fn files(&self, count: usize) -> Vec<PathBuf> {
        let (mut files, mut folders) = (
            Vec::new(),
            std::collections::VecDeque::from([PathBuf::new()]),
        );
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
