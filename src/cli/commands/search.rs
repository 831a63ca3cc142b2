//! Implements `skillstow search`.

use std::ffi::OsString;

use super::filter_flags::{FilterArgs, with_aliases};
use crate::catalog::RoleName;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, Line, shorten};
use crate::cli::ui::Ui;
use crate::cli::view;
use crate::ops::inspect::search::{Hit, Scoring, SearchOptions, search_everywhere};
use crate::skill::secrets::redact;
use crate::util::error::Result;

/// Search your own skills, and the project's
#[derive(clap::Args)]
#[command(
    mut_arg("compatible", with_aliases),
    after_help = "Examples:
  skillstow search merge two pdf files
  skillstow search \"flaky test\" --category code --limit 3 --explain"
)]
pub(in crate::cli) struct SearchArgs {
    /// Plain words; none of it is syntax
    #[arg(required = true, value_name = "QUERY")]
    words: Vec<OsString>,
    /// List at most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = 10)]
    limit: usize,
    /// Show what each score is made of
    #[arg(long)]
    explain: bool,
    /// Assigned to this role
    #[arg(long, value_name = "NAME")]
    role: Option<RoleName>,
    #[command(flatten)]
    filter: FilterArgs,
}

impl SearchArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let mut options = SearchOptions {
            filter: self.filter.into_filter(),
            limit: self.limit,
            ..SearchOptions::default()
        };
        options.audience.role = self.role;
        let query = self.words.join(" ".as_ref());
        let ui = context.ui;
        let home = context.home()?;
        let found = search_everywhere(&home, &query.to_string_lossy(), &options)?;
        ui.print_json(&found)?;
        ui.warnings(&found.warnings);
        show(ui, &found.hits, self.explain);
        if !found.candidates.is_empty() {
            ui.out_styled(DIM, "Waiting for review");
            show(ui, &found.candidates, self.explain);
        } else if found.hits.is_empty() && options.limit > 0 {
            let find = ui.suggest(&[
                "find",
                redact(&query.to_string_lossy()).trim_start_matches('-'),
            ]);
            ui.hint(format_args!(
                "none of your skills matches; `{find}` searches the public directories"
            ));
        }
        Ok(Exit::Done)
    }
}

fn show(ui: &Ui, hits: &[Hit], explains: bool) {
    let width = hits
        .iter()
        .map(|hit| hit.id.as_str().len())
        .max()
        .unwrap_or(0);
    let room = if ui.verbose {
        usize::MAX
    } else {
        ui.width().min(160).saturating_sub(width + 10)
    };
    for hit in hits {
        let line = Line::new()
            .styled(DIM, format_args!("{:6.2}  ", hit.score))
            .styled(BOLD, format_args!("{:width$}  ", hit.id))
            .text(shorten(&hit.description, room));
        ui.out(line);
        if explains {
            explain(ui, &hit.explanation);
        }
    }
}

/// Prints what a hit's score is made of.
fn explain(ui: &Ui, scoring: &Scoring) {
    let row = |label: &str, value: String| {
        ui.out(
            Line::new()
                .styled(DIM, format_args!("        {label:12}"))
                .text(value),
        );
    };
    let (in_head, in_body): (Vec<_>, Vec<_>) = scoring.words.iter().partition(|word| word.in_head);
    for (label, words) in [("in its head", in_head), ("in its body", in_body)] {
        if !words.is_empty() {
            let scores = words
                .iter()
                .map(|word| format!("{} {:.2}", word.word, word.score));
            row(label, view::joined(scores));
        }
    }
    if scoring.phrases > 0.0 {
        row("phrases", format!("{:.2}", scoring.phrases));
    }
    if let Some(similarity) = scoring.similarity {
        row("similarity", format!("{similarity:.2}"));
    }
    if let Some(relevance) = scoring.relevance {
        row("relevance", format!("{relevance:.2}"));
    }
    let verdict = if scoring.fits {
        "near enough to serve"
    } else {
        "too far to serve"
    };
    row(
        "confidence",
        format!("{:.2}, {verdict}", scoring.confidence),
    );
}
