//! Implements `stale`, which checks whether the evidence that skills were written from has changed
//! since.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use schemars::JsonSchema;
use serde::Serialize;

use super::scaffold::parse_repository;
use crate::authoring::{MAX_PAGE, PROVENANCE, Provenance, stored_file};
use crate::catalog::Skill;
use crate::curate::source_location::locate;
use crate::folder::compare::FileChangeKind;
use crate::git::{GitRef, GitUrl};
use crate::home::side_by_side::fetch_side_by_side;
use crate::home::skill_names::skill_named;
use crate::home::{Home, HomeState};
use crate::object::TreePath;
use crate::skill::SkillId;
use crate::source::git::repository::Repository;
use crate::source::{DiscoveryRank, Location, Readings, Source};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::RealPath;

/// What is known of a skill's evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Freshness {
    /// None of it has changed.
    Current,
    Stale,
    /// It could not be checked.
    Unknown,
}

/// One skill, against its repository.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct EvidenceCheck {
    pub(crate) id: SkillId,
    /// The skill's folder. A skill of the catalog has none.
    pub(crate) folder: Option<RealPath>,
    pub(crate) state: Freshness,
    /// The commit that it was written from.
    pub(crate) recorded: Option<String>,
    /// The commit that it was compared with.
    pub(crate) upstream: Option<String>,
    pub(crate) changed: Vec<ChangedEvidence>,
    /// Evidence that the recorded commit does not have.
    pub(crate) unmatched: Vec<TreePath>,
    /// Why its state is unknown, and the next step.
    pub(crate) problem: Option<String>,
}

/// A file that differs between the two commits.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct ChangedEvidence {
    pub(crate) path: TreePath,
    pub(crate) change: FileChangeKind,
}

/// A skill whose evidence is to be checked.
struct Subject {
    id: SkillId,
    folder: Option<RealPath>,
    /// The bytes of the skill's provenance file.
    page: Result<Vec<u8>>,
    /// Where the skill itself is kept, which may be the repository that it is about.
    kept_in: Option<Location>,
}

/// Repositories by place and branch, so that each is fetched once.
type Opened = HashMap<(String, Option<String>), Result<Rc<Repository>>>;

/// Checks skills of the catalog, or folders, or without any every skill that has provenance.
/// `repository` stands in for the one that they name.
pub(crate) fn check_evidence(
    home: &Home,
    skills: &[String],
    repository: Option<&str>,
) -> Result<Vec<EvidenceCheck>> {
    let current = home.current()?;
    let mut subjects = Vec::new();
    let named = repository
        .map(|typed| parse_repository(home, typed))
        .transpose()?;
    if let Some(Location::Folder(folder)) = named.as_ref().map(|named| &named.likeliest.location) {
        Repository::of_checkout(folder)?;
    }
    for typed in skills.iter().collect::<BTreeSet<_>>() {
        let folder = home.environment.real_path(typed.as_ref()).ok();
        let folder = folder.filter(|folder| folder.is_dir() && !typed.is_empty());
        // A folder wins over a skill's name, but not over its id.
        let id = if folder.is_none()
            && let Some(id) = skill_named(home, typed)?
        {
            Ok(id)
        } else {
            typed.parse()
        };
        let known = id.and_then(|id| current.catalog.known_skill(&id));
        match (known, folder) {
            (Ok(skill), _) => subjects.push(stored_subject(home, &current, &skill)),
            (Err(_), Some(folder)) => subjects.extend(folder_subjects(&current, &folder)?),
            (Err(error), None) if error.kind() != ErrorKind::InvalidInput => return Err(error),
            (Err(_), None) => {
                return Err(Error::not_found(
                    format!("`{typed}` is neither a skill of the catalog nor a folder"),
                    "name a skill's id, its folder, or a folder of skills",
                ));
            }
        }
    }
    if skills.is_empty() {
        for skill in current.catalog.skills()? {
            let mut subject = stored_subject(home, &current, &skill);
            if skill.accepted.is_none() && named.is_none() && subject.page.is_ok() {
                subject.page = Err(Error::invalid(
                    "it is not accepted, so the host that it names was not contacted",
                    "accept it, or name it",
                ));
            }
            if subject.page != Err(no_provenance()) {
                subjects.push(subject);
            }
        }
    }
    Ok(check_subjects(home, &subjects, named.as_ref()))
}

/// Checks `subjects`, and fetches their repositories side by side. The results keep their order.
fn check_subjects(
    home: &Home,
    subjects: &[Subject],
    named: Option<&Readings>,
) -> Vec<EvidenceCheck> {
    let mut by_repository = BTreeMap::<_, Vec<_>>::new();
    for (index, subject) in subjects.iter().enumerate() {
        let identity =
            repository_of(subject, named).map(|parsed| parsed.likeliest.location.identity());
        by_repository.entry(identity).or_default().push(index);
    }
    let groups: Vec<_> = by_repository.into_values().collect();
    let check_group = |indexes: &Vec<usize>| {
        let mut opened = Opened::new();
        let mut checks = Vec::new();
        for &index in indexes {
            checks.push((
                index,
                check_subject(home, &subjects[index], named, &mut opened),
            ));
        }
        checks
    };
    let location_of = |indexes: &Vec<usize>| {
        Some(
            repository_of(&subjects[indexes[0]], named)?
                .likeliest
                .location,
        )
    };
    let checks = fetch_side_by_side(home, &groups, location_of, check_group);
    let in_order: BTreeMap<_, _> = checks.into_iter().flatten().collect();
    in_order.into_values().collect()
}

fn check_subject(
    home: &Home,
    subject: &Subject,
    named: Option<&Readings>,
    opened: &mut Opened,
) -> EvidenceCheck {
    let mut check = EvidenceCheck {
        id: subject.id.clone(),
        folder: subject.folder.clone(),
        state: Freshness::Unknown,
        recorded: None,
        upstream: None,
        changed: Vec::new(),
        unmatched: Vec::new(),
        problem: None,
    };
    match compare_evidence(home, subject, named, opened, &mut check) {
        Ok(state) => check.state = state,
        Err(error) => check.problem = Some(error.with_next_step()),
    }
    check
}

/// Returns the repository that the user has `named`, or else the one that the skill's provenance
/// records, or else the one that the skill is kept in.
fn repository_of(subject: &Subject, named: Option<&Readings>) -> Option<Readings> {
    if named.is_some() {
        return named.cloned();
    }
    let provenance = Provenance::parse(subject.page.as_ref().ok()?).ok()?;
    let recorded = provenance.url.map(|url| Location::Git {
        url,
        reference: None,
    });
    recorded.or(subject.kept_in.clone()).map(Readings::from)
}

fn stored_subject(home: &Home, current: &HomeState<'_>, skill: &Skill) -> Subject {
    let tree = skill.accepted.or(skill.pending);
    let page = tree.map_or(Ok(None), |tree| stored_file(&home.store, tree, PROVENANCE));
    let page = page.and_then(|page| page.ok_or_else(no_provenance));
    let mut kept_in = None;
    if page.is_ok() {
        kept_in = skill.record.origins.keys().find_map(|name| {
            let record = current.catalog.source(name).ok()??;
            locate(name, &record, &current.settings, &home.environment).ok()
        });
    }
    Subject {
        id: skill.id.clone(),
        folder: None,
        page,
        kept_in,
    }
}

/// Compares the recorded commit with the repository's head, and fills in `check` as far as it gets.
fn compare_evidence(
    home: &Home,
    subject: &Subject,
    named: Option<&Readings>,
    opened: &mut Opened,
    check: &mut EvidenceCheck,
) -> Result<Freshness> {
    let faulty = |cause: String| Error::invalid(cause, format!("mend its `{PROVENANCE}`"));
    let provenance = Provenance::parse(&subject.page.clone()?)
        .map_err(|cause| faulty(format!("its provenance cannot be read: {cause}")))?;
    let commit = provenance
        .commit
        .as_ref()
        .ok_or_else(|| faulty("it names no commit".into()))?;
    check.recorded = Some(commit.to_string());
    if provenance.evidence.is_empty() {
        return Err(faulty("it names no evidence".into()));
    }
    let is_guess = named.is_none() && provenance.url.is_none();
    let nowhere = || Error::not_found("it names no remote", "name its repository with `--repo`");
    let parsed = repository_of(subject, named).ok_or_else(nowhere)?;
    let branch = provenance.reference.as_ref();
    let repository = opened
        .entry((
            parsed.likeliest.location.identity(),
            branch.map(GitRef::to_string),
        ))
        .or_insert_with(|| open_upstream(home, parsed, branch).map(Rc::new))
        .clone();
    let (before, repository) = repository
        .and_then(|repository| Ok((repository.files(commit)?, repository)))
        .map_err(|error| if is_guess { nowhere() } else { error })?;
    let after = repository.files(&repository.head)?;
    check.upstream = Some(repository.head.to_string());

    let watchers = provenance.evidence.watchers();
    for path in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let change = match (before.get(path), after.get(path)) {
            (old, new) if old == new => continue,
            (None, _) => FileChangeKind::Added,
            (_, None) => FileChangeKind::Deleted,
            _ => FileChangeKind::Changed,
        };
        if watchers.iter().any(|(_, concerns)| concerns(path)) {
            check.changed.push(ChangedEvidence {
                path: path.clone(),
                change,
            });
        }
    }
    let unmatched = watchers
        .iter()
        .filter(|(_, concerns)| !before.keys().any(concerns));
    check.unmatched = unmatched.map(|(path, _)| (*path).clone()).collect();
    if !check.changed.is_empty() {
        return Ok(Freshness::Stale);
    }
    // Another tool's provenance may name paths that we cannot match, so one match is enough there.
    let must_match = !provenance.is_foreign || check.unmatched.len() == watchers.len();
    if must_match && let Some(path) = check.unmatched.first() {
        return Err(faulty(format!("the recorded commit has no `{path}`")));
    }
    match provenance.uncommitted_evidence() {
        Some(path) => Err(Error::invalid(
            format!("it was written from uncommitted changes to `{path}`"),
            "check it against a commit, and record that one as clean",
        )),
        None => Ok(Freshness::Current),
    }
}

/// Opens the repository. A remote is read at the recorded branch if it has one of that name, but
/// never at a tag, which would not move.
fn open_upstream(home: &Home, parsed: Readings, branch: Option<&GitRef>) -> Result<Repository> {
    let is_out_of_reach = |url: &GitUrl| home.options.offline && !url.is_local();
    match (&parsed.likeliest.location, branch) {
        (Location::Git { url, .. }, _) if is_out_of_reach(url) => Err(Error::invalid(
            format!("`{url}` is on another machine"),
            "run the command without `--offline`, or name a checkout with `--repo`",
        )),
        (
            Location::Git {
                url,
                reference: None,
            },
            Some(branch),
        ) => {
            let branch = format!("refs/heads/{branch}").parse()?;
            match Repository::of_remote(url, Some(branch), &home.fetcher()) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    Repository::open(parsed, &home.fetcher())
                }
                opened => opened,
            }
        }
        _ => Repository::open(parsed, &home.fetcher()),
    }
}

/// Returns the skills in or beneath `root` that have provenance, or all of them if none has.
fn folder_subjects(current: &HomeState<'_>, root: &RealPath) -> Result<Vec<Subject>> {
    let source = Source::of_any_folder(root)?;
    let mut found = source
        .discover(&TreePath::default(), &current.catalog.policy()?.limits)?
        .skills;
    if found.is_empty() {
        return Err(Error::not_found(
            format!("`{root}` holds no skill"),
            "a skill is a folder with a `SKILL.md`",
        ));
    }
    if found
        .iter()
        .any(|skill| source.file_in(&skill.path, PROVENANCE).is_some())
    {
        found.retain(|skill| source.file_in(&skill.path, PROVENANCE).is_some());
    } else {
        found.retain(|skill| !matches!(skill.rank, DiscoveryRank::Nested(_)));
    }
    let subjects = found.into_iter().map(|skill| {
        let folder = RealPath::resolve(&root.join(&skill.path))?;
        let file = source.file_in(&skill.path, PROVENANCE);
        let page = file
            .ok_or_else(no_provenance)
            .and_then(|file| source.head_of(&file, MAX_PAGE + 1));
        let kept_in = Some(Location::Folder(folder.clone().into()));
        Ok(Subject {
            id: skill.id,
            folder: Some(folder),
            page,
            kept_in,
        })
    });
    subjects.collect()
}

fn no_provenance() -> Error {
    Error::not_found(
        format!("it has no `{PROVENANCE}`"),
        "`skillstow new NAME --from REPO` writes one",
    )
}
