//! Tests of the tables, the distribution of call times and the flame graph.

use super::{Fixture, GEMM_ARGS, three_kernels};
use crate::explore::flame::{FlameView, Grouping};
use crate::explore::focus::{Focus, Key};
use crate::explore::table::{Table, TableColumn, TableQuery};
use crate::explore::{Answer, Query};
use crate::report::{FindingRef, Tier};
use crate::testing::Script;

impl Fixture {
    fn names(&mut self, table_query: TableQuery, first: usize) -> Vec<String> {
        let Answer::Rows(page) = self.ask(Query::Rows { table_query, first, count: 3 }) else { panic!("no rows") };
        page.rows.into_iter().map(|row| row.cells[0].clone()).collect()
    }

    fn flame(&mut self, grouping: Grouping, root: Option<Key>) -> FlameView {
        let Answer::Flame(view) = self.ask(Query::Flame { grouping, root }) else { panic!("no flame graph") };
        view
    }
}

#[test]
fn rows_past_those_that_the_page_is_sent_can_be_reached_sorted_and_filtered() {
    let mut script = Script::h100();
    for index in 1..=1600 {
        script.launch(&format!("k{index}"), f64::from(index));
    }
    let (mut fixture, kernels) = (Fixture::new(&script), TableQuery::whole(Table::Kernels));
    assert_eq!(fixture.names(kernels.clone(), 1598), ["k2", "k1"]);
    assert_eq!(fixture.names(TableQuery { descending: false, ..kernels.clone() }, 0), ["k1", "k2", "k3"]);
    assert_eq!(fixture.names(TableQuery { filter: "K7 77".into(), ..kernels }, 0), ["k779", "k778", "k777"]);
}

#[test]
fn unknown_figures_sort_last_either_way() {
    let mut script = three_kernels();
    script.op("custom::op", "", "mystery", 5.0);
    let mut fixture = Fixture::new(&script);
    for descending in [false, true] {
        assert_eq!(
            fixture.names(
                TableQuery { sort_by: TableColumn::Efficiency, descending, ..TableQuery::whole(Table::Operations) },
                2
            ),
            ["custom::op"]
        );
    }
}

#[test]
fn a_selection_leads_from_either_table_to_the_other() {
    let mut fixture = Fixture::new(&three_kernels());
    let focus = Some(Focus::Kernel(Key::of_kernel("relu")));
    assert_eq!(fixture.names(TableQuery { focus, ..TableQuery::whole(Table::Operations) }, 0), ["aten::relu"]);
    let focus = Some(Focus::Operation(Key::of_operation(&fixture.report.operations[0])));
    assert_eq!(fixture.names(TableQuery { focus, ..TableQuery::whole(Table::Kernels) }, 0), ["gemm"]);
    for tier in [Tier::Compute, Tier::Fusion] {
        assert_eq!([0, 99].map(|rank| fixture.count(&Focus::Finding(FindingRef { tier, rank }, None))), [0, 0]);
    }
}

#[test]
fn exported_names_stay_text() {
    let mut script = Script::h100();
    let names = ["=1+1", "+1", "-1", "@A1", " =1", "\tx", "a,\"b\"\nc"];
    for (name, millis) in names.iter().zip((1..=7).rev()) {
        script.launch(name, f64::from(millis) * 1e3);
    }
    let expected = "Kernel,Time (ms),Calls,Mean (µs)\r\n\"'=1+1\",7,1,7000\r\n\"'+1\",6,1,6000\r\n\"'-1\",5,1,5000\r\n\
        \"'@A1\",4,1,4000\r\n\"' =1\",3,1,3000\r\n\"'\tx\",2,1,2000\r\n\"a,\"\"b\"\"\nc\",1,1,1000\r\n";
    let query = Query::Text { table_query: TableQuery::whole(Table::Kernels), separator: ',' };
    assert_eq!(Fixture::new(&script).ask(query), Answer::Text(expected.into()));
}

#[test]
fn a_distribution_counts_every_call_once() {
    let mut script = Script::h100();
    for index in 1..=20 {
        script.op("aten::mm", GEMM_ARGS, "gemm", f64::from(index) * 100.0);
    }
    let mut fixture = Fixture::new(&script);
    let focus = Focus::Operation(Key::of_operation(&fixture.report.operations[0]));
    let Answer::Distribution(times) = fixture.ask(Query::Distribution(focus)) else { panic!("no distribution") };
    assert_eq!(
        [times.shortest, times.median, times.percentile_95, times.longest].map(|time| time / 1000),
        [100, 1000, 1900, 2000]
    );
    assert_eq!((times.calls, times.bins.iter().sum::<usize>(), times.bins[0], times.bins[23]), (20, 20, 1, 1));
}

#[test]
fn the_flame_graph_shares_gpu_time_among_modules_and_weighs_efficiency_by_time() {
    let mut fixture = Fixture::new(&three_kernels());
    let view = fixture.flame(Grouping::Modules, None);
    let times: Vec<_> = view.children.iter().map(|block| (block.name.as_str(), block.time / 1000)).collect();
    assert_eq!(times, [("Mlp", 500), ("Head", 200)]);
    let efficiency = |row: usize| fixture.report.operations[row].efficiency_percent.unwrap();
    assert!((view.children[0].efficiency.unwrap() - (0.8 * efficiency(0) + 0.2 * efficiency(1))).abs() < 1e-9);

    let mlp = view.children[0].key;
    assert_eq!(fixture.count(&Focus::Frame(Grouping::Modules, mlp)), 2);
    let inside = fixture.flame(Grouping::Modules, Some(mlp));
    let relu = inside.blocks.iter().find(|block| block.name == "aten::relu").unwrap();
    assert_eq!((relu.level, relu.left, relu.width, inside.path.len()), (1, 80.0, 20.0, 2));
}

#[test]
fn a_stack_thousands_deep_is_shown_a_few_levels_at_a_time() {
    let mut events = Vec::new();
    for depth in 0..5000 {
        let (ts, dur, id) = (1000 + depth * 10, (5000 - depth) * 11, depth + 1);
        events.push(format!(
            r#"{{"ph":"X","cat":"python_function","name":"a.py({depth}): f","pid":1,"tid":1,"ts":{ts},"dur":{dur}}},
            {{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":1,"tid":1,"ts":{ts},"dur":2,
             "args":{{"correlation":{id}}}}},
            {{"ph":"X","cat":"kernel","name":"k","pid":0,"tid":7,"ts":{ts},"dur":5,"args":{{"correlation":{id}}}}}"#
        ));
    }
    let mut fixture = Fixture::of_json(&format!("[{}]", events.join(",")));
    let view = fixture.flame(Grouping::Lines, None);
    let deepest = view.blocks.iter().max_by_key(|block| block.level).unwrap();
    assert_eq!((view.blocks[0].time, deepest.level, deepest.name.as_str()), (25_000_000, 32, "a.py(31): f"));
    assert_eq!(fixture.flame(Grouping::Lines, Some(deepest.key)).children[0].name, "a.py(32): f");
}
