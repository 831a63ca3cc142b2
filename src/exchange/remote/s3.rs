//! S3-compatible storage, through `object_store`.

use std::io::{self, Read};

use futures_util::StreamExt as _;
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt as _, PutMode, UpdateVersion};
use tokio::runtime::Runtime;

use super::address::{Address, unavailable};
use super::packs::{Fetched, HEAD, Head, Readable, Storage};
use super::s3_settings::S3Settings;
use crate::git::scrub;
use crate::store::FinishedPack;
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};

const PART_SIZE: u64 = 16 << 20;

pub(super) struct Bucket {
    address: Address,
    /// What to tell the user if access is denied.
    access_hint: String,
    objects: AmazonS3,
    prefix: String,
    runtime: Runtime,
}

impl Bucket {
    pub(super) fn open(address: &Address, environment: &Environment) -> Result<Self> {
        // It fails only if a provider is installed already.
        #[allow(deprecated, reason = "the other provider is a large C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let url = address.to_setting();
        let place = url.trim_start_matches("s3://");
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        let S3Settings {
            builder,
            access_hint,
        } = S3Settings::load(environment)?;
        let objects = builder
            .with_bucket_name(bucket)
            .build()
            .map_err(|error| failure(address, error))?;
        Ok(Self {
            address: address.clone(),
            access_hint,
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
            .map_err(|error| self.request_failure(&error))
    }

    fn request_failure(&self, error: &object_store::Error) -> Error {
        use object_store::Error::{PermissionDenied, Unauthenticated};
        let failure = failure(&self.address, error);
        if matches!(error, PermissionDenied { .. } | Unauthenticated { .. }) {
            return failure.with_hint(&self.access_hint);
        }
        failure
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

fn failure(address: &Address, error: impl std::fmt::Display) -> Error {
    let message = scrub(&address.to_setting(), &error.to_string());
    // A server's error page may be of any length.
    unavailable(address, format_args!("{message:.400}"))
}

impl Readable for Bucket {
    fn get(&self, path: &str) -> Result<Option<Fetched<'_>>> {
        let reply = match self.runtime.block_on(self.objects.get(&self.path(path))) {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            reply => reply.map_err(|error| self.request_failure(&error))?,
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
            Err(error) => Err(self.request_failure(&error)),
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
