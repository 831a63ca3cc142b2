//! One skill that leads to all others in three links: to an area, a family, and the skill.
//!
//! A page that would grow too long becomes several, which are all linked from the page above, so
//! that the way never gets longer.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::text::{frontmatter, plain};
use crate::catalog::Category;
use crate::object::{Node, TreeId, TreePath};
use crate::skill::{MANIFEST, SkillId};
use crate::store::Store;
use crate::util::error::Result;
use crate::util::text::{encoded, one_line};

/// Bytes of rows on a page, which leaves room for its heading within 12,000.
const ROWS: usize = 10_500;
/// Up to this many skills, an area's page names each of them. Beyond, the pages would be too many.
const NAMED_UP_TO: usize = 5000;
const UNCLASSIFIED: &str = "unclassified";
/// The family of the skills that have only an area.
const GENERAL: &str = "general";
/// The folder of skills that lie within the router.
const BENEATH: &str = "skills";

pub(crate) struct Routed {
    pub(crate) id: SkillId,
    pub(crate) description: String,
    pub(crate) categories: BTreeSet<Category>,
    /// A slug for where it came from.
    pub(crate) source: String,
    pub(crate) canonical: TreeId,
    /// The name of its `SKILL.md`.
    pub(crate) manifest: String,
    /// Its files, if they lie within the router and not beside it.
    pub(crate) beneath: Option<TreeId>,
}

impl Routed {
    /// From the router's folder.
    fn path(&self) -> String {
        let parent = if self.beneath.is_some() {
            BENEATH
        } else {
            ".."
        };
        format!("{parent}/{}/{}", self.id, encoded(self.manifest.as_bytes()))
    }
}

/// A line of a table, and the skills that it leads to.
struct Row<'a> {
    text: String,
    skills: Vec<&'a SkillId>,
}

struct Pages<'a> {
    scopes: &'a BTreeMap<Category, String>,
    names_skills: bool,
    files: BTreeMap<String, String>,
}

/// `skills` are in order of id. `scopes` say what each category is for.
pub(crate) fn router(
    store: &Store,
    id: &SkillId,
    skills: &[Routed],
    scopes: &BTreeMap<Category, String>,
) -> Result<TreeId> {
    let mut areas = BTreeMap::<&str, BTreeMap<&str, Vec<&Routed>>>::new();
    for skill in skills {
        let places: BTreeSet<_> = skill
            .categories
            .iter()
            .map(|category| (category.area(), category.family().unwrap_or(GENERAL)))
            .collect();
        let unplaced = places.is_empty().then_some((UNCLASSIFIED, &*skill.source));
        for (area, family) in places.into_iter().chain(unplaced) {
            areas
                .entry(area)
                .or_default()
                .entry(family)
                .or_default()
                .push(skill);
        }
    }
    let mut pages = Pages {
        scopes,
        names_skills: skills.len() <= NAMED_UP_TO,
        files: BTreeMap::new(),
    };
    let rows: String = areas
        .iter()
        .map(|(area, families)| pages.area(area, families))
        .collect();
    pages
        .files
        .insert(MANIFEST.into(), front_page(id, &areas, skills, &rows));
    pages.files.insert(
        "references/index.jsonl".into(),
        skills.iter().map(index_line).collect(),
    );
    let pages = pages
        .files
        .into_iter()
        .map(|(path, text)| (path, store.draft_file(text.as_bytes())));
    let beneath = skills.iter().filter_map(|skill| {
        Some((
            format!("{BENEATH}/{}", skill.id),
            Node::Folder(skill.beneath?),
        ))
    });
    let files = pages
        .chain(beneath)
        .map(|(path, node)| Ok((TreePath::parse(path)?, node)));
    Ok(store.draft_files(files.collect::<Result<Vec<_>>>()?))
}

fn index_line(skill: &Routed) -> String {
    let Routed {
        id,
        description,
        categories,
        source,
        canonical,
        ..
    } = skill;
    let line = json!({"id": id, "description": description, "path": skill.path(), "categories": categories, "source": source, "tree": canonical});
    format!("{line}\n")
}

fn front_page(
    id: &SkillId,
    areas: &BTreeMap<&str, BTreeMap<&str, Vec<&Routed>>>,
    skills: &[Routed],
    rows: &str,
) -> String {
    let topics = areas.iter().flat_map(|(area, families)| match *area {
        UNCLASSIFIED => families.keys().copied().collect(),
        area => vec![area],
    });
    let description = format!(
        "Finds the right one of the user's skills, which are not listed elsewhere. Use it before starting a task that a written \
         procedure may exist for. Topics: {}",
        one_line(&topics.collect::<Vec<_>>().join(", "), 800)
    );
    let renamed = skills
        .iter()
        .find(|skill| !skill.manifest.eq_ignore_ascii_case(MANIFEST))
        .map(|skill| {
            format!(
                " Within this folder, a `{MANIFEST}` is named `{}`.",
                skill.manifest
            )
        });
    format!(
        "---\n{}---\n\n# Skills\n\n1. Open the page of the area that fits the task, and from there that of a family.\n\
         2. Open the file of the skill that fits, and follow it. Its relative paths begin in its own folder.{}\n\
         3. If none fits, go on without one.\n\nOr search `references/index.jsonl`, which has a line for each skill, for words of the task.\n\n\
         | Area | Skills | Covers |\n|---|---|---|\n{rows}",
        frontmatter(id.as_str(), &description),
        renamed.unwrap_or_default(),
    )
}

impl Pages<'_> {
    fn scope(&self, category: &str) -> String {
        category
            .parse()
            .ok()
            .and_then(|category| self.scopes.get(&category))
            .map(|scope| plain(scope, 160))
            .unwrap_or_default()
    }

    /// Writes an area's pages, and returns the rows that lead to them.
    fn area(&mut self, area: &str, families: &BTreeMap<&str, Vec<&Routed>>) -> String {
        let rows: Vec<_> = families
            .iter()
            .flat_map(|(family, skills)| self.family(area, family, skills))
            .collect();
        let (scope, mut text) = (self.scope(area), String::new());
        let heading =
            format!("# {area}\n\n{scope}\n\n| Family | Skills | Covers |\n|---|---|---|\n");
        for (label, name, rows) in self.write("references/areas", area, &heading, &rows) {
            let mut names: Vec<_> = rows
                .iter()
                .filter_map(|row| row.text.strip_prefix("| [")?.split([' ', ']']).next())
                .collect();
            names.dedup();
            let skills: BTreeSet<_> = rows.iter().flat_map(|row| &row.skills).collect();
            let covers = match &*scope {
                _ if area == UNCLASSIFIED => format!("From {}", one_line(&names.join(", "), 160)),
                scope if scope.is_empty() || label != area => one_line(&names.join(", "), 160),
                scope => scope.into(),
            };
            text += &format!(
                "| [{label}](references/areas/{name}) | {} | {covers} |\n",
                skills.len()
            );
        }
        text
    }

    /// Writes a family's pages, and returns the rows that lead to them.
    fn family<'s>(&mut self, area: &str, family: &str, skills: &[&'s Routed]) -> Vec<Row<'s>> {
        let row = |skill: &&'s Routed| Row {
            text: format!(
                "| [{}](../../../{}) | {} |\n",
                skill.id,
                skill.path(),
                plain(&skill.description, 400)
            ),
            skills: vec![&skill.id],
        };
        let (rows, scope): (Vec<_>, _) = (
            skills.iter().map(row).collect(),
            self.scope(&format!("{area}/{family}")),
        );
        let heading = format!("# {area}/{family}\n\n{scope}\n\n| Skill | Use |\n|---|---|\n");
        let pages = self.write(
            &format!("references/families/{area}"),
            family,
            &heading,
            &rows,
        );
        let leads = |(label, name, rows): (String, String, &[Row<'s>])| {
            let skills: Vec<_> = rows
                .iter()
                .flat_map(|row| row.skills.iter().copied())
                .collect();
            let ids = match &skills[..] {
                [first, _, .., last] if !self.names_skills => format!("{first} to {last}"),
                all => all
                    .iter()
                    .map(|id| id.as_str())
                    .collect::<Vec<_>>()
                    .join(", "),
            };
            let covers = if scope.is_empty() {
                ids
            } else {
                format!("{scope} ({ids})")
            };
            Row {
                text: format!(
                    "| [{label}](../families/{area}/{name}) | {} | {covers} |\n",
                    skills.len()
                ),
                skills,
            }
        };
        pages.into_iter().map(leads).collect()
    }

    /// Puts `rows` on as many pages as it takes. Returns each one's label, file name and rows.
    fn write<'r, 's>(
        &mut self,
        folder: &str,
        slug: &str,
        heading: &str,
        mut rows: &'r [Row<'s>],
    ) -> Vec<(String, String, &'r [Row<'s>])> {
        let mut pages = Vec::new();
        while !rows.is_empty() {
            let mut size = 0;
            let fits = |row: &&Row<'_>| {
                size += row.text.len();
                size <= ROWS
            };
            let (page, rest) = rows.split_at(rows.iter().take_while(fits).count().max(1));
            // No slug has a dot, so these names are free.
            let (label, name) = match pages.len() + 1 {
                1 if rest.is_empty() => (slug.into(), format!("{slug}.md")),
                number => (format!("{slug} {number}"), format!("{slug}.{number}.md")),
            };
            // A file of that name would be taken for a skill.
            let name = if name.eq_ignore_ascii_case(MANIFEST) {
                format!("{slug}.1.md")
            } else {
                name
            };
            let text = page
                .iter()
                .fold(heading.replace("\n\n\n\n", "\n\n"), |text, row| {
                    text + &row.text
                });
            self.files.insert(format!("{folder}/{name}"), text);
            pages.push((label, name, page));
            rows = rest;
        }
        pages
    }
}
