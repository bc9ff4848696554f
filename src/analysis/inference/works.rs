//! The inferred work of each event. Launches that do the same work share one record of it.

use super::kernels::Kernels;
use crate::analysis::Event;
use crate::analysis::roofline::{RoofPosition, rate_work};
use crate::cost::inferred::Inferred;
use crate::hardware::Device;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Entry {
    #[default]
    Unknown,
    /// An index for [`Works::get`].
    Work(u32),
    /// It only helps the kernel before it, or the one after it, whose work includes its own.
    HelpsPrevious,
    HelpsNext,
}

#[derive(Default)]
pub struct Works {
    list: Vec<Inferred>,
    /// An entry for each row of the GPU's table, or none at all.
    entries: Vec<Entry>,
}

/// The launches that do one work, with their helpers' time.
#[derive(Clone, Copy, Default)]
struct Launches {
    /// One of them, as an index into the events.
    sample: usize,
    count: u64,
    time: f64,
}

impl Works {
    pub(super) fn new(events: usize) -> Self {
        Self { list: Vec::new(), entries: vec![Entry::Unknown; events] }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn of(&self, event: &Event) -> Entry {
        self.entries.get(event.row).copied().unwrap_or_default()
    }

    pub fn get(&self, work: u32) -> &Inferred {
        &self.list[work as usize]
    }

    pub(super) fn list(&self) -> &[Inferred] {
        &self.list
    }

    pub(super) fn add(&mut self, inferred: Inferred) -> Entry {
        self.list.push(inferred);
        Entry::Work(self.list.len() as u32 - 1)
    }

    pub(super) fn set(&mut self, event: &Event, entry: Entry) {
        self.entries[event.row] = entry;
    }

    /// Forgets work that its kernels cannot have done in their time, as when tokens crowd into a few experts.
    pub(super) fn drop_above_roof(&mut self, kernels: &Kernels, device: &Device) {
        let mut launches = vec![Launches::default(); self.list.len()];
        let (mut latest, mut waiting) = (None, 0.0);
        for (at, event) in kernels.events.iter().enumerate() {
            match self.of(event) {
                Entry::Work(work) => {
                    let known = &mut launches[work as usize];
                    *known = Launches { sample: at, count: known.count + 1, time: known.time + waiting };
                    (latest, waiting) = (Some(work as usize), 0.0);
                }
                Entry::HelpsPrevious => {}
                Entry::HelpsNext => {
                    waiting += event.duration() as f64;
                    continue;
                }
                Entry::Unknown => continue,
            }
            if let Some(work) = latest {
                launches[work].time += event.duration() as f64;
            }
        }
        let is_impossible = |(inferred, launches): (&Inferred, &Launches)| {
            let time = launches.time / launches.count as f64;
            let point = rate_work(&inferred.cost, kernels.name(launches.sample), time, device);
            point.is_some_and(|point| point.position == RoofPosition::Anomaly)
        };
        let impossible: Vec<bool> = self.list.iter().zip(&launches).map(is_impossible).collect();
        for entry in &mut self.entries {
            if matches!(*entry, Entry::Work(work) if impossible[work as usize]) {
                *entry = Entry::Unknown;
            }
        }
    }
}
