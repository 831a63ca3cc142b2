//! One skill that leads to all others in three links: to an area, a family, and the skill.
//!
//! A page that would grow too long becomes several, which are all linked from the page above, so
//! that no skill is ever more links away.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;
use serde::Deserialize;
use serde_json::json;

use super::text::{frontmatter, plain};
use crate::catalog::Category;
use crate::object::{Node, TreeId, TreePath};
use crate::skill::{MANIFEST, SkillId};
use crate::store::Store;
use crate::util::error::{Error, Result};
use crate::util::text::{encoded, one_line};

/// The most bytes of rows on one page. With its heading, a page then stays within 12,000.
const MAX_ROW_BYTES: usize = 10_500;
/// Up to this many skills, an area's page names each of them. With more, that would take too many
/// pages.
const NAMED_UP_TO: usize = 5000;
const UNCLASSIFIED: &str = "unclassified";
/// The family of the skills that have only an area.
const GENERAL: &str = "general";
/// The folder of skills that lie within the router.
const BENEATH: &str = "skills";
/// The file that has a line of JSON for each skill.
const INDEX: &str = "references/index.jsonl";

/// A skill that the router leads to.
pub(crate) struct Routed {
    pub(crate) id: SkillId,
    pub(crate) description: String,
    pub(crate) categories: BTreeSet<Category>,
    /// A slug for the source that the skill came from.
    pub(crate) source: String,
    pub(crate) canonical: TreeId,
    /// The file name of the skill's `SKILL.md`, which may have been renamed.
    pub(crate) manifest: String,
    /// The skill's files, if they lie within the router rather than beside it.
    pub(crate) beneath: Option<TreeId>,
}

impl Routed {
    /// Returns the link to the skill's `SKILL.md`, relative to the router's folder.
    fn path(&self) -> String {
        let parent = if self.beneath.is_some() {
            BENEATH
        } else {
            ".."
        };
        format!("{parent}/{}/{}", self.id, encoded(self.manifest.as_bytes()))
    }
}

/// The skills of each family of one area.
type Families<'a> = BTreeMap<&'a str, Vec<&'a Routed>>;
type Areas<'a> = BTreeMap<&'a str, Families<'a>>;

/// A line of a table, and the skills that it leads to.
struct Row<'a> {
    text: String,
    /// The family or the skill that the row is about.
    subject: &'a str,
    skills: Vec<&'a SkillId>,
}

/// A page that has been written, as the page above needs it for a link.
struct Page<'r, 'a> {
    label: String,
    file_name: String,
    rows: &'r [Row<'a>],
}

/// Collects the pages of a router.
struct PageWriter<'a> {
    scopes: &'a BTreeMap<Category, String>,
    /// Whether an area's page names each skill, rather than only a range of ids.
    names_skills: bool,
    /// The text of each page, by its path.
    files: BTreeMap<String, String>,
}

/// Builds the router skill `id`. `skills` must be in order of id, and `scopes` say what each
/// category is for. `advice` is further text for the step of opening a skill.
pub(crate) fn router(
    store: &Store,
    id: &SkillId,
    skills: &[Routed],
    scopes: &BTreeMap<Category, String>,
    advice: &str,
) -> Result<TreeId> {
    let areas = group_by_category(skills);
    let mut writer = PageWriter {
        scopes,
        names_skills: skills.len() <= NAMED_UP_TO,
        files: BTreeMap::new(),
    };
    let mut rows = String::new();
    for (area, families) in &areas {
        rows += &writer.write_area(area, families);
    }
    let mut pages = writer.files;
    pages.insert(
        MANIFEST.into(),
        front_page(id, &areas, skills, &rows, advice),
    );
    pages.insert(INDEX.into(), skills.iter().map(index_line).collect());

    let mut files = Vec::new();
    for (path, text) in pages {
        files.push((TreePath::parse(path)?, store.draft_file(text.as_bytes())));
    }
    for skill in skills {
        if let Some(tree) = skill.beneath {
            let path = TreePath::parse(format!("{BENEATH}/{}", skill.id))?;
            files.push((path, Node::Folder(tree)));
        }
    }
    Ok(store.draft_files(files))
}

/// Sorts skills into areas and families. A skill without a category is grouped by its source.
fn group_by_category(skills: &[Routed]) -> Areas<'_> {
    let mut areas = Areas::new();
    for skill in skills {
        let mut groups = BTreeSet::new();
        for category in &skill.categories {
            groups.insert((category.area(), category.family().unwrap_or(GENERAL)));
        }
        if groups.is_empty() {
            groups.insert((UNCLASSIFIED, skill.source.as_str()));
        }
        for (area, family) in groups {
            let families = areas.entry(area).or_default();
            families.entry(family).or_default().push(skill);
        }
    }
    areas
}

fn index_line(skill: &Routed) -> String {
    let line = json!({
        "id": skill.id,
        "description": skill.description,
        "path": skill.path(),
        "categories": skill.categories,
        "source": skill.source,
        "tree": skill.canonical,
    });
    format!("{line}\n")
}

/// Returns the skills that lie within `router`: the path of each one's folder there, and its tree in
/// the catalog.
pub(crate) fn skills_within(store: &Store, router: TreeId) -> Result<Vec<(TreePath, TreeId)>> {
    #[derive(Deserialize)]
    struct IndexLine {
        id: SkillId,
        path: String,
        tree: TreeId,
    }

    let mut skills = Vec::new();
    let Some(Node::File { blob, .. }) = store.node_at(router, &TreePath::parse(INDEX)?)? else {
        return Ok(skills);
    };
    for line in serde_json::Deserializer::from_slice(&store.blob(blob)?).into_iter() {
        let line: IndexLine = line.map_err(|cause| Error::damaged("a router's index", cause))?;
        if line.path.starts_with(BENEATH) {
            let folder = TreePath::parse(format!("{BENEATH}/{}", line.id))?;
            skills.push((folder, line.tree));
        }
    }
    Ok(skills)
}

/// Returns the router's `SKILL.md`. `rows` are the rows of its table of areas.
fn front_page(
    id: &SkillId,
    areas: &Areas<'_>,
    skills: &[Routed],
    rows: &str,
    advice: &str,
) -> String {
    let mut topics: Vec<&str> = Vec::new();
    for (area, families) in areas {
        if *area == UNCLASSIFIED {
            topics.extend(families.keys());
        } else {
            topics.push(area);
        }
    }
    let description = format!(
        "Finds the right one of the user's skills, which are not listed elsewhere. Use it before \
         starting a task that a written procedure may exist for. Topics: {}",
        one_line(&topics.join(", "), 800)
    );
    let frontmatter = frontmatter(id.as_str(), &description);
    let renamed = skills
        .iter()
        .find(|skill| !skill.manifest.eq_ignore_ascii_case(MANIFEST));
    let note = match renamed {
        Some(skill) => format!(
            " Within this folder, a `{MANIFEST}` is named `{}`.",
            skill.manifest
        ),
        None => String::new(),
    };
    format!(
        "---\n{frontmatter}---\n\n\
         # Skills\n\n\
         1. Open the page of the area that fits the task, and from there that of a family.\n\
         2. Open the file of the skill that fits, and follow it. Its relative paths begin in its \
         own folder.{note}{advice}\n\
         3. If none fits, go on without one.\n\n\
         Or search `references/index.jsonl`, which has a line for each skill, for words of the \
         task.\n\n\
         | Area | Skills | Covers |\n\
         |---|---|---|\n\
         {rows}"
    )
}

impl PageWriter<'_> {
    /// Returns what `category` is for, as Markdown. That is empty if nobody has said.
    fn scope(&self, category: &str) -> String {
        if let Ok(category) = category.parse::<Category>()
            && let Some(scope) = self.scopes.get(&category)
        {
            plain(scope, 160)
        } else {
            String::new()
        }
    }

    /// Writes an area's pages, and returns the rows that lead to them.
    fn write_area(&mut self, area: &str, families: &Families<'_>) -> String {
        let mut rows = Vec::new();
        for (family, skills) in families {
            rows.extend(self.write_family(area, family, skills));
        }
        let scope = self.scope(area);
        let heading =
            format!("# {area}\n\n{scope}\n\n| Family | Skills | Covers |\n|---|---|---|\n");

        let mut text = String::new();
        for Page {
            label,
            file_name,
            rows,
        } in self.paginate("references/areas", area, &heading, &rows)
        {
            let families = rows.iter().map(|row| row.subject).dedup().join(", ");
            let covers = if area == UNCLASSIFIED {
                format!("From {}", one_line(&families, 160))
            } else if scope.is_empty() || label != area {
                // The scope would not tell one page of an area from another.
                one_line(&families, 160)
            } else {
                scope.clone()
            };
            let skills: BTreeSet<_> = rows.iter().flat_map(|row| &row.skills).collect();
            let count = skills.len();
            text += &format!("| [{label}](references/areas/{file_name}) | {count} | {covers} |\n");
        }
        text
    }

    /// Writes a family's pages, and returns the rows that lead to them.
    fn write_family<'a>(
        &mut self,
        area: &str,
        family: &'a str,
        skills: &[&'a Routed],
    ) -> Vec<Row<'a>> {
        let rows: Vec<_> = skills.iter().copied().map(skill_row).collect();
        let scope = self.scope(&format!("{area}/{family}"));
        let heading = format!("# {area}/{family}\n\n{scope}\n\n| Skill | Use |\n|---|---|\n");
        let folder = format!("references/families/{area}");

        let mut links = Vec::new();
        for page in self.paginate(&folder, family, &heading, &rows) {
            let skills: Vec<_> = page
                .rows
                .iter()
                .flat_map(|row| &row.skills)
                .copied()
                .collect();
            let ids = match &skills[..] {
                [first, _, .., last] if !self.names_skills => format!("{first} to {last}"),
                all => all.iter().join(", "),
            };
            let covers = if scope.is_empty() {
                ids
            } else {
                format!("{scope} ({ids})")
            };
            let link = format!("[{}](../families/{area}/{})", page.label, page.file_name);
            links.push(Row {
                text: format!("| {link} | {} | {covers} |\n", skills.len()),
                subject: family,
                skills,
            });
        }
        links
    }

    /// Writes `rows` to as many pages in `folder` as it takes, each beginning with `heading`.
    fn paginate<'r, 'a>(
        &mut self,
        folder: &str,
        slug: &str,
        heading: &str,
        mut remaining: &'r [Row<'a>],
    ) -> Vec<Page<'r, 'a>> {
        // An empty scope leaves too many blank lines.
        let heading = heading.replace("\n\n\n\n", "\n\n");
        let mut pages = Vec::new();
        while !remaining.is_empty() {
            let (rows, rest) = remaining.split_at(rows_on_first_page(remaining));
            let number = pages.len() + 1;
            let is_only_page = number == 1 && rest.is_empty();
            let label = if is_only_page {
                slug.to_owned()
            } else {
                format!("{slug} {number}")
            };
            // No slug has a dot, so the numbered names are free. A page named `skill.md` would be
            // taken for a skill.
            let mut file_name = format!("{slug}.md");
            if !is_only_page || file_name.eq_ignore_ascii_case(MANIFEST) {
                file_name = format!("{slug}.{number}.md");
            }

            let mut text = heading.clone();
            for row in rows {
                text += &row.text;
            }
            self.files.insert(format!("{folder}/{file_name}"), text);
            pages.push(Page {
                label,
                file_name,
                rows,
            });
            remaining = rest;
        }
        pages
    }
}

fn skill_row(skill: &Routed) -> Row<'_> {
    let description = plain(&skill.description, 400);
    Row {
        text: format!(
            "| [{}](../../../{}) | {description} |\n",
            skill.id,
            skill.path()
        ),
        subject: skill.id.as_str(),
        skills: vec![&skill.id],
    }
}

/// Returns how many of `rows` fit on one page. The first always does.
fn rows_on_first_page(rows: &[Row<'_>]) -> usize {
    let mut size = 0;
    for (index, row) in rows.iter().enumerate() {
        size += row.text.len();
        if size > MAX_ROW_BYTES {
            return index.max(1);
        }
    }
    rows.len()
}
