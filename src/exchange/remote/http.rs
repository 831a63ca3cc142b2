//! A folder of packs on any web server.

use super::packs::{Fetched, Readable};
use crate::net::{Client, WebUrl};
use crate::util::error::{Error, ErrorKind, Result};

pub(super) struct Site {
    pub(super) client: Client,
    pub(super) base: WebUrl,
}

impl Readable for Site {
    fn get(&self, path: &str) -> Result<Option<Fetched<'_>>> {
        let mut url = self.base.url.clone();
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        let reply = self.client.get(&url).map_err(|error| {
            Error::new(
                ErrorKind::RemoteUnavailable,
                error.to_string(),
                error.hint(),
            )
            .with_source(error)
        })?;
        Ok(reply.map(|reply| Fetched {
            content: reply.body,
            version: None,
        }))
    }
}
