//! Sources on the web, against servers that follow the documented replies.

use serde_json::json;
use sha2::Digest as _;

use crate::archives::{gzip, tar, zip};
use crate::harness::{Machine, column, manifest, pairs};
use crate::server::Server;

const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    sha2::Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

#[test]
fn a_file_is_followed_through_redirects_and_its_credentials_stay_private() {
    let (machine, server) = (Machine::new(), Server::start());
    server.script(
        "/tea.zip?token=s3cret",
        &[("302 Found\r\nLocation: /real", b"")],
    );
    server.serve("/real", zip(&[("SKILL.md", &manifest("tea", "one"))]));
    let url = server.url.replace("//", "//me:s3cret@");
    let run = machine.ok(&format!(
        "add {url}/tea.zip?token=s3cret --to ./out --yes --verbose"
    ));
    for request in server.requests() {
        assert!(request.contains("authorization: Basic"));
    }
    assert!(!(run.stdout + &run.stderr + &machine.ok("source list").stdout).contains("s3cret"));

    server.serve("/tea.zip", manifest("tea", "another file"));
    server.serve("/real", manifest("tea", "two"));
    assert_eq!(machine.needs("update --offline --yes"), ["could-not-check"]);
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body("out/tea"), "two");
    machine.ok("bundle export all.tar");
    let peer = machine.peer("b");
    peer.ok(&format!(
        "bundle import all.tar --trust {} --yes",
        machine.fingerprint()
    ));
    peer.run("update --yes").exits(1).says("has a query");
}

#[test]
fn a_digest_in_the_address_is_checked() {
    let (machine, server, text) = (Machine::new(), Server::start(), manifest("tea", "one"));
    server.serve("/SKILL.md", &text);
    machine
        .run(&format!(
            "add {}/SKILL.md#sha256={} --yes",
            server.url,
            sha256("other")
        ))
        .exits(2)
        .says("should be");
    machine.ok(&format!(
        "add {}/SKILL.md#sha256={} --yes",
        server.url,
        sha256(text)
    ));
}

#[test]
fn passing_failures_are_retried_and_others_are_named() {
    let (machine, server, text) = (Machine::new(), Server::start(), manifest("tea", "one"));
    let add = format!(
        "SKILLSTOW_HTTP_TIMEOUT=0.5 add {}/SKILL.md --yes",
        server.url
    );
    machine.ok("policy set limits.download-size 5000 --yes");
    for (status, body, cause, requests) in [
        ("503 Busy", &b""[..], "answered 503", 4),
        ("429 Slow\r\nRetry-After: 3600", b"", "in 3600 seconds", 1),
        (
            "429 Slow\r\nRetry-After: Fri, 01 Jan 2100 00:00:00 GMT",
            b"",
            "try again in",
            1,
        ),
        (
            "403 No",
            b"not \x1b[31mfor you",
            "403: not \\u{1b}[31mfor you",
            1,
        ),
        ("404 No", b"", "no such thing", 1),
        ("200 OK", b"\n<!doctype html><p>Sign in", "a web page", 1),
        (
            "200 OK",
            br#"{"error": "Not authorised"}"#,
            "neither an archive",
            1,
        ),
        ("200 OK", &[b'a'; 6000], "`download-size`", 1),
        ("302 Found\r\nLocation: /SKILL.md", b"", "without end", 11),
        ("silence", b"", "silent", 1),
    ] {
        server.script("/SKILL.md", &[(status, body)]);
        machine.run(&add).exits(2).says(cause);
        assert_eq!(server.requests().len(), requests, "{status}");
    }
    let broken_off = ("200 OK\r\nContent-Length: 900", &b"---"[..]);
    server.script(
        "/SKILL.md",
        &[
            ("429 Slow\r\nRetry-After: 0", b""),
            broken_off,
            ("200 OK", text.as_bytes()),
        ],
    );
    machine.ok(&add);
}

#[test]
fn a_proxy_is_used_for_other_machines_and_never_for_this_one() {
    let (machine, proxy, server) = (Machine::new(), Server::start(), Server::start());
    proxy.serve("http://skills.test/SKILL.md", manifest("tea", "proxied"));
    let variable = format!("HTTP_PROXY={}", proxy.url);
    machine
        .ok(&format!("{variable} add http://skills.test/SKILL.md --yes"))
        .prints("tea");
    assert_eq!(proxy.requests().len(), 1);

    server.serve("/SKILL.md", manifest("mint", "direct"));
    for host in ["127.0.0.1", "localhost"] {
        let url = server.url.replace("127.0.0.1", host);
        for variables in [
            variable.clone(),
            format!("ALL_PROXY={} NO_PROXY=a.test", proxy.url),
        ] {
            machine
                .ok(&format!("{variables} add {url}/SKILL.md --dry-run"))
                .prints("mint");
        }
    }
    server.requests();
    machine.ok("remote add bucket s3://bucket");
    machine.run(&format!(
        "{variable} AWS_ENDPOINT_URL={} pull bucket --yes",
        server.url
    ));
    assert!(server.requests()[0].contains("/bucket/"));
    assert_eq!(proxy.requests(), [""; 0]);
}

#[test]
fn a_password_is_sent_whole_and_never_shown() {
    let (machine, server) = (Machine::new(), Server::start());
    let host = server.url.trim_start_matches("http://");
    let passwords = [
        "hush#hush",
        "hush@hush",
        "hush?hush",
        "12#hush",
        "hush/hush",
        "12/hush",
        "a@hush/hush",
    ];
    for password in passwords {
        let site = format!("http://bob:{password}@{host}");
        for command in [
            format!("add {site}/r.git --all --yes"),
            format!("add {site}/r.git#v1@tea --yes --json"),
            format!("add {site}/a.zip --all --yes"),
            format!("add {site} --all --yes"),
            format!("add catalog:{site}/r.git --all --yes"),
            format!("add bob:{password}@{host}/o/r --all --yes"),
            format!("clone {site}/r.git --yes"),
            format!("clone {site}/packs --yes"),
            format!("remote add origin {site}/r.git --dry-run"),
            format!("settings set endpoint {site}/v1 --dry-run"),
            format!("status {site}/r.git"),
        ] {
            // Through the proxy, a wrongly read host would get no further than the test's server.
            let variables = format!("GIT_ALLOW_PROTOCOL=http ALL_PROXY={}", server.url);
            let run = machine.run(&format!("{variables} {command}"));
            let printed = run.stdout + &run.stderr;
            assert!(
                !printed.is_empty() && !printed.contains("hush"),
                "{command}: {printed}"
            );
        }
    }

    server.requests();
    server.serve("/SKILL.md", manifest("tea", "one"));
    machine.ok(&format!("add http://bob:a#b@c@{host}/SKILL.md --yes"));
    // That is `bob:a#b@c` in Base64.
    assert!(server.requests()[0].contains("Basic Ym9iOmEjYkBj"));
}

#[test]
fn an_index_gives_what_matches_its_digests() {
    let (machine, server) = (Machine::new(), Server::start());
    let archive = gzip(&tar(&[
        ("SKILL.md", &manifest("mint", "one")),
        ("run.sh", "true"),
    ]));
    let publish = |tea: &str| {
        let entry = |name, kind, url, digest: String| json!({"name": name, "type": kind, "description": "x", "url": url, "digest": format!("sha256:{digest}")});
        let skills = [
            entry(
                "tea",
                "skill-md",
                "tea/SKILL.md",
                sha256(manifest("tea", tea)),
            ),
            entry("mint", "archive", "/files/mint.tgz", sha256(&archive)),
            entry("sage", "skill-md", "tea/SKILL.md", sha256("other")),
            entry("dill", "hologram", "x", sha256("")),
            entry("../evil", "skill-md", "tea/SKILL.md", sha256("")),
        ];
        server.serve(
            "/.well-known/agent-skills/index.json",
            json!({"$schema": SCHEMA, "skills": skills}).to_string(),
        );
        server.serve(
            "/.well-known/agent-skills/tea/SKILL.md",
            manifest("tea", tea),
        );
    };
    publish("one");
    server.serve("/files/mint.tgz", &archive);
    machine
        .run(&format!("add {} --all --to ./out --yes", server.url))
        .exits(1)
        .says("should be")
        .says("hologram")
        .says("../evil");
    assert_eq!(machine.states(), ["mint:healthy", "tea:healthy"]);
    machine
        .run(&format!("add {} --skill sage --yes", server.url))
        .exits(2)
        .says("should be");

    publish("two");
    server.serve("/files/mint.tgz", "altered");
    assert_eq!(
        pairs(&machine.json(1, "update --yes")["skills"], "id", "state"),
        ["mint:could-not-check", "tea:changed"]
    );

    server.serve(
        "/.well-known/agent-skills/index.json",
        r#"{"$schema": "later", "skills": []}"#,
    );
    assert_eq!(
        machine.error(&format!("add {}", server.url)),
        "unknown-version"
    );
}

#[test]
fn the_first_version_of_the_index_is_found_beneath_a_path() {
    let (machine, server) = (Machine::new(), Server::start());
    server.serve(
        "/docs/.well-known/agent-skills/index.json",
        "<html>Every path is this page",
    );
    let skills = json!([{"name": "tea", "files": ["SKILL.md", "a b/c#.txt"]}, {"name": "mint", "files": ["SKILL.md", "../tea/SKILL.md"]}]);
    server.serve(
        "/docs/.well-known/skills/index.json",
        format!("\u{feff}{}", json!({"skills": skills})),
    );
    for name in ["tea", "mint"] {
        server.serve(
            &format!("/docs/.well-known/skills/{name}/SKILL.md"),
            manifest(name, "one"),
        );
    }
    server.serve("/docs/.well-known/skills/tea/a%20b/c%23.txt", "text");
    machine
        .run(&format!("add {}/docs --all --to ./out --yes", server.url))
        .exits(1)
        .says("leads out");
    assert_eq!(machine.read("out/tea/a b/c#.txt"), "text");
    machine.ok("update --yes").prints("1 current");
    machine
        .run(&format!("add {}", server.url))
        .exits(2)
        .says("it has no `.well-known");
}

#[test]
fn clawhub_gives_versions_and_hands_over_to_github() {
    let (machine, server) = (Machine::new(), Server::start());
    let hub = format!("CLAWHUB_REGISTRY={}", server.url);
    let publish = |version: &str, moderation: serde_json::Value| {
        server.serve(
            "/api/v1/skills/tea?ownerHandle=o",
            json!({"latestVersion": {"version": version}, "moderation": moderation}).to_string(),
        );
        let files = [
            ("SKILL.md", &*manifest("tea", version)),
            ("_meta.json", "{}"),
            ("skill-card.md", &*format!("Generated for {moderation}")),
        ];
        server.serve(
            &format!("/api/v1/download?slug=tea&version={version}&ownerHandle=o"),
            zip(&files),
        );
    };
    publish("1.0.0", json!({"isSuspicious": true}));
    machine
        .ok(&format!("{hub} add @o/tea --to ./out --yes"))
        .prints("at 1.0.0")
        .says("suspicious");
    assert_eq!(machine.contents("out/tea").len(), 1);
    machine.ok("show tea").prints("[flagged]");
    publish("1.0.0", json!(null));
    machine.ok(&format!("{hub} update --yes"));
    publish("1.0.0", json!({"isSuspicious": true}));
    machine
        .ok(&format!("{hub} update --yes"))
        .says("has flagged it");
    assert_eq!(
        pairs(&machine.json(0, "review")["waiting"], "id", "kind"),
        ["tea:flagged"]
    );
    let strict = machine.peer("b");
    strict.ok("policy set scan.block flagged --yes");
    assert_eq!(
        strict.needs(&format!("{hub} add @o/tea --yes")),
        ["blocked"]
    );
    publish("2.0.0", json!(null));
    machine.ok(&format!("{hub} source pin tea --yes"));
    machine
        .ok(&format!("{hub} update --yes"))
        .prints("1 current");
    machine.ok("source unpin tea --yes");
    machine.ok(&format!("{hub} update --accept --sync --yes"));
    assert_eq!(machine.body("out/tea"), "2.0.0");
    publish("3.0.0", json!({"isMalwareBlocked": true}));
    machine
        .run(&format!("{hub} update --yes"))
        .exits(1)
        .says("malware");

    server.script(
        "/api/v1/skills/tea",
        &[("409 Conflict", br#"{"code":"AMBIGUOUS_SKILL_SLUG"}"#)],
    );
    machine
        .run(&format!("{hub} add clawhub:tea"))
        .exits(2)
        .says("name its owner");

    server.serve("/api/v1/skills/mint", "{}");
    let handoff = json!({"sourceRef": "public-github", "repo": "o/r", "commit": "c", "path": "skills/mint", "archiveUrl": format!("{}/r.zip", server.url)});
    server.serve("/api/v1/download?slug=mint", handoff.to_string());
    server.serve(
        "/r.zip",
        zip(&[
            ("r-c/skills/mint/SKILL.md", &manifest("mint", "one")),
            ("r-c/skills/mint/skill-card.md", "The author's own"),
            ("r-c/skills/sage/SKILL.md", &manifest("sage", "one")),
        ]),
    );
    machine.ok(&format!("{hub} add clawhub:mint --all --yes"));
    assert_eq!(machine.lifecycles(), ["mint:candidate", "tea:routed"]);
    machine.ok("accept mint --to ./out --sync --yes");
    assert!(machine.exists("out/mint/skill-card.md"));
}

#[test]
fn servers_that_answer_missing_paths_oddly_are_understood() {
    let (machine, server) = (Machine::new(), Server::start());
    server.script("/.well-known/agent-skills/index.json", &[("403 No", b"")]);
    let skills = json!([{"name": "tea", "files": ["SKILL.md", "SKILL.md"]}, {"name": "mint", "files": ["SKILL.md", "run.py"]}]);
    server.serve(
        "/.well-known/skills/index.json",
        json!({"skills": skills}).to_string(),
    );
    for name in ["tea", "mint"] {
        server.serve(
            &format!("/.well-known/skills/{name}/SKILL.md"),
            manifest(name, "one"),
        );
    }
    server.serve("/.well-known/skills/mint/run.py", "<!DOCTYPE html>");
    machine
        .run(&format!("add {} --all --yes", server.url))
        .exits(1)
        .says("a web page");

    server.serve("/app/get/.well-known/agent-skills/index.json", "<html>");
    server.serve("/app/get", zip(&[("SKILL.md", &manifest("sage", "one"))]));
    machine.ok(&format!("add {}/app/get --yes", server.url));

    server.serve(
        "/dill.zip",
        zip(&[
            ("skills/dill/SKILL.md", &manifest("dill", "one")),
            ("README.md", ""),
        ]),
    );
    let source = json!({"source": "archive", "url": format!("{}/dill.zip", server.url)});
    server.serve(
        "/marketplace.json",
        json!({"plugins": [{"name": "herbs", "source": source}]}).to_string(),
    );
    machine.ok(&format!(
        "add {}/marketplace.json --plugin herbs --yes",
        server.url
    ));
    assert_eq!(
        column(&machine.json(0, "list")["skills"], "id"),
        ["dill", "sage", "tea"]
    );
}

#[test]
fn git_reaches_this_machine_without_a_proxy() {
    let (machine, proxy, server) = (Machine::new(), Server::start(), Server::start());
    let add = format!(
        "GIT_ALLOW_PROTOCOL=http add {}/r.git --all --yes",
        server.url
    );
    machine
        .run(&format!("ALL_PROXY={} {add}", proxy.url))
        .exits(2);
    assert!(server.requests()[0].contains("/r.git/info/refs"));

    machine.git(".", &format!("config --global http.proxy {}", proxy.url));
    machine.run(&add).exits(2);
    assert!(server.requests()[0].contains("/r.git/info/refs"));
    assert_eq!(proxy.requests(), [""; 0]);

    machine
        .run("GIT_ALLOW_PROTOCOL=http add http://forge.test/r.git --all --yes")
        .exits(2);
    assert!(proxy.requests()[0].contains("http://forge.test/r.git"));
}

#[test]
fn git_gives_up_on_a_silent_server() {
    let (machine, server) = (Machine::new(), Server::start());
    server.script(
        "/r.git/info/refs?service=git-upload-pack",
        &[("silence", b"")],
    );
    let variables = "GIT_ALLOW_PROTOCOL=http SKILLSTOW_HTTP_TIMEOUT=1";
    machine
        .run(&format!("{variables} add {}/r.git --all --yes", server.url))
        .exits(2)
        .says("timed out");
}

#[test]
fn a_rate_limit_is_waited_out_as_its_headers_say() {
    let (machine, server, text) = (Machine::new(), Server::start(), manifest("tea", "one"));
    let add = format!("SKILLSTOW_LOG=debug add {}/SKILL.md --list", server.url);
    let answer_once = |status: &str| {
        server.script("/SKILL.md", &[(status, b""), ("200 OK", text.as_bytes())]);
        machine.run(&add)
    };
    answer_once("429 Slow").exits(0).says("pause=1s");
    answer_once("429 Slow\r\nRateLimit-Reset: 0.25")
        .exits(0)
        .says("pause=250ms");
    answer_once("429 Slow\r\nRateLimit-Reset: 90")
        .exits(2)
        .says("again in 90 seconds");
    answer_once("429 Slow\r\nX-RateLimit-Reset: 99999999999")
        .exits(2)
        .says("try again in");
    answer_once("429 Slow\r\nX-RateLimit-Reset: 1500000000").exits(0);
    answer_once("503 Down\r\nRateLimit-Reset: 90").exits(0);
}

/// Starts a SOCKS5 proxy for one connection, which it answers itself with `body`. Returns its
/// address, and a thread that ends with the host that it was asked for.
fn socks_proxy(body: String) -> (std::net::SocketAddr, std::thread::JoinHandle<String>) {
    use std::io::{BufRead as _, BufReader, Read as _, Write as _};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let thread = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let mut reader = BufReader::new(stream.try_clone().unwrap());
        let mut read = |count: u8| {
            let mut bytes = vec![0; count.into()];
            reader.read_exact(&mut bytes).unwrap();
            bytes
        };
        let methods = read(2)[1];
        read(methods);
        stream.write_all(&[5, 0]).unwrap();
        let length = read(5)[4];
        let host = String::from_utf8(read(length)).unwrap();
        read(2);
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        reader
            .lines()
            .find(|line| line.as_ref().unwrap().is_empty());
        write!(
            stream,
            "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        host
    });
    (address, thread)
}

#[test]
fn a_socks_proxy_is_used() {
    let (address, proxy) = socks_proxy(manifest("tea", "one"));
    Machine::new()
        .ok(&format!(
            "ALL_PROXY=socks5h://{address} add http://skills.test/SKILL.md --list"
        ))
        .prints("tea");
    assert_eq!(proxy.join().unwrap(), "skills.test");
}
