//! Has Claude Code install the plugins that the catalog follows. Consent to that is given on each
//! machine, and is never taken from the catalog.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use crate::catalog::{Permission, Settings};
use crate::home::Home;
use crate::source::installed;
use crate::util::code::Code;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::notice::Need;

/// Returns the plugins that the catalog's skills come from, and that are not installed here.
pub(crate) fn missing_plugins(home: &Home) -> Result<BTreeSet<String>> {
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
    let present = installed::folders(&home.environment)?.unwrap_or_default();
    ids.retain(|id| !present.get(id).is_some_and(|folder| folder.exists()));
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
    if id.starts_with('-') || installed::runs_command(id, &home.environment)? {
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
