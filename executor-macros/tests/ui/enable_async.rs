use offhand::enable_async;

#[enable_async]
pub fn not_main() {}

pub mod unknown_option {
    #[offhand::enable_async(signal = false)]
    pub fn main() {}
}

#[tokio::main]
#[enable_async]
async fn main() {}
