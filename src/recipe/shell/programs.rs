//! Knows which arguments the common shell builtins and interpreters evaluate as code.
//!
//! Each function takes the words of one simple command, without their quotes.

const SHELLS: [&str; 7] = ["sh", "bash", "dash", "ash", "ksh", "zsh", "su"];

const INTERPRETERS: [&str; 7] = ["node", "bun", "tsx", "python", "perl", "ruby", "osascript"];

/// Words that may stand before the name of the program that a command runs.
const PREFIXES: [&str; 15] = [
    "sudo", "env", "exec", "command", "builtin", "time", "!", "{", "if", "then", "elif", "else",
    "while", "until", "do",
];

const NUMERIC_COMPARISONS: [&str; 6] = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

/// Returns how the word at `index` is evaluated once the shell has expanded it.
pub(super) fn evaluation_of(words: &[String], index: usize) -> Evaluation {
    let earlier = &words[..index];
    match program(earlier) {
        Some(("let", _)) => return Evaluation::Arithmetic,
        Some(("eval" | "trap" | "ssh", _)) => return Evaluation::Program,
        Some(("sed" | "awk" | "gawk", arguments)) if is_script_next(arguments) => {
            return Evaluation::Program;
        }
        _ => {}
    }
    let Some((previous, before_previous)) = earlier.split_last() else {
        return Evaluation::None;
    };

    // `[` and `test` parse their numbers, but `[[` evaluates them.
    let is_comparison = |word: &String| NUMERIC_COMPARISONS.contains(&word.as_str());
    let is_compared = is_comparison(previous) || words.get(index + 1).is_some_and(is_comparison);
    if is_compared && !earlier.iter().any(|word| word == "[" || word == "test") {
        let closes_later = words[index..].iter().any(|word| word == "]]");
        if closes_later || earlier.iter().any(|word| word == "[[") {
            return Evaluation::Arithmetic;
        }
    }

    // The interpreter may come late in the command, as in `docker exec app sh -c PROGRAM`.
    for word in before_previous.iter().rev() {
        if takes_program_after(base_name(word), previous) {
            return Evaluation::Program;
        }
    }
    Evaluation::None
}

/// Whether the word after these `arguments` of `sed` or `awk` is a script, and not a file or a
/// variable.
fn is_script_next(arguments: &[String]) -> bool {
    let takes_value = |word: &str| ["-v", "-F", "-f"].contains(&word);
    let mut previous = "";
    let mut has_script = false;
    for word in arguments {
        let is_operand = !word.is_empty() && !word.starts_with('-');
        has_script |= previous == "-f" || (is_operand && !takes_value(previous));
        previous = word;
    }
    previous == "-e" || !(has_script || takes_value(previous))
}

/// Whether the command runs its standard input as a program.
pub(super) fn runs_its_input(words: &[String]) -> bool {
    let Some((name, arguments)) = program(words) else {
        return false;
    };
    if !SHELLS.contains(&name) && !INTERPRETERS.contains(&name) {
        return false;
    }
    match arguments
        .iter()
        .find(|word| *word == "-" || *word == "-s" || !word.starts_with('-'))
    {
        Some(first) => first.starts_with('-'),
        None => true,
    }
}

/// Whether the command may evaluate the text of a variable or argument as a number or a variable's
/// name. Bash then runs any command substitution in an array subscript within that text.
pub(super) fn evaluates_subscripts(words: &[String]) -> bool {
    let has = |wanted: &str| words.iter().any(|word| word == wanted);
    match program(words) {
        Some(("let" | "declare" | "typeset" | "local" | "read" | "unset", _)) => true,
        Some(("printf" | "test" | "[", _)) => has("-v"),
        _ => has("[[") || has("]]"),
    }
}

/// Returns the name of the program that the words run, and its arguments.
fn program(words: &[String]) -> Option<(&str, &[String])> {
    let is_prefix = |word: &String| {
        PREFIXES.contains(&word.as_str()) || word.contains('=') || word.starts_with('-')
    };
    let start = words.iter().position(|word| !is_prefix(word))?;
    Some((base_name(&words[start]), &words[start + 1..]))
}

/// Turns `/usr/bin/python3.12` into `python`.
fn base_name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// Whether the argument after `option` is the text of a program for `name`.
fn takes_program_after(name: &str, option: &str) -> bool {
    let is_short = option.starts_with('-') && !option.starts_with("--");
    if SHELLS.contains(&name) || name == "python" {
        is_short && option.ends_with('c')
    } else if INTERPRETERS.contains(&name) {
        (is_short && option.ends_with(['e', 'E'])) || ["-p", "--eval", "--print"].contains(&option)
    } else {
        false
    }
}

/// What happens to a value after the shell has expanded it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Evaluation {
    None,
    Arithmetic,
    /// The value is part of the text of a program, such as the argument of `sh -c`.
    Program,
}
