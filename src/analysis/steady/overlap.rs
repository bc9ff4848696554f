//! Shares each moment equally among the events that run in it, so that the calls' times add up to no more than the
//! whole. A copy gets only the moments in which nothing computes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::analysis::Event;
use crate::cost::Lane;
use crate::trace::Nanos;

/// The nanoseconds that fall to each of `calls` calls. `events` are in order of their starts.
pub fn shared_call_times(events: impl Iterator<Item = Event>, calls: usize) -> Vec<f64> {
    let mut sweep = Sweep { call_times: vec![0.0; calls], ..Sweep::default() };
    for event in events {
        let Some(call) = event.call() else { continue };
        sweep.finish_until(event.start);
        sweep.advance(event.start);
        let is_copy = event.lane == Lane::Copy;
        let pool = sweep.pool(is_copy);
        pool.running += 1;
        let earned = pool.earned;
        sweep.call_times[call] -= earned;
        sweep.running.push(Reverse(Running { end: event.end, call, is_copy }));
    }
    sweep.finish_until(Nanos::MAX);
    sweep.call_times
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Running {
    end: Nanos,
    call: usize,
    is_copy: bool,
}

/// The running events of one kind.
#[derive(Default)]
struct Pool {
    running: u32,
    /// The time that an event would have got by running from the very start. Its own is the growth while it runs.
    earned: f64,
}

#[derive(Default)]
struct Sweep {
    now: Nanos,
    running: BinaryHeap<Reverse<Running>>,
    kernels: Pool,
    copies: Pool,
    call_times: Vec<f64>,
}

impl Sweep {
    fn pool(&mut self, is_copy: bool) -> &mut Pool {
        if is_copy { &mut self.copies } else { &mut self.kernels }
    }

    fn advance(&mut self, time: Nanos) {
        let elapsed = (time - self.now) as f64;
        self.now = time;
        let pool = self.pool(self.kernels.running == 0);
        if pool.running > 0 {
            pool.earned += elapsed / f64::from(pool.running);
        }
    }

    /// Ends the events that end by `time`, and credits their calls.
    fn finish_until(&mut self, time: Nanos) {
        while let Some(&Reverse(Running { end, call, is_copy })) = self.running.peek()
            && end <= time
        {
            self.running.pop();
            self.advance(end);
            let pool = self.pool(is_copy);
            pool.running -= 1;
            let earned = pool.earned;
            self.call_times[call] += earned;
        }
    }
}
