//! The gauges and counts of all executors that share a name, and so share their series.

use metrics::{Label, counter, gauge};
use offhand_core::hooks::metrics::ExecutorView;

use super::meters::{COUNTS, LEVELS, OF_SCHEDULES};

pub(super) struct Group {
    name: Label,
    members: Vec<ExecutorView>,
    /// The final counts of former members, in the order of `COUNTS`.
    inherited: [u64; COUNTS.len()],
}

impl Group {
    pub(super) fn new(name: Label) -> Self {
        Self { name, members: Vec::new(), inherited: Default::default() }
    }

    pub(super) fn add(&mut self, executor: ExecutorView) {
        self.members.push(executor);
    }

    /// Takes over the counts of the members that are gone, and returns those.
    pub(super) fn retire(&mut self) -> Vec<ExecutorView> {
        let gone: Vec<_> = self.members.extract_if(.., |member| member.is_final()).collect();
        for stats in gone.iter().map(ExecutorView::stats) {
            self.inherited.iter_mut().zip(&COUNTS).for_each(|(total, count)| *total += (count.read)(&stats));
        }
        gone
    }

    pub(super) fn publish(&self) {
        let readings: Vec<_> = self.members.iter().map(|member| (member.stats(), member.config())).collect();
        for (count, inherited) in COUNTS.iter().zip(self.inherited) {
            let total = inherited + readings.iter().map(|(stats, _)| (count.read)(stats)).sum::<u64>();
            counter!(count.name, vec![self.name.clone()]).absolute(total);
        }
        // A recorder cannot be told to forget a gauge, so a terminated executor's read zero.
        for level in &LEVELS {
            let alive = readings.iter().filter_map(|(stats, config)| Some((level.read)(stats, config.as_ref()?)));
            gauge!(level.name, vec![self.name.clone()]).set(alive.fold(0.0, |sum, value| sum + value as f64));
        }
        for schedule in self.members.iter().flat_map(ExecutorView::schedules) {
            let labels = vec![
                self.name.clone(),
                Label::new("function", schedule.function),
                Label::new("trigger", schedule.trigger.clone()),
            ];
            OF_SCHEDULES.iter().for_each(|meter| gauge!(meter.name, labels.clone()).set((meter.read)(&schedule)));
        }
    }
}
