//! A reader that copies what passes through it, so that one pass can serve two consumers.

use std::io::{self, Read, Write};

/// Writes to `copy` all that is read.
pub(crate) struct Tee<R, W> {
    pub(crate) reader: R,
    pub(crate) copy: W,
}

impl<R: Read, W: Write> Read for Tee<R, W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.copy.write_all(&buffer[..count])?;
        Ok(count)
    }
}
