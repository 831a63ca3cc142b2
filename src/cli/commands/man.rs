use std::io;
use std::path::{Path, PathBuf};

use clap_mangen::Man;

use crate::cli::ui::tilde;
use crate::cli::{Context, Exit, help, json};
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
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (folder, is_real) = (tilde(&self.folder), !context.global.dry_run);
        if is_real {
            fs_err::create_dir_all(&self.folder)
                .and_then(|()| write_pages(&help::all_commands(), &self.folder))
                .map_err(|error| {
                    Error::new(
                        ErrorKind::Io,
                        format!("cannot write the pages in `{folder}`: {error}"),
                        "name a folder that you may write in",
                    )
                })?;
        }
        context.ui.print_json(&json::Written { path: &self.folder, applied: is_real })?;
        context.ui.out(format!(
            "{} the pages in {folder}",
            if is_real { "Wrote" } else { "Would write" }
        ));
        Ok(Exit::Done)
    }
}

fn write_pages(command: &clap::Command, folder: &Path) -> io::Result<()> {
    let mut shown = command.get_subcommands().filter(|child| !child.is_hide_set());
    shown.try_for_each(|child| write_pages(child, folder))?;
    let man = Man::new(command.clone()).source(concat!("skillstow ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render(&mut page)?;
    // The generator has one name for whatever follows the options.
    let page = String::from_utf8_lossy(&page)
        .replace(".SH EXTRA\nExamples:\n", "Examples:\n")
        .replace(".SH EXTRA\n", ".SH NOTES\n.nf\n")
        .replace("\nExamples:\n", "\n.SH EXAMPLES\n.nf\n");
    fs_err::write(folder.join(man.get_filename()), page)
}
