//! Plans the writes of a project's own files: the project file, the lock, git's rules, vendored
//! trees and what goes with stubs.

use std::collections::{BTreeMap, BTreeSet};

use super::obtain::read_from_project;
use super::outputs::{Stubs, plan_outputs};
use crate::catalog::Catalog;
use crate::deploy::FilePlanner;
use crate::folder::escape::{GIT_RULES, escape};
use crate::home::Home;
use crate::home::export_guard::skill_need;
use crate::home::pin_license::unlicensed_pin;
use crate::home::stored_secrets::secret_in_tree;
use crate::object::{Node, TreePath};
use crate::plan::parts::{DiskUpdate, ProjectUpdate};
use crate::plan::planner::Planner;
use crate::project::{
    Copies, FILE, GEMINI_IGNORE, LOCK, Original, Pin, PinOrigin, Project, VENDOR, git_rules,
    has_block,
};
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices};

/// The new text of one of the project's files. An empty one deletes the file.
struct NewText {
    /// The file as it was read.
    original: Original,
    text: String,
}

/// One file or folder to replace.
struct Write {
    path: TreePath,
    /// What must be there now. Anything else is someone's edit.
    expected: Option<Node>,
    wanted: Option<Node>,
}

/// Plans all writes in the project as the steps of one folder.
pub(in crate::plan) fn plan_project_files(planner: &mut Planner<'_>) -> Result<()> {
    let home = planner.home;
    let Some(update) = &planner.project else {
        return Ok(());
    };
    let project = &update.after;
    let notices = &mut planner.notices;

    let mut texts = BTreeMap::new();
    let mut writes = Vec::new();
    let mut files = None;
    if planner.request.is_for_project() || !update.before.lock.says_the_same(&project.lock) {
        add_file_and_lock(project, &mut texts)?;
        add_git_rules(update, &mut texts)?;
        let files = files.insert(FilePlanner::open(
            &home.store,
            &project.root,
            home.caching(),
        )?);
        writes = vendored_writes(home, &planner.catalog.after.catalog, update, files, notices)?;
        put_vendor_git_rules(&home.store, project, files)?;
        if !writes.is_empty() {
            put_vendor_executable_list(&home.store, project, files)?;
        }
    } else if planner.stubs.is_some() {
        // The project file alone may have changed, as for a new mode.
        add_git_rules(update, &mut texts)?;
    }
    if let Some(stubs) = &planner.stubs {
        warn_of_committed_stubs(project, stubs, &planner.disk, notices)?;
        add_stub_outputs(home, project, stubs, &mut texts, notices)?;
    }

    let mut files = match files {
        Some(files) => files,
        None if texts.is_empty() => return Ok(()),
        None => FilePlanner::open(&home.store, &project.root, home.caching())?,
    };
    for (path, NewText { original, text }) in texts {
        let wanted = (!text.is_empty()).then(|| home.store.draft_file(&original.encode(&text)));
        writes.push(Write {
            path,
            expected: original.node,
            wanted,
        });
    }
    for Write {
        path,
        expected,
        wanted,
    } in writes
    {
        if !files.put(path.clone(), expected, wanted)? {
            let message = format!(
                "`{path}` is not what the lock says; keep your edits elsewhere, and restore or \
                 delete it"
            );
            notices.stop(Need::manual(Code::Drifted, message));
        }
    }
    planner.disk.dirs.push(files.into_plan());
    Ok(())
}

fn add_file_and_lock(project: &Project, texts: &mut BTreeMap<TreePath, NewText>) -> Result<()> {
    let mut has_project_file = project.file.original.node.is_some();
    if let Some(text) = project.file.edited_text() {
        texts.insert(
            TreePath::parse(FILE)?,
            NewText {
                original: project.file.original.clone(),
                text,
            },
        );
        has_project_file = true;
    }
    if has_project_file && let Some(text) = project.lock.edited_text() {
        texts.insert(
            TreePath::parse(LOCK)?,
            NewText {
                original: project.lock.original.clone(),
                text,
            },
        );
    }
    Ok(())
}

/// Adds our block to `.gitignore` and `.gitattributes` if that was asked for. Otherwise it only
/// keeps a block up to date that is there already.
fn add_git_rules(update: &ProjectUpdate, texts: &mut BTreeMap<TreePath, NewText>) -> Result<()> {
    let rules = git_rules(&update.after);
    let rules = if update.writes_git_rules {
        rules?
    } else {
        rules.unwrap_or_default()
    };
    for (name, original, text) in rules {
        let follows_gitignore = name == GEMINI_IGNORE
            && Original::read(&update.after.root.join(".gitignore"))
                .is_ok_and(|rules| has_block(&rules.text));
        if update.writes_git_rules || has_block(&original.text) || follows_gitignore {
            texts.insert(TreePath::parse(name)?, NewText { original, text });
        }
    }
    Ok(())
}

/// Returns the writes for the vendored trees that have moved or are missing.
fn vendored_writes(
    home: &Home,
    catalog: &Catalog<'_>,
    update: &ProjectUpdate,
    files: &mut FilePlanner<'_>,
    notices: &mut Notices,
) -> Result<Vec<Write>> {
    let ProjectUpdate { before, after, .. } = update;
    let store = &home.store;
    let is_stored = |pin: &Pin| store.has_tree(pin.tree);
    let as_on_disk = |pin: Option<&Pin>| match pin {
        Some(pin) if is_stored(pin) => escape(store, Node::Folder(pin.tree)).map(Some),
        _ => Ok(None),
    };

    let mut writes = Vec::new();
    let ids: BTreeSet<_> = before
        .lock
        .pins
        .keys()
        .chain(after.lock.pins.keys())
        .collect();
    for id in ids {
        let old = vendored_pin(before, id);
        let new = vendored_pin(after, id);
        let path = TreePath::parse(format!("{VENDOR}/{id}"))?;
        let is_moved = old.map(|pin| pin.tree) != new.map(|pin| pin.tree);
        let needs_write = is_moved || (new.is_some_and(is_stored) && files.see(&path)?.is_none());
        if !needs_write {
            continue;
        }

        let allowed = catalog.policy()?.licenses.export;
        if let Some(pin) = new {
            if let Some(exclusion) = unlicensed_pin(catalog, allowed.as_ref(), id, pin)? {
                notices.stop(exclusion.need(id, pin.tree, "cannot be vendored"));
            }
            if is_stored(pin) {
                // The lock may go on naming a refused tree, and `sync` says so. Its files stay
                // here.
                if catalog.refusal(pin.tree)?.is_some() {
                    continue;
                }
                if let Some(found) = secret_in_tree(home, catalog, id, pin.tree)? {
                    notices.stop(skill_need(
                        id.as_str(),
                        pin.tree,
                        &found,
                        "cannot be vendored",
                    ));
                }
            }
        }
        after.inside(&path)?;
        // Reading the old version in tells whether it has been edited. If that fails, it counts as
        // edited.
        if let Some(pin) = old
            && let Err(error) = read_from_project(home, before, id, pin)
        {
            tracing::debug!(%id, %error, "could not read the vendored tree");
        }
        let expected = files.see(&path)?.and(as_on_disk(old)?);
        writes.push(Write {
            path,
            expected,
            wanted: as_on_disk(new)?,
        });
    }
    Ok(writes)
}

fn vendored_pin<'p>(project: &'p Project, id: &SkillId) -> Option<&'p Pin> {
    project
        .lock
        .pins
        .get(id)
        .filter(|pin| pin.origin == PinOrigin::Vendored)
}

/// Plans the files that make git keep the vendor folder byte for byte, or their removal with its
/// last tree. One that someone has changed stays as it is.
fn put_vendor_git_rules(
    store: &Store,
    project: &Project,
    files: &mut FilePlanner<'_>,
) -> Result<()> {
    let has_vendored = project
        .lock
        .pins
        .values()
        .any(|pin| pin.origin == PinOrigin::Vendored);
    for (name, text) in GIT_RULES {
        let path = TreePath::parse(format!("{VENDOR}/{name}"))?;
        let ours = Some(store.draft_file(text.as_bytes()));
        if has_vendored {
            files.put(path, None, ours)?;
        } else {
            files.put(path, ours, None)?;
        }
    }
    Ok(())
}

fn put_vendor_executable_list(
    store: &Store,
    project: &Project,
    files: &mut FilePlanner<'_>,
) -> Result<()> {
    let mut trees = Vec::new();
    for (id, pin) in &project.lock.pins {
        if pin.origin != PinOrigin::Vendored {
            continue;
        }
        // Without its tree, a skill's entries would be lost. The list stays as it is until all are here.
        if !store.has_tree(pin.tree) {
            return Ok(());
        }
        trees.push((TreePath::parse(id.as_str())?, pin.tree));
    }
    files.put_executable_list(&TreePath::parse(VENDOR)?, &trees)
}

fn warn_of_committed_stubs(
    project: &Project,
    stubs: &Stubs,
    disk: &DiskUpdate,
    notices: &mut Notices,
) -> Result<()> {
    if project.file.copies != Copies::Committed {
        return Ok(());
    }
    for (folder, _) in stubs.iter().filter(|(_, listed)| !listed.is_empty()) {
        let root = project.target(folder)?;
        if disk
            .dirs
            .iter()
            .any(|dir| dir.root == root && !dir.is_empty())
        {
            let message = format!(
                "the stubs in `{folder}` have paths of this machine; if git tracks copies there, \
                 untrack them with `git rm -r --cached`"
            );
            notices.warn(Code::CommittedStubs, message);
        }
    }
    Ok(())
}

/// Adds the files that go with `stubs`. One that is in `texts` already is edited further.
fn add_stub_outputs(
    home: &Home,
    project: &Project,
    stubs: &Stubs,
    texts: &mut BTreeMap<TreePath, NewText>,
    notices: &mut Notices,
) -> Result<()> {
    let pending = texts
        .iter()
        .map(|(path, new)| (path.clone(), new.text.clone()))
        .collect();
    for planned in plan_outputs(home, project, stubs, &pending)? {
        if let Some(problem) = planned.output.problem {
            notices.needs.push(Need::manual(Code::Foreign, problem));
        }
        if let Some((original, text)) = planned.write {
            texts.insert(planned.output.path, NewText { original, text });
        }
    }
    Ok(())
}
