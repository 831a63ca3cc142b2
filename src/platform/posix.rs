//! What every Unix has and no other system does: modes, link counts, reads at an offset, and names
//! that are bytes.

pub(crate) use std::os::unix::ffi::OsStrExt as _;
pub(crate) use std::os::unix::fs::{
    DirBuilderExt as _, FileExt as _, MetadataExt as _, PermissionsExt as _,
};

pub(crate) use cap_std::fs::{
    DirBuilderExt as _, MetadataExt as _, OpenOptionsExt as _, PermissionsExt as _,
};
pub(crate) use fs_err::os::unix::fs::OpenOptionsExt as _;
