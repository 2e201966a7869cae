//! The calls that this worker holds, and how many more it should take.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use offhand_core::hooks::lock;
use offhand_remote::hooks::broker::Lane;
use tokio::sync::watch;
use tokio::time::Instant;

/// A worker holds up to this many calls for each slot, but more than one only while its calls are quick.
const MAX_DEPTH: usize = 16;
const QUICK: Duration = Duration::from_millis(25);
/// Calls beyond one for each slot go back to the queue if they have not begun after this long.
const MAX_WAIT: Duration = Duration::from_millis(100);
const MAX_PREFETCHED_BYTES: usize = 64 << 20;

/// What the calls of one claim share.
pub(super) struct Claim {
    sent: Instant,
    /// It counts from when the statement was sent, so it is never later than the server's own deadline.
    held_until: Mutex<Instant>,
    is_recalled: watch::Sender<bool>,
}

impl Claim {
    pub fn is_held(&self) -> bool {
        Instant::now() < *lock(&self.held_until)
    }

    pub async fn recalled(&self) {
        let _ = self.is_recalled.subscribe().wait_for(|is_recalled| *is_recalled).await;
    }

    fn recall(&self) {
        self.is_recalled.send_if_modified(|is_recalled| !std::mem::replace(is_recalled, true));
    }
}

/// Names one delivery of a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Lease {
    pub seq: i64,
    pub fence: i64,
}

struct Held {
    claim: Arc<Claim>,
    lane: Lane,
    bytes: usize,
}

/// A call is held until the worker has decided what becomes of it.
pub(super) struct Leases {
    length: Duration,
    held: HashMap<Lease, Held>,
    bytes: usize,
    solo_calls: usize,
    /// No held lease was taken or renewed before this.
    oldest: Instant,
    depth: usize,
    has_seen_quick_call: bool,
}

impl Leases {
    pub fn new(length: Duration) -> Self {
        let (held, bytes, solo_calls, has_seen_quick_call) = Default::default();
        Self { length, held, bytes, solo_calls, oldest: Instant::now(), depth: 1, has_seen_quick_call }
    }

    pub fn len(&self) -> usize {
        self.held.len()
    }

    pub fn has_solo_call(&self) -> bool {
        self.solo_calls > 0
    }

    /// How many calls to claim for an executor with so many slots. One claim takes at most half of the
    /// full depth, so that the database works on the next while these calls run.
    pub fn room(&self, slots: usize) -> usize {
        let depth = if self.bytes > MAX_PREFETCHED_BYTES { 1 } else { self.depth };
        (slots * depth).saturating_sub(self.len()).min(slots * MAX_DEPTH / 2)
    }

    pub fn has_room_for_largest_claim(&self, slots: usize) -> bool {
        slots > 0 && self.room(slots) == slots * MAX_DEPTH / 2
    }

    /// Begins the claim of a statement that was `sent` then.
    pub fn begin_claim(&mut self, sent: Instant) -> Arc<Claim> {
        if self.held.is_empty() {
            self.oldest = sent;
        }
        if std::mem::take(&mut self.has_seen_quick_call) {
            self.depth = (2 * self.depth).min(MAX_DEPTH);
        }
        Arc::new(Claim { sent, held_until: (sent + self.length).into(), is_recalled: watch::Sender::new(false) })
    }

    pub fn insert(&mut self, lease: Lease, claim: &Arc<Claim>, lane: Lane, bytes: usize) {
        self.bytes += bytes;
        self.solo_calls += usize::from(lane == Lane::Solo);
        self.held.insert(lease, Held { claim: claim.clone(), lane, bytes });
    }

    /// `has_run` is false for a call that was given back.
    pub fn remove(&mut self, lease: Lease, has_run: bool) {
        let Some(Held { claim, lane, bytes }) = self.held.remove(&lease) else { return };
        self.bytes -= bytes;
        self.solo_calls -= usize::from(lane == Lane::Solo);
        if !has_run {
            (self.depth, self.has_seen_quick_call) = (1, false);
        } else if self.depth < MAX_DEPTH && claim.sent.elapsed() < QUICK {
            self.has_seen_quick_call = true;
        }
    }

    /// Asks for the calls back that wait for a slot here, while another worker may have one.
    pub fn recall_surplus(&self, slots: usize, now: Instant) {
        if self.len() > slots {
            self.held.values().filter(|held| now >= held.claim.sent + MAX_WAIT).for_each(|held| held.claim.recall());
        }
    }

    pub fn recall_all(&self) {
        self.held.values().for_each(|held| held.claim.recall());
    }

    /// When [`recall_surplus`](Self::recall_surplus) or [`to_renew`](Self::to_renew) may next have work.
    pub fn next_look(&self, slots: usize, now: Instant) -> Option<Instant> {
        let surplus = (self.len() > slots).then(|| now + MAX_WAIT);
        self.next_renewal().into_iter().chain(surplus).min()
    }

    fn next_renewal(&self) -> Option<Instant> {
        (!self.held.is_empty()).then(|| self.oldest + self.length / 3)
    }

    /// All leases, once a third of any has passed.
    pub fn to_renew(&self, now: Instant) -> Vec<Lease> {
        self.next_renewal().filter(|time| now >= *time).map_or_else(Vec::new, |_| self.held.keys().copied().collect())
    }

    /// A statement that was `sent` then has renewed the `fences` of those that it `asked` for. If a claim
    /// has lost any lease, none of its calls may begin.
    pub fn note_renewal(&mut self, asked: &[Lease], fences: Vec<i64>, sent: Instant) {
        let fences: HashSet<_> = fences.into_iter().collect();
        let held = || asked.iter().filter_map(|lease| Some((lease, &self.held.get(lease)?.claim)));
        let lost: Vec<_> = held().filter(|(lease, _)| !fences.contains(&lease.fence)).map(|(_, claim)| claim).collect();
        for (_, claim) in held() {
            let is_lost = lost.iter().any(|other| Arc::ptr_eq(claim, other));
            *lock(&claim.held_until) = if is_lost { claim.sent } else { sent + self.length };
        }
        if !asked.is_empty() {
            self.oldest = sent;
        }
    }
}
