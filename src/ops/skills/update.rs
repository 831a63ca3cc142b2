//! Asking sources what they have now.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::followed::check_followed_sets;
use super::trace::{origin_to_trace, trace_origin};
use crate::catalog::{Origin, Skill, SourceName, UpstreamNotice};
use crate::curate::follow::Follow;
use crate::curate::source::locate;
use crate::curate::trace::Search;
use crate::curate::triage::Selection;
use crate::curate::update::Update;
use crate::curate::{Edit as _, Session};
use crate::home::adoptions::Adoptions;
use crate::home::overlap_check::refuse_overlap;
use crate::home::{Home, HomeState};
use crate::intake::open::open_source;
use crate::intake::take::check_policy;
use crate::object::{TreeId, TreePath};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::project::edit::Pinnable;
use crate::plan::request::Request;
use crate::plan::request::SyncOptions;
use crate::skill::rules::RuleId;
use crate::skill::{Finding, Requests, SkillId, manifest_bytes};
use crate::source::trace::{Tracer, share_kept};
use crate::source::{Location, Source};
use crate::store::Store;
use crate::trust::Fingerprint;
use crate::util::error::{Error, Result};
use crate::util::merge3::Merge3;
use crate::util::notice::{Need, Notices, some_skills};

/// What becomes of changed content.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UpdateOptions {
    /// Accept it. Otherwise it waits.
    pub accept: bool,
    /// If set, the targets are brought in line in the same operation.
    pub sync: Option<SyncOptions>,
}

/// What a source says of a skill.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum UpdateState {
    /// It has nothing new.
    Current,
    /// It has new content.
    Changed,
    /// It has content that has been rejected.
    Rejected,
    /// The source was read, and no longer has the skill.
    Gone,
    /// The skill is held, or its source is pinned, so it was not looked at.
    Held,
    /// It has changed into something that cannot be taken.
    Blocked,
    /// The source could not be read, so nothing is known.
    CouldNotCheck,
}

/// One skill at one of its sources.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SourceCheck {
    /// The skill.
    pub id: SkillId,
    /// Where it was looked for, in words.
    pub source: String,
    /// What was found there.
    pub state: UpdateState,
    /// What the source has now.
    pub tree: Option<TreeId>,
    /// Why, if the state needs a reason.
    pub detail: Option<String>,
    /// What changed content asks for, and the last version did not.
    pub(crate) requests: Requests,
}

/// The result of asking the sources, from which an update is planned.
#[derive(Default)]
#[non_exhaustive]
pub struct UpdateCheck {
    /// In order of id.
    pub skills: Vec<SourceCheck>,
    /// About the content that has changed.
    pub findings: Vec<Finding>,
    pub(crate) seen: BTreeMap<SkillId, Vec<(SourceName, Origin)>>,
    searches: BTreeMap<SkillId, Search>,
    lacking: Vec<(SkillId, SourceName, UpstreamNotice)>,
    revoked: BTreeSet<TreeId>,
    pub(crate) follows: Vec<Follow>,
    /// Of pins with overlays: the three sides, and the new base.
    pub(crate) conflicts: Vec<(Merge3<TreeId>, Pinnable)>,
    pub(crate) moves: Vec<Pinnable>,
    pub(crate) notices: Notices,
}

/// What a source has in place of a skill that was taken from it.
pub(crate) enum Upstream {
    At { path: TreePath, tree: TreeId, warnings: Vec<Finding>, license: Option<String> },
    Gone { hint: Option<String> },
    Blocked(Vec<Need>),
    Unreadable(Finding),
}

/// A skill as it was last seen in a source.
pub(crate) struct Followed<'a> {
    pub(crate) id: &'a SkillId,
    pub(crate) path: &'a TreePath,
    pub(crate) tree: TreeId,
    /// It was adopted, and its base is still to be sought. Its content may have been edited, so a skill
    /// of the same name at another path need only resemble it.
    pub(crate) is_untraced: bool,
}

/// Fetches the sources of `skills`, and reads what they have at the same paths.
pub(crate) fn check_sources(home: &Home, skills: &Selection) -> Result<UpdateCheck> {
    let (current, is_whole) = (home.current()?, *skills == Selection::All);
    let skills = skills.skills(&current.catalog)?;
    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    for skill in &skills {
        for (source, origin) in skill.latest_origins() {
            by_source.entry(source).or_default().push((skill, origin));
        }
    }
    let mut check = UpdateCheck::default();
    let adoptions = Adoptions::new(&home.store, current.head);
    for (name, followers) in by_source {
        check_source(home, &current, &adoptions, name, &followers, &mut check)?;
    }
    if is_whole {
        check_followed_sets(home, &current, &mut check)?;
    }
    check.skills.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(check)
}

/// Plans recording what `check` found.
pub(crate) fn plan_update<'a>(
    home: &'a Home,
    check: &UpdateCheck,
    options: UpdateOptions,
) -> Result<Plan<'a>> {
    let UpdateOptions { accept, sync } = options;
    let update = Update {
        seen: check.seen.clone(),
        searches: check.searches.clone(),
        lacking: check.lacking.clone(),
        revoked: check.revoked.clone(),
        accept,
    };
    let mut follows = check.follows.clone();
    follows.iter_mut().for_each(|follow| follow.add.accept = accept);
    let edit = move |session: &mut Session<'_>| {
        let message = update.apply(session)?;
        follows.iter().try_for_each(|follow| follow.apply(session).map(drop)).map(|()| message)
    };
    make_plan(home, Request { notices: check.notices.clone(), ..Request::of(edit, sync) })
}

fn check_source(
    home: &Home,
    current: &HomeState<'_>,
    adoptions: &Adoptions<'_>,
    name: &SourceName,
    followers: &[(&Skill, &Origin)],
    check: &mut UpdateCheck,
) -> Result<()> {
    let record = current.catalog.source(name)?.unwrap_or_default();
    let location = locate(name, &record, &current.settings, &home.environment);
    let shown = location.as_ref().map_or_else(|_| name.to_string(), Location::to_string);
    let location = location.and_then(|location| {
        record.pin.as_ref().map_or(Ok(Some(location.clone())), |pin| location.at(pin))
    });
    let is_frozen = matches!(location, Ok(None));
    let (held, followers): (Vec<&(&Skill, &Origin)>, Vec<_>) =
        followers.iter().partition(|(skill, _)| skill.record.held || is_frozen);
    check.skills.extend(
        held.iter().map(|(skill, _)| SourceCheck::bare(&skill.id, &shown, UpdateState::Held, None)),
    );
    let Some(location) = location.transpose().filter(|_| !followers.is_empty()) else {
        return Ok(());
    };
    let mut followed = Vec::new();
    for (skill, origin) in &followers {
        followed.push(Followed {
            id: &skill.id,
            path: &origin.path,
            tree: origin.tree,
            is_untraced: skill.is_untraced(&current.catalog)?,
        });
    }
    let answer = location.and_then(|location| {
        Ok((follow_source(home, current, &location, &record.signers, &followed)?, location))
    });
    let ((source, upstreams), location) = match answer {
        Ok(answer) => answer,
        Err(error) if error.is_disk_fault() => return Err(error),
        Err(error) => {
            check.could_not_check(&shown, &followed, &error);
            return Ok(());
        }
    };
    check.revoked.extend(&source.revoked);
    let limits = current.catalog.policy()?.limits;
    let tracer = Tracer::new(&home.store, home.fetcher(), &location, &limits);
    for (((skill, _), followed), upstream) in followers.iter().zip(&followed).zip(upstreams) {
        let mut skill = Cow::Borrowed(*skill);
        let mut state = UpdateState::Current;
        let news = match upstream {
            Upstream::Gone { .. } => Some(UpstreamNotice::Gone),
            Upstream::Blocked(_) => Some(UpstreamNotice::Blocked),
            _ => None,
        };
        check.lacking.extend(news.map(|news| (skill.id.clone(), name.clone(), news)));
        if let Upstream::At { path, tree, license, warnings } = &upstream {
            let origin = Origin {
                path: path.clone(),
                commit: source.commit.clone(),
                tree: *tree,
                license: license.clone(),
                replaces: false,
                flagged: warnings.iter().any(|finding| finding.rule == RuleId::Flagged),
                adopted: None,
            };
            if let Some(adopted) =
                origin_to_trace(&current.catalog, adoptions, &skill, name, *tree)?
            {
                match trace_origin(&tracer, &current.catalog, &skill.id, adopted, &origin) {
                    Ok(found) => {
                        let search = Search { source: name.clone(), adopted: adopted.tree, found };
                        // The plan records it again, and tells of that.
                        skill.to_mut().record_search(
                            &home.store,
                            &search,
                            &mut Notices::default(),
                        )?;
                        check.searches.insert(skill.id.clone(), search);
                    }
                    Err(error) if error.is_disk_fault() => return Err(error),
                    Err(error) => {
                        check.could_not_check(&shown, std::slice::from_ref(followed), &error);
                        continue;
                    }
                }
            }
            if current.catalog.refusal(*tree)?.is_some() {
                state = UpdateState::Rejected;
            } else if skill.is_changed_by(name, *tree) {
                state = UpdateState::Changed;
            }
            check.seen.entry(skill.id.clone()).or_default().push((name.clone(), origin));
        }
        // Against what is accepted, which an earlier update may not have become.
        let accepted = Followed {
            tree: skill.accepted.map_or(followed.tree, |tree| skill.original_of(tree)),
            ..*followed
        };
        check.report(&home.store, &accepted, &shown, upstream, state)?;
    }
    Ok(())
}

/// The source, and what it has for each of `followed`.
pub(crate) fn follow_source(
    home: &Home,
    current: &HomeState<'_>,
    location: &Location,
    signers: &BTreeSet<Fingerprint>,
    followed: &[Followed<'_>],
) -> Result<(Source, Vec<Upstream>)> {
    match location {
        Location::Git { url, .. } if home.options.offline && !url.is_local() => {
            return Err(Error::invalid(
                "it is on another machine",
                "run the command without `--offline`",
            ));
        }
        Location::Folder(path) | Location::File(path) if !path.exists() => {
            return Err(Error::not_found(
                "that path is not there",
                "bring it back; if it has moved, `skillstow source list` tells how to follow",
            ));
        }
        Location::Folder(path) => {
            refuse_overlap(("source", path), ("home", home.store.layout().root()))?
        }
        _ => {}
    }
    let policy = current.catalog.policy()?;
    let limits = &policy.limits;
    let source = open_source(home, location, signers, limits)?;
    let presence: Vec<_> = followed.iter().map(|skill| source.has_skill(skill.path)).collect();
    let discovery = presence
        .contains(&Ok(false))
        .then(|| source.discover(&TreePath::default(), limits))
        .transpose()?;
    let namesake = |skill: &Followed<'_>| {
        let has_its_folder =
            |path: &TreePath| path.as_ref().file_name() == skill.path.as_ref().file_name();
        discovery
            .as_ref()?
            .skills
            .iter()
            .find(|found| found.id == *skill.id || has_its_folder(&found.path))
            .map(|found| found.path.clone())
    };
    let places: Vec<_> = followed
        .iter()
        .zip(&presence)
        .map(
            |(skill, present)| {
                if *present == Ok(true) { Some(skill.path.clone()) } else { namesake(skill) }
            },
        )
        .collect();
    let paths: Vec<_> = places.iter().flatten().cloned().collect();
    let mut taken = source.take(&paths, limits, &home.store, home.progress())?.into_iter();

    let upstream = |((skill, present), place): (
        (&Followed<'_>, Result<bool, Finding>),
        Option<TreePath>,
    )| {
        let (is_present, path, mut taken) =
            match (present, place.and_then(|path| Some((path, taken.next()?)))) {
                (Err(finding), _) => return Ok(Upstream::Unreadable(finding)),
                (Ok(_), None) => return Ok(Upstream::Gone { hint: None }),
                (Ok(is_present), Some((path, taken))) => (is_present, path, taken),
            };
        let verdict = match &taken.tree {
            Ok(tree) if *tree == skill.tree => Ok(*tree),
            // A namesake elsewhere may be another skill, so only equal content has moved, or
            // content that resembles an adopted copy.
            // The root has no name: a source has gained or lost its other skills.
            _ if !is_present
                && !path.is_root()
                && !skill.path.is_root()
                && !resembles_adopted_copy(home, skill, &source, &path)? =>
            {
                let hint = format!(
                    "another version is at `{path}`, which `add --skill {path} --on-conflict replace` takes"
                );
                return Ok(Upstream::Gone { hint: Some(hint) });
            }
            Err(finding) if finding.rule == RuleId::Unreadable => {
                return Ok(Upstream::Unreadable(finding.clone()));
            }
            _ => check_policy(home, current, &policy, skill.id, &mut taken)?,
        };
        Ok(verdict.map_or_else(Upstream::Blocked, |tree| Upstream::At {
            path,
            tree,
            warnings: taken.findings,
            license: taken.license,
        }))
    };
    let upstreams =
        followed.iter().zip(presence).zip(places).map(upstream).collect::<Result<_>>()?;
    Ok((source, upstreams))
}

/// Returns whether `skill` is an adopted copy that shares most of its instructions with the skill
/// at `path` of `source`, and the other way round.
fn resembles_adopted_copy(
    home: &Home,
    skill: &Followed<'_>,
    source: &Source,
    path: &TreePath,
) -> Result<bool> {
    if !skill.is_untraced || !home.store.has_tree(skill.tree) {
        return Ok(false);
    }
    let Some((_, theirs)) = source.manifest_text(path) else { return Ok(false) };
    let ours = manifest_bytes(&home.store, skill.tree)?;
    Ok(share_kept(&ours, &theirs) > 0.5 && share_kept(&theirs, &ours) > 0.5)
}

impl UpdateCheck {
    pub(crate) fn could_not_check(
        &mut self,
        source: &str,
        followed: &[Followed<'_>],
        error: &Error,
    ) {
        let skills = some_skills(followed.iter().map(|skill| skill.id));
        let message = format!("could not check {skills} at `{source}`: {error}; {}", error.hint());
        self.notices.could_not_check(message);
        let unchecked = |skill: &Followed<'_>| {
            SourceCheck::bare(skill.id, source, UpdateState::CouldNotCheck, Some(error.to_string()))
        };
        self.skills.extend(followed.iter().map(unchecked));
    }

    /// `state` is how the content stands, should the source still have the skill.
    pub(crate) fn report(
        &mut self,
        store: &Store,
        skill: &Followed<'_>,
        source: &str,
        upstream: Upstream,
        state: UpdateState,
    ) -> Result<()> {
        let bare = |state, detail| SourceCheck::bare(skill.id, source, state, detail);
        let check = match upstream {
            Upstream::At { tree, warnings, .. } if state == UpdateState::Changed => {
                // On an update, siblings that are not being updated would all seem to be missing.
                self.findings.extend(
                    warnings.into_iter().filter(|finding| finding.rule != RuleId::NeedsSibling),
                );
                // A version that only a lock names may not be here to compare with.
                let before = Some(skill.tree).filter(|before| store.has_tree(*before));
                SourceCheck {
                    tree: Some(tree),
                    requests: Requests::added(store, before, Some(tree))?,
                    ..bare(state, None)
                }
            }
            Upstream::At { tree, .. } => SourceCheck { tree: Some(tree), ..bare(state, None) },
            Upstream::Gone { hint } => bare(UpdateState::Gone, hint),
            Upstream::Blocked(needs) => {
                let detail = needs.first().map(|need| need.message.clone());
                self.notices.needs.extend(needs);
                bare(UpdateState::Blocked, detail)
            }
            Upstream::Unreadable(finding) => {
                self.notices.could_not_check(format!("could not check `{}`: {finding}", skill.id));
                bare(UpdateState::CouldNotCheck, Some(finding.to_string()))
            }
        };
        self.skills.push(check);
        Ok(())
    }
}

impl SourceCheck {
    fn bare(id: &SkillId, source: &str, state: UpdateState, detail: Option<String>) -> Self {
        Self {
            id: id.clone(),
            source: source.into(),
            state,
            tree: None,
            detail,
            requests: Requests::default(),
        }
    }
}
