//! The files that go with a project's stubs: an index, pointers to it, a read rule and git rules.
//!
//! Each is worked out from what is there now, so the same code adds, renews and removes our part.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::{Mode, Presentation};
use crate::deploy::Receipt;
use crate::home::Home;
use crate::home::lookup::nearest_project;
use crate::object::TreePath;
use crate::project::{FILE, LOCK, Original, Project, literal};
use crate::render::stub;
use crate::render::stub::{INDEX_MARK, Listed};
use crate::util::block::Marks;
use crate::util::code::Code;
use crate::util::error::{Error, ErrorKind, Result, if_found};
use crate::util::jsonc;
use crate::util::jsonc::{JsonFile, malformed};
use crate::util::notice::Warning;

const INDEX: &str = ".skillstow/index.md";

const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

const POINTER_MARKS: Marks = Marks("<!-- skillstow: begin -->", "<!-- skillstow: end -->");

const IGNORE_MARKS: Marks = Marks("# skillstow stubs: begin", "# skillstow stubs: end");

const POINTER: &str = "This project's skills are listed in `.skillstow/index.md`. Unless they are listed for you \
already, read it before you start.\nIf that file is missing, stop, and ask the user to run `skillstow sync`.\n";

/// OpenCode reads `CLAUDE.md` only where it finds no `AGENTS.md`, and knows no imports.
const SEE_CLAUDE: &str = "This project's instructions are in `CLAUDE.md`. Unless you have them already, read it first.\n";

/// By folder of the project.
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

/// Gives a file's text with our part, and without it.
type Editor<'a> = &'a dyn Fn(&Path, &str) -> Result<[String; 2]>;

/// What an index notes about how it was made.
#[derive(Default, serde::Deserialize, Serialize)]
struct Note {
    /// Of the project's file and lock, and the home.
    digest: String,
    /// The read rule that was added, so that no other is ever taken out.
    rule: Option<String>,
}

impl Note {
    fn of(index: &str) -> Option<Self> {
        serde_json::from_str(
            index
                .lines()
                .next()?
                .strip_prefix(INDEX_MARK)?
                .strip_suffix("-->")?,
        )
        .ok()
    }
}

/// Our blocks for a project's two instruction files. An empty one is not written.
///
/// Agents read one of these files in place of the other, so a file that exists only for our block
/// could hide the project's own instructions. Claude Code reads no `AGENTS.md`, in any folder, once it
/// finds a `CLAUDE.md`, so that file is never created. `AGENTS.md` is created beside a `CLAUDE.md`
/// only for an agent that cannot read that one, and then refers to it.
#[derive(Default)]
struct Pointers {
    agents: String,
    claude: String,
}

impl Pointers {
    /// `agents` and `claude` are the texts of the two files, and `stubbed` the targets with stubs.
    fn for_files(agents: &str, claude: &str, stubbed: &[&Presentation]) -> Self {
        if stubbed.is_empty() {
            return Self::default();
        }
        let without_block = |text: &str| POINTER_MARKS.put(text, "");
        let has_own_text = |text: &str| !without_block(text).trim().is_empty();
        // The texts are equal if one file is a link to the other.
        let is_one_file = !claude.is_empty() && claude == agents;
        if !has_own_text(claude) && !is_one_file {
            return Self {
                agents: POINTER.into(),
                claude: String::new(),
            };
        }
        let mut pointers = Self {
            agents: POINTER.into(),
            claude: POINTER.into(),
        };
        if is_one_file {
            return pointers;
        }
        let see_claude = SEE_CLAUDE.trim_end();
        if has_own_text(agents) {
            // The file may be one that we created, and that someone has added to.
            if agents.contains(see_claude) && !without_block(agents).contains(see_claude) {
                pointers.agents.push_str(SEE_CLAUDE);
            }
        } else if stubbed.iter().all(|target| reads_claude_file(target)) {
            pointers.agents.clear();
        } else {
            pointers.agents.push_str(SEE_CLAUDE);
        }
        pointers
    }
}

/// Whether all the agents of a target are known to read `CLAUDE.md`.
fn reads_claude_file(target: &Presentation) -> bool {
    !target.agents.is_empty()
        && target
            .agents
            .iter()
            .all(|agent| agent == "claude-code" || agent == "opencode")
}

fn text_at(path: &Path) -> Result<String> {
    String::from_utf8(if_found(fs_err::read(path))?.unwrap_or_default())
        .map_err(|_| malformed(path, "it is not UTF-8"))
}

fn stub_inputs_digest(home: &Home, project: &Project) -> String {
    let inputs = (
        &project.file.presentations,
        &project.lock.pins,
        home.store.layout().root(),
    );
    format!(
        "{:.16}",
        blake3::hash(format!("{inputs:?}").as_bytes()).to_hex()
    )
}

/// `pending` has the texts of files that the same plan writes for another reason.
pub(crate) fn plan_outputs(
    home: &Home,
    project: &Project,
    stubs: &Stubs,
    pending: &BTreeMap<TreePath, String>,
) -> Result<Vec<PlannedOutput>> {
    let stubbed: Vec<_> = project
        .file
        .presentations
        .values()
        .filter(|presentation| presentation.mode == Mode::Stub)
        .collect();
    let (has_stubs, has_claude) = (
        !stubbed.is_empty(),
        stubbed
            .iter()
            .any(|presentation| presentation.agents.contains("claude-code")),
    );
    let when = |is_wanted: bool, lines: &str| {
        if is_wanted {
            lines.to_owned()
        } else {
            String::new()
        }
    };
    let read = |name| text_at(&project.root.join(name)).unwrap_or_default();
    let own_rule = read_rule(&home.store.layout().copies());
    // If the index has been deleted, the git rules still show that there were stubs.
    let last_rule = Note::of(&read(INDEX)).map_or_else(
        || {
            IGNORE_MARKS
                .are_in(&read(".gitignore"))
                .then(|| own_rule.clone())
        },
        |note| note.rule,
    );
    let rule = has_claude.then_some(own_rule);

    let note = serde_json::to_string(&Note {
        digest: stub_inputs_digest(home, project),
        rule: rule.clone(),
    })
    .map_err(std::io::Error::from)?;
    let by_id: BTreeMap<_, _> = stubs
        .values()
        .flatten()
        .map(|skill| (&skill.id, skill))
        .collect();
    let index = when(
        has_stubs,
        &stub::index(by_id.into_values(), &note.replace('>', "\\u003e")),
    );
    let folders = stubs.iter().flat_map(|(folder, skills)| {
        skills
            .iter()
            .map(move |skill| format!("/{}/{}/\n", literal(&folder.to_string()), skill.id))
    });
    let ignored: BTreeSet<_> = folders
        .chain(has_claude.then(|| format!("/{LOCAL_SETTINGS}\n")))
        .collect();

    let block = |marks: Marks, lines: String| {
        move |_: &Path, text: &str| Ok([marks.put(text, &lines), marks.put(text, "")])
    };
    let pointers = Pointers::for_files(&read("AGENTS.md"), &read("CLAUDE.md"), &stubbed);
    let edits: [(&str, bool, Editor<'_>); 5] = [
        (
            INDEX,
            has_stubs,
            &|path, text| match text.is_empty() || text.starts_with(INDEX_MARK) {
                true => Ok([index.clone(), String::new()]),
                false => Err(malformed(path, "skillstow did not write it")),
            },
        ),
        (
            "AGENTS.md",
            !pointers.agents.is_empty(),
            &block(POINTER_MARKS, pointers.agents.clone()),
        ),
        (
            "CLAUDE.md",
            !pointers.claude.is_empty(),
            &block(POINTER_MARKS, pointers.claude.clone()),
        ),
        (
            ".gitignore",
            has_stubs,
            &block(IGNORE_MARKS, String::from_iter(ignored)),
        ),
        (LOCAL_SETTINGS, has_claude, &|path, text| {
            let ours = [last_rule.as_deref(), rule.as_deref()];
            Ok([
                with_rule(path, text, ours, rule.as_deref())?,
                with_rule(path, text, ours, None)?,
            ])
        }),
    ];
    let mut outputs = Vec::<PlannedOutput>::new();
    for (name, is_wanted, edit) in edits {
        let path = TreePath::parse(name)?;
        let planned = plan_output(project, &path, pending, edit).unwrap_or_else(|error| {
            let output = Output {
                path,
                state: OutputState::Foreign,
                problem: Some(error.with_next_step()),
            };
            PlannedOutput {
                output,
                write: None,
            }
        });
        // One of them may be a link to another.
        let is_new = outputs
            .iter()
            .all(|known| known.output.path != planned.output.path);
        outputs.extend((is_new && (is_wanted || planned.write.is_some())).then_some(planned));
    }
    Ok(outputs)
}

/// Whether the nearest project's stubs may be out of date. It renders nothing, and so is cheap
/// enough for any command.
pub(crate) fn check_stubs(home: &Home) -> Result<Option<Warning>> {
    let Some(root) = Project::nearest(&home.environment)? else {
        return Ok(None);
    };
    let index = text_at(&root.join(INDEX)).unwrap_or_default();
    if index.is_empty()
        && !Original::read(&root.join(FILE))?
            .text
            .to_lowercase()
            .contains("stub")
    {
        return Ok(None);
    }
    let Some(project) = nearest_project(home)? else {
        return Ok(None);
    };
    let mut folders = project
        .file
        .presentations
        .keys()
        .filter(|folder| project.has_stubs_at(folder))
        .peekable();
    let is_whole = |folder: &TreePath| {
        let Ok((receipt, _)) = Receipt::load(&root.join(folder)) else {
            return false;
        };
        let has_pins = project
            .lock
            .pins
            .values()
            .any(|pin| pin.targets.contains_key(folder));
        let is_there = |id: &str, real| {
            root.join(folder).join(id).exists()
                && home
                    .store
                    .layout()
                    .copies()
                    .join(format!("{real}"))
                    .exists()
        };
        (!has_pins || !receipt.skills.is_empty())
            && receipt
                .skills
                .iter()
                .all(|(id, entry)| entry.real.is_none_or(|real| is_there(id.as_str(), real)))
    };
    let has_block = |name: &str, marks: Marks| {
        text_at(&root.join(name))
            .ok()
            .is_none_or(|text| marks.are_in(&text))
    };
    let is_current = match folders.peek() {
        None => Note::of(&index).is_none(),
        Some(_) => {
            Note::of(&index).is_some_and(|note| note.digest == stub_inputs_digest(home, &project))
                && folders.all(is_whole)
                && has_block(".gitignore", IGNORE_MARKS)
                && (has_block("AGENTS.md", POINTER_MARKS) || has_block("CLAUDE.md", POINTER_MARKS))
        }
    };
    let message =
        format!("this project's stubs do not match `{LOCK}` and this home; run `skillstow sync`");
    Ok((!is_current).then_some(Warning::new(Code::StaleStubs, message)))
}

fn plan_output(
    project: &Project,
    path: &TreePath,
    pending: &BTreeMap<TreePath, String>,
    edit: Editor<'_>,
) -> Result<PlannedOutput> {
    let real = project.inside(path)?;
    let path = project
        .relative(&real)
        .filter(|path| !path.names().any(|name| name.as_bytes() == b".git"));
    let path = path.ok_or_else(|| {
        Error::new(
            ErrorKind::LinkOutsideProject,
            format!("a link leads to `{real}`"),
            "put the file itself there",
        )
    })?;
    let (original, text) = (
        Original::read(&real)?,
        pending
            .get(&path)
            .cloned()
            .map_or_else(|| text_at(&real), Ok)?,
    );
    let [with, without] = edit(&real, &text)?;
    let state = match () {
        () if with == text => OutputState::Ok,
        () if without == text => OutputState::Missing,
        () if with == without => OutputState::Extra,
        () => OutputState::Stale,
    };
    Ok(PlannedOutput {
        output: Output {
            path,
            state,
            problem: None,
        },
        write: (with != text).then_some((original, with)),
    })
}

/// Claude Code asks before each read outside the project. Its patterns are those of `.gitignore`,
/// with `//` for an absolute path.
fn read_rule(folder: &Path) -> String {
    let escape = |c: char| "\\[]*?".contains(c).then_some('\\').into_iter().chain([c]);
    format!(
        "Read(/{}/**)",
        folder
            .to_string_lossy()
            .chars()
            .flat_map(escape)
            .collect::<String>()
    )
}

/// `text` with `wanted` as its only rule of those that are `ours`.
fn with_rule(
    path: &Path,
    text: &str,
    ours: [Option<&str>; 2],
    wanted: Option<&str>,
) -> Result<String> {
    const PLACE: [&str; 2] = ["permissions", "allow"];
    if ours == [None; 2] {
        return Ok(text.into());
    }
    let (file, mut missing, mut is_edited) = (JsonFile::parse(path, text)?, wanted, false);
    for entry in file
        .get(&PLACE)
        .and_then(|list| list.as_array())
        .map(|list| list.elements())
        .unwrap_or_default()
    {
        match entry.to_serde_value().unwrap_or_default().as_str() {
            None => {}
            rule if rule == wanted => missing = None,
            rule if ours.contains(&rule) => {
                entry.remove();
                is_edited = true;
            }
            _ => {}
        }
    }
    match missing {
        Some(rule) => {
            _ = file
                .list(&PLACE[..1], PLACE[1])?
                .append(jsonc::input(&rule.into()))
        }
        None if is_edited => file.prune(&PLACE),
        None => return Ok(text.into()),
    }
    Ok(file.into_text())
}
