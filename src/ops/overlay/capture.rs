//! Taking in the edits that people have made to deployed copies.

use std::collections::{BTreeMap, BTreeSet};

use super::new_secrets::has_new_secret;
use crate::curate::overlay::edits::{Revise, Revision};
use crate::curate::triage::Selection;
use crate::deploy::Receipt;
use crate::deploy::{State, TargetScan};
use crate::home::lookup::{nearest_project, project_root};
use crate::home::{Home, HomeState};
use crate::intake::take::check_policy;
use crate::object::{TreeId, TreePath};
use crate::ops::authoring::lint::lint_findings;
use crate::ops::project::capture::capture_pins;
use crate::plan::Plan;
use crate::plan::destination::{DestinationScope, choose_destinations, find_destinations};
use crate::plan::make::make_plan;
use crate::plan::project::obtain::obtain_pins;
use crate::plan::request::{CaptureRequest, CapturedCopy, Deployment, Request, SyncOptions};
use crate::project::{Project, Sides};
use crate::render;
use crate::skill::rules::RuleId;
use crate::skill::{Finding, SkillId};
use crate::source::Source;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::merge3::Side;
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;
use crate::util::progress::Task;

/// Which copies are captured, and where to.
#[derive(Clone, Debug, Default)]
pub(crate) struct CaptureOptions {
    /// Only the copies at this target: an agent's id, a name, or a path if it has a `/`.
    pub(crate) from: Option<String>,
    /// Only the nearest project's copies, and its pins move.
    pub(crate) project: bool,
    /// Who wins where an edit conflicts with what has been accepted since its copy was deployed. Ours is the edit.
    pub(crate) prefer: Option<Side>,
    pub(crate) sync: Option<SyncOptions>,
}

/// The plan for taking edits in, and what lint and the scan have newly found in them.
pub(crate) struct Capture<'a> {
    pub(crate) plan: Plan<'a>,
    /// With paths from the skill's id.
    pub(crate) findings: Vec<Finding>,
    /// The checkout holds more than the plan keeps: what no skill can, or edits that lose a conflict.
    pub(crate) is_partial: bool,
}

/// A drifted copy.
struct Edited {
    root: RealPath,
    folder: SkillId,
    /// The canonical tree that it was made from.
    from: TreeId,
    /// What was deployed, which is `from` unless it was rendered.
    deployed: TreeId,
    is_pinned: bool,
    /// It was never deployed, so it knows nothing of an overlay.
    is_stranger: bool,
    /// Exactly what is there, but for litter and local files.
    seen: Option<TreeId>,
    local: Vec<TreePath>,
}

/// Plans accepting what has been made of deployed copies: as overlays, or as the next versions of
/// skills that have no upstream.
pub(crate) fn plan_capture<'a>(
    home: &'a Home,
    skills: &Selection,
    options: CaptureOptions,
) -> Result<Capture<'a>> {
    let current = home.current()?;
    let project = if options.project {
        Some(Project::load(&project_root(home)?, Sides::Refuse)?)
    } else {
        nearest_project(home)?
    };
    let (mut notices, mut findings, mut revisions, mut captured) =
        (Notices::default(), Vec::new(), Vec::new(), Vec::new());
    let edited = edited_copies(home, &current, project.as_ref(), skills, &options, &mut notices)?;
    let to_capture = edited.keys().cloned().collect();
    for (id, copies) in edited {
        let first = &copies[0];
        if let Some(other) =
            copies.iter().find(|other| (other.seen, other.from) != (first.seen, first.from))
        {
            let message = format!(
                "`{id}` was edited differently in `{}` and `{}`; choose one with `--from`",
                first.root, other.root
            );
            let root = first.root.to_string();
            let mut command = vec!["capture", id.as_str(), "--from", &root];
            command.extend(options.project.then_some("--project"));
            notices.needs.push(Need::run(Code::Differs, message, &command));
            continue;
        }
        let accepted = current.catalog.skill(&id)?.and_then(|skill| skill.accepted);
        let pin = project.as_ref().and_then(|project| project.lock.pins.get(&id));
        if let Some((project, pin)) = project.as_ref().zip(pin).filter(|_| first.is_pinned) {
            if accepted.is_none() && !options.project {
                let message = format!("only the project has `{id}`, so its edits go into the pin");
                notices.needs.push(Need::run(
                    Code::NotAccepted,
                    message,
                    &["capture", id.as_str(), "--project"],
                ));
                continue;
            }
            // Whatever needs that version reports if it is lacking.
            obtain_pins(home, &current, project, vec![(&id, pin)])?;
        }
        let folder = RealPath::resolve(&first.root.join(first.folder.as_str()))?;
        let Some(taken) =
            read_edits(home, &current, &folder, (&id, first.from), &mut notices, &mut findings)?
        else {
            continue;
        };
        // Nobody expects a copy's local files to be captured, so leaving them out is no news.
        let root = TreePath::parse(id.as_str())?;
        findings
            .retain(|finding| first.local.iter().all(|path| root.join_path(path) != finding.file));
        let tree = render::edits_of(&home.store, [first.from, first.deployed, taken], &id)?;
        for copy in &copies {
            if copy.seen != Some(taken) {
                let message = format!(
                    "`{}/{id}` also holds what no skill can, such as links or a repository, so it counts as edited until `skillstow sync --force`",
                    copy.root
                );
                notices.warn(Code::StillDrifted, message);
            } else if copy.is_pinned && !options.project {
                // Any other pin may have changes that the catalog lacks.
                let how = if pin.is_some_and(|pin| Some(pin.tree) == accepted) {
                    format!("lock --upgrade {id}")
                } else {
                    format!("capture {id} --project")
                };
                notices.warn(Code::StillPinned, format!("the project's lock still pins `{id}` without these edits; `skillstow {how}` moves it"));
            } else {
                captured.push(CapturedCopy {
                    root: copy.root.clone(),
                    id: id.clone(),
                    folder: copy.folder.clone(),
                    canonical: tree,
                    seen: taken,
                });
            }
        }
        let upstream =
            current.catalog.skill(&id)?.and_then(|skill| skill.without_overlay().accepted);
        let from = upstream.filter(|_| first.is_stranger).unwrap_or(first.from);
        revisions.push(Revision { id, from, tree });
    }
    let pins = project
        .filter(|_| options.project)
        .map(|project| {
            capture_pins(home, &current, project, &mut revisions, options.prefer, &mut notices)
        })
        .transpose()?;
    let edit = Revise { revisions, prefer: options.prefer, verb: "Capture" };
    let deployment = options.sync.map_or(Deployment::None, Deployment::Sync);
    Ok(Capture {
        plan: make_plan(
            home,
            Request {
                pins,
                deployment,
                capture: CaptureRequest { skills: to_capture, copies: captured },
                notices,
                ..Request::of(edit, None)
            },
        )?,
        findings,
        is_partial: false,
    })
}

fn edited_copies(
    home: &Home,
    current: &HomeState<'_>,
    project: Option<&Project>,
    skills: &Selection,
    options: &CaptureOptions,
    notices: &mut Notices,
) -> Result<BTreeMap<SkillId, Vec<Edited>>> {
    let only = if let Selection::Named(ids) = skills {
        Some(BTreeSet::from_iter(ids.iter().cloned()))
    } else {
        None
    };
    let places = find_destinations(
        home,
        current,
        DestinationScope {
            with_profile: !options.project,
            project: project,
            former_lock: None,
            only: only.as_ref(),
        },
    )?
    .places;
    let task = Task::begin(home.progress(), "Checking copies", None);
    let (mut edited, mut found) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for place in choose_destinations(home, places, options.from.as_slice(), current, project)? {
        let surveyed = place.desired.and_then(|desired| {
            Ok((
                TargetScan::of(&home.store, desired, home.caching(), &task)?,
                Receipt::load(&place.root)?.0,
            ))
        });
        let Ok((survey, receipt)) = surveyed.inspect_err(|error| {
            notices.could_not_check(format!(
                "`{}` was passed over: {error}; {}",
                place.root,
                error.hint()
            ))
        }) else {
            continue;
        };
        let folder = project.and_then(|project| project.relative(&place.root));
        for copy in &survey.skills {
            let id =
                place.rendered.as_ref().map_or(&copy.id, |rendered| rendered.skill_in(&copy.id));
            if !skills.includes(id) {
                continue;
            }
            found.insert(id.clone());
            if receipt.skills.get(&copy.id).is_some_and(|entry| entry.is_generated()) {
                if copy.state() == State::Drifted {
                    let message = format!(
                        "`{}/{}` is generated, so its edits belong to no skill; make them with `skillstow edit SKILL`, and then run `skillstow sync --force`",
                        place.root, copy.id
                    );
                    notices.needs.push(Need::manual(Code::Generated, message));
                }
                continue;
            }
            copy.problem().iter().for_each(|error| {
                notices.could_not_check(format!(
                    "`{}/{}` was passed over: {error}",
                    place.root, copy.id
                ))
            });
            let pin = project
                .and_then(|project| project.lock.pins.get(id))
                .and_then(|pin| Some([pin.tree, pin.targets.get(folder.as_ref()?)?.tree]));
            let trees = receipt
                .skills
                .get(&copy.id)
                .map(|entry| [entry.canonical, entry.deployed])
                .filter(|[_, deployed]| copy.expected() == Some(*deployed));
            // No receipt tells an edit from a stranger's folder, as in a clone. Naming it does.
            let is_unrecorded = copy.state() == State::Foreign
                && copy.tree().is_some()
                && !receipt.skills.contains_key(&copy.id);
            let stranger = copy
                .wanted
                .as_ref()
                .filter(|_| only.is_some() && pin.is_none() && copy.may_be_an_edit())
                .map(|wanted| [wanted.canonical, wanted.deployed]);
            let is_claimed = stranger.is_some()
                || (is_unrecorded && pin.is_some() && options.project && only.is_some());
            if is_unrecorded && !is_claimed && pin.is_some() {
                notices.warn(Code::Foreign, format!("`{0}/{1}` differs from its pin, and no receipt lists it; if that is an edit, run `skillstow capture {1} --project`", place.root, copy.id));
            }
            if let Some([from, deployed]) =
                trees.or(pin).or(stranger).filter(|_| copy.state() == State::Drifted || is_claimed)
            {
                let edit = Edited {
                    root: place.root.clone(),
                    folder: copy.id.clone(),
                    from,
                    deployed,
                    is_pinned: pin.is_some(),
                    is_stranger: stranger.is_some(),
                    seen: copy.tree(),
                    local: copy.local_files(),
                };
                edited.entry(id.clone()).or_default().push(edit);
            }
        }
    }
    for id in only.iter().flatten().filter(|id| !edited.contains_key(id)) {
        if !found.contains(id) {
            current.catalog.known_skill(id)?;
        }
        notices.warn(Code::NotEdited, format!("no copy of `{id}` has edits to capture"));
    }
    Ok(edited)
}

/// Takes in a folder that was once `from`, as intake would. Without a tree, a need says why.
pub(crate) fn read_edits(
    home: &Home,
    current: &HomeState<'_>,
    folder: &RealPath,
    (id, from): (&SkillId, TreeId),
    notices: &mut Notices,
    findings: &mut Vec<Finding>,
) -> Result<Option<TreeId>> {
    let policy = current.catalog.policy()?;
    let deployed = home.store.files(from).unwrap_or_default();
    let read = Source::of_copy(folder, deployed).and_then(|source| {
        let root = [TreePath::default()];
        if source.has_skill(&root[0]) == Ok(false) {
            return Ok(None);
        }
        Ok(source.take(&root, &policy.limits, &home.store, &())?.pop())
    });
    let taken = match read {
        Err(error) if !error.is_disk_fault() => {
            notices.could_not_check(format!("`{folder}` was passed over: {error}"));
            return Ok(None);
        }
        read => read?,
    };
    let Some(mut taken) = taken else {
        let message = format!(
            "the edits to `{id}` were left where they are, since `{folder}` has no `SKILL.md`; put that back, or use `skillstow remove {id}` to be rid of the skill"
        );
        notices.needs.push(Need::manual(Code::Blocked, message));
        return Ok(None);
    };
    let known = lint_findings(home, id, from).unwrap_or_default();
    let is_new = |finding: &Finding| {
        !known.iter().any(|old| (old.rule, &old.file) == (finding.rule, &finding.file))
    };
    if let Ok(tree) = taken.tree {
        taken.is_guarded = has_new_secret(&home.store, Some(from), tree, &taken.report.findings)?;
    }
    let verdict = check_policy(home, current, &policy, id, &mut taken)?;
    let root = TreePath::parse(id.as_str())?;
    let is_telling = |finding: &Finding| {
        is_new(finding)
            && ![RuleId::NameMismatch, RuleId::OutsideReference, RuleId::Excluded]
                .contains(&finding.rule)
    };
    findings.extend(
        taken.findings.into_iter().filter(is_telling).map(|finding| finding.beneath(&root)),
    );
    Ok(verdict.map_err(|needs| notices.needs.extend(needs)).ok())
}
