//! The bottleneck class, and the figures behind it.

use super::{Content, Section, kernels};
use crate::render::blocks::{Block, Figure, Shares};
use crate::report::{Bottleneck, BottleneckClass, Report, Share};
use crate::text::{bytes, duration_ms, fixed, flops, or_unknown, precise_percentage, short};

pub const SECTION: Section = Section { id: "bottleneck", title: "Bottleneck", chapter: Some(kernels::CHAPTER), build };

const MAX_SHARES_IN_WORDS: usize = 6;

fn build(report: &Report) -> Option<Content> {
    let bottleneck = &report.bottleneck;
    let mix = bottleneck.instruction_mix.clone().unwrap_or_default();
    // These terms mean something else in Nsight Compute, so a whole trace says what it means by them.
    let is_trace = report.timeline_ms.is_some();
    let mut charts = vec![
        Shares { title: "Shares of the time", parts: bottleneck.split.clone(), definition: None },
        Shares {
            title: if is_trace { "Instruction mix (time by op type)" } else { "Instruction mix" },
            parts: mix,
            definition: Some(bottleneck.definitions.instruction_mix.clone()),
        },
    ];
    charts.retain(|chart| !chart.parts.is_empty());
    let blocks = vec![
        Block::heading("Bottleneck Summary").markdown_only(),
        Block::Figures(figures(bottleneck, is_trace)),
        Block::Shares(charts),
    ];
    Some(Content::new(blocks).with_note("What limits this work as a whole"))
}

fn figures(bottleneck: &Bottleneck, is_trace: bool) -> Vec<Figure> {
    let definitions = &bottleneck.definitions;
    let figure = |label, value: Option<String>, definition: &str| Figure {
        label,
        value: or_unknown(value),
        definition: definition.to_owned(),
    };
    let intensity = bottleneck.arithmetic_intensity.map(|intensity| format!("{} FLOP/B", short(intensity)));
    let class = bottleneck.class.map(|class| match class {
        BottleneckClass::Latency if is_trace => format!("{} (host or communication)", class.name()),
        _ => class.name().to_owned(),
    });
    let stall_label = if is_trace { "Stall ratio (share not computing)" } else { "Stall ratio" };
    vec![
        figure("Class", class, &definitions.class),
        figure(stall_label, bottleneck.stall_ratio.map(|ratio| fixed(ratio, 3)), &definitions.stall_ratio),
        figure("Arithmetic intensity", intensity, &definitions.arithmetic_intensity),
        figure("Total FLOPs", bottleneck.total_flops.map(flops), &definitions.total_flops),
        figure("Total bytes", bottleneck.total_bytes.map(bytes), &definitions.total_bytes),
        figure("Makespan", bottleneck.makespan_ms.map(duration_ms), &definitions.makespan_ms),
    ]
}

/// The largest shares in one line: `FP32 61.0%, Integer 20.5%, …`. `None` if there are none.
pub fn shares_in_words(shares: &[Share]) -> Option<String> {
    let mut parts = Vec::new();
    for part in shares.iter().take(MAX_SHARES_IN_WORDS) {
        parts.push(format!("{} {}", part.name, precise_percentage(100.0 * part.share)));
    }
    if shares.len() > MAX_SHARES_IN_WORDS {
        parts.push("…".to_owned());
    }
    (!parts.is_empty()).then(|| parts.join(", "))
}
