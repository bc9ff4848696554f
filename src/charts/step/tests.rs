use plotters::prelude::{IntoDrawingArea, SVGBackend};

use super::bars::{self, Bar};
use super::{layer, series};
use crate::charts::Point;
use crate::charts::drawing::{Drawing, Shape};
use crate::charts::palette::Theme;
use crate::report::{FoldedLayer, LayerKernel, PhaseTimes, StepPoint, StepSeries};

fn box_widths(drawing: &Drawing) -> Vec<f64> {
    let width = |shape: &Shape| if let Shape::Box(area, _) = shape { Some(area.right - area.left) } else { None };
    drawing.shapes.iter().filter_map(width).collect()
}

fn steps(times: &[f64]) -> StepSeries {
    let point = |(index, &time_ms): (usize, &f64)| StepPoint {
        label: format!("Step {index}"),
        start_ms: index as f64,
        time_ms,
        phase: None,
        tokens: None,
        outlier_factor: (time_ms > 1.0).then_some(time_ms),
        left_out: None,
    };
    StepSeries { median_ms: 1.0, points: times.iter().enumerate().map(point).collect(), outliers: 1 }
}

#[test]
fn bars_share_one_scale_and_a_name_stays_text() {
    let bar = |label, kernel_ms| Bar::of_phase(label, &PhaseTimes { kernel_ms, ..PhaseTimes::default() });
    let drawing = bars::draw(&[bar("<script>", 1.0), bar("b", 4.0)], 600.0);
    let widths = box_widths(&drawing);
    assert!((widths[1] / widths[0] - 4.0).abs() < 1e-9);
    let mut svg = String::new();
    drawing.draw(&SVGBackend::with_string(&mut svg, (600, 100)).into_drawing_area(), Theme::Dark, "sans").unwrap();
    assert!(svg.contains("&lt;script&gt;") && svg.contains("4.00 ms"));
}

#[test]
fn a_kernel_is_as_wide_as_its_time() {
    let kernel = |time_ms| LayerKernel {
        role: "norm".into(),
        name: "k".into(),
        time_ms,
        efficiency_percent: None,
        inferred: false,
    };
    let folded = FoldedLayer {
        is_backward: false,
        kernels: vec![kernel(1.0), kernel(3.0)],
        layer_ms: vec![4.0, 4.0, 9.0],
        outliers: vec![2],
    };
    let drawing = layer::draw(&folded, 400.0);
    assert_eq!(box_widths(&drawing)[..2], [99.0, 299.0]);
    assert_eq!([50.0, 350.0].map(|x| drawing.hit(Point::new(x, 20.0))), [Some(0), Some(1)]);
    assert_eq!(drawing.targets.last().unwrap().lines, ["9.00 ms", "It stands out"]);
}

#[test]
fn a_long_pause_does_not_flatten_the_other_steps() {
    let height_of_first = |times: &[f64]| series::over_time(&steps(times), 600.0).targets[0].area.top;
    assert_eq!(height_of_first(&[1.0, 1.0, 500.0]), height_of_first(&[1.0, 1.0, 1.0]));
    assert!(height_of_first(&[1.0, 1.0, 3.0]) > height_of_first(&[1.0, 1.0, 1.0]));
}

#[test]
fn steps_without_tokens_are_not_plotted_against_them() {
    let mut steps = steps(&[1.0, 1.0, 1.0]);
    steps.points[1].tokens = Some(64);
    let drawing = series::against_tokens(&steps, 600.0);
    assert_eq!(drawing.targets.iter().map(|target| target.item).collect::<Vec<_>>(), [1]);
    assert_eq!(drawing.hit(Point::new(0.0, 0.0)), None);
}
