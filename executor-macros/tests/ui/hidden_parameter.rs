struct Store<Item>(Item);

impl<Item: Send + 'static> Store<Item> {
    #[offhand::async_task]
    fn take(self) -> Item {
        self.0
    }
}

fn main() {}
