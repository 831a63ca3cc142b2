//! No draft, plan, message or record of a recipe holds a secret.

use super::GO;
use crate::harness::Machine;

/// A string in the format of a GitHub token, of which `seed` makes different ones.
fn token(seed: &str) -> String {
    let random = &blake3::hash(seed.as_bytes()).to_hex()[..30];
    ["gh", "p_", "Zq7Xw2", random].concat()
}

fn private_key() -> String {
    let label = ["OPENSSH", "PRIVATE", "KEY"].join(" ");
    let material = ["one", "two"]
        .map(|seed| blake3::hash(seed.as_bytes()).to_string())
        .join("\n");
    format!("-----BEGIN {label}-----\n{material}\n-----END {label}-----\n")
}

fn all_text(machine: &Machine, folder: &str) -> String {
    let files = machine.contents(folder).into_values();
    files
        .map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned())
        .collect()
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no such permission bits")]
fn capture_turns_tokens_into_questions_and_the_draft_makes_the_same_files() {
    let machine = Machine::with_project();
    machine.write(
        "core/conf.json",
        "{\"botToken\": \"\", \"jsonwebtoken\": \"^9.0.0\"}\n",
    );
    machine.write("core/conf.yaml", "host: a\npassword: changeme\nport: 1\n");
    machine.commit("core");
    machine.git("app", "pull -q");
    let [patched, appended, fresh] = ["patched", "appended", "fresh"].map(token);
    machine.edit("app/conf.json", "\"\"", "\"opensesame\"");
    machine.edit("app/conf.yaml", "changeme", "tr0ub4dor");
    machine.edit(
        "app/main.sh",
        "run() {\n",
        &format!("run() {{\n  : {patched}\n"),
    );
    machine.write(
        "app/plugins.sh",
        machine.read("app/plugins.sh") + &format!(": {appended}\n"),
    );
    machine.write("app/tool.sh", format!("#!/bin/sh\n\n  : {fresh}\n"));
    machine.chmod("app/tool.sh", 0o755);

    let run = machine.ok("@app recipe capture draft --in ../skills -v");
    let written = all_text(&machine, "skills/draft") + &run.stdout + &run.stderr;
    for secret in ["opensesame", "tr0ub4dor", &patched, &appended, &fresh] {
        assert!(!written.contains(secret), "{written}");
    }

    machine.git("", "clone -q core other");
    let values = format!(
        "--value bottoken=opensesame --value password=tr0ub4dor --value token={patched} --value token_2={appended} --value token_3={fresh}"
    );
    machine.all(&["add ./skills --skill draft", "accept draft"]);
    let plan = machine.ok(&format!("@other recipe apply draft {values} {GO} -v"));
    assert!(!plan.stdout.contains(&patched) && !plan.stdout.contains("tr0ub4dor"));
    for path in ["conf.json", "conf.yaml", "main.sh", "plugins.sh", "tool.sh"] {
        assert_eq!(
            machine.read(&format!("other/{path}")),
            machine.read(&format!("app/{path}"))
        );
    }
    assert_ne!(
        machine.project("other")[std::path::Path::new("tool.sh")].0 & 0o100,
        0
    );
    machine.ok("@other recipe remove draft --yes");
    assert_eq!(machine.git("other", "status --short"), "");
}

#[test]
fn capture_leaves_out_what_no_question_can_stand_for() {
    let machine = Machine::with_project();
    let [old, binary, wide] = ["old", "binary", "wide"].map(token);
    machine.write("app/old.sh", format!("one\n: {old}\nthree\n"));
    machine.commit("app");
    machine.edit("app/old.sh", "one", "changed beside a token");
    machine.write("app/id_ed25519", "opensesame\n");
    machine.write("app/notes.txt", private_key());
    machine.write("app/.npmrc", "//host/:_authToken=opensesame\n");
    machine.write("app/blob.bin", format!("\0 {binary} \0"));
    let utf16 = format!("\u{feff}{wide}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    machine.write("app/wide.txt", utf16);
    machine.write("app/plain.txt", "kept\n");
    machine.write("app/node_modules/pad/index.js", "");

    let run = machine.ok("@app recipe capture draft --in ../skills");
    for path in [
        "old.sh",
        "id_ed25519",
        "notes.txt",
        ".npmrc",
        "blob.bin",
        "wide.txt",
    ] {
        assert!(
            run.stderr.contains(&format!("`{path}` is left out")),
            "{}",
            run.stderr
        );
        assert!(!all_text(&machine, "skills/draft").contains(path), "{path}");
    }
    assert!(!machine.exists("skills/draft/files/node_modules"));
    assert_eq!(machine.read("skills/draft/files/plain.txt"), "kept\n");
}

#[test]
fn plans_failures_and_records_show_no_secret_that_the_skill_did_not_mark() {
    let machine = Machine::with_project();
    let [given, nearby, printed] = ["given", "nearby", "printed"].map(token);
    machine.write("app/.env", "DB_PASSWORD=correct-horse\n");
    machine.write("app/.netrc", "machine a login b password battery-staple\n");
    machine.write("app/plugins.sh", format!(": {nearby}\n"));
    machine.write("printed", &printed);
    machine.offer(
        "leaky",
        &[
            ("prompt key", "Key?"),
            ("append to:plugins.sh", ": next to it"),
            ("append to:.netrc", "# more"),
            ("append to:NOTES", "{{key}}"),
            ("run capture:issued", "cat ../printed"),
            ("operator", "Paste {{issued}} there."),
            ("run", "cat .env ../printed; test -e ../pass"),
        ],
    );
    let apply = format!("@app recipe apply leaky --value key={given} -v");
    let unconfirmed = machine.run(&apply).exits(1).prints("+: next to it");
    let failed = machine
        .run(&format!("{apply} {GO} --json"))
        .exits(1)
        .prints("DB_PASSWORD=");
    machine.write("pass", "");
    let done = machine.ok(&format!("{apply} {GO}"));

    let mut said = all_text(&machine, "app/.skillstow") + &all_text(&machine, "home/recipes");
    for run in [unconfirmed, failed, done] {
        said.extend([run.stdout, run.stderr]);
    }
    for secret in [&given, &nearby, &printed, "correct-horse", "battery-staple"] {
        assert!(!said.contains(secret), "{secret} in {said}");
    }
    assert_eq!(machine.read("app/NOTES"), format!("{given}\n"));
}
