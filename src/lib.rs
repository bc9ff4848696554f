//! Ridgepoint turns a GPU profiler trace into a roofline report.
//!
//! The supported interfaces are the page, the `ridgepoint` command and the files they write. The Rust items
//! here are only the entry points of those programs; `docs/architecture.md` maps the rest.

// The page uses the whole engine, so its build is the one that finds dead code.
#![cfg_attr(not(feature = "web"), allow(dead_code, unused_imports))]

mod analysis;
mod charts;
mod compare;
mod cost;
mod explore;
mod findings;
mod fixes;
mod hardware;
mod import;
mod input;
mod math;
mod model;
mod render;
mod report;
mod session;
mod simd;
#[cfg(test)]
mod testing;
mod text;
mod trace;

#[cfg(not(target_arch = "wasm32"))]
#[doc(hidden)]
pub mod cli;
#[cfg(all(target_arch = "wasm32", feature = "web"))]
#[doc(hidden)]
pub mod ui;
#[cfg(all(target_arch = "wasm32", feature = "web"))]
#[doc(hidden)]
pub mod worker;
