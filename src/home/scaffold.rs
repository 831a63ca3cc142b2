//! Starting a new skill, from nothing or from a repository.

use std::collections::BTreeSet;
use std::path::Path;

use super::plan::{Deployment, Request};
use super::{Home, Plan};
use crate::authoring::evidence::Evidence;
use crate::authoring::{Provenance, scaffold};
use crate::catalog::Difference;
use crate::curate::source::locate;
use crate::object::{Node, TreeId, TreePath};
use crate::skill::{MANIFEST, SkillId, fix};
use crate::source::ParsedSource;
use crate::source::git::repository::Repository;
use crate::util::error::{Error, Result};
use crate::util::notice::Notices;
use crate::util::path::RealPath;

/// How a skill is started from a repository.
#[derive(Clone, Debug, Default)]
pub(crate) struct ScaffoldOptions {
    pub(crate) description: Option<String>,
    /// Files and folders that it rests on. If empty, the source, documentation, examples and tests.
    pub(crate) evidence: Vec<String>,
    pub(crate) sub_skills: BTreeSet<SkillId>,
}

impl Home {
    /// Plans a new skill, as the folder `name` in `parent`.
    pub(crate) fn plan_new(
        &self,
        name: &SkillId,
        parent: &Path,
        description: Option<&str>,
    ) -> Result<Plan<'_>> {
        let root = self.room_for(name, parent)?;
        let manifest = fix::scaffold(name, &described(name, description)?);
        self.plan_folder(root, name, vec![(MANIFEST.into(), manifest)], Notices::default())
    }

    /// Like [`Self::plan_new`], in the repository layout. `repository` is a checkout or a git remote.
    pub(crate) fn plan_new_from(
        &self,
        name: &SkillId,
        parent: &Path,
        repository: &str,
        options: &ScaffoldOptions,
    ) -> Result<Plan<'_>> {
        let root = self.room_for(name, parent)?;
        let description = described(name, options.description.as_deref())?;
        if options.sub_skills.contains(name) {
            return Err(Error::invalid(
                format!("`{name}` names both the skill and a sub-skill"),
                "name the sub-skill after the area that it covers",
            ));
        }
        let repository = Repository::open(self.spell_repository(repository)?, &self.fetcher())?;
        let (files, dirty_paths) = (repository.files(&repository.head)?, repository.dirty_paths()?);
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
            notices.warn("no-remote", "the repository has no remote that others can reach, so outside it `stale` will need `--repo`");
        }
        if let Some(path) = provenance.uncommitted_evidence() {
            notices.warn("dirty-evidence", format!("evidence such as `{path}` has uncommitted changes, so `stale` cannot call the skill current until its provenance names a commit that has them"));
        }
        let files = scaffold::files(name, &description, &options.sub_skills, &provenance);
        self.plan_folder(root, name, files, notices)
    }

    /// As for `add`, the name of a known source will do.
    pub(super) fn spell_repository(&self, typed: &str) -> Result<ParsedSource> {
        let is_path = self.environment.absolute(typed.as_ref()).is_some_and(|path| path.exists());
        if !is_path && !typed.contains(['/', ':']) {
            let current = self.current()?;
            if let Ok((name, record)) = self.named_source(&current, typed) {
                return locate(&name, &record, &current.settings, &self.environment)
                    .map(ParsedSource::whole);
            }
        }
        ParsedSource::of_repository(typed, &self.environment)
    }

    pub(super) fn room_for(&self, name: &SkillId, parent: &Path) -> Result<RealPath> {
        let root = self.environment.real_path(parent)?;
        if root.join(name.as_str()).symlink_metadata().is_ok() {
            return Err(Error::invalid(
                format!("`{root}/{name}` exists already"),
                "choose another name, or another folder with `--in`",
            ));
        }
        Ok(root)
    }

    fn plan_folder(
        &self,
        root: RealPath,
        name: &SkillId,
        files: Vec<(String, String)>,
        notices: Notices,
    ) -> Result<Plan<'_>> {
        let draft = |(path, text): &(String, String)| {
            let blob = self.store.draft_blob(text.as_bytes());
            Ok((
                TreePath::parse(path)?,
                Node::file(blob, text.len() as u64, text.starts_with("#!")),
            ))
        };
        let tree = self.store.draft_files(files.iter().map(draft).collect::<Result<Vec<_>>>()?);
        self.plan_tree(root, name, tree, notices)
    }

    pub(super) fn plan_tree(
        &self,
        root: RealPath,
        name: &SkillId,
        tree: TreeId,
        notices: Notices,
    ) -> Result<Plan<'_>> {
        let (path, after) = (TreePath::parse(name.as_str())?, Some(Node::Folder(tree)));
        let folders = [(root, vec![Difference { path, before: None, after }])].into();
        self.plan(Request { deployment: Deployment::Write(folders), notices, ..Request::default() })
    }
}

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
