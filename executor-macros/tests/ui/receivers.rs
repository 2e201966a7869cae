use offhand::async_task;
use std::pin::Pin;

#[derive(Clone)]
pub struct Service(u8);

impl Service {
    #[async_task]
    pub fn only_clone(&self) -> u8 {
        self.0
    }

    #[async_task]
    pub fn mutable(&mut self) {
        self.0 += 1;
    }

    #[async_task]
    pub fn pinned(self: Pin<&mut Self>) {}
}

fn main() {
    let _ = Service(0).mutable().join();
}
