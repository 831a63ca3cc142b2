//! Signers, revocations, and keys.

use crate::harness::{Machine, Run, has, text};
use crate::remotes::in_step;

fn team() -> (Machine, Machine) {
    let machine = Machine::new();
    let mate = in_step(&machine, "", "./remote");
    (machine, mate)
}

#[test]
fn a_signer_listed_by_a_trusted_parent_counts() {
    let (machine, mate) = team();
    let third = machine.peer("c");
    let key = text(&third.json(0, "key")["public_key"]);
    machine.write("c.pub", format!("\u{feff}{key} c@example.com\r\n"));
    machine.ok("signer add c.pub --yes");
    machine.ok("push --yes");
    third.ok(&format!(
        "clone ./remote --trust {} --trust {} --yes",
        machine.fingerprint(),
        mate.fingerprint()
    ));
    third.publish("sage", "one");
    third.ok("push --yes");
    mate.ok("pull --sync --yes");
    assert_eq!(mate.sees("sage"), "one");
}

#[test]
fn a_rotated_key_needs_no_new_trust_and_the_old_one_is_refused() {
    let (machine, mate) = team();
    let (old, thief) = (machine.fingerprint(), machine.peer("thief"));
    Run::of(machine.program("cp").args(["-r", "home", "home-thief"])).exits(0);
    machine.ok("key rotate --yes");
    assert_ne!(machine.fingerprint(), old);
    machine.publish("tea", "two");
    machine.ok("push --yes");
    mate.ok("pull --sync --yes");
    assert_eq!(mate.sees("tea"), "two");

    // Its parent lists it, and it is trusted here, and it even revokes the new key.
    thief.publish("evil", "one");
    thief.ok(&format!("signer revoke {} --yes", machine.fingerprint()));
    thief.ok("bundle export evil.tar");
    assert_eq!(
        mate.needs(&format!("bundle import evil.tar --trust {old} --yes")),
        ["revoked"]
    );
    mate.ok("fsck");
}

#[test]
fn a_history_that_took_in_a_revoked_keys_snapshot_can_be_left() {
    let (machine, mate) = team();
    let third = machine.peer("c");
    third.ok(&format!(
        "clone ./remote --trust {} --trust {} --yes",
        machine.fingerprint(),
        mate.fingerprint()
    ));
    machine.ok(&format!("signer revoke {} --yes", mate.fingerprint()));
    machine.ok("push --yes");
    mate.publish("evil", "one");
    mate.ok("bundle export evil.tar");
    third.ok("bundle import evil.tar --yes");
    third.ok("revoke tea --yes");

    third.run("pull --yes").exits(1).says("--drop-revoked");
    third.ok("pull --drop-revoked --yes");
    assert_eq!(third.lifecycles(), ["mint:routed", "tea:excluded"]);
    third.ok("push --yes");
    machine.ok(&format!("pull --trust {} --yes", third.fingerprint()));

    mate.ok(&format!(
        "pull --drop-revoked --trust {} --yes",
        third.fingerprint()
    ));
    mate.run("remove mint --yes").exits(2).says("key rotate");
    mate.ok("key rotate --yes");
    mate.ok("remove mint --yes");
}

#[test]
fn a_revoked_tree_deploys_nowhere() {
    let (machine, mate) = team();
    machine.write("p/README.md", "");
    mate.ok("@p add ../src/tea --project --to codex --yes");
    let before = machine.head();
    machine.ok(&format!(
        "revoke {:.8} --sync --yes",
        text(&machine.json(0, "show tea")["tree"])
    ));
    assert_eq!(machine.needs("undo --yes"), ["revoked"]);
    machine.ok(&format!("restore {before} --sync --yes"));
    for command in ["add ./src --reconsider", "accept tea --reconsider"] {
        assert_eq!(machine.needs(&format!("{command} --yes")), ["revoked"]);
    }
    assert_eq!(machine.states(), ["mint:healthy"]);

    machine.ok("push --yes");
    mate.ok("pull --sync --yes");
    assert_eq!(mate.needs("@p sync --locked --yes"), ["revoked"]);
    assert!(
        !machine.exists("user-b/.claude/skills/tea") && !machine.exists("p/.agents/skills/tea")
    );
    mate.run("@p status --check").exits(1);
}

#[test]
fn a_project_or_a_machine_can_demand_signed_trees() {
    for file in ["p/skillstow.toml", "home-c/settings.toml"] {
        let (machine, mate) = team();
        let third = machine.peer("c");
        machine.write("p/README.md", "");
        machine.ok("@p add ../src/tea --project --to codex --yes");
        machine.delete("p/.agents");
        let rest = if machine.exists(file) {
            machine.read(file)
        } else {
            String::new()
        };
        machine.write(file, format!("require-signed = true\n{rest}"));
        assert_eq!(third.needs("@p sync --locked --yes"), ["unsigned"]);
        assert!(!machine.exists("p/.agents"));

        machine.publish("tea", "two");
        machine.ok("push --yes");
        third.ok(&format!(
            "clone ./remote --trust {} --trust {} --yes",
            machine.fingerprint(),
            mate.fingerprint()
        ));
        third.ok("@p sync --locked --yes");
    }
}

#[test]
fn the_users_own_key_signs_from_a_file_or_an_agent() {
    if !has("ssh-keygen") || !has("ssh-agent") {
        return;
    }
    let (machine, mate) = team();
    for (name, kind) in [("file", "ecdsa"), ("held", "ed25519"), ("rsa", "rsa")] {
        Run::of(
            machine
                .program("ssh-keygen")
                .args(["-q", "-N", "", "-t", kind, "-f", name]),
        )
        .exits(0);
    }
    machine
        .run("key use rsa --yes")
        .exits(2)
        .says("cannot verify");
    machine.ok("key use file --yes");
    machine.publish("tea", "two");
    machine.ok("key use held.pub --yes");
    // The agent ends with the command that it starts.
    let script = format!(
        "ssh-add -q held && rm held && {} remove mint --yes",
        crate::harness::PROGRAM
    );
    Run::of(
        machine
            .program("ssh-agent")
            .args(["-a", "agent", "sh", "-c", &script]),
    )
    .exits(0);
    machine
        .run("remove tea --yes")
        .exits(2)
        .says("the key cannot sign");

    machine.ok("push --yes");
    mate.ok("pull --sync --yes");
    assert_eq!(
        mate.json(0, "log --signatures")["snapshots"][0]["signer"],
        machine.fingerprint()
    );
    assert_eq!(mate.states(), ["tea:healthy"]);
}

#[test]
fn after_a_rotation_the_new_fingerprint_is_enough_to_clone() {
    let machine = Machine::deployed();
    for command in [
        "key rotate --yes",
        "remote add origin ./remote",
        "push --yes",
    ] {
        machine.ok(command);
    }
    machine.peer("b").ok(&format!(
        "clone ./remote --trust {} --yes",
        machine.fingerprint()
    ));
}

#[test]
fn what_a_revoked_key_has_pushed_can_be_taken_off_the_remote() {
    for url in ["./remote", "o/pool"] {
        let machine = Machine::new();
        machine.git("", "init -q --bare forge/o/pool");
        let (thief, mate) = (in_step(&machine, "", url), machine.peer("c"));
        let trust = format!(
            "--trust {} --trust {}",
            machine.fingerprint(),
            thief.fingerprint()
        );
        thief.publish("evil", "one");
        thief.ok("push --yes");
        mate.ok(&format!("clone {url} {trust} --yes"));

        machine.publish("tea", "two");
        assert_eq!(machine.needs("push --drop-revoked --yes"), ["behind"]);
        machine.ok(&format!("signer revoke {} --yes", thief.fingerprint()));
        machine
            .run("pull --yes")
            .exits(1)
            .says("push --drop-revoked");
        machine
            .ok("push --drop-revoked --yes")
            .prints("drop    1 snapshot");
        machine.ok("pull --yes").prints("Nothing to do");

        mate.ok("pull --drop-revoked --yes");
        assert_eq!(mate.lifecycles(), machine.lifecycles());
    }
}

#[test]
fn undoing_a_clone_says_what_stays_and_how_to_go_back() {
    let (machine, mate) = team();
    let third = machine.peer("c");
    let clone = format!(
        "clone ./remote --trust {} --trust {} --yes",
        machine.fingerprint(),
        mate.fingerprint()
    );
    third.ok(&clone);
    third
        .ok("undo --yes")
        .says("a `push` would undo its changes for everyone");
    third.ok(&clone).says("`skillstow restore ");
    third
        .ok(&format!("signer untrust {}", machine.fingerprint()))
        .says("still counts");
}

#[test]
fn a_merge_whose_base_has_been_collected_stops() {
    let (machine, mate) = team();
    // Without these, `gc` does not know where the remote is.
    for cache in ["home/cache", "home-b/cache"] {
        machine.delete(cache);
    }
    machine.ok("remove tea --yes");
    for (person, skill) in [(&machine, "dill"), (&mate, "sage")] {
        for body in ["one", "two"] {
            person.publish(skill, body);
        }
        person.ok("gc --older-than 0s --yes");
    }
    mate.ok("bundle export all.tar");
    assert_eq!(machine.needs("bundle import all.tar --yes"), ["no-base"]);
    machine
        .ok("bundle import all.tar --prefer ours --yes")
        .prints("add     tea");
}

#[test]
fn a_password_with_a_slash_is_hidden_too() {
    let machine = Machine::new();
    let shown = machine
        .ok("remote add origin http://me:top/secret@127.0.0.1:9/pool")
        .stdout
        + &machine.ok("remote list").stdout;
    assert!(shown.contains("http://127.0.0.1:9/pool") && !shown.contains("secret"));
}

#[test]
fn a_home_whose_key_is_gone_says_once_that_its_identity_changes() {
    let machine = Machine::deployed();
    let former = machine.fingerprint();
    machine.all(&["remote add origin ./remote", "push"]);
    let newcomer = machine.peer("b");
    newcomer.ok(&format!("clone ./remote --trust {former} --yes"));
    assert!(!newcomer.ok("hold tea --yes").stderr.contains("new key"));

    machine.delete("home/keys");
    machine
        .ok("hold tea --dry-run")
        .says(&former)
        .says("a new key signs this change");
    machine
        .ok("hold tea --yes")
        .says("a new key signs this change");
    assert_ne!(machine.fingerprint(), former);
    assert!(!machine.ok("hold mint --yes").stderr.contains("new key"));
}
