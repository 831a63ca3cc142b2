//! Where other tools say that an installed skill came from. Their files are only ever read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use super::git::command::Git;
use super::recorded::RecordedHash;
use super::{Location, ParsedSource};
use crate::object::TreePath;
use crate::skill::{self};
use crate::util::document::read_toml;
use crate::util::encoding::Text;
use crate::util::environment::Environment;
use crate::util::error::{Error, Result, if_found};

/// A skill's origin, by the word of the tool that installed it.
#[derive(Clone)]
pub(crate) struct Recovered {
    pub(crate) tool: &'static str,
    pub(crate) location: Location,
    pub(crate) path: TreePath,
    /// The version that the tool says it installed.
    pub(crate) hash: Option<RecordedHash>,
}

/// What one tool's files say of a skill.
struct Entry {
    location: Location,
    path: TreePath,
    hash: Option<RecordedHash>,
}

impl Entry {
    fn at(location: Location, path: TreePath) -> Self {
        Self { location, path, hash: None }
    }

    /// Takes the hash from the first of `keys` in `record` that has one.
    fn with_hash(self, record: &Value, keys: &[&str]) -> Self {
        let recorded = keys.iter().find_map(|key| RecordedHash::parse(text(record, &[key])?));
        Self { hash: self.hash.or(recorded), ..self }
    }
}

/// A skill as it stands in an agent's folder.
pub(crate) struct Installed<'a> {
    /// It may be a link.
    pub(crate) place: &'a Path,
    pub(crate) real: &'a Path,
    pub(crate) manifest: &'a [u8],
}

pub(crate) struct Importers<'a> {
    environment: &'a Environment,
    documents: HashMap<PathBuf, Rc<Value>>,
    /// Files that are there, and could not be read.
    pub(crate) failures: Vec<Error>,
}

impl Installed<'_> {
    fn name(&self) -> &str {
        self.place.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// The folders that may be the project which it was installed for.
    fn projects(&self) -> impl Iterator<Item = &Path> {
        self.place.ancestors().skip(2).take(2)
    }
}

fn text<'v>(value: &'v Value, keys: &[&str]) -> Option<&'v str> {
    keys.iter().find_map(|key| value[*key].as_str().map(str::trim).filter(|text| !text.is_empty()))
}

/// skillshare keeps one `entry` for a whole repository that it tracks, as a clone at `key` in its
/// library. If `skill` is from that clone, this returns an entry for the skill alone.
fn in_tracked_clone(
    skill: &Installed<'_>,
    library: &Path,
    key: &str,
    entry: &Value,
) -> Option<Value> {
    if entry["tracked"] != true {
        return None;
    }
    let clone = library.join(key);
    let path = match skill.real.strip_prefix(&clone) {
        Ok(path) => path.to_str()?.to_owned(),
        // A copy is named after its path in the library.
        Err(_) => skill.name().replace("__", "/").strip_prefix(&format!("{key}/"))?.to_owned(),
    };
    let mut entry = entry.clone();
    entry["subdir"] = path.into();
    if let Some((git, _)) = Git::around(&clone)
        && let Ok(head) = git.run(&["rev-parse", "HEAD"], b"")
    {
        entry["version"] = String::from_utf8_lossy(&head).into();
    }
    Some(entry)
}

impl<'a> Importers<'a> {
    pub(crate) fn new(environment: &'a Environment) -> Self {
        Self { environment, documents: HashMap::new(), failures: Vec::new() }
    }

    /// Those that know a skill by its bytes or its real path go before those that know only its name.
    pub(crate) fn recover(&mut self, skill: &Installed<'_>) -> Option<Recovered> {
        type Importer<'a> = (&'static str, fn(&mut Importers<'a>, &Installed<'_>) -> Option<Entry>);
        let importers: [Importer<'a>; 5] = [
            ("gh skill", Self::gh),
            ("tome", Self::tome),
            ("skillshare", Self::skillshare),
            ("skills", Self::skills),
            ("apm", Self::apm),
        ];
        importers.iter().find_map(|(tool, import)| {
            import(self, skill).map(|Entry { location, path, hash }| Recovered {
                tool,
                location,
                path,
                hash,
            })
        })
    }

    /// A JSON, TOML or YAML file, which is null if it is not there.
    fn read(&mut self, path: &Path) -> Rc<Value> {
        let parse = || -> Result<Value> {
            let Some(bytes) = if_found(fs_err::read(path))? else { return Ok(Value::Null) };
            let (text, what) = (Text::decode(&bytes).text, format!("`{}`", path.display()));
            match path.extension().and_then(|extension| extension.to_str()) {
                Some("toml") => read_toml(what, text.as_bytes()),
                extension if extension == Some("yaml") || path.ends_with("apm.lock") => {
                    skill::read_yaml(&text).map_err(|error| Error::damaged(what, error))
                }
                _ => serde_json::from_str(&text).map_err(|error| Error::damaged(what, error)),
            }
        };
        let read = || {
            parse()
                .inspect_err(|error| self.failures.push(error.clone()))
                .unwrap_or_default()
                .into()
        };
        self.documents.entry(path.into()).or_insert_with(read).clone()
    }

    fn folder(&self, variable: &str, default: &str) -> Option<PathBuf> {
        self.environment
            .path_variable(variable)
            .or_else(|| self.environment.absolute(Path::new(default)))
    }

    fn remote(&self, address: &str, reference: Option<&str>, path: &str) -> Option<Entry> {
        // Relative to nowhere, so that `owner/repo` is never taken for a folder that happens to be here.
        let spelling =
            ParsedSource::of_repository(address, &Environment::new("/nowhere", [])).ok()?;
        let Location::Git { url, reference: spelled } = spelling.location else { return None };
        let reference = reference.and_then(|text| text.parse().ok()).or(spelled);
        let path = TreePath::parse(path.trim_end_matches(skill::MANIFEST)).ok()?;
        Some(Entry::at(
            Location::Git { url: url.public(), reference },
            if path.is_root() { spelling.scope } else { path },
        ))
    }

    fn local(&self, base: &Path, path: &str) -> Option<Entry> {
        let path = if path.starts_with('~') { PathBuf::from(path) } else { base.join(path) };
        Some(Entry::at(
            Location::Folder(self.environment.real_path(&path).ok()?),
            TreePath::default(),
        ))
    }

    /// It writes the origin into the installed `SKILL.md`.
    fn gh(&mut self, skill: &Installed<'_>) -> Option<Entry> {
        let metadata = skill::metadata(skill.manifest);
        let Some(repository) = text(&metadata, &["github-repo"]) else {
            return self.local(skill.real, text(&metadata, &["local-path"])?);
        };
        let owner = text(&metadata, &["github-owner"]).filter(|_| !repository.contains('/'));
        let address =
            owner.map_or_else(|| repository.into(), |owner| format!("{owner}/{repository}"));
        // Unless it is told to pin, it installs the latest release, and records that tag.
        let branch =
            text(&metadata, &["github-ref"]).filter(|name| !name.starts_with("refs/tags/"));
        self.remote(
            &address,
            text(&metadata, &["github-pinned"]).or(branch),
            text(&metadata, &["github-path"]).unwrap_or_default(),
        )
        .map(|found| found.with_hash(&metadata, &["github-tree-sha", "github-sha"]))
    }

    fn skills(&mut self, skill: &Installed<'_>) -> Option<Entry> {
        let in_state = self
            .environment
            .path_variable("XDG_STATE_HOME")
            .map(|state| state.join("skills/.skill-lock.json"));
        let of_user =
            [in_state, self.environment.absolute(Path::new("~/.agents/.skill-lock.json"))];
        let mut locks = skill
            .projects()
            .map(|project| project.join("skills-lock.json"))
            .chain(of_user.into_iter().flatten());
        let is_this = |key: &str| {
            let words = key
                .split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c))
                .filter(|word| !word.is_empty());
            words.collect::<Vec<_>>().join("-").eq_ignore_ascii_case(skill.name())
        };
        locks.find_map(|lock| {
            let document = self.read(&lock);
            let (_, entry) =
                document["skills"].as_object()?.iter().find(|(key, _)| is_this(key))?;
            // Where its own copy has another text, this is a namesake that it never installed.
            let is_of_project = lock.ends_with("skills-lock.json");
            let root = if is_of_project {
                lock.parent()?.into()
            } else {
                self.environment.absolute(Path::new("~"))?
            };
            let own =
                fs_err::read(root.join(".agents/skills").join(skill.name()).join(skill::MANIFEST));
            if own.is_ok_and(|own| !own.starts_with(skill.manifest)) {
                return None;
            }
            let usual = format!("skills/{}", skill.name());
            let found = match text(entry, &["sourceType"])? {
                "local" => self.local(lock.parent()?, text(entry, &["source"])?),
                "well-known" => {
                    let url = text(entry, &["sourceBaseUrl", "sourceUrl"])?;
                    let site = url.split("/.well-known/").next()?.parse().ok()?;
                    Some(Entry::at(Location::Web(site), TreePath::parse(skill.name()).ok()?))
                }
                "github" | "gitlab" | "git" => self.remote(
                    text(entry, &["sourceUrl", "source"])?,
                    text(entry, &["ref", "pinnedRef"]),
                    text(entry, &["skillPath"]).unwrap_or(&usual),
                ),
                _ => None,
            };
            Some(found?.with_hash(entry, &["skillFolderHash", "computedHash"]))
        })
    }

    /// Its targets are links into its library.
    fn tome(&mut self, skill: &Installed<'_>) -> Option<Entry> {
        let home = self.folder("TOME_HOME", "~/.tome")?;
        let home = [home.join(".tome"), home]
            .into_iter()
            .find(|folder| folder.join("tome.toml").exists())?;
        let [config, manifest, lock] = ["tome.toml", ".tome-manifest.json", "tome.lock"]
            .map(|name| self.read(&home.join(name)));
        let library =
            text(&config, &["library_dir"]).map_or_else(|| home.join("skills"), PathBuf::from);
        let (entry, locked) = (&manifest["skills"][skill.name()], &lock["skills"][skill.name()]);
        let from = text(entry, &["source_path"]);
        if !skill.real.starts_with(self.environment.real_path(&library).ok()?)
            && from.is_none_or(|from| skill.real != Path::new(from))
        {
            return None;
        }
        let source = text(&entry["ownership"], &["source"])
            .or(text(entry, &["source_name"]))
            .or(text(locked, &["source_name"]))?;
        let directory = &config["directories"][source];
        let found = match text(directory, &["type"]) {
            Some("git") => {
                // Its clone is in a folder named by a SHA-256.
                let in_clone = from.map(|from| {
                    from.split('/')
                        .skip_while(|part| part.len() != 64)
                        .skip(1)
                        .collect::<Vec<_>>()
                        .join("/")
                });
                let guess = format!(
                    "{}/{}",
                    text(directory, &["subdir"]).unwrap_or_default(),
                    skill.name()
                );
                self.remote(
                    text(directory, &["path"])?,
                    text(directory, &["rev", "tag", "branch"]),
                    &in_clone.filter(|path| !path.is_empty()).unwrap_or(guess),
                )
            }
            Some("claude-plugins") => {
                let path = format!("{}/skills/{}", text(locked, &["registry_id"])?, skill.name());
                Some(Entry::at(Location::InstalledPlugins, TreePath::parse(path).ok()?))
            }
            _ => self.local(&home, from?),
        };
        Some(found?.with_hash(entry, &["content_hash"]).with_hash(locked, &["content_hash"]))
    }

    fn skillshare(&mut self, skill: &Installed<'_>) -> Option<Entry> {
        let usual = self.folder("XDG_CONFIG_HOME", "~/.config")?.join("skillshare");
        let config = self.read(
            &self
                .environment
                .path_variable("SKILLSHARE_CONFIG")
                .unwrap_or_else(|| usual.join("config.yaml")),
        );
        let library = text(&config["sources"], &["skills"]).or(text(&config, &["source"]));
        let library = library
            .map_or(Some(usual.join("skills")), |path| self.environment.absolute(Path::new(path)));
        // Without a link, only the target's own list tells that a copy is its.
        let is_its_copy =
            self.read(&skill.place.with_file_name(".skillshare-manifest.json"))["managed"]
                [skill.name()]
            .is_string();
        let libraries = skill
            .real
            .ancestors()
            .skip(1)
            .take(4)
            .map(Path::to_owned)
            .chain(library.filter(|_| is_its_copy));
        let listed = libraries.collect::<Vec<_>>().into_iter().find_map(|library| {
            let metadata = self.read(&library.join(".metadata.json"));
            let entries = metadata["entries"].as_object()?;
            for (key, entry) in entries {
                if key.replace('/', "__") == skill.name() || skill.real.ends_with(key) {
                    return Some(entry.clone());
                }
            }
            entries.iter().find_map(|(key, entry)| in_tracked_clone(skill, &library, key, entry))
        });
        let entry = listed
            .unwrap_or_else(|| Value::clone(&self.read(&skill.real.join(".skillshare-meta.json"))));
        match text(&entry, &["repo_url", "source"])? {
            path if path.starts_with(['/', '~']) => self.local(skill.real, path),
            address => self
                .remote(
                    address,
                    text(&entry, &["branch"]),
                    text(&entry, &["subdir"]).unwrap_or_default(),
                )
                .map(|found| found.with_hash(&entry, &["tree_hash", "version"])),
        }
    }

    fn apm(&mut self, skill: &Installed<'_>) -> Option<Entry> {
        let folders = skill
            .projects()
            .map(Path::to_owned)
            .chain(self.environment.absolute(Path::new("~/.apm")));
        let mut locks =
            folders.flat_map(|folder| ["apm.lock.yaml", "apm.lock"].map(|name| folder.join(name)));
        let name = skill.name();
        locks.find_map(|lock| {
            let document = self.read(&lock);
            let is_package = |entry: &Value| {
                text(entry, &["virtual_path", "local_path", "repo_url"])
                    .is_some_and(|path| Path::new(path).ends_with(name))
            };
            let deploys = |entry: &Value| {
                let mut files = entry["deployed_files"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str);
                files.any(|file| {
                    Path::new(file).ancestors().any(|folder| {
                        folder.ends_with(Path::new("skills").join(name))
                            && skill.place.ends_with(folder)
                    })
                })
            };
            let entry = document["dependencies"].as_array()?.iter().find(|entry| {
                deploys(entry) || (is_package(entry) && entry["deployed_files"].is_null())
            })?;
            // It notes where the skills are that a plugin's manifest lists.
            let module = lock
                .with_file_name("apm_modules")
                .join(text(entry, &["repo_url"]).unwrap_or_default())
                .join(text(entry, &["virtual_path"]).unwrap_or_default());
            let listed = self.read(&module.join(".apm/.plugin-skill-sources.json"));
            let within = match text(entry, &["package_type"]) {
                _ if is_package(entry) => String::new(),
                _ if listed["sources"][name].is_string() => {
                    text(&listed["sources"], &[name])?.into()
                }
                Some("apm_package") => format!(".apm/skills/{name}"),
                _ => format!("skills/{name}"),
            };
            if let Some(path) = text(entry, &["local_path"]) {
                return self.local(lock.parent()?, &format!("{path}/{within}"));
            }
            let repository = text(entry, &["repo_url"])?;
            let host = text(entry, &["host"])
                .filter(|host| !repository.contains(':') && !repository.starts_with(host));
            let address = host
                .map_or_else(|| repository.into(), |host| format!("https://{host}/{repository}"));
            self.remote(
                &address,
                text(entry, &["resolved_ref"]),
                &format!("{}/{within}", text(entry, &["virtual_path"]).unwrap_or_default()),
            )
            .map(|found| found.with_hash(entry, &["resolved_commit"]))
        })
    }
}
