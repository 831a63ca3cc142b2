use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, ChildStdout};

use serde_json::{Value, json};

use super::MERGE;
use crate::harness::{Machine, Run, column, skip, text};

struct Session {
    child: Child,
    output: BufReader<ChildStdout>,
    /// What the 2026 protocol has in every request.
    meta: Option<Value>,
}

impl Session {
    fn open(machine: &Machine, arguments: &str, is_modern: bool) -> Self {
        let mut child = machine.start(arguments);
        let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
        let mut this = Self {
            output: BufReader::new(child.stdout.take().unwrap()),
            child,
            meta: is_modern.then_some(meta),
        };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        let server = if is_modern {
            this.ask("server/discover", json!({}))
        } else {
            this.ask("initialize", hello)
        };
        assert!(
            server["result"]["capabilities"]["extensions"]["io.modelcontextprotocol/skills"]
                .is_object(),
            "{server}"
        );
        if !is_modern {
            this.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        }
        this
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, mut params: Value) -> Value {
        self.meta
            .iter()
            .for_each(|meta| params["_meta"] = meta.clone());
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// A tool's text, as an error if it is one.
    fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let result =
            self.ask("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take();
        let said = text(&result["content"][0]["text"]);
        if result["isError"] == true {
            Err(said)
        } else {
            Ok(said)
        }
    }
}

#[test]
fn both_protocols_search_and_read_and_a_withdrawal_holds_at_once() {
    for is_modern in [false, true] {
        let machine = Machine::library();
        let mut session = Session::open(&machine, "mcp", is_modern);
        let tools = session.ask("tools/list", json!({}))["result"].take();
        assert_eq!(
            column(&tools["tools"], "name"),
            ["skill_search", "skill_read"]
        );
        assert_eq!(
            tools["tools"][0]["inputSchema"]["required"],
            json!(["query"])
        );
        assert_eq!(tools["resultType"] == "complete", is_modern);
        assert!(
            session
                .call("skill_search", json!({"query": MERGE}))
                .unwrap()
                .contains("/pdf/merge.sh")
        );
        assert!(
            session
                .call("skill_search", json!({"query": "hello"}))
                .unwrap()
                .starts_with("No skill")
        );
        assert!(session.call("skill_search", json!({"query": 1})).is_err());
        assert!(
            session
                .call("skill_read", json!({"skill": "pdf"}))
                .unwrap()
                .contains("SKILL.md, notes/forms.md")
        );
        assert_eq!(
            session
                .call(
                    "skill_read",
                    json!({"skill": "pdf", "path": "notes/forms.md", "offset": 6})
                )
                .unwrap(),
            "forms.\n"
        );
        assert!(
            session
                .call(
                    "skill_read",
                    json!({"skill": "pdf", "path": "../sheets/SKILL.md"})
                )
                .is_err()
        );

        machine.write(
            "src/mine/SKILL.md",
            "---\nname: mine\ndescription: A.\ndisable-model-invocation: true\n---\n",
        );
        machine.take_all();
        assert!(
            session
                .call("skill_read", json!({"skill": "mine"}))
                .is_err()
        );
        machine.all(&["disable pdf"]);
        assert!(session.call("skill_read", json!({"skill": "pdf"})).is_err());
        let gone = session.ask("resources/read", json!({"uri": "skill://pdf/SKILL.md"}));
        assert_eq!(
            gone["error"]["code"],
            if is_modern { -32602 } else { -32002 }
        );
        drop(session.child.stdin.take());
        assert!(session.child.wait().unwrap().success());
    }
}

#[test]
fn the_skills_extension_lists_in_pages_with_true_digests() {
    let machine = Machine::library();
    (0..60).for_each(|number| machine.skill(&format!("src/z-{number}"), ""));
    machine.write("src/pdf/a b.bin", [0, 255]);
    machine.write("src/odd/SKILL.md", "No frontmatter.");
    machine.take_all();
    let mut session = Session::open(&machine, "mcp", true);
    let first = session.ask("skills/list", json!({}))["result"].take();
    let second =
        session.ask("skills/list", json!({"cursor": first["nextCursor"]}))["result"].take();
    assert_eq!(
        (
            column(&first["skills"], "uri").len() + column(&second["skills"], "uri").len(),
            &second["nextCursor"]
        ),
        (64, &Value::Null)
    );

    let skill =
        session.ask("skills/get", json!({"uri": "skill://pdf/SKILL.md"}))["result"]["skill"].take();
    assert_eq!(
        skill["frontmatter"],
        json!({"name": "pdf", "description": "Merge and split PDF documents."})
    );
    // This is what `sha256sum` prints for the bytes 00 ff.
    let digest = "06eb7d6a69ee19e5fbdf749018d3d2abfa04bcbd1365db312eb86dc7169389b8";
    assert_eq!(
        skill["resources"][1],
        json!({"uri": "skill://pdf/a%20b.bin", "size": 2, "digest": format!("sha256:{digest}")})
    );
    assert_eq!(
        session.ask("resources/read", json!({"uri": "skill://pdf/a%20b.bin"}))["result"]["contents"]
            [0]["blob"],
        "AP8="
    );
    assert_eq!(
        session.ask("skills/get", json!({"uri": "skill://odd/SKILL.md"}))["error"]["code"],
        -32602
    );

    machine.all(&["set create desk --skill sheets"]);
    let mut narrow = Session::open(&machine, "mcp --set desk", true);
    assert_eq!(
        column(
            &narrow.ask("skills/list", json!({}))["result"]["skills"],
            "uri"
        ),
        ["skill://sheets/SKILL.md"]
    );
    assert!(narrow.call("skill_read", json!({"skill": "pdf"})).is_err());
    machine
        .run("mcp --set dusk")
        .exits(2)
        .says("did you mean `desk`");
    machine.ok("mcp");
}

#[test]
fn the_official_python_client_lists_and_calls_the_tools() {
    let Some(python) = std::env::var_os("SKILLSTOW_TEST_PYTHON") else {
        return skip("SKILLSTOW_TEST_PYTHON is not set");
    };
    let machine = Machine::library();
    let client = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp_client.py");
    let run = Run::of(machine.program(python.to_str().unwrap()).args([
        client,
        crate::harness::PROGRAM,
        "home",
        MERGE,
    ]))
    .exits(0);
    let seen: Vec<Value> = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        seen.iter()
            .map(|session| text(&session["protocol"]))
            .collect::<Vec<_>>(),
        ["2025-11-25", "2026-07-28"]
    );
    for session in seen {
        assert_eq!(session["tools"], json!(["skill_search", "skill_read"]));
        assert!(
            text(&session["found"]).contains("## pdf") && session["read"] == "About forms.\n",
            "{session}"
        );
    }
}
