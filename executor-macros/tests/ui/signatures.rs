use offhand::async_task;

#[async_task]
pub unsafe fn unsafe_fn() {}

#[async_task]
pub const fn const_fn() {}

#[async_task]
pub extern "C" fn extern_fn() {}

#[async_task]
pub fn borrowed_result(text: &str) -> &str {
    text
}

#[async_task]
pub fn rewritten_by_async_trait<'async_trait>() {}

fn main() {}
