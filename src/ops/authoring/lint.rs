//! Checking skill folders as their author, and mending them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::agent::Agent;
use crate::authoring::gates;
use crate::catalog::Difference;
use crate::deploy::Receipt;
use crate::home::Home;
use crate::home::scans::lint_report;
use crate::object::{Name, Node, TreeId, TreePath};
use crate::ops::skills::adopt::id_of;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::Deployment;
use crate::plan::request::Request;
use crate::project::Original;
use crate::skill::rules::RuleId;
use crate::skill::{
    Finding, MANIFEST, Requirements, Severity, SkillId, fix, is_manifest, rules, strict,
};
use crate::source::{DiscoveryRank, Found, ReadSkill, Source};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::RealPath;

/// What skills are checked against.
#[derive(Clone, Debug, Default)]
pub(crate) struct LintOptions {
    /// The Agent Skills specification, to the letter.
    pub(crate) strict: bool,
    /// Ids of agents that must be able to load them.
    pub(crate) agents: Vec<String>,
}

/// What `lint` found.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct LintReport {
    /// How many were checked.
    pub(crate) skills: usize,
    pub(crate) findings: Vec<LintFinding>,
}

/// A finding, at a path that begins as it was typed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct LintFinding {
    /// Unset for what lies outside any skill.
    pub(crate) skill: Option<SkillId>,
    pub(crate) rule: RuleId,
    pub(crate) severity: Severity,
    pub(crate) file: String,
    pub(crate) line: Option<usize>,
    pub(crate) message: String,
    pub(crate) context: Option<Box<str>>,
    pub(crate) fix: &'static str,
}

impl LintReport {
    /// Whether any finding is an error.
    pub(crate) fn fails(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    fn add(&mut self, skill: Option<&SkillId>, folder: &Path, finding: Finding) {
        let Finding { rule, severity, file, line, message, context, fix } = finding;
        let path: PathBuf = folder
            .join(&file)
            .components()
            .filter(|part| *part != std::path::Component::CurDir)
            .collect();
        let file =
            if path.as_os_str().is_empty() { ".".into() } else { path.display().to_string() };
        self.findings.push(LintFinding {
            skill: skill.cloned(),
            rule,
            severity,
            file,
            line,
            message,
            context,
            fix,
        });
    }
}

/// A folder that is being checked.
struct Checked<'a> {
    typed: &'a Path,
    root: RealPath,
    source: Source,
}

/// The findings of lint and the scan for a stored tree of `skill`.
pub(crate) fn lint_findings(home: &Home, skill: &SkillId, tree: TreeId) -> Result<Vec<Finding>> {
    Ok(lint_report(home, tree, skill)?.findings.clone())
}

/// Checks every skill in or beneath `paths`, as intake would. This catalog's policy and waivers apply.
pub(crate) fn lint_folders(
    home: &Home,
    paths: &[PathBuf],
    options: &LintOptions,
) -> Result<LintReport> {
    let agents = options.agents.iter().map(|id| Agent::find(id)).collect::<Result<Vec<_>>>()?;
    let (catalog, mut report) = (home.current()?.catalog, LintReport::default());
    let policy = catalog.policy()?;
    for path in paths {
        let Checked { typed, source, .. } = open_checked(home, path)?;
        let discovery = source.discover(&TreePath::default(), &policy.limits)?;
        if discovery.skills.is_empty() {
            report.add(
                None,
                typed,
                Finding::error(
                    RuleId::NoManifest,
                    &TreePath::default(),
                    "there is no `SKILL.md` in or beneath it",
                ),
            );
        }
        let paths: Vec<_> = discovery.skills.iter().map(|found| found.path.clone()).collect();
        let (passed_over, taken) =
            (discovery.findings.clone(), source.examine(&paths, &policy.limits, home.progress())?);
        passed_over.into_iter().for_each(|finding| report.add(None, typed, finding));
        let gated: Vec<_> = paths.iter().filter(|path| gates::apply_to(&source, path)).collect();
        for (found, taken) in discovery.skills.iter().zip(taken) {
            let waived = taken
                .tree
                .as_ref()
                .ok()
                .map(|tree| catalog.decision(*tree))
                .transpose()?
                .unwrap_or_default()
                .waived;
            let is_readable = taken.tree.is_ok();
            let mut findings = findings_of(home, &source, found, taken, &agents, options.strict);
            let is_gated = gated.iter().any(|root| root.contains(&found.path));
            if is_readable && gated.contains(&&found.path) {
                findings.extend(gates::check(&source, &found.path, &policy.limits)?);
            } else if is_gated && !gated.contains(&&found.path) {
                findings.retain(|finding| !gates::JUDGED_AT_ROOT.contains(&finding.rule));
            }
            for mut finding in findings {
                let fails = rules::FAILING.contains(&finding.rule)
                    || (is_gated && gates::FAILING.contains(&finding.rule))
                    || (options.strict && strict::FAILING.contains(&finding.rule));
                if policy.blocks(finding.rule) && waived.contains(finding.rule.as_str()) {
                    (finding.severity, finding.message) =
                        (Severity::Note, format!("waived: {}", finding.message));
                } else if fails || policy.blocks(finding.rule) {
                    finding.severity = Severity::Error;
                }
                report.add(Some(&found.id), typed, finding);
            }
            report.skills += 1;
        }
    }
    // A nested skill's files have been read with its parent too.
    report.findings.sort_by(|a, b| {
        (&a.file, a.line, a.rule, &a.message).cmp(&(&b.file, b.line, b.rule, &b.message))
    });
    report.findings.dedup_by(|a, b| {
        (&a.file, a.line, a.rule) == (&b.file, b.line, b.rule)
            && (a.message == b.message || a.rule == RuleId::InvalidYaml)
    });
    Ok(report)
}

fn findings_of(
    home: &Home,
    source: &Source,
    found: &Found,
    taken: ReadSkill,
    agents: &[&Agent],
    is_strict: bool,
) -> Vec<Finding> {
    let ReadSkill { tree, mut findings, report, .. } = taken;
    findings.extend(tree.err());
    if let DiscoveryRank::Duplicate(best) = &found.standing {
        findings.push(Finding::warning(
            RuleId::DuplicateId,
            &found.path,
            format!("`{best}` is `{}` too, and ranks higher", found.id),
        ));
    }
    let Some((manifest, bytes)) = source.manifest_text(&found.path) else { return findings };
    let of_agents = agents.iter().flat_map(|agent| report.for_agent(agent));
    findings.extend(of_agents.map(|finding| Finding {
        file: manifest.clone(),
        line: Some(1),
        ..finding
    }));
    findings.extend(
        unmet_requirements(home, &report.requirements)
            .map(|what| Finding::note(RuleId::UnmetRequirement, &manifest, what)),
    );
    findings.extend(if is_strict { strict::check(&manifest, &bytes) } else { Vec::new() });
    findings
}

pub(crate) fn unmet_requirements<'r>(
    home: &'r Home,
    requirements: &'r Requirements,
) -> impl Iterator<Item = String> + 'r {
    let programs =
        requirements.programs.iter().filter(|name| home.environment.find_program(name).is_none());
    let variables =
        requirements.variables.iter().filter(|name| home.environment.variable(name).is_none());
    let programs =
        programs.map(|name| format!("it needs the program `{name}`, which is not on `PATH`"));
    programs
        .chain(variables.map(|name| format!("it needs the variable `{name}`, which is not set")))
}

/// A `SKILL.md` stands for its folder.
fn open_checked<'p>(home: &Home, path: &'p Path) -> Result<Checked<'p>> {
    let names_manifest = path
        .file_name()
        .and_then(|name| Name::new(name.as_encoded_bytes()).ok())
        .is_some_and(|name| is_manifest(&name));
    let typed = path.parent().filter(|_| names_manifest).unwrap_or(path);
    let root = home.environment.real_path(typed)?;
    if !root.is_dir() {
        return Err(Error::not_found(
            format!("`{}` is not a folder", path.display()),
            "name a skill's folder, or a folder of skills",
        ));
    }
    Ok(Checked { typed, source: Source::of_any_folder(&root)?, root })
}

/// Plans mending what can be mended without changing what a skill says.
pub(crate) fn plan_lint_fix<'a>(home: &'a Home, paths: &[PathBuf]) -> Result<Plan<'a>> {
    let limits = home.current()?.catalog.policy()?.limits;
    let (mut folders, mut seen) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for path in paths {
        let Checked { root, source, .. } = open_checked(home, path)?;
        for found in source.discover(&TreePath::default(), &limits)?.skills {
            let Some((manifest, _)) = source.manifest_text(&found.path) else { continue };
            let file = root.join(&manifest);
            let is_deployed = |place: &Path| {
                let receipt = place.parent().and_then(|target| Receipt::load(target).ok());
                receipt
                    .zip(id_of(place))
                    .is_some_and(|((receipt, _), id)| receipt.skills.contains_key(&id))
            };
            if file.ancestors().any(is_deployed) {
                let message = format!(
                    "`{}` is a deployed copy",
                    root.join(&found.path).components().as_path().display()
                );
                return Err(Error::new(
                    ErrorKind::Overlap,
                    message,
                    "mend the skill in its source, and then update",
                ));
            }
            if !file.is_symlink() && seen.insert(file.clone()) {
                let writes = fix_skill(home, &file, manifest, &source.folder_name(&found.path))?;
                folders.entry(root.clone()).or_default().extend(writes);
            }
        }
    }
    make_plan(home, Request { deployment: Deployment::Write(folders), ..Request::default() })
}

fn fix_skill(home: &Home, file: &Path, path: TreePath, folder: &str) -> Result<Vec<Difference>> {
    // In this order, so that an edit between the two reads makes the plan stale.
    let (before, bytes) = (Original::read(file)?.node, fs_err::read(file)?);
    let bytes = fix::mend(&bytes, folder).map_or(bytes, String::into_bytes);
    let executable = before.is_some_and(Node::is_executable);
    let after = Some(Node::file(home.store.draft_blob(&bytes), bytes.len() as u64, executable));
    let proper = path
        .split_last()
        .unwrap_or((TreePath::default(), Name::new(MANIFEST)?))
        .0
        .join(&Name::new(MANIFEST)?);
    Ok(if proper == path || file.with_file_name(MANIFEST).exists() {
        vec![Difference { path, before, after }]
    } else {
        vec![
            Difference { path, before, after: None },
            Difference { path: proper, before: None, after },
        ]
    })
}
