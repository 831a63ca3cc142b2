//! Implements `skillstow record`.

use super::flags::{OrRemove, ThenSync};
use crate::catalog::{Capability, Category};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::curate::record::RecordEdit;
use crate::curate::selection::Selection;
use crate::ops::curation::records::plan_record_edit;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Change skills' labels, constraints, links and notes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow record edit pdf --capability extract-text --needs shell
  skillstow record edit release --requires changelog --sync
  skillstow record edit pdf --incompatible codex --remove")]
pub(in crate::cli) struct RecordArgs {
    #[command(subcommand)]
    command: RecordCommand,
}

#[derive(clap::Subcommand)]
enum RecordCommand {
    /// Add to records, or with --remove take out. The flags for lists may repeat
    #[command(override_usage = "skillstow record edit [OPTIONS] <SKILL>...")]
    Edit {
        /// The skills' ids
        #[arg(value_name = "SKILL", required = true)]
        skills: Vec<SkillId>,
        #[command(flatten)]
        fields: Fields,
        #[command(flatten)]
        or_remove: OrRemove,
        #[command(flatten)]
        then: ThenSync,
    },
}

#[derive(clap::Args)]
#[group(required = true)]
struct Fields {
    /// A category that it is in
    #[arg(long, alias = "domain", value_name = "NAME")]
    category: Vec<Category>,
    /// Something that it does
    #[arg(long, value_name = "NAME")]
    capability: Vec<Capability>,
    /// A capability that a target must offer
    #[arg(long, value_name = "NAME")]
    needs: Vec<Capability>,
    /// One of the only agents that it works with
    #[arg(long, value_name = "AGENT")]
    supports: Vec<String>,
    /// An agent that it does not work with
    #[arg(long, value_name = "AGENT")]
    incompatible: Vec<String>,
    /// Keep rules from choosing it. The rest of its lifecycle follows from `accept`, `reject` and
    /// the like
    #[arg(long, alias = "deprecate")]
    deprecated: bool,
    /// A skill that comes along wherever it goes
    #[arg(long, value_name = "SKILL")]
    requires: Vec<SkillId>,
    /// A skill that may not be in the same target
    #[arg(long, value_name = "SKILL")]
    conflicts_with: Vec<SkillId>,
    /// A skill that it goes well with
    #[arg(long, value_name = "SKILL")]
    complements: Vec<SkillId>,
    /// A skill that does part of the same job
    #[arg(long, value_name = "SKILL")]
    overlaps: Vec<SkillId>,
    /// A skill that it is meant to replace
    #[arg(long, value_name = "SKILL")]
    supersedes: Vec<SkillId>,
    /// A skill that it was made from
    #[arg(long, value_name = "SKILL")]
    derives_from: Vec<SkillId>,
    /// A reference to a review or a result
    #[arg(long, value_name = "TEXT")]
    evidence: Vec<String>,
    /// An evaluation suite that applies to it
    #[arg(long, value_name = "NAME")]
    suite: Vec<String>,
    /// Its notes. An empty text clears them
    #[arg(long, alias = "note", value_name = "TEXT")]
    notes: Option<String>,
    /// Who is to be credited. An empty text clears it
    #[arg(long, value_name = "TEXT")]
    attribution: Option<String>,
}

impl RecordArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let RecordCommand::Edit {
            skills,
            fields,
            or_remove,
            then,
        } = self.command;
        let mut edit = RecordEdit {
            direction: or_remove.direction(),
            ..RecordEdit::default()
        };
        let curation = &mut edit.curation;
        let relations = &mut edit.relations;
        curation.categories.extend(fields.category);
        curation.capabilities.extend(fields.capability);
        curation.needs.extend(fields.needs);
        curation.supports.extend(fields.supports);
        curation.incompatible.extend(fields.incompatible);
        curation.evidence.extend(fields.evidence);
        curation.suites.extend(fields.suite);
        curation.deprecated = fields.deprecated;
        curation.notes = fields.notes;
        curation.attribution = fields.attribution;
        relations.requires.extend(fields.requires);
        relations.conflicts_with.extend(fields.conflicts_with);
        relations.complements.extend(fields.complements);
        relations.overlaps.extend(fields.overlaps);
        relations.supersedes.extend(fields.supersedes);
        relations.derives_from.extend(fields.derives_from);
        let home = context.home_to_change()?;
        let plan = plan_record_edit(&home, Selection::Named(skills), edit, then.options(context))?;
        context.carry_out(&home, plan)
    }
}
