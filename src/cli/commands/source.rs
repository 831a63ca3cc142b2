//! Implements `skillstow source`.

use super::flags::ThenSync;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, Line};
use crate::cli::ui::{Ui, tilde_if_path};
use crate::cli::{json, prompt};
use crate::home::Home;
use crate::intake::fetch::{FetchedSource, fetch_source_with};
use crate::intake::options::{FetchOptions, SourcePatterns};
use crate::ops::skills::plugins::{asks_before_installing, install_plugin, wanted_plugins};
use crate::ops::skills::sources::{
    SourceInfo, list_sources, plan_source_add, plan_source_pin, plan_source_remove,
    plan_source_role, plan_source_unpin,
};
use crate::skill::SkillRole;
use crate::trust::Fingerprint;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Remedy, pluralize};

/// List, add, pin and remove the places that skills come from
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow source list
  skillstow source add owner/repo --include 'pdf-*' --exclude '**/beta/**'
  skillstow source add catalog:git@example.com:team/pool.git --trust SHA256:…
  skillstow source pin owner/repo v2")]
pub(in crate::cli) struct SourceArgs {
    #[command(subcommand)]
    command: Option<SourceCommand>,
}

impl SourceArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let command = self.command.unwrap_or(SourceCommand::List);
        let home = match command {
            SourceCommand::List | SourceCommand::Install(_) => context.home()?,
            _ => context.home_to_change()?,
        };
        let plan = match command {
            SourceCommand::List => return list(context.ui, &home),
            SourceCommand::Install(args) => return install(context, &home, args),
            SourceCommand::Add(args) => {
                let source = args.fetch(context, &home, FetchOptions::default())?;
                if let Some(doubt) = &source.doubt {
                    context.ui.warn(doubt);
                }
                plan_source_add(&home, &source, args.patterns())
            }
            SourceCommand::Remove { source } => plan_source_remove(&home, &source),
            SourceCommand::Pin { source, revision } => {
                plan_source_pin(&home, &source, revision.as_deref())
            }
            SourceCommand::Role { source, role, then } => {
                plan_source_role(&home, &source, role, then.options(context))
            }
            SourceCommand::Unpin { source } => plan_source_unpin(&home, &source),
        };
        context.carry_out(&home, plan?)
    }
}

#[derive(clap::Subcommand)]
enum SourceCommand {
    /// List the sources
    List,
    /// Record a source or its patterns, and take no skill yet. `add NAME` then does
    Add(SourceSpec),
    /// Forget a source. Its skills stay
    #[command(after_help = "Examples:\n  skillstow source remove obra/superpowers")]
    Remove {
        /// Its name or address, as `source list` has it
        source: String,
    },
    /// Keep a source at one revision
    Pin {
        /// Its name or address, as `source list` has it
        source: String,
        /// A git ref, or a version on npm or ClawHub [default: where it was last seen]
        revision: Option<String>,
    },
    /// Follow a source again
    #[command(after_help = "Examples:\n  skillstow source unpin obra/superpowers")]
    Unpin {
        /// Its name or address, as `source list` has it
        source: String,
    },
    /// Give all of a source's skills one role, whatever they declare
    #[command(after_help = "Examples:\n  skillstow source role obra/superpowers meta --sync")]
    Role {
        /// Its name or address, as `source list` has it
        source: String,
        /// meta, operating or shared [default: each skill's own]
        role: Option<SkillRole>,
        #[command(flatten)]
        then: ThenSync,
    },
    /// Have Claude Code install plugins
    #[command(after_help = "Examples:
  skillstow source install pdf@anthropic-agent-skills --allow-install")]
    Install(InstallArgs),
}

#[derive(clap::Args)]
struct InstallArgs {
    /// The plugins [default: those that the catalog follows, and this machine lacks]
    #[arg(value_name = "PLUGIN@MARKETPLACE")]
    plugins: Vec<String>,
    /// Agree to that, which --yes does not
    #[arg(long)]
    allow_install: bool,
}

#[derive(clap::Args)]
pub(super) struct SourceSpec {
    /// A folder, an archive, a SKILL.md, owner/repo[/dir][#ref|#^1.2|#latest][@skill], a URL, npm:PACKAGE,
    /// clawhub:OWNER/SLUG, PLUGIN@MARKETPLACE, claude-plugins:, builtin:[NAME], catalog:REMOTE, or
    /// a known source's name. For `add`, also a skill that you have
    pub(super) source: String,
    /// Take this plugin of the marketplace there
    #[arg(long, value_name = "NAME")]
    plugin: Option<String>,
    /// Trust this signer for the catalog there. May repeat
    #[arg(long, value_name = "FINGERPRINT")]
    trust: Vec<Fingerprint>,
    /// Count only the ids and paths that match this glob. May repeat
    #[arg(long, value_name = "PATTERN")]
    include: Vec<String>,
    /// Leave out the ids and paths that match this glob. May repeat
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
}

impl SourceSpec {
    pub(super) fn has_flags(&self) -> bool {
        self.plugin.is_some()
            || !self.trust.is_empty()
            || self.patterns() != SourcePatterns::default()
    }

    pub(super) fn patterns(&self) -> SourcePatterns {
        SourcePatterns {
            include: self.include.iter().cloned().collect(),
            exclude: self.exclude.iter().cloned().collect(),
            ..SourcePatterns::default()
        }
    }

    /// Fetches the source. If it is a catalog with an unknown signer, a person at a terminal is
    /// asked whether to trust that signer.
    pub(super) fn fetch(
        &self,
        context: &Context<'_>,
        home: &Home,
        options: FetchOptions,
    ) -> Result<FetchedSource> {
        let mut options = FetchOptions {
            plugin: self.plugin.clone(),
            trust: self.trust.clone(),
            ..options
        };
        let fetched = fetch_source_with(home, &self.source, &options);
        if context.ui.interactive
            && let Err(error) = &fetched
            && let Some(need) = error.need()
            && need.code == Code::Trust
            && let Remedy::Rerun(flags) = &need.remedy
            && prompt::confirm(&format!("{}. Do you trust it?", need.message))?
        {
            // The remedy is `--trust FINGERPRINT`, once for each unknown signer.
            options
                .trust
                .extend(flags.iter().filter_map(|word| word.parse().ok()));
            return fetch_source_with(home, &self.source, &options);
        }
        fetched
    }
}

fn list(ui: &Ui, home: &Home) -> Result<Exit> {
    let sources = list_sources(home)?;
    ui.print_json(&json::Sources { sources: &sources })?;
    if sources.is_empty() {
        ui.hint(format_args!(
            "there is no source yet; run `{}`",
            ui.suggest(&["add", "SOURCE"])
        ));
    }
    for source in &sources {
        ui.out(describe(ui, source));
    }
    Ok(Exit::Done)
}

fn describe(ui: &Ui, source: &SourceInfo) -> Line {
    let mut facts = vec![source.kind.clone(), pluralize(source.skills.len(), "skill")];
    match source.pin.as_deref() {
        Some("*") => facts.push("pinned".into()),
        Some(pin) => facts.push(format!("pinned at {pin:.12}")),
        None => {}
    }
    facts.extend(
        source
            .patterns
            .include
            .iter()
            .map(|glob| format!("include {glob}")),
    );
    facts.extend(
        source
            .patterns
            .exclude
            .iter()
            .map(|glob| format!("exclude {glob}")),
    );
    if let Some(problem) = &source.problem {
        facts.push(problem.clone());
    }
    if ui.verbose {
        facts.insert(0, format!("named {}", source.name));
    }
    Line::new()
        .styled(BOLD, tilde_if_path(&source.short_name))
        .styled(DIM, format_args!(" ({})", facts.join(", ")))
}

fn install(context: &Context<'_>, home: &Home, args: InstallArgs) -> Result<Exit> {
    let ui = context.ui;
    let dry_run = context.global.dry_run;
    let wanted = wanted_plugins(home, args.plugins)?;
    ui.warnings(&wanted.warnings);
    let plugins = wanted.ids;
    for id in &plugins {
        let command = format!("claude plugin install {id}");
        if dry_run {
            ui.out(format!("Would run `{command}`"));
            continue;
        }
        let mut is_allowed = args.allow_install;
        if !is_allowed && ui.interactive && asks_before_installing(home)? {
            is_allowed = prompt::confirm(&format!("Run `{command}`?"))?;
        }
        install_plugin(home, id, is_allowed)?;
        ui.out(format!("Ran `{command}`"));
    }
    if plugins.is_empty() {
        ui.out("Nothing to do");
    }
    let applied = !dry_run && !plugins.is_empty();
    ui.print_json(&json::Installed {
        plugins: &plugins,
        applied,
    })?;
    Ok(Exit::Done)
}
