use offhand::{async_task, scheduled};

#[scheduled]
fn without_a_time() {}

#[scheduled(fixed_rate = "1s", fixed_delay = "1s")]
fn two_times() {}

#[scheduled(fixed_rate = "1s", zone = "UTC")]
fn zone_without_cron() {}

#[scheduled(cron = "@daily", initial_delay = "1s")]
fn cron_with_a_delay() {}

#[scheduled(every = "1s")]
fn unknown_option() {}

#[scheduled(fixed_rate = 1000)]
fn without_a_unit() {}

#[scheduled(fixed_rate = "1s")]
fn with_an_argument(_days: u32) {}

#[scheduled(fixed_rate = "1s")]
#[async_task]
fn also_a_task() {}

struct Cache<T>(T);

impl Cache<u8> {
    #[scheduled(fixed_rate = "1s")]
    fn outside_a_service(&self) {}
}

#[offhand::service]
impl<T> Cache<T> {
    #[scheduled(fixed_rate = "1s")]
    fn generic(&self) {}
}

#[offhand::service]
impl Cache<u16> {
    #[scheduled(fixed_rate = "1s")]
    fn exclusive(&mut self) {}
}

#[offhand::service]
impl Cache<u32> {}

fn main() {}
