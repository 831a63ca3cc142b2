//! Recovers the origin of a skill that was installed with `git clone`.

use super::context::{Importers, Installed, Origin};
use crate::git::checkout::read_text_in;
use crate::source::recorded::RecordedHash;

pub(super) fn recover(_: &mut Importers<'_>, skill: &Installed<'_>) -> Option<Origin> {
    // A link leads to a folder that the user works in, and the skill goes on following that.
    if skill.place.is_symlink() || !skill.real.join(".git").exists() {
        return None;
    }
    let ask = |arguments: &[&str]| Some(read_text_in(skill.real, arguments)?.trim().to_owned());
    let followed = ask(&["rev-parse", "--abbrev-ref", "@{upstream}"]).unwrap_or_default();
    let (remote, mut branch) = match followed.split_once('/') {
        Some((remote, branch)) => (remote, Some(branch)),
        None => ("origin", None),
    };
    let url = ask(&["config", "--get", &format!("remote.{remote}.url")])?;
    let default = ask(&[
        "rev-parse",
        "--abbrev-ref",
        &format!("refs/remotes/{remote}/HEAD"),
    ]);
    if default.is_none_or(|default| default == followed) {
        branch = None;
    }

    // Commits that only this clone has are the user's edits, and no version of the source.
    let commit =
        ask(&["merge-base", "HEAD", "@{upstream}"]).or_else(|| ask(&["rev-parse", "HEAD"]));
    Some(Origin {
        hash: RecordedHash::parse(&commit?),
        ..Origin::in_repository(&url, branch, "")?
    })
}
