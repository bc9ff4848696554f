//! Tests of the URL fragment.

use crate::explore::flame::Grouping;
use crate::explore::focus::{Focus, Key};
use crate::explore::route::{Route, View};
use crate::explore::timeline::LanePoint;
use crate::report::{FindingRef, Tier};

#[test]
fn a_link_keeps_its_spelling() {
    let route = Route {
        view: View::Timeline,
        gpu: Some(1),
        range: Some(crate::trace::Interval::new(0, 5000)),
        filter: None,
        focus: Some(Focus::Kernel(Key::of_kernel("a"))),
        zoom: Some(crate::trace::Interval::new(-10, 900)),
        event: Some(LanePoint { lane: 2, time: 40 }),
        part: None,
    };
    let key = (97_u64.wrapping_mul(0x100_0000_01b3) ^ 0xff).wrapping_mul(0x100_0000_01b3);
    let fragment = format!("v=1&view=timeline&gpu=1&range=0,5000&select=kernel:{key:x}&zoom=-10,900&event=2,40");
    assert_eq!((route.fragment(), Route::parse(&fragment)), (fragment, Some(route)));
}

#[test]
fn a_filter_survives_the_url() {
    let filter = Some(crate::report::Filter { kind: crate::report::FilterKind::Range, name: "a:b & #".into() });
    let (route, fragment) = (Route { filter, ..Route::default() }, "v=1&view=report&filter=range:a:b%20%26%20%23");
    assert_eq!((route.fragment().as_str(), Route::parse(fragment)), (fragment, Some(route)));
}

#[test]
fn a_link_to_a_section_is_only_its_id_unless_more_is_chosen() {
    assert_eq!(Route::of_part("roofline").fragment(), "roofline");
    let route = Route { range: Some(crate::trace::Interval::new(1, 2)), ..Route::of_part("roofline") };
    let fragment = "v=1&view=report&range=1,2&at=roofline";
    assert_eq!((route.fragment().as_str(), Route::parse(fragment)), (fragment, Some(route)));
}

#[test]
fn every_selection_survives_the_url() {
    for focus in [
        Focus::Operation(Key(u64::MAX)),
        Focus::Finding(FindingRef { tier: Tier::Fusion, rank: 2 }, None),
        Focus::Finding(FindingRef { tier: Tier::Compute, rank: 1 }, Some(Key(77))),
        Focus::Category("SDPA_fwd".into()),
        Focus::Communication,
        Focus::Copies,
        Focus::Idle(None),
        Focus::Idle(Some(crate::report::Cause::DataLoading)),
        Focus::Frame(Grouping::Modules, Key(1)),
        Focus::Frame(Grouping::Lines, Key(2)),
        Focus::Search("aten::mm &view=%#é".into()),
    ] {
        let route = Route { focus: Some(focus), ..Route::default() };
        assert_eq!(Route::parse(&route.fragment()), Some(route));
    }
}

#[test]
fn what_cannot_be_read_is_left_out() {
    assert_eq!([Route::parse("summary"), Route::parse("v=2&view=flame")], [None, None]);
    let route = Route::parse("v=1&view=flame&range=9,3&zoom=x&select=search:%é&event=-1,0&new=1");
    assert_eq!(route, Some(Route { view: View::Flame, ..Route::default() }));
}
