//! Defines the arguments that several commands share.

use std::time::Duration;

use clap::{Args, ValueEnum};

use crate::agent::Agent;
use crate::catalog::{Category, Predicate};
use crate::cli::context::Context;
use crate::curate::amend::Direction;
use crate::curate::selection::Selection;
use crate::plan::request::SyncOptions;
use crate::platform::conventions::{has_separator, is_local_path};
use crate::skill::SkillId;
use crate::util::merge3::Side;

#[derive(Args)]
#[group(required = true, multiple = false)]
pub(super) struct SkillsOrAll {
    /// The skills' ids
    #[arg(value_name = "SKILL")]
    skills: Vec<SkillId>,
    /// Every skill
    #[arg(long)]
    all: bool,
}

impl SkillsOrAll {
    pub(super) fn selection(self) -> Selection {
        if self.all {
            Selection::All
        } else {
            Selection::Named(self.skills)
        }
    }
}

#[derive(Args)]
pub(super) struct ThenSync {
    /// Change the agents' copies too. A terminal does so by default, unless --yes is given
    #[arg(long)]
    sync: bool,
    /// Leave the copies for a later `sync`
    #[arg(long, conflicts_with = "sync")]
    no_sync: bool,
    /// With --sync, replace edited and foreign copies, keeping them for `undo`
    #[arg(long, requires = "sync")]
    force: bool,
}

impl ThenSync {
    /// Whether the edits in copies are merged without `--keep-edits`. That is so if a person will see
    /// them, and the copies are to change without `--force`.
    pub(super) fn implies_keeping_edits(&self, context: &Context<'_>) -> bool {
        let keeps = context.may_ask() && !self.no_sync && !self.force;
        if keeps {
            context.ui.imply("--keep-edits");
        }
        keeps
    }

    /// Returns the options of the sync that is to follow, or `None` if none is.
    pub(super) fn options(&self, context: &Context<'_>) -> Option<SyncOptions> {
        if self.no_sync {
            return None;
        }
        if !self.sync {
            return context.implied_sync();
        }
        Some(SyncOptions {
            force: self.force,
            ..SyncOptions::default()
        })
    }
}

/// Splits the values of a flag such as `--to` that list several targets, as in `codex,cursor`.
pub(super) fn split_targets(typed: Vec<String>) -> Vec<String> {
    let begins_a_target = |piece: &str| Agent::find(piece).is_ok() || is_local_path(piece);
    let mut targets = Vec::new();
    for value in typed {
        let pieces: Vec<_> = value
            .split(',')
            .map(str::trim)
            .filter(|piece| !piece.is_empty())
            .collect();
        // A folder may have a comma in its name.
        let is_list = pieces.len() > 1 && pieces[1..].iter().all(|piece| begins_a_target(piece));
        if is_list || (!has_separator(&value) && !pieces.is_empty()) {
            targets.extend(pieces.into_iter().map(String::from));
        } else {
            targets.push(value);
        }
    }
    targets
}

#[derive(Args)]
pub(super) struct OrRemove {
    /// Take out what the other flags name
    #[arg(long)]
    pub(super) remove: bool,
}

impl OrRemove {
    pub(super) fn direction(&self) -> Direction {
        if self.remove {
            Direction::Remove
        } else {
            Direction::Add
        }
    }
}

#[derive(Args)]
pub(super) struct Rules {
    /// Take every skill in this category
    #[arg(long, value_name = "NAME")]
    category: Vec<Category>,
    /// Take every skill that matches, such as `category:code+!capability:shell`, `source:NAME` or
    /// `all`
    #[arg(long, value_name = "RULE")]
    rule: Vec<Predicate>,
}

impl Rules {
    pub(super) fn all(self) -> impl Iterator<Item = Predicate> {
        self.rule
            .into_iter()
            .chain(self.category.into_iter().map(Into::into))
    }
}

// The value of `--prefer`.
#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Prefer {
    Ours,
    Theirs,
}

impl From<Prefer> for Side {
    fn from(prefer: Prefer) -> Self {
        match prefer {
            Prefer::Ours => Self::Ours,
            Prefer::Theirs => Self::Theirs,
        }
    }
}

/// Parses a number of seconds, which may end in `s`.
pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    const YEAR: f64 = 3.2e7;
    match text.trim().trim_end_matches('s').parse() {
        Ok(seconds) if (0.001..YEAR).contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give a number of seconds above 0"),
    }
}

pub(super) fn parse_age(text: &str) -> Result<Duration, &'static str> {
    if let Ok(span) = text.parse::<jiff::Span>()
        && let Ok(signed) = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())
        && let Ok(age) = Duration::try_from(signed)
    {
        return Ok(age);
    }
    Err("write an age such as `90d`, `2w` or `12h`")
}
