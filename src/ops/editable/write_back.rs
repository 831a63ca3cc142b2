//! Writes edits of an editable skill into its folder, where any other skill would get an overlay.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::ByteSlice as _;

use super::folders::{EditableSkill, FolderContents};
use crate::catalog::Difference;
use crate::curate::editable::{NewVersion, TakeVersions};
use crate::curate::overlay::edits::{Revise, Revision};
use crate::curate::overlay::merge::merge_trees;
use crate::curate::{Edit as _, Session};
use crate::home::{Home, HomeState};
use crate::object::{Node, TreeId};
use crate::plan::request::Request;
use crate::store::Store;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::Result;
use crate::util::merge3::{Merge3, Side};
use crate::util::notice::{Need, Notices, some_skills};
use crate::util::path::RealPath;

/// Returns the request that takes in the edits of `revise`, each in the way that suits its skill.
pub(crate) fn request_for_edits(
    home: &Home,
    current: &HomeState<'_>,
    mut revise: Revise,
    notices: Notices,
) -> Result<Request> {
    let mut writer = FolderWriter {
        home,
        current,
        prefer: revise.prefer,
        versions: Vec::new(),
        writes: BTreeMap::new(),
        notices,
    };
    for revision in std::mem::take(&mut revise.revisions) {
        match EditableSkill::find(home, current, &revision.id)? {
            // A skill with variants comes from several folders, and no one of them has it all.
            Some(editable) if !editable.skill.record.has_variants => {
                writer.write(editable, &revision)?;
            }
            _ => revise.revisions.push(revision),
        }
    }

    let versions = TakeVersions(writer.versions);
    let edit = move |session: &mut Session<'_>| {
        versions.apply(session)?;
        revise.apply(session)?;
        Ok(format!("{} {}", revise.verb, some_skills(&session.focus)))
    };
    Ok(Request {
        writes: writer.writes,
        notices: writer.notices,
        ..Request::of(edit, None)
    })
}

/// Collects the files to write, and the versions that the folders will then hold.
struct FolderWriter<'a> {
    home: &'a Home,
    current: &'a HomeState<'a>,
    prefer: Option<Side>,
    versions: Vec<NewVersion>,
    writes: BTreeMap<RealPath, Vec<Difference>>,
    notices: Notices,
}

impl FolderWriter<'_> {
    /// Merges the edit with what the folder has now. If that cannot be done, a need says why.
    fn write(&mut self, editable: EditableSkill, revision: &Revision) -> Result<()> {
        let store = &self.home.store;
        let id = &revision.id;
        let root = editable.root.clone();
        let mut contents = FolderContents::read(self.home, self.current, vec![editable])?;
        self.notices.needs.append(&mut contents.notices.needs);
        let Some(mut version) = contents.versions.pop() else {
            let message = format!(
                "the edits to `{id}` were left where they are, since its folder in `{root}` cannot \
                 take them; mend that, or keep them in the catalog after \
                 `skillstow settings unset editable.{id}`"
            );
            self.notices.needs.push(Need::manual(Code::Gone, message));
            return Ok(());
        };

        let folder = RealPath::resolve(&root.join(&version.origin.path))?;
        let in_folder = version.origin.tree;
        let sides = Merge3::new(revision.from, revision.tree, in_folder);
        let merged = merge_trees(store, sides, self.prefer)?;
        if self.prefer.is_none() && merged.clean().is_none() {
            let message = format!(
                "the edits to `{id}` were left where they are, since they conflict with yours in \
                 `{folder}`: {}; `--prefer ours` lets the edits win there, and `--prefer theirs` \
                 the folder",
                merged.describe()
            );
            // Either choice gives up someone's lines, so neither is the command to run.
            self.notices
                .needs
                .push(Need::manual(Code::Conflict, message));
            return Ok(());
        }
        if let Some(need) = self.current.catalog.refused(id, merged.tree, &[])? {
            self.notices.needs.push(need);
            return Ok(());
        }

        let writes = changed_files(store, &folder, Diff::new(in_folder, merged.tree))?;
        for write in &writes {
            if let Some(why) = obstacle(&folder, write) {
                let message = format!(
                    "the edits to `{id}` were left where they are, since `{folder}/{}` {why}; make \
                     that change in the folder yourself, and take it back in the copy",
                    write.path
                );
                self.notices
                    .needs
                    .push(Need::manual(Code::Conflict, message));
                return Ok(());
            }
        }
        self.writes.insert(folder, writes);
        version.origin.tree = merged.tree;
        self.versions.push(version);
        Ok(())
    }
}

/// Says why `write` cannot be made in `folder`, if it cannot.
fn obstacle(folder: &RealPath, write: &Difference) -> Option<&'static str> {
    let path = folder.join(&write.path);
    let mut within = path.ancestors().take_while(|part| *part != &**folder);
    if within.clone().any(Path::is_symlink) {
        Some("is reached through a link, whose target others may share")
    } else if write.before.is_none() && path.exists() {
        Some("is there already, as a folder or a local file")
    } else if within.any(|part| part != path && part.is_file()) {
        Some("would lie beneath a file")
    } else {
        None
    }
}

/// Lists the writes that turn one tree into another in `folder`.
fn changed_files(store: &Store, folder: &RealPath, trees: Diff<TreeId>) -> Result<Vec<Difference>> {
    let before = store.files(trees.before)?;
    let after = store.files(trees.after)?;
    let added = after.keys().filter(|path| !before.contains_key(path));
    let mut writes = Vec::new();
    for path in before.keys().chain(added) {
        let mut write = Difference {
            path: path.clone(),
            before: before.get(path).copied(),
            after: after.get(path).copied(),
        };
        if write.before == write.after {
            continue;
        }
        // Git may have checked the file out with other line ends than the skill has.
        if let Some(stored) = write.before
            && let Ok(on_disk) = fs_err::read(folder.join(path))
            && let Some((blob, size)) = stored.as_file()
            && on_disk.len() as u64 != size
            && on_disk.replace("\r\n", "\n") == store.blob(blob)?
        {
            write.before = Some(file_of(store, &on_disk, stored));
            if let Some(new) = write.after
                && let Some((blob, _)) = new.as_file()
            {
                let text = store
                    .blob(blob)?
                    .replace("\r\n", "\n")
                    .replace("\n", "\r\n");
                write.after = Some(file_of(store, &text, new));
            }
        }
        writes.push(write);
    }
    Ok(writes)
}

/// Returns a file that holds `bytes`, and is executable if `like` is.
fn file_of(store: &Store, bytes: &[u8], like: Node) -> Node {
    Node::file(
        store.draft_blob(bytes),
        bytes.len() as u64,
        like.is_executable(),
    )
}
