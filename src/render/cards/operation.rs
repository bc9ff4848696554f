//! An operation as a row of the table under the roofline, or inside a card.

use crate::render::blocks::{Badge, Cell, Fact, Table, Value};
use crate::report::{Bound, MeasuredPoint, Operation};
use crate::text::{self, amount, duration_ms, precise_percentage, short};

const MAX_KERNEL_NAMES: usize = 12;

/// The headings of the columns that follow the name.
pub const HEADINGS: [&str; 5] = ["Time (ms)", "Calls", "FLOP/byte", "Achieved", "Efficiency"];

pub fn figures(op: &Operation) -> [Cell; HEADINGS.len()] {
    let known = |text: Option<String>| Cell::from(text.map(Cell::text));
    let bound = if op.anomaly { Some("not trusted") } else { op.bound.map(Bound::label) };
    [
        Cell::text(amount(op.kernel_time_ms, 3))
            .with_aside(format!("{} of total", precise_percentage(op.percent_of_total))),
        Cell::count(op.count),
        known(op.flops_per_byte.map(short)),
        known(op.tflops.map(text::flop_rate)).with_aside(op.bandwidth_gb_s.map(text::bandwidth)),
        known(op.efficiency_percent.map(precise_percentage)).with_aside(bound.map(str::to_owned)),
    ]
}

pub fn badges(op: &Operation) -> Vec<Badge> {
    op.phase.iter().map(Badge::neutral).chain(op.anomaly.then(|| Badge::caution("Above its roof"))).collect()
}

/// Its kernels, and where in the program it comes from.
pub fn origin(op: &Operation) -> Vec<Fact> {
    let listed = op.kernel_names.iter().take(MAX_KERNEL_NAMES).cloned().collect();
    let unlisted = op.kernel_names.len().saturating_sub(MAX_KERNEL_NAMES);
    let kernels = Cell::from(Value::Lines(listed)).with_aside((unlisted > 0).then(|| format!("and {unlisted} more")));
    let work: Vec<String> = op.flops.map(text::flops).into_iter().chain(op.bytes.map(text::bytes)).collect();
    let mut facts = vec![Fact::new("Kernels", kernels), Fact::new("Path", Cell::name(op.kernel_path.to_string()))];
    facts.extend(op.module.iter().map(|module| Fact::new("Module", Cell::name(module))));
    facts.extend(op.library.iter().map(|library| Fact::text("Library", library)));
    facts.extend((!work.is_empty()).then(|| Fact::text("One call", work.join(", "))));
    facts.extend(op.inferred.iter().map(|inferred| Fact::sentence("Inferred from", &inferred.from)));
    facts.extend(op.peak.map(|peak| Fact::text("Peak", format!("{}, {}", peak.name(), text::flop_rate(peak.tflops)))));
    facts
}

/// The op's name. That of a kernel with no op is too long to read, so an inferred one goes by its kernel's short name.
pub fn short_name(op: &Operation) -> String {
    match (&op.inferred, op.name.strip_suffix(" (Synthetic Op)")) {
        (Some(_), Some(name)) => text::short_kernel(
            op.kernel_names.iter().find(|kernel| name.ends_with(*kernel)).map_or(name, String::as_str),
        ),
        _ => op.name.clone(),
    }
}

/// The arguments, without the lists of strides and the like, whose entries say nothing.
pub fn shapes(op: &Operation) -> String {
    op.labelled_args().into_iter().filter(|arg| arg != "() ScalarList").collect::<Vec<_>>().join(" · ")
}

/// The kernels that counters put on the roofline.
pub fn measured(points: &[MeasuredPoint]) -> Table {
    Table::of("Measured kernels", points.to_vec())
        .text("Measured kernel", |point| Cell::name(&point.kernel))
        .number("Time", |point| Cell::text(duration_ms(point.time_ms)))
        .number("FLOP/byte", |point| Cell::text(short(point.flops_per_byte)))
        .number("TFLOPS", |point| Cell::text(short(point.tflops)))
        .build()
}
