//! Lists every change that the interface can make, each as a template for the command that makes
//! it.

use Word::{Asked, Each, Fixed, Key, Place};

use super::choices::{Question, Question as Q};
use super::rows::{Kind, Row, View};

/// A part of a command's template. The text in `Each`, `Place` and `Asked` is a prefix for the
/// value, such as `--skill=`.
#[derive(Clone, Copy)]
pub(super) enum Word {
    Fixed(&'static str),
    /// The key of each marked row, or else of the current one.
    Each(&'static str),
    /// The current row's key.
    Key,
    /// The current row's [`Row::place`], with the prefix before its first word.
    Place(&'static str),
    /// `--to` with the folder that an edited copy is in.
    Folder,
    /// The answer to a question.
    Asked(&'static str, Question),
}

/// A command that is being put together from an action's template.
pub(super) struct Draft {
    /// The arguments so far.
    pub(super) words: Vec<String>,
    /// The part of the template that is still to be filled in.
    pub(super) rest: &'static [Word],
    /// The key of the row that was current when the action began, or empty if there was none.
    pub(super) key: String,
    /// The [`Row::place`] of that row.
    pub(super) place: Vec<String>,
    /// The keys that [`Word::Each`] stands for.
    pub(super) chosen_keys: Vec<String>,
}

/// A change that the person can start by pressing `key`.
pub(super) struct Action {
    pub(super) key: char,
    pub(super) label: &'static str,
    pub(super) words: &'static [Word],
}

const fn action(key: char, label: &'static str, words: &'static [Word]) -> Action {
    Action { key, label, words }
}

const SET: Word = Fixed("set");

const EDIT: Word = Fixed("edit");

const REMOVE: Word = Fixed("--remove");

const TRIAGE: &[Action] = &[
    action('a', "accept", &[Fixed("accept"), Each("")]),
    action(
        'x',
        "reject",
        &[Fixed("reject"), Each(""), Asked("--reason=", Q::Reason)],
    ),
];

const OF_SKILL: &[Action] = &[
    action(
        's',
        "add to a set",
        &[SET, EDIT, Asked("", Q::SetOrNew), Each("--skill=")],
    ),
    action(
        'c',
        "classify",
        &[
            Fixed("classify"),
            Each(""),
            Asked("--category=", Q::Category),
        ],
    ),
    action(
        'C',
        "take out of a category",
        &[
            Fixed("classify"),
            Each(""),
            Asked("--category=", Q::Category),
            REMOVE,
        ],
    ),
    action(
        'X',
        "exclude from a set",
        &[SET, EDIT, Asked("", Q::SetOrNew), Each("--exclude=")],
    ),
    action('p', "capture edits", &[Fixed("capture"), Each("")]),
    action('d', "disable here", &[Fixed("disable"), Each("")]),
    action('e', "enable here", &[Fixed("enable"), Each("")]),
    action('D', "remove", &[Fixed("remove"), Each("")]),
];

const OF_WAITING: &[Action] = &[
    action('i', "investigate", &[Fixed("investigate"), Each("")]),
    action(
        'O',
        "resolve a conflict for ours",
        &[Fixed("resolve"), Key, Fixed("--ours")],
    ),
    action(
        'T',
        "resolve a conflict for theirs",
        &[Fixed("resolve"), Key, Fixed("--theirs")],
    ),
];

const OF_EDITED: &[Action] = &[
    action('p', "capture", &[Fixed("capture"), Key, Place("--from=")]),
    action(
        'F',
        "discard",
        &[Fixed("sync"), Key, Word::Folder, Fixed("--force")],
    ),
];

const OF_SET: &[Action] = &[
    action(
        'm',
        "member",
        &[SET, EDIT, Key, Asked("--skill=", Q::Skill)],
    ),
    action(
        'x',
        "exclude",
        &[SET, EDIT, Key, Asked("--exclude=", Q::Skill)],
    ),
    action('u', "rule", &[SET, EDIT, Key, Asked("--rule=", Q::Rule)]),
    action(
        't',
        "take out",
        &[SET, EDIT, Key, Asked("", Q::PartOfSet), REMOVE],
    ),
    action(
        'a',
        "assign",
        &[Fixed("assign"), Key, Asked("", Q::Assignee)],
    ),
    action(
        'A',
        "only for an agent",
        &[SET, EDIT, Key, Asked("--agent=", Q::Agent)],
    ),
    action(
        'N',
        "need a capability",
        &[SET, EDIT, Key, Asked("--needs=", Q::Capability)],
    ),
    action(
        's',
        "change state",
        &[SET, EDIT, Key, Asked("--state=", Q::SetState)],
    ),
    action(
        'e',
        "describe",
        &[SET, EDIT, Key, Asked("--purpose=", Q::Description)],
    ),
    action('D', "remove", &[SET, Fixed("remove"), Key]),
];

const OF_CATEGORY: &[Action] = &[
    action(
        'm',
        "member",
        &[Fixed("classify"), Asked("", Q::Skill), Each("--category=")],
    ),
    action(
        't',
        "take out",
        &[
            Fixed("classify"),
            Asked("", Q::SkillOfCategory),
            Each("--category="),
            REMOVE,
        ],
    ),
    action(
        'e',
        "describe",
        &[
            Fixed("category"),
            Fixed("add"),
            Key,
            Asked("--description=", Q::Description),
        ],
    ),
    action('D', "remove", &[Fixed("category"), Fixed("remove"), Key]),
];

const ASSIGNING: &[Action] = &[
    action(
        'a',
        "assign",
        &[Fixed("assign"), Asked("", Q::Set), Place("")],
    ),
    action(
        'u',
        "unassign",
        &[Fixed("unassign"), Asked("", Q::Set), Place("")],
    ),
];

const OF_TARGET: &[Action] = &[
    action(
        'm',
        "mode",
        &[Fixed("target"), SET, Key, Asked("--mode=", Q::Mode)],
    ),
    action(
        'o',
        "give it a role",
        &[Fixed("target"), SET, Key, Asked("--role=", Q::Role)],
    ),
    action(
        'c',
        "offer a capability",
        &[
            Fixed("target"),
            SET,
            Key,
            Asked("--capability=", Q::Capability),
        ],
    ),
    action('D', "remove", &[Fixed("target"), Fixed("remove"), Key]),
];

const RESTORING: &[Action] = &[action('R', "restore", &[Fixed("restore"), Key])];

const UNDOING: &[Action] = &[action('u', "undo this", &[Fixed("undo"), Place("")])];

const IN_SETS: &[Action] = &[
    action('n', "new set", &[SET, Fixed("create"), Asked("", Q::Name)]),
    action(
        'c',
        "new category",
        &[Fixed("category"), Fixed("add"), Asked("", Q::Name)],
    ),
];

const IN_TARGETS: &[Action] = &[
    action(
        'n',
        "new target",
        &[Fixed("target"), Fixed("add"), Asked("", Q::Agent)],
    ),
    action(
        'N',
        "new role",
        &[
            Fixed("assign"),
            Asked("--role=", Q::Name),
            Asked("", Q::Set),
        ],
    ),
];

const ANYWHERE: &[Action] = &[
    action('S', "sync", &[Fixed("sync")]),
    action('U', "undo the last change", &[Fixed("undo")]),
];

/// Returns what can be done in `view` at `row`, the most usual first.
pub(super) fn offered(
    view: View,
    row: Option<&Row>,
) -> impl Iterator<Item = &'static Action> + use<> {
    let of_row = row.map(actions_of_row).unwrap_or_default();
    let of_view = match view {
        View::Sets => IN_SETS,
        View::Targets => IN_TARGETS,
        _ => &[],
    };
    of_row
        .iter()
        .copied()
        .flatten()
        .chain(of_view)
        .chain(ANYWHERE)
}

fn actions_of_row(row: &Row) -> &'static [&'static [Action]] {
    match row.kind {
        Kind::Skill => &[TRIAGE, OF_SKILL],
        Kind::Waiting => &[TRIAGE, OF_WAITING],
        Kind::Edited => &[OF_EDITED],
        Kind::Set => &[OF_SET],
        Kind::Category => &[OF_CATEGORY],
        Kind::Target => &[ASSIGNING, OF_TARGET],
        Kind::ProjectTarget | Kind::Role => &[ASSIGNING],
        // A snapshot from another machine has no operation here that could be undone.
        Kind::Snapshot if row.place.is_empty() => &[RESTORING],
        Kind::Snapshot => &[RESTORING, UNDOING],
        Kind::Operation => &[UNDOING],
    }
}
