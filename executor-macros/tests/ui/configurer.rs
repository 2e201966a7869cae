use offhand::{AsyncConfigurer, async_configurer};

#[async_configurer]
pub struct NoImpl;

pub struct NoDefault;

#[async_configurer]
impl AsyncConfigurer for NoDefault {}

#[derive(Default)]
pub struct Generic<const N: usize>;

#[async_configurer]
impl<const N: usize> AsyncConfigurer for Generic<N> {}

#[async_configurer("name")]
impl AsyncConfigurer for NoImpl {}

fn main() {}
