//! Binary search that starts from its last answer.

use std::cell::Cell;

/// Where the last search of a sorted list ended. Analyses look things up in time order, so the next answer is nearly
/// always beside it. A search from the middle would miss the cache at most steps.
#[derive(Clone, Debug, Default)]
pub struct SearchHint(Cell<usize>);

impl SearchHint {
    /// Finds the first index below `len` for which `before` is false, or else `len`.
    #[inline(always)]
    pub fn partition_point(&self, len: usize, before: impl Fn(usize) -> bool) -> usize {
        let hint = self.0.get().min(len);
        let (mut low, mut high, mut step) = (hint, hint, 1);
        while high < len && before(high) {
            low = high + 1;
            high = (high + step).min(len);
            step *= 2;
        }
        while low > 0 && high <= hint && !before(low - 1) {
            high = low - 1;
            low = low.saturating_sub(step);
            step *= 2;
        }
        while low < high {
            let middle = low + (high - low) / 2;
            if before(middle) { low = middle + 1 } else { high = middle }
        }
        self.0.set(low);
        low
    }
}

/// Values by key, for keys that are added and asked for in about their order. A hash table would scatter them.
pub struct SortedMap<K, V> {
    entries: Vec<(K, V)>,
    hint: SearchHint,
}

impl<K: Ord + Copy, V: Copy> SortedMap<K, V> {
    /// Of several entries with one key, the last counts.
    pub fn new(mut entries: Vec<(K, V)>) -> Self {
        if !entries.is_sorted_by_key(|&(key, _)| key) {
            entries.sort_by_key(|&(key, _)| key);
        }
        Self { entries, hint: SearchHint::default() }
    }

    #[inline(always)]
    pub fn get(&self, key: K) -> Option<V> {
        let after = self.hint.partition_point(self.entries.len(), |index| self.entries[index].0 <= key);
        let (found, value) = self.entries[after.checked_sub(1)?];
        (found == key).then_some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_does_not_depend_on_the_hint() {
        for len in 0..40 {
            for (hint, answer) in (0..len + 3).flat_map(|hint| (0..=len).map(move |answer| (hint, answer))) {
                let before = |index| {
                    assert!(index < len);
                    index < answer
                };
                assert_eq!(SearchHint(Cell::new(hint)).partition_point(len, before), answer, "{hint} in {len}");
            }
        }
    }

    #[test]
    fn a_map_keeps_the_last_value_of_a_key() {
        let map = SortedMap::new(vec![(5, 'a'), (2, 'b'), (5, 'c'), (9, 'd')]);
        assert_eq!([9, 1, 5, 3, 2, 10].map(|key| map.get(key)), [Some('d'), None, Some('c'), None, Some('b'), None]);
    }
}
