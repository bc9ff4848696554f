//! An index that may be absent, in four bytes.

/// Takes the place of an `Option<usize>`, which is two to four times as large, in lists that have an item for each
/// event. The limit on events keeps every index far below `u32::MAX`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OptionalIndex(u32);

impl OptionalIndex {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn new(index: Option<usize>) -> Self {
        Self(index.map_or(0, |index| index as u32 + 1))
    }

    #[inline(always)]
    pub fn get(self) -> Option<usize> {
        (self.0 as usize).checked_sub(1)
    }
}
