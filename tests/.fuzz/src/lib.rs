//! The layers of Ridgepoint that read files. The library keeps them private, so they are compiled again here.

// They also serve the rest of the library.
#![allow(dead_code, unused_imports)]
// As private modules of the library, they are not held to the lints for a public interface.
#![allow(async_fn_in_trait, clippy::len_without_is_empty)]

#[path = "../../../src/import/tests/dump.rs"]
pub mod dump;
#[path = "../../../src/import/mod.rs"]
pub mod import;
#[path = "../../../src/input/mod.rs"]
pub mod input;
#[path = "../../../src/model/mod.rs"]
mod model;
#[path = "../../../src/simd.rs"]
mod simd;
#[path = "../../../src/text/mod.rs"]
mod text;
#[path = "../../../src/trace/mod.rs"]
pub mod trace;
