//! Implements `skillstow bundle`.

use std::io;
use std::io::{BufReader, BufWriter, IsTerminal as _, Read};
use std::path::{Path, PathBuf};

use super::incoming::{MergeArgs, Profile};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::share::bundle::{BundleScope, export_bundle, export_bundle_to, read_bundle};
use crate::platform::conventions::PathText as _;
use crate::util::error::{Error, Result};
use crate::util::notice::pluralize;

const BUFFER_SIZE: usize = 256 << 10;

/// Move a catalog, or what a lock needs, in one file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow bundle export skills.tar
  skillstow bundle import skills.tar --trust SHA256:… --sync
  skillstow bundle export - --project | ssh build skillstow bundle import - --yes")]
pub(in crate::cli) struct BundleArgs {
    #[command(subcommand)]
    command: BundleCommand,
}

#[derive(clap::Subcommand)]
enum BundleCommand {
    /// Write the whole history, or a part of it
    Export(ExportArgs),
    /// Check a bundle, and merge it into the catalog
    Import {
        /// The bundle, or - for standard input
        file: PathBuf,
        #[command(flatten)]
        merge: MergeArgs,
    },
}

#[derive(clap::Args)]
struct ExportArgs {
    /// The bundle, or - for standard output
    file: PathBuf,
    /// Only the content of this revision
    #[arg(long, value_name = "REV", group = "scope")]
    revision: Option<String>,
    /// Only what came after this revision
    #[arg(long, value_name = "REV", group = "scope")]
    since: Option<String>,
    /// Only the trees that the nearest project's lock pins
    #[arg(long, group = "scope")]
    project: bool,
    /// Replace a file that is not a bundle, or that holds what this home lacks
    #[arg(long)]
    force: bool,
}

impl BundleArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        match self.command {
            BundleCommand::Export(args) => args.run(context),
            BundleCommand::Import { file, merge } => {
                let home = context.home_to_change()?;
                let mut input = open(&file)?;
                let incoming = read_bundle(&home, &mut input)?;
                merge.run(context, &home, &incoming, Profile::Keep)
            }
        }
    }
}

/// Opens a bundle for reading. The name `-` stands for standard input.
pub(super) fn open(file: &Path) -> Result<impl Read> {
    let input: Box<dyn Read> = if file == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(fs_err::File::open(file)?)
    };
    Ok(BufReader::with_capacity(BUFFER_SIZE, input))
}

impl ExportArgs {
    fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let home = context.home()?;
        let scope = if let Some(revision) = self.revision {
            BundleScope::Revision(revision)
        } else if let Some(revision) = self.since {
            BundleScope::Since(revision)
        } else if self.project {
            BundleScope::Project
        } else {
            BundleScope::History
        };
        if self.file == Path::new("-") && !context.global.dry_run {
            if ui.json || io::stdout().is_terminal() {
                return Err(Error::invalid(
                    "a bundle cannot share standard output with JSON or a terminal",
                    "name a file, or pipe it",
                ));
            }
            let mut output = BufWriter::with_capacity(BUFFER_SIZE, io::stdout());
            let info = export_bundle(&home, &scope, &mut output)?;
            drop(output);
            ui.warnings(&info.warnings);
            return Ok(Exit::Done);
        }
        let info = export_bundle_to(&home, &scope, &self.file, self.force)?;
        ui.warnings(&info.warnings);
        ui.print_json(&info)?;
        if !ui.quiet {
            let verb = if context.global.dry_run {
                "Would write"
            } else {
                "Wrote"
            };
            ui.out(format!(
                "{verb} {} ({}) to {}",
                pluralize(info.objects, "object"),
                indicatif::HumanBytes(info.bytes),
                self.file.with_slashes()
            ));
        }
        Ok(Exit::Done)
    }
}
