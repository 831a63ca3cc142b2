//! Asks questions on the terminal. Escape and Ctrl-C both mean "no".

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::{fmt, io};

use dialoguer::console::{Key, Term, truncate_str};
use dialoguer::theme::Theme;
use dialoguer::{Input, MultiSelect, Select};

use super::line::{escape, shorten};
use crate::platform::process::Cancellation;
use crate::platform::signals;
use crate::util::error::Result;

/// Whether SIGINT ends the process. It does not during a prompt, which hides the cursor and raises
/// SIGINT itself on Ctrl-C, and so would leave the cursor hidden.
static INTERRUPT_ENDS_PROCESS: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let flag = Arc::new(AtomicBool::new(true));
    // Without the handler, Ctrl-C merely does what it always does.
    let _ = signals::end_on_interrupt_while(&flag);
    flag
});

/// Makes signals cancel the work in place of ending the process, so that the work can stop its
/// child processes and clean up.
pub(super) fn cancellation() -> Result<Cancellation> {
    INTERRUPT_ENDS_PROCESS.store(false, Ordering::SeqCst);
    let flag = Arc::<AtomicBool>::default();
    signals::catch_termination(&flag)?;
    Ok(flag.into())
}

/// The default theme, except that it puts no colon after a question mark.
struct Questions;

impl Theme for Questions {
    fn format_prompt(&self, f: &mut dyn fmt::Write, prompt: &str) -> fmt::Result {
        write!(
            f,
            "{prompt}{}",
            if prompt.ends_with('?') { "" } else { ":" }
        )
    }

    fn format_input_prompt(
        &self,
        f: &mut dyn fmt::Write,
        prompt: &str,
        _default: Option<&str>,
    ) -> fmt::Result {
        self.format_input_prompt_selection(f, prompt, "")
    }

    fn format_input_prompt_selection(
        &self,
        f: &mut dyn fmt::Write,
        prompt: &str,
        answer: &str,
    ) -> fmt::Result {
        self.format_prompt(f, prompt)?;
        write!(f, " {answer}")
    }
}

/// Asks until the answer is yes or no.
pub(super) fn confirm(question: &str) -> Result<bool> {
    Ok(confirm_or::<()>(question, &[])? == Reply::Yes)
}

/// An answer that a question offers besides yes and no.
pub(super) struct Alternative<T> {
    /// The word to type. Its first letter is enough.
    pub(super) word: &'static str,
    pub(super) meaning: &'static str,
    pub(super) value: T,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reply<T> {
    Yes,
    No,
    Other(T),
}

/// Asks until the answer is yes, no or one of `alternatives`. The answer is a whole line, so that the
/// Enter after a `y` is not left over for the next question.
pub(super) fn confirm_or<T: Copy>(
    question: &str,
    alternatives: &[Alternative<T>],
) -> Result<Reply<T>> {
    let terminal = Term::stderr();
    let mut letters = String::from("y/N");
    for Alternative { word, meaning, .. } in alternatives {
        terminal.write_line(&format!("  {word:.1}: {meaning}"))?;
        letters += &format!("/{word:.1}");
    }
    loop {
        terminal.write_str(&format!("{} [{letters}] ", escape(question)))?;
        let answer = read_line(&terminal, Echo::On)?.unwrap_or_default();
        let answer = answer.trim().to_lowercase();
        let is = |word: &str| answer == word || answer == word[..1];
        if is("yes") {
            return Ok(Reply::Yes);
        }
        if answer.is_empty() || is("no") {
            return Ok(Reply::No);
        }
        if let Some(chosen) = alternatives.iter().find(|other| is(other.word)) {
            return Ok(Reply::Other(chosen.value));
        }
        terminal.write_line("Type y or n, then Enter.")?;
    }
}

/// Asks for one of `items`, and returns its index. Returns `None` if the person backs out.
pub(super) fn choose(question: &str, items: &[String]) -> Result<Option<usize>> {
    let items = items.iter().map(|text| fit_to_line(text));
    ask(|| {
        Select::with_theme(&Questions)
            .with_prompt(question)
            .items(items)
            .default(0)
            .interact_opt()
    })
}

/// Asks for one of `choices` by its label, and returns its value.
pub(super) fn choose_value<T: Copy>(question: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    let labels: Vec<_> = choices.iter().map(|(label, _)| label.to_string()).collect();
    Ok(choose(question, &labels)?.map(|index| choices[index].1))
}

/// Asks for a line of text. Returns `None` if it is blank, or the person backs out.
pub(super) fn text(question: &str) -> Result<Option<String>> {
    let answer = ask(|| {
        Input::<String>::with_theme(&Questions)
            .with_prompt(question)
            .allow_empty(true)
            .interact_text()
            .map(Some)
    })?;
    Ok(answer.filter(|text| !text.trim().is_empty()))
}

/// Prints `about`, which may have several lines, and asks for the value of `name`.
pub(super) fn value(about: &str, name: &str, echo: Echo) -> Result<Option<String>> {
    let terminal = Term::stderr();
    for line in about.lines() {
        terminal.write_line(&escape(line))?;
    }
    if echo == Echo::On {
        return text(name);
    }
    terminal.write_str(&format!("{name} (not shown): "))?;
    Ok(read_line(&terminal, Echo::Off)?.filter(|typed| !typed.is_empty()))
}

/// Whether what is typed is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Echo {
    On,
    Off,
}

/// Reads up to Enter. Returns `None` after Escape, Ctrl-C or Ctrl-D.
fn read_line(terminal: &Term, echo: Echo) -> Result<Option<String>> {
    const CTRL_D: char = '\u{4}';
    // Key by key, so that Ctrl-C leaves the terminal as it was.
    let answer = ask(|| {
        let mut typed = String::new();
        loop {
            match terminal.read_key()? {
                Key::Enter => return Ok(Some(typed)),
                Key::Escape | Key::Char(CTRL_D) => return Ok(None),
                Key::Backspace if !typed.is_empty() => {
                    typed.pop();
                    if echo == Echo::On {
                        terminal.write_str("\u{8} \u{8}")?;
                    }
                }
                Key::Char(c) if !c.is_control() => {
                    typed.push(c);
                    if echo == Echo::On {
                        terminal.write_str(&c.to_string())?;
                    }
                }
                _ => {}
            }
        }
    })?;
    terminal.write_line("")?;
    Ok(answer)
}

/// Asks for any number of `items`, and returns their indices. Each item is a label, and whether it
/// starts out checked.
pub(super) fn choose_some(
    question: &str,
    items: impl Iterator<Item = (String, bool)>,
) -> Result<Option<Vec<usize>>> {
    let items = items.map(|(text, checked)| (fit_to_line(&shorten(&text, usize::MAX)), checked));
    let question = format!("{question} (space selects, `a` selects all, enter goes on)");
    ask(|| {
        MultiSelect::new()
            .with_prompt(question)
            .items_checked(items)
            .report(false)
            .max_length(15)
            .interact_opt()
    })
}

/// Cuts a picker's item to the terminal's width, since a wrapped one would throw the redrawing off.
fn fit_to_line(text: &str) -> String {
    let width = usize::from(Term::stderr().size().1).saturating_sub(8);
    truncate_str(&escape(text), width, "…").into_owned()
}

/// Runs `prompt`, turns Ctrl-C into `None`, and shows the cursor again.
fn ask<T>(prompt: impl FnOnce() -> dialoguer::Result<Option<T>>) -> Result<Option<T>> {
    INTERRUPT_ENDS_PROCESS.store(false, Ordering::SeqCst);
    let answer = prompt();
    let _ = Term::stderr().show_cursor();
    INTERRUPT_ENDS_PROCESS.store(true, Ordering::SeqCst);
    match answer.map_err(io::Error::from) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(None),
        answer => Ok(answer?),
    }
}
