//! The straggler, the time of each rank, and the collectives between them.

use super::{Chapter, Content, Position, Section};
use crate::charts::palette::{self, Themed};
use crate::render::blocks::{BarPart, Block, Cell, LegendEntry, Link, Marker, Medium, Number, Table, Value};
use crate::report::{CollectiveRow, RankPart, RankRow, Ranks, Report};
use crate::text::{bytes, counted, factor, milliseconds, precise_percentage, short};

pub const SECTION: Section = Section {
    id: "ranks",
    title: "Ranks and collectives",
    chapter: Some(Chapter { heading: "Ranks and Collectives", position: Position::BeforeAppendix }),
    build,
};

/// Of more ranks than this, the Markdown lists half as many from each extreme.
const MARKDOWN_RANKS: usize = 16;
const MARKDOWN_COLLECTIVES: usize = 25;

fn build(report: &Report) -> Option<Content> {
    let ranks = report.ranks.as_ref()?;
    let mut blocks = vec![Block::paragraph(&ranks.verdict)];
    if let Some(rank) = ranks.holding_up().filter(|_| !ranks.meanwhile.is_empty()) {
        let activities = ranks.meanwhile.iter().map(|item| {
            format!("{}: {} ({})", item.activity, milliseconds(item.time_ms), precise_percentage(item.percent))
        });
        blocks.push(Block::paragraph(format!("While others waited, rank {rank} was:")));
        blocks.push(Block::list(Marker::Plain, activities));
    }
    let parts_note = "The five parts add up to the total, so they count only what computation does not hide. All \
                      waiting counts the hidden part too.";
    blocks.push(Block::heading("Time by rank"));
    blocks.extend(rank_tables(ranks));
    blocks.push(Block::Note(parts_note.into()));
    if !ranks.collectives.is_empty() {
        blocks.extend([Block::heading("Collectives"), collectives(ranks), Block::Note(collectives_note(ranks))]);
    }
    Some(Content::new(blocks).with_note(counted(ranks.count as u64, "rank")).with_count(ranks.count))
}

fn rank_tables(ranks: &Ranks) -> Vec<Block> {
    let all = time_by_rank(ranks, ranks.per_rank.clone());
    if ranks.per_rank.len() <= MARKDOWN_RANKS {
        return vec![all];
    }
    let has_waits = ranks.per_rank.iter().any(|row| row.wait_ms.is_some());
    let time = |row: &RankRow| if has_waits { row.wait_ms } else { Some(row.timeline_ms.total) };
    let mut rows = ranks.per_rank.clone();
    rows.sort_by(|a, b| time(a).unwrap_or(f64::MAX).total_cmp(&time(b).unwrap_or(f64::MAX)));
    rows.retain(|row| time(row).is_some());
    let half = MARKDOWN_RANKS / 2;
    if rows.len() > MARKDOWN_RANKS {
        rows.drain(half..rows.len() - half);
    }
    let (least, most) = if has_waits { ("wait least", "wait most") } else { ("are shortest", "are longest") };
    let which = format!(
        "This lists {} of {}: first those that {least}, then those that {most}. The JSON export has them all.",
        rows.len(),
        counted(ranks.per_rank.len() as u64, "rank")
    );
    vec![all.page_only(), Block::paragraph(which).markdown_only(), time_by_rank(ranks, rows).markdown_only()]
}

fn time_by_rank(ranks: &Ranks, rows: Vec<RankRow>) -> Block {
    let straggler = ranks.holding_up();
    let full_ms = ranks.per_rank.iter().map(|row| row.timeline_ms.total).fold(f64::MIN_POSITIVE, f64::max);
    let rank = move |row: &RankRow| {
        let badge = (straggler == Some(row.rank)).then_some("straggler");
        Cell::text(row.rank.to_string()).with_link(Link::Gpu(row.gpu)).with_badge(badge)
    };
    let mut table = Table::of("Time by rank", rows)
        .legend(RankPart::ALL.map(|part| LegendEntry { label: part.label(), colour: colour(part) }).into())
        .text("Rank", rank)
        .text("Time", move |row| Value::Bar { parts: bar_parts(row), full_ms })
        .only_in(Medium::Page)
        .number("Total (ms)", |row| Cell::millis(row.timeline_ms.total));
    for part in RankPart::ALL {
        table = table.number(part.label(), move |row| row.time_in(part).map(Cell::millis)).only_in(Medium::Markdown);
    }
    let arrived_last = |row: &RankRow| {
        (row.collectives > 0).then(|| Cell::text(format!("{} of {}", row.arrived_last, row.collectives)))
    };
    table.number("All waiting (ms)", |row| row.wait_ms.map(Cell::millis)).number("Arrived last", arrived_last).block()
}

fn colour(part: RankPart) -> Themed {
    Themed::new(|theme| palette::rank_part(part, theme))
}

fn bar_parts(row: &RankRow) -> Vec<BarPart> {
    let mut parts = Vec::new();
    for part in RankPart::ALL {
        if let Some(time_ms) = row.time_in(part).filter(|&time| time > 0.0) {
            parts.push(BarPart { label: part.label(), colour: colour(part), time_ms });
        }
    }
    parts
}

fn collectives(ranks: &Ranks) -> Block {
    let size = |row: &CollectiveRow| {
        let unevenness = row.imbalance.map(|ratio| format!("mean; largest {}", factor(ratio)));
        row.bytes.map(|size| Cell::text(bytes(size)).with_remark(unevenness))
    };
    let rate = |row: &CollectiveRow, value: Option<f64>| {
        value.map(|value| Cell::from(Number { is_lower_bound: row.lacks_ranks, ..Number::new(value, 2) }))
    };
    Table::of("Collectives", ranks.collectives.clone())
        .text("Collective", |row| Cell::text(&row.kind))
        .number("Size", size)
        .number("Ranks", |row| row.group_size.map(Cell::count))
        .number("Count", |row| Cell::count(row.count))
        .number("Transfer (ms)", |row| Cell::millis(row.transfer_ms))
        .number("Waiting (ms)", |row| row.wait_ms.map(Cell::millis))
        .number("Algorithm (GB/s)", move |row| rate(row, row.algorithm_gb_s))
        .number("Bus (GB/s)", move |row| rate(row, row.bus_gb_s))
        .number("% of link", move |row| rate(row, row.link_percent))
        .markdown_rows(MARKDOWN_COLLECTIVES)
        .block()
}

fn collectives_note(ranks: &Ranks) -> String {
    let mut note = "These cover the whole recording. Transfer is the shortest kernel among the ranks and waiting the \
                    longest wait, each summed over the calls (measured)."
        .to_owned();
    if let Some(link) = ranks.link_gb_s.filter(|_| ranks.collectives.iter().any(|row| row.link_percent.is_some())) {
        note += &format!(
            " The link is {} GB/s each way inside one machine (specified); a network between machines is slower.",
            short(link)
        );
    }
    if ranks.collectives.iter().any(|row| row.lacks_ranks && row.algorithm_gb_s.is_some()) {
        note += " A figure with ≥ lacks some ranks of its group, so its transfer may include waiting.";
    }
    note
}
