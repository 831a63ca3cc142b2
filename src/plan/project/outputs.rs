//! Plans the files that go with a project's stubs: an index, pointers to it, a read rule and git
//! rules.
//!
//! Each is worked out from what is there now, so the same code adds, renews and removes our part.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::index_note::{IndexNote, inputs_digest};
use super::pointers::{POINTER_MARKS, Pointers};
use super::read_rule::ReadRule;
use crate::agent::read_access::claude_code_rule;
use crate::catalog::Mode;
use crate::home::Home;
use crate::object::TreePath;
use crate::project::{Original, Project, pattern_for};
use crate::render::stub;
use crate::render::stub::{INDEX_MARK, Listed};
use crate::util::block::Marks;
use crate::util::error::{Error, ErrorKind, Result, if_found};
use crate::util::jsonc::malformed;

pub(super) const INDEX: &str = ".skillstow/index.md";

const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

pub(super) const IGNORE_MARKS: Marks = Marks("# skillstow stubs: begin", "# skillstow stubs: end");

/// The stubs in each of a project's target folders.
pub(crate) type Stubs = BTreeMap<TreePath, Vec<Listed>>;

/// How something that is generated for a project's stubs stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum OutputState {
    Ok,
    Missing,
    /// It differs from what would be written now.
    Stale,
    /// It is ours, and no longer wanted.
    Extra,
    /// Someone else's file is there, or one that cannot be edited.
    Foreign,
}

/// A stub, or a file that has a part for the stubs.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Output {
    /// From the project's root.
    pub(crate) path: TreePath,
    pub(crate) state: OutputState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) problem: Option<String>,
}

/// An output, with the file as it was read and its new text, if that differs.
pub(crate) struct PlannedOutput {
    pub(crate) output: Output,
    pub(crate) write: Option<(Original, String)>,
}

/// Reads a UTF-8 file. A missing file is empty.
pub(super) fn text_at(path: &Path) -> Result<String> {
    String::from_utf8(if_found(fs_err::read(path))?.unwrap_or_default())
        .map_err(|_| malformed(path, "it is not UTF-8"))
}

/// The part of a file that is ours. An empty text means that we want no part there.
enum Part {
    /// The whole index.
    Index(String),
    /// The lines between two marks.
    Block(Marks, String),
    /// One rule in Claude Code's settings.
    Rule(ReadRule),
}

/// A file's text with our part as it should be, and without our part.
struct Texts {
    with_part: String,
    without_part: String,
}

impl Part {
    /// Edits `text`, which is the content of the file at `path`.
    fn apply(&self, home: &Home, path: &Path, text: &str) -> Result<Texts> {
        match self {
            Self::Index(index) => {
                if !text.is_empty() && !text.starts_with(INDEX_MARK) {
                    return Err(malformed(path, "skillstow did not write it"));
                }
                Ok(Texts {
                    with_part: index.clone(),
                    without_part: String::new(),
                })
            }
            Self::Block(marks, lines) => Ok(Texts {
                with_part: marks.put(text, lines),
                without_part: marks.put(text, ""),
            }),
            Self::Rule(rule) => Ok(Texts {
                with_part: rule.update_in(home, path, text)?,
                without_part: rule.remove_from(home, path, text)?,
            }),
        }
    }
}

/// A file in which we may have a part.
struct OutputFile {
    name: &'static str,
    /// Whether the file is reported even if nothing has to be written.
    is_wanted: bool,
    part: Part,
}

/// Compares each file that goes with `stubs` with what it should be. `pending` has the texts of
/// files that the same plan writes for another reason.
pub(crate) fn plan_outputs(
    home: &Home,
    project: &Project,
    stubs: &Stubs,
    pending: &BTreeMap<TreePath, String>,
) -> Result<Vec<PlannedOutput>> {
    let mut outputs = Vec::<PlannedOutput>::new();
    for file in output_files(home, project, stubs)? {
        let path = TreePath::parse(file.name)?;
        let planned = match plan_output(home, project, &path, pending, &file.part) {
            Ok(planned) => planned,
            Err(error) => PlannedOutput {
                output: Output {
                    path,
                    state: OutputState::Foreign,
                    problem: Some(error.with_next_step()),
                },
                write: None,
            },
        };
        // One of the files may be a link to another.
        let is_repeat = outputs
            .iter()
            .any(|known| known.output.path == planned.output.path);
        if !is_repeat && (file.is_wanted || planned.write.is_some()) {
            outputs.push(planned);
        }
    }
    Ok(outputs)
}

/// Lists the files in which we may have a part, each with the part that it should have now.
fn output_files(home: &Home, project: &Project, stubs: &Stubs) -> Result<Vec<OutputFile>> {
    let targets = project.file.presentations.values();
    let stubbed: Vec<_> = targets.filter(|target| target.mode == Mode::Stub).collect();
    let has_stubs = !stubbed.is_empty();
    let has_claude = stubbed
        .iter()
        .any(|target| target.agents.contains("claude-code"));
    let read = |name| text_at(&project.root.join(name)).unwrap_or_default();

    let own_rule = claude_code_rule(&home.store.layout().copies());
    let previous_rule = match IndexNote::parse(&read(INDEX)) {
        Some(note) => note.rule,
        // If the index has been deleted, the git rules still show that there were stubs.
        None if IGNORE_MARKS.are_in(&read(".gitignore")) => Some(own_rule.clone()),
        None => None,
    };
    let rule = ReadRule {
        previous: previous_rule,
        wanted: has_claude.then_some(own_rule),
    };

    let mut index = String::new();
    if has_stubs {
        let note = IndexNote {
            digest: inputs_digest(home, project),
            rule: rule.wanted.clone(),
        };
        let skills = stubs.values().flatten();
        let by_id: BTreeMap<_, _> = skills.map(|skill| (&skill.id, skill)).collect();
        index = stub::index(by_id.into_values(), &note.encode()?);
    }
    let mut ignored = ignore_patterns(project, stubs);
    if has_claude {
        let settings = TreePath::parse(LOCAL_SETTINGS)?;
        ignored.insert(format!("{}\n", pattern_for(project, &settings)));
    }
    let pointers = Pointers::for_files(&read("AGENTS.md"), &read("CLAUDE.md"), &stubbed);

    Ok(vec![
        OutputFile {
            name: INDEX,
            is_wanted: has_stubs,
            part: Part::Index(index),
        },
        OutputFile {
            name: "AGENTS.md",
            is_wanted: !pointers.agents.is_empty(),
            part: Part::Block(POINTER_MARKS, pointers.agents),
        },
        OutputFile {
            name: "CLAUDE.md",
            is_wanted: !pointers.claude.is_empty(),
            part: Part::Block(POINTER_MARKS, pointers.claude),
        },
        OutputFile {
            name: ".gitignore",
            is_wanted: has_stubs,
            part: Part::Block(IGNORE_MARKS, String::from_iter(ignored)),
        },
        OutputFile {
            name: LOCAL_SETTINGS,
            is_wanted: has_claude,
            part: Part::Rule(rule),
        },
    ])
}

/// Returns a line of `.gitignore` for each stub's folder.
fn ignore_patterns(project: &Project, stubs: &Stubs) -> BTreeSet<String> {
    let mut patterns = BTreeSet::new();
    for (folder, skills) in stubs {
        let folder = pattern_for(project, folder);
        for skill in skills {
            patterns.insert(format!("{folder}/{}/\n", skill.id));
        }
    }
    patterns
}

/// Compares the file at `path` with what `part` makes of it. A link is followed within the project.
fn plan_output(
    home: &Home,
    project: &Project,
    path: &TreePath,
    pending: &BTreeMap<TreePath, String>,
    part: &Part,
) -> Result<PlannedOutput> {
    let real = project.inside(path)?;
    let is_in_git_folder = |path: &TreePath| path.names().any(|name| name.as_bytes() == b".git");
    let path = match project.relative(&real) {
        Some(path) if !is_in_git_folder(&path) => path,
        _ => {
            return Err(Error::new(
                ErrorKind::LinkOutsideProject,
                format!("a link leads to `{real}`"),
                "put the file itself there",
            ));
        }
    };
    let original = Original::read(&real)?;
    let text = match pending.get(&path) {
        Some(text) => text.clone(),
        None => text_at(&real)?,
    };
    let Texts {
        with_part,
        without_part,
    } = part.apply(home, &real, &text)?;
    let state = if with_part == text {
        OutputState::Ok
    } else if without_part == text {
        OutputState::Missing
    } else if with_part == without_part {
        OutputState::Extra
    } else {
        OutputState::Stale
    };
    Ok(PlannedOutput {
        output: Output {
            path,
            state,
            problem: None,
        },
        write: (state != OutputState::Ok).then_some((original, with_part)),
    })
}
