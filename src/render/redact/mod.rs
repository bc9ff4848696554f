//! Replaces the names of files, hosts and modules with numbered stand-ins such as `module-3`.
//!
//! It works on every string of the serialised value, so a new field is covered without being listed here.

mod paths;
mod terms;
#[cfg(test)]
mod tests;

use paths::{ends_token, path_at_start_of};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use terms::{Lookup, is_word_part};
pub use terms::{NameKind, Terms};

use crate::report::{KernelPath, Notice, NoticeCode, Report};
use crate::text::short_kernel;

const NOTICE: &str = "The names of files, hosts, modules, source lines and the user's own ranges were replaced by \
    numbered stand-ins. Shapes and figures are unchanged, and so are the names of ops and kernels, except for any \
    path or address inside one.";

/// Replaces one drop's private names, each always by the same stand-in.
pub struct Redaction {
    terms: Lookup,
    /// The stand-in for each name. They are numbered as they are met, so that a stand-in says nothing about its name.
    stand_ins: FxHashMap<String, String>,
    counts: FxHashMap<NameKind, usize>,
    /// The kernel paths that name the user's code, and not a library.
    source_paths: FxHashSet<String>,
}

impl Redaction {
    pub fn new(terms: Terms) -> Self {
        Self {
            terms: terms.into(),
            stand_ins: FxHashMap::default(),
            counts: FxHashMap::default(),
            source_paths: FxHashSet::default(),
        }
    }

    /// The report with its names replaced. The error is a message for the user.
    pub fn report(&mut self, mut report: Report) -> Result<Report, String> {
        report.model.name = None;
        // This sentence comes from a report whose names are not known here.
        if let Some(lever) = report.prediction_check.as_mut().and_then(|check| check.lever.as_mut()) {
            *lever = "Left out, since it may hold names.".into();
        }
        for operation in &report.operations {
            if let KernelPath::Source(path) = &operation.kernel_path {
                self.source_paths.insert(path.clone());
            }
        }
        let mut report = self.apply(&report)?;
        // Shortening can keep a piece of a path, which no term would match.
        for kernel in &mut report.kernels {
            kernel.short_name = short_kernel(&kernel.name);
        }
        report.notices.push(Notice::remark(NoticeCode::NamesRemoved, NOTICE.into()));
        Ok(report)
    }

    fn apply<T: Serialize + DeserializeOwned>(&mut self, value: &T) -> Result<T, String> {
        let mut replaced = || {
            let mut tree = serde_json::to_value(value)?;
            self.visit("", &mut tree);
            serde_json::from_value(tree)
        };
        replaced().map_err(|error| format!("The names could not be removed ({error})."))
    }

    fn visit(&mut self, field: &str, value: &mut Value) {
        match value {
            Value::String(text) if !text.is_empty() => *text = self.field(field, text),
            Value::Array(items) => {
                for item in items {
                    self.visit(field, item);
                }
            }
            Value::Object(fields) => {
                for (field, value) in fields {
                    self.visit(field, value);
                }
            }
            _ => {}
        }
    }

    fn field(&mut self, field: &str, text: &str) -> String {
        match field {
            // These are our own words, which a range of the user's may share.
            "id" | "fix" | "open_question" | "text" => text.to_owned(),
            "module" => self.stand_in(NameKind::Module, text),
            "files" | "file" | "earlier_file" | "later_file" => self.stand_in(NameKind::File, text),
            "kernel_path" if self.source_paths.contains(text) => self.stand_in(NameKind::Source, text),
            "name" | "operation" | "producer" | "consumer" => self.name(text),
            _ => self.sentence(text),
        }
    }

    /// Replaces the names in a sentence, where backticks mark most of them.
    fn sentence(&mut self, text: &str) -> String {
        let part = |(index, part)| if index % 2 == 1 { self.name(part) } else { self.prose(part) };
        text.split('`').enumerate().map(part).collect::<Vec<_>>().join("`")
    }

    fn name(&mut self, name: &str) -> String {
        match self.terms.kind(name) {
            Some(kind) => self.stand_in(kind, name),
            None => self.prose(name),
        }
    }

    fn prose(&mut self, text: &str) -> String {
        let (mut replaced, mut at) = (String::new(), 0);
        while let Some(character) = text[at..].chars().next() {
            let (before, rest) = text.split_at(at);
            let starts_token = before.is_empty() || before.ends_with(ends_token);
            let term = if before.ends_with(is_word_part) { None } else { self.terms.at_start_of(rest) };
            let path = if starts_token { path_at_start_of(rest) } else { None };
            match term.into_iter().chain(path.map(|path| (path, NameKind::Source))).max_by_key(|(name, _)| name.len()) {
                Some((name, kind)) => {
                    replaced += &self.stand_in(kind, name);
                    at += name.len();
                }
                None => {
                    replaced.push(character);
                    at += character.len_utf8();
                }
            }
        }
        replaced
    }

    fn stand_in(&mut self, kind: NameKind, name: &str) -> String {
        let next = || {
            let count = self.counts.entry(kind).or_default();
            *count += 1;
            format!("{}-{count}", kind.name())
        };
        self.stand_ins.entry(name.to_owned()).or_insert_with(next).clone()
    }
}
