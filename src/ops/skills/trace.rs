//! Traces adopted skills to the upstream versions that they were copied from.

use crate::catalog::{Adopted, Catalog, DerivationKind, Origin, Skill, SourceName};
use crate::curate::adopt::Adoptee;
use crate::curate::trace::Trace;
use crate::home::adoptions::Adoptions;
use crate::home::{Home, HomeState};
use crate::intake::fetch::FetchedSource;
use crate::object::{TreeId, TreePath};
use crate::skill::{Frontmatter, SkillId, SourceContext, manifest_bytes};
use crate::source::Found;
use crate::source::importers::Installer;
use crate::source::recorded::RecordedHash;
use crate::source::trace::{AdoptedCopy, Base, Tracer, share_kept};
use crate::util::code::Code;
use crate::util::encoding::Text;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices, some_skills};

/// Describes the adopted tree `copy`, whose source now has `current` at `path`.
pub(crate) fn sought_for<'a>(
    id: &'a SkillId,
    copy: TreeId,
    adopted: &'a Adopted,
    path: &'a TreePath,
    current: TreeId,
) -> AdoptedCopy<'a> {
    AdoptedCopy {
        copy,
        id,
        path,
        current,
        tool: adopted.tool.as_deref().and_then(Installer::from_name),
        recorded: adopted.hash.as_deref().and_then(RecordedHash::parse),
        left_out: &adopted.left_out,
    }
}

/// Returns the origin of `skill` at `source` if its base must be sought now that the source has
/// `current`.
pub(crate) fn origin_to_trace<'a>(
    catalog: &Catalog<'_>,
    adoptions: &Adoptions<'_>,
    skill: &'a Skill,
    source: &SourceName,
    current: TreeId,
) -> Result<Option<&'a Origin>> {
    if let Some((untraced, origin)) = skill.untraced_origin(catalog)? {
        return Ok((untraced == source).then_some(origin));
    }
    // An older release left no mark on what it adopted from a source without commits.
    let origin = skill.record.origins.get(source).map(Box::as_ref);
    Ok(origin.filter(|origin| {
        origin.tree != current
            && origin.commit.is_none()
            && origin.adopted.is_none()
            && skill.record.origins.len() == 1
            && adoptions.of(&skill.id, origin.tree).is_some()
    }))
}

/// Finds the base of the skill with the origin `adopted`, in a source whose version is now
/// `current`.
pub(crate) fn trace_origin(
    tracer: &Tracer<'_>,
    catalog: &Catalog<'_>,
    id: &SkillId,
    adopted: &Origin,
    current: &Origin,
) -> Result<Option<Trace>> {
    let how = adopted.adopted.clone().unwrap_or_default();
    let sought = sought_for(id, adopted.tree, &how, &current.path, current.tree);
    to_trace(catalog, tracer.find_base(&sought)?, current)
}

/// Turns a base into the origin to record. Returns `None` if there is no base, or if it has been
/// rejected or revoked and so cannot enter the catalog.
fn to_trace(catalog: &Catalog<'_>, base: Option<Base>, current: &Origin) -> Result<Option<Trace>> {
    let Some(Base {
        tree,
        revision,
        is_guess,
    }) = base
    else {
        return Ok(None);
    };
    if catalog.refusal(tree)?.is_some() {
        return Ok(None);
    }
    let origin = match revision {
        _ if tree == current.tree && current.commit.is_some() => current.clone(),
        Some(past) => Origin {
            tree,
            commit: Some(past.commit.into()),
            license: past.license,
            flagged: false,
            ..current.clone()
        },
        None => {
            let adopted = Some(Adopted {
                unedited: true,
                ..Adopted::default()
            });
            Origin {
                tree,
                commit: None,
                adopted,
                ..current.clone()
            }
        }
    };
    Ok(Some(Trace { origin, is_guess }))
}

/// A copy whose original is looked for in a source.
pub(crate) struct Copied {
    id: SkillId,
    tree: TreeId,
    /// The copy's local files, which are not part of `tree`.
    left_out: Vec<TreePath>,
    /// Whether the user named the skill, and so expects it to be found.
    is_named: bool,
}

impl Copied {
    /// Describes a skill that is being adopted, and that the user has not named.
    pub(crate) fn of(adoptee: &Adoptee) -> Self {
        Self {
            id: adoptee.id.clone(),
            tree: adoptee.tree,
            left_out: adoptee.left_out.clone(),
            is_named: false,
        }
    }
}

/// Chooses the skills to look for, among `adoptees` and the catalog's skills. If none is `named`,
/// all that have no origin are chosen.
pub(crate) fn copies_to_trace(
    catalog: &Catalog<'_>,
    adoptees: &[Adoptee],
    named: &[SkillId],
) -> Result<Vec<Copied>> {
    let is_named = !named.is_empty();
    let mut copies = Vec::new();
    for adoptee in adoptees {
        if (is_named || adoptee.origin.is_none()) && catalog.skill(&adoptee.id)?.is_none() {
            copies.push(Copied {
                is_named,
                ..Copied::of(adoptee)
            });
        }
    }
    for skill in catalog.skills()? {
        if is_named && !named.contains(&skill.id) {
            continue;
        }
        let Some(tree) = skill.accepted else { continue };
        let has_no_origin = skill.latest_origins().is_empty() && !skill.is(DerivationKind::Fork);
        if has_no_origin || (is_named && skill.is_untraced(catalog)?) {
            copies.push(Copied {
                id: skill.id,
                tree,
                left_out: Vec::new(),
                is_named,
            });
        } else if is_named {
            let id = &skill.id;
            return Err(Error::invalid(
                format!("it is known already where `{id}` came from"),
                format!("`skillstow show {id}` says where"),
            ));
        }
    }
    Ok(copies)
}

/// Looks for each of `copies` in the history of `fetched`. Returns the traces of those that are
/// found.
pub(crate) fn trace_copies(
    home: &Home,
    current: &HomeState<'_>,
    fetched: &FetchedSource,
    copies: &[Copied],
    notices: &mut Notices,
) -> Result<Vec<(SkillId, Trace)>> {
    let source = &fetched.source;
    let limits = current.catalog.policy()?.limits;
    let tracer = Tracer::new(&home.store, home.fetcher(), &source.location, &limits);
    let mut traces = Vec::new();
    for copy in copies {
        let Copied { id, is_named, .. } = copy;
        match trace_copy(home, &current.catalog, fetched, &tracer, copy, notices)? {
            Some(trace) => traces.push((id.clone(), trace)),
            None if *is_named => {
                let message = format!(
                    "no version of a skill in `{}` resembles `{id}`, so it does not follow that \
                     source; try another with `--trace`",
                    source.location
                );
                notices.needs.push(Need::manual(Code::NotTraced, message));
            }
            None => {}
        }
    }
    if traces.is_empty() && copies.iter().all(|copy| !copy.is_named) {
        let message = if copies.is_empty() {
            "every skill has a known origin, so there is none to trace".into()
        } else {
            let ids = some_skills(copies.iter().map(|copy| &copy.id));
            format!("nothing in `{}` resembles {ids}", source.location)
        };
        notices.warn(Code::NotTraced, message);
    }
    Ok(traces)
}

/// Returns the skills of a source that a copy with the `SKILL.md` `manifest` may have come from.
/// The skills with its id or declared name come first. The one with the most similar instructions
/// follows, since the copy may have been renamed.
fn candidates<'a>(fetched: &'a FetchedSource, id: &SkillId, manifest: &[u8]) -> Vec<&'a Found> {
    /// A skill of another name needs more in common with the copy than a shared template gives.
    const RENAMED: f64 = 0.7;

    let declared = Frontmatter::parse(&Text::decode(manifest)).name;
    let mut namesakes = Vec::new();
    let mut best_other = None;
    for found in fetched.skills() {
        if found.id == *id
            || declared.as_deref() == Some(found.id.as_str())
            || found.path.as_ref().ends_with(id.as_str())
        {
            namesakes.push(found);
        } else if found.rank.is_distinct()
            && let Some((_, text)) = fetched.source.manifest_text(&found.path)
        {
            let share = share_kept(&text, manifest).min(share_kept(manifest, &text));
            if share > best_other.map_or(RENAMED, |(_, best)| best) {
                best_other = Some((found, share));
            }
        }
    }
    if let Some((found, _)) = best_other {
        namesakes.push(found);
    }
    namesakes
}

/// Looks for `copy` in the history of each skill that it may have come from, until one has it.
fn trace_copy(
    home: &Home,
    catalog: &Catalog<'_>,
    fetched: &FetchedSource,
    tracer: &Tracer<'_>,
    copy: &Copied,
    notices: &mut Notices,
) -> Result<Option<Trace>> {
    let Copied {
        id, tree, left_out, ..
    } = copy;
    let source = &fetched.source;
    let limits = catalog.policy()?.limits;
    for found in candidates(fetched, id, &manifest_bytes(&home.store, *tree)?) {
        let paths = std::slice::from_ref(&found.path);
        let Some(read) = source.take(paths, &limits, &home.store, &())?.pop() else {
            continue;
        };
        let Ok(current) = read.tree else { continue };
        let latest = Origin {
            path: found.path.clone(),
            commit: source.commit.clone(),
            tree: current,
            license: read.license,
            replaces: false,
            flagged: false,
            adopted: None,
            source_context: SourceContext::default(),
        };
        let sought = AdoptedCopy {
            copy: *tree,
            id,
            path: &found.path,
            current,
            tool: None,
            recorded: None,
            left_out,
        };
        if let Some(trace) = to_trace(catalog, tracer.find_base(&sought)?, &latest)? {
            return Ok(Some(trace));
        }
        if tracer.is_alike_without_history(&sought)? {
            let message = format!(
                "`{}` keeps no history, so your edits to `{id}` cannot be told from its changes; \
                 `skillstow update {id}` will ask which to keep",
                source.location
            );
            notices.warn(Code::BaseUnknown, message);
            let adopted = Adopted {
                left_out: left_out.clone(),
                ..Adopted::default()
            };
            let origin = Origin {
                tree: *tree,
                adopted: Some(adopted),
                ..latest
            };
            return Ok(Some(Trace {
                origin,
                is_guess: true,
            }));
        }
    }
    Ok(None)
}
