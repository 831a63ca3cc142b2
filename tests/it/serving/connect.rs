use std::env::consts::EXE_SUFFIX;

use serde_json::{Value, json};

use super::MERGE;
use crate::harness::{Machine, PROGRAM, Run, text};
use crate::system::{PathText as _, canonical};

fn parsed(machine: &Machine, path: &str) -> Value {
    serde_json::from_str(&machine.read(path)).unwrap()
}

#[test]
fn each_agent_gets_its_own_entry_and_one_mode_removes_the_other() {
    let machine = Machine::library();
    let home = machine.path("home").with_slashes();
    assert_eq!(machine.needs("connect claude-code"), ["consent"]);
    assert!(!machine.exists("user/.claude.json"));
    for (agent, servers, hooks, event, timeout) in [
        (
            "claude-code",
            "user/.claude.json",
            "user/.claude/settings.json",
            "UserPromptSubmit",
            30,
        ),
        (
            "codex",
            "user/.codex/config.toml",
            "user/.codex/hooks.json",
            "UserPromptSubmit",
            30,
        ),
        (
            "gemini-cli",
            "user/.gemini/settings.json",
            "user/.gemini/settings.json",
            "BeforeAgent",
            30_000,
        ),
    ] {
        machine
            .ok(&format!("connect {agent} --yes"))
            .prints("\"mcp\"");
        let entry =
            match agent {
                "codex" => {
                    toml_edit::de::from_str::<Value>(&machine.read(servers)).unwrap()["mcp_servers"]
                        ["skillstow"]
                        .take()
                }
                _ => parsed(&machine, servers)["mcpServers"]["skillstow"].take(),
            };
        assert_eq!(
            [&entry["command"], &entry["args"]],
            [
                &json!(canonical(PROGRAM.as_ref()).with_slashes()),
                &json!(["mcp", "--agent", agent, "--home", home])
            ]
        );
        assert_eq!(
            machine.json(0, &format!("connect {agent} --yes"))["applied"],
            false
        );

        machine.ok(&format!("connect {agent} --mode hook --yes"));
        assert!(!machine.exists(servers) || !machine.read(servers).contains("mcp"));
        let hook = parsed(&machine, hooks)["hooks"][event][0]["hooks"][0].take();
        assert_eq!(hook["timeout"], timeout);
        machine.write(
            "event.json",
            json!({"hook_event_name": event, "prompt": MERGE}).to_string(),
        );
        Run::of(
            machine
                .program("sh")
                .env_remove("SKILLSTOW_HOME")
                .args(["-c", &format!("{} <event.json", text(&hook["command"]))]),
        )
        .exits(0)
        .prints("## pdf");
        machine.ok(&format!("disconnect {agent} --yes"));
    }
    assert_eq!(
        machine.contents("user").len(),
        1,
        "only the settings of git are left"
    );
    machine.all(&[
        "connect opencode",
        "CLAUDE_CONFIG_DIR=elsewhere connect claude",
    ]);
    assert_eq!(
        parsed(&machine, "user/.config/opencode/opencode.json")["mcp"]["skillstow"]["command"][1],
        "mcp"
    );
    assert!(machine.exists("elsewhere/.claude.json"));
    assert_eq!(
        [
            machine.error("connect cursor --mode hook"),
            machine.error("connect codex --role none")
        ],
        ["invalid-input", "not-found"]
    );
}

#[test]
fn a_person_s_own_entries_comments_and_modes_stay_byte_for_byte() {
    let machine = Machine::library();
    let json = "\u{feff}{\r\n\t// mine\r\n\t\"z\": 1,\r\n\t\"mcpServers\": {\r\n\t\t\"other\": {\"command\": \"x\"}\r\n\t},\r\n\t\"hooks\": {\r\n\t\t\"BeforeAgent\": [\r\n\t\t\t{\"hooks\": [{\"command\": \"skillstow hook --quiet|tee log\"}]}\r\n\t\t]\r\n\t}\r\n}\r\n";
    let toml = "\u{feff}# mine\r\nmodel = \"x\" # this one\r\n\r\n[mcp_servers.other]\r\ncommand = \"x\"\r\n";
    machine.write("dotfiles/gemini.json", json);
    machine.chmod("dotfiles/gemini.json", 0o600);
    machine.link(
        "user/.gemini/settings.json",
        machine.path("dotfiles/gemini.json"),
    );
    machine.write("user/.codex/config.toml", toml);
    let before = machine.contents("dotfiles");
    for agent in ["gemini-cli", "codex"] {
        machine.all(&[
            &format!("connect {agent}"),
            &format!("connect {agent} --mode hook"),
            &format!("connect {agent} --mode hook --tool Bash"),
        ]);
        assert!(
            agent == "codex"
                || machine
                    .read("dotfiles/gemini.json")
                    .matches("--agent")
                    .count()
                    == 1
        );
        machine.all(&[&format!("connect {agent}"), &format!("disconnect {agent}")]);
    }
    assert_eq!(
        [
            machine.read("user/.gemini/settings.json"),
            machine.read("user/.codex/config.toml")
        ],
        [json, toml]
    );
    machine.all(&["connect gemini-cli", "undo"]);
    assert!(
        machine.contents("dotfiles") == before
            && machine.path("user/.gemini/settings.json").is_symlink()
    );
}

#[test]
fn comments_around_our_table_stay() {
    let machine = Machine::library();
    machine.write(
        "user/.codex/config.toml",
        "# Old server\n[mcp_servers.skillstow]\n# Why\ncommand = \"x\" # here\n",
    );
    machine.all(&["connect codex"]);
    assert_eq!(
        machine.read("user/.codex/config.toml").matches('#').count(),
        3
    );
    machine.all(&["disconnect codex"]);
    assert_eq!(machine.read("user/.codex/config.toml"), "# Old server\n");
}

#[test]
fn a_malformed_file_is_left_alone_and_its_line_is_named() {
    let machine = Machine::library();
    for (agent, file, content, cause) in [
        (
            "claude-code",
            "user/.claude.json",
            "{\n\"a\": 1\n\"b\": 2}",
            "line 2",
        ),
        (
            "claude-code",
            "user/.claude.json",
            "{\"mcpServers\": []}",
            "`mcpServers` is not an object",
        ),
        (
            "claude-code",
            "user/.claude.json",
            &"[".repeat(100_000),
            "nesting depth",
        ),
        ("codex", "user/.codex/config.toml", "a = 1\n\nb =", "line 3"),
    ] {
        machine.write(file, content);
        machine
            .run(&format!("connect {agent} --yes"))
            .exits(2)
            .says(cause);
        assert_eq!(machine.read(file), content);
    }
}

#[test]
fn a_project_s_entry_names_no_path_of_this_machine() {
    let machine = Machine::library();
    machine.write("work/README.md", "");
    machine.all(&[
        "set create desk --skill pdf",
        "@work connect claude-code --project --set desk",
    ]);
    let entry = json!({"type": "stdio", "command": "skillstow", "args": ["mcp", "--agent", "claude-code", "--set", "desk"]});
    assert_eq!(
        parsed(&machine, "work/.mcp.json"),
        json!({"mcpServers": {"skillstow": entry}})
    );
    machine.all(&["@work disconnect claude-code --project"]);
    assert_eq!(machine.contents("work").len(), 1);
    machine.link("work/.gemini", machine.path("user"));
    assert_eq!(
        machine.error("@work connect gemini-cli --project --yes"),
        "link-outside-project"
    );
}

#[test]
fn no_value_of_the_users_is_printed() {
    let cases = [
        (
            "claude-code",
            ".claude.json",
            "{\n  \"theme\": 1,\n  \"key\": \"hush\" // hush\n}\n",
        ),
        (
            "cursor",
            ".cursor/mcp.json",
            r#"{"mcpServers":{"a":{"env":{"K":"x\"hush","N":8642}}}}"#,
        ),
        (
            "gemini-cli",
            ".gemini/settings.json",
            r#"{"mcpServers": {"skillstow": {"args": ["--key", "hush"], "env": {"K": "hush"}}}}"#,
        ),
        (
            "codex",
            ".codex/config.toml",
            "key = 'hush'\r\n[mcp_servers.skillstow] # hush\nenv = { K = '''\nhush''' }",
        ),
    ];
    for (agent, file, text) in cases {
        let machine = Machine::deployed();
        machine.write(format!("user/{file}"), text);
        machine
            .ok(&format!("connect {agent} --dry-run"))
            .prints("\"--agent\"");
        for command in ["connect", "disconnect"] {
            for flags in ["--dry-run", "--yes --json"] {
                let run = machine.ok(&format!("{command} {agent} {flags}"));
                let printed = run.stdout + &run.stderr;
                assert!(printed.contains("@@"), "{printed}");
                assert!(
                    !printed.contains("hush") && !printed.contains(":8642"),
                    "{printed}"
                );
            }
        }
    }
}

#[test]
fn a_program_in_a_package_runners_cache_is_never_named() {
    let machine = Machine::library();
    let place = |folder: &str| {
        let program = machine.path(folder).join(format!("skillstow{EXE_SUFFIX}"));
        fs_err::create_dir_all(machine.path(folder)).unwrap();
        fs_err::copy(PROGRAM, &program).unwrap();
        program
    };
    // The runner puts its cache on `PATH`, but only for the program that it starts.
    let cache = "user/.cache/uv/archive-v0/x/bin";
    let cached = machine.through(&[place(cache).to_str().unwrap()]);
    let path = std::env::join_paths([machine.path(cache), machine.path("bin")]).unwrap();
    let connect = || {
        Run::of(
            cached
                .command("connect claude-code --yes")
                .env("PATH", &path),
        )
    };

    connect().exits(2).says("uv tool install skillstow");
    assert!(!machine.exists("user/.claude.json"));

    place("bin");
    connect().exits(0);
    let servers = &parsed(&machine, "user/.claude.json")["mcpServers"];
    assert_eq!(servers["skillstow"]["command"], "skillstow");
}

#[test]
fn permission_to_read_is_asked_for_until_it_is_given_and_leaves_the_persons_own_rules() {
    for (agent, file, own) in [
        (
            "claude-code",
            "user/.claude/settings.json",
            r#"{"permissions": {"allow": ["Bash(ls)"]}}"#,
        ),
        (
            "gemini-cli",
            "user/.gemini/settings.json",
            r#"{"context": {"includeDirectories": ["/notes"]}}"#,
        ),
        (
            "opencode",
            "user/.config/opencode/opencode.json",
            r#"{"permission": {"external_directory": {"*": "ask"}}}"#,
        ),
    ] {
        let machine = Machine::library();
        machine.write(file, own);
        machine.ok(&format!("add ./src --all --to {agent} --yes"));
        let connect = format!("connect {agent} --mode files");
        let to_stubs = format!("target set {agent} --mode stub --sync --dry-run");
        let is_asked_for = || {
            machine.json(0, &to_stubs)["warnings"]
                .to_string()
                .contains(&connect)
        };
        assert!(is_asked_for());

        machine.all(&[&connect]);
        assert!(!is_asked_for());
        assert_eq!(machine.read(file).matches("home/copies").count(), 1);

        machine.all(&[&format!("disconnect {agent}")]);
        assert_eq!(
            parsed(&machine, file),
            serde_json::from_str::<Value>(own).unwrap()
        );
    }
}

#[test]
fn an_agent_without_a_known_file_gets_the_entry_to_paste() {
    let machine = Machine::library();
    machine
        .run("connect windsurf --yes")
        .exits(2)
        .says(r#"{"mcpServers":{"#)
        .says(r#"["mcp","--agent","windsurf","--home","#);
    machine
        .run("connect unheard-of --tool Bash --yes")
        .exits(2)
        .says(r#"["mcp","--tool","Bash","#);
}

#[test]
fn the_settings_that_a_host_really_reads_are_edited() {
    let machine = Machine::library();
    machine.write("user/.clawdbot/clawdbot.json", "{}");
    machine.write("user/.hermes/active_profile", "work\n");
    machine.write(
        "user/.hermes/profiles/work/config.yaml",
        "mcp_servers: null\n",
    );
    machine.all(&["connect openclaw", "connect hermes"]);
    assert!(!machine.exists("user/.openclaw") && !machine.exists("user/.hermes/config.yaml"));
    for file in [
        ".clawdbot/clawdbot.json",
        ".hermes/profiles/work/config.yaml",
    ] {
        assert!(machine.read(&format!("user/{file}")).contains("skillstow"));
    }

    let with_code = "- insert:\n  - id: skillstow\n    config:\n      key: !!js process.env.KEY\n";
    machine.write("user/.dsh/cordis.patch.yml", with_code);
    machine.run("connect dsh --yes").exits(2).says("has a tag");
    assert_eq!(machine.read("user/.dsh/cordis.patch.yml"), with_code);
}

#[test]
fn hosts_with_formats_of_their_own_are_connected_and_get_their_bytes_back() {
    let machine = Machine::library();
    let hermes = ("hermes-agent", ".hermes/config.yaml");
    let deepseek = ("deepseek-harness", ".dsh/cordis.patch.yml");
    for ((agent, file), before, entry) in [
        (
            ("openclaw", ".openclaw/openclaw.json"),
            "{\n  // Mine.\n  gateway: { port: 1, token: 'hunter2' },\n}\n",
            "\"servers\": {",
        ),
        (
            ("raven", ".raven/config.json"),
            "{\n  \"tools\": {\n    \"mcp_servers\": {\n      \"own\": {}\n    }\n  }\n}\n",
            "\"own\": {},\n      \"skillstow\"",
        ),
        (
            ("workbuddy", ".workbuddy/mcp.json"),
            "{\n  \"own\": 1\n}\n",
            "\"mcpServers\"",
        ),
        (
            hermes,
            "# Mine.\nkey: hunter2\n",
            "mcp_servers:\n  skillstow: {",
        ),
        (
            hermes,
            "\u{feff}mcp_servers: # Mine.\r\n    own:\r\n        key: hunter2\r\nlast: 1",
            "# Mine.\r\n    skillstow: {",
        ),
        (deepseek, "# Mine.\n[]\n", "# Mine.\n- {\"insert\""),
        (
            deepseek,
            "- id: own\n  config:\n    key: !!js process.env.hunter2\n",
            "dsh-mcp-client",
        ),
    ] {
        let file = format!("user/{file}");
        machine.write(&file, before);
        let run = machine.ok(&format!("connect {agent} --yes"));
        assert!(!run.stdout.contains("hunter2"));
        let connected = machine.read(&file);
        assert!(connected.contains(entry), "{connected}");
        machine.ok(&format!("connect {agent} --yes"));
        assert_eq!(machine.read(&file), connected);
        machine.ok(&format!("disconnect {agent} --yes"));
        assert_eq!(machine.read(&file), before);
        machine
            .run(&format!("connect {agent} --project --yes"))
            .exits(2)
            .says("leave out `--project`");
    }
}

#[test]
fn yaml_that_the_agent_has_rewritten_is_edited_and_an_odd_style_is_refused() {
    let machine = Machine::library();
    let file = "user/.hermes/config.yaml";
    let rewritten = "mcp_servers:\n  skillstow:\n    args:\n    - mcp\n    timeout: 9\n  own: {}\n";
    machine.write(file, rewritten);
    machine.ok("connect hermes --yes");
    assert!(machine.read(file).contains(r#""timeout":9"#));
    machine.ok("disconnect hermes --yes");
    assert_eq!(machine.read(file), "mcp_servers:\n  own: {}\n");

    for odd in ["mcp_servers: {own: {}}\n", "mcp_servers: [1]\n", "a: [\n"] {
        machine.write(file, odd);
        machine
            .run("connect hermes --yes")
            .exits(2)
            .says("was left as it is");
        assert_eq!(machine.read(file), odd);
    }
}

#[test]
fn a_persons_own_rules_on_reading_are_neither_removed_nor_overruled() {
    let machine = Machine::library();
    machine.all(&["connect claude-code --mode files"]);
    let mut settings = parsed(&machine, "user/.claude/settings.json");
    settings["permissions"]["allow"]
        .as_array_mut()
        .unwrap()
        .remove(0);
    machine.write("user/.claude/settings.json", settings.to_string());
    machine.all(&["disconnect claude-code"]);
    assert_eq!(parsed(&machine, "user/.claude/settings.json"), settings);

    let file = "user/.config/opencode/opencode.json";
    machine.write(file, r#"{"permission": {"external_directory": "deny"}}"#);
    machine
        .run("connect opencode --mode files --yes")
        .exits(2)
        .says("says `deny` for every folder");
    machine.all(&["connect opencode"]);
    assert_eq!(
        parsed(&machine, file)["permission"]["external_directory"],
        "deny"
    );
}

#[test]
fn files_and_keys_that_were_empty_or_on_one_line_come_back_as_they_were() {
    let machine = Machine::library();
    let claude = "user/.claude/settings.json";
    for (agent, file, original) in [
        (
            "copilot",
            "user/.copilot/mcp-config.json",
            r#"{"mcpServers": { "db": {"command": "x"} }}"#,
        ),
        (
            "copilot",
            "user/.copilot/mcp-config.json",
            "{\n  \"mcpServers\": {}\n}\n",
        ),
        ("claude-code --mode hook", claude, "{}\n"),
        ("claude-code --mode hook", claude, "{\n}\n"),
        ("claude-code --mode hook", claude, "// Mine.\n"),
        ("claude-code --mode hook", claude, ""),
        ("codex", "user/.codex/config.toml", ""),
        ("codex", "user/.codex/config.toml", "model=\"x\""),
        (
            "claude-code --mode hook",
            claude,
            r#"{"hooks": {}, "permissions": {"allow": [], "z": 1}}"#,
        ),
    ] {
        machine.write(file, original);
        machine.ok(&format!("connect {agent} --yes"));
        assert!(machine.read(file).contains("skillstow"));
        let agent = agent.split(' ').next().unwrap();
        machine.ok(&format!("disconnect {agent} --yes"));
        assert_eq!(machine.read(file), original);
    }

    machine.delete(claude);
    machine.all(&["connect claude-code --mode hook", "disconnect claude-code"]);
    assert!(!machine.exists(claude));

    // With no note of what was made, nothing that may be the user's goes.
    machine.write(claude, r#"{"hooks": {}}"#);
    machine.all(&["connect claude-code --mode hook"]);
    machine.delete("home/cache");
    machine.all(&["disconnect claude-code"]);
    assert!(parsed(&machine, claude)["hooks"].is_object());
}
