//! Vectors on disk: one file for each model, of a passage's key and its numbers.

use std::collections::HashMap;
use std::io::{BufReader, Read as _, Seek as _, SeekFrom, Write as _};
use std::path::PathBuf;

use crate::store::Layout;
use crate::util::error::{Result, if_found};

const KEY_SIZE: usize = size_of::<u64>();

/// A vector of length 1.
#[derive(Clone)]
pub(super) struct UnitVector(Vec<f32>);

impl UnitVector {
    /// Scales `numbers` to length 1. Returns `None` if their length is zero or not finite.
    pub(super) fn new(mut numbers: Vec<f32>) -> Option<Self> {
        let length = numbers
            .iter()
            .map(|number| number * number)
            .sum::<f32>()
            .sqrt();
        if !length.is_normal() {
            return None;
        }
        for number in &mut numbers {
            *number /= length;
        }
        Some(Self(numbers))
    }

    pub(super) fn dimensions(&self) -> usize {
        self.0.len()
    }

    pub(super) fn cosine(&self, other: &Self) -> f32 {
        // Eight separate sums can be vectorised. One cannot, since its order of additions is fixed.
        let (a_chunks, a_rest) = self.0.as_chunks::<8>();
        let (b_chunks, b_rest) = other.0.as_chunks::<8>();
        let mut sums = [0.0; 8];
        for (a, b) in a_chunks.iter().zip(b_chunks) {
            sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
        }
        let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
        rest.chain(sums).sum()
    }
}

/// The file of one model's vectors. Each record is a key and then the numbers, all little-endian.
pub(super) struct VectorCache<'a> {
    layout: &'a Layout,
    path: PathBuf,
    record_size: usize,
}

impl<'a> VectorCache<'a> {
    pub(super) fn of(layout: &'a Layout, model: blake3::Hash, dimensions: usize) -> Self {
        let path = layout.cache(&format!("{}{dimensions}", Self::prefix(model)));
        Self {
            layout,
            path,
            record_size: KEY_SIZE + dimensions * size_of::<f32>(),
        }
    }

    fn prefix(model: blake3::Hash) -> String {
        format!("vectors-v1-{:.32}-", model.to_hex())
    }

    /// Reads the number of dimensions from the name of `model`'s cache file, if there is one.
    /// Otherwise only running the model could tell it.
    pub(super) fn dimensions(layout: &Layout, model: blake3::Hash) -> Option<usize> {
        let prefix = Self::prefix(model);
        for file in fs_err::read_dir(layout.cache("")).ok()?.flatten() {
            if let Some(name) = file.file_name().to_str()
                && let Some(suffix) = name.strip_prefix(&prefix)
                && let Ok(dimensions) = suffix.parse::<u16>()
            {
                return Some(dimensions.into());
            }
        }
        None
    }

    /// Returns what `convert` makes of each cached vector, by key. A vector whose length is no
    /// longer 1 is damaged, and is skipped.
    pub(super) fn map<T>(&self, convert: impl Fn(&UnitVector) -> T) -> Result<HashMap<u64, T>> {
        let mut results = HashMap::new();
        let Some(file) = if_found(fs_err::File::open(&self.path))? else {
            return Ok(results);
        };
        let mut file = BufReader::with_capacity(1 << 18, file);
        let mut record = vec![0; self.record_size];
        let mut vector = UnitVector(Vec::new());
        while file.read_exact(&mut record).is_ok() {
            let Some((key, numbers)) = record.split_first_chunk() else {
                break;
            };
            let (numbers, _) = numbers.as_chunks();
            vector.0.clear();
            vector
                .0
                .extend(numbers.iter().copied().map(f32::from_le_bytes));
            if (vector.cosine(&vector) - 1.0).abs() < 0.001 {
                results.insert(u64::from_le_bytes(*key), convert(&vector));
            }
        }
        Ok(results)
    }

    /// Appends `vectors` under `keys`. This is only a cache, so nothing is written if another
    /// process is appending too.
    pub(super) fn add(&self, keys: &[u64], vectors: &[UnitVector]) -> Result<()> {
        self.layout.create_cache()?;
        let mut file = fs_err::OpenOptions::new()
            .create(true)
            .truncate(false)
            .write(true)
            .open(&self.path)?;
        if file.file().try_lock().is_err() {
            return Ok(());
        }
        // Half a record, from a crash, would put all later ones out of step.
        let size = file.metadata()?.len();
        file.set_len(size - size % self.record_size as u64)?;
        file.seek(SeekFrom::End(0))?;
        let mut bytes = Vec::new();
        for (key, vector) in keys.iter().zip(vectors) {
            bytes.extend(key.to_le_bytes());
            for number in &vector.0 {
                bytes.extend(number.to_le_bytes());
            }
        }
        Ok(file.write_all(&bytes)?)
    }
}
