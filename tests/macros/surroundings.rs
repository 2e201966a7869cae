//! The attribute inside `macro_rules!`, beside other attributes, and under another crate name.

use std::sync::Arc;

use offhand::async_task;

use crate::fixtures::pool;

#[test]
fn a_declarative_macro_may_supply_any_part() {
    macro_rules! task {
        ($executor:literal, $vis:vis $name:ident($arg:ident: $ty:ty) -> $output:ty $body:block) => {
            #[async_task($executor)]
            $vis fn $name($arg: $ty, #[expect(unused_variables)] text: u8) -> $output $body
        };
    }
    task!("first", locate(text: &str) -> String { format!("{text} {}", pool()) });

    let located = locate(&"a".repeat(2), 0);
    assert_eq!(located.join().unwrap(), "aa first");
}

#[test]
fn an_expression_from_a_declarative_macro_keeps_its_precedence() {
    struct Number(u8);
    macro_rules! scaled {
        ($factor:expr) => {
            #[async_task]
            impl Number {
                pub fn lent(self: &Arc<Self>) -> u8 {
                    $factor * self.0
                }

                pub fn moved(self) -> u8 {
                    $factor * self.0
                }
            }
        };
    }
    scaled!(2 + 3);

    assert_eq!(Arc::new(Number(10)).lent().join().unwrap(), 50);
    assert_eq!(Number(10).moved().join().unwrap(), 50);
}

#[test]
fn cfg_and_lint_attributes_keep_their_effect() {
    /// Documented above.
    #[async_task]
    /// And below.
    #[inline]
    fn sum(
        #[cfg(test)] present: &str,
        #[cfg(not(test))] absent: &Missing,
        #[expect(unused_variables)] ignored: u8,
    ) -> usize {
        #![expect(non_snake_case)]
        let Length = present.len();
        Length + 1
    }

    #[async_task]
    #[cfg(not(test))]
    fn sum(missing: &mut Missing) {}

    assert_eq!(sum("ab", 0).join().unwrap(), 3);
}

#[test]
fn the_users_names_do_not_meet_the_expansions() {
    #[async_task]
    fn sum(value: u8, result: u8, argument: u8, sum: u8) -> u8 {
        struct Option;
        struct Box;
        let (Option, Box) = (Option, Box);
        value + result + argument + sum
    }

    assert_eq!(sum(1, 2, 3, 4).join().unwrap(), 10);
}

mod reexported {
    pub use offhand as tasks;
}

#[test]
fn the_crate_path_may_be_a_reexport_bare_or_quoted() {
    struct Service;

    #[async_task("first", crate = reexported::tasks)]
    impl Service {
        pub fn covered(self) -> String {
            pool()
        }

        #[async_task("second", crate = "crate::surroundings::reexported::tasks")]
        pub fn own(self) -> String {
            pool()
        }
    }

    assert_eq!(Service.covered().join().unwrap(), "first");
    assert_eq!(Service.own().join().unwrap(), "second");
}
