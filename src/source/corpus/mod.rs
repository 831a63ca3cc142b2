//! An exported corpus as a source (`format/corpus.md`). Its scores are somebody's word, and are not read.

#[cfg(feature = "parquet")]
mod rows;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_json::{Map, Value};

use super::archive::{about, read};
use super::spool::{Entries, Entry, Spool};
use super::{Location, Source};
use crate::folder::intake::Limits;
use crate::object::{Name, TreePath};
use crate::skill::{MANIFEST, Summary, is_manifest};
use crate::util::error::{Error, Result, if_found};
use crate::util::name::{MAX_LENGTH, slugify};

pub(crate) const TABLE: &str = "skills.parquet";
pub(crate) const ATTACHMENTS: &str = "attachments.tar.zst";
pub(crate) const ORIGINALS: &str = "originals.tar.zst";
pub(crate) const CARD: &str = "README.md";

/// The text columns that a skill is made from. The last four may be missing.
const COLUMNS: [&str; 8] = [
    "skill_id",
    "name",
    "description",
    "body",
    "frontmatter_raw",
    "source",
    "license",
    "attachment_path",
];

type Row = [Option<String>; COLUMNS.len()];

/// A skill may well have a data file of that name.
pub(super) fn is_export(folder: &Path) -> bool {
    folder.join(TABLE).is_file() && !folder.join(MANIFEST).exists()
}

#[cfg(not(feature = "parquet"))]
pub(crate) fn unsupported() -> Error {
    Error::invalid(
        "this skillstow was built without the feature `parquet`",
        "install it with the default features",
    )
}

impl Source {
    /// Each skill is at `SOURCE/NAME`, which stays the same when its content changes.
    pub(super) fn of_export(location: &Location, table: &Path, limits: &Limits) -> Result<Self> {
        let mut spool = Spool::new(limits)?;
        let mut unpack = |name: &str| {
            let path = table.with_file_name(name);
            let file = if_found(fs_err::File::open(&path))?;
            let entries = file.map(|file| read(file.into(), &mut spool, name)).transpose();
            entries
                .map(|entries| by_folder(entries.unwrap_or_default()))
                .map_err(|error| about(path.display(), error))
        };
        let (mut attachments, mut originals) = (unpack(ATTACHMENTS)?, unpack(ORIGINALS)?);
        let (mut licenses, mut taken) = (HashMap::new(), HashSet::new());
        let mount =
            |[key, name, description, body, frontmatter, source, license, attached]: Row| {
                let [key, name, description, body] =
                    [key, name, description, body].map(Option::unwrap_or_default);
                let mut entries =
                    Name::new(&key).ok().and_then(|key| originals.remove(&key)).unwrap_or_default();
                // The table decides, in case someone has changed it.
                let mut kept = Entries::new();
                for (path, entry) in entries.extract_if(.., |(path, _)| {
                    Name::new(path.as_bytes()).is_ok_and(|name| is_manifest(&name))
                }) {
                    let original = Summary::of_manifest(&spool.bytes_of(&entry)?);
                    kept.extend(
                        (original.body.trim() == body && original.description == description)
                            .then_some((path, entry)),
                    );
                }
                if kept.is_empty() {
                    let text = manifest(&name, &description, frontmatter.as_deref(), &body);
                    spool.admit(text.len() as u64)?;
                    kept.push((
                        TreePath::parse(MANIFEST)?,
                        spool.write(&mut text.as_bytes(), text.len() as u64, false)?,
                    ));
                }
                if let Some(prefix) = attached {
                    let found = Name::new(prefix.trim_matches('/'))
                        .ok()
                        .and_then(|prefix| attachments.remove(&prefix));
                    entries.extend(found.ok_or_else(|| {
                        Error::invalid(
                            format!("`{ATTACHMENTS}` lacks the files of `{key:.100}`"),
                            "get all files of the export",
                        )
                    })?);
                }
                let slug = |text: &str| {
                    Some(slugify(text, MAX_LENGTH))
                        .filter(|slug| !slug.is_empty())
                        .unwrap_or_else(|| "unnamed".into())
                };
                let (source, name) = (slug(&source.unwrap_or_default()), slug(&name));
                let mut places = (1..).map(|number| match number {
                    1 => format!("{source}/{name}"),
                    _ => format!("{source}_{number}/{name}"),
                });
                let folder = TreePath::parse(
                    places.find(|place| taken.insert(place.clone())).unwrap_or_default(),
                )?;
                kept.append(&mut entries);
                spool.mount(&folder, kept)?;
                licenses.extend(
                    license
                        .filter(|license| !license.is_empty() && license != "NONE")
                        .map(|license| (folder, license)),
                );
                Ok(())
            };
        rows::each(table, limits, mount).map_err(|error| about(table.display(), error))?;
        Ok(Self {
            stated_licenses: licenses,
            has_namesakes: true,
            ..spool.into_source(location.clone())
        })
    }
}

fn by_folder(entries: Entries) -> HashMap<Name, Vec<(TreePath, Entry)>> {
    let mut folders = HashMap::<_, Vec<_>>::new();
    for (path, entry) in entries {
        let first = path.names().next();
        if let Some(folder) = first.filter(|_| !path.without_first().is_root()) {
            folders.entry(folder).or_default().push((path.without_first(), entry));
        }
    }
    folders
}

/// JSON's values are YAML's too, and some parsers end frontmatter at any `---`.
fn manifest(name: &str, description: &str, frontmatter: Option<&str>, body: &str) -> String {
    let mut keys: Map<_, _> =
        frontmatter.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let known = [("name", name), ("description", description)].map(|(key, text)| {
        keys.remove(key);
        (key.to_owned(), Value::from(text))
    });
    let line = |(key, value): (String, Value)| {
        let is_plain = !key.is_empty()
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
            && !key.contains("---");
        let key = if is_plain { key } else { Value::from(key).to_string() };
        format!("{key}: {value}\n").replace("---", "-\\u002d-")
    };
    format!("---\n{}---\n\n{body}\n", known.into_iter().chain(keys).map(line).collect::<String>())
}

#[cfg(not(feature = "parquet"))]
mod rows {
    use super::{Limits, Path, Result, Row};

    pub(super) fn each(_: &Path, _: &Limits, _: impl FnMut(Row) -> Result<()>) -> Result<()> {
        Err(super::unsupported())
    }
}
