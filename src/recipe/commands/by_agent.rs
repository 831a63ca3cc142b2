//! Plans `recipe apply --by AGENT`, which hands a skill to an agent and records what that changes.

use super::context::{RecipeContext, RecipeOptions, recipe_context};
use super::dry_run::DryRun;
use super::job::{Job, Run};
use super::plan::RecipePlan;
use super::skills::Prefer;
use crate::agent::Agent;
use crate::home::Home;
use crate::home::copies::verified_copy;
use crate::platform::conventions::PathText as _;
use crate::recipe::call::Call;
use crate::recipe::description::Description;
use crate::recipe::directive::Purpose;
use crate::recipe::interpreter::Interpreter;
use crate::recipe::skill::RecipeSkill;
use crate::recipe::terminal::Output;
use crate::skill::{MANIFEST, SkillId};
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices};

/// For each agent, the program and the flags that start a session with a first prompt.
const SESSIONS: [(&str, &str); 6] = [
    ("claude-code", "claude"),
    ("codex", "codex"),
    ("gemini-cli", "gemini --prompt-interactive"),
    ("github-copilot", "copilot --interactive"),
    ("opencode", "opencode --prompt"),
    ("pi", "pi"),
];

struct ByAgent {
    agent: &'static Agent,
    skill: RecipeSkill,
    session: Call,
    tests: Vec<Call>,
}

pub(crate) fn plan_apply_by_agent<'a>(
    home: &'a Home,
    skills: &[SkillId],
    agent: &str,
    options: RecipeOptions,
) -> Result<RecipePlan<'a>> {
    let agent = Agent::find(agent)?;
    let Some((_, program)) = SESSIONS.iter().find(|(id, _)| *id == agent.id) else {
        let known: Vec<_> = SESSIONS.iter().map(|(id, _)| *id).collect();
        return Err(Error::invalid(
            format!("skillstow cannot start {}", agent.name),
            format!("use one of {}", known.join(", ")),
        ));
    };
    let [id] = skills else {
        return Err(Error::invalid(
            "an agent follows one skill at a time",
            "name exactly one",
        ));
    };
    if options.terminal.is_none() && !home.options.dry_run {
        return Err(Error::invalid(
            "the agent needs a person at a terminal",
            "run this in one, without `--json`",
        ));
    }
    let context = recipe_context(home, options)?;
    let interpreter = context.interpreter(None)?;
    if interpreter.project.lock.recipes.contains_key(id) {
        let need = Need::run(
            Code::Conflict,
            format!("`{id}` is applied already"),
            &["recipe", "remove", id.as_str()],
        );
        return Err(Error::refused(need, "remove it first"));
    }
    let tests = Description::of(&interpreter.tree)?.tests(&context.head().unwrap_or_default());
    drop(interpreter);
    let skill = context.load_skill(id, context.entry(id, Prefer::Catalog)?)?;
    context.check_policy(&skill)?;

    let folder = verified_copy(home, id, skill.entry.tree, &mut Notices::default())?;
    let prompt = format!(
        "Follow the skill in {} to change this project. Do not commit. When you are done, ask me \
         to end this session, so that skillstow can record and test your changes.",
        folder.join(MANIFEST).with_slashes()
    );
    let mut command = format!("{program} {}", quoted(&prompt));
    // The other agents ask before they read outside the project. This one refuses.
    if agent.id == "gemini-cli" {
        let folder = quoted(&folder.with_slashes());
        command = format!("{command} --include-directories {folder}");
    }
    let session = Call {
        in_terminal: Some(Output::Shown),
        ..Call::of(&skill, &command, Purpose::Step)
    };
    context.plan(ByAgent {
        agent,
        skill,
        session,
        tests,
    })
}

/// Makes `text` one word for bash.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

impl ByAgent {
    fn work(&self, context: &RecipeContext<'_>, interpreter: &mut Interpreter<'_>) -> Result<()> {
        let id = &self.skill.id;
        if let Some(changes) = interpreter.run_agent_and_diff(id, &self.session)? {
            interpreter.record(id, &changes, &|| {
                context.interpreter_in(&context.root, None)
            })?;
        }
        // A whole session is not thrown away for a failed test. `recipe remove` takes it back.
        let tests = interpreter.test(&[&self.skill], self.tests.clone())?;
        interpreter
            .transcript
            .notices
            .needs
            .extend(tests.iter().filter_map(|test| test.need()));
        interpreter.transcript.tests = tests;
        Ok(())
    }
}

impl Job for ByAgent {
    fn message(&self) -> String {
        format!("Have {} apply {}", self.agent.name, self.skill.id)
    }

    fn skills(&self) -> Vec<&RecipeSkill> {
        vec![&self.skill]
    }

    fn dry_run(&self, context: &RecipeContext<'_>) -> Result<DryRun> {
        DryRun::of(context.interpreter(None)?, |interpreter| {
            self.work(context, interpreter)
        })
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        let context = run.context;
        run.in_place(|interpreter, _| self.work(context, interpreter))
    }
}
