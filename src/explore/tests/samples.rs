//! Checks the views against the reports of real traces.

use std::io::Read;

use super::Fixture;
use crate::explore::flame::Grouping;
use crate::explore::focus::Focus;
use crate::explore::{Answer, Query};
use crate::report::{FindingRef, Tier};
use crate::trace::millis;

fn sample(name: &str) -> Fixture {
    let path = format!("{}/../shared/samples/kineto/{name}.json.gz", env!("CARGO_MANIFEST_DIR"));
    let mut json = String::new();
    flate2::read::MultiGzDecoder::new(std::fs::File::open(path).unwrap()).read_to_string(&mut json).unwrap();
    Fixture::of_json(&json)
}

/// The peaks are the largest `Total Allocated` in each file.
#[test]
#[ignore = "reads ../shared"]
fn the_views_of_real_traces_agree_with_their_reports() {
    for (name, peak) in [("h100-qwen-0.5b", 2_088_508_416.0), ("mi300-bert-small", 146_394_112.0)] {
        let mut fixture = sample(name);
        let Answer::Memory(curve) = fixture.ask(Query::Memory) else { panic!("{name} has no curve") };
        assert_eq!(curve.peak.bytes, peak, "{name}");

        let total: f64 = fixture.report.operations.iter().map(|operation| operation.kernel_time_ms).sum();
        for grouping in [Grouping::Modules, Grouping::Lines] {
            let Answer::Flame(flame) = fixture.ask(Query::Flame { grouping, root: None }) else { panic!("no graph") };
            assert!((millis(flame.blocks[0].time) - total).abs() < 1e-6, "{name}");
        }
        for (rank, finding) in (1..).zip(&fixture.report.findings.fusion) {
            let kernels = finding.evidence.instances as usize * finding.evidence.kernels.len();
            let selected = fixture.count(&Focus::Finding(FindingRef { tier: Tier::Fusion, rank }, None));
            assert!((2..=kernels).contains(&selected), "{name}, fusion P{rank}: {selected} of {kernels}");
        }
    }
}
