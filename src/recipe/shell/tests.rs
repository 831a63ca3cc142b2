//! Runs the generated scripts with real shells.

use std::process::Command;

use super::{commands, script};
use crate::testing::check_many;

/// A value with every kind of quote and expansion, a glob, repeated spaces, and a delimiter's name.
const AWKWARD: &str = "a  b'\"$(touch ran)`touch ran`\\ * é $HOME & EOF\\";

const SUBSCRIPT: &str = "a[$(touch ran)]";

/// Returns what `command` prints in `shell`, or the reason why the value was refused.
fn run(shell: &str, command: &str, value: &str) -> Result<String, String> {
    let values = [("v".to_owned(), value.to_owned())].into();
    let script = script(command, &values).map_err(|error| error.to_string())?;
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(shell)
        .args(["-c", &script.text])
        .envs(script.variables)
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{shell}: {}: {output:?}",
        script.text
    );
    assert!(
        !folder.path().join("ran").exists(),
        "{shell} ran the value: {}",
        script.text
    );
    Ok(String::from_utf8(output.stdout).unwrap())
}

#[test]
fn a_value_arrives_exactly_in_every_kind_of_quoting() {
    for (command, expected) in [
        ("printf %s {{v}}", "@"),
        ("printf %s \"<{{v}}>\"", "<@>"),
        ("printf %s '<{{v}}>'", "<@>"),
        ("printf %s \"$(printf %s {{ v }})\"", "@"),
        ("printf %s \"`printf %s {{v}}`\"", "@"),
        ("printf %s \"$(case a in a) printf %s {{v}};; esac)\"", "@"),
        ("printf %s ${unset:-{{v}}} \"${unset:-{{v}}}\"", "@@"),
        ("x={{v}}end; printf %s \"${x#{{v}}}\"", "end"),
        (
            "printf %s ${{v}} \"${{v}}\" \\{{v}} \"\\{{v}}\"",
            "$@$@@\\@",
        ),
        ("printf %s a#{{v}} # it's {{v}}", "a#@"),
        ("cat <<EOF\nport={{v}}\nEOF", "port=@\n"),
        (
            "cat <<EOF\nit's \"{{v}}\" # '{{v}}'\nEOF",
            "it's \"@\" # '@'\n",
        ),
        (
            "cat <<EOF\n$(printf %s {{v}}) ${unset:-{{v}}}\nEOF",
            "@ @\n",
        ),
        (
            "cat <<'EOF'\n$HOME `x` \\n \\{{v}} ${{v}} \\\nEOF",
            "$HOME `x` \\n \\@ $@ \\\n",
        ),
        ("cat <<\\EOF\n  é{{v}}\n\nEOF", "  é@\n\n"),
        ("cat <<-\"THE END\"\n\t{{v}}\n\tTHE END", "@\n"),
        (
            "cat <<A; cat <<'B'; printf %s {{v}}\n1{{v}}\nA\n2{{v}}\nB",
            "1@\n2@\n@",
        ),
        ("x=$(cat <<'EOF'\n{{v}}\nEOF\n); printf %s \"$x\"", "@"),
        ("sh -c 'printf %s \"$1\"' name {{v}}", "@"),
    ] {
        for shell in ["bash", "sh"] {
            let expected = expected.replace('@', AWKWARD);
            assert_eq!(
                run(shell, command, AWKWARD),
                Ok(expected),
                "{shell}: {command}"
            );
        }
    }
    assert_eq!(
        run("bash", "printf %s $'\\'{{v}}\\t'", AWKWARD),
        Ok(format!("'{AWKWARD}\t"))
    );
    assert_eq!(
        run("bash", "cat <<<{{v}}", AWKWARD),
        Ok(format!("{AWKWARD}\n"))
    );
}

#[test]
fn arithmetic_takes_only_whole_numbers() {
    assert_eq!(
        run("sh", "echo $(( ({{v}} + 1) * 2 ))", "-3").unwrap(),
        "-4\n"
    );
    for command in [
        "echo $(( {{v}} + 1 ))",
        "echo \"$[{{v}} + 1]\"",
        "(( n = {{v}} + 1 )); echo $n",
        "let n={{v}}+1; echo $n",
        "[[ {{v}} -eq 2 ]] && echo 3",
        "[[ a = a && 1 -lt {{v}} ]] && echo 3",
        "a=(1 2 3); echo ${a[{{v}}]}",
        "a[{{v}}]=3; echo ${a[2]}",
        "s=123; echo ${s:{{v}}}",
        "cat <<EOF\n$(( {{v}} + 1 ))\nEOF",
    ] {
        assert_eq!(run("bash", command, "2").unwrap(), "3\n", "{command}");
        for value in [SUBSCRIPT, "1+1", "010", "HOME"] {
            assert!(
                run("bash", command, value)
                    .unwrap_err()
                    .contains("whole number"),
                "{command}"
            );
        }
    }
}

#[test]
fn a_subscript_cannot_reach_arithmetic_through_a_variable() {
    for command in [
        "n={{v}}; echo $((n + 1))",
        "echo $(( $(echo {{v}}) ))",
        "declare -i n={{v}}",
        "printf -v {{v}} x",
        "n={{v}}; echo ${!n}",
    ] {
        assert!(
            run("bash", command, SUBSCRIPT)
                .unwrap_err()
                .contains("subscript"),
            "{command}"
        );
    }
    assert_eq!(
        run("bash", "printf %s {{v}}", SUBSCRIPT).unwrap(),
        SUBSCRIPT
    );
}

#[test]
fn the_text_of_a_program_takes_only_inert_values() {
    for command in [
        "eval echo {{v}}",
        "sh -c 'echo {{v}}'",
        "env A=1 /bin/sh -ec \"echo {{v}}\"",
        "echo 'echo {{v}}' | sh",
        "sh <<'EOF' 2>&1\necho {{v}}\nEOF",
    ] {
        assert_eq!(
            run("bash", command, "one two.3").unwrap(),
            "one two.3\n",
            "{command}"
        );
        let refusal = run("bash", command, "x; touch ran").unwrap_err();
        assert!(
            refusal.contains("text of a program") && !refusal.contains("touch"),
            "{command}"
        );
    }
    let values = [("v".to_owned(), "it's".to_owned())].into();
    assert!(script("node -e 'console.log(\"{{v}}\")'", &values).is_err());
    assert!(script("node -e 'console.log(process.argv[1])' '{{v}}'", &values).is_ok());
    for command in ["sed -i 's/a/{{v}}/' file", "awk -F , '{ print \"{{v}}\" }'"] {
        assert!(script(command, &values).is_err(), "{command}");
    }
    for command in ["sed -n p {{v}}", "awk -v name={{v}} '{ print name }'"] {
        assert!(script(command, &values).is_ok(), "{command}");
    }
    assert!(script("echo {{v}} | python3 -m json.tool", &values).is_ok());
}

#[test]
fn a_command_goes_on_past_an_open_quote_or_a_backslash() {
    let lines = [
        "# it's a comment",
        "echo 'a",
        "b'",
        "",
        "one \\ ",
        "two",
        "  last # isn't open",
    ];
    assert_eq!(
        commands(&lines),
        ["echo 'a\nb'", "one \\\ntwo", "last # isn't open"]
    );
}

#[test]
fn a_here_document_belongs_to_its_command_and_keeps_its_layout() {
    let lines = [
        "cat <<'END' >a",
        "  it's",
        "",
        "END",
        "cat <<< word",
        "echo $((1 << two))",
    ];
    assert_eq!(
        commands(&lines),
        ["cat <<'END' >a\n  it's\n\nEND", lines[4], lines[5]]
    );

    let indented = commands(&["  cat <<END", "    text", "   END", "  true"]);
    assert_eq!(indented, ["cat <<END\n  text\n END", "true"]);
    assert_eq!(run("sh", &indented[0], "").unwrap(), "  text\n");
}

#[test]
fn no_text_makes_the_scanner_panic_or_hang() {
    const PARTS: [&str; 24] = [
        "{{v}}", "$", "(", ")", "{", "}", "[", "]", "'", "\"", "`", "\\", "\n", " ", "<<", "<",
        "E", "é", "#", "|", ":", "=", "case", "\t",
    ];
    fn scans(choices: Vec<usize>) {
        let text: String = choices
            .iter()
            .map(|choice| PARTS[choice % PARTS.len()])
            .collect();
        for command in commands(&Vec::from_iter(text.lines())) {
            let _ = script(&command, &[("v".to_owned(), "1".to_owned())].into());
        }
    }
    check_many(5000, scans as fn(Vec<usize>));
    assert!(script(&"$(".repeat(100_000), &Default::default()).is_err());
}
