//! Tells the kinds of source apart: a path, a name with a prefix such as `npm:`, or a remote.

use std::path::Path;

use super::readings::{ParsedSource, Readings};
use super::remote::{Accepted, read_remote, with_scheme};
use crate::git::{GitUrl, without_credentials};
use crate::net::{WebUrl, encode_user_info};
use crate::object::TreePath;
use crate::platform::conventions::{PathText as _, is_local_path, is_rooted};
use crate::source::hub_skill::HubSkill;
use crate::source::plugin::claude_code;
use crate::source::{Location, builtin};
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};

/// The marks that chats, mail programs and file managers put around an address.
const QUOTES: [(char, char); 6] = [
    ('"', '"'),
    ('\'', '\''),
    ('`', '`'),
    ('<', '>'),
    ('“', '”'),
    ('‘', '’'),
];

impl Readings {
    /// Parses a source of any kind. A path that exists takes precedence over every other reading.
    pub(crate) fn parse(typed: &str, environment: &Environment) -> Result<Self> {
        let typed = without_quotes(typed, environment);
        if let Some(path) = environment.absolute(Path::new(typed))
            && path.is_file()
        {
            return Ok(Location::File(environment.typed_path(&path)?).into());
        }
        if !exists(typed, environment)
            && !is_rooted(typed)
            && let Some(parsed) = parse_name(&encode_user_info(typed.trim())?, environment)?
        {
            return Ok(parsed.into());
        }
        parse_folder_or_remote(typed, environment, Accepted::RepositoriesAndWeb)
    }

    /// Parses a repository or an npm package that someone else has named. Nothing on this machine has a
    /// say in how it is read.
    pub(crate) fn of_shared(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Some(package) = text.strip_prefix("npm:") {
            return Ok(Location::Npm(package.parse()?).into());
        }
        let mut readings = read_remote(text, Accepted::RepositoriesAndWeb)?;
        if !matches!(readings.likeliest.location, Location::Git { .. })
            || text.starts_with("clawhub:")
            || text.starts_with("catalog:")
        {
            return Err(Error::invalid(
                format!(
                    "`{}` is neither a git repository nor an npm package",
                    without_credentials(text)
                ),
                "take skills from there with `skillstow add`",
            ));
        }
        readings.others.retain(|other| {
            other.ignored_anchor.is_none() && matches!(other.location, Location::Git { .. })
        });
        Ok(readings)
    }

    /// Parses a folder or a git remote.
    pub(crate) fn of_repository(typed: &str, environment: &Environment) -> Result<Self> {
        let typed = without_quotes(typed, environment);
        let mut readings = parse_folder_or_remote(typed, environment, Accepted::Repositories)?;
        // Only `add` can warn that it has passed over what may be a ref.
        readings
            .others
            .retain(|other| other.ignored_anchor.is_none());
        Ok(readings)
    }
}

/// Returns the address in `typed` if it is that of a forge's page for the latest release. Only the
/// forge knows which tag that is, and says so with a redirect.
pub(crate) fn latest_release_page(typed: &str, environment: &Environment) -> Option<WebUrl> {
    let typed = without_quotes(typed, environment);
    if exists(typed, environment) {
        return None;
    }
    let address = with_scheme(typed.trim());
    let address = encode_user_info(&address).ok()?;
    let page: WebUrl = address.split('#').next()?.parse().ok()?;
    let public = without_credentials(page.url.as_str());
    let path = public.trim_end_matches('/');
    (path.ends_with("/releases/latest") || path.ends_with("/-/releases/permalink/latest"))
        .then_some(page)
}

fn exists(typed: &str, environment: &Environment) -> bool {
    let path = environment.absolute(Path::new(typed));
    !typed.is_empty() && path.is_some_and(|path| path.exists())
}

/// Removes the quotes or angle brackets around `typed`, unless they are part of a file's name.
fn without_quotes<'a>(mut typed: &'a str, environment: &Environment) -> &'a str {
    while !exists(typed, environment)
        && let Some(inner) = QUOTES
            .iter()
            .find_map(|(open, close)| typed.trim().strip_prefix(*open)?.strip_suffix(*close))
    {
        typed = inner;
    }
    typed
}

/// Parses the sources that have a name and no address. Returns `None` for any other.
fn parse_name(text: &str, environment: &Environment) -> Result<Option<ParsedSource>> {
    let whole = |location| Ok(Some(ParsedSource::whole(location)));
    let part = |location, scope| {
        Ok(Some(ParsedSource {
            scope,
            ..ParsedSource::whole(location)
        }))
    };
    match text.split_once(':') {
        Some(("catalog", address)) if is_local_path(address) => {
            let path = environment.typed_path(Path::new(address))?;
            return whole(Location::Catalog(path.as_typed().with_slashes()));
        }
        Some(("catalog", address)) => return whole(Location::Catalog(address.into())),
        Some(("builtin", name)) => return part(Location::Builtin, builtin::scope(name)?),
        Some(("claude-plugins", id)) => {
            return part(Location::InstalledPlugins, TreePath::parse(id)?);
        }
        Some(("clawhub", skill)) => return whole(Location::ClawHub(skill.parse()?)),
        Some(("npm", package)) => return whole(Location::Npm(package.parse()?)),
        _ => {}
    }
    if builtin::has(text) {
        return part(Location::Builtin, builtin::scope(text)?);
    }
    if text.starts_with('@') {
        return whole(Location::ClawHub(text.parse()?));
    }
    if let Some(skill) = HubSkill::of_page(&with_scheme(text))? {
        return whole(Location::ClawHub(skill));
    }
    if !text.contains(['/', ':'])
        && let Some((plugin, marketplace)) = text.split_once('@')
    {
        let marketplace = Location::Folder(claude_code::marketplace(marketplace, environment)?);
        return whole(marketplace.with_plugin(Some(plugin.into())));
    }
    Ok(None)
}

fn parse_folder_or_remote(
    typed: &str,
    environment: &Environment,
    accepted: Accepted,
) -> Result<Readings> {
    if typed.trim().is_empty() {
        return Err(Error::invalid(
            "the source is empty",
            "name a folder or a git repository",
        ));
    }
    let is_url =
        typed.contains("://") || typed.starts_with("github:") || typed.starts_with("gitlab:");
    let is_folder = environment
        .absolute(Path::new(typed))
        .is_some_and(|path| path.is_dir());
    let may_be_remote =
        GitUrl::is_scp_like(typed) || (typed.contains('/') && !is_local_path(typed));
    if is_url || (may_be_remote && !is_folder) {
        return read_remote(typed.trim(), accepted);
    }

    let path = environment.typed_path(Path::new(typed))?;
    let is_bare_repository = ["HEAD", "objects", "refs"]
        .iter()
        .all(|part| path.join(part).exists());
    if is_bare_repository {
        let url = GitUrl::of_path(path.as_typed())?;
        return Ok(Location::Git {
            url,
            reference: None,
        }
        .into());
    }
    Ok(Location::Folder(path).into())
}
