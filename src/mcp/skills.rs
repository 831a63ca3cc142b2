//! The skills extension, which names each file as `skill://ID/PATH`.

use base64::Engine as _;
use percent_encoding::percent_decode_str;
use rmcp::model::{
    ListSkillsResult, ReadResourceResult, ResourceContents, Skill, SkillResource, SkillResources,
};

use crate::home::Home;
use crate::serve::audience::Audience;
use crate::serve::offers::{OfferedSkill, list_offers, offer_skill, read_offered_file};
use crate::skill::SkillId;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text::encoded;

const SCHEME: &str = "skill://";

const MANIFEST: &str = "SKILL.md";

const PAGE: usize = 50;

fn unknown(uri: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("`{uri:.200}` is not on offer"), "list the skills")
}

fn parse(uri: &str) -> Result<(SkillId, String)> {
    let (id, path) = uri
        .strip_prefix(SCHEME)
        .and_then(|rest| rest.split_once('/'))
        .ok_or_else(|| unknown(uri))?;
    Ok((id.parse().map_err(|_| unknown(uri))?, percent_decode_str(path).decode_utf8_lossy().into()))
}

/// Unless the skill breaks the specification, which the extension forbids. The tools still serve it.
fn describe(home: &Home, skill: OfferedSkill) -> Result<Option<Skill>> {
    let uri = |path: &str| format!("{SCHEME}{}/{}", skill.id, encoded(path.as_bytes()));
    let Some(Ok(frontmatter)) = skill.frontmatter.map(|keys| serde_json::from_value(keys.into()))
    else {
        return Ok(None);
    };
    let files = skill.files.iter().map(|file| {
        Ok(SkillResource::from_bytes(uri(&file.path.to_string()), &read_offered_file(home, file)?))
    });
    let described = Skill::new(
        uri(MANIFEST),
        frontmatter,
        SkillResources::Files(files.collect::<Result<_>>()?),
    );
    Ok(described.validate().is_ok().then_some(described))
}

/// A cursor is the id of the last skill that was looked at.
pub(super) fn list(
    home: &Home,
    audience: &Audience,
    cursor: Option<String>,
) -> Result<ListSkillsResult> {
    let offers =
        list_offers(home, audience, cursor.map(SkillId::try_from).transpose()?.as_ref(), PAGE)?;
    let next_cursor = offers.get(PAGE - 1).map(|last| last.id.to_string());
    let mut page = ListSkillsResult::with_all_items(
        offers.into_iter().filter_map(|skill| describe(home, skill).ok()?).collect(),
    );
    page.next_cursor = next_cursor;
    Ok(page)
}

pub(super) fn get(home: &Home, audience: &Audience, uri: &str) -> Result<Skill> {
    let (id, path) = parse(uri)?;
    describe(home, offer_skill(home, audience, &id)?)?
        .filter(|_| path == MANIFEST)
        .ok_or_else(|| unknown(uri))
}

pub(super) fn read(home: &Home, audience: &Audience, uri: &str) -> Result<ReadResourceResult> {
    let (id, path) = parse(uri)?;
    let skill = offer_skill(home, audience, &id)?;
    let file = skill
        .files
        .iter()
        .find(|file| file.path.to_string() == path)
        .ok_or_else(|| unknown(uri))?;
    Ok(ReadResourceResult::new(vec![match String::from_utf8(read_offered_file(home, file)?) {
        Ok(text) => ResourceContents::text(text, uri).with_mime_type(if path.ends_with(".md") {
            "text/markdown"
        } else {
            "text/plain"
        }),
        Err(binary) => ResourceContents::blob(
            base64::engine::general_purpose::STANDARD.encode(binary.as_bytes()),
            uri,
        ),
    }]))
}
