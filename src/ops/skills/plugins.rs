//! Has Claude Code install the plugins that the catalog follows. Consent to that is given on each
//! machine, and is never taken from the catalog.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use crate::catalog::{Permission, Settings};
use crate::home::Home;
use crate::source::plugin::claude_code::{Installable, installable, installed_plugins, is_removed};
use crate::util::code::Code;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::notice::{Need, Warning};

/// The plugins that `source install` is to install.
#[derive(Default)]
pub(crate) struct WantedPlugins {
    /// Their present ids. Claude Code installs no plugin by a former one.
    pub(crate) ids: Vec<String>,
    pub(crate) warnings: Vec<Warning>,
}

/// Returns the plugins `named`, or without any those that the catalog follows and this machine lacks.
pub(crate) fn wanted_plugins(home: &Home, named: Vec<String>) -> Result<WantedPlugins> {
    let mut wanted = WantedPlugins::default();
    let mut ids = named;
    if ids.is_empty() {
        for id in missing_plugins(home)? {
            if is_removed(&id, &home.environment) {
                let message = format!("`{id}` was not installed: its marketplace has removed it");
                wanted.warnings.push(Warning::new(Code::Skipped, message));
            } else {
                ids.push(id);
            }
        }
    }
    for id in ids {
        // `install_plugin` reports why a plugin cannot be installed.
        let id = match installable(&id, &home.environment) {
            Ok(Installable::As(present_id)) => present_id,
            Ok(Installable::ByCommand) | Err(_) => id,
        };
        if !wanted.ids.contains(&id) {
            wanted.ids.push(id);
        }
    }
    Ok(wanted)
}

/// Returns the plugins that the catalog's skills come from, and that are not installed here.
fn missing_plugins(home: &Home) -> Result<BTreeSet<String>> {
    let catalog = home.current()?.catalog;
    let mut ids = BTreeSet::new();
    for (name, record) in catalog.sources()? {
        if record.kind != "claude-plugins" {
            continue;
        }
        for skill in catalog.skills()? {
            // The first name of a skill's path is the id of its plugin.
            if let Some(origin) = skill.latest_origins().get(&name)
                && let Some(plugin) = origin.path.names().next()
            {
                ids.insert(plugin.to_string());
            }
        }
    }
    if ids.is_empty() {
        return Ok(ids);
    }
    for plugin in installed_plugins(&home.environment)?.unwrap_or_default() {
        if plugin.folder.exists() {
            ids.retain(|id| !plugin.ids.contains(id));
        }
    }
    Ok(ids)
}

/// Returns whether a person must agree to each installation. Fails if the settings forbid
/// installing at all.
pub(crate) fn asks_before_installing(home: &Home) -> Result<bool> {
    match Settings::load(home.store.layout())?.install_plugins {
        Some(Permission::Never) => {
            let need = Need::manual(
                Code::Consent,
                "no plugin is installed, since `install-plugins` is `never` in the home's \
                 `settings.toml`",
            );
            Err(Error::refused(need, "change that setting"))
        }
        consent => Ok(consent != Some(Permission::Always)),
    }
}

/// Runs `claude plugin install` for `PLUGIN@MARKETPLACE`. `is_agreed` says that a person has agreed
/// to it.
pub(crate) fn install_plugin(home: &Home, id: &str, is_agreed: bool) -> Result<()> {
    if id.starts_with('-') || matches!(installable(id, &home.environment)?, Installable::ByCommand)
    {
        return Err(Error::invalid(
            format!("the plugin `{id}` comes from running a command, which skillstow never does"),
            "install it in Claude Code, if you trust that command",
        ));
    }
    if asks_before_installing(home)? && !is_agreed {
        let message = format!(
            "`{id}` was not installed: a plugin can run code, and `--yes` does not agree to that"
        );
        return Err(Error::refused(
            Need::rerun(Code::Consent, message, &["--allow-install"]),
            "ask a person",
        ));
    }
    let unavailable = |why: String, hint| {
        Error::new(
            ErrorKind::SourceUnavailable,
            format!("cannot install `{id}`: {why}"),
            hint,
        )
    };
    if home.options.offline || home.options.dry_run {
        return Err(unavailable(
            "it would contact other machines".into(),
            "run the command without `--offline`",
        ));
    }
    let program = home
        .environment
        .find_program("claude")
        .ok_or_else(|| unavailable("`claude` is not on `PATH`".into(), "install Claude Code"))?;
    let output = Command::new(program)
        .args(["plugin", "install", id])
        .stdin(Stdio::null())
        .output()?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(unavailable(
            format!("{:.400}", stderr.trim()),
            "run `claude plugin install` yourself to see more",
        ));
    }
    Ok(())
}
