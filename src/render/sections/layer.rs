//! The model's repeated layer, kernel by kernel.

use super::{Chapter, Content, Position, Section};
use crate::render::blocks::{Block, Cell, Custom, Table};
use crate::report::{FoldedLayer, LayerKernel, Report};
use crate::text::{counted, duration_ms, listed, or_unknown, precise_percentage, short_kernel, whole_code};

pub const SECTION: Section = Section {
    id: "layer",
    title: "One layer",
    chapter: Some(Chapter { heading: "One Layer", position: Position::BeforeAppendix }),
    build,
};

const MARKDOWN_KERNELS: usize = 40;
const NAMED_OUTLIERS: usize = 5;

fn build(report: &Report) -> Option<Content> {
    let mut blocks = Vec::new();
    for (index, layer) in report.layers.iter().enumerate() {
        let (heading, key) =
            if layer.is_backward { ("Backward", "backward layer") } else { ("Forward", "forward layer") };
        blocks.extend((report.layers.len() > 1).then(|| Block::heading(heading)));
        blocks.extend([
            Block::paragraph(account(layer)),
            Block::Custom(Custom::LayerStrip(index)),
            Block::Folded { label: "Show as a table".into(), key, blocks: vec![table(layer)] },
        ]);
    }
    (!blocks.is_empty()).then(|| Content::new(blocks).with_note("Median times, in order of execution"))
}

fn account(layer: &FoldedLayer) -> String {
    let mut text = format!(
        "The usual one of the {} runs {} in {}.",
        counted(layer.layer_ms.len() as u64, "layer"),
        counted(layer.kernels.len() as u64, "kernel"),
        duration_ms(layer.time_ms())
    );
    let describe = |&number: &usize| Some(format!("{number} ({})", duration_ms(*layer.layer_ms.get(number)?)));
    let mut named: Vec<String> = layer.outliers.iter().take(NAMED_OUTLIERS).filter_map(describe).collect();
    if layer.outliers.len() > NAMED_OUTLIERS {
        named.push(format!("{} more", layer.outliers.len() - NAMED_OUTLIERS));
    }
    text += &match layer.outliers.len() {
        0 => {
            let [least, most] =
                [f64::min, f64::max].map(|pick| layer.layer_ms.iter().copied().reduce(pick).map(duration_ms));
            format!(" The layers take {} to {}.", or_unknown(least), or_unknown(most))
        }
        1 => format!(" Counted from 0, layer {} stands out.", listed(&named)),
        _ => format!(" Counted from 0, layers {} stand out.", listed(&named)),
    };
    text
}

fn table(layer: &FoldedLayer) -> Block {
    let efficiency = |kernel: &LayerKernel| {
        let cell = Cell::text(precise_percentage(kernel.efficiency_percent?));
        Some(cell.with_remark(kernel.inferred.then(|| "inferred".to_owned())))
    };
    Table::of("Kernels of one layer", layer.kernels.clone())
        .text("Role", |kernel| Cell::text(&kernel.role))
        .text("Kernel", |kernel| Cell::sentence(whole_code(&short_kernel(&kernel.name))))
        .number("Time", |kernel| Cell::text(duration_ms(kernel.time_ms)))
        .number("Efficiency", efficiency)
        .markdown_rows(MARKDOWN_KERNELS)
        .block()
}
