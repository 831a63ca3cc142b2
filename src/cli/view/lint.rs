//! Prints lint's findings for people, and converts them to SARIF 2.1.0.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::severity;
use crate::cli::line::{BOLD, DIM};
use crate::cli::ui::Ui;
use crate::ops::authoring::lint::{LintFinding, LintReport};
use crate::skill::rules::RuleId;
use crate::skill::{Rule, Severity};
use crate::util::notice::pluralize;

pub(in crate::cli) fn show(ui: &Ui, report: &LintReport) {
    let is_shown = |finding: &&LintFinding| match finding.severity {
        Severity::Error => true,
        // What the scan could not read is always said.
        Severity::Note => ui.verbose || (finding.rule == RuleId::Unscanned && !ui.quiet),
        _ => !ui.quiet,
    };
    for finding in report.findings.iter().filter(is_shown) {
        let line = finding
            .line
            .map(|line| format!(":{line}"))
            .unwrap_or_default();
        let heading = severity(finding.severity).styled(DIM, format_args!("[{}] ", finding.rule));
        ui.out(
            heading
                .styled(BOLD, format_args!("{}{line}: ", finding.file))
                .text(&finding.message),
        );
        if let Some(context) = &finding.context {
            ui.out(format!("    | {context}"));
        }
        if finding.severity != Severity::Note {
            ui.out_styled(DIM, format_args!("    fix: {}", finding.fix));
        }
    }
    let count = |severity| {
        pluralize(
            report
                .findings
                .iter()
                .filter(|finding| finding.severity == severity)
                .count(),
            &severity.to_string(),
        )
    };
    if !ui.quiet {
        let counts = [Severity::Error, Severity::Warning, Severity::Note]
            .map(count)
            .join(", ");
        ui.out(format!(
            "Checked {}: {counts}. The scan knows only some patterns, so read what you take.",
            pluralize(report.skills, "skill")
        ));
    }
}

pub(in crate::cli) fn sarif(report: &LintReport) -> Value {
    let rules: Value = Rule::all().iter().map(sarif_rule).collect();
    let results: Value = report.findings.iter().map(sarif_result).collect();
    let driver = json!({"name": "skillstow", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    })
}

fn sarif_rule(rule: &Rule) -> Value {
    json!({"id": rule.id, "shortDescription": {"text": rule.summary}, "help": {"text": rule.fix}})
}

fn sarif_result(finding: &LintFinding) -> Value {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    let scheme = if finding.file.starts_with('/') {
        "file://"
    } else if Path::new(&finding.file).is_absolute() {
        // The path begins with a drive.
        "file:///"
    } else {
        ""
    };
    let uri = format!("{scheme}{}", utf8_percent_encode(&finding.file, RESERVED));
    let mut region = json!({"startLine": finding.line.unwrap_or(1)});
    if let Some(context) = &finding.context {
        region["snippet"] = json!({"text": context});
    }
    // Brackets would make a link of a skill's own text.
    let text = format!("{}. {}", finding.message, finding.fix)
        .replace('[', "\\[")
        .replace(']', "\\]");
    json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": text},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
    })
}
