//! Parses the many ways in which people write a source.

use std::path::Path;

use percent_encoding::percent_decode_str;
use url::Url;

use super::{Location, builtin, hub_skill, installed, web};
use crate::git::{GitUrl, without_credentials};
use crate::net::{encode_user_info, split_user_info};
use crate::object::TreePath;
use crate::platform::conventions::{is_local_path, is_rooted};
use crate::skill::is_manifest;
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result};

/// A source as the user has written it: its location, and the part of it that is meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ParsedSource {
    pub(crate) location: Location,
    /// The folder to look in.
    pub(crate) scope: TreePath,
    /// The skill that is named after an `@`, as in `owner/repo@skill`.
    pub(crate) skill: Option<String>,
    /// Whether the first names of `scope` may belong to the branch. In `/tree/a/b/c`, only the
    /// remote knows where the branch ends and the folder begins.
    ref_may_continue: bool,
}

impl ParsedSource {
    /// Parses a source of any kind. A path that exists takes precedence over every other reading.
    pub(crate) fn parse(typed: &str, environment: &Environment) -> Result<Self> {
        if !typed.is_empty()
            && let Some(path) = environment.absolute(Path::new(typed))
            && path.exists()
        {
            if path.is_file() {
                return Ok(Self::whole(Location::File(environment.real_path(&path)?)));
            }
            return Self::of_repository(typed, environment);
        }

        if is_rooted(typed) {
            return Self::of_repository(typed, environment);
        }

        let text = &*encode_user_info(typed.trim())?;
        match text.split_once(':') {
            Some(("catalog", address)) if is_local_path(address) => {
                let path = environment.real_path(Path::new(address))?;
                return Ok(Self::whole(Location::Catalog(path.to_string())));
            }
            Some(("catalog", address)) => {
                return Ok(Self::whole(Location::Catalog(address.into())));
            }
            Some(("builtin", name)) => return Self::of_builtin(name),
            Some(("claude-plugins", id)) => {
                let scope = TreePath::parse(id)?;
                return Ok(Self {
                    scope,
                    ..Self::whole(Location::InstalledPlugins)
                });
            }
            _ => {}
        }
        if builtin::has(text) {
            return Self::of_builtin(text);
        }
        let clawhub_prefixes = ["clawhub:", "@", &format!("{}/", hub_skill::DEFAULT_SITE)];
        if let Some(skill) = clawhub_prefixes
            .iter()
            .find_map(|prefix| text.strip_prefix(prefix))
        {
            return Ok(Self::whole(Location::ClawHub(skill.parse()?)));
        }
        if (text.starts_with("http:") || text.starts_with("https:")) && is_no_repository(text) {
            return Ok(Self::whole(Location::Web(text.parse()?)));
        }
        if !text.contains(['/', ':'])
            && let Some((plugin, marketplace)) = text.split_once('@')
        {
            let marketplace = Location::Folder(installed::marketplace(marketplace, environment)?);
            return Ok(Self::whole(marketplace.with_plugin(Some(plugin.into()))));
        }
        Self::of_repository(typed, environment)
    }

    fn of_builtin(name: &str) -> Result<Self> {
        Ok(Self {
            scope: builtin::scope(name)?,
            ..Self::whole(Location::Builtin)
        })
    }

    /// Parses a folder or a git remote.
    pub(crate) fn of_repository(typed: &str, environment: &Environment) -> Result<Self> {
        let is_url =
            typed.contains("://") || typed.starts_with("github:") || typed.starts_with("gitlab:");
        let is_folder = || {
            environment
                .absolute(Path::new(typed))
                .is_some_and(|path| path.is_dir())
        };
        let is_remote =
            is_url || GitUrl::is_scp_like(typed) || (typed.contains('/') && !is_local_path(typed));
        if typed.trim().is_empty() {
            return Err(Error::invalid(
                "the source is empty",
                "name a folder or a git repository",
            ));
        }
        if is_remote && (is_url || !is_folder()) {
            return Self::of_remote(typed.trim());
        }
        let path = environment.real_path(Path::new(typed))?;
        let is_bare_repository = ["HEAD", "objects", "refs"]
            .iter()
            .all(|part| path.join(part).exists());
        Ok(Self::whole(if is_bare_repository {
            Location::Git {
                url: GitUrl::of_path(&path)?,
                reference: None,
            }
        } else {
            Location::Folder(path)
        }))
    }

    /// Stands for all of `location`.
    pub(crate) fn whole(location: Location) -> Self {
        Self {
            location,
            scope: TreePath::default(),
            skill: None,
            ref_may_continue: false,
        }
    }

    /// Parses `ADDRESS[#REF][@SKILL]`, where the address is a URL, a shorthand or a forge's page.
    fn of_remote(typed: &str) -> Result<Self> {
        if lacks_scheme_before_password(typed) {
            return Err(Error::invalid(
                "that address has a password and no scheme",
                "write `https://USER:PASSWORD@HOST/PATH`",
            ));
        }
        let typed = encode_user_info(typed)?;
        let (address, fragment) = split_at_first(&typed, '#');
        let (reference, skill) = match fragment {
            Some(fragment) => {
                let (reference, skill) = split_at_first(fragment, '@');
                (Some(reference.to_owned()), skill)
            }
            None => (None, None),
        };
        let (address, skill) = match address.rsplit_once('@') {
            Some((rest, name))
                if skill.is_none() && rest.contains('/') && !name.contains(['/', ':']) =>
            {
                (rest, Some(name))
            }
            _ => (address, skill),
        };
        let page = ForgePage::of(&expand_shorthand(address)?);
        let mut scope = TreePath::parse(page.folder)?;
        if let Some((folder, _)) = scope.split_last().filter(|(_, name)| is_manifest(name)) {
            scope = folder;
        }
        Ok(Self {
            ref_may_continue: reference.is_none() && page.reference.is_some(),
            location: Location::Git {
                url: page.url.parse()?,
                reference: reference
                    .or(page.reference)
                    .map(|text| text.parse())
                    .transpose()?,
            },
            scope,
            skill: skill.map(str::to_owned),
        })
    }

    /// Returns what else the user may have meant, now that opening this source has given `failure`.
    pub(crate) fn alternative(&self, failure: &Error) -> Option<Self> {
        if failure.kind() == ErrorKind::NotFound {
            return self.with_longer_ref();
        }
        match &self.location {
            // Only the server can tell a repository from a site with an index.
            Location::Git {
                url,
                reference: None,
            } if self.scope.is_root() && !url.is_surely_git() => Some(Self {
                location: Location::Web(url.expose().parse().ok()?),
                ..self.clone()
            }),
            _ => None,
        }
    }

    /// Takes the first name of the folder as part of the branch. Returns `None` if it cannot be.
    pub(crate) fn with_longer_ref(&self) -> Option<Self> {
        if !self.ref_may_continue {
            return None;
        }
        let Location::Git {
            url,
            reference: Some(reference),
        } = &self.location
        else {
            return None;
        };
        let first_name = self.scope.names().next()?;
        let reference = format!("{reference}/{first_name}").parse().ok()?;
        Some(Self {
            location: Location::Git {
                url: url.clone(),
                reference: Some(reference),
            },
            scope: self.scope.without_first(),
            ..self.clone()
        })
    }
}

/// Whether `typed` has the form `USER:PASSWORD@HOST/PATH`.
fn lacks_scheme_before_password(typed: &str) -> bool {
    let is_shorthand = typed.starts_with("github:") || typed.starts_with("gitlab:");
    if is_shorthand || typed.contains("://") {
        return false;
    }
    let Some((user_info, rest)) = split_user_info(typed) else {
        return false;
    };
    let has_password = user_info
        .split_once(':')
        .is_some_and(|(user, _)| !user.contains('@'));
    has_password && rest.contains('/')
}

fn split_at_first(text: &str, separator: char) -> (&str, Option<&str>) {
    match text.split_once(separator) {
        Some((before, after)) => (before, Some(after)),
        None => (text, None),
    }
}

/// Whether a web address is a bare host, an index or a file, and no page of a forge.
fn is_no_repository(address: &str) -> bool {
    let Ok(url) = Url::parse(address) else {
        return false;
    };
    let path = url.path();
    let is_page = path.contains("/tree/") || path.contains("/blob/");
    let has_digest = url
        .fragment()
        .is_some_and(|fragment| fragment.starts_with("sha256"));
    !is_page
        && (path == "/"
            || path.contains("/.well-known/")
            || ["index.json", "marketplace.json"]
                .iter()
                .any(|name| path.ends_with(name))
            || web::names_file(path)
            || has_digest)
}

/// Turns shorthands into URLs.
fn expand_shorthand(address: &str) -> Result<String> {
    if let Some(path) = address.strip_prefix("gitlab:") {
        return Ok(format!("https://gitlab.com/{path}"));
    }
    let path = address.strip_prefix("github:").unwrap_or(address);
    if path.contains("://") || GitUrl::is_scp_like(path) {
        return Ok(path.into());
    }
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match path.split('/').collect::<Vec<_>>()[..] {
        [host, _, ..] if is_word(host) && host.contains('.') => Ok(format!("https://{path}")),
        [owner, repository, ..] if is_word(owner) && is_word(repository) => {
            Ok(format!("https://github.com/{path}"))
        }
        _ => Err(Error::invalid(
            format!(
                "`{}` is neither a folder nor a git remote",
                without_credentials(address)
            ),
            "write `./folder`, `owner/repo` or a git URL",
        )),
    }
}

/// The address of a page on GitHub, GitLab, Azure DevOps or the like, split into the repository's
/// URL and the ref and folder that the page shows.
struct ForgePage {
    url: String,
    reference: Option<String>,
    folder: String,
}

impl ForgePage {
    fn of(address: &str) -> Self {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let plain = |url: &str| Self {
            url: url.into(),
            reference: None,
            folder: String::new(),
        };
        if !address.starts_with("https://") && !address.starts_with("http://") {
            return plain(address);
        }
        let (path, query) = split_at_first(address, '?');
        // Azure DevOps has the folder and the ref in the query, as in `?path=/a&version=GBmain`.
        if path.contains("/_git/") {
            let parameter = |key| {
                query?
                    .split('&')
                    .find_map(|pair| pair.strip_prefix(key))
                    .map(decode)
            };
            let reference =
                parameter("version=").and_then(|version| version.get(2..).map(str::to_owned));
            return Self {
                url: path.into(),
                reference,
                folder: parameter("path=").unwrap_or_default(),
            };
        }
        // The parts are the scheme, an empty string, the host, the owner, the repository and the
        // rest.
        let parts: Vec<_> = path.splitn(6, '/').collect();
        let is_github = parts
            .get(2)
            .is_some_and(|host| host.rsplit('@').next() == Some("github.com"));
        let is_page = |rest: &str| rest.starts_with("tree/") || rest.starts_with("blob/");
        let (url, rest) = match (path.split_once("/-/"), parts.get(5)) {
            (Some((url, rest)), _) => (url.to_owned(), rest),
            (None, Some(rest)) if is_github || is_page(rest) => (parts[..5].join("/"), *rest),
            _ => return plain(address),
        };
        if !is_page(rest) {
            return Self {
                url,
                reference: None,
                folder: decode(rest),
            };
        }
        let (reference, folder) = split_at_first(&rest["tree/".len()..], '/');
        Self {
            url,
            reference: Some(decode(reference)),
            folder: decode(folder.unwrap_or_default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(typed: &str) -> Result<ParsedSource> {
        ParsedSource::parse(
            typed,
            &Environment::new("/nowhere/here", [("HOME".into(), "/nobody".into())]),
        )
    }

    fn shown(parsed: &ParsedSource) -> String {
        format!(
            "{} {} {}",
            parsed.location,
            parsed.scope,
            parsed.skill.as_deref().unwrap_or("-")
        )
    }

    #[test]
    fn each_way_to_write_a_source_is_understood() {
        for (typed, meaning) in [
            ("o/r", "https://github.com/o/r . -"),
            ("o/r/a/b", "https://github.com/o/r a/b -"),
            ("o/r@tea", "https://github.com/o/r . tea"),
            ("o/r#v1", "https://github.com/o/r#v1 . -"),
            ("github:o/r#f/x@tea", "https://github.com/o/r#f/x . tea"),
            ("gitlab:g/s/r", "https://gitlab.com/g/s/r . -"),
            ("gitlab.com/g/r", "https://gitlab.com/g/r . -"),
            (
                "https://github.com/o/r.git",
                "https://github.com/o/r.git . -",
            ),
            (
                "https://github.com/o/r/tree/main/a%20b/",
                "https://github.com/o/r#main a b -",
            ),
            (
                "https://github.com/o/r/blob/v2/a/SKILL.md?plain=1",
                "https://github.com/o/r#v2 a -",
            ),
            (
                "https://h.test/g/s/r/-/tree/dev/a?ref_type=heads",
                "https://h.test/g/s/r#dev a -",
            ),
            (
                "https://dev.azure.com/o/p/_git/r?path=/a&version=GBmain",
                "https://dev.azure.com/o/p/_git/r#main a -",
            ),
            ("git@h.test:o/r.git", "git@h.test:o/r.git . -"),
            ("git@h.test:o/r.git#v1@tea", "git@h.test:o/r.git#v1 . tea"),
            (
                "ssh://git:pw@h.test:7999/o/r.git",
                "ssh://git@h.test:7999/o/r.git . -",
            ),
            (
                "https://me:s3cret@h.test/r.git?token=x",
                "https://h.test/r.git . -",
            ),
            ("file:///srv/r#v1", "file:///srv/r#v1 . -"),
            ("https://h.test", "https://h.test/ . -"),
            (
                "https://me:pw@github.com/o/r/archive/v1.tar.gz?t=x",
                "https://github.com/o/r/archive/v1.tar.gz . -",
            ),
            ("@o/tea", "clawhub:o/tea . -"),
            ("clawhub:tea@1.2.0", "clawhub:tea@1.2.0 . -"),
            ("https://clawhub.ai/o/skills/tea", "clawhub:o/tea . -"),
            ("claude-plugins:tidy@acme", "claude-plugins: tidy@acme -"),
            ("catalog:./pool", "catalog:/nowhere/here/pool . -"),
            ("./o/r", "/nowhere/here/o/r . -"),
            ("../a#b@c", "/nowhere/a#b@c . -"),
            ("~/tea", "/nobody/tea . -"),
            ("tea", "/nowhere/here/tea . -"),
        ] {
            assert_eq!(shown(&parse(typed).unwrap()), meaning, "{typed}");
        }
    }

    #[test]
    fn nothing_can_pass_for_an_option_or_a_command() {
        for typed in [
            "",
            "ext::sh -c x/y",
            "ftp://h.test/r",
            "ssh://-oX=y/r",
            "-u@h.test:r",
            "o/r#--x",
            "o/r#a:b",
            "o/r/../x",
            "a b/c",
        ] {
            assert!(parse(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_branch_in_a_page_address_may_have_slashes() {
        let longer = parse("https://github.com/o/r/tree/fix/tea/skills")
            .unwrap()
            .with_longer_ref()
            .unwrap();
        assert_eq!(shown(&longer), "https://github.com/o/r#fix/tea skills -");
        assert_eq!(parse("o/r/tea#fix").unwrap().with_longer_ref(), None);
    }
}
