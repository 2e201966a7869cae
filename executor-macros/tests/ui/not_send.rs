use offhand::async_task;
use std::cell::Cell;
use std::error::Error;
use std::rc::Rc;
use std::sync::Arc;

#[async_task]
pub fn argument(count: Rc<u8>) -> u8 {
    *count
}

#[async_task]
pub fn result() -> Result<(), Box<dyn Error>> {
    Ok(())
}

#[async_task]
pub async fn async_result() -> Rc<u8> {
    Rc::new(1)
}

pub struct Service {
    count: Cell<u8>,
}

impl Service {
    #[async_task]
    pub fn receiver(self: &Arc<Self>) {
        self.count.set(1);
    }
}

fn main() {}
