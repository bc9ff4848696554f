//! `ridgepoint devices`, and the value of `--device`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::Failure;
use crate::hardware::{self, Basis, Device, DeviceFile, Precision, ProductLine, Unit};
use crate::text::UNKNOWN;

const PEAKS: [(Unit, Precision); 5] = [
    (Unit::Vector, Precision::Fp32),
    (Unit::Matrix, Precision::Fp16),
    (Unit::Matrix, Precision::Bf16),
    (Unit::Matrix, Precision::Fp8),
    (Unit::Matrix, Precision::Fp4),
];

const MAX_SUGGESTIONS: usize = 6;
/// The most slips of the finger for which an id is still suggested.
const MAX_EDITS: usize = 2;

const LEGEND: &str = "Peaks are dense TFLOP/s, of the vector units for fp32 and the matrix units otherwise.\n\
                   * best published measurement, ~ estimate, — unsupported or unknown; the rest are data-sheet figures.";

/// The built-in devices and their main peaks, as aligned text with a heading for each product line.
pub fn table() -> String {
    let mut headings = vec!["GB/s ".to_owned()];
    for (_, precision) in PEAKS {
        headings.push(format!("{} ", precision.name()));
    }
    let mut table = String::new();
    for product_line in ProductLine::ALL {
        table += &line("ID", product_line.name(), &headings);
        table.extend(product_line.devices().into_iter().map(row));
        table.push('\n');
    }
    format!("{table}{LEGEND}\n")
}

fn row(device: &Device) -> String {
    let mut figures = vec![with_basis_mark(device.memory_bandwidth_gb_s, device.bandwidth_basis)];
    for (unit, precision) in PEAKS {
        figures.push(match device.peak(unit, precision) {
            Some(peak) => with_basis_mark(peak.tflops, peak.basis),
            None => format!("{UNKNOWN} "),
        });
    }
    line(device.id.as_deref().unwrap_or_default(), &device.name, &figures)
}

fn line(id: &str, name: &str, figures: &[String]) -> String {
    let figures: String = figures.iter().map(|figure| format!("{figure:>9}")).collect();
    format!("{id:<26}{name:<30}{}\n", figures.trim_end())
}

/// A figure, followed by the mark that [`LEGEND`] explains.
fn with_basis_mark(value: f64, basis: Basis) -> String {
    match basis {
        Basis::Achievable => format!("{value}*"),
        Basis::Estimate => format!("{value}~"),
        Basis::DataSheet | Basis::User => format!("{value} "),
    }
}

/// The device that an option names. A built-in id wins over a file of the same name.
pub fn choose(option: &str, id_or_file: &Path) -> Result<Device, Failure> {
    let given = id_or_file.to_string_lossy();
    if let Some(device) = hardware::find(&given) {
        return Ok(device.clone());
    }
    let mut bytes = Vec::new();
    let read =
        File::open(id_or_file).and_then(|file| file.take(DeviceFile::MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    let device = match read {
        Ok(_) => DeviceFile::parse(&bytes).map_err(|error| error.to_string()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(no_such_device(&given)),
        Err(error) => Err(format!("The file cannot be read: {error}.")),
    };
    device.map_err(|reason| Failure::Usage(format!("{option} {given}: {reason}")))
}

/// The message for an unknown device, which suggests the ids that contain what was given, or else nearly are it.
fn no_such_device(given: &str) -> String {
    let given = given.to_ascii_lowercase().replace([' ', '_'], "-");
    let ids = || hardware::catalog().filter_map(|device| device.id.as_deref());
    let mut near: Vec<_> = ids().filter(|id| !given.is_empty() && id.contains(&given)).collect();
    if near.is_empty() {
        let edits = |id: &str| strsim::damerau_levenshtein(id, &given);
        let fewest = ids().map(edits).min().filter(|&fewest| fewest <= MAX_EDITS && fewest < given.len());
        near = ids().filter(|id| Some(edits(id)) == fewest).collect();
    }
    near.truncate(MAX_SUGGESTIONS);
    let hint = if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(" or ")) };
    format!("There is no such device or file.{hint} `ridgepoint devices` lists the ids.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_id_gets_a_few_suggestions() {
        assert!(no_such_device("RTX5080").contains("Did you mean rtx-5080?"));
        assert!(no_such_device("gh200").contains("Did you mean gh200-96gb or gh200-144gb?"));
        assert_eq!(no_such_device("rtx").matches("rtx").count(), MAX_SUGGESTIONS);
        assert!(!no_such_device("lab.json").contains("Did you mean"));
    }

    #[test]
    fn the_table_lists_every_device_once() {
        let table = table();
        for id in hardware::catalog().filter_map(|device| device.id.as_deref()) {
            assert_eq!(table.lines().filter(|line| line.split(' ').next() == Some(id)).count(), 1, "{id}");
        }
    }
}
