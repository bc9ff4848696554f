//! Runs small enough to check on paper. Times are microseconds.

use serde_json::{Value, json};

use crate::report::{Ranks, Report};
use crate::session::{Options, Session};
use crate::testing::open;

/// A synthetic rank: a list of kernels, each launched 5 µs before it starts.
#[derive(Clone)]
pub struct Rank {
    header: Value,
    events: Vec<Value>,
}

impl Rank {
    fn new(rank: u32, world_size: u32) -> Self {
        let device = json!({"id": 0, "name": "NVIDIA H100 80GB HBM3", "numSms": 132});
        Self {
            header: json!({"distributedInfo": {"rank": rank, "world_size": world_size}, "deviceProperties": [device]}),
            events: Vec::new(),
        }
    }

    fn host(&mut self, category: &str, name: &str, (start, end): (u64, u64), args: Value) {
        self.events.push(json!({"ph": "X", "cat": category, "name": name, "pid": 9, "tid": 9, "ts": start, "dur": end - start, "args": args}));
    }

    fn kernel(&mut self, name: &str, (start, end): (u64, u64), mut args: Value) {
        args["correlation"] = (self.events.len() + 1).into();
        self.host("cpu_op", "aten::op", (start - 6, start - 1), json!({}));
        self.host(
            "cuda_runtime",
            "cudaLaunchKernel",
            (start - 5, start - 2),
            json!({"correlation": args["correlation"]}),
        );
        let stream = if name.contains("nccl") { 20 } else { 7 };
        self.events.push(json!({"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": stream, "ts": start, "dur": end - start, "args": args}));
    }

    fn collective(&mut self, times: (u64, u64), message: &Value) {
        self.kernel("ncclDevKernel_Generic", times, message.clone());
    }

    pub fn json(&self) -> String {
        let mut trace = self.header.clone();
        trace["traceEvents"] = self.events.clone().into();
        trace.to_string()
    }
}

fn message(name: &str, floats: u64, group: &str, size: u32) -> Value {
    json!({"Collective name": name, "dtype": "Float", "In msg nelems": floats, "Out msg nelems": floats, "Process Group Name": group, "Group size": size})
}

/// Steps of uneven length, as real ones are.
const STEP_STARTS: [u64; 6] = [10_000, 15_100, 20_900, 26_200, 33_000, 38_400];

/// In each step a rank computes for 1,000 and then all-reduces 10 MB, which takes 100 once all are there.
/// A `late` rank first spends 3,000 loading data.
fn training(rank: u32, late: bool, steps: &[u64], clock: u64, message: &Value) -> Rank {
    let mut trace = Rank::new(rank, 4);
    for start in steps.iter().map(|start| start + clock) {
        let arrival = start + if late { 4000 } else { 1000 };
        trace.kernel("gemm", (start, start + 1000), json!({}));
        if late {
            trace.host("user_annotation", "enumerate(DataLoader)#next", (start + 1000, arrival - 10), json!({}));
        }
        trace.collective((arrival, start + 4100), message);
    }
    trace
}

fn all_reduce() -> Value {
    message("allreduce", 2_500_000, "0", 4)
}

/// Rank 2 is late.
pub fn four_ranks() -> Vec<Rank> {
    (0..4).map(|rank| training(rank, rank == 2, &STEP_STARTS, 0, &all_reduce())).collect()
}

pub fn report(ranks: &[Rank]) -> Report {
    session(ranks).report(&Options::default())
}

pub fn session(ranks: &[Rank]) -> Session {
    let files: Vec<_> = ranks.iter().enumerate().map(|(index, rank)| (format!("{index}.json"), rank.json())).collect();
    open(&files.iter().map(|(name, text)| (&name[..], &text[..])).collect::<Vec<_>>())
}

fn waits(ranks: &Ranks) -> Vec<Option<f64>> {
    ranks.per_rank.iter().map(|row| row.wait_ms).collect()
}

fn notice<'a>(report: &'a Report, code: &str) -> &'a str {
    report.notices.iter().find(|notice| notice.code.to_string() == code).map_or("", |notice| &notice.message)
}

#[test]
fn the_markdown_lists_only_the_extremes_of_many_ranks() {
    let listed = |count: u32| {
        let message = message("allreduce", 2_500_000, "0", count);
        let ranks: Vec<Rank> = (0..count).map(|rank| training(rank, rank == 11, &STEP_STARTS, 0, &message)).collect();
        let report = report(&ranks);
        assert_eq!(report.ranks.as_ref().unwrap().per_rank.len(), count as usize);
        let markdown = crate::render::markdown(&report);
        let rows = markdown.lines().filter(|line| line.starts_with('|') && line.ends_with(" of 6 |"));
        let first_cells: Vec<String> = rows.map(|row| row.split('|').nth(1).unwrap().trim().to_owned()).collect();
        (first_cells, markdown.lines().count())
    };
    let [(sixteen, _), (forty, lines), (hundred, more_lines)] = [16, 40, 100].map(listed);
    assert_eq!([sixteen.len(), forty.len(), hundred.len()], [16; 3]);
    assert!(sixteen[0] == "0" && forty[0].starts_with("11") && hundred[15] == "99");
    assert_eq!(lines, more_lines);
}

#[test]
fn waiting_is_told_from_communication() {
    let report = report(&four_ranks());
    let ranks = report.ranks.as_ref().unwrap();
    assert_eq!(
        (ranks.count, ranks.straggler, ranks.longest_wait_ms, ranks.saving_ms),
        (4, Some(2), Some(18.0), Some(18.0))
    );
    assert_eq!(waits(ranks), [18.0, 18.0, 0.0, 18.0].map(Some));
    let parts = crate::report::RankPart::ALL.map(|part| (ranks.per_rank[0].time_in(part).unwrap() * 1000.0).round());
    assert_eq!(parts, [6000.0, 600.0, 18_000.0, 0.0, 7900.0]);
    assert_eq!(ranks.meanwhile[0].activity, "idle while its host loaded data, in `enumerate(DataLoader)#next`");
    assert_eq!(ranks.meanwhile[0].time_ms, 18.0);
    for code in ["missing-ranks", "repeated-rank", "unrelated-clocks", "no-message-sizes", "unmatched-collectives"] {
        assert_eq!(notice(&report, code), "");
    }
}

#[test]
fn bandwidth_comes_from_the_shortest_kernel() {
    let ranks = report(&four_ranks()).ranks.unwrap();
    let [row] = &ranks.collectives[..] else { panic!("{:?}", ranks.collectives) };
    assert_eq!((&row.kind[..], row.bytes, row.count, row.transfer_ms), ("all-reduce", Some(1e7), 6, 0.6));
    assert_eq!((row.algorithm_gb_s, row.bus_gb_s, row.lacks_ranks), (Some(100.0), Some(150.0), false));
    assert_eq!(row.link_percent.map(f64::round), Some(33.0));
}

#[test]
fn the_message_may_be_on_the_op_alone() {
    let rank = |rank| {
        let mut trace = Rank::new(rank, 2);
        let mut gather = message("_allgather_base", 1000, "0", 2);
        gather["Out msg nelems"] = 2000.into();
        trace.host("cpu_op", "record_param_comms", (90, 100), gather);
        trace.collective((100, 108), &json!({}));
        trace
    };
    let row = &report(&[rank(0), rank(1)]).ranks.unwrap().collectives[0];
    assert_eq!((&row.kind[..], row.bytes, row.bus_gb_s), ("all-gather", Some(8000.0), Some(0.5)));
}

#[test]
fn a_late_start_or_a_lost_record_shifts_nothing() {
    let without = |step: usize| [&STEP_STARTS[..step], &STEP_STARTS[step + 1..]].concat();
    for step in 0..STEP_STARTS.len() {
        for message in [all_reduce(), json!({})] {
            let ranks = [training(0, false, &STEP_STARTS, 0, &message), training(1, true, &without(step), 0, &message)];
            assert_eq!(waits(&report(&ranks).ranks.unwrap()), [Some(15.0), Some(0.0)], "without step {step}");
        }
    }
}

#[test]
fn clocks_are_lined_up_and_the_report_says_so() {
    for clock in [700, 5200, 86_400_000_000] {
        let mut ranks = four_ranks();
        ranks[1] = training(1, false, &STEP_STARTS, clock, &all_reduce());
        let report = report(&ranks);
        assert!(notice(&report, "unrelated-clocks").contains("rank 1 were shifted"), "{clock}");
        assert_eq!(waits(&report.ranks.unwrap()), [18.0, 18.0, 0.0, 18.0].map(Some));
    }
}

#[test]
fn base_times_are_added() {
    let mut ranks = four_ranks();
    ranks[1] = training(1, false, &STEP_STARTS, 7000, &all_reduce());
    for rank in [0, 2, 3] {
        ranks[rank].header["baseTimeNanoseconds"] = 7_000_000.into();
    }
    assert_eq!(notice(&report(&ranks), "unrelated-clocks"), "");
}

#[test]
fn traces_of_different_runs_get_no_straggler() {
    let other_run = [900_000, 909_000, 914_000, 927_000, 932_500, 950_000];
    let report =
        report(&[training(0, false, &STEP_STARTS, 0, &all_reduce()), training(1, true, &other_run, 0, &all_reduce())]);
    assert!(notice(&report, "unrelated-clocks").contains("ranks 0 and 1 line up with no other"));
    let ranks = report.ranks.unwrap();
    assert_eq!((ranks.straggler, ranks.longest_wait_ms, ranks.collectives[0].wait_ms), (None, None, None));
}

#[test]
fn missing_and_repeated_ranks_and_absent_sizes_are_named() {
    let later = training(2, false, &STEP_STARTS, 9_000_000, &all_reduce());
    let all = four_ranks();
    let partial = report(&[later, all[0].clone(), all[2].clone()]);
    assert!(notice(&partial, "missing-ranks").contains("no trace of ranks 1 and 3"));
    assert!(notice(&partial, "repeated-rank").contains("more than one trace of rank 2"));
    let ranks = partial.ranks.unwrap();
    assert_eq!((ranks.straggler, ranks.longest_wait_ms, ranks.collectives[0].lacks_ranks), (Some(2), Some(18.0), true));

    let bare = report(&[0, 1].map(|rank| training(rank, false, &STEP_STARTS, 0, &json!({}))));
    assert!(notice(&bare, "no-message-sizes").starts_with("100% of the collectives"));
    assert_eq!(bare.ranks.unwrap().collectives[0].algorithm_gb_s, None);
}

#[test]
fn only_ranks_of_one_group_wait_for_each_other() {
    let rank = |rank: u32| {
        training(rank, rank == 3, &STEP_STARTS, 0, &message("allreduce", 10, if rank < 2 { "1" } else { "2" }, 2))
    };
    assert_eq!(waits(&report(&[0, 1, 2, 3].map(rank)).ranks.unwrap()), [0.0, 0.0, 18.0, 0.0].map(Some));
}

#[test]
fn the_root_of_a_broadcast_waits_no_longer_than_its_kernel() {
    let rank = |rank, times| {
        let mut trace = Rank::new(rank, 3);
        trace.collective(times, &message("broadcast", 10, "0", 3));
        trace
    };
    let ranks = report(&[rank(0, (100, 110)), rank(1, (100, 2010)), rank(2, (2000, 2010))]).ranks.unwrap();
    assert_eq!(waits(&ranks), [0.01, 1.9, 0.0].map(Some));
}

#[test]
fn uneven_messages_are_timed_by_the_slowest_rank() {
    let rank = |rank, floats, end| {
        let mut trace = Rank::new(rank, 2);
        trace.collective((100, end), &message("all_to_allv", floats, "0", 2));
        trace
    };
    let row = &report(&[rank(0, 1000, 104), rank(1, 3000, 116)]).ranks.unwrap().collectives[0];
    assert_eq!((row.bytes, row.imbalance, row.algorithm_gb_s), (Some(8000.0), Some(1.5), Some(0.5)));
}

#[test]
fn a_rank_with_slower_kernels_is_said_to_be_computing() {
    let rank = |rank, computing: u64| {
        let mut trace = Rank::new(rank, 2);
        trace.kernel("gemm", (100, 100 + computing), json!({}));
        trace.collective((600 + computing, 2700), &all_reduce());
        trace
    };
    let ranks = report(&[rank(0, 1000), rank(1, 2000)]).ranks.unwrap();
    let doing: Vec<_> = ranks.meanwhile.iter().map(|entry| (&entry.activity[..], entry.time_ms)).collect();
    assert_eq!(doing, [("running kernels, `gemm` the longest", 1.0)]);
}

#[test]
fn two_late_ranks_or_hidden_waiting_make_no_straggler_worth_fixing() {
    let two_late = [0, 1, 2, 3].map(|rank| training(rank, rank >= 2, &STEP_STARTS, 0, &all_reduce()));
    let mut hidden = four_ranks();
    hidden[0].kernel("gemm", (10_000, 43_000), json!({}));
    for ranks in [&two_late[..], &hidden] {
        let ranks = report(ranks).ranks.unwrap();
        assert_eq!((ranks.longest_wait_ms, ranks.saving_ms, ranks.holding_up()), (Some(18.0), Some(0.0), None));
    }
}

#[test]
fn one_rank_has_no_figures_across_ranks() {
    assert_eq!(report(&four_ranks()[..1]).ranks, None);
}

#[test]
fn a_rank_that_sends_nothing_counts_in_the_mean_size_of_an_all_to_all() {
    let floats = |rank: u32| if rank == 0 { 1_000_000 } else { 0 };
    let ranks =
        [0, 1, 2, 3].map(|rank| training(rank, false, &STEP_STARTS, 0, &message("all_to_allv", floats(rank), "0", 4)));
    let row = report(&ranks).ranks.unwrap().collectives.remove(0);
    assert_eq!((row.bytes, row.imbalance), (Some(1e6), Some(4.0)));
}
