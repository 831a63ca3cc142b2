use std::ffi::OsString;

use super::narrowing::FilterArgs;
use crate::catalog::RoleName;
use crate::cli::line::{BOLD, DIM, Line, shorten};
use crate::cli::ui::Ui;
use crate::cli::{Context, Exit, view};
use crate::ops::inspect::search::{Scoring, SearchOptions, search_skills};
use crate::util::error::Result;

/// Rank the accepted skills for a request
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow search merge two pdf files
  skillstow search \"flaky test\" --category code --limit 3 --explain")]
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
        let mut options = SearchOptions::default();
        (options.filter, options.limit, options.audience.role) =
            (self.filter.into_filter(), self.limit, self.role);
        let query = self.words.join(" ".as_ref());
        let (ui, found) =
            (context.ui, search_skills(&context.home()?, &query.to_string_lossy(), &options)?);
        ui.print_json(&found)?;
        found.warnings.iter().for_each(|warning| ui.warn(&warning.message));
        let width = found.hits.iter().map(|hit| hit.id.as_str().len()).max().unwrap_or(0);
        let room =
            if ui.verbose { usize::MAX } else { ui.width().min(160).saturating_sub(width + 10) };
        for hit in &found.hits {
            let line = Line::new().styled(DIM, format_args!("{:6.2}  ", hit.score));
            ui.out(
                line.styled(BOLD, format_args!("{:width$}  ", hit.id))
                    .text(shorten(&hit.description, room)),
            );
            if self.explain {
                explain(ui, &hit.explanation);
            }
        }
        if found.hits.is_empty() && options.limit > 0 {
            ui.hint(format_args!(
                "no accepted skill matches; try other words, or see with `{}` whether any waits",
                ui.suggest(&["review"])
            ));
        }
        Ok(Exit::Done)
    }
}

fn explain(ui: &Ui, scoring: &Scoring) {
    let row = |label: &str, value: String| {
        ui.out(Line::new().styled(DIM, format_args!("        {label:12}")).text(value))
    };
    for (label, in_head) in [("in its head", true), ("in its body", false)] {
        let words = scoring.words.iter().filter(|word| word.in_head == in_head);
        let words = view::joined(words.map(|word| format!("{} {:.2}", word.word, word.score)));
        Some(words)
            .filter(|words| !words.is_empty())
            .into_iter()
            .for_each(|words| row(label, words));
    }
    let numbers = [
        ("phrases", Some(scoring.phrases).filter(|score| *score > 0.0)),
        ("similarity", scoring.similarity),
        ("relevance", scoring.relevance),
    ];
    numbers
        .into_iter()
        .filter_map(|(label, number)| Some((label, number?)))
        .for_each(|(label, number)| row(label, format!("{number:.2}")));
    let verdict = if scoring.fits { "near enough to serve" } else { "too far to serve" };
    row("confidence", format!("{:.2}, {verdict}", scoring.confidence));
}
