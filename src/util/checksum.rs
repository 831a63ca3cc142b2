//! Caches that are written with no lock and no sync, and so may be found torn.

/// `body`, after its hash under `key`, which stands for all that it was worked out from.
pub(crate) fn with_checksum(key: &[u8; 32], body: &[u8]) -> Vec<u8> {
    [blake3::keyed_hash(key, body).as_bytes(), body].concat()
}

/// The body of what [`with_checksum`] has made with that key, if it is whole.
pub(crate) fn verify_checksum<'a>(key: &[u8; 32], bytes: &'a [u8]) -> Option<&'a [u8]> {
    let (digest, body) = bytes.split_first_chunk::<32>()?;
    (blake3::keyed_hash(key, body) == *digest).then_some(body)
}

/// For a cache whose entries each hold by themselves.
pub(crate) const NO_KEY: &[u8; 32] = &[0; 32];
