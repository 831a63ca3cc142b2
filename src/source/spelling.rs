//! The ways in which people write a source.

use std::path::Path;

use percent_encoding::percent_decode_str;

use super::url::without_credentials;
use super::{GitUrl, Location, builtin, clawhub, installed, web};
use crate::net::{encode_user_info, split_user_info};
use crate::object::TreePath;
use crate::skill::is_manifest;
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ParsedSource {
    pub(crate) location: Location,
    /// The folder to look in.
    pub(crate) scope: TreePath,
    /// From `owner/repo@skill`.
    pub(crate) skill: Option<String>,
    /// In `/tree/a/b/c`, only the remote knows where the branch ends and the folder begins.
    ref_may_continue: bool,
}

impl ParsedSource {
    pub(crate) fn parse(typed: &str, environment: &Environment) -> Result<Self> {
        let on_disk = environment
            .absolute(Path::new(typed))
            .filter(|path| path.exists() && !typed.is_empty());
        let text = typed.trim();
        let text = &*if on_disk.is_some() { text.into() } else { encode_user_info(text)? };
        let on_clawhub = ["clawhub:", "@", &format!("{}/", clawhub::SITE)]
            .iter()
            .find_map(|prefix| text.strip_prefix(prefix));
        let location = match (on_disk, text.split_once(':')) {
            (Some(path), _) if path.is_file() => Location::File(environment.real_path(&path)?),
            (Some(_), _) => return Self::of_repository(typed, environment),
            (_, Some(("catalog", address))) if address.starts_with(['.', '/', '~']) => {
                Location::Catalog(environment.real_path(Path::new(address))?.to_string())
            }
            (_, Some(("catalog", address))) => Location::Catalog(address.into()),
            (_, Some(("builtin", name))) => return builtin::spelling(name),
            _ if builtin::has(text) => return builtin::spelling(text),
            (_, Some(("claude-plugins", id))) => {
                return Ok(Self {
                    scope: TreePath::parse(id)?,
                    ..Self::whole(Location::InstalledPlugins)
                });
            }
            _ if on_clawhub.is_some() => Location::ClawHub(on_clawhub.unwrap_or_default().parse()?),
            (_, Some(("http" | "https", _))) if is_no_repository(text) => {
                Location::Web(text.parse()?)
            }
            _ => match text.split_once('@').filter(|_| !text.contains(['/', ':'])) {
                Some((name, market)) => {
                    Location::Folder(installed::marketplace(market, environment)?)
                        .with_plugin(Some(name.into()))
                }
                None => return Self::of_repository(typed, environment),
            },
        };
        Ok(Self::whole(location))
    }

    /// A folder or a git remote.
    pub(crate) fn of_repository(typed: &str, environment: &Environment) -> Result<Self> {
        let is_url =
            typed.contains("://") || typed.starts_with("github:") || typed.starts_with("gitlab:");
        let is_folder = || environment.absolute(Path::new(typed)).is_some_and(|path| path.is_dir());
        let is_remote = is_url
            || GitUrl::is_scp_like(typed)
            || (typed.contains('/') && !typed.starts_with(['.', '/', '~']));
        if typed.trim().is_empty() {
            return Err(Error::invalid("the source is empty", "name a folder or a git repository"));
        }
        if is_remote && (is_url || !is_folder()) {
            return Self::of_remote(typed.trim());
        }
        let path = environment.real_path(Path::new(typed))?;
        let is_bare_repository =
            ["HEAD", "objects", "refs"].iter().all(|part| path.join(part).exists());
        Ok(Self::whole(if is_bare_repository {
            Location::Git { url: GitUrl::of_path(&path)?, reference: None }
        } else {
            Location::Folder(path)
        }))
    }

    pub(crate) fn whole(location: Location) -> Self {
        Self { location, scope: TreePath::default(), skill: None, ref_may_continue: false }
    }

    fn of_remote(typed: &str) -> Result<Self> {
        if lacks_scheme_before_password(typed) {
            return Err(Error::invalid(
                "that address has a password and no scheme",
                "write `https://USER:PASSWORD@HOST/PATH`",
            ));
        }
        let typed = encode_user_info(typed)?;
        let (address, fragment) = split(&typed, '#');
        let (reference, skill) = fragment.map_or((None, None), |fragment| {
            let (reference, skill) = split(fragment, '@');
            (Some(reference.to_owned()), skill)
        });
        let (address, skill) = match address.rsplit_once('@') {
            Some((rest, name))
                if skill.is_none() && rest.contains('/') && !name.contains(['/', ':']) =>
            {
                (rest, Some(name))
            }
            _ => (address, skill),
        };
        let page = Page::of(&expand(address)?);
        let mut scope = TreePath::parse(page.folder)?;
        if let Some((folder, _)) = scope.split_last().filter(|(_, name)| is_manifest(name)) {
            scope = folder;
        }
        Ok(Self {
            ref_may_continue: reference.is_none() && page.reference.is_some(),
            location: Location::Git {
                url: page.url.parse()?,
                reference: reference.or(page.reference).map(|text| text.parse()).transpose()?,
            },
            scope,
            skill: skill.map(str::to_owned),
        })
    }

    /// What else this may mean, if the source that it was taken for gave `failure`.
    pub(crate) fn alternative(&self, failure: &Error) -> Option<Self> {
        match &self.location {
            _ if failure.kind() == ErrorKind::NotFound => self.with_longer_ref(),
            // Only the server can tell a repository from a site with an index.
            Location::Git { url, reference: None }
                if self.scope.is_root() && !url.is_surely_git() =>
            {
                Some(Self { location: Location::Web(url.expose().parse().ok()?), ..self.clone() })
            }
            _ => None,
        }
    }

    /// The same spelling with the folder's first name taken as part of the branch.
    pub(crate) fn with_longer_ref(&self) -> Option<Self> {
        let Location::Git { url, reference: Some(reference) } = &self.location else { return None };
        let mut names = self.scope.names();
        let reference = format!("{reference}/{}", names.next().filter(|_| self.ref_may_continue)?)
            .parse()
            .ok()?;
        Some(Self {
            location: Location::Git { url: url.clone(), reference: Some(reference) },
            scope: names.fold(TreePath::default(), |path, name| path.join(&name)),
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
    let Some((user_info, rest)) = split_user_info(typed) else { return false };
    let has_password = user_info.split_once(':').is_some_and(|(user, _)| !user.contains('@'));
    has_password && rest.contains('/')
}

fn split(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// Whether a web address is a bare host, an index or a file, and no page of a forge.
fn is_no_repository(address: &str) -> bool {
    let Ok(url) = url::Url::parse(address) else { return false };
    let (path, is_page) =
        (url.path(), ["/tree/", "/blob/"].iter().any(|part| url.path().contains(part)));
    let has_digest = url.fragment().is_some_and(|fragment| fragment.starts_with("sha256"));
    !is_page
        && (path == "/"
            || path.contains("/.well-known/")
            || ["index.json", "marketplace.json"].iter().any(|name| path.ends_with(name))
            || web::names_file(path)
            || has_digest)
}

/// Turns shorthands into URLs.
fn expand(address: &str) -> Result<String> {
    if let Some(path) = address.strip_prefix("gitlab:") {
        return Ok(format!("https://gitlab.com/{path}"));
    }
    let path = address.strip_prefix("github:").unwrap_or(address);
    if path.contains("://") || GitUrl::is_scp_like(path) {
        return Ok(path.into());
    }
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match path.split('/').collect::<Vec<_>>()[..] {
        [host, _, ..] if is_word(host) && host.contains('.') => Ok(format!("https://{path}")),
        [owner, repository, ..] if is_word(owner) && is_word(repository) => {
            Ok(format!("https://github.com/{path}"))
        }
        _ => Err(Error::invalid(
            format!("`{}` is neither a folder nor a git remote", without_credentials(address)),
            "write `./folder`, `owner/repo` or a git URL",
        )),
    }
}

/// A forge's web address, taken apart.
struct Page {
    url: String,
    reference: Option<String>,
    folder: String,
}

impl Page {
    fn of(address: &str) -> Self {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let plain = |url: &str| Self { url: url.into(), reference: None, folder: String::new() };
        if !address.starts_with("https://") && !address.starts_with("http://") {
            return plain(address);
        }
        let (path, query) = split(address, '?');
        if path.contains("/_git/") {
            let parameter =
                |key| query?.split('&').find_map(|pair| pair.strip_prefix(key)).map(decode);
            let reference =
                parameter("version=").and_then(|version| version.get(2..).map(str::to_owned));
            return Self {
                url: path.into(),
                reference,
                folder: parameter("path=").unwrap_or_default(),
            };
        }
        // Scheme, nothing, host, owner, repository, and the rest.
        let parts: Vec<_> = path.splitn(6, '/').collect();
        let is_github =
            parts.get(2).is_some_and(|host| host.rsplit('@').next() == Some("github.com"));
        let is_page = |rest: &str| rest.starts_with("tree/") || rest.starts_with("blob/");
        let (url, rest) = match (path.split_once("/-/"), parts.get(5)) {
            (Some((url, rest)), _) => (url.to_owned(), rest),
            (None, Some(rest)) if is_github || is_page(rest) => (parts[..5].join("/"), *rest),
            _ => return plain(address),
        };
        if !is_page(rest) {
            return Self { url, reference: None, folder: decode(rest) };
        }
        let (reference, folder) = split(&rest["tree/".len()..], '/');
        Self { url, reference: Some(decode(reference)), folder: decode(folder.unwrap_or_default()) }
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

    fn shown(spelling: &ParsedSource) -> String {
        format!(
            "{} {} {}",
            spelling.location,
            spelling.scope,
            spelling.skill.as_deref().unwrap_or("-")
        )
    }

    #[test]
    fn spellings() {
        for (typed, meaning) in [
            ("o/r", "https://github.com/o/r . -"),
            ("o/r/a/b", "https://github.com/o/r a/b -"),
            ("o/r@tea", "https://github.com/o/r . tea"),
            ("o/r#v1", "https://github.com/o/r#v1 . -"),
            ("github:o/r#f/x@tea", "https://github.com/o/r#f/x . tea"),
            ("gitlab:g/s/r", "https://gitlab.com/g/s/r . -"),
            ("gitlab.com/g/r", "https://gitlab.com/g/r . -"),
            ("https://github.com/o/r.git", "https://github.com/o/r.git . -"),
            ("https://github.com/o/r/tree/main/a%20b/", "https://github.com/o/r#main a b -"),
            ("https://github.com/o/r/blob/v2/a/SKILL.md?plain=1", "https://github.com/o/r#v2 a -"),
            ("https://h.test/g/s/r/-/tree/dev/a?ref_type=heads", "https://h.test/g/s/r#dev a -"),
            (
                "https://dev.azure.com/o/p/_git/r?path=/a&version=GBmain",
                "https://dev.azure.com/o/p/_git/r#main a -",
            ),
            ("git@h.test:o/r.git", "git@h.test:o/r.git . -"),
            ("git@h.test:o/r.git#v1@tea", "git@h.test:o/r.git#v1 . tea"),
            ("ssh://git:pw@h.test:7999/o/r.git", "ssh://git@h.test:7999/o/r.git . -"),
            ("https://me:s3cret@h.test/r.git?token=x", "https://h.test/r.git . -"),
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
        let longer =
            parse("https://github.com/o/r/tree/fix/tea/skills").unwrap().with_longer_ref().unwrap();
        assert_eq!(shown(&longer), "https://github.com/o/r#fix/tea skills -");
        assert_eq!(parse("o/r/tea#fix").unwrap().with_longer_ref(), None);
    }
}
