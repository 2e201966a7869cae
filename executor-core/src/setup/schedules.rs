//! From `#[scheduled]` attributes to running schedules.

use std::any::Any;
use std::sync::Arc;

use super::entries::ExternalSettings;
use super::receivers::{ReceiverType, Receivers};
use super::site::Site;
use super::site_options::{OptionReader, Written};
use crate::executor::{Executor, Problem};
use crate::schedule::{RunToken, Schedule, ScheduledCall, StoredSchedule, Trigger};

/// The value that turns a schedule off.
const OFF: &str = "-";

/// A `#[scheduled]` attribute. The macro has checked which options go together.
#[expect(missing_docs, reason = "the fields are named for the attribute's options")]
pub struct ScheduleEntry {
    pub site: &'static Site,
    pub cron: Written,
    pub zone: Written,
    pub fixed_rate: Written,
    pub fixed_delay: Written,
    pub initial_delay: Written,
    /// It is `None` for a function without `self`.
    pub receiver: Option<ReceiverType>,
    /// Makes one call. A function without `self` gets `()` as its receiver.
    pub call: fn(Arc<dyn Any + Send + Sync>, RunToken) -> ScheduledCall,
}

inventory::collect!(ScheduleEntry);

/// A schedule that is on, and whose options are right.
#[derive(Clone)]
pub(super) struct PlannedSchedule {
    entry: &'static ScheduleEntry,
    trigger: Trigger,
}

impl ScheduleEntry {
    /// `None` if it is turned off.
    pub(super) fn plan(&'static self, settings: &dyn ExternalSettings) -> Result<Option<PlannedSchedule>, Vec<String>> {
        let mut reader = OptionReader::new(settings, self.site.executor());
        let times = [self.cron, self.fixed_rate, self.fixed_delay, self.initial_delay];
        if times.into_iter().flatten().any(|written| reader.expand(written).is_ok_and(|value| value.trim() == OFF)) {
            return Ok(None);
        }
        let initial_delay = reader.duration("initial_delay", self.initial_delay).unwrap_or_default();
        let trigger = if self.fixed_rate.is_some() {
            reader
                .positive_duration("fixed_rate", self.fixed_rate)
                .map(|period| Trigger::FixedRate { initial_delay, period })
        } else if self.fixed_delay.is_some() {
            reader
                .positive_duration("fixed_delay", self.fixed_delay)
                .map(|delay| Trigger::FixedDelay { initial_delay, delay })
        } else if self.cron.is_some() {
            self.read_cron(&mut reader)
        } else {
            Some(Trigger::Once { initial_delay })
        };
        reader.finish(trigger.map(|trigger| PlannedSchedule { entry: self, trigger }))
    }

    #[cfg(feature = "cron")]
    fn read_cron(&self, reader: &mut OptionReader<'_>) -> Option<Trigger> {
        use crate::cron::Cron;

        let in_zone =
            |zone: &str| Cron::new("@daily", zone).map(|_| zone.to_owned()).map_err(|error| error.to_string());
        let zone = reader.read_with("zone", self.zone, in_zone).unwrap_or_default();
        reader
            .read_with("cron", self.cron, |text| Cron::new(text, &zone).map_err(|error| error.to_string()))
            .map(Trigger::Cron)
    }

    #[cfg(not(feature = "cron"))]
    fn read_cron(&self, reader: &mut OptionReader<'_>) -> Option<Trigger> {
        reader.read_with("cron", self.cron, |_| Err("it needs offhand's `cron` feature".into()))
    }
}

impl PlannedSchedule {
    pub(super) fn site(&self) -> &'static Site {
        self.entry.site
    }

    pub(super) fn to_stored(&self, executor: &Executor) -> StoredSchedule {
        StoredSchedule::new(self.site().origin(), executor, self.trigger.clone())
    }

    pub(super) fn bind(&self, receivers: &Receivers, executor: &Executor) -> Result<Schedule, Problem> {
        let ScheduleEntry { site, receiver, call, .. } = *self.entry;
        let receiver = receivers.for_site(site, receiver)?;
        let start = move |token| call(receiver.clone(), token);
        Ok(Schedule::new(site.origin(), executor.clone(), self.trigger.clone(), Box::new(start)))
    }
}
