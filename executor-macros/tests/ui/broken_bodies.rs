use offhand::async_task;

#[async_task]
fn unfinished(text: &str) -> usize {
    text.
}

#[async_task]
fn syntax_error() -> u8 {
    let one = 1;
    one +
}

#[async_task]
fn wrong_type() -> u8 {
    let one = "1";
    one
}

#[async_task]
async fn wrong_type_async() -> u8 {
    let one = "1";
    one
}

fn main() {
    let _ = unfinished("text").join();
    let _ = (syntax_error().join(), wrong_type().join(), wrong_type_async().join());
}
