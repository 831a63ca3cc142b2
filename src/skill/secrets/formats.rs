//! The table of credential formats that are recognised.

use regex::bytes::Regex;

use crate::skill::pattern::compile;

pub(super) const PRIVATE_KEY: &str = "a private key";

/// How sure a format is of what it matches, and so how hard the match is checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// A word of its own that begins with its provider's prefix.
    Token,
    /// The encoded bytes of a private key, which may run over many lines.
    KeyMaterial,
    /// Any value whose name says that it is secret. It must look random.
    NamedValue,
    /// A password. People choose these, so it need not look random.
    Password,
}

/// One kind of credential.
#[derive(Clone, Copy)]
pub(super) struct Format {
    /// What a message calls such a credential.
    pub(super) kind: &'static str,
    pub(super) shape: Shape,
    /// The pattern is tried wherever one of these begins, in any letter case.
    pub(super) first_words: &'static [&'static str],
    /// A regular expression in which spaces are ignored. Its group `random` is the part that
    /// differs between two credentials, and that a placeholder replaces.
    pub(super) pattern: &'static str,
}

impl Format {
    /// Compiles the pattern, to match only at the start of a text.
    pub(super) fn regex(&self) -> Regex {
        compile(&format!(
            r"\A(?x:{})",
            self.pattern.replace("GAP", GAP).replace("VALUE", VALUE)
        ))
    }
}

const fn token(
    kind: &'static str,
    first_words: &'static [&'static str],
    pattern: &'static str,
) -> Format {
    Format {
        kind,
        shape: Shape::Token,
        first_words,
        pattern,
    }
}

const fn private_key(first_words: &'static [&'static str], pattern: &'static str) -> Format {
    Format {
        kind: PRIVATE_KEY,
        shape: Shape::KeyMaterial,
        first_words,
        pattern,
    }
}

const fn named_value(first_words: &'static [&'static str], pattern: &'static str) -> Format {
    Format {
        kind: "a key or password",
        shape: Shape::NamedValue,
        first_words,
        pattern,
    }
}

/// What `VALUE` stands for in a pattern: a long word, perhaps in quotes.
const VALUE: &str = r#"\\?["'`]? (?<random>[\w+/~.-]{20,} =*) ([\s"'`,;&)}\\<]|\z)"#;

/// What `GAP` stands for in a pattern: one piece of whatever separates two lines of a key that has
/// been pasted into code, a comment, a URL or a web page.
const GAP: &str = r"(?: \\+[nr] | %0[AaDd] | &\#x?[[:xdigit:]]+; | <br\ ?/?> | [^[:alnum:]-] )";

/// Lengths are lower bounds where the prefix is distinct enough, since providers lengthen their
/// tokens.
#[rustfmt::skip]
pub(super) const FORMATS: &[Format] = &[
    // Models.
    token("an Anthropic key", &["sk-ant-"], r"sk-ant-[a-z]+\d*- (?<random>[\w-]{32,})"),
    token("an OpenAI key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], r"sk-[a-z]+- (?<random>[\w-]{32,})"),
    token("an OpenRouter key", &["sk-or-v1-"], r"sk-or-v1- (?<random>[[:alnum:]]{32,})"),
    token("a key for a model provider", &["sk-"], r"sk- (?<random>[[:alnum:]]{32,})"),
    token("a Hugging Face token", &["hf_"], r"hf_ (?<random>[[:alnum:]]{30,}) \b"),
    token("a Groq key", &["gsk_"], r"gsk_ (?<random>[[:alnum:]]{40,})"),
    token("an xAI key", &["xai-"], r"xai- (?<random>[[:alnum:]]{40,})"),
    token("a Perplexity key", &["pplx-"], r"pplx- (?<random>[[:alnum:]]{40,})"),
    token("a Replicate token", &["r8_"], r"r8_ (?<random>[[:alnum:]]{36,})"),
    token("an NVIDIA key", &["nvapi-"], r"nvapi- (?<random>[\w-]{40,})"),
    token("a Tavily key", &["tvly-"], r"tvly- ([a-z]+-)? (?<random>[[:alnum:]]{32,})"),
    token("a LangSmith key", &["lsv2_"], r"lsv2_[a-z]{2}_ (?<random>\w{32,})"),
    token("an ElevenLabs key", &["sk_"], r"sk_ (?<random>[[:xdigit:]]{48}) \b"),
    token("a Pinecone key", &["pcsk_"], r"pcsk_ (?<random>\w{40,})"),

    // Forges and package registries.
    token("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"gh[pousr]_ (?<random>[[:alnum:]]{36,})"),
    token("a GitHub token", &["github_pat_"], r"github_pat_ (?<random>\w{40,})"),
    token("a GitLab token", &["glpat-", "gldt-", "glrt-", "glptt-", "gloas-"], r"gl[a-z]+- (?<random>[\w-]{20,}) (\.[[:alnum:]]+)*"),
    token("an Atlassian token", &["ATATT3", "ATCTT3"], r"AT[AC]TT3 (?<random>[\w=-]{40,})"),
    token("an npm token", &["npm_"], r"npm_ (?<random>[[:alnum:]]{36,})"),
    token("a PyPI token", &["pypi-Ag"], r"pypi-Ag (?<random>[\w-]{40,})"),
    token("a RubyGems key", &["rubygems_"], r"rubygems_ (?<random>[[:xdigit:]]{48})"),
    token("a Docker token", &["dckr_"], r"dckr_[po]at_ (?<random>[\w-]{24,})"),

    // Clouds.
    token("an AWS access key", &["AKIA", "ASIA"], r"A[KS]IA (?<random>[A-Z0-9]{16}) \b"),
    token("an Amazon Bedrock key", &["ABSK"], r"ABSKQmVkcm9ja (?<random>[[:alnum:]+/]{60,})"),
    token("a Google API key", &["AIza"], r"AIza (?<random>[\w-]{35,40})"),
    token("a Google client secret", &["GOCSPX-"], r"GOCSPX- (?<random>[\w-]{24,})"),
    token("a Google access token", &["ya29."], r"ya29\. (?<random>[\w.-]{40,})"),
    token("a DigitalOcean token", &["dop_v1_", "doo_v1_", "dor_v1_"], r"do[por]_v1_ (?<random>[[:xdigit:]]{64})"),
    token("an Alibaba Cloud key", &["LTAI"], r"LTAI (?<random>[[:alnum:]]{20}) \b"),
    token("a Heroku key", &["HRKU-"], r"HRKU- (?<random>[\w-]{36,})"),
    token("a Fly.io token", &["fm2_", "fo1_"], r"f(m2|o1)_ (?<random>[\w+/-]{43,})"),
    token("a Netlify token", &["nfp_"], r"nfp_ (?<random>[[:alnum:]]{36,})"),
    token("a Supabase key", &["sbp_", "sb_secret_"], r"sb(p|_secret)_ (?<random>[\w-]{30,})"),
    token("a PlanetScale token", &["pscale_"], r"pscale_(tkn|pw|oauth)_ (?<random>[\w=.-]{32,})"),
    token("a Databricks token", &["dapi"], r"dapi (?<random>[[:xdigit:]]{32}) \b"),
    token("a Pulumi token", &["pul-"], r"pul- (?<random>[[:xdigit:]]{40})"),
    token("a Vault token", &["hvs.", "hvb."], r"hv[sb]\. (?<random>[\w-]{24,})"),
    token("a Doppler token", &["dp.pt.", "dp.st."], r"dp\.[ps]t\. ([\w-]+\.)? (?<random>[[:alnum:]]{40,})"),
    token("a 1Password token", &["ops_eyJ"], r"ops_eyJ (?<random>[\w+/-]{100,})"),
    token("a Tailscale key", &["tskey-"], r"tskey-[a-z]+- (?<random>[\w-]{32,})"),

    // Services.
    token("a Slack token", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxc-", "xoxe-", "xapp-"], r"x(ox[a-z]|app)-\d+- (?<random>[[:alnum:]-]{20,})"),
    token("a Slack webhook", &["hooks.slack.com/"], r"hooks\.slack\.com/[a-z]+/ (?<random>[[:alnum:]/]{40,})"),
    token("a Discord webhook", &["discord.com/api/webhooks/", "discordapp.com/api/webhooks/"], r"[a-z./]+ \d{17,}/ (?<random>[\w-]{40,})"),
    token("a Stripe key", &["sk_live_", "rk_live_", "whsec_"], r"([sr]k_live|whsec)_ (?<random>[[:alnum:]]{24,})"),
    token("a Square token", &["sq0atp-", "sq0csp-"], r"sq0[a-z]{3}- (?<random>[\w-]{22,})"),
    token("a Shopify token", &["shpat_", "shpca_", "shppa_", "shpss_"], r"shp[a-z]{2}_ (?<random>[[:xdigit:]]{32})"),
    token("a SendGrid key", &["SG."], r"SG\. (?<random>[\w-]{20,} \. [\w-]{40,})"),
    token("a Resend key", &["re_"], r"re_ (?<random>[[:alnum:]]{8} _ [[:alnum:]]{24}) \b"),
    token("a Mailgun key", &["key-"], r"key- (?<random>[[:xdigit:]]{32}) \b"),
    token("an Airtable token", &["pat"], r"pat [[:alnum:]]{14} \. (?<random>[[:xdigit:]]{64})"),
    token("a Brevo key", &["xkeysib-"], r"xkeysib- (?<random>[\w-]{64,})"),
    token("a Notion token", &["ntn_", "secret_"], r"(ntn|secret)_ (?<random>[[:alnum:]]{43,})"),
    token("a Linear key", &["lin_api_"], r"lin_api_ (?<random>[[:alnum:]]{40,})"),
    token("a Figma token", &["figd_"], r"figd_ (?<random>[\w-]{40,})"),
    token("a Postman key", &["PMAK-"], r"PMAK- (?<random>[[:xdigit:]]{24} - [[:xdigit:]]{34})"),
    token("a Sentry token", &["sntrys_", "sntryu_"], r"sntry[su]_ (?<random>[\w+/=]{60,})"),
    token("a Grafana token", &["glsa_", "glc_"], r"gl(sa|c)_ (?<random>[\w+/]{32,})"),
    token("a signed web token", &["eyJ"], r"eyJ[\w-]{10,} \. eyJ[\w-]{10,} \. (?<random>[\w-]{32,})"),
    // The number of a Telegram bot comes first, so the match begins in the middle of the token.
    Format { kind: "a Telegram bot token", shape: Shape::NamedValue, first_words: &[":AA"], pattern: r":(?<random>AA[E-H][\w-]{32}) ([^\w+/-]|\z)" },

    // Private keys. A match takes in only lines of the key, since what it covers is hidden from
    // whoever reviews a change.
    private_key(&["PRIVATE KEY-", "PRIVATE KEY BLOCK-", "PRIVATE KEY -"], r#"
        PRIVATE\ KEY (\ BLOCK)? \ ?-{4,5} (GAP | (Proc-Type|DEK-Info|Version|Comment):[^\n\\]{1,100})*?
        (?<random>[[:alnum:]+/]{40,}) =* (GAP+? [[:alnum:]+/=]{40,})* ((GAP+? [[:alnum:]+/=]+){0,2} GAP* ----)?"#),
    private_key(&["Private-Lines:"], r"Private-Lines: [\s\d]+? \s (?<random>[[:alnum:]+/]{40,}) (\s+[[:alnum:]+/=]{12,})*"),
    token(PRIVATE_KEY, &["AGE-SECRET-KEY-1"], r"AGE-SECRET-KEY-1 (?<random>[[:alnum:]]{58})"),
    // A PEM file that was encoded again, as in a Kubernetes secret. These are the three ways in
    // which base64 can spell `PRIVATE KEY-----`.
    private_key(&["UFJJVkFURSBLRVktLS0t", "BSSVZBVEUgS0VZLS0tLS", "QUklWQVRFIEtFWS0tLS0t"], r"\w{20} (?<random>([[:alnum:]+/]\s*){80}) [[:alnum:]+/=]* (\s+[[:alnum:]+/=]{16,})*"),
    // A key without its PEM header, known by how its encoding begins: OpenSSH, then PKCS #8 and
    // PKCS #1 for RSA, then P-256 in both, then Curve25519.
    private_key(
        &["b3BlbnNzaC1rZXktdjEA", "IBADANBgkqhkiG9w0BAQEFAAS", "IBAAKCA", "IBAAKBgQ", "MIGHAgEAMBMGByqGSM49", "MHcCAQEEI", "MC4CAQAwBQYDK2V"],
        r"(b3BlbnNzaC1r|IBADANBgkqhkiG9w0BAQEFAAS|IBAAKCA[QgY]EA|IBAAKBgQ|MIGHAgEAMBMGByqGSM49|MHcCAQEEI|MC4CAQAwBQYDK2V)
          (?<random>[[:alnum:]+/]{24,}) (\s+[[:alnum:]+/=]{20,})*",
    ),
    // The private exponent of a JSON Web Key, and of a key in .NET's XML.
    private_key(&["\"d\"", "<D>"], r#"("d"\s*:\s*" | <D>) (?<random>[\w+/=-]{43,}) ["<]"#),

    // Values that only their place gives away. The name may be quoted, indexed, in bold or a tag.
    // It may have a type, or the value may be a default.
    named_value(
        &[
            "secret", "passw", "token", "_key", "apikey", "api_key", "api-key", "api key", "access_key", "accesskey",
            "accountkey", "private_key", "privatekey", "auth_key", "license_key", "subscription-key", "subscription_key",
        ],
        r#"( (?i: secret([_-]?(access[_-]?)?key)? | passw(or)?d | token | [a-z]+[_\ -]?key ) | _KEY )
           [\\"'`\])*]* [\ \t]* ( = | : | := | => | > | \|\| | \?\? | :\ *[[:alpha:]]+\ *= ) [\ \t*]* VALUE"#,
    ),
    // As in `getenv("API_KEY", "…")`.
    named_value(&["_key", "_token", "_secret", "_password"], r#"_(KEY|TOKEN|SECRET|PASSWORD) ["'] , \ * VALUE"#),
    named_value(&["--api-key ", "--token ", "--password "], r"[a-z-]+ \ + VALUE"),
    named_value(&["Bearer ", "Basic ", "Authorization: Token ", "Authorization: Bot "], r"(Bearer | Basic | Authorization:\ \w+) \ VALUE"),
    named_value(&[" -u ", " --user "], r#"\ [a-z-]+ \ ["']? [\w.@-]+ : VALUE"#),
    named_value(&["://"], r":// (?<random>\w{20,}) :x-oauth-basic@"),
    Format {
        kind: "a password",
        shape: Shape::Password,
        first_words: &["passw"],
        pattern: r#"(?i:passw(or)?d) ["']? [\ \t]* [=:] [\ \t]* ["'] (?<random>[^\s"']{16,128}) ["']"#,
    },
    Format {
        kind: "a password in a URL",
        shape: Shape::Password,
        first_words: &["://"],
        pattern: r#":// [^\s:/@"'`]{0,64} : (?<random>[^\s/"'`]{8,128}) @ [[:alnum:]][\w.-]*"#,
    },
];
