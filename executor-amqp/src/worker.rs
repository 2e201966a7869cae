//! Takes as many calls from the queues as the executor can run.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use offhand_remote::hooks::broker::{Backoff, Delivery, Lane, Worker};
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

use crate::delivery::{Publishers, ReceivedCall};
use crate::transport::{Fetcher, Received, Source, Transport, subscribe};

/// How soon the prefetch follows `resize`, `pause`, `resume` and `shutdown`.
const SIZE_CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// How long a worker that stops waits for a call that it is giving back. Cutting that short may repeat the call.
const GIVE_BACK_GRACE: Duration = Duration::from_secs(5);

/// Returns once `stop` has fired and no more calls will arrive. It does not wait for the calls that have arrived.
pub(crate) async fn consume(
    transport: Arc<Transport>,
    confirm_timeout: Duration,
    worker: Arc<Worker>,
    mut stop: oneshot::Receiver<()>,
) {
    let publishers = Arc::new(Publishers::start(&transport, confirm_timeout));
    let to_call = |received, source| ReceivedCall { received, source, publishers: publishers.clone(), _extra: None };
    let slots = || u16::try_from(worker.slots()).unwrap_or(u16::MAX);
    let (work, work_prefetch) = watch::channel(slots());
    let (solo, solo_prefetch) = watch::channel(slots().min(1));
    let follow_the_executor = async move {
        while timeout(SIZE_CHECK_INTERVAL, &mut stop).await.is_err() {
            for (prefetch, wanted) in [(&work, slots()), (&solo, slots().min(1))] {
                prefetch.send_if_modified(|count| std::mem::replace(count, wanted) != wanted);
            }
        }
    };
    let nested = fill_lendable_slots(&transport, &worker, work_prefetch.clone(), |one| to_call(one, Source::Work));
    // If the executor is shut down, the message stays unacknowledged. The broker requeues it when the channel closes.
    let (worker, to_call) = (&worker, &to_call);
    let consume =
        |source, prefetch| subscribe(&transport, source, prefetch, move |one| drop(worker.take(to_call(one, source))));
    tokio::join!(
        follow_the_executor,
        nested,
        consume(Source::Work, work_prefetch),
        consume(Source::Solo, solo_prefetch)
    );
}

/// Tasks that wait for nested calls may have used up the prefetch, so this fetches single messages beyond it.
///
/// Nested calls have priority, but cannot be asked for alone, so the pauses grow until a nested call comes.
/// Any other call has to wait for a slot. One for each slot may do so here, and the rest are given back.
/// Fetching must go on even then, since the waiting tasks free no slot until their calls have run.
async fn fill_lendable_slots(
    transport: &Transport,
    worker: &Arc<Worker>,
    mut prefetch: watch::Receiver<u16>,
    to_call: impl Fn(Received) -> ReceivedCall,
) {
    let (mut fetcher, mut backoff) = (Fetcher::new(transport), Backoff::for_reconnecting());
    let (mut pause, extras) = (Duration::ZERO, Arc::new(()));
    loop {
        tokio::select! {
            biased;
            () = stopped(&mut prefetch) => return,
            () = async { sleep(pause).await; worker.any_lendable_slot().await } => {}
        }
        let call = if worker.slots() > 0 { fetcher.fetch().await.map(&to_call) } else { None };
        pause = if call.as_ref().is_some_and(|call| call.lane() == Lane::Nested) {
            backoff.reset();
            Duration::ZERO
        } else {
            backoff.pause()
        };
        let Some(call) = call else { continue };
        // An unreadable message needs no slot, and perhaps cannot be copied.
        if call.lane() == Lane::Nested || call.envelope().is_err() {
            drop(worker.take(call));
        } else if Arc::strong_count(&extras) - 1 < worker.slots() {
            drop(worker.take(ReceivedCall { _extra: Some(extras.clone()), ..call }));
        } else {
            let mut giving_back = pin!(call.give_back());
            tokio::select! {
                () = &mut giving_back => {}
                () = stopped(&mut prefetch) => timeout(GIVE_BACK_GRACE, giving_back).await.unwrap_or_default(),
            }
        }
    }
}

async fn stopped(prefetch: &mut watch::Receiver<u16>) {
    let _ = prefetch.wait_for(|_| false).await;
}
