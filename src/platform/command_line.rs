//! Writes the command line that an agent hands to a shell to run a hook.
//!
//! On Windows that shell may be Git's bash, PowerShell or `cmd`, and the agent does not say which.
//! All three read double quotes around an argument alike. But PowerShell takes a quoted first word
//! for a string to print, so the program's path must do without quotes.

use std::path::Path;

use super::conventions::PathText as _;
use super::names::short_path;

/// A word that no quoting would bring through the shell unchanged.
#[derive(Debug, PartialEq)]
pub(crate) struct UnquotableWord(pub(crate) String);

/// Joins a program and its arguments.
pub(crate) fn join_command(words: &[String]) -> Result<String, UnquotableWord> {
    if cfg!(windows) {
        return join_for_windows(words);
    }
    let mut quoted = Vec::new();
    for word in words {
        quoted.push(shlex::try_quote(word).map_err(|_| UnquotableWord(word.clone()))?);
    }
    Ok(quoted.join(" "))
}

/// Puts `word` in double quotes on Windows, if all three shells would then read it as it is. That is
/// for hints too, since `cmd` knows no single quotes.
pub(crate) fn double_quoted_on_windows(word: &str) -> Option<String> {
    if cfg!(windows) {
        double_quoted(word)
    } else {
        None
    }
}

fn double_quoted(word: &str) -> Option<String> {
    // One shell or another gives each of these a meaning, even between double quotes.
    let is_misread = word.contains(['"', '$', '`', '%', '!', '\n'])
        || word.contains(r"\\")
        || word.ends_with('\\');
    (!is_misread).then(|| format!("\"{word}\""))
}

fn join_for_windows(words: &[String]) -> Result<String, UnquotableWord> {
    let Some((program, arguments)) = words.split_first() else {
        return Ok(String::new());
    };
    let mut line =
        program_without_quotes(program).ok_or_else(|| UnquotableWord(program.clone()))?;
    for argument in arguments {
        line.push(' ');
        if needs_no_quotes(argument) {
            line.push_str(argument);
        } else {
            let quoted = double_quoted(argument).ok_or_else(|| UnquotableWord(argument.clone()))?;
            line.push_str(&quoted);
        }
    }
    Ok(line)
}

/// Spells the program's folder by its short name, such as `C:/PROGRA~1`, if it would need quotes.
/// The file keeps its name, by which the hook is later known as ours.
fn program_without_quotes(program: &str) -> Option<String> {
    if needs_no_quotes(program) {
        return Some(program.to_owned());
    }
    let path = Path::new(program);
    let short = short_path(path.parent()?)?
        .join(path.file_name()?)
        .with_slashes();
    needs_no_quotes(&short).then_some(short)
}

fn needs_no_quotes(word: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:~+".contains(c);
    !word.is_empty() && !word.starts_with('~') && word.chars().all(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn join(words: &[&str]) -> Result<String, UnquotableWord> {
        join_for_windows(&Vec::from_iter(words.iter().map(ToString::to_string)))
    }

    #[test]
    fn on_windows_only_arguments_are_quoted() {
        assert_eq!(
            join(&["C:/Users/Zoë/skillstow.exe", "--home", "C:/it's (my) home"]).unwrap(),
            r#"C:/Users/Zoë/skillstow.exe --home "C:/it's (my) home""#
        );
    }

    #[test]
    fn on_windows_what_one_of_the_shells_would_misread_is_refused() {
        for word in ["C:/$HOME", "100%", "a\"b", "a`b"] {
            assert_eq!(join(&["skillstow", word]), Err(UnquotableWord(word.into())));
        }
        let without_short_name = "C:/no such folder/skillstow.exe";
        assert_eq!(
            join(&[without_short_name, "hook"]),
            Err(UnquotableWord(without_short_name.into()))
        );
    }
}
