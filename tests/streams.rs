//! The filter that the site's module passes through on its way to the browser.
#![cfg(not(target_arch = "wasm32"))]

#[path = "../src/bin/unpack/streams.rs"]
mod streams;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use streams::{join, split};

/// A header, a type section, the code section and a data section. `code` is under 128 bytes.
fn module(code: &[u8]) -> Vec<u8> {
    [b"\0asm\x01\0\0\0", &[1, 1, 0, 10, code.len() as u8][..], code, &[11, 1, 0x20]].concat()
}

#[test]
fn operands_go_to_their_streams() {
    // local.get 5, i32.load at 300, i32.const 1, i32.const 2^20, br_if 2
    let module = module(&[0x20, 5, 0x28, 2, 0xac, 2, 0x41, 1, 0x41, 0x80, 0x80, 0xc0, 0, 0x0d, 2]);
    let opcodes = [0x20, 0x28, 2, 21, 0x41, 1, 0x41, 22, 0x0d];
    let streams: [&[u8]; 7] = [&module[..13], &[11, 1, 0x20], &opcodes, &[5], &[2], &[0xac, 2], &[0x80, 0x80, 0xc0, 0]];
    let lengths = streams.map(|stream| (stream.len() as u32).to_le_bytes());
    assert_eq!(split(&module), [lengths.concat(), streams.concat()].concat());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_bytes_survive(code in prop::collection::vec(prop_oneof![any::<u8>(), 0x20..0x42_u8], 0..100)) {
        for bytes in [module(&code), code] {
            let split = split(&bytes);
            prop_assert_eq!(join(&split[..split.len() - 1]), None);
            prop_assert_eq!(join(&split), Some(bytes));
        }
    }
}
