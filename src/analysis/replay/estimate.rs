//! A figure with its range.

/// Which end of every range a replay takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    /// The change gains little.
    Low,
    Expected,
    High,
}

/// One figure in each [`Case`]. For a factor on a time, `low` is the largest, because it gives the lowest gain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub low: f64,
    pub expected: f64,
    pub high: f64,
}

impl Estimate {
    pub const fn new(low: f64, expected: f64, high: f64) -> Self {
        Self { low, expected, high }
    }

    pub const fn exactly(value: f64) -> Self {
        Self::new(value, value, value)
    }

    pub fn by_case(figure: impl Fn(Case) -> f64) -> Self {
        Self::new(figure(Case::Low), figure(Case::Expected), figure(Case::High))
    }

    pub fn at(self, case: Case) -> f64 {
        match case {
            Case::Low => self.low,
            Case::Expected => self.expected,
            Case::High => self.high,
        }
    }

    pub fn map(self, convert: impl Fn(f64) -> f64) -> Self {
        Self::by_case(|case| convert(self.at(case)))
    }
}
