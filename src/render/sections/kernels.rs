//! How each kernel was launched, and what its counters measured.

use super::bottleneck::shares_in_words;
use super::{Chapter, Content, Position, Section, kernel_advice};
use crate::render::blocks::{Block, Cell, Custom, Fact, Link, Marker, Medium, Table};
use crate::report::{Counters, Launch, LaunchRef, MissingCounters, Report, Snippet};
use crate::text::{bandwidth, bytes, counted, duration_ms, flops, precise_percentage, short_kernel, whole_code};

pub const CHAPTER: Chapter =
    Chapter { heading: "Kernel Launch and Counter Analysis", position: Position::AfterEvidence };
pub const SECTION: Section = Section { id: "kernels", title: "Kernels", chapter: Some(CHAPTER), build };

const MARKDOWN_LAUNCHES: usize = 15;
const MARKDOWN_MEASURED_LAUNCHES: usize = 10;

fn build(report: &Report) -> Option<Content> {
    let launches = report.launches_by_time();
    if launches.is_empty() {
        return None;
    }
    let analysis = &report.kernel_analysis;
    let mut blocks = vec![Block::heading("Kernel Advice").markdown_only()];
    blocks.extend(kernel_advice::blocks(&analysis.findings));
    let details = vec![
        Block::heading("Launches").markdown_only(),
        launch_table(report, &launches),
        Block::Custom(Custom::ChosenLaunch),
        Block::list(Marker::Info, &analysis.remarks),
        // The page shows the counters of the launch that the reader picks.
        Block::Only(Medium::Markdown, leading_counters(report, &launches)),
    ];
    // Someone who opens counters, or has no timeline, has come for these.
    if report.timeline_ms.is_none() || launches.iter().any(|at| at.launch(report).counters.is_some()) {
        blocks.extend(details);
    } else {
        blocks.push(Block::Folded {
            label: "Launches and the occupancy calculator".into(),
            key: "launches",
            blocks: details,
        });
    }
    if let Some(missing) = &analysis.missing_counters {
        blocks.extend(how_to_collect(missing));
    }
    Some(Content::new(blocks).with_note("Launches, occupancy and counters").with_count(analysis.findings.len()))
}

struct LaunchRow {
    at: LaunchRef,
    kernel: String,
    launch: Launch,
}

fn launch_table(report: &Report, launches: &[LaunchRef]) -> Block {
    let row =
        |&at: &LaunchRef| LaunchRow { at, kernel: at.kernel(report).name.clone(), launch: at.launch(report).clone() };
    let occupancy = |row: &LaunchRow| {
        let limiters: Vec<&str> = row.launch.limiters.iter().map(|limiter| limiter.name()).collect();
        let remark = (!limiters.is_empty()).then(|| limiters.join(", "));
        row.launch.occupancy_percent.map(|percent| Cell::text(precise_percentage(percent)).with_remark(remark))
    };
    Table::of("Launches", launches.iter().map(row).collect())
        .text("Kernel", |row| Cell::sentence(whole_code(&short_kernel(&row.kernel))).with_link(Link::Launch(row.at)))
        .number("Time", |row| row.launch.time_ms.map(duration_ms).map(Cell::text))
        .number("Count", |row| Cell::count(row.launch.count))
        .number("Blocks", |row| row.launch.blocks.map(Cell::count))
        .number("Threads", |row| row.launch.threads_per_block.map(Cell::count))
        .number("Registers", |row| row.launch.registers_per_thread.map(Cell::count))
        .number("Shared (B)", |row| row.launch.shared_bytes.map(Cell::count))
        .number("Waves", |row| row.launch.waves.map(|waves| Cell::number(waves, 2)))
        .number("Occupancy (limit)", occupancy)
        .markdown_rows(MARKDOWN_LAUNCHES)
        .block()
}

/// The counters of the longest launches that have any.
pub fn leading_counters(report: &Report, launches: &[LaunchRef]) -> Vec<Block> {
    let measured: Vec<&LaunchRef> = launches.iter().filter(|at| at.launch(report).counters.is_some()).collect();
    let mut blocks = Vec::new();
    for at in measured.iter().take(MARKDOWN_MEASURED_LAUNCHES) {
        let launch = at.launch(report);
        let mut heading = format!("Counters of {}", whole_code(&short_kernel(&at.kernel(report).name)));
        if let (Some(blocks), Some(threads)) = (launch.blocks, launch.threads_per_block) {
            heading += &format!(", {blocks} × {threads} threads");
        }
        let facts = counter_facts(launch);
        if !facts.is_empty() {
            blocks.extend([Block::Heading(heading), Block::Facts(facts)]);
        }
    }
    if measured.len() > MARKDOWN_MEASURED_LAUNCHES {
        let more = counted((measured.len() - MARKDOWN_MEASURED_LAUNCHES) as u64, "more launch shape");
        blocks.push(Block::paragraph(format!("The JSON holds {more}.")));
    }
    blocks
}

/// What the counters of one launch shape measured. A figure that they did not is left out.
pub fn counter_facts(launch: &Launch) -> Vec<Fact> {
    let Some(counters) = &launch.counters else { return Vec::new() };
    let beside_model = |measured: Option<f64>, modelled: Option<f64>, written: fn(f64) -> String| {
        let model = modelled.map(|amount| format!(" (modelled: {})", written(amount)));
        Some(written(measured?) + &model.unwrap_or_default())
    };
    let share = |share: Option<f64>| share.map(|share| precise_percentage(100.0 * share));
    let figures = [
        ("Class", counters.class.map(|class| class.name().to_owned())),
        ("Time of a launch", counters.time_ms.map(duration_ms)),
        ("FLOPs of a launch", beside_model(counters.flops, launch.modelled_flops, flops)),
        ("Arithmetic counted", arithmetic(counters)),
        ("Bytes of a launch", beside_model(counters.bytes, launch.modelled_bytes, bytes)),
        ("Bytes read", counters.read_bytes.map(bytes)),
        ("Bandwidth", counters.bandwidth_gb_s.map(bandwidth)),
        ("Compute busy", share(counters.compute_utilisation)),
        ("Matrix units busy", share(counters.matrix_utilisation)),
        ("Memory busy", share(counters.memory_utilisation)),
        ("Fetched bytes used", share(counters.access_efficiency)),
        ("Lanes active", share(counters.warp_efficiency)),
        ("Bank conflicts", share(counters.bank_conflicts)),
        ("L2 hits", share(counters.l2_hit_rate)),
        ("Achieved occupancy", share(counters.achieved_occupancy)),
        ("Stalls", shares_in_words(&counters.stalls)),
        ("Instructions", shares_in_words(&counters.instruction_mix)),
    ];
    figures.into_iter().filter_map(|(label, value)| Some(Fact::text(label, value?))).collect()
}

fn arithmetic(counters: &Counters) -> Option<String> {
    let mut parts = Vec::new();
    for part in counters.arithmetic.iter().filter(|part| part.flops > 0.0) {
        parts.push(format!("{} {} {}", flops(part.flops), part.unit.name(), part.precision.name()));
    }
    (!parts.is_empty()).then(|| parts.join(", "))
}

fn how_to_collect(missing: &MissingCounters) -> Vec<Block> {
    let checks = missing.checks.join("; ");
    vec![
        Block::heading("Not measured"),
        Block::paragraph(format!(
            "For the longest kernel: {checks}. Collect them with this command, and open its output here:"
        )),
        Block::Code(Snippet { language: "sh".into(), text: missing.command.clone() }),
    ]
}
