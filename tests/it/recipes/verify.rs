use crate::harness::{Machine, text};

/// `skill:check` for each failure.
fn failures(machine: &Machine, command: &str) -> Vec<String> {
    let verified = machine.json(1, &format!("{command} --allow-commands"))["verified"].take();
    let of_skill = |result: &serde_json::Value| {
        let failed = result["checks"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|check| !check["failure"].is_null());
        Vec::from_iter(
            failed.map(|check| format!("{}:{}", text(&result["skill"]), text(&check["name"]))),
        )
    };
    verified
        .as_array()
        .unwrap()
        .iter()
        .flat_map(of_skill)
        .collect()
}

#[test]
fn each_check_catches_its_own_fault_and_the_project_is_not_touched() {
    let machine = Machine::with_project();
    machine.offer_plugin("sound");
    machine.offer(
        "untested",
        &[
            ("append to:plugins.sh", ": x"),
            ("run effect:test", "echo x > litter"),
        ],
    );
    machine.offer("repeats", &[("run", "echo x >> log")]);
    machine.offer("failing", &[("run effect:test", "false")]);
    machine.offer("misplaced", &[("append to:main.sh at:gone", "x")]);
    machine.offer("messy", &[("run effect:remove", "touch goodbye")]);
    machine.offer("faulty", &[("copy", "a -> ../b")]);
    machine.offer("prose", &[]);
    let original = machine.project("app");
    assert_eq!(machine.needs("@app recipe verify sound"), ["commands"]);
    machine
        .ok("@app recipe verify sound --allow-commands")
        .prints("lint, apply, test, idempotent, guards, remove");
    assert_eq!(
        failures(&machine, "@app recipe verify --all"),
        [
            "failing:test",
            "faulty:lint",
            "messy:remove",
            "misplaced:apply",
            "repeats:idempotent",
            "untested:guards"
        ]
    );
    assert_eq!(machine.project("app"), original);
}

#[test]
fn a_maintainer_learns_which_skills_a_core_change_breaks() {
    let machine = Machine::with_fork();
    machine.ok("@core recipe verify --all --allow-commands");
    machine.edit("core/main.sh", "echo hello", "echo hello there");
    machine.commit("core");
    assert_eq!(
        failures(&machine, "@core recipe verify --all"),
        ["fork:apply", "loud:apply"]
    );
    machine.ok("@core recipe verify loud --upstream HEAD~1 --allow-commands");
}

#[test]
fn a_result_speaks_for_one_tree() {
    let machine = Machine::with_project();
    machine.offer_plugin("audit");
    machine.all(&["@app recipe verify audit --attach --allow-commands"]);
    machine
        .ok("show audit")
        .prints("passed on upstream's commit");
    assert_eq!(
        machine.json(0, "show audit")["verification"]["stale"],
        false
    );
    machine.write("skills/audit/plugin.sh", "audit() { :; }\n");
    machine.all(&["update"]);
    assert_eq!(machine.json(0, "show audit")["verification"]["stale"], true);
    assert_eq!(
        failures(&machine, "@app recipe verify audit"),
        ["audit:test"],
        "the version that waits is the one to review"
    );
}

#[test]
fn consent_by_the_plans_id_attaches_the_results_too() {
    let machine = Machine::with_project();
    machine.offer_plugin("audit");
    let verify = "@app recipe verify audit --attach --allow-commands";
    let id = machine.json(0, &format!("{verify} --dry-run"))["plan"]["id"].take();
    machine.ok(&format!("{verify} --plan {}", id.as_str().unwrap()));
    machine
        .ok("show audit")
        .prints("passed on upstream's commit");
}
