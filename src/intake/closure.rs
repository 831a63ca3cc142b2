//! Finds the skills that the chosen ones need or link to, directly or not, and reads them.
//!
//! A skill that is here already is used as it is. A source that the user has never named is not
//! contacted: its name comes from a skill's author, and so needs the user's consent.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;
use schemars::JsonSchema;
use serde::Serialize;

use super::fetch::fetch_readings;
use super::installed::{Installed, InstalledSkill, is_same_source};
use super::options::{FetchOptions, compile_globs};
use super::take::{Intake, take_found};
use crate::catalog::Relations;
use crate::catalog::graph::cycle;
use crate::curate::add::{Add, IncomingSkill, OnConflict, Tie};
use crate::git::{Release, without_credentials};
use crate::home::rules::Rules;
use crate::home::{Home, HomeState};
use crate::object::{TreeId, TreePath};
use crate::project::{Lock, Project};
use crate::skill::{Dependency, License, SkillId, links};
use crate::source::{DiscoveryRank, Found, Location, ParsedSource, Readings, Source};
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, some_skills};
use crate::util::path::RealPath;

/// The most other sources that one command follows dependencies into.
const MAX_SOURCES: usize = 50;

/// A skill that comes because another one needs it or links to it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Brought {
    pub(crate) skill: SkillId,
    pub(crate) by: SkillId,
    pub(crate) tie: Tie,
    /// Its source, if that is another one than the user has named.
    pub(crate) source: Option<String>,
}

/// What a closure is worked out for.
#[derive(Clone, Copy)]
pub(crate) struct ClosureOptions<'a> {
    /// The project that gets the skills. Without one, the catalog does.
    pub(crate) project: Option<&'a Project>,
    pub(crate) rules: &'a Rules,
    /// The folders that the skills will be deployed to.
    pub(crate) targets: &'a [RealPath],
    pub(crate) purpose: Purpose<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Add {
        /// The further sources that the user has agreed to, as they were typed.
        allowed_sources: &'a [String],
        /// Patterns for the skills that no link may bring.
        excluded: &'a BTreeSet<String>,
        on_conflict: Option<OnConflict>,
    },
    /// Pinning what a project's file declares.
    Lock {
        /// A skill that this has brings no link that it lacks, since the user may have removed that.
        earlier: &'a Lock,
    },
    /// Taking new versions. A link brings nothing then, since the user may have removed its skill.
    Update,
}

/// What comes with the chosen skills from other sources, and why each skill comes.
#[derive(Default)]
pub(crate) struct Closure {
    /// In an order in which no skill comes before one that it needs.
    pub(crate) other_sources: Vec<Add>,
    pub(crate) brought: Vec<Brought>,
}

/// Adds to `intake` the skills of `source` that those in it need or link to, and gives each its ties.
pub(crate) fn take_dependencies(
    home: &Home,
    current: &HomeState<'_>,
    source: &Source,
    intake: &mut Intake,
    options: ClosureOptions<'_>,
) -> Result<Closure> {
    if intake
        .skills
        .iter()
        .all(|skill| skill.found.dependencies.is_empty() && skill.siblings.is_empty())
    {
        return Ok(Closure::default());
    }
    let installed = match options.project {
        Some(project) => Installed::in_project(project)?,
        None => Installed::in_catalog(home, current)?,
    };
    let mut skills = std::mem::take(&mut intake.skills);
    let mut walker = Walker {
        home,
        current,
        options,
        installed: &installed,
        report: intake,
        closure: Closure::default(),
        arriving: BTreeMap::new(),
        fetched: Vec::new(),
        unknown: BTreeMap::new(),
    };
    walker.walk(source, &mut skills)?;
    walker.check_cycles(&mut skills);
    walker.warn_of_unknown_names();

    let Walker {
        closure, arriving, ..
    } = walker;
    for link in std::mem::take(&mut intake.broken_links) {
        if arriving.contains_key(&link.needs) {
            intake.findings.retain(|finding| *finding != link.warning);
        }
    }
    intake.skills = skills;
    Ok(closure)
}

struct Walker<'a> {
    home: &'a Home,
    current: &'a HomeState<'a>,
    options: ClosureOptions<'a>,
    installed: &'a Installed,
    /// Gets the findings and notices of all that is read.
    report: &'a mut Intake,
    closure: Closure,
    /// Every skill that comes, from whichever source.
    arriving: BTreeMap<SkillId, Arrival>,
    /// The dependencies on other sources that have been fetched, with the skills that they came to.
    fetched: Vec<(Dependency, Vec<SkillId>)>,
    /// The names that are no skill, by the skill that has declared them.
    unknown: BTreeMap<SkillId, Vec<String>>,
}

struct Arrival {
    tree: TreeId,
    source: String,
}

/// One skill's need for, or link to, another of its source.
struct Edge {
    /// The position of the skill that has it.
    index: usize,
    found: Found,
    tie: Tie,
}

/// All skills of a source. They are looked for only if those at hand do not do.
struct SourceSkills<'s> {
    source: &'s Source,
    skills: Option<Vec<Found>>,
}

impl Walker<'_> {
    /// Extends `skills`, which are from `source`, in rounds. Each round reads its skills in one go.
    fn walk(&mut self, source: &Source, skills: &mut Vec<IncomingSkill>) -> Result<()> {
        for skill in skills.iter() {
            self.note_arrival(source, skill);
        }
        let mut all = SourceSkills {
            source,
            skills: None,
        };
        let mut done = 0;
        while done < skills.len() {
            let round = done..skills.len();
            done = skills.len();
            let mut edges = Vec::new();
            for index in round {
                for dependency in skills[index].found.dependencies.clone() {
                    self.look_up(&mut all, skills, index, &dependency, &mut edges)?;
                }
                self.follow_links(&mut all, skills, index, &mut edges)?;
            }
            self.resolve_edges(source, skills, edges)?;
        }
        Ok(())
    }

    /// Finds one declared dependency of `skills[index]`: in its source, in another, or here.
    fn look_up(
        &mut self,
        all: &mut SourceSkills<'_>,
        skills: &mut [IncomingSkill],
        index: usize,
        dependency: &Dependency,
        edges: &mut Vec<Edge>,
    ) -> Result<()> {
        let by = skills[index].found.id.clone();
        let name = match dependency {
            Dependency::Named(name) => name.clone(),
            Dependency::InSource { source, skill } => {
                let Ok(readings) = Readings::of_shared(source) else {
                    self.unknown
                        .entry(by)
                        .or_default()
                        .push(without_credentials(source));
                    return Ok(());
                };
                let first = &readings.likeliest;
                match skill_named_by(first, skill.as_ref()) {
                    Some(name) if is_same_source(&first.location, &all.source.location) => name,
                    _ => {
                        let ids =
                            self.in_other_source(&by, dependency, readings, skill.as_ref())?;
                        skills[index].ties.needs.extend(ids);
                        return Ok(());
                    }
                }
            }
        };

        let has_name = |found: &Found| {
            is_called(&found.id, &found.path, &name) || found.name.as_ref() == Some(&name)
        };
        if let Some(found) = self.find(all, skills, has_name)? {
            edges.push(Edge {
                index,
                found,
                tie: Tie::Needs,
            });
        } else if let Ok(id) = name.parse()
            && (self.installed.skills.contains_key(&id) || self.arriving.contains_key(&id))
        {
            skills[index].ties.needs.insert(id);
        } else {
            self.unknown.entry(by).or_default().push(name);
        }
        Ok(())
    }

    fn follow_links(
        &self,
        all: &mut SourceSkills<'_>,
        skills: &[IncomingSkill],
        index: usize,
        edges: &mut Vec<Edge>,
    ) -> Result<()> {
        let skill = &skills[index];
        for (way, id) in &skill.siblings {
            let Some(folder) = links::resolve(&skill.found.path, way) else {
                continue;
            };
            // A catalog has its skills side by side, wherever they once were.
            let is_flat = matches!(all.source.location, Location::Catalog(_));
            if let Some(found) = self.find(all, skills, |found| {
                found.path == folder || (is_flat && found.id == *id)
            })? {
                edges.push(Edge {
                    index,
                    found,
                    tie: Tie::Links,
                });
            }
        }
        Ok(())
    }

    fn find(
        &self,
        all: &mut SourceSkills<'_>,
        skills: &[IncomingSkill],
        is_sought: impl Fn(&Found) -> bool,
    ) -> Result<Option<Found>> {
        if let Some(skill) = skills.iter().find(|skill| is_sought(&skill.found)) {
            return Ok(Some(skill.found.clone()));
        }
        if all.skills.is_none() {
            let limits = self.current.catalog.policy()?.limits;
            all.skills = Some(all.source.discover(&TreePath::default(), &limits)?.skills);
        }
        let mut candidates = all.skills.iter().flatten();
        Ok(candidates
            .find(|found| is_sought(found) && !matches!(found.rank, DiscoveryRank::Nested(_)))
            .cloned())
    }

    /// Reads the skills that `edges` lead to, adds those that must come to `skills`, and records the ties.
    fn resolve_edges(
        &mut self,
        source: &Source,
        skills: &mut Vec<IncomingSkill>,
        mut edges: Vec<Edge>,
    ) -> Result<()> {
        edges.retain(|edge| edge.found.path != skills[edge.index].found.path);
        edges.sort_by_key(|edge| edge.tie);
        let mut ids: BTreeMap<_, _> = skills
            .iter()
            .map(|skill| (skill.found.path.clone(), skill.found.id.clone()))
            .collect();

        let mut unread = Vec::new();
        for edge in edges.iter().unique_by(|edge| &edge.found.path) {
            if ids.contains_key(&edge.found.path) {
                continue;
            }
            if edge.tie == Tie::Needs
                || self.may_follow_link(&skills[edge.index].found.id, &edge.found)?
            {
                unread.push(edge);
            } else if let Some((id, _)) = self.installed.at(&source.location, &edge.found.path) {
                ids.insert(edge.found.path.clone(), id.clone());
            }
        }
        let chosen = unread.iter().map(|edge| edge.found.clone()).collect();
        let mut read = self.read(source, chosen)?;
        for edge in unread {
            let by = skills[edge.index].found.id.clone();
            let skill = read
                .skills
                .iter()
                .find(|skill| skill.found.path == edge.found.path)
                .cloned();
            let mut taken = Vec::new();
            if let Some(id) = self.decide(source, &by, &edge.found, skill, edge.tie, &mut taken)? {
                ids.insert(edge.found.path.clone(), id);
            } else if edge.tie == Tie::Links {
                read.findings
                    .retain(|finding| !edge.found.path.contains(&finding.file));
            }
            skills.append(&mut taken);
        }
        self.keep_report(read);

        for Edge { index, found, tie } in edges {
            let ties = &mut skills[index].ties;
            match (ids.get(&found.path).cloned(), tie) {
                (Some(id), Tie::Needs) => _ = ties.needs.insert(id),
                (Some(id), Tie::Links) if !ties.needs.contains(&id) => _ = ties.links.insert(id),
                _ => {}
            }
        }
        Ok(())
    }

    fn may_follow_link(&self, by: &SkillId, found: &Found) -> Result<bool> {
        Ok(match self.options.purpose {
            Purpose::Add { excluded, .. } => {
                let excluded = compile_globs(excluded)?;
                !excluded.is_match(found.id.as_str()) && !excluded.is_match(&found.path)
            }
            Purpose::Lock { earlier } => {
                !earlier.pins.contains_key(by) || earlier.pins.contains_key(&found.id)
            }
            Purpose::Update => false,
        })
    }

    fn read(&self, source: &Source, chosen: Vec<Found>) -> Result<Intake> {
        if chosen.is_empty() {
            return Ok(Intake::default());
        }
        take_found(
            self.home,
            self.current,
            source,
            chosen,
            self.options.targets,
        )
    }

    fn keep_report(&mut self, read: Intake) {
        self.report.findings.extend(read.findings);
        self.report.broken_links.extend(read.broken_links);
    }

    /// Decides what stands for `found`, which `by` needs or links to, and returns its id. `read` is
    /// `None` if policy keeps it out. It is pushed to `taken` if it has to come. Without an id, a link is
    /// left as it is, and a need has stopped the plan.
    fn decide(
        &mut self,
        source: &Source,
        by: &SkillId,
        found: &Found,
        read: Option<IncomingSkill>,
        tie: Tie,
        taken: &mut Vec<IncomingSkill>,
    ) -> Result<Option<SkillId>> {
        let from = source.location.short_name();
        let same = self.installed.at(&source.location, &found.path);
        let tree = read.as_ref().map(|skill| skill.tree);
        if let Some((id, installed)) = same
            && tree != Some(installed.tree)
        {
            return Ok(Some(id.clone()));
        }
        let id = same.map_or(&found.id, |(id, _)| id).clone();
        let mut refuse = |code: Code, why: String| {
            if tie == Tie::Needs {
                let message = format!("`{by}` needs `{id}` from `{from}`, {why}");
                self.report.notices.stop(Need::manual(code, message));
            }
            Ok(None)
        };
        let Some(mut skill) = read else {
            return refuse(
                Code::Blocked,
                format!(
                    "which cannot be taken; `skillstow add {from} --skill {}` tells why",
                    found.path
                ),
            );
        };
        if self.current.catalog.refusal(skill.tree)?.is_some() {
            return refuse(Code::Rejected, "which has been rejected or revoked".into());
        }
        if tie == Tie::Links && self.options.rules.limits_licenses() {
            let license = License::of(&self.home.store, skill.tree, skill.license.as_deref())?;
            if self
                .options
                .rules
                .objection_to_license(&id, &license)
                .is_some()
            {
                return Ok(None);
            }
        }
        if let Some(other) = self.arriving.get(&id) {
            if other.tree == skill.tree {
                return Ok(Some(id));
            }
            return refuse(
                Code::Conflict,
                format!(
                    "and another `{id}` comes from `{}`; add that one first, which both then use, or take the skills one by one",
                    other.source
                ),
            );
        }
        if same.is_none()
            && let Some(other) = self.installed.skills.get(&id)
            && other.tree != skill.tree
        {
            let choice = match self.options.purpose {
                Purpose::Add { on_conflict, .. } => on_conflict,
                Purpose::Lock { .. } | Purpose::Update => None,
            };
            match (other.places.first(), choice) {
                (None, _) | (_, Some(OnConflict::Skip)) => return Ok(Some(id)),
                _ if tie == Tie::Links => return Ok(Some(id)),
                (_, Some(OnConflict::Replace)) => {}
                (Some((place, _)), _) => {
                    return refuse(
                        Code::Conflict,
                        format!(
                            "and you have another `{id}`, from `{}`; remove yours, or run `add` with `--on-conflict skip` to use it, or with `--on-conflict replace` to take the other",
                            place.short_name()
                        ),
                    );
                }
            }
        }

        if same.is_none() {
            self.closure.brought.push(Brought {
                skill: id.clone(),
                by: by.clone(),
                tie,
                source: None,
            });
        }
        skill.ties.brought = Some(tie);
        self.note_arrival(source, &skill);
        taken.push(skill);
        Ok(Some(id))
    }

    fn note_arrival(&mut self, source: &Source, skill: &IncomingSkill) {
        let arrival = Arrival {
            tree: skill.tree,
            source: source.location.short_name(),
        };
        self.arriving
            .entry(skill.found.id.clone())
            .or_insert(arrival);
    }

    /// Returns the skills that stand for a `dependency` of `by` on another source.
    fn in_other_source(
        &mut self,
        by: &SkillId,
        dependency: &Dependency,
        readings: Readings,
        skill: Option<&String>,
    ) -> Result<Vec<SkillId>> {
        if let Some((_, ids)) = self.fetched.iter().find(|(known, _)| known == dependency) {
            return Ok(ids.clone());
        }
        let first = readings.likeliest.clone();
        let name = skill_named_by(&first, skill);
        let from = first.location.short_name();
        let subject = match &name {
            Some(name) => format!("`{by}` needs `{name}` from `{from}`"),
            None => format!("`{by}` needs `{from}`"),
        };
        if let Some(ids) = self.installed_for(&subject, &first.location, name.as_deref()) {
            return Ok(ids);
        }
        if let Some(need) = self
            .options
            .rules
            .objection_to_source(&first.location)?
            .or_else(|| self.need_for_consent(&subject, &first.location))
        {
            self.report.notices.stop(need);
            return Ok(Vec::new());
        }
        if self.fetched.len() >= MAX_SOURCES {
            return Err(Error::invalid(
                format!("the dependencies lead to more than {MAX_SOURCES} other sources"),
                "take the skill alone, with `--no-deps`",
            ));
        }

        let options = FetchOptions {
            rules: Some(self.options.rules.clone()),
            only_skill: name.clone(),
            ..FetchOptions::default()
        };
        let in_context = |error: Error| match error.need() {
            Some(_) => error,
            None => Error::new(
                error.kind(),
                format!("{subject}, and {error}"),
                error.hint(),
            ),
        };
        let fetched =
            fetch_readings(self.home, self.current, readings, &options).map_err(in_context)?;
        let chosen = match skill.or(fetched.named_skill.as_ref()) {
            Some(name) => vec![
                fetched
                    .discovery
                    .select(&fetched.source, name)
                    .map_err(in_context)?,
            ],
            None => fetched.offered().cloned().collect(),
        };
        let read = self.read(&fetched.source, chosen.clone())?;
        let first_brought = self.closure.brought.len();
        let mut ids = Vec::new();
        let mut skills = Vec::new();
        for found in &chosen {
            let skill = read
                .skills
                .iter()
                .find(|skill| skill.found.path == found.path)
                .cloned();
            ids.extend(self.decide(&fetched.source, by, found, skill, Tie::Needs, &mut skills)?);
        }
        self.keep_report(read);
        self.fetched.push((dependency.clone(), ids.clone()));

        self.walk(&fetched.source, &mut skills)?;
        for brought in &mut self.closure.brought[first_brought..] {
            brought
                .source
                .get_or_insert_with(|| fetched.source.location.short_name());
        }
        self.closure.other_sources.push(Add {
            skills,
            ..Add::from(&fetched.source)
        });
        Ok(ids)
    }

    /// Returns the skills of `location` that are here already, if there are any with that `name`. A
    /// version outside the range that is asked for stops the plan.
    fn installed_for(
        &mut self,
        subject: &str,
        location: &Location,
        name: Option<&str>,
    ) -> Option<Vec<SkillId>> {
        let mut ids = Vec::new();
        for (id, InstalledSkill { places, tag, .. }) in &self.installed.skills {
            let is_meant = |(place, path): &(Location, TreePath)| {
                is_same_source(place, location) && name.is_none_or(|name| is_called(id, path, name))
            };
            if !places.iter().any(is_meant) {
                continue;
            }
            if let Location::Git {
                reference: Some(wanted),
                ..
            } = location
                && let Some(tag) = tag
                && Release::parse(tag).is_some()
                && wanted.range().is_some()
                && !wanted.admits(tag)
            {
                let message = format!(
                    "{subject}, and you have `{id}` at {tag}; move that into the range first, as with `skillstow update '{}'{}`",
                    location.short_name(),
                    if self.options.project.is_some() {
                        " --project"
                    } else {
                        ""
                    }
                );
                self.report
                    .notices
                    .stop(Need::manual(Code::Conflict, message));
            }
            ids.push(id.clone());
        }
        (!ids.is_empty()).then_some(ids)
    }

    fn need_for_consent(&self, subject: &str, location: &Location) -> Option<Need> {
        if self.installed.knows(location) {
            return None;
        }
        let message = format!("{subject}, which is a source that you have not named");
        let address = match location {
            Location::Git { url, .. } => url.short_name().to_owned(),
            _ => location.short_name(),
        };
        match self.options.purpose {
            Purpose::Add {
                allowed_sources, ..
            } => {
                let names_it = |typed: &String| {
                    Readings::of_shared(typed)
                        .is_ok_and(|typed| is_same_source(&typed.likeliest.location, location))
                };
                let need = Need::rerun(Code::Consent, message, &["--allow-source", &address]);
                (!allowed_sources.iter().any(names_it)).then_some(need)
            }
            Purpose::Lock { .. } => Some(Need::manual(
                Code::Consent,
                format!("{message}; declare that skill under `[skills]` too"),
            )),
            Purpose::Update => Some(Need::manual(
                Code::Consent,
                format!("{message}; add that skill first"),
            )),
        }
    }

    /// Stops the plan for skills that need one another, if that has brought any of them. Skills that the
    /// user has chosen or has anyway only link to one another then.
    fn check_cycles(&mut self, skills: &mut [IncomingSkill]) {
        let requiring = |requires: &BTreeSet<SkillId>| Relations {
            requires: requires.clone(),
            ..Relations::default()
        };
        let mut graph = BTreeMap::new();
        for (id, skill) in self
            .installed
            .skills
            .iter()
            .filter(|(_, skill)| !skill.needs.is_empty())
        {
            graph.insert(id.clone(), requiring(&skill.needs));
        }
        let others = self
            .closure
            .other_sources
            .iter_mut()
            .flat_map(|add| &mut add.skills);
        let mut all: Vec<_> = skills.iter_mut().chain(others).collect();
        for skill in &all {
            graph.insert(skill.found.id.clone(), requiring(&skill.ties.needs));
        }

        for skill in &mut all {
            let id = &skill.found.id;
            while let Some(chain) = cycle(id, &graph) {
                let next = chain[1].clone();
                let message = format!(
                    "these skills need one another, {}",
                    chain.iter().map(|id| format!("`{id}`")).join(" → ")
                );
                let is_brought = |id: &&SkillId| {
                    self.closure
                        .brought
                        .iter()
                        .any(|brought| brought.skill == **id && brought.tie == Tie::Needs)
                };
                if chain.iter().any(is_brought) {
                    let message = format!(
                        "{message}; choose all of them to take them together, or tell their author"
                    );
                    self.report.notices.stop(Need::manual(Code::Cycle, message));
                } else {
                    self.report.notices.warn(
                        Code::Cycle,
                        format!("{message}, so `{id}` is taken to only link to `{next}`"),
                    );
                }
                skill.ties.needs.remove(&next);
                skill.ties.links.insert(next);
                graph.insert(id.clone(), requiring(&skill.ties.needs));
            }
        }
    }

    fn warn_of_unknown_names(&mut self) {
        const NAMED: usize = 5;

        let names: Vec<_> = self.unknown.values().flatten().unique().collect();
        if names.is_empty() {
            return;
        }
        let more = if names.len() > NAMED { ", …" } else { "" };
        let message = format!(
            "no skill here or in the source is called {}{more}, which {} may need; if that is no program or package, add it too",
            names
                .iter()
                .take(NAMED)
                .map(|name| format!("`{name}`"))
                .join(", "),
            some_skills(self.unknown.keys())
        );
        self.report.notices.warn(Code::UnmetRequirement, message);
    }
}

/// Returns the name of the one skill that an address means, if it means one.
fn skill_named_by(parsed: &ParsedSource, skill: Option<&String>) -> Option<String> {
    let folder = parsed.scope.split_last().map(|(_, name)| name.to_string());
    skill.or(parsed.skill.as_ref()).cloned().or(folder)
}

fn is_called(id: &SkillId, path: &TreePath, name: &str) -> bool {
    id.as_str() == name || path.as_ref().ends_with(name)
}
