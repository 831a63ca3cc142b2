//! Decides by what name an agent is to start skillstow, so that it still starts next month.

use std::path::{Path, PathBuf};

use crate::platform::conventions::PathText as _;
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};

/// The program's name on `PATH`.
pub(super) const PROGRAM_NAME: &str = "skillstow";

/// A tool that fetches a package into a cache and runs it from there, without installing it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum PackageRunner {
    Uvx,
    Pipx,
    /// `npx`, or its counterpart in pnpm, Yarn or Bun.
    Npx,
}

impl PackageRunner {
    /// Recognises a runner's cache by the folders that the runner makes in it. The cache itself may
    /// be anywhere.
    fn that_cached(program: &Path) -> Option<Self> {
        let mut parent = String::new();
        for name in program {
            let name = name.to_string_lossy().to_lowercase();
            let is_uv_bucket = name.split_once("-v").is_some_and(|(bucket, version)| {
                ["archive", "builds", "environments"].contains(&bucket)
                    && version.parse::<u8>().is_ok()
            });
            if is_uv_bucket {
                return Some(Self::Uvx);
            }
            if (parent == "pipx" && is_cache_name(&name))
                || (is_cache_name(&parent) && name == "pipx")
            {
                return Some(Self::Pipx);
            }
            if name == "_npx"
                || (name == "dlx" && parent.starts_with("pnpm"))
                || (name.starts_with("dlx-") && parent.starts_with("xfs-"))
                || name.starts_with("bunx-")
            {
                return Some(Self::Npx);
            }
            parent = name;
        }
        None
    }

    fn install_command(self) -> &'static str {
        match self {
            Self::Uvx => "uv tool install skillstow",
            Self::Pipx => "pipx install skillstow",
            Self::Npx => "npm install --global skillstow",
        }
    }
}

fn is_cache_name(name: &str) -> bool {
    ["cache", ".cache", "caches"].contains(&name)
}

/// Returns `skillstow` if an agent will find that on `PATH`, and else the path of the `running`
/// program. Fails if that is in a package runner's cache, and none is installed.
pub(super) fn lasting_name(running: &Path, environment: &Environment) -> Result<String> {
    let installed = installed_program(environment);
    if let Some(runner) = PackageRunner::that_cached(running) {
        if installed.is_some() {
            return Ok(PROGRAM_NAME.into());
        }
        return Err(Error::invalid(
            "skillstow is running from a package runner's cache, where an agent would not find it \
             for long",
            format!(
                "install it with `{}`, and run this again",
                runner.install_command()
            ),
        ));
    }
    // pnpm installs each version in a folder of its own, which the next upgrade deletes.
    let moves_with_upgrades = running.iter().any(|name| name == ".pnpm");
    match installed {
        Some(_) if moves_with_upgrades => Ok(PROGRAM_NAME.into()),
        Some(installed) if fs_err::canonicalize(running).is_ok_and(|own| own == installed) => {
            Ok(PROGRAM_NAME.into())
        }
        _ => Ok(running.with_slashes()),
    }
}

/// Finds `skillstow` on `PATH`, past the folders that a package runner has put there for this run.
fn installed_program(environment: &Environment) -> Option<PathBuf> {
    for program in environment.find_programs(PROGRAM_NAME) {
        if let Ok(real) = fs_err::canonicalize(program)
            && PackageRunner::that_cached(&real).is_none()
        {
            return Some(real);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::PackageRunner::{self, Npx, Pipx, Uvx};

    #[test]
    fn caches_are_told_from_installations() {
        for (folder, runner) in [
            (".cache/uv/archive-v0/x1/bin", Some(Uvx)),
            ("tmp/.tmpA/environments-v2/a/b/bin", Some(Uvx)),
            (".cache/pipx/1f/bin", Some(Pipx)),
            ("Library/Caches/pipx/1f/bin", Some(Pipx)),
            ("AppData/Local/pipx/pipx/Cache/1f/Scripts", Some(Pipx)),
            (".npm/_npx/9a/node_modules/.bin", Some(Npx)),
            (".cache/pnpm/dlx/9a/19b/node_modules/.pnpm", Some(Npx)),
            ("tmp/xfs-1a/dlx-42/.yarn/unplugged", Some(Npx)),
            ("tmp/bunx-501-skillstow@latest/node_modules", Some(Npx)),
            (".local/share/uv/tools/skillstow/bin", None),
            (".local/share/pipx/venvs/skillstow/bin", None),
            ("usr/lib/node_modules/skillstow/bin", None),
            ("work/archive-viewer/dlx/target/release", None),
        ] {
            let program = format!("/home/user/{folder}/skillstow");
            assert_eq!(
                PackageRunner::that_cached(program.as_ref()),
                runner,
                "{folder}"
            );
        }
    }
}
