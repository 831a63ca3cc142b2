//! A project whose target is a symbolic link, or lies beneath one.

use crate::harness::{Machine, text};

/// The project `app`, in which `link` leads to `destination`, and a source with the skill `tea`.
fn project_with_link(link: &str, destination: &str, settings: &str) -> Machine {
    let machine = Machine::new();
    machine.skill("forge/o/r/tea", "one");
    machine.commit("forge/o/r");
    machine.write("app/skillstow.toml", settings);
    machine.commit("app");
    machine.link(&format!("app/{link}"), destination);
    machine
}

/// Each is a link, its text, and the folder that `.claude/skills` then is.
const LINKS: [(&str, &str, &str); 2] = [
    (".claude/skills", "../shared/skills", "shared/skills"),
    (".claude", "tools/claude", "tools/claude/skills"),
];

/// Pins `tea`, and commits just the files that the command lists.
fn add_and_commit(machine: &Machine) {
    let added = machine.json(
        0,
        "@app add o/r --all --project --to claude-code --git-rules --yes",
    );
    for path in added["to_commit"].as_array().unwrap() {
        machine.git("app", &format!("add {}", text(path)));
    }
    machine.git("app", "commit -q -m skills");
    assert_eq!(machine.git("app", "status --porcelain -uall"), "");
}

#[test]
#[cfg_attr(windows, ignore = "git for Windows checks links out as files")]
fn git_ignores_the_copies_behind_a_link_here_and_in_a_clone() {
    for (link, destination, real) in LINKS {
        let machine = project_with_link(link, destination, "");
        fs_err::create_dir_all(machine.path(format!("app/{real}"))).unwrap();
        add_and_commit(&machine);
        assert_eq!(machine.body(&format!("app/{real}/tea")), "one");
        assert!(!machine.git("app", "ls-files").contains("tea"));

        machine.git(".", "clone -q app clone");
        machine.peer("teammate").ok("@clone sync --locked --yes");
        assert_eq!(machine.body("clone/.claude/skills/tea"), "one");
        assert_eq!(machine.git("clone", "status --porcelain -uall"), "");
    }
}

#[test]
#[cfg_attr(windows, ignore = "git for Windows checks links out as files")]
fn git_leaves_the_line_ends_of_committed_copies_behind_a_link() {
    for (link, destination, real) in LINKS {
        let machine = project_with_link(link, destination, "copies = \"committed\"\n");
        add_and_commit(&machine);
        let attribute = machine.git("app", &format!("check-attr text {real}/tea/SKILL.md"));
        assert!(attribute.ends_with("unset"), "{attribute}");

        machine.git(".", "clone -q -c core.autocrlf=true app clone");
        machine.peer("teammate").ok("@clone status --check");
    }
}

#[test]
#[cfg_attr(windows, ignore = "git for Windows checks links out as files")]
fn git_ignores_stubs_and_local_settings_behind_a_link() {
    let settings = "[targets.claude-code]\nmode = \"stub\"\n";
    let machine = project_with_link(".claude", "tools/claude", settings);
    machine.ok("@app add o/r --all --project --to claude-code --yes");
    assert!(machine.exists("app/tools/claude/settings.local.json"));
    assert!(machine.exists("app/tools/claude/skills/tea/SKILL.md"));
    let untracked = machine.git("app", "status --porcelain -uall");
    assert!(!untracked.contains("tools/"), "{untracked}");
}

#[test]
fn an_edit_behind_a_link_is_captured_for_the_project() {
    let machine = project_with_link(".claude/skills", "../shared/skills", "");
    fs_err::create_dir_all(machine.path("app/shared/skills")).unwrap();
    machine.ok("@app add o/r --all --project --to claude-code --yes");
    machine.skill("app/shared/skills/tea", "mine");
    machine.all(&["@app capture tea --project", "@app sync"]);
    assert_eq!(machine.body("app/skillstow.vendor/tea"), "mine");
}

#[test]
fn a_dangling_link_out_of_the_project_is_not_followed() {
    let machine = project_with_link(".claude", "../elsewhere", "");
    machine
        .run("@app add o/r --all --project --to claude-code --yes")
        .exits(2)
        .says("does not exist");
    assert!(!machine.exists("elsewhere"));
}
