//! An object's id is the BLAKE3 hash of its bytes. Each kind of object has its own hash domain and
//! its own id type.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::util::error::Error;

/// The kinds of object. The numbers are stored in pack indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Kind {
    Blob = 0,
    Tree = 1,
    Snapshot = 2,
}

impl Kind {
    pub(crate) fn from_byte(byte: u8) -> Option<Self> {
        match byte {
            0 => Some(Self::Blob),
            1 => Some(Self::Tree),
            2 => Some(Self::Snapshot),
            _ => None,
        }
    }

    /// Returns a hasher for this kind's domain, so that objects of different kinds never share an
    /// id.
    pub(crate) fn hasher(self) -> blake3::Hasher {
        match self {
            Self::Blob => blake3::Hasher::new(),
            Self::Tree => blake3::Hasher::new_derive_key("skillstow tree v1"),
            Self::Snapshot => blake3::Hasher::new_derive_key("skillstow snapshot v1"),
        }
    }

    pub(crate) fn id_of(self, bytes: &[u8]) -> ObjectId {
        self.hasher().update(bytes).finalize().into()
    }
}

/// The id of an object of any kind, as packs index them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectId(pub(crate) [u8; 32]);

impl From<blake3::Hash> for ObjectId {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

/// Writes 64 hex digits, or as many as a precision such as `{:.12}` asks for.
impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&blake3::Hash::from(self.0).to_hex())
    }
}

impl fmt::Debug for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:.12}")
    }
}

impl FromStr for ObjectId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        blake3::Hash::from_hex(text).map(Self::from).map_err(|_| {
            Error::invalid(
                format!("`{text}` is not an object id"),
                "an id has 64 hex digits",
            )
        })
    }
}

impl Serialize for ObjectId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&blake3::Hash::from(self.0).to_hex())
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for ObjectId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?
                .parse()
                .map_err(de::Error::custom)
        } else {
            Deserialize::deserialize(deserializer).map(Self)
        }
    }
}

macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident, $kind:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(schemars::JsonSchema)]
        #[serde(transparent)]
        #[schemars(with = "String", extend("pattern" = "^[0-9a-f]{64}$"))]
        pub struct $name(pub(crate) ObjectId);

        impl $name {
            pub(crate) fn of(bytes: &[u8]) -> Self {
                Self($kind.id_of(bytes))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                text.parse().map(Self)
            }
        }
    };
}

id_type! {
    /// The id of a file's bytes: their plain BLAKE3 hash.
    BlobId, Kind::Blob
}

id_type! {
    /// The id of a folder's whole content.
    TreeId, Kind::Tree
}

id_type! {
    /// The id of a signed catalog revision.
    SnapshotId, Kind::Snapshot
}
