//! What `lint` asks of a skill in the repository layout, beyond what it asks of any.

use std::collections::{BTreeMap, BTreeSet};

use super::{MAX_PAGE, PROVENANCE, Provenance, ROUTING, SUB_SKILLS, routing};
use crate::folder::intake::Limits;
use crate::object::TreePath;
use crate::skill::references::leaving_the_folder;
use crate::skill::rules::RuleId;
use crate::skill::{Finding, Frontmatter, MANIFEST, field_text, links};
use crate::source::Source;
use crate::util::encoding::Text;
use crate::util::error::Result;

/// Warnings of ordinary lint that fail this layout.
pub(crate) const FAILING: [RuleId; 7] = [
    RuleId::BrokenLink,
    RuleId::OutsideReference,
    RuleId::NeedsSibling,
    RuleId::LocalPath,
    RuleId::NameMismatch,
    RuleId::Debris,
    RuleId::PrivateFile,
];

/// A sub-skill travels with its root, so these are judged from there.
pub(crate) const JUDGED_AT_ROOT: [RuleId; 3] = [
    RuleId::BrokenLink,
    RuleId::OutsideReference,
    RuleId::NeedsSibling,
];

const CHECK_FOLDERS: [&str; 4] = ["tests", "evals", "test-cases", "reports"];
const DEEPER_FOLDERS: [&str; 3] = ["references", "scripts", SUB_SKILLS];

/// A link to the provenance counts, so that deleting the file does not open the gates.
pub(crate) fn apply_to(source: &Source, skill: &TreePath) -> bool {
    let links_provenance = |(_, bytes): (_, Vec<u8>)| {
        memchr::memmem::find(&bytes, format!("]({PROVENANCE})").as_bytes()).is_some()
    };
    [PROVENANCE, ROUTING]
        .iter()
        .any(|file| source.file_in(skill, file).is_some())
        || source.manifest_text(skill).is_some_and(links_provenance)
}

/// Paths in the findings are from the source's root.
pub(crate) fn check(source: &Source, skill: &TreePath, limits: &Limits) -> Result<Vec<Finding>> {
    // Ordinary lint fails on a folder or a file that cannot be read.
    let Some(files) = source.files_of(skill, limits) else {
        return Ok(Vec::new());
    };
    let read = |real| source.head_of(real, MAX_PAGE + 1).unwrap_or_default();
    let files = files.iter().map(|(path, real)| {
        let bytes = read(real);
        let is_text = !bytes.contains(&0) || path.as_ref().extension() == Some("md".as_ref());
        (
            path.clone(),
            if is_text {
                Text::decode(&bytes).text.into_owned()
            } else {
                String::new()
            },
        )
    });
    let mut layout = Layout {
        files: files.collect(),
        findings: Vec::new(),
    };
    layout.provenance(&TreePath::parse(PROVENANCE)?);
    layout.routing(&TreePath::parse(ROUTING)?);
    layout.sub_skills(&TreePath::parse(MANIFEST)?);
    layout.reach(&TreePath::parse(MANIFEST)?);
    Ok(layout
        .findings
        .into_iter()
        .map(|finding| finding.beneath(skill))
        .collect())
}

struct Layout {
    files: BTreeMap<TreePath, String>,
    findings: Vec<Finding>,
}

impl Layout {
    fn provenance(&mut self, file: &TreePath) {
        let faults = match self
            .files
            .get(file)
            .map(|text| Provenance::parse(text.as_bytes()))
        {
            None => vec!["the skill has the repository layout, and this file is missing".into()],
            Some(Err(cause)) => vec![cause],
            Some(Ok(found)) => {
                let digits = found.commit.map(|commit| commit.to_string().len());
                let gaps = [
                    (!matches!(digits, Some(40 | 64)), "it has no full commit id"),
                    (
                        found.is_dirty.is_none(),
                        "it does not say whether the working tree was clean",
                    ),
                    (found.evidence.is_empty(), "it names no evidence"),
                ];
                let gaps = gaps
                    .into_iter()
                    .filter(|(holds, _)| *holds)
                    .map(|(_, gap)| gap.into());
                gaps.chain(found.leaks.iter().map(|leak| format!("it holds {leak}")))
                    .collect()
            }
        };
        self.findings.extend(
            faults
                .iter()
                .map(|fault| Finding::error(RuleId::Provenance, file, fault)),
        );
    }

    fn routing(&mut self, file: &TreePath) {
        if let Some(Err(cause)) = self
            .files
            .get(file)
            .map(|text| routing::parse(text.as_bytes()))
        {
            self.findings
                .push(Finding::error(RuleId::RoutingMetadata, file, cause));
        }
    }

    /// Each is linted as a skill of its own too, which checks its frontmatter.
    fn sub_skills(&mut self, root: &TreePath) {
        let name_of = |text: &str| Frontmatter::parse(&Text::decode(text.as_bytes())).name;
        let root_text = self.files.get(root).map_or("", String::as_str);
        let mut names: BTreeSet<_> = name_of(root_text).into_iter().collect();
        for folder in self.files.keys().map(owner_of).collect::<BTreeSet<_>>() {
            let file = folder.join_path(root);
            let mut fault = |message| {
                self.findings
                    .push(Finding::error(RuleId::SubSkill, &file, message))
            };
            let Some(text) = self.files.get(&file).filter(|_| !folder.is_root()) else {
                if !folder.is_root() {
                    fault("this file is missing".into());
                }
                continue;
            };
            if let Some(name) = name_of(text).filter(|name| !names.insert(name.clone())) {
                fault(format!("another part of the skill is named `{name}` too"));
            }
            let license = field_text(text, "license");
            if license.is_some() && license != field_text(root_text, "license") {
                fault("its `license` is not the root's".into());
            }
            // Links are checked as in any skill. These are only mentioned.
            for named in leaving_the_folder(text)
                .into_iter()
                .filter(|named| !named.is_link)
            {
                let end = links::resolve(&folder, named.path);
                if named.path.ends_with(MANIFEST)
                    && end.is_none_or(|end| !self.files.contains_key(&end))
                {
                    let message = format!("`{}` is not in the skill", named.path);
                    let finding = Finding::error(RuleId::BrokenLink, &file, message);
                    self.findings.push(finding.on_line(named.line));
                }
            }
        }
    }

    /// An agent opens only what it is told of, starting from the root's `SKILL.md`.
    fn reach(&mut self, root: &TreePath) {
        let (mut reached, mut pending) = (BTreeSet::from([root]), vec![root]);
        while let Some(page) = pending.pop() {
            let Some(text) = self.files.get(page) else {
                continue;
            };
            let folder = page
                .split_last()
                .map(|(folder, _)| folder)
                .unwrap_or_default();
            let bases = [folder, owner_of(page), TreePath::default()];
            for word in mentions(text) {
                let ends = bases.iter().filter_map(|base| links::resolve(base, &word));
                let files = ends.flat_map(|end| [end.join_path(root), end]);
                let known = files.filter_map(|file| Some(self.files.get_key_value(&file)?.0));
                pending.extend(known.filter(|file| reached.insert(*file)));
            }
        }
        let mut check_folders = BTreeSet::new();
        for file in self.files.keys() {
            let owner = owner_of(file);
            let mut names = file.names().skip(owner.names().count());
            let (Some(first), is_in_folder) = (names.next(), names.next().is_some()) else {
                continue;
            };
            let is_in = |all: &[&str]| {
                is_in_folder && first.to_str().is_some_and(|name| all.contains(&name))
            };
            let is_deeper = is_in(&DEEPER_FOLDERS) || *file == owner.join_path(root);
            if is_in(&CHECK_FOLDERS) {
                check_folders.insert(owner.join(&first));
            } else if is_deeper && !reached.contains(file) && file.as_bytes() != ROUTING.as_bytes()
            {
                let message = "no page that an agent reaches from the root's `SKILL.md` names it";
                self.findings
                    .push(Finding::warning(RuleId::UnlinkedFile, file, message));
            }
        }
        self.findings.extend(check_folders.iter().map(|folder| {
            Finding::warning(
                RuleId::CheckArtifact,
                folder,
                "this looks like checks of the skill, and goes into every copy",
            )
        }));
    }
}

/// The folder of the sub-skill that `file` is in, or else the root.
fn owner_of(file: &TreePath) -> TreePath {
    match &file.names().take(3).collect::<Vec<_>>()[..] {
        [first, second, _] if first.to_str() == Some(SUB_SKILLS) => {
            TreePath::default().join(first).join(second)
        }
        _ => TreePath::default(),
    }
}

/// Skills name files in code spans and prose as often as in links, so this reads words.
fn mentions(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| c.is_whitespace() || "()[]<>`'\"*,;#|".contains(c));
    let words = words.chain(
        text.split(['`', '<', '>'])
            .filter(|span| !span.contains('\n')),
    );
    let paths = words.map(|word| word.trim_end_matches(['.', ':']));
    let paths = paths.filter(|word| word.contains(['.', '/']) && word.len() < 1024);
    paths.map(|word| {
        percent_encoding::percent_decode_str(word)
            .decode_utf8_lossy()
            .into()
    })
}
