//! What `lint` asks of a skill in the repository layout, beyond what it asks of any.

use std::collections::{BTreeMap, BTreeSet};

use super::reachable::{owner_of, reachable};
use super::{MAX_PAGE, PROVENANCE, Provenance, ROUTING, SUB_SKILLS, routing};
use crate::folder::intake::Limits;
use crate::object::TreePath;
use crate::skill::references::{Start, references_in};
use crate::skill::rules::RuleId;
use crate::skill::{Finding, Frontmatter, MANIFEST, field_text, links};
use crate::source::Source;
use crate::util::encoding::Text;
use crate::util::error::Result;

/// The rules that only warn in ordinary lint, and fail a skill of this layout.
pub(crate) const FAILING: [RuleId; 7] = [
    RuleId::BrokenLink,
    RuleId::OutsideReference,
    RuleId::NeedsSibling,
    RuleId::LocalPath,
    RuleId::NameMismatch,
    RuleId::Debris,
    RuleId::PrivateFile,
];

/// The rules that are checked from the root skill's folder, since a sub-skill is always deployed
/// with its root.
pub(crate) const JUDGED_AT_ROOT: [RuleId; 3] = [
    RuleId::BrokenLink,
    RuleId::OutsideReference,
    RuleId::NeedsSibling,
];

/// The folders that hold checks of a skill, rather than anything for an agent.
const CHECK_FOLDERS: [&str; 4] = ["tests", "evals", "test-cases", "reports"];
/// The folders in which every file should be mentioned by some page.
const LINKED_FOLDERS: [&str; 3] = ["references", "scripts", SUB_SKILLS];

/// Whether the skill has the repository layout. A link to the provenance file counts, so that
/// deleting that file does not turn these checks off.
pub(crate) fn apply_to(source: &Source, skill: &TreePath) -> bool {
    if source.file_in(skill, PROVENANCE).is_some() || source.file_in(skill, ROUTING).is_some() {
        return true;
    }
    let Some((_, manifest)) = source.manifest_text(skill) else {
        return false;
    };
    let link = format!("]({PROVENANCE})");
    memchr::memmem::find(&manifest, link.as_bytes()).is_some()
}

/// Checks the layout of `skill`. Paths in the findings are relative to the source's root.
pub(crate) fn check(source: &Source, skill: &TreePath, limits: &Limits) -> Result<Vec<Finding>> {
    // Ordinary lint fails on a folder or a file that cannot be read.
    let Some(files) = source.files_of(skill, limits) else {
        return Ok(Vec::new());
    };
    let mut texts = BTreeMap::new();
    for (path, real) in files.iter() {
        let bytes = source.head_of(real, MAX_PAGE + 1).unwrap_or_default();
        let is_text = !bytes.contains(&0) || path.as_ref().extension() == Some("md".as_ref());
        let text = if is_text {
            Text::decode(&bytes).text.into_owned()
        } else {
            String::new()
        };
        texts.insert(path.clone(), text);
    }

    let manifest = TreePath::parse(MANIFEST)?;
    let mut checker = LayoutChecker {
        files: &texts,
        findings: Vec::new(),
    };
    checker.check_provenance(&TreePath::parse(PROVENANCE)?);
    checker.check_routing(&TreePath::parse(ROUTING)?);
    checker.check_sub_skills(&manifest);
    checker.check_stray_files(&manifest);
    let findings = checker.findings.into_iter();
    Ok(findings.map(|finding| finding.beneath(skill)).collect())
}

struct LayoutChecker<'a> {
    /// The text of each file of the skill. That of a binary file is empty.
    files: &'a BTreeMap<TreePath, String>,
    findings: Vec<Finding>,
}

impl LayoutChecker<'_> {
    fn error(&mut self, rule: RuleId, file: &TreePath, message: &str) {
        self.findings.push(Finding::error(rule, file, message));
    }

    fn warn(&mut self, rule: RuleId, file: &TreePath, message: &str) {
        self.findings.push(Finding::warning(rule, file, message));
    }

    fn check_provenance(&mut self, file: &TreePath) {
        let faults = match self.files.get(file) {
            Some(text) => provenance_faults(text),
            None => vec!["the skill has the repository layout, and this file is missing".into()],
        };
        for fault in faults {
            self.error(RuleId::Provenance, file, &fault);
        }
    }

    fn check_routing(&mut self, file: &TreePath) {
        if let Some(text) = self.files.get(file)
            && let Err(cause) = routing::parse(text.as_bytes())
        {
            self.error(RuleId::RoutingMetadata, file, &cause);
        }
    }

    /// Checks how the sub-skills fit with the root. Each is linted as a skill of its own too, which
    /// checks its frontmatter.
    fn check_sub_skills(&mut self, manifest: &TreePath) {
        let name_of = |text: &str| Frontmatter::parse(&Text::decode(text.as_bytes())).name;
        let root_text = self.files.get(manifest).map_or("", String::as_str);
        let mut names: BTreeSet<_> = name_of(root_text).into_iter().collect();
        let folders: BTreeSet<_> = self.files.keys().map(owner_of).collect();
        for folder in folders.iter().filter(|folder| !folder.is_root()) {
            let file = folder.join_path(manifest);
            let Some(text) = self.files.get(&file) else {
                self.error(RuleId::SubSkill, &file, "this file is missing");
                continue;
            };
            if let Some(name) = name_of(text)
                && !names.insert(name.clone())
            {
                let message = format!("another part of the skill is named `{name}` too");
                self.error(RuleId::SubSkill, &file, &message);
            }
            let license = field_text(text, "license");
            if license.is_some() && license != field_text(root_text, "license") {
                self.error(RuleId::SubSkill, &file, "its `license` is not the root's");
            }
            self.check_mentioned_skills(folder, &file, text);
        }
    }

    /// Checks that each `SKILL.md` which the sub-skill in `folder` mentions exists. Links are left
    /// out, since ordinary lint checks those.
    fn check_mentioned_skills(&mut self, folder: &TreePath, file: &TreePath, text: &str) {
        for mention in references_in(text) {
            if mention.start != Start::File || mention.is_link || !mention.path.ends_with(MANIFEST)
            {
                continue;
            }
            let target = links::resolve(folder, &mention.path);
            if target.is_none_or(|target| !self.files.contains_key(&target)) {
                let message = format!("`{}` is not in the skill", mention.path);
                let finding = Finding::error(RuleId::BrokenLink, file, message);
                self.findings.push(finding.on_line(mention.line));
            }
        }
    }

    /// Warns of folders of checks, and of files that no page leads to. An agent opens only what it
    /// is told of, starting from the root's `SKILL.md`.
    fn check_stray_files(&mut self, manifest: &TreePath) {
        let reached = reachable(self.files, manifest);
        let mut check_folders = BTreeSet::new();
        for file in self.files.keys() {
            let owner = owner_of(file);
            let mut names = file.names().skip(owner.names().count());
            let Some(first) = names.next() else {
                continue;
            };
            let is_in_folder = names.next().is_some();
            let is_in = |folders: &[&str]| {
                is_in_folder && first.to_str().is_some_and(|name| folders.contains(&name))
            };
            if is_in(&CHECK_FOLDERS) {
                check_folders.insert(owner.join(&first));
                continue;
            }
            let needs_mention = is_in(&LINKED_FOLDERS) || *file == owner.join_path(manifest);
            if needs_mention && !reached.contains(file) && file.as_bytes() != ROUTING.as_bytes() {
                let message = "no page that an agent reaches from the root's `SKILL.md` names it";
                self.warn(RuleId::UnlinkedFile, file, message);
            }
        }
        for folder in check_folders {
            let message = "this looks like checks of the skill, and goes into every copy";
            self.warn(RuleId::CheckArtifact, &folder, message);
        }
    }
}

/// Returns a message for each thing that is wrong with the `text` of a provenance file.
fn provenance_faults(text: &str) -> Vec<String> {
    let provenance = match Provenance::parse(text.as_bytes()) {
        Ok(provenance) => provenance,
        Err(cause) => return vec![cause],
    };
    let mut faults = Vec::new();
    let digits = provenance.commit.map(|commit| commit.to_string().len());
    if !matches!(digits, Some(40 | 64)) {
        faults.push("it has no full commit id".into());
    }
    if provenance.is_dirty.is_none() {
        faults.push("it does not say whether the working tree was clean".into());
    }
    if provenance.evidence.is_empty() {
        faults.push("it names no evidence".into());
    }
    for leak in provenance.leaks {
        faults.push(format!("it holds {leak}"));
    }
    faults
}
