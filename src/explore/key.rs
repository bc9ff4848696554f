//! Stable identifiers for findings, the rows of the tables and the frames of the flame graph.

use serde::{Deserialize, Serialize};

use crate::report::{Bound, FindingRef, Operation, Report, Tier};

const FNV_PRIME: u64 = 0x100_0000_01b3;
/// Ends each piece that is hashed. No text holds this byte.
const SEPARATOR: u8 = 0xff;

/// A hash of the content of a row or a frame, so that a link to it survives another range, device or version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(pub u64);

impl Key {
    /// Mixes in one more piece with FNV-1a, which is the same on every platform.
    pub fn then(self, bytes: &[u8]) -> Self {
        let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
        Self(bytes.iter().chain(&[SEPARATOR]).fold(self.0, mix))
    }

    pub fn of_kernel(name: &str) -> Self {
        Self::default().then(name.as_bytes())
    }

    /// What a finding is about, whatever its rank and figures. `None` if the report has no such compute or fusion
    /// finding.
    pub fn of_finding(report: &Report, at: FindingRef) -> Option<Self> {
        let index = at.rank.checked_sub(1)?;
        let mut words: Vec<&str> = Vec::new();
        match at.tier {
            Tier::Compute => {
                let evidence = &report.findings.compute.get(index)?.evidence;
                words.push(&evidence.category);
                if let Some(&row) = evidence.operations.first().filter(|_| !evidence.heuristic) {
                    let operation = &report.operations[row];
                    words
                        .extend([operation.bound.map_or("", Bound::label), operation.library.as_deref().unwrap_or("")]);
                }
            }
            Tier::Fusion => {
                let finding = report.findings.fusion.get(index)?;
                words.push(&finding.title);
                words.extend(finding.evidence.kernels.iter().map(|kernel| kernel.operation.as_str()));
                words.extend(finding.evidence.handoffs.iter().map(|handoff| handoff.tensor.as_str()));
            }
            Tier::System => return None,
        }
        Some(words.into_iter().fold(Self::default(), |key, word| key.then(word.as_bytes())))
    }

    pub fn of_operation(operation: &Operation) -> Self {
        let mut key = Self::default().then(operation.name.as_bytes()).then(operation.category.as_bytes());
        for arg in &operation.args {
            key = key.then(arg.as_bytes());
        }
        for work in [operation.flops, operation.bytes].into_iter().flatten() {
            key = key.then(&work.to_le_bytes());
        }
        key
    }
}
