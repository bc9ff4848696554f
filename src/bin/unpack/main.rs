//! A small module that undoes `scripts/pack`, since browsers cannot read LZMA.

mod streams;

use std::io::Read;

use lzma_rust2::LzmaReader;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
    let mut split = Vec::new();
    LzmaReader::new_mem_limit(packed, u32::MAX, None).ok()?.read_to_end(&mut split).ok()?;
    streams::join(&split)
}

fn main() {}
