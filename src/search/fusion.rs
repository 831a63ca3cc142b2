//! Weighted reciprocal-rank fusion. Scores of different sources cannot be compared, and ranks can.

/// The usual damping, which keeps a first place from outweighing all agreement.
const DAMPING: f32 = 60.0;

/// One list, best first. Items that `is_same` finds equal add up, and the one that brought most
/// stands for them.
pub(crate) fn fuse<T>(
    lists: Vec<(f32, Vec<T>)>,
    is_same: impl Fn(&T, &T) -> bool,
) -> Vec<(f32, T)> {
    let shares = lists.into_iter().flat_map(|(weight, items)| {
        items
            .into_iter()
            .zip(1_u16..)
            .map(move |(item, rank)| (weight / (DAMPING + f32::from(rank)), item))
    });
    let (mut shares, mut fused) = (Vec::from_iter(shares), Vec::<(f32, T)>::new());
    shares.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (share, item) in shares {
        match fused.iter_mut().find(|(_, known)| is_same(known, &item)) {
            Some((sum, _)) => *sum += share,
            None => fused.push((share, item)),
        }
    }
    fused.sort_by(|a, b| b.0.total_cmp(&a.0));
    fused
}

/// Equal for two skills that say the same, whatever their names, line ends and trailing spaces.
pub(crate) fn fingerprint(description: &str, body: &str) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    for line in [description].into_iter().chain(body.trim().lines()) {
        hasher.update(line.trim_end().as_bytes()).update(b"\n");
    }
    hasher.finalize()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agreement_beats_one_first_place_and_the_weightier_source_speaks() {
        let lists = vec![(0.75, vec!["B", "c"]), (1.0, vec!["a", "b"])];
        let fused = fuse(lists, |one, other| one.eq_ignore_ascii_case(other));
        assert_eq!(
            fused.iter().map(|(_, item)| *item).collect::<Vec<_>>(),
            ["b", "a", "c"]
        );
        assert_eq!(fused[0].0, 1.0 / 62.0 + 0.75 / 61.0);
    }
}
