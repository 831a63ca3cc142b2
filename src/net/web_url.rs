//! Addresses on the web, and the digests that other people's formats give for what is there.

use std::fmt;
use std::io::{self, Read, Seek};
use std::str::FromStr;

use sha2::Digest as _;
use url::Url;

use crate::util::error::{Error, Result};

/// An HTTP or HTTPS URL. Its credentials and its query are used, and never shown or stored.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct WebUrl {
    pub(crate) url: Url,
    /// From `#sha256=HEX`.
    pub(crate) digest: Option<Sha256>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sha256([u8; 32]);

impl Sha256 {
    pub(crate) fn of(file: &mut (impl Read + Seek)) -> io::Result<Self> {
        file.rewind()?;
        let (mut hasher, mut buffer) = (sha2::Sha256::new(), vec![0; 64 << 10]);
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self(hasher.finalize().into())),
                count => hasher.update(&buffer[..count]),
            }
        }
    }

    pub(crate) fn expect(self, found: Self, url: &Url) -> Result<()> {
        (self == found).then_some(()).ok_or_else(|| {
            super::unavailable(url, format_args!("its SHA-256 is {found}, and should be {self}"))
                .with_hint(
                    "it has been altered or damaged, so it was not unpacked; tell its publisher",
                )
        })
    }
}

impl fmt::Display for Sha256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&base16ct::lower::encode_string(&self.0))
    }
}

impl FromStr for Sha256 {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = text.trim().trim_start_matches("sha256:").trim_start_matches("sha256=");
        // Any 32 bytes in hex read alike.
        let bytes = blake3::Hash::from_hex(digits).map(|hash| Self(hash.into()));
        bytes.map_err(|_| {
            Error::invalid(
                format!("`{text:.80}` is not a SHA-256 digest"),
                "write `sha256=` and 64 hex digits",
            )
        })
    }
}

/// Without anything that may be a credential.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

impl FromStr for WebUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = Url::parse(&super::encode_user_info(text)?)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = parsed.ok_or_else(|| {
            Error::invalid(
                "that is not a valid web address",
                "write `https://HOST/PATH`, with `/` in a password as `%2F`",
            )
        })?;
        let digest = url.fragment().map(str::parse).transpose()?;
        url.set_fragment(None);
        Ok(Self { url, digest })
    }
}

impl fmt::Display for WebUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&self.url))?;
        self.digest.iter().try_for_each(|digest| write!(f, "#sha256={digest}"))
    }
}

impl fmt::Debug for WebUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
