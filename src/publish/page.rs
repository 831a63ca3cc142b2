//! Writes the page on which people browse a published folder.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools as _;
use sha2::{Digest as _, Sha256};

use super::names::is_reserved;
use super::select::PublishedSkill;
use crate::skill::{LicenseClass, SkillId};
use crate::util::notice::pluralize;
use crate::util::printable;
use crate::util::text::{flattened, html};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// Returns the page. Its policy lets the browser run only its own script, and load nothing.
pub(super) fn page(name: &SkillId, skills: &BTreeMap<SkillId, PublishedSkill>) -> String {
    // A browser hashes these with plain line ends, whatever this program was built from.
    let style = STYLE.replace('\r', "");
    let script = SCRIPT.replace('\r', "");
    let style_hash = BASE64_STANDARD.encode(Sha256::digest(&style));
    let script_hash = BASE64_STANDARD.encode(Sha256::digest(&script));
    let count = pluralize(skills.len(), "skill");
    let articles = skills
        .iter()
        .map(|(id, skill)| article(name, id, skill))
        .join("");
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'">
<link rel="icon" href="data:,">
<title>{name}</title>
<style>{style}</style>
</head>
<body>
<header>
<h1>{name}</h1>
<dl>
<dt>Any agent</dt><dd><code>npx skills add <span class="site">SITE</span></code></dd>
<dt>Claude Code</dt><dd><code>claude plugin marketplace add REPOSITORY</code>, then <code>claude plugin install {name}@{name}</code></dd>
<dt>Codex</dt><dd><code>codex plugin marketplace add REPOSITORY</code>, then <code>codex plugin add {name}@{name}</code></dd>
<dt>Web apps</dt><dd>Upload a skill's zip.</dd>
</dl>
<p class="facts">REPOSITORY is the git repository or the folder that holds this page.</p>
<input id="search" type="search" placeholder="Search" aria-label="Search the skills" hidden>
<p id="count" class="facts" role="status">{count}</p>
</header>
<main>
{articles}</main>
<script>{script}</script>
</body>
</html>
"#
    )
}

fn article(name: &SkillId, id: &SkillId, skill: &PublishedSkill) -> String {
    let text = |text: &str| html(&printable::escape(&flattened(text)));
    let anchors = |ids: &BTreeSet<SkillId>| {
        ids.iter()
            .map(|id| format!(r##"<a href="#skill-{id}">{id}</a>"##))
            .join(", ")
    };
    let mut facts = vec![
        format!(r#"<a href="plugins/{name}/skills/{id}/SKILL.md">SKILL.md</a>"#),
        format!(r#"<a href="zips/{id}.zip" download>zip</a>"#),
    ];
    if skill.license.class != LicenseClass::Unknown {
        facts.push(text(&skill.license.spdx));
    }
    if !skill.requires.is_empty() {
        facts.push(format!("needs {}", anchors(&skill.requires)));
    }
    let plugin = if is_reserved(id) { name } else { id };
    facts.push(format!("plugin <code>{plugin}@{name}</code>"));
    let categories = skill
        .categories
        .iter()
        .map(|category| format!(" <small>{}</small>", text(category.as_str())))
        .join("");
    format!(
        "<article id=\"skill-{id}\"><div><h2>{id}{categories}</h2> <p dir=\"auto\">{}</p></div><p class=\"facts\">{}</p></article>\n",
        text(&skill.description),
        facts.join(" · ")
    )
}
