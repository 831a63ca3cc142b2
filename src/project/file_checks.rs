//! Checks that run on a project file before its keys are read, and give better errors than
//! "unknown key" would.

use toml_edit::{DocumentMut, Item, Table};

use super::paths::FILE;
use crate::util::error::{Error, ErrorKind, Result};

/// Refuses keys with which a checkout would change what is shared or private.
pub(super) fn check_forbidden_keys(root: &Table) -> Result<()> {
    for (key, _) in root.iter() {
        check_key(key)?;
    }
    let Some(targets) = root.get("targets").and_then(Item::as_table_like) else {
        return Ok(());
    };
    for target in targets
        .iter()
        .filter_map(|(_, target)| target.as_table_like())
    {
        for (key, item) in target.iter() {
            let picks_sets = key == "sets" && item.is_array();
            if !picks_sets {
                check_key(key)?;
            }
        }
    }
    Ok(())
}

fn check_key(key: &str) -> Result<()> {
    let (kind, what, instead) = match key {
        "set" | "sets" | "exclude" | "rules" | "category" | "categories" | "roles"
        | "assignments" => (
            ErrorKind::ProjectMembership,
            "override shared membership",
            "pick approved sets for a target with `sets = [\"NAME\"]`, or change them with \
             `skillstow set edit`",
        ),
        "source" | "sources" => (
            ErrorKind::ProjectSource,
            "add sources",
            "declare each skill under `[skills]`, or use `skillstow add SOURCE --project`",
        ),
        "policy" | "limits" => (
            ErrorKind::ProjectPolicy,
            "change policy",
            "set `allowed-sources`, `licenses` or `minimum-age` at the top, or change the catalog's with `skillstow policy set`",
        ),
        "profile" | "profiles" => (
            ErrorKind::ProjectProfile,
            "choose a profile",
            "run `skillstow profile use NAME`",
        ),
        _ => return Ok(()),
    };
    Err(Error::new(
        kind,
        format!("`{FILE}` has `{key}`, and a project cannot {what}"),
        format!("delete that key, and {instead}"),
    ))
}

/// Checks `requires-skillstow`. This comes first, since a later version may have added other keys.
pub(super) fn check_version(document: &DocumentMut) -> Result<()> {
    let Some(text) = document.get("requires-skillstow").and_then(Item::as_str) else {
        return Ok(());
    };
    let required = semver::VersionReq::parse(text).map_err(|error| {
        Error::invalid(
            format!("`requires-skillstow` in `{FILE}` is not valid: {error}"),
            "write it as in Cargo, such as `>=0.1, <2`",
        )
        .with_source(error)
    })?;
    let version = env!("CARGO_PKG_VERSION");
    if semver::Version::parse(version).is_ok_and(|version| required.matches(&version)) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::UnknownVersion,
        format!("this project needs skillstow `{text}`, and this is {version}"),
        "install a version that matches",
    ))
}
