//! The list of sources that a corpus is built from.

use std::path::Path;

use crate::util::encoding::Text;
use crate::util::error::{Error, Result};
use crate::util::ratio::Ratio;

pub(crate) struct Listed {
    /// As `add` takes it.
    pub(crate) source: String,
    pub(crate) prior: Option<Ratio>,
}

/// One source a line. Its paths are from the list's own folder.
pub(crate) fn read(path: &Path) -> Result<Vec<Listed>> {
    let bytes = fs_err::read(path)?;
    let text = Text::decode(&bytes)
        .text
        .replace('\u{a0}', " ")
        .replace("\r\n", "\n");
    let mut all = Vec::new();
    for (line, number) in text.split(['\n', '\r']).zip(1..) {
        // A `#` within a word names a git ref.
        let comment = line.match_indices('#').map(|(at, _)| at).find(|at| {
            line[..*at]
                .chars()
                .next_back()
                .is_none_or(char::is_whitespace)
        });
        let line = line[..comment.unwrap_or(line.len())].trim();
        if line.is_empty() {
            continue;
        }
        let mut listed = parse(line).map_err(|error| {
            Error::invalid(
                format!("line {number} of `{}`: {error}", path.display()),
                error.hint(),
            )
        })?;
        let beside = path.with_file_name(&listed.source);
        if listed.source.starts_with('.') || beside.exists() {
            listed.source = beside.display().to_string();
        }
        all.push(listed);
    }
    if all.is_empty() {
        return Err(Error::invalid(
            format!("`{}` lists no source", path.display()),
            "write one on each line",
        ));
    }
    Ok(all)
}

/// `SOURCE`, or `SOURCE prior=0.9`.
pub(crate) fn parse(line: &str) -> Result<Listed> {
    let last = line.rsplit_once('=').and_then(|(start, number)| {
        let (source, key) = start.trim_end().rsplit_once(char::is_whitespace)?;
        key.eq_ignore_ascii_case("prior")
            .then(|| (source, number.trim().to_owned()))
    });
    let (source, prior) = last.map_or((line, None), |(source, number)| (source, Some(number)));
    let read = |number: String| {
        let prior = number
            .replace(',', ".")
            .parse::<f64>()
            .ok()
            .filter(|prior| (0.0..=1.0).contains(prior));
        prior.map(Ratio::from).ok_or_else(|| {
            Error::invalid(
                format!("`{number}` is no prior"),
                "give a number from 0 to 1, as in `prior=0.9`",
            )
        })
    };
    Ok(Listed {
        source: source.trim().trim_matches(['"', '\'']).into(),
        prior: prior.map(read).transpose()?,
    })
}
