use super::guides::Guide;
use super::*;
use crate::charts::ink::{Ink, TEXT_SIZE};
use crate::hardware::{Basis, Peak, Precision, Unit};
use crate::report::Roof;

const WIDE: (f64, f64) = (1000.0, 460.0);
const PHONE: (f64, f64) = (330.0, 400.0);

/// At 1 TB/s each ridge equals its peak.
fn device(peaks: &[f64]) -> Roofline {
    let roof = |&tflops: &f64| Roof {
        peak: Peak { unit: Unit::Matrix, precision: Precision::Bf16, tflops, basis: Basis::User },
        ridge_flops_per_byte: tflops,
    };
    Roofline {
        measured: Vec::new(),
        memory_bandwidth_gb_s: (!peaks.is_empty()).then_some(1000.0),
        roofs: peaks.iter().map(roof).collect(),
        points: Vec::new(),
        plotted_percent: 100.0,
    }
}

fn sample(operation: usize, flops_per_byte: f64, tflops: f64, time_ms: f64) -> Sample {
    Sample { operation, flops_per_byte, tflops, time_ms, target: None }
}

fn rows_of(plot: &Plot, word: &str) -> Vec<f64> {
    let row = |guide: &Guide| match guide {
        Guide::Text(text, at, ..) if text.contains(word) => Some(at.y),
        _ => None,
    };
    plot.guides.iter().filter_map(row).collect()
}

#[test]
fn an_operation_at_the_ridge_is_drawn_on_it() {
    let plot = Plot::new(&device(&[100.0]), &[sample(0, 100.0, 100.0, 1.0)], WIDE);
    let dot = plot.dots[0];
    assert!(
        plot.guides
            .iter()
            .any(|g| matches!(g, Guide::Ridge(Point { x, y }) if (x.round(), y.round()) == (dot.x, dot.y)))
    );
}

#[test]
fn an_operation_at_full_bandwidth_is_drawn_on_the_slope() {
    let plot = Plot::new(&device(&[100.0]), &[sample(0, 2.0, 2.0, 1.0), sample(1, 0.1, 0.5, 1.0)], WIDE);
    let Some(Guide::Line(foot, top, _)) = plot.guides.iter().find(|g| matches!(g, Guide::Line(.., Ink::Strong))) else {
        panic!("no slope");
    };
    let dot = plot.dots[0];
    let on_slope = foot.y + (dot.x - foot.x) / (top.x - foot.x) * (top.y - foot.y);
    assert!((on_slope - dot.y).abs() < 1.0, "{on_slope} against {}", dot.y);
}

#[test]
fn area_follows_time_down_to_a_visible_minimum() {
    let samples = [sample(0, 1.0, 1.0, 1e-9), sample(1, 1.0, 1.0, 361.0), sample(2, 1.0, 1.0, 100.0)];
    let dots = Plot::new(&device(&[]), &samples, WIDE).dots;
    assert_eq!(
        dots.iter().map(|dot| (dot.operation, dot.radius)).collect::<Vec<_>>(),
        [(1, 19.0), (2, 10.0), (0, 3.0)]
    );
}

#[test]
fn extreme_values_stay_on_the_canvas_and_unplottable_ones_are_left_out() {
    let samples = [sample(0, 1e-30, 1e30, 0.0), sample(1, 1e30, 1e-30, 0.0), sample(2, 0.0, f64::NAN, 0.0)];
    let plot = Plot::new(&device(&[100.0]), &samples, PHONE);
    assert_eq!(plot.dots.len(), 2);
    for dot in plot.dots {
        assert!((0.0..PHONE.0).contains(&dot.x) && (0.0..PHONE.1).contains(&dot.y) && dot.radius == MIN_RADIUS);
    }
}

#[test]
fn labels_of_close_roofs_do_not_collide() {
    for peaks in [&[990.0, 990.0, 980.0, 67.0, 66.0][..], &[500.0; 16]] {
        for size in [WIDE, PHONE] {
            let plot = Plot::new(&device(peaks), &[sample(0, 0.1, 0.001, 1.0)], size);
            assert_eq!(rows_of(&plot, "ridge").len(), peaks.len());
            let mut rows = [rows_of(&plot, "bf16"), rows_of(&plot, "ridge")].concat();
            rows.sort_by(f64::total_cmp);
            rows.dedup();
            assert!(rows.len() >= peaks.len());
            assert!(rows.windows(2).all(|pair| pair[1] - pair[0] > TEXT_SIZE), "{rows:?}");
            assert!(rows.iter().all(|row| (0.0..size.1).contains(row)));
        }
    }
}

#[test]
fn slow_operations_stretch_the_axis_only_if_they_take_much_of_the_time() {
    let plot =
        |time_ms| Plot::new(&device(&[100.0]), &[sample(0, 9.0, 1.0, 10.0), sample(1, 1.0, 1e-7, time_ms)], WIDE);
    let (brief, long) = (plot(3.0).dots, plot(4.0).dots);
    assert_eq!((brief[0].off_scale, brief[1].off_scale, brief[1].y), (false, true, WIDE.1 - BOTTOM));
    assert!(!long[1].off_scale && long[1].y < WIDE.1 - BOTTOM && long[0].y < brief[0].y);
}

#[test]
fn an_unknown_device_has_dots_and_no_roof() {
    let plot = Plot::new(&device(&[]), &[sample(0, 1.0, 1.0, 1.0)], WIDE);
    assert_eq!((plot.dots.len(), rows_of(&plot, "ridge").len(), rows_of(&plot, "Memory").len()), (1, 0, 0));
}

#[test]
fn a_small_dot_on_a_large_one_can_be_hit_and_so_can_the_large_one() {
    let plot = Plot::new(&device(&[]), &[sample(0, 1.0, 1.0, 1000.0), sample(1, 1.0, 1.0, 1.0)], WIDE);
    let Dot { x, y, .. } = plot.dots[0];
    assert_eq!([0.0, 10.0, 25.0, 28.0].map(|off| plot.hit(x + off, y)), [Some(1), Some(0), Some(0), None]);
}
