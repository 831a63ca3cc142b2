//! `clone`, `push` and `pull`, over each kind of remote.

use std::io::{BufRead as _, BufReader, Write as _};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::harness::{Machine, noise, skip};

/// Two people who have exchanged their first snapshots through `url`. `env` leads each command.
pub fn in_step(machine: &Machine, env: &str, url: &str) -> Machine {
    let mate = machine.peer("b");
    machine.publish("tea", "one");
    machine.ok(&format!("remote add origin {url}"));
    machine
        .ok("status")
        .prints("1 snapshot not pushed to origin");
    machine.ok(&format!("{env} push --yes"));
    assert_eq!(machine.json(0, "status")["remotes"][0]["unpushed"], 0);

    mate.run(&format!("{env} clone {url} --yes"))
        .exits(1)
        .says(&format!("--trust {}", machine.fingerprint()));
    assert!(mate.lifecycles().is_empty());
    mate.ok(&format!(
        "{env} clone {url} --trust {} --sync --yes",
        machine.fingerprint()
    ));
    mate.publish("mint", "one");
    mate.ok(&format!("{env} push --yes"));
    assert_eq!(machine.needs(&format!("{env} pull --yes")), ["trust"]);
    machine.ok(&format!(
        "{env} pull --trust {} --sync --yes",
        mate.fingerprint()
    ));
    assert_eq!(machine.head(), mate.head());
    mate
}

/// Both push at once, diverge and merge, and a third clones all of it with the sources gone.
fn two_pushers_lose_nothing(machine: &Machine, env: &str, url: &str) {
    let mate = in_step(machine, env, url);
    let (push, pull) = (
        format!("{env} push --yes"),
        format!("{env} pull --sync --yes"),
    );
    machine.publish("tea", "two");
    mate.publish("mint", "two");
    machine
        .paused("remote-head", &push, || drop(mate.ok(&push)))
        .exits(1)
        .says("skillstow pull");
    assert_eq!(machine.needs(&push), ["behind"]);
    machine.ok(&pull);
    machine.ok(&push);
    mate.ok(&pull);
    assert_eq!(
        [mate.sees("tea"), machine.sees("mint"), mate.head()],
        ["two".into(), "two".into(), machine.head()]
    );
    mate.ok(&push).prints("Nothing to do");

    machine.delete("src");
    machine.delete("src-b");
    let third = machine.peer("c");
    third.ok(&format!(
        "{env} clone {url} --trust {} --trust {} --yes",
        machine.fingerprint(),
        mate.fingerprint()
    ));
    assert_eq!(third.json(0, "log"), machine.json(0, "log"));
    for snapshot in third.json(0, "log")["snapshots"].as_array().unwrap() {
        third.ok(&format!(
            "restore {} --sync --offline --yes",
            snapshot["id"].as_str().unwrap()
        ));
    }
    assert_eq!(third.sees("tea"), "one");
    third.ok("fsck");
}

#[test]
fn over_a_folder() {
    two_pushers_lose_nothing(&Machine::new(), "", "./remote");
}

#[test]
fn over_git_each_snapshot_is_a_commit() {
    let machine = Machine::new();
    machine.git("", "init -q --bare -b trunk forge/o/pool");
    two_pushers_lose_nothing(&machine, "", "o/pool");
    assert_eq!(machine.git("forge/o/pool", "rev-list --count trunk"), "5");
    machine.git("forge/o/pool", "fsck --strict");
}

#[test]
fn over_s3() {
    let Ok(endpoint) = std::env::var("SKILLSTOW_TEST_S3") else {
        return skip("SKILLSTOW_TEST_S3 names no server");
    };
    assert!(endpoint.starts_with("http://127.0.0.1:"));
    let machine = Machine::new();
    let env = format!(
        "AWS_ENDPOINT_URL={endpoint} AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test-secret"
    );
    let url = format!(
        "s3://skillstow/{}",
        blake3::hash(machine.root.as_os_str().as_encoded_bytes())
    );
    // Large enough to go in several parts.
    machine.write("src/tea/large.bin", noise(1, 17 << 20));
    two_pushers_lose_nothing(&machine, &env, &url);
    assert_eq!(
        machine.error(&format!("{env} AWS_SECRET_ACCESS_KEY=wrong pull --yes")),
        "remote-unavailable"
    );

    machine
        .run(&format!("AWS_ENDPOINT_URL={endpoint} pull --yes"))
        .exits(2)
        .says("no credentials were found");
    machine.write(
        "user/.aws/credentials",
        "[work]\naws_access_key_id = test\naws_secret_access_key = test-secret\n",
    );
    machine.write(
        "user/.aws/config",
        format!("[profile work]\nendpoint_url = {endpoint}\n"),
    );
    machine.ok("AWS_PROFILE=work pull --yes");
}

#[test]
fn s3_takes_its_key_region_and_endpoint_from_an_aws_profile() {
    let (machine, server) = (Machine::new(), crate::server::Server::start());
    server.script("/bucket/head.json", &[("403 Forbidden", b"")]);
    machine.ok("remote add origin s3://bucket");
    let url = &server.url;
    let credentials = "\u{feff}[default]\n# old\naws_access_key_id=FIRST\naws_secret_access_key=hush1\n\n\
        [work] ; ours\nAWS_ACCESS_KEY_ID = SECOND\naws_secret_access_key = hush2\naws_session_token = abc==\n\
        [half]\naws_access_key_id = THIRD\n";
    machine.write("user/.aws/credentials", credentials.replace('\n', "\r\n"));
    machine.write(
        "user/.aws/config",
        format!(
            "[default]\nendpoint_url = {url}\n\
             [profile work]\ns3 =\n  region = nested\nregion = eu-north-1\nservices = local\n\
             [services local]\ns3 =\n  endpoint_url = {url}\n\
             [profile sso]\nsso_session = corp\nendpoint_url = {url}\n\
             [profile half]\nendpoint_url = {url}\n"
        ),
    );
    let request_of = |variables: &str, hint: &str| {
        let run = machine
            .run(&format!("{variables} pull --yes"))
            .exits(2)
            .says(hint);
        assert!(!run.stderr.contains("hush"));
        server.requests().concat()
    };

    assert!(request_of("", "profile `default`").contains("Credential=FIRST/"));
    let work = request_of("AWS_PROFILE=work AWS_SESSION_TOKEN=stale", "profile `work`");
    assert!(work.contains("Credential=SECOND/") && work.contains("/eu-north-1/s3/"));
    assert!(work.contains("x-amz-security-token: abc=="));
    let variables =
        "AWS_PROFILE=work AWS_ACCESS_KEY_ID=OWN AWS_SECRET_ACCESS_KEY=hush3 AWS_DEFAULT_REGION=far";
    let own = request_of(variables, "AWS_ACCESS_KEY_ID");
    assert!(own.contains("Credential=OWN/") && own.contains("/far/s3/") && !own.contains("abc=="));
    let anonymous = request_of("AWS_PROFILE=sso", "export-credentials --profile sso");
    assert!(anonymous.contains("/bucket/") && !anonymous.contains("Credential="));
    assert_eq!(request_of("AWS_PROFILE=half", "only half"), "");
    let missing = format!("AWS_PROFILE=wrok AWS_ENDPOINT_URL={url}");
    assert_eq!(request_of(&missing, "no AWS profile `wrok`"), "");

    let proxy = crate::server::Server::start();
    let exempt = format!("HTTP_PROXY={} NO_PROXY=*", proxy.url);
    assert!(request_of(&exempt, "profile `default`").contains("/bucket/"));
    assert_eq!(proxy.requests(), [""; 0]);
}

/// Serves a folder on loopback, and logs each path. A file named `cut` makes it break off packs.
fn serve(folder: PathBuf) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, requests) = (
        format!("http://{}/", listener.local_addr().unwrap()),
        Arc::new(Mutex::new(Vec::new())),
    );
    let log = Arc::clone(&requests);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().take(100).map(Result::unwrap) {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let path = head[0]
                .split(' ')
                .nth(1)
                .unwrap()
                .trim_start_matches('/')
                .to_owned();
            let (status, body) = fs_err::read(folder.join(&path))
                .map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
            let sent = if folder.join("cut").exists() && path.ends_with(".pack") {
                body.len() / 2
            } else {
                body.len()
            };
            log.lock().unwrap().push(path);
            write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            )
            .unwrap();
            stream.write_all(&body[..sent]).unwrap();
        }
    });
    (url, requests)
}

#[test]
fn over_static_http_only_what_is_missing_moves_and_a_failure_changes_nothing() {
    let machine = Machine::new();
    machine.write("src/tea/large.bin", noise(1, 300_000));
    machine.publish("tea", "one");
    machine.ok("remote add origin ./www/team");
    machine.ok("push --yes");
    let (url, requests) = serve(machine.path("www"));
    let (mate, url) = (machine.peer("b"), url.replace("//", "//me:hunter2@"));
    let missing = mate
        .run(&format!("clone {url}nothing --yes"))
        .exits(2)
        .says("no `head.json`");
    let cloned = mate.ok(&format!(
        "clone {url}team --trust {} --sync --yes",
        machine.fingerprint()
    ));
    assert!(
        ![
            missing.stderr,
            cloned.stdout,
            mate.ok("remote").stdout,
            mate.ok("status --json").stdout
        ]
        .concat()
        .contains("hunter2")
    );

    machine.publish("tea", "two");
    machine.ok("push --yes");
    machine.write("www/cut", "");
    let before = mate.state();
    assert!(
        !mate
            .run("pull --sync --yes")
            .exits(2)
            .stderr
            .contains("hunter2")
    );
    assert!(mate.state() == before && mate.sees("tea") == "one");

    machine.delete("www/cut");
    requests.lock().unwrap().clear();
    assert_eq!(mate.error("pull --offline --yes"), "remote-unavailable");
    mate.ok("pull --sync --yes");
    let sizes: Vec<_> = requests
        .lock()
        .unwrap()
        .iter()
        .map(|path| {
            fs_err::metadata(machine.path("www").join(path))
                .unwrap()
                .len()
        })
        .collect();
    assert!(
        sizes.len() == 2 && sizes.iter().sum::<u64>() < 10_000,
        "{sizes:?}"
    );
    assert_eq!(mate.sees("tea"), "two");
    mate.run("push --yes").exits(2).says("can only be read");
}

#[test]
fn one_record_merges_key_by_key_and_a_real_conflict_stops_for_a_decision() {
    let machine = Machine::new();
    let mate = in_step(&machine, "", "./remote");
    let exchange = |flags: &str| {
        mate.ok("push --yes");
        machine.run(&format!("pull --sync --yes {flags}"))
    };
    machine.ok("add ./src --to cursor --yes");
    mate.ok("add ./src --to codex --yes");
    exchange("").exits(0);
    assert_eq!(
        machine.json(0, "show tea")["targets"],
        serde_json::json!(["claude-code", "codex", "cursor"])
    );

    machine.publish("tea", "ours");
    mate.publish("tea", "theirs");
    let before = machine.state();
    exchange("")
        .exits(1)
        .says("`tea` was changed on both sides");
    assert!(machine.state() == before);
    exchange("--prefer theirs").exits(0);
    assert_eq!(machine.sees("tea"), "theirs");

    machine.ok("remove mint --yes");
    mate.ok("add ./src-b --skill mint --to codex --yes");
    exchange("")
        .exits(1)
        .says("`mint` was changed on both sides");
}

#[test]
fn unrelated_histories_merge_after_trust_and_undo_takes_a_pull_back() {
    let machine = Machine::new();
    let mate = machine.peer("b");
    machine.publish("tea", "one");
    mate.publish("mint", "one");
    machine.ok("remote add origin ./remote");
    machine.ok("push --yes");
    mate.ok(&format!(
        "clone ./remote --trust {} --sync --yes",
        machine.fingerprint()
    ));
    assert_eq!(mate.states(), ["mint:healthy", "tea:healthy"]);
    mate.ok("undo --yes");
    assert_eq!(mate.states(), ["mint:healthy"]);
    assert_eq!(mate.ok("remote").stdout, "");
}

#[test]
fn a_remote_that_goes_back_does_not_take_the_catalog_with_it() {
    let machine = Machine::new();
    let mate = in_step(&machine, "", "./remote");
    let old = machine.read("remote/head.json");
    machine.publish("tea", "two");
    machine.ok("push --yes");
    mate.ok("pull --sync --yes");
    machine.write("remote/head.json", old);
    mate.ok("pull --sync --yes").prints("Nothing to do");
    assert_eq!(mate.sees("tea"), "two");
    mate.ok("status").prints("1 snapshot not pushed");
}
