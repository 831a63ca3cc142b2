use super::formats::FORMATS;
use super::*;
use crate::object::TreePath;

/// Makes `length` characters from `alphabet`, the same on every run. Tokens are built here so that
/// the source holds none.
fn random(seed: &str, alphabet: &str, length: usize) -> String {
    let mut bytes = vec![0; length];
    blake3::Hasher::new()
        .update(seed.as_bytes())
        .finalize_xof()
        .fill(&mut bytes);
    let alphabet = alphabet.as_bytes();
    bytes
        .iter()
        .map(|&byte| char::from(alphabet[usize::from(byte) % alphabet.len()]))
        .collect()
}

const BASE62: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const HEX: &str = "0123456789abcdef";
const BASE32: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

/// Each is the text before the random part, that part's alphabet and length, and the text after it.
const TOKENS: [(&str, &str, usize, &str); 35] = [
    ("os.environ['X_API_KEY'] = '", BASE62, 40, "'"),
    ("os.getenv('X_API_KEY', '", BASE62, 40, "')"),
    ("const apiKey: string = '", BASE62, 40, "';"),
    ("process.env.X_TOKEN || '", BASE62, 40, "'"),
    ("**API key**: `", BASE62, 40, "`"),
    ("tool --api-key ", BASE62, 40, ""),
    ("Authorization: Token ", HEX, 40, ""),
    ("curl -u me:", BASE62, 40, ""),
    ("AZURE_OPENAI_KEY=", HEX, 32, ""),
    ("<apiKey>", BASE62, 40, "</apiKey>"),
    ("password = '7!#", BASE62, 22, "'"),
    ("sk-ant-api03-", BASE62, 93, "AA"),
    ("sk-proj-", BASE62, 150, ""),
    ("sk-", BASE62, 48, ""),
    ("sk-", HEX, 32, ""),
    ("hf_", BASE62, 34, ""),
    ("ghp_", BASE62, 36, ""),
    (
        "https://x-access-token:ghs_",
        BASE62,
        36,
        "@example.com/a.git",
    ),
    ("github_pat_11", BASE62, 80, ""),
    ("glpat-", BASE62, 20, ""),
    ("_authToken=npm_", BASE62, 36, ""),
    ("AKIA", BASE32, 16, ""),
    ("aws_secret_access_key = ", BASE62, 40, ""),
    ("?key=AIza", BASE62, 35, "&q=1"),
    ("xoxb-123456789012-1234567890123-", BASE62, 24, ""),
    (
        "https://hooks.slack.com/services/T0AB3CD9E/B0FG7HJ2K/",
        BASE62,
        24,
        "",
    ),
    ("sk_live_", BASE62, 24, ""),
    ("1234567890:AAH", BASE62, 32, ""),
    (
        "eyJhbGciOiJIUzI1NiJ9.eyJyb2xlIjoiYWRtaW4ifQ.",
        BASE62,
        43,
        "",
    ),
    ("AccountName=a;AccountKey=", BASE62, 86, "==;"),
    ("\"apiKey\": \"", HEX, 32, "\""),
    ("DB_PASSWORD='", BASE62, 24, "'"),
    ("-H 'Authorization: Bearer ", BASE62, 40, "'"),
    ("postgres://app:7", BASE62, 15, "@db.internal/app"),
    ("line\\nghp_", BASE62, 36, "\\n"),
];

#[test]
fn generated_tokens_are_found_and_masked() {
    for (before, alphabet, length, after) in TOKENS {
        let mut missed = 0;
        for seed in 0..200 {
            let body = random(&format!("{before}{seed}"), alphabet, length);
            let line = format!("é {before}{body}{after} é\n");
            let redacted = redact(&line);
            if redacted.contains(&body[..12]) {
                missed += 1;
            } else {
                assert!(
                    redacted.starts_with("é ") && redacted.ends_with(" é\n"),
                    "{redacted}"
                );
            }
        }
        // A short random string now and then reads as words, or has no digit.
        let allowed = if length < 30 { 8 } else { 1 };
        assert!(missed <= allowed, "{missed} of 200 missed after {before}");
    }
}

#[test]
fn placeholders_and_documented_examples_pass() {
    let lines = [
        format!("ghp_{}", "x".repeat(36)),
        format!("ghp_{}", "abcdefghijklmnopqrstuvwxyz0123456789"),
        format!("sk-{}", "a1b2c3d4e5f6g7h8i9j0k1l2m3n4o5p6"),
        format!("AKIA{}", "IOSFODNN7EXAMPLE"),
        format!(
            "aws_secret_access_key = {}",
            "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"
        ),
        format!(
            "sk-ant-api03-{}",
            "YOUR_KEY_GOES_HERE_AND_IT_IS_LONG_ENOUGH"
        ),
        format!("api_key = pk_live_{}", random("public", BASE62, 24)),
        format!("commit {}", random("commit", HEX, 40)),
        format!("token: \"0x{}\"", random("contract", HEX, 40)),
        format!("\"nextPageToken\": \"{}\"", random("page", BASE62, 40)),
        format!("STRIPE_PUBLIC_KEY={}", random("public", BASE62, 40)),
        "api_key = my-api-key-for-prod-2024".into(),
        format!("Authorization: Bearer {}...", random("cut off", BASE62, 24)),
        "token = os.environ.get_oauth2_credentials".into(),
        "secret: production-database-credentials-v2".into(),
        "password: ${DATABASE_PASSWORD_FOR_STAGE_2}".into(),
        "postgres://user:password123@localhost/db".into(),
        "https://user:${GITHUB_TOKEN_2}@example.com".into(),
        "http://localhost:8080/users/a@example.com".into(),
        pem("\n", "MIIEvQIBADANBg..."),
        pem("\n", "<your key>"),
        format!("grep 'BEGIN RSA {} KEY-----' .", "PRIVATE"),
    ];
    for line in lines {
        assert_eq!(find(line.as_bytes()), [], "{line}");
    }
}

fn pem(line_end: &str, body: &str) -> String {
    let name = ["RSA PRIVATE", "KEY"].join(" ");
    format!("-----BEGIN {name}-----{line_end}{body}{line_end}-----END {name}-----")
}

#[test]
fn a_private_key_is_found_in_any_wrapping() {
    let lines = [
        random("one", BASE62, 64),
        random("two", BASE62, 64),
        random("end", BASE62, 20),
    ];
    for line_end in [
        "\n",
        "\r\n",
        "\\n",
        "\\\\n",
        " ",
        "",
        "\n    ",
        "\n# ",
        "\\n\" +\n  \"",
        "%0A",
        "\");\nkey.append(\"",
        "\" >> key\necho \"",
    ] {
        let text = format!("key: {}\nafter", pem(line_end, &lines.join(line_end)));
        let redacted = redact(&text);
        assert!(
            lines.iter().all(|line| !redacted.contains(line)),
            "{redacted}"
        );
        assert_eq!(redacted.lines().count(), text.lines().count());
        assert!(redacted.ends_with("KEY-----\nafter"), "{redacted}");
    }
    let cut_off = pem("\n", &format!("{}\nNow run this script.", lines[0]));
    assert!(redact(&cut_off).contains("Now run this script."));
    let encrypted = format!(
        "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n{}",
        lines[0]
    );
    for text in [
        pem("\n", &encrypted),
        format!(
            "LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1J{}\n  {}",
            lines[0], lines[1]
        ),
        format!("MC4CAQAwBQYDK2VwBCIEI{}", &lines[0][..43]),
        format!("Private-Lines: 1\r\n{}", lines[0]),
        format!(r#"{{"kty": "OKP", "d": "{}"}}"#, &lines[0][..43]),
    ] {
        assert_eq!(
            Vec::from_iter(find(text.as_bytes()).iter().map(|s| s.kind)),
            ["a private key"]
        );
    }
}

#[test]
fn a_credentials_file_counts_once_it_is_filled_in() {
    let path = |name: &str| TreePath::parse(name).unwrap();
    let key = pem("\n", &random("key", BASE62, 64));
    for (name, text, is_named, is_filled) in [
        (".env", "KEY=abc", true, true),
        (
            "app/.env.production",
            "\u{feff}export KEY='abc'\r\n",
            true,
            true,
        ),
        (
            ".env",
            "# KEY=abc\nKEY=\nOTHER=<yours>\nPORT=80\nNODE_ENV=production",
            true,
            false,
        ),
        (".env.example", "KEY=abc", false, false),
        (
            ".npmrc",
            "engine-strict=true\n//r/:_authToken=${NPM_TOKEN}",
            true,
            false,
        ),
        (".npmrc", "//r/:_authToken=abc", true, true),
        (".netrc", "machine a login b password c", true, true),
        ("id_ed25519", "anything", true, true),
        ("id_ed25519.pub", "anything", false, false),
        ("server.pem", &key, false, true),
        ("server.pem", "-----BEGIN CERTIFICATE-----", false, false),
        ("prod.env", "DB_PASSWORD=hunter2", false, true),
        ("prod.env", "THEME=dark", false, false),
        (
            "credentials.json",
            "{\"password\": \"hunter2\"}",
            false,
            true,
        ),
        ("credentials.json", "{\"fields\": []}", false, false),
        ("notes.md", &key, false, false),
    ] {
        assert_eq!(is_credentials_file(&path(name)), is_named, "{name}");
        assert_eq!(
            holds_credentials(&path(name), text.as_bytes()),
            is_filled,
            "{name}: {text}"
        );
    }
}

#[test]
fn every_pattern_compiles_and_has_a_random_part() {
    for format in FORMATS {
        let regex = format.regex();
        assert!(
            regex.capture_names().any(|name| name == Some("random")),
            "{}",
            format.kind
        );
    }
}
