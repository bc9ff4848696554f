//! What the cards of fixes and findings say, for the page and for its copy as an HTML file.

pub mod finding;
pub mod fix;
pub mod operation;

/// A list of findings stops here. The rest are in the Markdown and the JSON.
pub const MAX_FINDINGS: usize = 60;
/// A tier's cards past these are folded away at first.
pub const LEADING_FINDINGS: usize = 5;
pub const OTHER_FINDINGS: &str = "No priced fix removes these. Their figures are shares of total time, and overlap.";
