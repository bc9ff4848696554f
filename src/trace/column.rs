//! Append-only columns that grow in blocks, so that growing never copies or doubles memory.

use super::SearchHint;

const BLOCK_BITS: usize = 14;
const BLOCK_ROWS: usize = 1 << BLOCK_BITS;

/// One field of every row of a table.
#[derive(Clone, Debug)]
pub struct Column<T> {
    full: Vec<Box<[T]>>,
    last: Vec<T>,
    hint: SearchHint,
}

impl<T> Default for Column<T> {
    fn default() -> Self {
        Self { full: Vec::new(), last: Vec::new(), hint: SearchHint::default() }
    }
}

impl<T> Column<T> {
    #[inline(always)]
    pub(super) fn block(&self, block: usize) -> &[T] {
        self.full.get(block).map_or(&self.last[..], |block| block)
    }
}

impl<T: Copy> Column<T> {
    pub fn len(&self) -> usize {
        self.full.len() * BLOCK_ROWS + self.last.len()
    }

    #[inline(always)]
    pub fn push(&mut self, value: T) {
        if self.last.len() == BLOCK_ROWS {
            self.seal_block();
        }
        self.last.push(value);
    }

    #[cold]
    fn seal_block(&mut self) {
        keep_headroom();
        self.full.push(std::mem::replace(&mut self.last, Vec::with_capacity(BLOCK_ROWS)).into_boxed_slice());
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> T {
        self[row]
    }

    pub(super) fn block_count(&self) -> usize {
        self.full.len() + 1
    }

    pub fn iter(&self) -> impl Iterator<Item = T> {
        self.full.iter().flatten().chain(&self.last).copied()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.full.iter_mut().flatten().chain(&mut self.last)
    }

    pub fn last_mut(&mut self) -> Option<&mut T> {
        self.last.last_mut()
    }

    /// Finds the first row for which `before` is false, in a column ordered by it.
    #[inline(always)]
    pub fn partition_point(&self, before: impl Fn(T) -> bool) -> usize {
        self.hint.partition_point(self.len(), |row| before(self[row]))
    }
}

/// Makes wasm memory grow in large steps, because each step can cost the engine a full garbage collection.
/// The allocator keeps what is freed here, and pages cost nothing until they are written.
fn keep_headroom() {
    const STEP_BYTES: usize = 32 << 20;
    if cfg!(target_arch = "wasm32") {
        let mut room = Vec::<u8>::new();
        // If there is no such room, the real allocations may still fit.
        let _ = room.try_reserve_exact(STEP_BYTES);
        std::hint::black_box(room);
    }
}

impl<T> std::ops::Index<usize> for Column<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, row: usize) -> &T {
        &self.block(row >> BLOCK_BITS)[row % BLOCK_ROWS]
    }
}

impl<T> std::ops::IndexMut<usize> for Column<T> {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut T {
        &mut self.full.get_mut(row >> BLOCK_BITS).map_or(&mut self.last[..], |block| block)[row % BLOCK_ROWS]
    }
}

impl<T: Copy> Extend<T> for Column<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) {
        for value in values {
            self.push(value);
        }
    }
}

impl<T: Copy> FromIterator<T> for Column<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut column = Self::default();
        column.extend(values);
        column
    }
}

/// Declares a row type and the table that stores each of its fields as a [`Column`].
/// Every table has `start` and `end` columns.
macro_rules! table {
    ($(#[$doc:meta])* $table:ident of $row:ident { $($(#[$field_doc:meta])* $field:ident: $kind:ty,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $row { $($(#[$field_doc])* pub $field: $kind,)+ }

        #[derive(Clone, Debug, Default)]
        pub struct $table { $(pub $field: Column<$kind>,)+ }

        impl $table {
            pub fn len(&self) -> usize {
                self.start.len()
            }

            #[inline(always)]
            pub fn push(&mut self, row: $row) {
                $(self.$field.push(row.$field);)+
            }

            #[inline(always)]
            pub fn get(&self, row: usize) -> $row {
                $row { $($field: self.$field.get(row),)+ }
            }

            /// Goes through the rows a block at a time, so that a column which the caller ignores is never read.
            #[inline(always)]
            pub fn iter(&self) -> impl Iterator<Item = $row> {
                (0..self.start.block_count()).flat_map(|block| {
                    let rows = self.start.block(block).len();
                    $(let $field = &self.$field.block(block)[..rows];)+
                    (0..rows).map(move |row| $row { $($field: $field[row],)+ })
                })
            }

            /// The rows of a sorted table that start before `time`.
            #[allow(dead_code, reason = "not every table needs it")]
            pub fn iter_until(&self, time: Nanos) -> impl Iterator<Item = $row> {
                self.iter().take(self.start.partition_point(|start| start < time))
            }

            /// Orders rows by start, the longer first, then by `tie`, so that the file's order never matters.
            pub(super) fn sort<K: Ord>(&mut self, tie: impl Fn($row) -> K) {
                let compare = |a: usize, b: usize| {
                    self.start[a].cmp(&self.start[b])
                        .then_with(|| self.end[b].cmp(&self.end[a]))
                        .then_with(|| tie(self.get(a)).cmp(&tie(self.get(b))))
                };
                let starts_rise = self.start.iter().is_sorted_by(|a, b| a < b);
                if starts_rise || (1..self.len()).all(|row| compare(row - 1, row).is_le()) {
                    return;
                }
                // A stable sort profits from the long sorted runs that files hold.
                let mut order: Vec<u32> = (0..self.len() as u32).collect();
                order.sort_by(|&a, &b| compare(a as usize, b as usize));
                $(self.$field = order.iter().map(|&row| self.$field[row as usize]).collect();)+
            }
        }
    };
}
pub(super) use table;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_and_searches_cross_block_boundaries() {
        let len = 2 * BLOCK_ROWS + 5;
        let column: Column<usize> = (0..len).collect();
        assert!(column.iter().eq(0..len));
        for row in [0, BLOCK_ROWS - 1, BLOCK_ROWS, 2 * BLOCK_ROWS, len - 1] {
            assert_eq!(column.get(row), row);
            assert_eq!(column.partition_point(|value| value < row), row);
        }
        assert_eq!(column.partition_point(|_| true), len);
    }
}
