//! S3-compatible storage, through `object_store`.

use std::io::{self, Read};
use std::time::Duration;

use futures_util::StreamExt as _;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{
    ClientOptions, MultipartUpload, ObjectStore, ObjectStoreExt as _, PutMode, RetryConfig,
    UpdateVersion,
};
use tokio::runtime::Runtime;

use super::address::{Address, unavailable};
use super::packs::{Fetched, HEAD, Head, Readable, Storage};
use crate::git::scrub;
use crate::net::proxy::{hosts_without_proxy, is_loopback, proxy_variable};
use crate::store::FinishedPack;
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};

const PART_SIZE: u64 = 16 << 20;
/// The variables that supply credentials. Without any of them requests go unsigned, since
/// `object_store` would otherwise ask a metadata service that nobody configured.
const CREDENTIALS: [&str; 5] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_METADATA_ENDPOINT",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
];

pub(super) struct Bucket {
    address: Address,
    objects: AmazonS3,
    prefix: String,
    runtime: Runtime,
}

impl Bucket {
    pub(super) fn open(address: &Address, environment: &Environment) -> Result<Self> {
        // It fails only if a provider is installed already.
        #[allow(deprecated, reason = "the other provider is a large C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let retry = RetryConfig {
            max_retries: 3,
            retry_timeout: Duration::from_secs(60),
            ..RetryConfig::default()
        };
        let url = address.to_setting();
        let place = url.trim_start_matches("s3://");
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        let is_anonymous = CREDENTIALS
            .iter()
            .all(|name| environment.variable(name).is_none());
        let mut builder = AmazonS3Builder::new()
            .with_client_options(client_options(environment))
            .with_retry(retry)
            .with_skip_signature(is_anonymous);
        for (name, value) in environment.variables_from("AWS_") {
            if let Ok(key) = name.to_ascii_lowercase().parse() {
                builder = builder.with_config(key, value);
            }
        }
        let objects = builder
            .with_bucket_name(bucket)
            .build()
            .map_err(|error| failure(address, error))?;
        Ok(Self {
            address: address.clone(),
            objects,
            prefix: prefix.into(),
            runtime: tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?,
        })
    }

    fn path(&self, path: &str) -> Path {
        Path::from(format!("{}/{path}", self.prefix))
    }

    fn wait<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        self.runtime
            .block_on(request)
            .map_err(|error| failure(&self.address, error))
    }

    /// Sends all of `pack` as the parts of `upload`, and completes the upload.
    fn send_parts(&self, upload: &mut dyn MultipartUpload, pack: &FinishedPack) -> Result<()> {
        let mut reader = pack.reader();
        for _ in 0..pack.size.div_ceil(PART_SIZE) {
            let part = read_part(&mut reader)?;
            self.wait(upload.put_part(part.into()))?;
        }
        self.wait(upload.complete())?;
        Ok(())
    }
}

/// Reads the next [`PART_SIZE`] bytes, or all that is left.
fn read_part(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut part = Vec::new();
    reader.take(PART_SIZE).read_to_end(&mut part)?;
    Ok(part)
}

fn client_options(environment: &Environment) -> ClientOptions {
    // A large pack may take long, so only silence is limited.
    let mut options = ClientOptions::new()
        .with_allow_http(true)
        .with_timeout_disabled()
        .with_read_timeout(Duration::from_secs(60));
    if let Some(proxy) = proxy_to_bypass(environment) {
        // `object_store` takes exemptions only together with a proxy. Without one, it would
        // follow the process's variables.
        options = options
            .with_proxy_url(proxy)
            .with_proxy_excludes(hosts_without_proxy(environment));
    }
    options
}

/// Returns the configured proxy, if the S3 endpoint is on this machine and must not be reached
/// through it.
fn proxy_to_bypass(environment: &Environment) -> Option<&str> {
    let mut endpoints = environment.variables_from("AWS_ENDPOINT");
    if !endpoints.any(|(_, value)| url::Url::parse(value).is_ok_and(|url| is_loopback(&url))) {
        return None;
    }
    if hosts_without_proxy(environment) == "*" {
        return None;
    }
    ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"]
        .into_iter()
        .find_map(|name| proxy_variable(environment, name))
}

fn failure(address: &Address, error: impl std::fmt::Display) -> Error {
    let message = scrub(&address.to_setting(), &error.to_string());
    // A server's error page may be of any length.
    unavailable(address, format_args!("{message:.400}"))
}

impl Readable for Bucket {
    fn get(&self, path: &str) -> Result<Option<Fetched<'_>>> {
        let reply = match self.runtime.block_on(self.objects.get(&self.path(path))) {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            reply => reply.map_err(|error| failure(&self.address, error))?,
        };
        let version = reply.meta.e_tag.clone();
        let mut stream = reply.into_stream();
        let next = move || {
            self.runtime.block_on(stream.next()).map(|chunk| {
                chunk
                    .map(Vec::from)
                    .map_err(|error| io::Error::other(failure(&self.address, error)))
            })
        };
        Ok(Some(Fetched {
            content: Box::new(Chunks {
                next,
                current: io::Cursor::default(),
            }),
            version,
        }))
    }
}

impl Storage for Bucket {
    fn put(&self, path: &str, pack: &FinishedPack) -> Result<()> {
        let path = self.path(path);
        if pack.size <= PART_SIZE {
            let content = read_part(pack.reader())?;
            self.wait(self.objects.put(&path, content.into()))?;
            return Ok(());
        }
        let mut upload = self.wait(self.objects.put_multipart(&path))?;
        let sent = self.send_parts(&mut *upload, pack);
        if sent.is_err() {
            // The first error is the one to report, whether or not the parts can be deleted.
            let _ = self.wait(upload.abort());
        }
        sent
    }

    fn swap_head(&self, before: Option<&Head>, bytes: Vec<u8>) -> Result<bool> {
        let mode = match before {
            Some(before) => PutMode::Update(UpdateVersion {
                e_tag: before.version.clone(),
                version: None,
            }),
            None => PutMode::Create,
        };
        let path = self.path(HEAD);
        let request = self.objects.put_opts(&path, bytes.into(), mode.into());
        match self.runtime.block_on(request) {
            Ok(_) => Ok(true),
            Err(
                object_store::Error::Precondition { .. }
                | object_store::Error::AlreadyExists { .. },
            ) => Ok(false),
            Err(error) => Err(failure(&self.address, error)),
        }
    }
}

/// Reads a stream of chunks as one file. `next` returns `None` after the last chunk.
struct Chunks<F> {
    next: F,
    current: io::Cursor<Vec<u8>>,
}

impl<F: FnMut() -> Option<io::Result<Vec<u8>>>> Read for Chunks<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            let Some(chunk) = (self.next)() else {
                return Ok(0);
            };
            self.current = io::Cursor::new(chunk?);
        }
        self.current.read(buffer)
    }
}
