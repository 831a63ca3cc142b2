//! Writing snapshots as git commits, through `git fast-import`.

use std::collections::BTreeSet;
use std::io::{BufWriter, Seek as _, Write};

use super::omitted::{OMITTED, Omitted};
use super::{Pool, SNAPSHOTS, changed_units, rules, snapshot_files};
use crate::catalog::{Catalog, Difference};
use crate::git::Git;
use crate::object::{Node, ObjectId, SnapshotId, TreePath};
use crate::store::{History, Store};
use crate::util::error::Result;
use crate::util::text::git_quoted;

/// Commits each snapshot up to `head` that the pool at `onto` lacks, on the branch `reference`.
/// Its snapshots that are not in that history are deleted, and its other files stay as they are.
/// The `withheld` skills and records are left out of every commit but the last.
pub(crate) fn commit_snapshots(
    store: &Store,
    git: &Git,
    reference: &str,
    onto: Option<(&str, &Pool<'_>)>,
    head: SnapshotId,
    withheld: &BTreeSet<ObjectId>,
) -> Result<()> {
    let mut out = BufWriter::new(tempfile::tempfile()?);
    let mut shown = onto.map_or_else(|| Catalog::blank(store), |(_, pool)| pool.files.clone());
    let mut loose = Vec::new();
    for name in rules::FILES {
        let there = onto.and_then(|(commit, _)| {
            git.run(&["cat-file", "blob", &format!("{commit}:{name}")], b"")
                .ok()
        });
        if let Some(text) =
            rules::complete(name, &String::from_utf8_lossy(&there.unwrap_or_default()))
        {
            loose.push((TreePath::parse(name)?, text.into_bytes()));
        }
    }
    writeln!(out, "reset {reference}")?;
    onto.map(|(commit, _)| writeln!(out, "from {commit}"))
        .transpose()?;

    let (history, absent) = (History::load(store, [head])?, store.absent()?);
    let mut previous = Catalog::blank(store);
    let mut omitted = Omitted::default();
    let theirs = onto.iter().flat_map(|(_, pool)| &pool.history.order);
    let mut superseded: Vec<_> = theirs.filter(|id| !history.contains(**id)).collect();
    for (id, snapshot) in history
        .iter()
        .rev()
        .filter(|(id, _)| !onto.is_some_and(|(_, pool)| pool.history.contains(*id)))
    {
        let body = &snapshot.body;
        loose.extend(snapshot_files(store, id)?);
        if absent.contains(&body.catalog.0) && !store.lists_tree(body.catalog) {
            continue;
        }
        let message = format!(
            "{}\n\nSkillstow-Snapshot: {id}\n",
            body.message.replace(char::is_control, " ")
        );
        write!(
            out,
            "commit {reference}\ncommitter skillstow <> {} +0000\ndata {}\n{message}",
            body.time.max(0),
            message.len()
        )?;
        let whole = Catalog::open(store, body.catalog)?;
        let is_left_out = |node: Node| {
            let is_missing = absent.contains(&node.id()) && !store.lists(node);
            id != head && (is_missing || withheld.contains(&node.id()))
        };
        omitted.advance(&previous, &whole, is_left_out)?;
        let catalog = omitted.take_from(&whole)?;
        previous = whole;
        let list = format!("{SNAPSHOTS}/{OMITTED}");
        match omitted.encode()? {
            Some(bytes) => loose.push((TreePath::parse(list)?, bytes)),
            None => writeln!(out, "D {list}")?,
        }
        for Difference {
            path: unit,
            after: node,
            ..
        } in changed_units(&shown, &catalog)?
        {
            writeln!(out, "D {}", git_quoted(unit.as_bytes()))?;
            match node {
                Some(Node::Folder(tree)) => {
                    store
                        .files(tree)?
                        .into_iter()
                        .try_for_each(|(path, node)| {
                            write_file(
                                store,
                                &mut out,
                                &[unit.as_bytes(), path.as_bytes()].join(&b'/'),
                                node,
                            )
                        })?;
                }
                Some(file) => write_file(store, &mut out, unit.as_bytes(), file)?,
                None => {}
            }
        }
        superseded
            .drain(..)
            .try_for_each(|id| writeln!(out, "D {SNAPSHOTS}/{id}.snapshot"))?;
        loose.drain(..).try_for_each(|(path, bytes)| {
            write_file(store, &mut out, path.as_bytes(), store.draft_file(&bytes))
        })?;
        shown = catalog;
    }
    let mut stream = out.into_inner().map_err(std::io::Error::from)?;
    stream.rewind()?;
    git.feed(&["fast-import", "--quiet", "--force"], stream)
}

fn write_file(store: &Store, out: &mut impl Write, path: &[u8], node: Node) -> Result<()> {
    let Some((blob, _)) = node.as_file() else {
        return Ok(());
    };
    let mode = if node.is_executable() { "755" } else { "644" };
    writeln!(
        out,
        "M {mode} inline {}\ndata {}",
        git_quoted(path),
        store.blob_size(blob)?
    )?;
    store.copy_blob(blob, out)?;
    Ok(writeln!(out)?)
}
