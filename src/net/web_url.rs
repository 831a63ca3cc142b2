//! The address of something on the web, as a user has typed it.

use std::fmt;
use std::str::FromStr;

use url::Url;

use super::error::shown;
use super::sha256::Sha256;
use super::user_info::encode_user_info;
use crate::util::error::{Error, Result};

/// An HTTP or HTTPS URL. Its credentials and its query are used, but never shown or stored.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct WebUrl {
    pub(crate) url: Url,
    /// The digest that the download must have, from the fragment `#sha256=HEX`.
    pub(crate) digest: Option<Sha256>,
}

impl FromStr for WebUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut url = match Url::parse(&encode_user_info(text)?) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            _ => {
                return Err(Error::invalid(
                    "that is not a valid web address",
                    "write `https://HOST/PATH`, with `/` in a password as `%2F`",
                ));
            }
        };
        let digest = url.fragment().map(str::parse).transpose()?;
        url.set_fragment(None);
        Ok(Self { url, digest })
    }
}

impl fmt::Display for WebUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&self.url))?;
        if let Some(digest) = self.digest {
            write!(f, "#sha256={digest}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for WebUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
