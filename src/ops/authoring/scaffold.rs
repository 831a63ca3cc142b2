//! Plans `new`, which starts a skill from nothing or from a repository.

use std::collections::BTreeSet;
use std::path::Path;

use crate::authoring::evidence::Evidence;
use crate::authoring::{Provenance, scaffold};
use crate::curate::source_location::locate;
use crate::home::Home;
use crate::intake::open::{may_be_source_name, named_source};
use crate::object::{Node, TreePath};
use crate::plan::Plan;
use crate::plan::new_folder::{plan_tree, room_for};
use crate::skill::{MANIFEST, SkillId, fix};
use crate::source::Readings;
use crate::source::git::repository::Repository;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::Notices;
use crate::util::path::RealPath;

/// How a skill is started from a repository.
#[derive(Clone, Debug, Default)]
pub(crate) struct ScaffoldOptions {
    pub(crate) description: Option<String>,
    /// The files and folders that the skill rests on. If empty, the source, documentation, examples
    /// and tests are used.
    pub(crate) evidence: Vec<String>,
    pub(crate) sub_skills: BTreeSet<SkillId>,
}

/// Plans a new skill, as the folder `name` in `parent`.
pub(crate) fn plan_new<'a>(
    home: &'a Home,
    name: &SkillId,
    parent: &Path,
    description: Option<&str>,
) -> Result<Plan<'a>> {
    let root = room_for(home, name, parent)?;
    let manifest = fix::scaffold(name, &described(name, description)?);
    plan_folder(
        home,
        root,
        name,
        vec![(MANIFEST.into(), manifest)],
        Notices::default(),
    )
}

/// Like `plan_new`, in the repository layout. `repository` is a checkout or a git remote.
pub(crate) fn plan_new_from<'a>(
    home: &'a Home,
    name: &SkillId,
    parent: &Path,
    repository: &str,
    options: &ScaffoldOptions,
) -> Result<Plan<'a>> {
    let root = room_for(home, name, parent)?;
    let description = described(name, options.description.as_deref())?;
    if options.sub_skills.contains(name) {
        return Err(Error::invalid(
            format!("`{name}` names both the skill and a sub-skill"),
            "name the sub-skill after the area that it covers",
        ));
    }
    let repository = Repository::open(parse_repository(home, repository)?, &home.fetcher())?;
    let files = repository.files(&repository.head)?;
    let dirty_paths = repository.dirty_paths()?;
    let provenance = Provenance {
        evidence: Evidence::choose(&files, &repository.scope, &options.evidence)?,
        url: repository.url,
        reference: repository.reference.filter(|name| *name != repository.head),
        commit: Some(repository.head),
        is_dirty: Some(!dirty_paths.is_empty()),
        dirty_paths,
        ..Provenance::default()
    };
    let mut notices = Notices::default();
    if provenance.url.is_none() {
        notices.warn(
            Code::NoRemote,
            "the repository has no remote that others can reach, so outside it `stale` will need \
             `--repo`",
        );
    }
    if let Some(path) = provenance.uncommitted_evidence() {
        notices.warn(Code::DirtyEvidence, format!(
            "evidence such as `{path}` has uncommitted changes, so `stale` cannot call the skill \
             current until its provenance names a commit that has them"
        ));
    }
    let files = scaffold::files(name, &description, &options.sub_skills, &provenance);
    plan_folder(home, root, name, files, notices)
}

/// Parses the address of a repository. As for `add`, the name of a known source will do.
pub(crate) fn parse_repository(home: &Home, typed: &str) -> Result<Readings> {
    if may_be_source_name(home, typed) {
        let current = home.current()?;
        if let Ok((name, record)) = named_source(home, &current, typed) {
            return locate(&name, &record, &current.settings, &home.environment)
                .map(Readings::from);
        }
    }
    Readings::of_repository(typed, &home.environment)
}

fn plan_folder<'a>(
    home: &'a Home,
    root: RealPath,
    name: &SkillId,
    files: Vec<(String, String)>,
    notices: Notices,
) -> Result<Plan<'a>> {
    let draft = |(path, text): &(String, String)| {
        let blob = home.store.draft_blob(text.as_bytes());
        Ok((
            TreePath::parse(path)?,
            Node::file(blob, text.len() as u64, text.starts_with("#!")),
        ))
    };
    let tree = home
        .store
        .draft_files(files.iter().map(draft).collect::<Result<Vec<_>>>()?);
    plan_tree(home, root, name, tree, notices)
}

/// Returns `description`, or a placeholder if there is none. Fails if its length is out of range.
fn described(name: &SkillId, description: Option<&str>) -> Result<String> {
    let placeholder = format!("Say what {name} does, and when an agent should use it.");
    let description = description.map_or(placeholder, String::from);
    if !(1..=1024).contains(&description.trim().chars().count()) {
        return Err(Error::invalid(
            "a description has 1 to 1,024 characters",
            "say what the skill does, and when to use it",
        ));
    }
    Ok(description)
}
