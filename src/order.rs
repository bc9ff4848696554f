//! Stable sorts that share one compiled body. The standard ones add about 5 kB to the site for each comparison.

use std::cmp::Ordering;

pub trait Order<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }

    fn order_by_cached_key<K: Ord>(&mut self, key: impl Fn(&T) -> K);

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let sources = sorted_rows(self.len(), &|a, b| compare(&self[a], &self[b]));
        permute(sources, &mut |a, b| self.swap(a, b));
    }

    fn order_by_cached_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        let keys: Vec<K> = self.iter().map(key).collect();
        permute(sorted_rows(keys.len(), &|a, b| keys[a].cmp(&keys[b])), &mut |a, b| self.swap(a, b));
    }
}

/// For a `BTreeMap` or `BTreeSet`, whose `collect` brings a sort of its own.
pub fn inserted<T, C: Default + Extend<T>>(items: impl Iterator<Item = T>) -> C {
    let mut collection = C::default();
    collection.extend(items);
    collection
}

/// The rows in their order. A stable sort also profits from the long sorted runs that files hold.
#[inline(never)]
pub fn sorted_rows(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..len as u32).collect();
    rows.sort_by(|&a, &b| compare(a as usize, b as usize));
    rows
}

/// Brings the item at `sources[place]` to each place, one cycle at a time.
#[inline(never)]
fn permute(mut sources: Vec<u32>, swap: &mut dyn FnMut(usize, usize)) {
    for first in 0..sources.len() {
        let mut place = first;
        loop {
            let source = std::mem::replace(&mut sources[place], place as u32) as usize;
            if source == first {
                break;
            }
            swap(place, source);
            place = source;
        }
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn equals_the_standard_stable_sort(keys in prop::collection::vec(0..8_u8, 0..100)) {
            let mut ours: Vec<_> = keys.into_iter().enumerate().collect();
            let (mut cached, mut expected) = (ours.clone(), ours.clone());
            cached.order_by_cached_key(|item| item.1);
            ours.order_by_key(|item| item.1);
            expected.sort_by_key(|item| item.1);
            prop_assert_eq!(&ours, &expected);
            prop_assert_eq!(&cached, &expected);
        }
    }
}
