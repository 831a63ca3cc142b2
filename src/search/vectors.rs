//! Vectors on disk: one file for each model, of a passage's key and its numbers.

use std::collections::HashMap;
use std::io::{BufReader, Read as _, Write as _};
use std::path::PathBuf;

use crate::base::error::{Result, if_found};
use crate::store::Layout;

const KEY: usize = size_of::<u64>();

/// A vector of length 1.
pub(super) struct Direction(Vec<f32>);

impl Direction {
    /// Unless the numbers point nowhere.
    pub(super) fn new(mut numbers: Vec<f32>) -> Option<Self> {
        let length = numbers.iter().map(|number| number * number).sum::<f32>().sqrt();
        numbers.iter_mut().for_each(|number| *number /= length);
        length.is_normal().then_some(Self(numbers))
    }

    pub(super) fn dimensions(&self) -> usize {
        self.0.len()
    }

    pub(super) fn cosine(&self, other: &Self) -> f32 {
        self.0.iter().zip(&other.0).map(|(a, b)| a * b).sum()
    }
}

pub(super) struct Vectors<'a> {
    layout: &'a Layout,
    path: PathBuf,
    record: usize,
}

impl<'a> Vectors<'a> {
    pub(super) fn of(layout: &'a Layout, model: blake3::Hash, dimensions: usize) -> Self {
        let path = layout.cache(&format!("vectors-v1-{:.32}-{dimensions}", model.to_hex()));
        Self { layout, path, record: KEY + dimensions * size_of::<f32>() }
    }

    /// The cosine of `query` with each vector. One whose length is no longer 1 is damaged, and
    /// counts as missing.
    pub(super) fn cosines(&self, query: &Direction) -> Result<HashMap<u64, f32>> {
        let mut cosines = HashMap::new();
        let Some(file) = if_found(fs_err::File::open(&self.path))? else { return Ok(cosines) };
        let (mut file, mut record) =
            (BufReader::with_capacity(1 << 18, file), vec![0; self.record]);
        let mut vector = Direction(Vec::new());
        while file.read_exact(&mut record).is_ok() {
            let Some((key, numbers)) = record.split_first_chunk() else { break };
            vector.0.clear();
            vector.0.extend(numbers.as_chunks().0.iter().copied().map(f32::from_le_bytes));
            if (vector.cosine(&vector) - 1.0).abs() < 0.001 {
                cosines.insert(u64::from_le_bytes(*key), query.cosine(&vector));
            }
        }
        Ok(cosines)
    }

    /// It is only a cache, so it is not waited for if another process is adding too.
    pub(super) fn add<'v>(
        &self,
        vectors: impl Iterator<Item = (u64, &'v Direction)>,
    ) -> Result<()> {
        self.layout.create_cache()?;
        let mut file = fs_err::OpenOptions::new().create(true).append(true).open(&self.path)?;
        if file.file().try_lock().is_err() {
            return Ok(());
        }
        // Half a record, from a crash, would put all later ones out of step.
        let size = file.metadata()?.len();
        file.set_len(size - size % self.record as u64)?;
        let mut bytes = Vec::new();
        for (key, vector) in vectors {
            bytes.extend(
                key.to_le_bytes()
                    .into_iter()
                    .chain(vector.0.iter().flat_map(|number| number.to_le_bytes())),
            );
        }
        Ok(file.write_all(&bytes)?)
    }
}
