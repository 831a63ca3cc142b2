//! A project's text file as it was read, so that an edit can keep its encoding and line ends.

use std::path::Path;

use crate::object::{BlobId, Node};
use crate::platform::FileMode;
use crate::platform::conventions::PathText as _;
use crate::util::encoding::{Text, encode_like, with_line_ends_of};
use crate::util::error::{Error, ErrorKind, Result, if_found};

/// A text file as it was read.
#[derive(Clone, Default)]
pub(crate) struct Original {
    pub(crate) text: String,
    /// The file's id and mode, or `None` if there is no such file.
    pub(crate) node: Option<Node>,
    /// The file's bytes, or `None` if they are exactly those of `text`.
    pub(crate) raw: Option<Vec<u8>>,
}

impl Original {
    /// Reads the file at `path`, which may be missing. A link is refused, since it could lead out
    /// of the project.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let Some(metadata) = if_found(fs_err::symlink_metadata(path))? else {
            return Ok(Self::default());
        };
        if !metadata.is_file() {
            return Err(Error::new(
                ErrorKind::LinkOutsideProject,
                format!("`{}` is not a regular file", path.with_slashes()),
                "put the file itself there",
            ));
        }
        let bytes = fs_err::read(path)?;
        let node = Node::file(
            BlobId::of(&bytes),
            bytes.len() as u64,
            FileMode::from(&metadata).is_executable(),
        );
        let text = Text::decode(&bytes).text.into_owned();
        let raw = (text.as_bytes() != bytes).then_some(bytes);
        Ok(Self {
            text,
            node: Some(node),
            raw,
        })
    }

    /// Encodes an edited `text`. Every line that was there before keeps its bytes.
    pub(crate) fn encode(&self, text: &str) -> Vec<u8> {
        match &self.raw {
            Some(raw) => encode_like(raw, text),
            None => text.into(),
        }
    }

    /// Whether git finds the same lines in the file as we do. Git reads no UTF-16, and ends no line
    /// at a carriage return alone.
    pub(crate) fn is_readable_by_git(&self) -> bool {
        let Some(raw) = &self.raw else { return true };
        !raw.contains(&0) && raw.contains(&b'\n') == self.text.contains('\n')
    }

    /// Gives `text`, which has line feeds, the line ends of the original.
    pub(crate) fn with_line_ends(&self, text: &str) -> String {
        with_line_ends_of(&self.text, text)
    }
}
