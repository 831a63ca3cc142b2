//! The one HTTP client: time-outs, bounded retries, proxies and size caps.

mod chat;
mod endpoint;
pub(crate) mod proxy;
#[cfg(feature = "network")]
mod transport;
mod user_info;
mod web_url;

use std::fs::File;
use std::io::{self, Read, Seek as _};
use std::time::{Duration, Instant};

pub(crate) use chat::{Answer, Chat};
pub(crate) use endpoint::Endpoint;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;
pub(crate) use user_info::{encode_user_info, split_user_info};
pub(crate) use web_url::{Sha256, WebUrl, shown};

use crate::util::environment::Environment;
use crate::util::error::{Cause, Error, ErrorKind, IoContext as _, Result};
use crate::util::text::start_of;

const ATTEMPTS: u32 = 4;
const MAX_ANSWER: u64 = 64 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// A server that asks for a longer wait is not waited for.
const MAX_PAUSE: Duration = Duration::from_secs(60);
const DEFAULT_SILENCE: Duration = Duration::from_secs(30);
/// A download may take this many times the silence that is put up with, so a trickle ends too.
const WHOLE_TO_SILENCE: u32 = 30;

pub(crate) struct Client {
    #[cfg(feature = "network")]
    transport: reqwest::blocking::Client,
    silence: Duration,
    attempts: u32,
    bearer: Option<String>,
}

/// Where a redirect may lead.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Anywhere,
    ThisMachine,
}

pub(crate) struct Reply {
    /// After redirects.
    pub(crate) url: Url,
    status: u16,
    retry_after: Option<String>,
    declared_size: Option<u64>,
    pub(crate) body: Box<dyn Read + Send>,
}

/// A whole body, in a file without a name.
pub(crate) struct Download {
    pub(crate) url: Url,
    pub(crate) file: File,
    pub(crate) digest: Sha256,
}

/// A failure, and how long to wait if it is worth another attempt.
struct Failure {
    error: Error,
    pause: Option<Duration>,
}

impl Client {
    pub(crate) fn new(environment: &Environment) -> Result<Self> {
        Self::for_service(environment, "", None)
    }

    /// It sends the token in the variable `key`, if that is set. With `within`, each request has
    /// one attempt of that length.
    pub(crate) fn for_service(
        environment: &Environment,
        key: &str,
        within: Option<Duration>,
    ) -> Result<Self> {
        Self::with_reach(environment, key, within, Reach::Anywhere)
    }

    #[cfg_attr(not(feature = "network"), expect(unused_variables))]
    fn with_reach(
        environment: &Environment,
        key: &str,
        within: Option<Duration>,
        reach: Reach,
    ) -> Result<Self> {
        let silence =
            within.or(environment.seconds("SKILLSTOW_HTTP_TIMEOUT")?).unwrap_or(DEFAULT_SILENCE);
        Ok(Self {
            #[cfg(feature = "network")]
            transport: transport::build(environment, silence, reach)?,
            silence,
            attempts: if within.is_some() { 1 } else { ATTEMPTS },
            bearer: environment.variable(key).map(|token| token.to_string_lossy().trim().into()),
        })
    }

    /// Gives each request its retries back, for work that nobody's turn waits on.
    fn persistent(self) -> Self {
        Self { attempts: ATTEMPTS, ..self }
    }

    #[cfg(not(feature = "network"))]
    fn send(&self, url: &Url, _: Option<&Value>) -> Result<Reply, Failure> {
        Err(unavailable(url, "this skillstow was built without the feature `network`").into())
    }

    /// Begins to read `url`, unless the server has no such thing.
    pub(crate) fn get(&self, url: &Url) -> Result<Option<Reply>> {
        with_retries(self.attempts, || self.request(url, None))
    }

    /// Reads all of `url`, which may have `limit` bytes. A body that breaks off is fetched again.
    pub(crate) fn download(&self, url: &Url, limit: u64) -> Result<Option<Download>> {
        with_retries(self.attempts, || {
            self.request(url, None)?.map(|reply| self.save(reply, limit)).transpose()
        })
    }

    /// The JSON at `url`, or with a `body` the answer to posting that.
    pub(crate) fn json<T: DeserializeOwned>(&self, url: &Url, body: Option<&Value>) -> Result<T> {
        let answer = with_retries(self.attempts, || {
            self.request(url, body)?.map(|reply| self.save(reply, MAX_ANSWER)).transpose()
        })?;
        let answer = answer.ok_or_else(|| {
            unavailable(url, "the server has no such thing").with_cause(Cause::Request(Some(404)))
        })?;
        let text = io::read_to_string(answer.file).map_err(|error| unavailable(url, error))?;
        serde_json::from_str(&self.without_key(text)).map_err(|error| {
            unavailable(url, format_args!("its answer makes no sense: {:.200}", error.to_string()))
        })
    }

    /// A server may quote the key back, and what it says is printed or kept. A short one is only a placeholder.
    fn without_key(&self, text: String) -> String {
        match self.bearer.as_ref().filter(|key| key.len() >= 8) {
            Some(key) => text.replace(key, "[key]"),
            None => text,
        }
    }

    fn request(&self, url: &Url, body: Option<&Value>) -> Result<Option<Reply>, Failure> {
        let reply = self.send(url, body)?;
        let pause = match reply.status {
            200 => return Ok(Some(reply)),
            404 | 410 => return Ok(None),
            408 | 429 | 500 | 502..=504 => {
                Some(reply.retry_after.as_deref().and_then(read_delay).unwrap_or_default())
            }
            _ => None,
        };
        let mut said = Vec::new();
        let _ = reply.body.take(8 << 10).read_to_end(&mut said);
        let said = self.without_key(String::from_utf8_lossy(&said).into());
        let said = Some(start_of(&said, 300).trim())
            .filter(|said| !said.is_empty() && !said.starts_with('<'));
        let mut error = unavailable(
            url,
            format_args!(
                "the server answered {}{}",
                reply.status,
                said.map(|said| format!(": {said}")).unwrap_or_default()
            ),
        )
        .with_cause(Cause::Request(Some(reply.status)));
        if let Some(pause) = pause.filter(|pause| *pause > MAX_PAUSE) {
            error = error
                .with_hint(format!("the server asks to try again in {} seconds", pause.as_secs()));
        }
        Err(Failure { error, pause: pause.filter(|pause| *pause <= MAX_PAUSE) })
    }

    fn save(
        &self,
        Reply { url, declared_size, mut body, .. }: Reply,
        limit: u64,
    ) -> Result<Download, Failure> {
        let too_large = || {
            unavailable(&url, format_args!("it is over the limit `download-size` of {limit} bytes"))
                .with_hint("if that is no mistake, raise the limit with `skillstow policy set`")
        };
        if declared_size.is_some_and(|size| size > limit) {
            return Err(too_large().into());
        }
        let scratch = tempfile::env::temp_dir();
        let mut file = tempfile::tempfile().with_path("write in", &scratch)?;
        let (began, mut size, mut buffer) = (Instant::now(), 0, vec![0; 64 << 10]);
        loop {
            let count = body.read(&mut buffer).map_err(|error| Failure::passing(&url, &error))?;
            size += count as u64;
            if count == 0 {
                let digest =
                    Sha256::of(&mut file).and_then(|digest| file.rewind().map(|()| digest));
                return Ok(Download { digest: digest.with_path("read in", &scratch)?, file, url });
            } else if size > limit {
                return Err(too_large().into());
            } else if began.elapsed()
                > self.silence.saturating_mul(if self.attempts > 1 { WHOLE_TO_SILENCE } else { 1 })
            {
                return Err(unavailable(&url, "it is coming too slowly").into());
            }
            io::Write::write_all(&mut file, &buffer[..count]).with_path("write in", &scratch)?;
        }
    }
}

fn with_retries<T>(attempts: u32, attempt: impl Fn() -> Result<T, Failure>) -> Result<T> {
    for number in 0..attempts - 1 {
        match attempt() {
            Err(Failure { pause: Some(pause), .. }) => {
                std::thread::sleep(pause.max(FIRST_PAUSE * 2_u32.pow(number)))
            }
            result => return result.map_err(|failure| failure.error),
        }
    }
    attempt().map_err(|failure| failure.error)
}

/// `Retry-After` is a number of seconds, or a date.
fn read_delay(text: &str) -> Option<Duration> {
    text.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text.trim()).ok()?;
        then.duration_since(jiff::Timestamp::now()).try_into().ok()
    })
}

impl Failure {
    /// One that another attempt may not meet. Its innermost cause says the most.
    fn passing(url: &Url, error: &(dyn std::error::Error + 'static)) -> Self {
        let cause =
            std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self { error: unavailable(url, cause), pause: Some(Duration::ZERO) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, pause: None }
    }
}

pub(crate) fn unavailable(url: &Url, cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::SourceUnavailable,
        format!("cannot get `{}`: {cause}", shown(url)),
        "check the address and your connection, then run the command again",
    )
    .with_cause(Cause::Request(None))
}
