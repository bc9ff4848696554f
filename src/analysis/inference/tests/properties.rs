//! What holds for any order of kernels and any sizes.

use proptest::prelude::*;

use super::*;
use crate::model::MAX_SIZE;
use crate::testing::seeded;

const WORDS: [&str; 14] = [
    "gemm",
    "wgrad",
    "tiled:8x8x1",
    "splitk",
    "norm:7",
    "paged",
    "merge",
    "flash:4x2x8",
    "flash-bwd",
    "softmax",
    "silu",
    "experts",
    "allreduce",
    "embed",
];

fn size() -> impl Strategy<Value = u64> {
    prop_oneof![1..64u64, Just(MAX_SIZE)]
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn a_damaged_pass_and_extreme_sizes_never_give_work_above_the_roof(
        edits in prop::collection::vec((0..80usize, prop::option::of(0..WORDS.len())), 0..4),
        [hidden, heads, batch, seq_len] in [size(), size(), size(), size()],
        tensor_parallel in prop::option::of(size()),
        has_experts: bool,
    ) {
        let block = if has_experts { "gemm experts experts" } else { "gemm silu gemm" };
        let backward = "dgrad wgrad dgrad wgrad dgrad wgrad flash-bwd dgrad wgrad ".repeat(LAYERS);
        let whole = pass(&format!("norm gemm flash gemm norm {block}")) + &backward;
        let mut words: Vec<&str> = whole.split_whitespace().collect();
        for (position, word) in edits {
            let position = position % words.len();
            match word {
                Some(word) => words.insert(position, WORDS[word]),
                None => drop(words.remove(position)),
            }
        }
        let config = config(json!({
            "hidden_size": hidden, "num_attention_heads": heads, "num_key_value_heads": heads, "head_dim": hidden,
            "num_experts": if has_experts { 8 } else { 0 }, "num_experts_per_tok": 2,
        }));
        let workload = Workload { tensor_parallel, expert_parallel: Some(seq_len), ..super::batch(batch, seq_len) };
        let report = report_with(&script(&words.join(" ")), &config, workload);
        prop_assert!(report.operations.iter().all(|op| !op.anomaly));
        let computing = words.iter().filter(|word| **word != "allreduce").count() as f64;
        prop_assert!((report.operations.iter().map(|op| op.kernel_time_ms).sum::<f64>() - 0.02 * computing).abs() < 1e-9);
    }
}
