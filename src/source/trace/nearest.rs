//! Orders the past versions of a skill by how much they differ from a copy.

use std::collections::{BTreeMap, HashMap};

use super::copy::AdoptedCopy;
use super::similarity::Difference;
use crate::git::{GitId, ObjectFormat};
use crate::object::{TreeId, TreePath};
use crate::source::git::history::{GitHistory, Revision};
use crate::store::Store;
use crate::util::error::Result;

/// Larger files are compared only as the same or not.
const MAX_COMPARED_SIZE: u64 = 1 << 20;

/// A past version, compared with the copy.
pub(super) struct Candidate<'a> {
    pub(super) revision: &'a Revision,
    pub(super) files: BTreeMap<TreePath, GitId>,
    pub(super) difference: Difference,
}

/// A file of the copy.
struct CopyFile {
    /// The id that git would give it.
    id: GitId,
    /// The file's bytes, or `None` if it is large or is not text.
    text: Option<Vec<u8>>,
}

/// Sorts `revisions` by how much they differ from the copy. Of two that are equally near, the newer
/// comes first: against the older, something that the user has deleted would come back.
pub(super) fn rank<'a>(
    store: &Store,
    git: &GitHistory,
    revisions: &'a [Revision],
    adopted: &AdoptedCopy<'_>,
) -> Result<Vec<Candidate<'a>>> {
    let copy = read_copy(store, git.format(), adopted.copy)?;
    let mut candidates = Vec::new();
    for revision in revisions {
        let files = git.files(revision)?;
        candidates.push(Candidate {
            revision,
            files,
            difference: Difference::default(),
        });
    }
    let text_differences = compare_texts(git, &candidates, &copy)?;

    for Candidate {
        files, difference, ..
    } in &mut candidates
    {
        for (path, blob) in files.iter() {
            *difference += match copy.get(path) {
                None if adopted.is_left_out(path) => Difference::default(),
                None => Difference::FILE_REMOVED,
                Some(file) if file.id == *blob => Difference::default(),
                Some(_) => text_differences
                    .get(&(path.clone(), blob.clone()))
                    .copied()
                    .unwrap_or(Difference::FILE_REPLACED),
            };
        }
        for path in copy.keys() {
            if !files.contains_key(path) {
                *difference += Difference::FILE_ADDED;
            }
        }
    }
    candidates.sort_by_key(|candidate| candidate.difference.size());
    Ok(candidates)
}

fn read_copy(
    store: &Store,
    format: ObjectFormat,
    tree: TreeId,
) -> Result<BTreeMap<TreePath, CopyFile>> {
    let mut files = BTreeMap::new();
    for (path, node) in store.files(tree)? {
        let Some((blob, size)) = node.as_file() else {
            continue;
        };
        let bytes = store.blob(blob)?;
        let is_text = size <= MAX_COMPARED_SIZE && !bytes.contains(&0);
        files.insert(
            path,
            CopyFile {
                id: GitId::of_blob(format, &bytes),
                text: is_text.then_some(bytes),
            },
        );
    }
    Ok(files)
}

/// Compares each text file of the copy with every other content that a candidate has at its path.
/// Many candidates share a blob, which is fetched and compared only once.
fn compare_texts(
    git: &GitHistory,
    candidates: &[Candidate<'_>],
    copy: &BTreeMap<TreePath, CopyFile>,
) -> Result<HashMap<(TreePath, GitId), Difference>> {
    let mut to_compare = BTreeMap::new();
    for (path, blob) in candidates.iter().flat_map(|candidate| &candidate.files) {
        if let Some(CopyFile {
            id,
            text: Some(text),
        }) = copy.get(path)
            && id != blob
        {
            to_compare.insert((path, blob), text);
        }
    }
    git.fetch_blobs(&to_compare.keys().map(|(_, blob)| *blob).collect())?;

    let mut differences = HashMap::new();
    for ((path, blob), text) in to_compare {
        if let Some(original) = git.read(blob, MAX_COMPARED_SIZE)? {
            differences.insert(
                (path.clone(), blob.clone()),
                Difference::of_texts(&original, text),
            );
        }
    }
    Ok(differences)
}
