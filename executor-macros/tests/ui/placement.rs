use offhand::async_task;

#[async_task]
pub struct Service;

#[async_task]
impl Service {
    fn private(self) {}
}

#[async_task(skip)]
impl Service {
    pub fn public(self) {}
}

#[async_task]
pub trait Listener {
    fn on_event(self);
}

impl Listener for Service {
    fn on_event(self) {}
}

fn main() {
    Service.private();
}
