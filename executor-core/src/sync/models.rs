//! A loom model of the channel alone. `backend/pool/models.rs` has those of the whole protocol.

use std::sync::Arc;

use loom::thread;

use super::shim::model;
use super::{Channel, Cursor};

fn receive_all(channel: &Channel<Box<u8>>) -> Vec<u8> {
    let mut cursor = Cursor::default();
    // The items are leaked, so that a mutant that receives one twice does not free it twice.
    std::iter::from_fn(|| channel.try_recv(&mut cursor, || true)).map(|item| *Box::leak(item)).collect()
}

#[test]
fn two_receivers_get_each_call_once_and_in_order_across_blocks() {
    model(|| {
        let channel = Arc::new(Channel::new());
        channel.send_and_grant(Box::new(1), 1);
        let receivers = [channel.clone(), channel.clone()].map(|channel| thread::spawn(move || receive_all(&channel)));
        assert!(channel.try_send(Box::new(2)).is_ok());
        channel.send_and_grant(Box::new(3), 0);
        let received = receivers.map(|receiver| receiver.join().unwrap());
        assert!(received.iter().all(|calls| calls.is_sorted()));
        let mut all = [received.concat(), receive_all(&channel)].concat();
        all.sort_unstable();
        assert_eq!(all, [1, 2, 3]);
    });
}
