//! Quantities with their units.

use super::{amount, counted, figure, short};

/// A time in nanoseconds, in the unit that suits it: `4.02 ms`.
pub fn duration(nanos: f64) -> String {
    match nanos {
        999.5e6.. => format!("{} s", figure(nanos / 1e9)),
        999.5e3.. => format!("{} ms", figure(nanos / 1e6)),
        999.5.. => format!("{} µs", figure(nanos / 1e3)),
        0.5.. => format!("{nanos:.0} ns"),
        0.0 => "0 µs".to_owned(),
        _ => "under 1 ns".to_owned(),
    }
}

/// Like [`duration`], for a time in milliseconds.
pub fn duration_ms(milliseconds: f64) -> String {
    duration(milliseconds * 1e6)
}

/// A time that stays in milliseconds, with about four significant digits, for figures that are read side by side.
pub fn milliseconds(value: f64) -> String {
    let decimals = [1000.0, 100.0, 10.0].into_iter().filter(|step| value < *step).count();
    format!("{} ms", if value == 0.0 { "0".into() } else { amount(value, decimals) })
}

/// An amount of data: `18.3 MB`.
pub fn bytes(amount: f64) -> String {
    if amount < 999.5 { counted(amount as u64, "byte") } else { with_prefix(amount, "B") }
}

/// An amount of arithmetic: `1.20 GFLOP`.
pub fn flops(amount: f64) -> String {
    with_prefix(amount, "FLOP")
}

/// A rate of data, given in GB/s: `3.35 TB/s`.
pub fn bandwidth(gb_s: f64) -> String {
    with_prefix(gb_s * 1e9, "B/s")
}

/// A rate of arithmetic, always in the unit of the roofline's axis: `989 TFLOPS`.
pub fn flop_rate(tflops: f64) -> String {
    format!("{} TFLOPS", short(tflops))
}

/// A percentage for a sentence, with a decimal only where it matters: `8.7%`, `52%`.
pub fn percentage(value: f64) -> String {
    match value {
        0.0 => "0%".to_owned(),
        // Neither a little nor nearly all may read as none or all.
        _ if value > 0.0 && value < 0.05 => "under 0.1%".to_owned(),
        _ if !(9.95..99.5).contains(&value) && value < 99.95 => format!("{value:.1}%"),
        _ => format!("{value:.0}%"),
    }
}

/// A percentage for a table or a label, always with one decimal: `52.4%`.
pub fn precise_percentage(value: f64) -> String {
    format!("{}%", amount(value, 1))
}

/// How many times as fast or as large: `2.24×`.
pub fn factor(ratio: f64) -> String {
    format!("{}×", figure(ratio))
}

/// The range of a speed-up: `1.80× to 2.40×`.
pub fn speedup_range(low: f64, high: f64) -> String {
    format!("{} to {}", factor(low), factor(high))
}

fn with_prefix(mut value: f64, unit: &str) -> String {
    let mut prefix = "";
    for larger in ["k", "M", "G", "T", "P"] {
        // The rounded figure decides, so that 999,960 bytes is 1.00 MB.
        if value < 999.5 {
            break;
        }
        value /= 1000.0;
        prefix = larger;
    }
    let number = if value == 0.0 { "0".to_owned() } else { figure(value) };
    format!("{number} {prefix}{unit}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_takes_the_unit_that_suits_it() {
        let printed = [4_016_000.0, 999_700.0, 7_200.0, 352.0, 0.2, 0.0].map(duration);
        assert_eq!(printed, ["4.02 ms", "1.00 ms", "7.20 µs", "352 ns", "under 1 ns", "0 µs"]);
    }

    #[test]
    fn longer_times_have_fewer_decimals() {
        let printed = [0.0, 0.0001, 1.23456, 123.456, 12345.6].map(milliseconds);
        assert_eq!(printed, ["0 ms", "<0.001 ms", "1.235 ms", "123.5 ms", "12,346 ms"]);
    }

    #[test]
    fn the_prefix_follows_the_rounded_figure() {
        assert_eq!([8.0, 999_960.0, 18_317_312.0].map(bytes), ["8 bytes", "1.00 MB", "18.3 MB"]);
        assert_eq!([bandwidth(3350.0), flop_rate(0.5), flops(0.0)], ["3.35 TB/s", "0.5 TFLOPS", "0 FLOP"]);
    }

    #[test]
    fn a_percentage_never_reads_as_none_or_all_unless_it_is() {
        assert_eq!([0.01, 8.68, 52.4, 99.7, 100.0].map(percentage), ["under 0.1%", "8.7%", "52%", "99.7%", "100%"]);
        assert_eq!([0.01, 52.44].map(precise_percentage), ["<0.1%", "52.4%"]);
    }

    #[test]
    fn a_factor_has_three_digits() {
        assert_eq!([1.004, 2.24, 12.34].map(factor), ["1.00×", "2.24×", "12.3×"]);
    }
}
