//! An op with no model, rated by the FLOPs and bytes that hardware counters measured.

use super::prelude::*;
use crate::analysis::roofline::RoofPosition;

pub const RULE: Rule = Rule {
    id: "measured-work",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Weeks,
        reason: "counters show the work that it does, not the least that it needs",
        alternative_explanation: "the counters were collected on other sizes, or with the caches flushed",
        experiment: ExperimentKind::Counters,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let Work::Measured { has_flops } = *op.work()? else { return None };
    let point = op.roofline_point()?;
    let (label, kernel) = (op.label(), op.kernel_label());
    let caveat = if has_flops { "" } else { " Its FLOPs were not counted, so it may be nearer the compute roof." };
    let reasoning =
        format!("{} The work is measured by hardware counters, and the time by the trace.{caveat}", op.measured());
    if point.position == RoofPosition::Anomaly {
        return Some(Diagnosis {
            title: format!("[ANOMALY] {label} is above its roof"),
            insight: format!(
                "By its counters, {} would run at {} of its roof, so its efficiency is unknown.",
                op.what(),
                percentage(point.efficiency),
            ),
            action: format!(
                "Check the selected device, and count {kernel} again on the traced sizes, without flushing the caches."
            ),
            reasoning,
            resolution: "Counters of the same work as the trace's show whether any gap is left.",
        });
    }
    Some(Diagnosis {
        title: format!("{label} {}", op.reaches()),
        insight: format!("{} {}, as measured by counters.", op.what(), op.reaches()),
        action: format!(
            "Follow the kernel analysis's advice on {kernel}, or replace it with a library or fused version."
        ),
        reasoning,
        resolution: "The same work takes less time nearer the roof, and the counters show what holds it back.",
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::RULE;
    use crate::report::{Bound, Report};
    use crate::testing::{Script, open};

    /// A kernel that no op owns, launched with each of these grids and microseconds, on a GPU with 3,350 GB/s.
    fn report(kernel: &str, launches: &[(u32, f64)], counters: &str) -> Report {
        let mut script = Script::h100();
        for &(blocks, micros) in launches {
            let correlation = script.call_with("cudaLaunchKernel", 4.0, json!({}));
            let args = json!({"correlation": correlation, "grid": [blocks, 1, 1], "block": [256, 1, 1]});
            script.queue("kernel", kernel, micros, args);
        }
        let table = format!(
            "ID,Kernel Name,CC,launch__grid_size,gpu__time_duration.sum,dram__bytes.sum,\
             smsp__sass_thread_inst_executed_op_fadd_pred_on.sum,sm__ops_path_tensor_src_bf16_dst_fp32.sum\n\
             ,,,,us,Mbyte,inst,\n{counters}"
        );
        open(&[("trace.json", &script.json()), ("counters.csv", &table)]).report(&Default::default())
    }

    fn rules(report: &Report) -> Vec<&str> {
        report.findings.compute.iter().map(|finding| &*finding.rule).collect()
    }

    #[test]
    fn counters_rate_a_kernel_without_a_model() {
        let report = report("mine", &[(100, 400.0)], "0,mine,9.0,100,450,335,1000000,0\n");
        let row = &report.operations[0];
        assert_eq!((row.flops, row.bytes, row.bound), (Some(1e6), Some(335e6), Some(Bound::Memory)));
        assert!((row.efficiency_percent.unwrap() - 25.0).abs() < 0.01, "{row:?}");
        assert!(row.remark.as_ref().unwrap().contains("measured by hardware counters"));
        assert_eq!(rules(&report), [RULE.id]);
        assert_eq!(report.kernels[0].launches[0].modelled_bytes, None);
    }

    #[test]
    fn launches_of_several_sizes_are_rated_by_all_their_work_over_all_their_time() {
        let report = report("mine", &[(1, 10.0), (99, 990.0)], "0,mine,9.0,1,10,1,5,0\n1,mine,9.0,99,990,1674,5,0\n");
        assert!((report.operations[0].efficiency_percent.unwrap() - 50.0).abs() < 0.01);
    }

    #[test]
    fn matrix_work_is_held_against_the_matrix_peak() {
        let report = report("gemm", &[(100, 400.0)], "0,gemm,9.0,100,400,10,0,100000000000\n");
        let row = &report.operations[0];
        assert_eq!((row.bound, row.tflops.map(f64::round)), (Some(Bound::Compute), Some(250.0)));
    }

    #[test]
    fn bytes_alone_rate_a_kernel_unless_it_may_be_bound_by_compute() {
        let streaming = report("mine", &[(100, 400.0)], "0,mine,9.0,100,400,335,,\n");
        assert_eq!((streaming.operations[0].flops, rules(&streaming)), (None, vec![RULE.id]));
        assert_eq!(rules(&report("gemm", &[(100, 400.0)], "0,gemm,9.0,100,400,335,,\n")), ["no-roofline"]);
    }

    #[test]
    fn counters_of_other_work_rate_nothing() {
        let both = [(100, 400.0), (200, 800.0)];
        for (launches, counters) in [
            (&both[..], "0,mine,9.0,100,400,335,5,0\n"),
            (&both[..1], "0,mine,9.0,100,4000,335,5,0\n"),
            (&both[..1], "0,mine,8.0,100,400,335,5,0\n"),
        ] {
            assert_eq!(report("mine", launches, counters).operations[0].efficiency_percent, None, "{counters}");
        }
    }
}
