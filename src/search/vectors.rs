//! Vectors on disk: one file for each model, of a passage's key and its numbers.

use std::collections::HashMap;
use std::io::{BufReader, Read as _, Write as _};
use std::path::PathBuf;

use crate::store::Layout;
use crate::util::error::{Result, if_found};

const KEY: usize = size_of::<u64>();

/// A vector of length 1.
#[derive(Clone)]
pub(super) struct Direction(Vec<f32>);

impl Direction {
    /// Unless the numbers point nowhere.
    pub(super) fn new(mut numbers: Vec<f32>) -> Option<Self> {
        let length = numbers
            .iter()
            .map(|number| number * number)
            .sum::<f32>()
            .sqrt();
        numbers.iter_mut().for_each(|number| *number /= length);
        length.is_normal().then_some(Self(numbers))
    }

    pub(super) fn dimensions(&self) -> usize {
        self.0.len()
    }

    pub(super) fn cosine(&self, other: &Self) -> f32 {
        // Eight sums at once, since the order of one keeps it from being vectorised.
        let ((a, a_rest), (b, b_rest)) = (self.0.as_chunks::<8>(), other.0.as_chunks::<8>());
        let sums = a.iter().zip(b).fold([0.0; 8], |sums, (a, b)| {
            std::array::from_fn(|at| sums[at] + a[at] * b[at])
        });
        a_rest
            .iter()
            .zip(b_rest)
            .map(|(a, b)| a * b)
            .chain(sums)
            .sum()
    }
}

pub(super) struct Vectors<'a> {
    layout: &'a Layout,
    path: PathBuf,
    record: usize,
}

impl<'a> Vectors<'a> {
    pub(super) fn of(layout: &'a Layout, model: blake3::Hash, dimensions: usize) -> Self {
        let path = layout.cache(&format!("{}{dimensions}", Self::prefix(model)));
        Self {
            layout,
            path,
            record: KEY + dimensions * size_of::<f32>(),
        }
    }

    fn prefix(model: blake3::Hash) -> String {
        format!("vectors-v1-{:.32}-", model.to_hex())
    }

    /// How long the cached vectors of `model` are, which otherwise only the model could tell.
    pub(super) fn dimensions(layout: &Layout, model: blake3::Hash) -> Option<usize> {
        let (prefix, mut files) = (
            Self::prefix(model),
            fs_err::read_dir(layout.cache("")).ok()?.flatten(),
        );
        let dimensions = files.find_map(|file| {
            file.file_name()
                .to_str()?
                .strip_prefix(&prefix)?
                .parse::<u16>()
                .ok()
        });
        dimensions.map(usize::from)
    }

    /// What `part` makes of each vector. One whose length is no longer 1 is damaged, and counts as
    /// missing.
    pub(super) fn map<T>(&self, part: impl Fn(&Direction) -> T) -> Result<HashMap<u64, T>> {
        let mut parts = HashMap::new();
        let Some(file) = if_found(fs_err::File::open(&self.path))? else {
            return Ok(parts);
        };
        let (mut file, mut record) = (
            BufReader::with_capacity(1 << 18, file),
            vec![0; self.record],
        );
        let mut vector = Direction(Vec::new());
        while file.read_exact(&mut record).is_ok() {
            let Some((key, numbers)) = record.split_first_chunk() else {
                break;
            };
            vector.0.clear();
            vector.0.extend(
                numbers
                    .as_chunks()
                    .0
                    .iter()
                    .copied()
                    .map(f32::from_le_bytes),
            );
            if (vector.cosine(&vector) - 1.0).abs() < 0.001 {
                parts.insert(u64::from_le_bytes(*key), part(&vector));
            }
        }
        Ok(parts)
    }

    /// It is only a cache, so it is not waited for if another process is adding too.
    pub(super) fn add<'v>(
        &self,
        vectors: impl Iterator<Item = (u64, &'v Direction)>,
    ) -> Result<()> {
        self.layout.create_cache()?;
        let mut file = fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(&self.path)?;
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
