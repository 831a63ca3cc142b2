//! The work before the commit point: rescuing what will be displaced, and staging what will come.
//! None of it changes what an agent sees.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rayon::prelude::*;

use super::intent::{Intent, Step, Transition};
use super::plan::{EntryPlan, Obstacle, PlannedStep, SitePlan, Skipped};
use super::receipt::{Entry, Receipt};
use super::seal::{Seals, Stamped, file_system_time};
use super::site::Site;
use super::stage::{Stage, flush_during};
use super::survey::Form;
use crate::base::document::Versioned as _;
use crate::base::error::{ErrorKind, Result};
use crate::base::progress::{Progress, Task};
use crate::folder::Stamp;
use crate::folder::checkout::{Manifests, check_out};
use crate::folder::scan::{Content, scan};
use crate::object::{Node, SnapshotId, TreePath};
use crate::store::durable::{Place, random_token};
use crate::store::{Batch, Store};

const RESCUE_BATCH: usize = 32;
/// So many skills, or bytes, take long enough to write for the disk to start on them meanwhile.
const MANY_SKILLS: usize = 256;
const MANY_BYTES: u64 = 32 << 20;

/// One folder's part in an operation.
pub(super) struct Work<'a> {
    pub(super) site: &'a Site,
    pub(super) stage: Stage,
    pub(super) intent: Intent,
    /// By step number.
    staged: Vec<Option<Stamped>>,
}

/// What new receipt entries say of their operation.
#[derive(Clone, Copy)]
pub(super) struct Occasion {
    pub(super) snapshot: Option<SnapshotId>,
    pub(super) time: Timestamp,
}

impl<'a> Work<'a> {
    /// Stores all that `plan` would displace, and leaves out the steps whose files have changed.
    pub(super) fn begin(
        store: &Store,
        site: &'a Site,
        plan: &SitePlan,
        occasion: Occasion,
        skipped: &mut Vec<Skipped>,
    ) -> Result<Self> {
        let (receipt, _) = Receipt::load(&site.root)?;
        let rescued = plan.steps.par_chunks(RESCUE_BATCH).map(|steps| {
            let mut batch = store.batch();
            let rescued = steps
                .iter()
                .map(|step| rescue(site, step, &mut batch))
                .collect::<Result<Vec<_>>>()?;
            batch.finish().map(|()| rescued)
        });
        let rescued = rescued.collect::<Result<Vec<_>>>()?.into_iter().flatten();

        let mut steps = Vec::with_capacity(plan.steps.len());
        for (number, (planned, before)) in plan.steps.iter().zip(rescued).enumerate() {
            let path = planned.path.clone();
            let Ok(before) = before else {
                skipped.push(Skipped {
                    root: site.root.clone(),
                    path,
                    obstacle: Obstacle::Drifted,
                });
                continue;
            };
            let entry = planned.entry.as_ref().map(|entry| -> Result<_> {
                let folder = path.to_string().parse()?;
                Ok(Transition::new(
                    receipt.skills.get(&folder).cloned(),
                    occasion.entry(folder, entry),
                ))
            });
            let files = planned.swap.as_ref().map(|swap| Transition::new(before, swap.put.clone()));
            let forced = planned.swap.as_ref().is_some_and(|swap| swap.forced);
            steps.push(Step { number, entry: entry.transpose()?, path, files, forced });
        }
        let intent = Intent {
            version: Intent::VERSION,
            token: random_token()?,
            root: site.root.clone(),
            owners: plan.owners.clone(),
            steps,
        };
        Self::stage(site, intent)
    }

    /// Makes an empty stage for `intent`.
    pub(super) fn stage(site: &'a Site, intent: Intent) -> Result<Self> {
        let numbers = intent.steps.last().map_or(0, |step| step.number + 1);
        let staged = (0..numbers).map(|_| None).collect();
        Ok(Self { site, stage: Stage::create(site, intent.has_skills())?, intent, staged })
    }

    /// Makes the stage durable, and forgets the stamps that are too young to be trusted later.
    pub(super) fn seal_stage(&mut self) -> Result<()> {
        let staged = self.staged.iter().enumerate();
        self.stage.seal(
            &self.intent,
            staged.filter_map(|(number, copy)| Some((number, copy.as_ref()?))),
        )?;
        // Revealing a manifest will change its stamp.
        let now = file_system_time(&self.site.state)
            .ok()
            .filter(|_| self.stage.manifests == Manifests::Named);
        for copy in &mut self.staged {
            copy.take_if(|copy| now.is_none_or(|now| !copy.predates(now)));
        }
        Ok(())
    }

    /// Lets the next command know the new copies by their stamps alone.
    pub(super) fn seal_copies(&mut self) {
        let (mut seals, mut staged) =
            (Seals::load(&self.site.state), std::mem::take(&mut self.staged));
        for step in self.intent.steps.iter().filter(|step| step.files.is_some()) {
            seals.0.remove(&step.path);
            let (Some(content), Some(mut copy)) = (step.incoming(), staged[step.number].take())
            else {
                continue;
            };
            // The swap changed the root's ctime. Adding or removing a file would change its mtime.
            if let Ok(moved) = Stamp::at(&self.site.folder, &step.path)
                && moved == (Stamp { changed: moved.changed, ..copy.root })
                && content.significant() == content.exact
            {
                copy.root = moved;
                seals.0.insert(step.path.clone(), copy.into_seal(content.exact, Vec::new()));
            }
        }
        seals.save(&self.site.state);
    }
}

impl Occasion {
    fn entry(self, folder: crate::skill::SkillId, plan: &EntryPlan) -> Option<Entry> {
        match plan {
            EntryPlan::Exactly(entry) => entry.as_deref().cloned(),
            EntryPlan::Fresh(wanted) => Some(Entry {
                folder,
                canonical: wanted.canonical,
                deployed: wanted.deployed,
                snapshot: self.snapshot,
                mode: Entry::mode_of(wanted.form).into(),
                real: if let Form::Stub(real) = wanted.form { Some(real) } else { None },
                synced: self.time,
                owner: wanted.owner.clone(),
            }),
        }
    }
}

/// The files are no longer what the plan saw.
struct Changed;

fn rescue(
    site: &Site,
    step: &PlannedStep,
    batch: &mut Batch<'_>,
) -> Result<Result<Option<Content>, Changed>> {
    let Some(seen) = step.swap.as_ref().and_then(|swap| swap.seen) else { return Ok(Ok(None)) };
    let place = Place { folder: &site.folder, name: step.path.as_ref() };
    Ok(match scan(place, &site.root.join(&step.path), batch)? {
        Some(found) if found.content.significant() != seen || !found.special.is_empty() => {
            Err(Changed)
        }
        found => Ok(found.map(|found| found.content)),
    })
}

/// Content that goes to the same path in one or more folders.
type Job<'a> = (&'a TreePath, &'a Content, Manifests);

/// Writes all incoming content, reading what several folders share only once.
pub(super) fn stage_all(
    store: &Store,
    works: &mut [Work<'_>],
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Result<()> {
    // In order of path, which is the order of the objects in their pack.
    let mut jobs = BTreeMap::<Job<'_>, Vec<_>>::new();
    for (index, work) in works.iter().enumerate() {
        for (step, content) in
            work.intent.steps.iter().filter_map(|step| Some((step, step.incoming()?)))
        {
            jobs.entry((&step.path, content, work.stage.manifests))
                .or_default()
                .push((index, step.number));
        }
    }
    let task = Task::begin(progress, "Writing copies", Some(jobs.len()));
    let stages: Vec<_> = works.iter().map(|work| &work.stage).collect();
    let write = |((_, content, manifests), users): (Job<'_>, Vec<(usize, usize)>)| {
        let names: Vec<_> = users.iter().map(|(_, number)| number.to_string()).collect();
        let places = users
            .iter()
            .zip(&names)
            .map(|((index, _), name)| Place { folder: &stages[*index].new, name: name.as_ref() });
        let written = check_out(store, content, &places.collect::<Vec<_>>(), manifests);
        task.advance();
        match written {
            Err(error) if error.kind() == ErrorKind::Io => Err(error),
            written => Ok((
                users,
                written.map(|copies| copies.iter().map(Stamped::new).collect::<Vec<_>>()),
            )),
        }
    };
    let is_long = jobs.len() >= MANY_SKILLS
        || bytes_in(store, jobs.keys().map(|(_, content, _)| content.exact)) >= MANY_BYTES;
    let write_all = || Vec::from_iter(jobs).into_par_iter().map(write).collect::<Result<Vec<_>>>();
    let outcomes = if is_long { flush_during(&stages, write_all) } else { write_all() };

    for (users, written) in outcomes? {
        match written {
            Ok(copies) => users
                .into_iter()
                .zip(copies)
                .for_each(|((index, number), copy)| works[index].staged[number] = copy),
            // A damaged object costs the one skill.
            Err(error) => {
                for (index, number) in users {
                    let Work { site, intent, .. } = &mut works[index];
                    skipped.extend(intent.steps.extract_if(.., |step| step.number == number).map(
                        |step| Skipped {
                            root: site.root.clone(),
                            path: step.path,
                            obstacle: Obstacle::Failed(error.clone()),
                        },
                    ));
                }
            }
        }
    }
    Ok(())
}

/// What cannot be read is reported when it is written.
fn bytes_in(store: &Store, nodes: impl Iterator<Item = Node>) -> u64 {
    let files = |node: Node| match node {
        Node::Folder(tree) => store.files(tree).unwrap_or_default().into_values().collect(),
        _ => vec![node],
    };
    nodes
        .flat_map(files)
        .filter_map(Node::as_file)
        .fold(0, |sum, (_, size)| sum.saturating_add(size))
}
