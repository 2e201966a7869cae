use offhand::enable_async;

#[enable_async]
pub fn not_main() {}

pub mod unknown_option {
    #[offhand::enable_async(signal = false)]
    pub fn main() {}
}

pub mod before_is_called {
    #[offhand::enable_async(before = std::env::current_dir())]
    pub fn main() {}
}

pub mod before_takes_an_argument {
    fn load(_file: &str) {}

    #[offhand::enable_async(before = load)]
    pub fn main() {}
}

pub mod before_is_async {
    async fn load() {}

    #[offhand::enable_async(before = load)]
    #[tokio::main]
    pub async fn main() {}
}

pub mod before_returns_a_value {
    #[offhand::enable_async(before = std::process::id)]
    pub fn main() {}
}

#[tokio::main]
#[enable_async]
async fn main() {}
