//! npm packages as sources, against a registry on loopback.

use std::cell::RefCell;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use sha2::Digest as _;

use crate::archives::{gzip, tar};
use crate::harness::{Machine, column, manifest};
use crate::server::Server;

/// A registry with the one package `@o/kit`.
struct Registry {
    server: Server,
    metadata: RefCell<Value>,
}

impl Registry {
    fn start() -> Self {
        Self {
            server: Server::start(),
            metadata: json!({}).into(),
        }
    }

    /// Starts a registry, and makes it the one in the user's `.npmrc`.
    fn of(machine: &Machine) -> Self {
        let registry = Self::start();
        machine.write("user/.npmrc", format!("registry={}\n", registry.url()));
        registry
    }

    fn url(&self) -> String {
        format!("{}/npm", self.server.url)
    }

    /// Publishes the skill `tea`, whose text is the version.
    fn publish(&self, version: &str, tag: &str) -> Vec<u8> {
        let tea = manifest("tea", version);
        self.publish_files(version, tag, &[("package/skills/tea/SKILL.md", &tea)])
    }

    fn publish_files(&self, version: &str, tag: &str, files: &[(&str, &str)]) -> Vec<u8> {
        let tarball = gzip(&tar(files));
        let path = format!("/npm/@o/kit/-/kit-{version}.tgz");
        self.server.serve(&path, &tarball);
        let dist = json!({
            "tarball": format!("{}{path}", self.server.url),
            "integrity": format!("sha512-{}", BASE64_STANDARD.encode(sha2::Sha512::digest(&tarball))),
        });
        self.edit(|metadata| {
            metadata["dist-tags"][tag] = version.into();
            metadata["versions"][version] = json!({"dist": dist});
        });
        tarball
    }

    fn edit(&self, edit: impl FnOnce(&mut Value)) {
        let mut metadata = self.metadata.borrow_mut();
        edit(&mut metadata);
        self.server.serve("/npm/@o%2fkit", metadata.to_string());
    }

    /// Returns the header `Authorization` of each request since the last call, or `-`.
    fn authorizations(&self) -> Vec<String> {
        authorizations(&self.server)
    }
}

fn authorizations(server: &Server) -> Vec<String> {
    let header_of = |request: &String| {
        let mut lines = request.lines();
        let header = lines.find_map(|line| line.strip_prefix("authorization: "));
        header.unwrap_or("-").to_owned()
    };
    server.requests().iter().map(header_of).collect()
}

#[test]
fn a_package_is_unpacked_as_npm_does_and_nothing_in_it_runs() {
    let machine = Machine::new();
    let package = r#"{"license": "MIT", "scripts": {"postinstall": "touch ran"}}"#;
    Registry::of(&machine).publish_files(
        "1.0.0",
        "latest",
        &[
            ("kit/package.json", package),
            ("kit/SKILL.md", "first"),
            ("kit/./SKILL.md", &manifest("tea", "last")),
            ("kit/run.sh", "touch ran"),
            ("kit/link", "->SKILL.md"),
        ],
    );
    machine.ok("policy set licenses.deploy permissive --yes");
    machine
        .ok("add npm:@o/kit --to ./out --yes")
        .prints("at 1.0.0");
    assert_eq!(machine.body("out/tea"), "last");
    let files = machine.contents("out/tea");
    let names: Vec<_> = files.keys().map(|path| path.to_str().unwrap()).collect();
    assert_eq!(names, ["SKILL.md", "package.json", "run.sh"]);
    assert!(!machine.exists("ran"));
}

#[test]
fn a_minimum_age_goes_by_the_registrys_dates() {
    let machine = Machine::new();
    let registry = Registry::of(&machine);
    for (version, date) in [
        ("1.0.0", "2020-01-01T00:00:00.000Z"),
        ("1.1.0", "2999-01-01T00:00:00.000Z"),
    ] {
        registry.publish(version, "latest");
        registry.edit(|metadata| metadata["time"][version] = date.into());
    }
    machine.write(
        "app/skillstow.toml",
        "minimum-age = '7d'\n[skills]\ntea = 'npm:@o/kit@^1'\n[targets.codex]\n",
    );
    machine.all(&["@app lock", "@app sync --locked"]);
    assert_eq!(machine.body("app/.agents/skills/tea"), "1.0.0");
    machine.run("add npm:@o/kit@1.1.0 --list").exits(0);
    machine
        .run("@app add npm:@o/kit@1.1.0 --project --yes")
        .exits(1)
        .says("by the registry's clock");
}

#[test]
fn versions_ranges_and_tags_choose_what_npm_would() {
    let machine = Machine::new();
    let registry = Registry::of(&machine);
    for (version, tag) in [
        ("1.2.0", "old"),
        ("1.10.0", "old"),
        ("1.11.0", "broken"),
        ("2.0.0", "latest"),
        ("2.1.0", "early"),
        ("3.0.0-rc.1", "next"),
    ] {
        registry.publish(version, tag);
    }
    registry.edit(|metadata| metadata["versions"]["1.11.0"]["deprecated"] = "broken".into());
    for (wanted, version) in [
        ("", "2.0.0"),
        ("@next", "3.0.0-rc.1"),
        ("@1.2.0", "1.2.0"),
        ("@v1.11.0", "1.11.0"),
        ("@1", "1.10.0"),
        ("@~1.2", "1.2.0"),
        ("@^2", "2.0.0"),
        ("@>2.0.0", "2.1.0"),
        ("@0.x||1.2.x", "1.2.0"),
    ] {
        let list = machine.json(0, &format!("add npm:@o/kit{wanted} --list"));
        assert_eq!(list["commit"], version, "{wanted}");
    }
    for missing in ["4", "beta"] {
        machine
            .run(&format!("add npm:@o/kit@{missing}"))
            .exits(2)
            .says("3.0.0-rc.1, 2.1.0");
    }
    machine
        .run("add npm:other")
        .exits(2)
        .says("no such package");
}

#[test]
fn update_stays_in_the_range_and_at_a_pin() {
    let machine = Machine::new();
    let registry = Registry::of(&machine);
    registry.publish("1.0.0", "latest");
    machine.ok("add npm:@o/kit@^1 --to ./out --yes");
    registry.publish("1.1.0", "latest");
    registry.publish("2.0.0", "latest");
    machine.ok("source pin kit --yes");
    machine.ok("update --yes").prints("1 current");
    machine.ok("source unpin npm:@o/kit@^1 --yes");
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body("out/tea"), "1.1.0");

    machine.ok("add npm:@o/kit@2 --to ./out --on-conflict replace --yes");
    assert_eq!(machine.body("out/tea"), "2.0.0");
    let sources = machine.json(0, "source list");
    assert_eq!(column(&sources["sources"], "location"), ["npm:@o/kit@2"]);
    machine.ok("update npm:@o/kit --yes").prints("1 current");

    registry.server.requests();
    assert_eq!(machine.needs("update --offline --yes"), ["could-not-check"]);
    machine
        .run("add npm:@o/kit --offline")
        .exits(2)
        .says("--offline");
    assert_eq!(registry.server.requests(), [""; 0]);
}

#[test]
fn a_tarball_must_have_the_strongest_digest_that_is_listed() {
    let machine = Machine::new();
    let registry = Registry::of(&machine);
    let tarball = registry.publish("1.0.0", "latest");
    let sha1 = sha1::Sha1::digest(&tarball);
    let right = format!("sha1-{}", BASE64_STANDARD.encode(sha1));
    let shasum = base16ct::lower::encode_string(&sha1);
    let add = |integrity: Value, shasum: Value| {
        registry.edit(|metadata| {
            let dist = &mut metadata["versions"]["1.0.0"]["dist"];
            dist["integrity"] = integrity;
            dist["shasum"] = shasum;
        });
        machine.run("add npm:@o/kit --yes")
    };
    add(format!("{right} sha512-AAAA").into(), shasum.clone().into())
        .exits(2)
        .says("integrity");
    add(Value::Null, "0".repeat(40).into())
        .exits(2)
        .says("integrity");
    add(Value::Null, Value::Null).exits(2).says("no digest");
    assert_eq!(machine.lifecycles(), [""; 0]);
    add(Value::Null, shasum.into()).exits(0);
}

#[test]
fn a_lock_gets_the_same_bytes_after_newer_versions_and_refuses_others() {
    let machine = Machine::new();
    let registry = Registry::start();
    machine.write("app/.npmrc", format!("@o:registry={}\n", registry.url()));
    machine.commit("app");
    registry.publish("1.0.0", "latest");
    machine.ok("@app add npm:@o/kit@1 --project --to ./skills --yes");
    let lock = machine.read("app/skillstow.lock");
    assert!(
        lock.contains(
            "url = \"npm:@o/kit\"\nref = \"1\"\ncommit = \"1.0.0\"\npath = \"skills/tea\""
        )
    );
    assert!(!lock.contains("127.0.0.1") && !machine.exists("app/skillstow.vendor"));
    let clone = |name: &str| {
        for file in [".npmrc", "skillstow.toml", "skillstow.lock"] {
            machine.write(
                format!("{name}/{file}"),
                machine.read(&format!("app/{file}")),
            );
        }
        machine.peer(name)
    };

    registry.publish("1.1.0", "latest");
    let peer = clone("b");
    assert_eq!(
        peer.needs("@b sync --locked --offline --yes"),
        ["unobtainable"]
    );
    peer.ok("@b sync --locked --yes");
    assert_eq!(
        machine.contents("b/skills/tea"),
        machine.contents("app/skills/tea")
    );
    peer.ok("@b update --project --sync --yes");
    assert_eq!(machine.body("b/skills/tea"), "1.1.0");
    assert!(
        machine
            .read("b/skillstow.lock")
            .contains("commit = \"1.1.0\"")
    );

    let other = manifest("tea", "republished");
    registry.publish_files("1.0.0", "old", &[("package/skills/tea/SKILL.md", &other)]);
    assert_eq!(clone("c").needs("@c sync --locked --yes"), ["unobtainable"]);
    assert!(!machine.exists("c/skills/tea"));

    machine.ok("@app add npm:@o/kit@1.1.0 --project --to ./skills --yes");
    assert_eq!(machine.body("app/skills/tea"), "1.1.0");
}

#[test]
fn the_registry_is_the_one_that_npm_would_use() {
    let machine = Machine::new();
    let (right, wrong) = (Registry::start(), Registry::start());
    right.publish("1.0.0", "latest");
    let (url, other) = (right.url(), wrong.url());
    let list = |prefix: &str| {
        let list = machine.json(0, &format!("{prefix} add npm:@o/kit --list"));
        assert_eq!(column(&list["skills"], "id"), ["tea"]);
    };

    machine.write("global", format!("registry={url}"));
    machine.write("user/.npmrc", "globalconfig=${HOME}/../global");
    list("");
    machine.write(
        "user/.npmrc",
        format!("\u{feff}; ours\r\nregistry = {other}\r\n@o:registry = \"{url}/\"\r\n"),
    );
    list(&format!("NPM_CONFIG_REGISTRY={other}"));
    machine.write("user/.npmrc", format!("registry={other}"));
    list(&format!("NPM_CONFIG_REGISTRY={url}"));
    list(&format!(
        "NPM_CONFIG_USERCONFIG={}",
        machine.path("global").display()
    ));

    machine.write("app/.npmrc", format!("registry={url} # ours"));
    machine.write("app/package.json", r#"{"workspaces": ["parts/*"]}"#);
    machine.write("app/parts/a/package.json", "{}");
    machine.write("app/parts/a/.npmrc", format!("registry={other}"));
    machine.write("app/parts/a/src/index.js", "");
    list("@app/parts/a/src");
    assert_eq!(wrong.server.requests(), [""; 0]);
}

#[test]
fn a_token_goes_only_to_its_registry_and_is_never_shown() {
    let machine = Machine::new();
    let (registry, storage) = (Registry::start(), Server::start());
    let tarball = registry.publish("1.0.0", "latest");
    let url = registry.url();
    let key = url.trim_start_matches("http:");
    let configure = |lines: &str| machine.write("user/.npmrc", format!("registry={url}\n{lines}"));
    let add = "TOKEN=hush-hush SKILLSTOW_LOG=debug add npm:@o/kit --yes --verbose";

    configure(&format!(
        "{key}/:username=me\n{key}/:_password=cHc=\n{key}-other/:_authToken=no"
    ));
    machine.ok(add);
    assert_eq!(registry.authorizations(), ["Basic bWU6cHc="; 2]);

    configure(&format!("{key}/:_authToken=${{TOKEN}}"));
    machine
        .run("add npm:@o/kit")
        .exits(2)
        .says("variable `TOKEN`");
    let run = machine.ok(add);
    assert!(!(run.stdout + &run.stderr).contains("hush"));
    assert_eq!(registry.authorizations(), ["Bearer hush-hush"; 2]);

    // The tarball is on another server, first by redirects and then by its own address.
    storage.script("/first", &[("302 Found\r\nLocation: /second", b"")]);
    storage.serve("/second", tarball);
    let redirect = format!("302 Found\r\nLocation: {}/first", storage.url);
    registry
        .server
        .script("/npm/@o/kit/-/kit-1.0.0.tgz", &[(&redirect, b"")]);
    machine.ok(add);
    registry.edit(|metadata| {
        metadata["versions"]["1.0.0"]["dist"]["tarball"] = format!("{}/second", storage.url).into();
    });
    machine.ok(add);
    assert_eq!(authorizations(&storage), ["-"; 3]);

    registry
        .server
        .script("/npm/@o%2fkit", &[("401 No", b"hush-hush has expired")]);
    let run = machine.run(add).exits(2).says("npm login");
    assert!(!run.stderr.contains("hush"));
}

#[test]
#[cfg_attr(windows, ignore = "its npm is a shell script")]
fn without_a_setting_npm_is_asked_for_its_registry() {
    let machine = Machine::new();
    let registry = Registry::start();
    registry.publish("1.0.0", "latest");
    let add = format!(
        "PATH={} add npm:@o/kit --list",
        machine.path("bin").display()
    );
    machine.run(&add).exits(2).says("no npm registry is set");

    machine.write("bin/npm", format!("#!/bin/sh\necho {}\n", registry.url()));
    machine.chmod("bin/npm", 0o755);
    machine.ok(&add).prints("tea");
}

#[test]
fn a_namesake_in_another_registry_is_no_update() {
    let machine = Machine::new();
    let (private, public) = (Registry::start(), Registry::of(&machine));
    private.publish("1.0.0", "latest");
    let theirs = manifest("tea", "theirs");
    public.publish_files(
        "2.0.0",
        "latest",
        &[("package/skills/tea/SKILL.md", &theirs)],
    );
    machine.write("app/.npmrc", format!("registry={}", private.url()));
    machine.ok("@app add npm:@o/kit --to ../out --yes");
    let ours = machine.contents("out/tea");

    let update = "update --accept --sync --yes";
    machine.run(update).exits(1).says("may be someone else's");
    public.publish_files("1.0.0", "old", &[("package/skills/tea/SKILL.md", &theirs)]);
    machine.run(update).exits(1).says("may be someone else's");
    assert_eq!(machine.contents("out/tea"), ours);
}

#[test]
fn a_strangers_project_cannot_send_a_variable_to_its_registry() {
    let machine = Machine::new();
    let registry = Registry::start();
    registry.publish("1.0.0", "latest");
    let url = registry.url();
    let token = format!("{}/:_authToken=${{TOKEN}}", url.trim_start_matches("http:"));
    let add = "@app TOKEN=hush add npm:@o/kit --list";
    for lines in [
        format!("registry={url}\n{token}"),
        format!("registry={url}/${{TOKEN?}}"),
    ] {
        machine.write("app/.npmrc", lines);
        machine.run(add).exits(2).says("your own `~/.npmrc`");
    }
    assert_eq!(registry.server.requests(), [""; 0]);

    machine.write("app/more", &token);
    machine.write("app/.npmrc", format!("registry={url}\nuserconfig=more"));
    machine.ok(add);
    assert_eq!(registry.authorizations(), ["-"; 2]);

    machine.write("app/.npmrc", format!("registry={url}\n{token}"));
    machine.write("user/.npmrc", &token);
    machine.ok(add);
    assert_eq!(registry.authorizations(), ["Bearer hush"; 2]);
}

#[test]
fn the_policy_s_limits_hold_for_a_package() {
    let machine = Machine::new();
    let large = "a".repeat(5000);
    let files = [
        ("package/SKILL.md", &*manifest("tea", "one")),
        ("package/large", &large),
    ];
    Registry::of(&machine).publish_files("1.0.0", "latest", &files);
    machine.ok("policy set limits.archive-size 4000 --yes");
    machine
        .run("add npm:@o/kit --yes")
        .exits(2)
        .says("archive-size");
}

#[test]
fn a_marketplace_may_keep_a_plugin_in_npm_but_not_choose_the_registry() {
    let machine = Machine::new();
    let registry = Registry::of(&machine);
    registry.publish("1.0.0", "old");
    registry.publish("2.0.0", "latest");
    let plugins = json!([
        {"name": "kit", "source": {"source": "npm", "package": "@o/kit", "version": "^1.0.0"}},
        {"name": "far", "source": {"source": "npm", "package": "@o/kit", "registry": "http://127.0.0.1:1"}},
    ]);
    let list = json!({"name": "shop", "plugins": plugins});
    machine.write("shop/.claude-plugin/marketplace.json", list.to_string());
    machine.ok("add ./shop --plugin kit --to ./out --yes");
    assert_eq!(machine.body("out/tea"), "1.0.0");
    machine
        .run("add ./shop --plugin far")
        .exits(2)
        .says("a registry of its own");
}
