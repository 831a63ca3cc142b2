//! What all importers share: the skill in question, a cache of the tools' files, and the ways to
//! name an origin.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use crate::object::TreePath;
use crate::platform::conventions::PathText as _;
use crate::skill::{MANIFEST, read_yaml};
use crate::source::recorded::RecordedHash;
use crate::source::{Location, Readings};
use crate::util::document::read_toml;
use crate::util::encoding::Text;
use crate::util::environment::Environment;
use crate::util::error::{Error, Result, if_found};

/// A skill as it is installed in an agent's folder.
pub(crate) struct Installed<'a> {
    /// The skill's path in the agent's folder, which may be a link.
    pub(crate) place: &'a Path,
    /// That path with its links resolved.
    pub(crate) real: &'a Path,
    /// The bytes of its `SKILL.md`.
    pub(crate) manifest: &'a [u8],
}

impl Installed<'_> {
    /// Returns the name of the skill's folder.
    pub(super) fn name(&self) -> &str {
        self.place
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default()
    }

    /// Returns the folders that may be the project which the skill was installed for: that of
    /// `skills/NAME`, and that of `.AGENT/skills/NAME`.
    pub(super) fn projects(&self) -> impl Iterator<Item = &Path> {
        let above_skills = self.place.parent().and_then(Path::parent);
        let above_agent = above_skills.and_then(Path::parent);
        above_skills.into_iter().chain(above_agent)
    }
}

/// What one tool's files say of a skill.
pub(super) struct Origin {
    pub(super) location: Location,
    pub(super) path: TreePath,
    pub(super) hash: Option<RecordedHash>,
}

impl Origin {
    pub(super) fn new(location: Location, path: TreePath) -> Self {
        Self {
            location,
            path,
            hash: None,
        }
    }

    /// Takes the hash from the first of `keys` in `record` that has one, unless it is known
    /// already.
    pub(super) fn with_hash(self, record: &Value, keys: &[&str]) -> Self {
        let recorded = keys
            .iter()
            .find_map(|key| RecordedHash::parse(text(record, &[key])?));
        Self {
            hash: self.hash.or(recorded),
            ..self
        }
    }

    /// Returns the origin at `path` in a git repository, or `None` if `address` names none. An
    /// explicit `reference` or `path` takes precedence over one in the address.
    pub(super) fn in_repository(
        address: &str,
        reference: Option<&str>,
        path: &str,
    ) -> Option<Self> {
        // With this working folder, `owner/repo` is never taken for a folder that happens to exist.
        let parsed = Readings::of_repository(address, &Environment::new("/nowhere", []))
            .ok()?
            .likeliest;
        let Location::Git {
            url,
            reference: in_address,
        } = parsed.location
        else {
            return None;
        };
        let reference = reference.and_then(|text| text.parse().ok()).or(in_address);
        let path = TreePath::parse(path.trim_end_matches(MANIFEST)).ok()?;
        let path = if path.is_root() { parsed.scope } else { path };
        Some(Self::new(
            Location::Git {
                url: url.public(),
                reference,
            },
            path,
        ))
    }
}

/// Returns the first of `keys` in `record` whose value is a string that is not blank.
pub(super) fn text<'v>(record: &'v Value, keys: &[&str]) -> Option<&'v str> {
    keys.iter().find_map(|key| {
        record[*key]
            .as_str()
            .map(str::trim)
            .filter(|text| !text.is_empty())
    })
}

/// Reads the files of other tools. Use one for all skills of a command, so that each file is parsed
/// once, and report its `failures` at the end.
pub(crate) struct Importers<'a> {
    pub(super) environment: &'a Environment,
    documents: HashMap<PathBuf, Rc<Value>>,
    /// The errors of the files that exist and could not be read.
    pub(crate) failures: Vec<Error>,
}

impl<'a> Importers<'a> {
    pub(crate) fn new(environment: &'a Environment) -> Self {
        Self {
            environment,
            documents: HashMap::new(),
            failures: Vec::new(),
        }
    }

    /// Reads a JSON, TOML or YAML file. The result is null if the file is missing or faulty.
    pub(super) fn read(&mut self, path: &Path) -> Rc<Value> {
        if let Some(document) = self.documents.get(path) {
            return Rc::clone(document);
        }
        let document = Rc::new(read_document(path).unwrap_or_else(|error| {
            self.failures.push(error);
            Value::Null
        }));
        self.documents.insert(path.into(), Rc::clone(&document));
        document
    }

    /// Makes `path` absolute. Returns `None` if it begins with `~` and `HOME` is not set.
    pub(super) fn expand(&self, path: &str) -> Option<PathBuf> {
        self.environment.absolute(Path::new(path))
    }

    /// Returns the folder that `variable` names, or else `default`.
    pub(super) fn folder(&self, variable: &str, default: &str) -> Option<PathBuf> {
        self.environment
            .path_variable(variable)
            .or_else(|| self.expand(default))
    }

    /// Returns the origin that is the folder `path`, which may be relative to `base`.
    pub(super) fn local_origin(&self, base: &Path, path: &str) -> Option<Origin> {
        let path = if path.starts_with('~') {
            PathBuf::from(path)
        } else {
            base.join(path)
        };
        let folder = self.environment.typed_path(&path).ok()?;
        Some(Origin::new(Location::Folder(folder), TreePath::default()))
    }
}

fn read_document(path: &Path) -> Result<Value> {
    let Some(bytes) = if_found(fs_err::read(path))? else {
        return Ok(Value::Null);
    };
    let text = Text::decode(&bytes).text;
    let name = format!("`{}`", path.with_slashes());
    let extension = path.extension().unwrap_or_default();
    if extension == "toml" {
        read_toml(name, text.as_bytes())
    } else if extension == "yaml" || path.ends_with("apm.lock") {
        read_yaml(&text).map_err(|error| Error::damaged(name, error))
    } else {
        serde_json::from_str(&text).map_err(|error| Error::damaged_by(name, error))
    }
}
