//! Takes as many calls from the queues as the executor can run.

use std::sync::Arc;
use std::time::Duration;

use offhand_remote::hooks::broker::{Backoff, Delivery, Lane, Worker};
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

use crate::delivery::{Publishers, ReceivedCall};
use crate::transport::{Fetcher, Received, Source, Transport, subscribe};

/// How soon the prefetch follows `resize`, `pause`, `resume` and `shutdown`.
const SIZE_CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// Returns once `stop` has fired and no more calls will arrive. It does not wait for the calls that have arrived.
pub(crate) async fn consume(
    transport: Arc<Transport>,
    confirm_timeout: Duration,
    worker: Arc<Worker>,
    mut stop: oneshot::Receiver<()>,
) {
    let publishers = Arc::new(Publishers::start(&transport, confirm_timeout));
    let to_call = |received, source| ReceivedCall { received, source, publishers: publishers.clone() };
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
/// Nested calls have priority, but cannot be asked for alone. Any other call that comes has to wait for
/// a slot here, so the pauses grow until a nested call comes.
async fn fill_lendable_slots(
    transport: &Transport,
    worker: &Arc<Worker>,
    mut prefetch: watch::Receiver<u16>,
    to_call: impl Fn(Received) -> ReceivedCall,
) {
    let (mut fetcher, mut backoff) = (Fetcher::new(transport), Backoff::for_reconnecting());
    let mut pause = Duration::ZERO;
    loop {
        tokio::select! {
            biased;
            _ = prefetch.wait_for(|_| false) => return,
            () = async { sleep(pause).await; worker.any_lendable_slot().await } => {}
        }
        let call = if worker.slots() > 0 { fetcher.fetch().await.map(&to_call) } else { None };
        pause = if call.as_ref().is_some_and(|call| call.lane() == Lane::Nested) {
            backoff.reset();
            Duration::ZERO
        } else {
            backoff.pause()
        };
        call.into_iter().for_each(|call| drop(worker.take(call)));
    }
}
