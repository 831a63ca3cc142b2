//! Chooses the blocks in `AGENTS.md` and `CLAUDE.md` that point agents at a project's index of
//! stubs.

use crate::catalog::Presentation;
use crate::util::block::Marks;

pub(super) const POINTER_MARKS: Marks =
    Marks("<!-- skillstow: begin -->", "<!-- skillstow: end -->");

const POINTER: &str = "This project's skills are listed in `.skillstow/index.md`. Unless they are \
    listed for you \
already, read it before you start.\n\
If that file is missing, stop, and ask the user to run `skillstow sync`.\n";

/// OpenCode reads `CLAUDE.md` only where it finds no `AGENTS.md`, and knows no imports.
const SEE_CLAUDE: &str = "This project's instructions are in `CLAUDE.md`. Unless you have them \
    already, read it first.\n";

/// Our blocks for a project's two instruction files. An empty one is not written.
///
/// Agents read one of these files in place of the other, so a file that exists only for our block
/// could hide the project's own instructions. Claude Code reads no `AGENTS.md`, in any folder, once
/// it finds a `CLAUDE.md`, so that file is never created. `AGENTS.md` is created beside a
/// `CLAUDE.md` only for an agent that cannot read that one, and then refers to it.
#[derive(Default)]
pub(super) struct Pointers {
    pub(super) agents: String,
    pub(super) claude: String,
}

impl Pointers {
    /// Chooses the blocks. `agents` and `claude` are the texts of the two files, and `stubbed` the
    /// targets with stubs.
    pub(super) fn for_files(agents: &str, claude: &str, stubbed: &[&Presentation]) -> Self {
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
