use super::{ParsedSource, Readings};
use crate::util::environment::Environment;
use crate::util::error::Result;

fn parse(typed: &str) -> Result<Readings> {
    let environment = Environment::new("/nowhere/here", [("HOME".into(), "/nobody".into())]);
    Readings::parse(typed, &environment)
}

fn shown(parsed: &ParsedSource) -> String {
    format!(
        "{} {} {}",
        parsed.location,
        parsed.scope,
        parsed.skill.as_deref().unwrap_or("-")
    )
}

#[test]
fn each_way_to_write_a_source_is_understood() {
    for (typed, meaning) in [
        ("o/r", "https://github.com/o/r . -"),
        ("o/r/a/b", "https://github.com/o/r a/b -"),
        ("o/r@tea", "https://github.com/o/r . tea"),
        ("o/r#v1", "https://github.com/o/r#v1 . -"),
        ("github:o/r#f/x@tea", "https://github.com/o/r#f/x . tea"),
        ("gitlab:g/s/r", "https://gitlab.com/g/s/r . -"),
        ("gitlab.com/g/r", "https://gitlab.com/g/r . -"),
        (
            "https://github.com/o/r.git",
            "https://github.com/o/r.git . -",
        ),
        (
            "https://github.com/o/r/tree/main/a%20b/",
            "https://github.com/o/r#main a b -",
        ),
        (
            "https://github.com/o/r/blob/v2/a/SKILL.md?plain=1",
            "https://github.com/o/r#v2 a -",
        ),
        (
            "https://h.test/g/s/r/-/tree/dev/a?ref_type=heads",
            "https://h.test/g/s/r#dev a -",
        ),
        (
            "https://dev.azure.com/o/p/_git/r?path=/a&version=GBmain",
            "https://dev.azure.com/o/p/_git/r#main a -",
        ),
        ("git@h.test:o/r.git", "git@h.test:o/r.git . -"),
        ("git@h.test:o/r.git#v1@tea", "git@h.test:o/r.git#v1 . tea"),
        (
            "ssh://git:pw@h.test:7999/o/r.git",
            "ssh://git@h.test:7999/o/r.git . -",
        ),
        (
            "https://me:s3cret@h.test/r.git?token=x",
            "https://h.test/r.git . -",
        ),
        ("file:///srv/r#v1", "file:///srv/r#v1 . -"),
        ("https://h.test", "https://h.test/ . -"),
        (
            "https://me:pw@github.com/o/r/archive/v1.tar.gz?t=x",
            "https://github.com/o/r/archive/v1.tar.gz . -",
        ),
        ("@o/tea", "clawhub:o/tea . -"),
        ("clawhub:tea@1.2.0", "clawhub:tea@1.2.0 . -"),
        ("https://clawhub.ai/o/skills/tea", "clawhub:o/tea . -"),
        (
            "clawhub.ai/o/skills/tea/security-audit?version=1#top",
            "clawhub:o/tea . -",
        ),
        ("npm:tea", "npm:tea . -"),
        ("npm:@o/tea@^1.2", "npm:@o/tea@^1.2 . -"),
        ("work:o/r.git", "work:o/r.git . -"),
        ("work:r.git#v1@tea", "work:r.git#v1 . tea"),
        ("work:r.git#@o/ui@1.2.0", "work:r.git#@o/ui@1.2.0 . -"),
        (
            "git+ssh://git@h.test/o/r.git",
            "ssh://git@h.test/o/r.git . -",
        ),
        ("h.test:2222/o/r.git", "h.test:2222/o/r.git . -"),
        ("o/r/releases", "https://github.com/o/r releases -"),
        (
            "o/r/packages/@o/tea",
            "https://github.com/o/r packages/@o/tea -",
        ),
        (
            "https://h.test/u/a@b.org/r.git",
            "https://h.test/u/a@b.org/r.git . -",
        ),
        ("\"./a b\"", "/nowhere/here/a b . -"),
        ("claude-plugins:tidy@acme", "claude-plugins: tidy@acme -"),
        ("catalog:./pool", "catalog:/nowhere/here/pool . -"),
        ("./o/r", "/nowhere/here/o/r . -"),
        ("../a#b@c", "/nowhere/a#b@c . -"),
        ("~/tea", "/nobody/tea . -"),
        ("tea", "/nowhere/here/tea . -"),
    ] {
        assert_eq!(shown(&parse(typed).unwrap().likeliest), meaning, "{typed}");
    }
}

#[test]
fn nothing_can_pass_for_an_option_or_a_command() {
    for typed in [
        "",
        "ext::sh -c x/y",
        "ftp://h.test/r",
        "ssh://-oX=y/r",
        "-u@h.test:r",
        "o/r#--x",
        "o/r#a:b",
        "o/r/../x",
        "a b/c",
        "npm:",
        "npm:@o",
        "npm:../x",
        "npm:tea/../x",
        "npm:tea@git+https://h.test/r",
        "https://github.com/o/r/tree/main/%2e%2e/x",
        "https://github.com/o/r/commit/--x",
    ] {
        assert!(parse(typed).is_err(), "{typed}");
    }
}

#[test]
fn each_page_of_a_forge_gives_its_repository_ref_and_path() {
    for (repository, pages) in [
        (
            "https://github.com/o/r",
            &[
                ("https://github.com/o/r/", " ."),
                (
                    "<https://WWW.GitHub.com/o/r?tab=readme-ov-file#readme>",
                    " .",
                ),
                ("'github.com/o/r#readme'", " ."),
                ("http://www.github.com/o/r/issues/12#issuecomment-3", " ."),
                ("github.com/o/r/tree/HEAD/a", " a"),
                (
                    "https://github.com/o/r/blob/main/a/SKILL.md#L3-L9",
                    "#main a",
                ),
                (
                    "https://github.com/o/r/blame/main/a/run.py",
                    "#main a/run.py",
                ),
                ("https://github.com/o/r/edit/main/a/SKILL.md", "#main a"),
                (
                    "https://github.com/o/r/commits/main/a?since=2020#x",
                    "#main a",
                ),
                (
                    "https://github.com/o/r/raw/refs/heads/main/a/SKILL.md",
                    "#main a",
                ),
                (
                    "https://raw.githubusercontent.com/o/r/refs/tags/v1/a/SKILL.md?token=x",
                    "#v1 a",
                ),
                (
                    "https://github.com/o/r/tree/ui@1.2.0/%E6%8A%80#usage",
                    "#ui@1.2.0 技",
                ),
                (
                    "https://github.com/o/r/commit/abc1234?diff=split#diff-1",
                    "#abc1234 .",
                ),
                (
                    "https://github.com/o/r/releases/tag/%40o%2Fui%401.2.0",
                    "#@o/ui@1.2.0 .",
                ),
                (
                    "https://github.com/o/r/releases/tag/ui@1.2.0",
                    "#ui@1.2.0 .",
                ),
                ("https://github.com/o/r/pull/7/files", "#refs/pull/7/head ."),
            ][..],
        ),
        (
            "https://gitlab.com/g/s/r",
            &[
                ("gitlab.com/g/s/r/?tab=x#readme", " ."),
                (
                    "https://gitlab.com/g/s/r/-/blob/main/a/SKILL.md?ref_type=heads#L1",
                    "#main a",
                ),
                (
                    "https://gitlab.com/g/s/r/-/raw/main/a/SKILL.md?inline=false",
                    "#main a",
                ),
                ("https://gitlab.com/g/s/r/-/commits/main/a", "#main a"),
                ("https://gitlab.com/g/s/r/-/commit/abc1234", "#abc1234 ."),
                ("https://gitlab.com/g/s/r/-/releases/v1", "#v1 ."),
                ("https://gitlab.com/g/s/r/-/tags/ui%2Fv1", "#ui/v1 ."),
                ("https://gitlab.com/g/s/r/tree/main/a", "#main a"),
                ("https://gitlab.com/g/s/r/-/issues", " ."),
            ][..],
        ),
        (
            "https://bitbucket.org/o/r",
            &[
                ("https://bitbucket.org/o/r/src", " ."),
                ("https://bitbucket.org/o/r/src/main/", "#main ."),
                (
                    "https://bitbucket.org/o/r/src/abc1234/a/SKILL.md?at=main#lines-3",
                    "#abc1234 a",
                ),
                ("https://bitbucket.org/o/r/raw/main/a/SKILL.md", "#main a"),
                (
                    "https://bitbucket.org/o/r/annotate/main/a/SKILL.md",
                    "#main a",
                ),
                (
                    "https://bitbucket.org/o/r/history-node/main/a/SKILL.md",
                    "#main a",
                ),
                ("https://bitbucket.org/o/r/commits/abc1234", "#abc1234 ."),
                ("https://bitbucket.org/o/r/commits/tag/v1", "#v1 ."),
                ("https://bitbucket.org/o/r/branch/dev", "#dev ."),
            ][..],
        ),
        (
            "https://codeberg.org/o/r",
            &[
                ("codeberg.org/o/r/src/branch/main/a", "#main a"),
                (
                    "https://codeberg.org/o/r/src/tag/v1/a/SKILL.md?display=source#L3",
                    "#v1 a",
                ),
                (
                    "https://codeberg.org/o/r/raw/commit/abc1234/a/SKILL.md",
                    "#abc1234 a",
                ),
                (
                    "https://codeberg.org/o/r/blame/branch/main/a/SKILL.md",
                    "#main a",
                ),
                ("https://codeberg.org/o/r/_edit/main/a/SKILL.md", "#main a"),
                ("https://codeberg.org/o/r/commits/branch/main/a", "#main a"),
                ("https://codeberg.org/o/r/releases/tag/v1", "#v1 ."),
            ][..],
        ),
        (
            "https://h.test:3000/git/o/r",
            &[
                ("h.test:3000/git/o/r/src/branch/main/a", "#main a"),
                ("https://h.test:3000/git/o/r?tab=readme", " ."),
                (
                    "https://h.test:3000/git/o/r/media/branch/main/a/SKILL.md",
                    "#main a",
                ),
                ("https://h.test:3000/git/o/r/commit/abc1234", "#abc1234 ."),
                (
                    "https://h.test:3000/git/o/r/-/edit/main/a/SKILL.md",
                    "#main a",
                ),
            ][..],
        ),
        (
            "https://h.test/scm/key/r.git",
            &[
                (
                    "https://h.test/projects/KEY/repos/r/browse/a?at=refs%2Fheads%2Ff%2Fx",
                    "#f/x a",
                ),
                (
                    "https://h.test/projects/KEY/repos/r/commits/abc1234",
                    "#abc1234 .",
                ),
            ][..],
        ),
    ] {
        for (typed, ref_and_path) in pages {
            let parsed = parse(typed).unwrap().likeliest;
            assert_eq!(
                shown(&parsed),
                format!("{repository}{ref_and_path} -"),
                "{typed}"
            );
        }
    }
}

#[test]
fn a_download_on_a_forge_is_no_page() {
    for url in [
        "https://github.com/o/r/releases/download/v1/tea.zip",
        "https://github.com/o/r/releases/latest/download/SKILL.md",
        "https://github.com/o/r/raw/main/tea.skill",
        "https://raw.githubusercontent.com/o/r/main/.claude-plugin/marketplace.json",
        "https://gitlab.com/g/r/-/archive/main/r-main.tar.gz",
        "https://h.test/docs/.well-known/skills/",
    ] {
        let location = parse(url).unwrap().likeliest.location;
        assert!(matches!(location, crate::source::Location::Web(_)), "{url}");
        assert_eq!(location.to_string(), url);
    }
    let page = parse("github.com/o/r/blob/main/tea.skill#x").unwrap();
    assert_eq!(
        shown(&page.likeliest),
        "https://github.com/o/r/raw/main/tea.skill . -"
    );
}

#[test]
fn an_ambiguous_address_has_its_readings_in_order() {
    for (typed, expected) in [
        (
            "o/r/tree/f/x/a",
            &["#f x/a -", "#f/x a -", "#f/x/a . -"][..],
        ),
        ("o/r@v1.2.0", &[" . v1.2.0", "#v1.2.0 . -"]),
        ("o/r@f/x", &[" . f/x", "#f/x . -"]),
        ("o/r#v1@tea", &["#v1 . tea", "#v1@tea . -"]),
        ("o/r#ui@1.2.0", &["#ui@1.2.0 . -", "#ui . 1.2.0"]),
        (
            "o/r#ui@1.2.0@tea",
            &["#ui@1.2.0 . tea", "#ui@1.2.0@tea . -"],
        ),
        ("o/r/tea#fix", &["#fix tea -"]),
        ("https://github.com/o/r#usage", &["#usage . -", " . -"]),
        ("https://github.com/o/r?tab=readme-ov-file#usage", &[" . -"]),
        (
            "https://github.com/o/r.git#readme",
            &[".git#readme . -", ".git . -"],
        ),
        (
            "https://github.com/o/r/tree/main#v2",
            &["#v2 . -", "#main . -"],
        ),
        ("https://github.com/o/r#v2", &["#v2 . -"]),
        ("https://github.com/o/r#abc1234", &["#abc1234 . -"]),
    ] {
        let readings = parse(typed).unwrap();
        let readings: Vec<_> = readings
            .iter()
            .map(|reading| shown(reading).replace("https://github.com/o/r", ""))
            .collect();
        assert_eq!(readings, expected, "{typed}");
    }
}
