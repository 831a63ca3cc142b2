//! Recognises files whose purpose is to hold credentials, such as `.env` and `id_ed25519`.

use super::placeholder::is_stand_in;
use super::search::find;
use crate::object::TreePath;
use crate::util::encoding::Text;

/// What a file's name says about its content.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Variables, any of which may be secret.
    Variables,
    /// A program's settings, among which there may be a token or a password.
    Settings,
    /// Nothing but a key or passwords.
    Key,
    /// A program's settings, under a name that other files have too.
    UnsureSettings,
    /// A name that credentials often have, but so have certificates, slides and sample data.
    Unsure,
}

/// A name with one of these parts is a form for the user to copy and fill in.
const TEMPLATE_PARTS: [&str; 10] = [
    "example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "md",
];

/// Classifies a file by its name. Returns `None` if the name does not suggest credentials.
fn kind_of(path: &TreePath) -> Option<Kind> {
    let name = path
        .as_ref()
        .file_name()?
        .to_string_lossy()
        .to_ascii_lowercase();
    if name
        .split(['.', '-', '_'])
        .any(|part| TEMPLATE_PARTS.contains(&part))
    {
        return None;
    }
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let kind = match (name.as_str(), extension) {
        (".env" | ".envrc" | ".dev.vars" | ".secrets" | "secrets.env" | "credentials.env", _) => {
            Kind::Variables
        }
        _ if [".env.", ".env-", ".env_", ".envrc."]
            .iter()
            .any(|start| name.starts_with(start)) =>
        {
            Kind::Variables
        }
        (".npmrc" | ".pypirc" | ".netrc" | "_netrc" | ".s3cfg", _) => Kind::Settings,
        (".git-credentials" | ".pgpass" | ".htpasswd" | ".dockercfg" | ".vault-token", _)
        | (".credentials.json" | "token.pickle", _)
        | ("id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519" | "id_ecdsa_sk" | "id_ed25519_sk", _)
        | (_, "p12" | "pfx" | "jks" | "keystore" | "ppk") => Kind::Key,
        (_, "env") | ("credentials" | "credentials.json", _) => Kind::UnsureSettings,
        (_, "pem" | "key" | "p8" | "der") | ("token.json" | "auth.json", _) => Kind::Unsure,
        (_, "json" | "yaml" | "yml" | "toml") => {
            let words = [
                "credentials",
                "secret",
                "service-account",
                "service_account",
            ];
            if !words.iter().any(|word| name.contains(word)) {
                return None;
            }
            Kind::Unsure
        }
        _ if name.starts_with("id_") && extension.is_empty() => Kind::Unsure,
        _ => return None,
    };
    Some(kind)
}

/// Whether a file of this name is for credentials, whatever it holds now.
pub(crate) fn is_credentials_file(path: &TreePath) -> bool {
    kind_of(path).is_some_and(|kind| !matches!(kind, Kind::Unsure | Kind::UnsureSettings))
}

/// Whether [`holds_credentials`] can be true of a file of this name, so that it is worth reading.
pub(crate) fn may_be_credentials_file(path: &TreePath) -> bool {
    kind_of(path).is_some()
}

/// Whether this is a credentials file that has been filled in.
pub(crate) fn holds_credentials(path: &TreePath, bytes: &[u8]) -> bool {
    let Some(kind) = kind_of(path) else {
        return false;
    };
    let text = Text::decode(bytes).text;
    if !find(text.as_bytes()).is_empty() {
        return true;
    }
    let mut lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with(['#', ';']));
    match kind {
        Kind::Variables => lines.any(sets_private_variable),
        Kind::Settings | Kind::UnsureSettings => lines.any(sets_password),
        Kind::Key => lines.any(|line| !line.is_empty()),
        Kind::Unsure => is_binary_private_key(bytes),
    }
}

/// Whether a line such as `export NAME="value"` gives a value that could be a credential.
fn sets_private_variable(line: &str) -> bool {
    const HARMLESS_ENDINGS: [&str; 12] = [
        "ENV", "HOST", "PORT", "LEVEL", "MODE", "REGION", "MODEL", "NAME", "DIR", "PATH",
        "VERSION", "DEBUG",
    ];
    let Some((name, value)) = line.split_once('=') else {
        return false;
    };
    let name = name.trim().to_ascii_uppercase();
    let value = unquoted(value);
    let is_switch = matches!(value.to_ascii_lowercase().as_str(), "true" | "false");
    let is_small_number = value.parse::<u16>().is_ok();
    let is_plain_address = value.contains("://") && !value.contains(['@', '?']);
    !(is_stand_in(value.as_bytes())
        || is_switch
        || is_small_number
        || is_plain_address
        || HARMLESS_ENDINGS.iter().any(|ending| name.ends_with(ending)))
}

/// Whether a line of `.npmrc`, `.netrc` or the like gives a password or a token.
fn sets_password(line: &str) -> bool {
    let words: Vec<&str> = line
        .split([' ', '\t', '=', '{', '}', ','])
        .filter(|word| !word.is_empty())
        .collect();
    words.windows(2).any(|pair| {
        let name = pair[0].trim_end_matches([':', '"']).to_ascii_lowercase();
        let is_secret = [
            "password",
            "token",
            "_auth",
            "secret",
            "secret_key",
            "api_key",
        ]
        .iter()
        .any(|end| name.ends_with(end));
        is_secret && !is_stand_in(unquoted(pair[1]).as_bytes())
    })
}

/// Takes the quotes off a value, and a comment from after it.
fn unquoted(value: &str) -> &str {
    let value = value
        .split_once(" #")
        .map_or(value, |(value, _comment)| value);
    value.trim().trim_matches(['"', '\''])
}

/// Whether these bytes begin as a private key in DER does: a sequence whose first item is the
/// version, 0 or 1. A certificate or a public key begins with another sequence.
fn is_binary_private_key(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0x30, 0x82, _, _, 0x02, 0x01, 0 | 1, ..]
            | [0x30, 0x81, _, 0x02, 0x01, 0 | 1, ..]
            | [0x30, _, 0x02, 0x01, 0 | 1, ..]
    )
}
