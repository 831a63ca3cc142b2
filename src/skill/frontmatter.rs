//! Reading the YAML at the top of a `SKILL.md`, as people really write it.

use std::ops::Range;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;

pub(crate) use super::lenient::key_span;
use super::{Finding, lenient};
use crate::object::TreePath;
use crate::util::document::odd_space;
use crate::util::encoding::Text;
use crate::util::name::is_slug;

const MAX_SIZE: usize = 256 << 10;
const MAX_DEPTH: usize = 32;
const MAX_DESCRIPTION: usize = 1024;
/// Comments and upload wrappers before the frontmatter are short.
const MAX_PREAMBLE_LINES: usize = 20;
/// Enough of a `SKILL.md` to hold frontmatter of the greatest size, even as UTF-16.
pub(crate) const MAX_MANIFEST_READ: u64 = 1 << 20;

/// Reads YAML within budgets that no honest frontmatter comes near.
pub(crate) fn read_yaml<T: DeserializeOwned>(yaml: &str) -> Result<T, Box<serde_saphyr::Error>> {
    let mut options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: 100_000,
            max_aliases: 1000,
            max_total_scalar_bytes: 4 * MAX_SIZE,
        },
    };
    options.alias_limits.max_total_replayed_events = 100_000;
    serde_saphyr::from_str_with_options(yaml, options).map_err(Box::new)
}

/// What could be read. Reading never fails; [`Frontmatter::findings`] tells what was wrong.
#[derive(Debug, Default)]
pub(crate) struct Frontmatter {
    pub(crate) name: Option<String>,
    pub(crate) description: Option<String>,
    /// The YAML's place in the text.
    pub(crate) span: Option<Range<usize>>,
    name_line: Option<usize>,
    description_line: Option<usize>,
    /// Their file is not yet known.
    faults: Vec<Finding>,
}

#[derive(Default, Deserialize)]
struct Fields {
    name: Option<String>,
    description: Option<String>,
}

impl Frontmatter {
    pub(crate) fn parse(Text { text, oddity }: &Text<'_>) -> Self {
        let mut this = Self::default();
        if let Some(oddity) = oddity {
            this.warn(
                "encoding",
                1,
                format!("the file {oddity}, which some agents cannot read; save it as plain UTF-8"),
            );
        }
        let Some(span) = this.locate(text) else {
            this.warn(
                "no-frontmatter",
                1,
                "there is no frontmatter, so agents may not list this skill",
            );
            return this;
        };
        let yaml = &text[span.clone()];
        let line_at = |offset: usize| 1 + text[..span.start + offset].matches('\n').count();
        let fields = this.read_fields(yaml, line_at(0));
        for key in ["name", "description"] {
            if let Some(span) =
                key_span(yaml, key).filter(|span| !yaml[span.start..].starts_with(key))
            {
                this.warn(
                    "unknown-key",
                    line_at(span.start),
                    format!("agents look for `{key}` in lower case"),
                );
            }
        }
        let tidy = |value: Option<String>| {
            value.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
        };
        this.name = tidy(fields.name.or_else(|| lenient::value(yaml, "name")));
        this.description = tidy(fields.description.or_else(|| lenient::value(yaml, "description")));
        this.name_line = key_span(yaml, "name").map(|key| line_at(key.start));
        this.description_line = key_span(yaml, "description").map(|key| line_at(key.start));
        this.span = Some(span);
        this
    }

    fn locate(&mut self, text: &str) -> Option<Range<usize>> {
        let is_fence = |line: &str| line.trim_end() == "---";
        let mut lines = lenient::lines(text);
        let (index, (offset, opening)) = lines
            .by_ref()
            .take(MAX_PREAMBLE_LINES)
            .enumerate()
            .find(|(_, (_, line))| is_fence(line))?;
        let start = offset + opening.len();
        let closing = lines.find(|(_, line)| is_fence(line)).map(|(end, _)| end);
        let paragraph_end = || {
            let blank = lenient::lines(&text[start..]).find(|(_, line)| line.trim().is_empty());
            blank.map_or(text.len(), |(end, _)| start + end)
        };
        let span = start..closing.unwrap_or_else(paragraph_end);
        if index > 0 {
            // Otherwise this is a Markdown rule, not a fence.
            ["name", "description"].iter().find_map(|key| key_span(&text[span.clone()], key))?;
            self.warn(
                "late-frontmatter",
                index + 1,
                "the frontmatter does not start on line 1, so some agents will not see it",
            );
        }
        if closing.is_none() {
            self.warn("unclosed-frontmatter", index + 1, "the frontmatter has no closing `---`");
        }
        Some(span)
    }

    fn read_fields(&mut self, yaml: &str, first_line: usize) -> Fields {
        if yaml.len() > MAX_SIZE {
            self.refuse(first_line, "is over the limit `frontmatter-size` of 256 KiB");
            return Fields::default();
        }
        let error = match read_yaml::<Option<Fields>>(yaml) {
            Ok(fields) => return fields.unwrap_or_default(),
            Err(error) => error,
        };
        let line = first_line
            + error.location().map_or(0, |place| (place.line() as usize).saturating_sub(1));
        match error.original_error() {
            serde_saphyr::Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
                self.refuse(line, "is over the limit `frontmatter-depth` of 32 levels");
            }
            cause => {
                // The parser counts lines from the fence, which would mislead.
                let cause = cause.to_string();
                let cause = cause.split(" at line ").next().unwrap_or_default();
                let cause = odd_space(yaml).unwrap_or(cause);
                self.warn(
                    "invalid-yaml",
                    line,
                    format!("the frontmatter is not valid YAML ({cause}), and was read key by key"),
                );
            }
        }
        Fields::default()
    }

    fn warn(&mut self, rule: &'static str, line: usize, message: impl Into<String>) {
        self.faults.push(Finding::warning(rule, &TreePath::default(), message).on_line(line));
    }

    fn refuse(&mut self, line: usize, how: &str) {
        let finding =
            Finding::error("over-limit", &TreePath::default(), format!("the frontmatter {how}"));
        self.faults.push(finding.on_line(line));
    }

    /// What is wrong with the frontmatter of `file`, in a folder named `folder`.
    pub(crate) fn findings(&self, file: &TreePath, folder: &str) -> Vec<Finding> {
        let mut findings: Vec<_> = self
            .faults
            .iter()
            .map(|fault| Finding { file: file.clone(), ..fault.clone() })
            .collect();
        if self.span.is_none() {
            return findings;
        }
        let mut warn = |rule, line: Option<usize>, message: String| {
            findings.push(Finding::warning(rule, file, message).on_line(line.unwrap_or(1)));
        };
        match &self.name {
            None => {
                warn("no-name", None, "there is no `name`, so the folder's name is used".into())
            }
            Some(name) if !is_slug(name) => warn(
                "invalid-name",
                self.name_line,
                format!(
                    "`{name:.80}` is not a valid name (lowercase letters, digits, hyphens), so the id comes from the folder"
                ),
            ),
            Some(name) if name != folder => warn(
                "name-mismatch",
                self.name_line,
                format!("the skill is deployed under its name `{name}`, not as `{folder}`"),
            ),
            Some(_) => {}
        }
        match self.description.as_ref().map(|description| description.chars().count()) {
            None => warn(
                "no-description",
                None,
                "there is no `description`, so agents may skip this skill".into(),
            ),
            Some(length) if length > MAX_DESCRIPTION => warn(
                "long-description",
                self.description_line,
                format!(
                    "the description has {length} characters, and agents may cut it at {MAX_DESCRIPTION}"
                ),
            ),
            Some(_) => {}
        }
        findings
    }
}
