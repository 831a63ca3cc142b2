//! Exporting and reading bundles.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::export::{self, Outbound};
use super::{Home, Incoming};
use crate::catalog::Catalog;
use crate::exchange::manifest::Manifest;
use crate::exchange::{Offer, bundle, objects_since};
use crate::object::{Node, SnapshotId, TreeId};
use crate::project::{LOCK, Project, Sides};
use crate::store::{Closure, History, durable};
use crate::util::error::{Error, Result};
use crate::util::notice::Warning;

/// What goes into a bundle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum BundleScope {
    /// Head, with every revision before it.
    History,
    /// The content of this one revision and of those that it is frozen at, and its ancestors' signatures.
    Revision(String),
    /// What came after this revision, for someone who has it.
    Since(String),
    /// The trees that the nearest project's lock pins, and no snapshot.
    Project,
}

/// What a bundle holds.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct BundleInfo {
    pub(crate) head: Option<SnapshotId>,
    pub(crate) objects: usize,
    /// Of its objects, compressed.
    pub(crate) bytes: u64,
    /// What it was written without, and why.
    pub(crate) warnings: Vec<Warning>,
}

impl Home {
    /// Writes a bundle. Nothing private is in it: no rescued file, setting, operation or secret.
    pub(crate) fn export_bundle(
        &self,
        scope: &BundleScope,
        out: &mut dyn Write,
    ) -> Result<BundleInfo> {
        let (store, current) = (&self.store, self.current()?);
        let mut manifest = Manifest::default();
        let mut warnings = Vec::new();
        let mut objects = Closure::new(store, store.absent()?);
        let head = || {
            current.head.ok_or_else(|| {
                Error::not_found("the catalog is empty", "run `skillstow add SOURCE` first")
            })
        };
        match scope {
            BundleScope::History | BundleScope::Since(_) => {
                let known = if let BundleScope::Since(typed) = scope {
                    Some(self.revision(typed)?)
                } else {
                    None
                };
                let history = History::load(store, [head()?].into_iter().chain(known))?;
                let old = history.ancestors(known);
                let revisions: Vec<_> =
                    history.order.iter().copied().filter(|id| !old.contains(id)).collect();
                let clearance =
                    export::clear(self, &Outbound { tip: head()?, known, revisions: &revisions })?;
                objects = objects_since(store, head()?, known, &clearance.withheld)?;
                warnings = clearance.warnings;
                (manifest.head, manifest.requires) = (current.head, known.into_iter().collect());
                manifest.absent.clone_from(&objects.absent);
            }
            BundleScope::Revision(typed) => {
                let revision = self.revision(typed)?;
                let whole = Catalog::at(store, Some(revision))?.frozen_revisions()?;
                let whole: Vec<_> = whole.into_iter().chain([revision]).collect();
                let clearance = export::clear(
                    self,
                    &Outbound { tip: revision, known: None, revisions: &whole },
                )?;
                warnings = clearance.warnings;
                objects.withhold(clearance.withheld);
                let roots = whole
                    .iter()
                    .map(|id| Ok(Catalog::at(store, Some(*id))?.root()))
                    .collect::<Result<BTreeSet<_>>>()?;
                roots.iter().try_for_each(|root| objects.add(Node::Folder(*root)))?;
                for (id, snapshot) in History::load(store, [revision])?.iter() {
                    objects.add_header(id, snapshot)?;
                    if !roots.contains(&snapshot.body.catalog) {
                        manifest.absent.insert(snapshot.body.catalog.0);
                    }
                }
                manifest.absent.extend(&objects.absent);
                manifest.head = Some(revision);
            }
            BundleScope::Project => {
                let root = self
                    .recipe_root()?
                    .filter(|root| root.join(LOCK).exists())
                    .map_or_else(|| self.project_root(), Ok)?;
                let project = Project::load(&root, Sides::Refuse)?;
                let recipes: Vec<_> =
                    project.lock.recipes.iter().map(|(id, entry)| (id, entry.pin())).collect();
                let all_pins: Vec<_> = project
                    .lock
                    .pins
                    .iter()
                    .chain(recipes.iter().map(|(id, pin)| (*id, pin)))
                    .collect();
                let mut pins = Vec::new();
                for (id, pin) in all_pins {
                    match current.catalog.refused(id, pin.tree, &[])? {
                        Some(need) => {
                            warnings.push(Warning { code: need.code, message: need.message })
                        }
                        None => pins.push((id, pin)),
                    }
                }
                if let Some(need) = self.obtain(&current, &project, pins.clone())?.pop() {
                    return Err(Error::not_found(
                        need.message,
                        "export it on a machine where `skillstow sync --locked` works",
                    ));
                }
                for (id, pin) in &pins {
                    export::check_pin(self, &current.catalog, id, pin)?;
                }
                manifest.trees = pins.iter().map(|(_, pin)| pin.tree).collect();
                manifest.trees.iter().try_for_each(|tree| objects.add(Node::Folder(*tree)))?;
            }
        }
        let head = manifest.head;
        Ok(BundleInfo {
            head,
            objects: objects.len(),
            bytes: bundle::write(store, manifest, &objects, out)?,
            warnings,
        })
    }

    /// Writes a bundle to a file, whole or not at all. Unless `force`, it replaces only a bundle
    /// that this home could write again.
    pub(crate) fn export_bundle_to(
        &self,
        scope: &BundleScope,
        path: &Path,
        force: bool,
    ) -> Result<BundleInfo> {
        let path = self.environment.real_path(path)?;
        let manifest = || {
            let mut file = fs_err::File::open(&*path).ok()?;
            bundle::Reader::open(&mut file).ok().map(|reader| reader.manifest)
        };
        let in_the_way = |why: &str| {
            Error::invalid(
                format!("`{path}` exists, and {why}"),
                "name another file, or replace it with `--force`",
            )
        };
        let old = match fs_err::metadata(&path) {
            Ok(found) if !found.is_file() => Err(Error::invalid(
                format!("`{path}` is not a regular file"),
                "name a file, or `-` for standard output",
            )),
            Ok(found) if found.len() > 0 && !force => {
                manifest().map(Some).ok_or_else(|| in_the_way("is not a bundle"))
            }
            _ => Ok(None),
        }?;
        let export = |out: &mut dyn Write| {
            // First, since it obtains the trees that a lock pins.
            let info = self.export_bundle(scope, out)?;
            match &old {
                Some(old) if !self.has_all_of(old)? => {
                    Err(in_the_way("holds what this home does not have"))
                }
                _ => Ok(info),
            }
        };
        if self.options.dry_run {
            return export(&mut std::io::sink());
        }
        durable::write_shared(&path, |file| export(file))
    }

    fn has_all_of(&self, bundle: &Manifest) -> Result<bool> {
        let (store, absent) = (&self.store, self.store.absent()?);
        let history = History::load(store, store.load_head()?)?;
        if !bundle.head.iter().chain(&bundle.requires).all(|id| history.contains(*id)) {
            return Ok(false);
        }
        let carried =
            &history.ancestors(bundle.head) - &history.ancestors(bundle.requires.iter().copied());
        let is_given_up = |tree| absent.contains(tree) && !bundle.absent.contains(tree);
        let mut revisions = history.iter().filter(|(id, _)| carried.contains(id));
        let refused = self.current()?.catalog.refused_trees()?;
        Ok(!revisions.any(|(_, snapshot)| is_given_up(&snapshot.body.catalog.0))
            && bundle
                .trees
                .iter()
                .all(|tree| refused.contains(tree) || store.has_tree(*tree, false)))
    }

    /// Reads a bundle and checks every hash in it. Signatures are checked by [`Home::plan_merge`].
    pub(crate) fn read_bundle(&self, input: &mut dyn Read) -> Result<Incoming> {
        let (store, current) = (&self.store, self.current()?);
        let again =
            |error: Error| error.if_damaged("nothing was taken from it; copy or export it again");
        let reader = bundle::Reader::open(input).map_err(again)?;
        if let Some(id) =
            reader.manifest.requires.iter().find(|id| Catalog::at(store, Some(**id)).is_err())
        {
            return Err(Error::not_found(
                format!(
                    "the bundle holds only what came after revision {id:.12}, which is not here"
                ),
                "import a bundle that has that revision first",
            ));
        }
        let mut trees: Vec<_> =
            (&store.absent()? - &store.purged()?).into_iter().map(TreeId).collect();
        trees.retain(|tree| !store.lists_tree(*tree));
        trees.extend(&reader.manifest.trees);
        trees.sort_unstable();
        trees.dedup();
        trees.retain(|tree| !store.has_tree(*tree, false));
        let manifest =
            reader.absorb(store, current.catalog.policy()?.limits.file_size).map_err(again)?;
        if manifest.head.is_none() && manifest.trees.is_empty() {
            return Err(again(Error::damaged(
                "the bundle",
                "it has no signed snapshot, and no tree for a lock",
            )));
        }
        if let Some(tree) = manifest.trees.iter().find(|tree| !store.has_tree(**tree, false)) {
            return Err(again(Error::damaged(
                "the bundle",
                format_args!("tree {tree:.12} is not whole in it"),
            )));
        }
        // An old revision is of use again even without the skills that have been withheld or purged.
        trees.retain(|tree| store.lists_tree(*tree) && !current.catalog.trust.is_purged(*tree));
        let offer = Offer {
            tips: manifest.head.into_iter().collect(),
            absent: manifest.absent,
            has_unsigned_edits: false,
        };
        Ok(Incoming { offer, trees, message: "Merge a bundle".into(), ..Incoming::default() })
    }
}
