//! Nsight Compute: its own report, and the CSV that `ncu` prints.

pub mod csv;
mod labels;
mod launch;
mod profile;
pub mod report;
