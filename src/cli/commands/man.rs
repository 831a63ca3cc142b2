//! Implements `skillstow man`.

use std::io;
use std::path::{Path, PathBuf};

use clap_mangen::Man;

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::cli::ui::tilde;
use crate::util::error::{Error, ErrorKind, Result};

/// Write a manual page for each command
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow man ~/.local/share/man/man1")]
pub(in crate::cli) struct ManArgs {
    /// Pages of the same names there are replaced
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl ManArgs {
    /// Writes the pages for `root`, which describes all commands.
    pub(super) fn run(self, context: &Context<'_>, root: &clap::Command) -> Result<Exit> {
        let folder = tilde(&self.folder);
        let dry_run = context.global.dry_run;
        if !dry_run {
            let written =
                fs_err::create_dir_all(&self.folder).and_then(|()| write_pages(root, &self.folder));
            if let Err(error) = written {
                return Err(Error::new(
                    ErrorKind::Io,
                    format!("cannot write the pages in `{folder}`: {error}"),
                    "name a folder that you may write in",
                ));
            }
        }
        context.ui.print_json(&json::Written {
            path: &self.folder,
            applied: !dry_run,
        })?;
        let verb = if dry_run { "Would write" } else { "Wrote" };
        context.ui.out(format!("{verb} the pages in {folder}"));
        Ok(Exit::Done)
    }
}

fn write_pages(command: &clap::Command, folder: &Path) -> io::Result<()> {
    for child in command
        .get_subcommands()
        .filter(|child| !child.is_hide_set())
    {
        write_pages(child, folder)?;
    }
    let man = Man::new(command.clone()).source(concat!("skillstow ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render(&mut page)?;
    // clap_mangen puts all that follows the options under EXTRA. Split that into NOTES and
    // EXAMPLES.
    let page = String::from_utf8_lossy(&page)
        .replace(".SH EXTRA\nExamples:\n", "Examples:\n")
        .replace(".SH EXTRA\n", ".SH NOTES\n.nf\n")
        .replace("\nExamples:\n", "\n.SH EXAMPLES\n.nf\n");
    fs_err::write(folder.join(man.get_filename()), page)
}
