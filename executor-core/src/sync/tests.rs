//! The channel on real threads. These tests use nothing but memory, so Miri can run them.

use std::sync::Arc;
use std::thread;

use super::{Channel, Cursor};

/// Enough for each sender to cross from one block to the next.
const ITEMS: usize = 600;

fn send<T: Send>(channel: &Channel<Box<T>>, item: T) {
    if let Err(item) = channel.try_send(Box::new(item)) {
        channel.send_and_grant(item, 100);
    }
}

#[test]
fn each_item_is_received_once_and_in_its_senders_order() {
    let channel = &Channel::<Box<(u8, usize)>>::new();
    let receive = || {
        let mut cursor = Cursor::default();
        let attempts = std::iter::repeat_with(|| channel.try_recv(&mut cursor, || true));
        attempts.inspect(|_| thread::yield_now()).flatten().map(|item| *item).take(ITEMS).collect::<Vec<_>>()
    };
    let received = thread::scope(|scope| {
        for sender in 0..2 {
            scope.spawn(move || (0..ITEMS).for_each(|number| send(channel, (sender, number))));
        }
        [scope.spawn(receive), scope.spawn(receive)].map(|receiver| receiver.join().unwrap())
    });
    for sender in 0..2 {
        assert!(received.iter().all(|items| items.iter().filter(|item| item.0 == sender).is_sorted()));
    }
    let mut all = received.concat();
    all.sort_unstable();
    assert!(all.into_iter().eq((0..2).flat_map(|sender| (0..ITEMS).map(move |number| (sender, number)))));
}

#[test]
fn no_item_gets_in_after_a_revocation() {
    let channel = Channel::new();
    send(&channel, 1);
    assert!(channel.has_permits());
    assert_eq!(channel.revoke(), 1);
    assert!(channel.try_send(Box::new(2)).is_err());
}

#[test]
fn dropping_the_channel_drops_the_items_in_it() {
    let (channel, item) = (Channel::new(), Arc::new(()));
    (0..ITEMS).for_each(|_| send(&channel, item.clone()));
    drop(channel);
    assert_eq!(Arc::strong_count(&item), 1);
}
