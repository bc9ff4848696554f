//! Conventions of the code and its documentation.
#![cfg(not(target_arch = "wasm32"))]

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Everything directly under `src/`. Each may use only those before it.
const LAYERS: [&str; 22] = [
    "math", "simd", "text", "trace", "hardware", "model", "input", "import", "cost", "report", "analysis", "findings",
    "fixes", "compare", "charts", "render", "explore", "session", "worker", "ui", "cli", "bin",
];
/// The crate's root, the helpers that tests of any layer share, and the Python package around the command.
const NOT_LAYERS: [&str; 3] = ["lib", "testing", "python"];

struct Source {
    /// The modules from the crate's root down to this file.
    modules: Vec<String>,
    /// Without comments and tests.
    code: String,
}

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Every Rust file that is part of the product.
fn sources() -> Vec<Source> {
    let mut sources = Vec::new();
    for entry in walkdir::WalkDir::new(src()) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let relative = path.strip_prefix(src()).unwrap().with_extension("");
        let mut modules: Vec<String> = relative.iter().map(|part| part.to_str().unwrap().to_owned()).collect();
        modules.pop_if(|last| last == "mod");
        if modules.iter().any(|module| module == "tests" || module == "testing") {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        let code: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        sources.push(Source { modules, code: code.join("\n") });
    }
    sources
}

/// The first name of each path that starts from the crate's root, whether by `crate::` or by enough `super::`.
/// A group such as `crate::{a, b}` gives an empty name, which is no layer.
fn layers_used(source: &Source) -> BTreeSet<&str> {
    let mut used = BTreeSet::new();
    for root in ["crate::".to_owned(), "super::".repeat(source.modules.len())] {
        for rest in source.code.split(&root).skip(1) {
            used.extend(rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next());
        }
    }
    used
}

#[test]
fn every_folder_is_a_layer() {
    let stem = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().path().file_stem().unwrap().display().to_string();
    let found: BTreeSet<String> = fs::read_dir(src()).unwrap().map(stem).collect();
    assert_eq!(found, LAYERS.iter().chain(&NOT_LAYERS).map(|&name| name.to_owned()).collect());
}

#[test]
fn a_layer_uses_only_earlier_ones() {
    let mut faults = Vec::new();
    for source in sources() {
        let Some(own) = LAYERS.iter().position(|&layer| layer == source.modules[0]) else { continue };
        for used in layers_used(&source) {
            if !LAYERS[..=own].contains(&used) {
                faults.push(format!("{} uses crate::{used}", source.modules.join("/")));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn both_ways_to_reach_another_layer_are_seen() {
    let code = "use crate::ui::Page; use super::sibling; fn f() { super::super::session::open() } use crate::{a, b};";
    let source = Source { modules: vec!["report".into(), "ranks".into()], code: code.into() };
    assert_eq!(layers_used(&source), BTreeSet::from(["", "session", "ui"]));
}

#[test]
fn only_the_session_knows_file_formats_and_the_page_computes_nothing() {
    let unknown: [(&[&str], &[&str]); 2] = [
        (
            &["cost", "report", "analysis", "findings", "fixes", "compare", "charts", "render", "explore"],
            &["import", "input"],
        ),
        (&["ui"], &["import", "input", "analysis", "findings"]),
    ];
    for source in sources() {
        for (_, others) in unknown.iter().filter(|(layers, _)| layers.contains(&source.modules[0].as_str())) {
            let used = layers_used(&source);
            assert!(others.iter().all(|other| !used.contains(other)), "{:?} uses {used:?}", source.modules);
        }
    }
}

#[test]
fn the_map_of_the_code_names_every_layer() {
    let map = include_str!("../docs/architecture.md");
    for layer in LAYERS {
        assert!(map.contains(&format!("`{layer}/`")) || map.contains(&format!("`{layer}.rs`")), "{layer} is missing");
    }
}

#[test]
fn every_compute_rule_is_documented() {
    let reference = include_str!("../docs/rules.md");
    let mut rules = 0;
    for source in sources() {
        if let ["findings", "compute", "rules", rule] =
            source.modules.iter().map(String::as_str).collect::<Vec<_>>()[..]
        {
            let id = rule.replace('_', "-");
            assert!(reference.contains(&format!("| `{id}` |")), "docs/rules.md lacks {id}");
            rules += 1;
        }
    }
    assert!(rules > 0);
}
