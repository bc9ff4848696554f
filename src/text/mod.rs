//! Numbers, units and names as text. The page, the Markdown and the sentences of a report all use these, so a
//! figure reads the same wherever it stands.

mod kernel_names;
mod names;
mod numbers;
mod sentences;
mod units;

pub use kernel_names::{demangled, short_kernel};
pub use names::*;
pub use numbers::*;
pub use sentences::*;
pub use units::*;
