use offhand::async_task;
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;

#[async_task]
pub fn mutable(_out: &mut Vec<u8>) {}

#[async_task]
pub fn slice_of_borrows(_words: &[&str]) {}

#[async_task]
pub fn nested(_words: Vec<&str>) {}

#[async_task]
pub fn named_lifetime<'a>(_text: std::str::Chars<'a>) {}

#[async_task]
pub fn cow(_text: Cow<str>) {}

#[async_task]
pub fn trait_object(_value: &dyn Display) {}

#[async_task]
pub fn not_a_handle(_map: &HashMap<u8, u8>) {}

#[async_task]
pub fn not_clone(_files: &[std::fs::File]) {}

#[async_task]
pub fn hidden_lifetime(_text: std::str::Chars) {}

fn main() {}
