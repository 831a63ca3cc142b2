//! Implements MCP's skills extension, which names each file as `skill://ID/PATH`.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use rmcp::model::{
    ListSkillsResult, ReadResourceResult, ResourceContents, Skill, SkillResource, SkillResources,
};

use crate::home::Home;
use crate::serve::audience::Audience;
use crate::serve::offers::{OfferedSkill, list_offers, offer_skill, read_offered_file};
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::text::encoded;

const SCHEME: &str = "skill://";

const MANIFEST: &str = "SKILL.md";

/// How many skills one page of the list looks at.
const PAGE: usize = 50;

fn unknown(uri: &str) -> Error {
    Error::not_found(format!("`{uri:.200}` is not on offer"), "list the skills")
}

/// Splits `uri` into a skill's id and the path of a file in it.
fn parse(uri: &str) -> Result<(SkillId, String)> {
    if let Some(rest) = uri.strip_prefix(SCHEME)
        && let Some((id, path)) = rest.split_once('/')
        && let Ok(id) = id.parse()
    {
        return Ok((id, percent_decode_str(path).decode_utf8_lossy().into()));
    }
    Err(unknown(uri))
}

/// Describes `skill` and its files. Returns `None` if it breaks the Agent Skills specification: the
/// extension forbids such a skill, though the tools still serve it.
fn describe(home: &Home, skill: OfferedSkill) -> Result<Option<Skill>> {
    let Some(keys) = skill.frontmatter else {
        return Ok(None);
    };
    let Ok(frontmatter) = serde_json::from_value(keys.into()) else {
        return Ok(None);
    };
    let uri = |path: &str| format!("{SCHEME}{}/{}", skill.id, encoded(path.as_bytes()));
    let mut files = Vec::new();
    for file in &skill.files {
        let bytes = read_offered_file(home, file)?;
        files.push(SkillResource::from_bytes(
            uri(&file.path.to_string()),
            &bytes,
        ));
    }
    let described = Skill::new(uri(MANIFEST), frontmatter, SkillResources::Files(files));
    Ok(described.validate().is_ok().then_some(described))
}

/// Lists a page of skills, leaving out any that cannot be described. `cursor` is the id of the last
/// skill that the previous page looked at.
pub(super) fn list(
    home: &Home,
    audience: &Audience,
    cursor: Option<String>,
) -> Result<ListSkillsResult> {
    let after = cursor.map(SkillId::try_from).transpose()?;
    let offers = list_offers(home, audience, after.as_ref(), PAGE)?;
    let next_cursor = offers.get(PAGE - 1).map(|last| last.id.to_string());
    let mut skills = Vec::new();
    for offer in offers {
        if let Ok(Some(skill)) = describe(home, offer) {
            skills.push(skill);
        }
    }
    let mut page = ListSkillsResult::with_all_items(skills);
    page.next_cursor = next_cursor;
    Ok(page)
}

/// Describes the skill whose `SKILL.md` is at `uri`.
pub(super) fn get(home: &Home, audience: &Audience, uri: &str) -> Result<Skill> {
    let (id, path) = parse(uri)?;
    let offer = offer_skill(home, audience, &id)?;
    match describe(home, offer)? {
        Some(skill) if path == MANIFEST => Ok(skill),
        _ => Err(unknown(uri)),
    }
}

/// Reads the file at `uri`, as text if it is UTF-8 and otherwise in Base64.
pub(super) fn read(home: &Home, audience: &Audience, uri: &str) -> Result<ReadResourceResult> {
    let (id, path) = parse(uri)?;
    let skill = offer_skill(home, audience, &id)?;
    let Some(file) = skill
        .files
        .iter()
        .find(|file| file.path.to_string() == path)
    else {
        return Err(unknown(uri));
    };
    let contents = match String::from_utf8(read_offered_file(home, file)?) {
        Ok(text) => {
            let mime_type = if path.ends_with(".md") {
                "text/markdown"
            } else {
                "text/plain"
            };
            ResourceContents::text(text, uri).with_mime_type(mime_type)
        }
        Err(binary) => ResourceContents::blob(STANDARD.encode(binary.as_bytes()), uri),
    };
    Ok(ReadResourceResult::new(vec![contents]))
}
