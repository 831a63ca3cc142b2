use super::*;
use crate::object::TreePath;
use crate::util::encoding::Text;

/// The name, the description, and each finding as `rule:line`.
fn read(bytes: impl AsRef<[u8]>) -> (String, String, String) {
    let frontmatter = Frontmatter::parse(&Text::decode(bytes.as_ref()));
    let findings = frontmatter.findings(&TreePath::default(), "tea");
    let rules: Vec<_> = findings
        .iter()
        .map(|found| format!("{}:{}", found.rule, found.line.unwrap()))
        .collect();
    (
        frontmatter.name.unwrap_or_default(),
        frontmatter.description.unwrap_or_default(),
        rules.join(" "),
    )
}

#[track_caller]
fn assert_reads(bytes: impl AsRef<[u8]>, name: &str, description: &str, rules: &str) {
    assert_eq!(read(bytes), (name.into(), description.into(), rules.into()));
}

fn fenced(yaml: &str) -> String {
    format!("---\n{yaml}\n---\nSteep.\n")
}

#[test]
fn valid_yaml_of_every_shape_is_quiet() {
    for extra in [
        "requires:\n  mcp: [urn]",
        "metadata: {\"app\":{\"bins\":[\"urn\"]}}",
        "metadata: '{\"cups\":4}'",
        "version: 2.10",
        "argument-hint: [which leaf]",
        "compatibility:\n  bins: [urn]",
        "allowed-tools:\n  - Grep",
        "allowed-tools: Grep, Bash(urn fill:*)",
        "hooks:\n  Stop: [{hooks: [{type: command, command: echo poured}]}]",
    ] {
        assert_reads(
            fenced(&format!("name: tea\ndescription: Pours tea.\n{extra}")),
            "tea",
            "Pours tea.",
            "",
        );
    }
    for description in [
        ">-\n  Pours\n  tea.",
        "\n  Pours\n  tea.",
        "'Pours tea.'",
        "Pours tea. #hot",
    ] {
        assert_reads(
            fenced(&format!("name: tea\ndescription: {description}")),
            "tea",
            "Pours tea.",
            "",
        );
    }
    assert_reads(
        "--- \r\nname: tea \r\ndescription: a --- <b>\r\n---\t\r\n",
        "tea",
        "a --- <b>",
        "",
    );
}

#[test]
fn keys_in_another_letter_case_are_read_and_named() {
    assert_reads(
        fenced("Name: tea\nDescription: Pours."),
        "tea",
        "Pours.",
        "unknown-key:2 unknown-key:3",
    );
}

#[test]
fn invalid_yaml_is_read_key_by_key() {
    assert_reads(
        fenced("name: tea\ndescription: Use when: dry"),
        "tea",
        "Use when: dry",
        "invalid-yaml:3",
    );
    assert_reads(
        fenced("name: tea\ndescription: @urn aid"),
        "tea",
        "@urn aid",
        "invalid-yaml:3",
    );
    assert_reads(
        fenced("name: tea\nname: mint\ndescription: \"Pours\\ttea\""),
        "tea",
        "Pours\ttea",
        "invalid-yaml:3",
    );
    assert_reads(
        fenced("name: tea\ndescription: >\n  Pours\n  tea.\nx: a: b"),
        "tea",
        "Pours tea.",
        "invalid-yaml:6",
    );
    assert_reads(
        fenced("name: {{leaf}}\ndescription: Pours."),
        "{{leaf}}",
        "Pours.",
        "invalid-yaml:2 invalid-name:2",
    );
    assert_eq!(
        read(fenced(
            "name: tea\ndescription: Pours.\nmetadata:\n\tcups: 1"
        ))
        .1,
        "Pours."
    );
}

#[test]
fn misplaced_fences_are_found() {
    let yaml = "name: tea\ndescription: Pours.";
    assert_reads("# Tea\n\n---\nA rule.\n---\n", "", "", "no-frontmatter:1");
    assert_reads(
        format!("<!-- made -->\n{}", fenced(yaml)),
        "tea",
        "Pours.",
        "late-frontmatter:2",
    );
    assert_reads(
        format!("------x\r\nContent-Type: a\r\n\r\n{}", fenced(yaml)),
        "tea",
        "Pours.",
        "late-frontmatter:4",
    );
    assert_reads(
        format!("---\n{yaml}\n\n# Tea\n"),
        "tea",
        "Pours.",
        "unclosed-frontmatter:1",
    );
    assert_reads("---\n---\n", "", "", "no-name:1 no-description:1");
}

#[test]
fn other_encodings_are_read_and_named() {
    let text = fenced("name: tea\ndescription: Thé");
    assert_reads(format!("\u{feff}{text}"), "tea", "Thé", "encoding:1");
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes: Vec<_> = format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(unit)
            .collect();
        assert_reads(bytes, "tea", "Thé", "encoding:1");
    }
    // No other encoding is guessed. The finding names the cause.
    assert_reads(
        b"---\nname: tea\ndescription: Th\xE9\n---\n",
        "tea",
        "Th\u{fffd}",
        "encoding:1",
    );
}

#[test]
fn descriptions_are_measured_in_characters() {
    let rules =
        |description: String| read(fenced(&format!("name: tea\ndescription: {description}"))).2;
    assert_eq!(rules("茶".repeat(400)), "");
    assert_eq!(rules("a".repeat(1025)), "long-description:3");
}

#[test]
fn limits_are_errors_and_alias_bombs_are_not_expanded() {
    let rules = |extra: String| read(fenced(&format!("name: tea\ndescription: Pours.\n{extra}"))).2;
    assert_eq!(rules(format!("x: {}", "a".repeat(300_000))), "over-limit:2");
    assert_eq!(
        rules(format!("x: {}{}", "[".repeat(40), "]".repeat(40))),
        "over-limit:4"
    );
    let levels = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    assert!(
        rules(format!("a0: &a0 x\n{}", levels.collect::<String>())).starts_with("invalid-yaml")
    );
}

#[test]
fn an_id_is_the_name_or_a_slug_of_the_folder() {
    let id = |name, folder| SkillId::from_names(Some(name), folder).map(|id| id.to_string());
    assert_eq!(id("acme-tea", "tea").unwrap(), "acme-tea");
    for name in [
        "Green Tea",
        "Tea / Mate",
        "green_tea",
        "-tea",
        "../x",
        "acme:tea",
        "绿茶",
    ] {
        assert_eq!(id(name, "-My Tea").unwrap(), "my-tea");
    }
    assert_eq!(id("绿茶", "绿茶").unwrap(), "lu-cha");
    assert_eq!(id("🍵", "🍵"), None);
    assert_eq!(
        "a".repeat(64)
            .parse::<SkillId>()
            .unwrap()
            .numbered(12)
            .as_str()
            .len(),
        64
    );
}

#[test]
fn any_text_is_read_without_a_panic_and_spans_stay_inside_it() {
    fn property(before: String, yaml: String) -> bool {
        let text = format!("{before}\n---\nname:{yaml}\n---");
        let decoded = Text::decode(text.as_bytes());
        Frontmatter::parse(&decoded)
            .span
            .is_none_or(|span| decoded.text.get(span).is_some())
    }
    crate::testing::check(property as fn(String, String) -> bool);
}
