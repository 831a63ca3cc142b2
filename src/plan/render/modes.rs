//! Renders a target's skills in the target's mode. Roles are applied first, so that a skill which
//! is left out takes no name from another.

use super::labels::load_labels;
use super::reader::{MemberReader, ReadMember};
use super::request::{Member, RenderRequest};
use super::router::add_router;
use super::stubs::add_stubs;
use crate::catalog::Mode;
use crate::home::Home;
use crate::home::rendered::RenderedTarget;
use crate::object::Node;
use crate::util::error::Result;

/// Renders `members`. A skill that cannot be read is listed among the result's failures.
pub(super) fn render(
    home: &Home,
    request: &RenderRequest<'_>,
    members: Vec<Member>,
) -> Result<RenderedTarget> {
    let policy = request.current.catalog.policy()?;
    let labels = load_labels(request, &members)?;
    let reader = MemberReader::new(home, request, &policy, &labels);
    let outcomes = home.store.map_in_stored_order(
        members,
        |member| Some(Node::Folder(member.canonical)),
        |member| (member.id.clone(), reader.read(member)),
    );

    let mut rendered = RenderedTarget::default();
    let mut skills = Vec::new();
    let mut with_other_role = Vec::new();
    for (id, outcome) in outcomes {
        match outcome {
            Ok(Some(skill)) => skills.push(skill),
            Ok(None) => with_other_role.push(id),
            Err(error) => {
                rendered.failures.insert(id, error);
            }
        }
    }
    let left_out = request.with_dependents(&with_other_role)?;
    for skill in skills.extract_if(.., |skill| left_out.contains(&skill.member.id)) {
        rendered.warnings.push(format!(
            "`{}` is left out with a skill that it requires, whose role this target does not take",
            skill.member.id
        ));
    }
    reader.restore_own_names(&mut skills)?;

    let (blocked, skills): (Vec<_>, Vec<_>) =
        skills.into_iter().partition(|skill| skill.is_blocked);
    rendered
        .items
        .extend(blocked.iter().map(ReadMember::plain_copy));
    match request.presentation.mode {
        Mode::Copy => rendered
            .items
            .extend(skills.iter().map(ReadMember::plain_copy)),
        Mode::Router => {
            let mut unavailable: Vec<_> =
                blocked.into_iter().map(|skill| skill.member.id).collect();
            unavailable.extend(rendered.failures.keys().cloned());
            let held_back = request.with_dependents(&unavailable)?;
            add_router(
                &home.store,
                request,
                &labels,
                &skills,
                &held_back,
                &mut rendered,
            )?;
        }
        Mode::Stub => add_stubs(home, request, &labels, &skills, &mut rendered)?,
    }
    Ok(rendered)
}
