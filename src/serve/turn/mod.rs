//! One turn of an agent: from a prompt to at most two skills, or none.
//!
//! Rewriting, the registries and the gate are optional. Each has a deadline, and what it would have
//! improved goes on without it.

pub(crate) mod offers;
pub(crate) mod sources;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::audience::{AccessFilter, Audience};
use super::ranking::{Ranker, Wanted, open_endpoint};
use crate::home::copies::verified_copy;
use crate::home::{Home, HomeState};
use crate::net::Endpoint;
use crate::object::TreePath;
use crate::search::block::Section;
use crate::search::fusion::fuse;
use crate::search::paths::Placeholders;
use crate::search::{Query, TimedTask, assistant, block, excerpt, paths, tally};
use crate::skill::{MANIFEST, SkillId};
use crate::util::error::{Error, Result};
use crate::util::notice::{Notices, Warning};
use sources::{Candidate, Content, Download, Package};

const SERVED: usize = 2;

/// From each source on this machine, for a model to choose among.
const SHOWN_TO_GATE: usize = 6;

/// Bytes of a prompt that any stage could use.
const MAX_PROMPT: usize = 8000;

/// Seconds for each stage. Together they stay within the 30 that agents give a hook.
const TO_REWRITE: u16 = 3;

pub(crate) const TO_INDEX: u16 = 3;

const TO_EMBED: u16 = 3;

pub(crate) const TO_ASK_REGISTRY: u16 = 3;

const TO_CHOOSE: u16 = 6;

pub(crate) const TO_DOWNLOAD: u16 = 5;

/// How a turn is served.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TurnOptions {
    /// Whose turn it is.
    pub audience: Audience,
    /// The most bytes that the agent takes.
    pub room: usize,
    /// Where the agent works, if not in the current folder.
    pub workspace: Option<PathBuf>,
    /// Whether it joins the count of what was served.
    pub is_counted: bool,
}

impl Default for TurnOptions {
    fn default() -> Self {
        Self { audience: Audience::default(), room: 36_000, workspace: None, is_counted: true }
    }
}

/// What an agent is given for one prompt.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Turn {
    /// Markdown. It is empty if no skill fits.
    pub text: String,
    /// Those that the text serves, best first.
    pub skills: Vec<ServedSkill>,
    /// Stages that failed, and fell back.
    pub warnings: Vec<Warning>,
}

/// A skill in a turn.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ServedSkill {
    /// The skill.
    pub id: SkillId,
    /// `catalog`, `folder`, `skillhub` or `clawhub`.
    pub(crate) from: &'static str,
    /// Its verified copy. A registry's skill that is only named has none.
    pub path: Option<PathBuf>,
    /// Whether its body is in the text, and not only its description.
    pub whole: bool,
}

impl ServedSkill {
    /// Where it came from: `catalog`, `folder`, or a registry such as `skillhub`.
    pub fn origin(&self) -> &str {
        self.from
    }
}

/// A turn in the making.
pub(crate) struct Serving<'a> {
    home: &'a Home,
    current: &'a HomeState<'a>,
    options: &'a TurnOptions,
    notices: Notices,
}

/// Chooses the skills for a prompt. It waits for no other process.
pub(crate) fn serve_turn(home: &Home, prompt: &str, options: &TurnOptions) -> Result<Turn> {
    let (current, prompt) = (home.current()?, excerpt(prompt, MAX_PROMPT));
    let mut door = AccessFilter::new(home, &current, &options.audience)?;
    if Query::new(&prompt).is_blank() {
        return Ok(Turn::default());
    }
    let mut serving = Serving { home, current: &current, options, notices: Notices::default() };
    let candidates = serving.gather(&prompt)?;
    let chosen = serving.gate(&prompt, candidates)?;
    let (mut skills, sections): (Vec<_>, Vec<_>) =
        chosen.into_iter().filter_map(|candidate| serving.present(candidate, &mut door)).unzip();
    let (text, are_whole) = block::render(&sections, options.room);
    skills.truncate(are_whole.len());
    skills.iter_mut().zip(are_whole).for_each(|(skill, whole)| skill.whole = whole);
    let pluralize =
        skills.iter().filter(|skill| options.is_counted && skill.from == sources::CATALOG);
    serving.notices.or_without(
        "counting",
        tally::record(home.store.layout(), pluralize.map(|skill| &skill.id)),
    );
    Ok(Turn { text, skills, warnings: serving.notices.warnings })
}

impl Serving<'_> {
    /// The candidates of every source, best first.
    fn gather(&mut self, prompt: &str) -> Result<Vec<Candidate>> {
        let (settings, keywords) = (&self.current.settings, self.rewrite(prompt));
        // Nothing from outside the catalog is in a set.
        let is_open = !self.options.audience.is_narrowed();
        let asked = if is_open {
            self.ask_registries(keywords.as_deref().unwrap_or(prompt))
        } else {
            Vec::new()
        };
        // The prompt stays in the query, so that a poor rewrite cannot lose what it would have found.
        let query = Query::new(&format!("{prompt}\n{}", keywords.unwrap_or_default()));
        let ranker =
            Ranker::new(self.home, settings, query, Some(settings.search.allowed(TO_EMBED)));
        let wanted = if settings.search.gate.is_some() {
            Wanted::Best(SHOWN_TO_GATE)
        } else {
            Wanted::Fitting(SERVED)
        };
        let own = self.search_catalog(&ranker, wanted)?;
        let mut lists = Vec::from_iter(
            (is_open && !settings.search.folders.is_empty())
                .then(|| (1.0, self.search_folders(&ranker, wanted))),
        );
        lists.extend(
            asked
                .into_iter()
                .map(|(registry, answer)| (registry.weight(), self.listed(&registry, answer))),
        );
        for (_, outsiders) in &mut lists {
            // What the catalog has decided about an id holds for its namesakes.
            outsiders.retain(|other| {
                own.iter().any(|own| own.id == other.id) || self.is_stranger(&other.id)
            });
        }
        lists.insert(0, (1.0, own));
        self.notices.warnings.extend(ranker.into_warnings());
        Ok(fuse(lists, Candidate::is_same).into_iter().map(|(_, candidate)| candidate).collect())
    }

    fn is_stranger(&self, id: &SkillId) -> bool {
        !self.current.settings.disabled.skills.contains(id)
            && self.current.catalog.skill(id).is_ok_and(|known| known.is_none())
    }

    fn rewrite(&mut self, prompt: &str) -> Option<String> {
        let (model, prompt) = (self.current.settings.search.rewriter.clone()?, prompt.to_owned());
        self.ask_model("rewriting", TO_REWRITE, move |endpoint| {
            assistant::rewrite(endpoint, &model, &prompt)
        })?
    }

    fn ask_model<T: Send + 'static>(
        &mut self,
        stage: &str,
        seconds: u16,
        ask: impl FnOnce(&Endpoint) -> Result<T> + Send + 'static,
    ) -> Option<T> {
        let allowed = self.current.settings.search.allowed(seconds);
        let endpoint = open_endpoint(self.home, &self.current.settings, Some(allowed));
        self.notices.or_without(
            stage,
            endpoint.and_then(|endpoint| TimedTask::start(allowed, move || ask(&endpoint)).wait()),
        )
    }

    /// Those that a model chooses, or else the best that fit by their words.
    fn gate(&mut self, prompt: &str, candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
        let model = self.current.settings.search.gate.clone().filter(|_| !candidates.is_empty());
        let by_model = model.and_then(|model| {
            let shown: Vec<_> = candidates.iter().map(Candidate::for_gate).collect();
            let (prompt, tools) = (prompt.to_owned(), self.options.audience.tools.clone());
            self.ask_model("the gate's model", TO_CHOOSE, move |endpoint| {
                assistant::choose(endpoint, &model, &prompt, &tools, &shown)
            })
        });
        let order = by_model
            .unwrap_or_else(|| (0..candidates.len()).filter(|at| candidates[*at].fits).collect());
        let (mut candidates, mut chosen) =
            (Vec::from_iter(candidates.into_iter().map(Some)), Vec::<Candidate>::new());
        let objects = |one: &Candidate, other: &Candidate| {
            Ok::<_, Error>(
                self.current.catalog.relations(&one.id)?.conflicts_with.contains(&other.id),
            )
        };
        for next in order.into_iter().filter_map(|at| candidates[at].take()) {
            match &chosen[..] {
                [first] if objects(first, &next)? || objects(&next, first)? => {}
                all if all.len() < SERVED => chosen.push(next),
                _ => break,
            }
        }
        Ok(chosen)
    }

    fn present(
        &mut self,
        candidate: Candidate,
        door: &mut AccessFilter<'_>,
    ) -> Option<(ServedSkill, Section)> {
        let Candidate { id, from, content, .. } = candidate;
        let served = |path| ServedSkill { id: id.clone(), from, path, whole: false };
        let (package, folder) = match content {
            Content::Stored(package) => {
                let copy = verified_copy(self.home, &id, package.tree, &mut self.notices);
                (*package, self.notices.or_without(&format!("`{id}`"), copy)?)
            }
            Content::Listed { source } => match self.download(&id, &source) {
                Download::Passed(package, folder) => (*package, folder),
                Download::Refused => return None,
                Download::NotMade => {
                    return Some((
                        served(None),
                        Section::of_listing(&id, from, &format!("skillstow add '{source}'")),
                    ));
                }
            },
        };
        let Package { summary, files, .. } = package;
        let door = std::cell::RefCell::new(door);
        let sibling = |other: &SkillId| {
            let (tree, _) = door.borrow_mut().admit_files(other).ok()??;
            Some(
                verified_copy(self.home, other, tree, &mut Notices::default())
                    .ok()?
                    .display()
                    .to_string(),
            )
        };
        let environment = &self.home.environment;
        let (workspace, home) = (
            environment.absolute(self.options.workspace.as_deref().unwrap_or("".as_ref())),
            environment.path_variable("HOME"),
        );
        let placeholders = Placeholders {
            workspace: workspace.as_deref()?.components().as_path(),
            home: home.as_deref(),
            sibling: &sibling,
        };
        let body = paths::resolve(
            &summary.body,
            &folder,
            &files,
            self.current.settings.search.placeholders.then_some(&placeholders),
        );
        let manifest = files
            .keys()
            .find(|path: &&TreePath| path.as_bytes().eq_ignore_ascii_case(MANIFEST.as_bytes()))?;
        let required = self.current.catalog.relations(&id).unwrap_or_default().requires;
        let required: Vec<_> = required.iter().filter_map(sibling).collect();
        let section = Section::of_copy(
            &id,
            from == sources::CATALOG,
            &folder.join(manifest),
            &required,
            [&summary.description, &body],
        );
        Some((served(Some(folder)), section))
    }
}
