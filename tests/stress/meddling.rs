//! Random executors, and random changes to them while they work.

use std::time::Duration;

use fastrand::Rng;
use offhand::{Executor, ExecutorBuilder, QueueCapacity, RejectedCall, RejectionPolicy};

use crate::calls::{World, panic_quietly};

const CAPACITIES: [usize; 6] = [0, 1, 4, 64, 1024, 8192];

pub struct Meddler {
    pub random: Rng,
    pub may_discard: bool,
}

impl Meddler {
    pub fn executors(&mut self) -> Vec<Executor> {
        let limited = ExecutorBuilder::thread_per_task().max_size(2).queue_capacity(self.random.usize(..3));
        let builders = [self.pool(), self.pool(), self.pool(), limited, ExecutorBuilder::inline()];
        builders.map(|builder| builder.build().unwrap()).into()
    }

    fn pool(&mut self) -> ExecutorBuilder {
        let ((core, max), random) = (self.sizes(), &mut self.random);
        Executor::builder()
            .core_size(core)
            .max_size(max)
            .queue_capacity(random.choice(CAPACITIES).unwrap())
            .grow_first(random.bool())
            .prestart(random.bool())
            .allow_core_thread_timeout(random.bool())
            .keep_alive(Duration::from_micros(random.choice([1, 100, 10_000]).unwrap()))
    }

    fn sizes(&mut self) -> (usize, usize) {
        let core = self.random.usize(0..=3);
        (core, self.random.usize(core.max(1)..=4))
    }

    /// Only later executors forward to `spill`, so that no two keep each other alive.
    fn policy(&mut self, spill: Option<&Executor>) -> RejectionPolicy {
        match (self.random.u8(..if self.may_discard { 12 } else { 10 }), spill.cloned()) {
            (0, _) => RejectionPolicy::Abort,
            (1, _) => RejectionPolicy::CallerRuns,
            (2, _) => RejectionPolicy::BlockFor(Duration::from_micros(50)),
            (3, _) => RejectionPolicy::custom(|_call| panic_quietly("the policy".into())),
            (4, _) => RejectionPolicy::custom(RejectedCall::run),
            (5, Some(spill)) => RejectionPolicy::custom(move |call| call.forward(&spill)),
            (10, _) => RejectionPolicy::Discard,
            (11, _) => RejectionPolicy::DiscardOldest,
            _ => RejectionPolicy::Block,
        }
    }

    /// Goes on until the round has had all its calls. `lasting` outlives the round.
    pub fn meddle(&mut self, world: &World, lasting: &Executor) {
        let shutdowns_from = 0.8 + self.random.f64() * 0.2;
        while world.ledger.progress() < 1.0 {
            let index = self.random.usize(..=world.executors.len());
            let own = world.executors.get(index);
            let executor = own.unwrap_or(lasting);
            let pause = Duration::from_micros(self.random.u64(..300));
            // A change that does not go with the other settings is refused, which is part of the test.
            match self.random.u8(..5) {
                0 => {
                    let (core, max) = self.sizes();
                    drop(executor.resize(core, max));
                }
                1 => drop(executor.set_queue_capacity(QueueCapacity::Bounded(self.random.choice(CAPACITIES).unwrap()))),
                2 => {
                    let spill = own.and(world.executors.first()).filter(|_| index > 0);
                    drop(executor.set_rejection_policy(self.policy(spill)));
                }
                3 => executor.pause(),
                _ if own.is_none() || world.ledger.progress() < shutdowns_from => {}
                _ if self.random.bool() => executor.shutdown(),
                _ => executor.shutdown_now(),
            }
            std::thread::sleep(pause);
            executor.resume();
        }
    }
}
