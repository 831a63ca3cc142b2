//! Reads the YAML at the top of a `SKILL.md`, including the faulty kinds that people really write.

use std::ops::Range;

use serde::Deserialize;
use serde_saphyr::budget::BudgetBreach;
use unicode_normalization::UnicodeNormalization as _;
use unicode_normalization::char::is_combining_mark;

use super::lenient::key_span;
use super::rules::RuleId;
use super::yaml::{MAX_SIZE, read_yaml};
use super::{Finding, lenient};
use crate::object::TreePath;
use crate::util::document::odd_space;
use crate::util::encoding::Text;
use crate::util::name::{MAX_LENGTH, is_slug};

const MAX_DESCRIPTION: usize = 1024;
/// How far down the opening fence may be. Comments and upload wrappers before it are short.
const MAX_PREAMBLE_LINES: usize = 20;
/// How many bytes of a `SKILL.md` hold frontmatter of the greatest size, even as UTF-16.
pub(crate) const MAX_MANIFEST_READ: u64 = 1 << 20;

/// The name and description of a skill, as far as they could be read. Parsing never fails:
/// [`Frontmatter::findings`] tells what was wrong.
#[derive(Debug, Default)]
pub(crate) struct Frontmatter {
    pub(crate) name: Option<String>,
    pub(crate) description: Option<String>,
    /// The range of the YAML in the text, without its fences. `None` if there is no frontmatter.
    pub(crate) span: Option<Range<usize>>,
    name_line: Option<usize>,
    description_line: Option<usize>,
    /// What parsing has found. [`Self::findings`] fills in the file.
    problems: Vec<Finding>,
}

#[derive(Default, Deserialize)]
struct NameAndDescription {
    name: Option<String>,
    description: Option<String>,
}

impl Frontmatter {
    pub(crate) fn parse(Text { text, oddity }: &Text<'_>) -> Self {
        let mut this = Self::default();
        if let Some(oddity) = oddity {
            this.warn(
                RuleId::Encoding,
                1,
                format!("the file {oddity}, which some agents cannot read; save it as plain UTF-8"),
            );
        }
        let Some(span) = this.locate(text) else {
            this.warn(
                RuleId::NoFrontmatter,
                1,
                "there is no frontmatter, so agents may not list this skill",
            );
            return this;
        };
        let yaml = &text[span.clone()];
        let line_at = |offset: usize| 1 + text[..span.start + offset].matches('\n').count();
        let fields = this.read_fields(yaml, line_at(0));
        for key in ["name", "description"] {
            if let Some(span) = key_span(yaml, key)
                && !yaml[span.start..].starts_with(key)
            {
                this.warn(
                    RuleId::UnknownKey,
                    line_at(span.start),
                    format!("agents look for `{key}` in lower case"),
                );
            }
        }
        let tidy = |value: Option<String>| {
            value
                .map(|text| text.trim().to_owned())
                .filter(|text| !text.is_empty())
        };
        this.name = tidy(fields.name.or_else(|| lenient::value(yaml, "name")));
        this.description = tidy(
            fields
                .description
                .or_else(|| lenient::value(yaml, "description")),
        );
        this.name_line = key_span(yaml, "name").map(|key| line_at(key.start));
        this.description_line = key_span(yaml, "description").map(|key| line_at(key.start));
        this.span = Some(span);
        this
    }

    /// Finds the range of the YAML in `text`, and warns of misplaced or missing fences.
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
            let yaml = &text[span.clone()];
            if key_span(yaml, "name").is_none() && key_span(yaml, "description").is_none() {
                // The dashes are a horizontal rule of Markdown, and no fence.
                return None;
            }
            self.warn(
                RuleId::LateFrontmatter,
                index + 1,
                "the frontmatter does not start on line 1, so some agents will not see it",
            );
        }
        if closing.is_none() {
            self.warn(
                RuleId::UnclosedFrontmatter,
                index + 1,
                "the frontmatter has no closing `---`",
            );
        }
        Some(span)
    }

    /// Parses `yaml` as a whole. If that fails, records why and returns empty fields.
    fn read_fields(&mut self, yaml: &str, first_line: usize) -> NameAndDescription {
        if yaml.len() > MAX_SIZE {
            self.report_over_limit(
                first_line,
                "is over the limit `frontmatter-size` of 256 KiB",
            );
            return NameAndDescription::default();
        }
        let error = match read_yaml::<Option<NameAndDescription>>(yaml) {
            Ok(fields) => return fields.unwrap_or_default(),
            Err(error) => error,
        };
        let line = first_line
            + error
                .location()
                .map_or(0, |place| (place.line() as usize).saturating_sub(1));
        match error.original_error() {
            serde_saphyr::Error::Budget {
                breach: BudgetBreach::Depth { .. },
                ..
            } => {
                self.report_over_limit(line, "is over the limit `frontmatter-depth` of 32 levels");
            }
            cause => {
                // The parser counts lines from the fence, which would mislead.
                let cause = cause.to_string();
                let cause = cause.split(" at line ").next().unwrap_or_default();
                let cause = odd_space(yaml).unwrap_or(cause);
                self.warn(
                    RuleId::InvalidYaml,
                    line,
                    format!("the frontmatter is not valid YAML ({cause}), and was read key by key"),
                );
            }
        }
        NameAndDescription::default()
    }

    fn warn(&mut self, rule: RuleId, line: usize, message: impl Into<String>) {
        self.problems
            .push(Finding::warning(rule, &TreePath::default(), message).on_line(line));
    }

    fn report_over_limit(&mut self, line: usize, how: &str) {
        let finding = Finding::error(
            RuleId::OverLimit,
            &TreePath::default(),
            format!("the frontmatter {how}"),
        );
        self.problems.push(finding.on_line(line));
    }

    /// Returns what is wrong with the frontmatter of `file`, in a folder named `folder`.
    pub(crate) fn findings(&self, file: &TreePath, folder: &str) -> Vec<Finding> {
        let mut findings: Vec<_> = self
            .problems
            .iter()
            .map(|problem| Finding {
                file: file.clone(),
                ..problem.clone()
            })
            .collect();
        if self.span.is_none() {
            return findings;
        }
        let mut warn = |rule, line: Option<usize>, message: String| {
            findings.push(Finding::warning(rule, file, message).on_line(line.unwrap_or(1)));
        };
        match &self.name {
            None => warn(
                RuleId::NoName,
                None,
                "there is no `name`, so the folder's name is used".into(),
            ),
            Some(name) if !name.is_ascii() && is_valid_in_any_script(name) => {
                if name.nfkc().eq(folder.nfkc()) {
                    let message = format!(
                        "`{name}` is not in ASCII, so some agents skip the skill, and its id differs"
                    );
                    warn(RuleId::NonAsciiName, self.name_line, message);
                } else {
                    let message =
                        format!("the name `{name}` is not that of the folder, `{folder}`");
                    warn(RuleId::NameMismatch, self.name_line, message);
                }
            }
            Some(name) if !is_slug(name) => warn(
                RuleId::InvalidName,
                self.name_line,
                format!(
                    "`{name:.80}` is not a valid name (lowercase letters, digits, hyphens), \
                     so the id comes from the folder"
                ),
            ),
            Some(name) if name != folder => warn(
                RuleId::NameMismatch,
                self.name_line,
                format!("the skill is deployed under its name `{name}`, not as `{folder}`"),
            ),
            Some(_) => {}
        }
        match self
            .description
            .as_ref()
            .map(|description| description.chars().count())
        {
            None => warn(
                RuleId::NoDescription,
                None,
                "there is no `description`, so agents may skip this skill".into(),
            ),
            Some(length) if length > MAX_DESCRIPTION => warn(
                RuleId::LongDescription,
                self.description_line,
                format!(
                    "the description has {length} characters, and agents may cut it at \
                     {MAX_DESCRIPTION}"
                ),
            ),
            Some(_) => {}
        }
        findings
    }
}

/// Whether the specification's reference validator accepts `name`. It takes the letters and digits
/// of every script.
fn is_valid_in_any_script(name: &str) -> bool {
    let name: String = name.nfkc().collect();
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_alphanumeric() && !is_combining_mark(c))
    };
    name.chars().count() <= MAX_LENGTH
        && name == name.to_lowercase()
        && name.split('-').all(is_word)
}
