//! Files past a limit are refused, and large ones below it are read.

use crate::case::{Case, assert_says, file, properties};

fn assert_unreadable(case: Case, message: &str) {
    assert_says(&case.read().unwrap_err().to_string(), &[message]);
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn a_file_may_be_exactly_one_mebibyte() {
    let text = format!("a=1\n#{}", "x".repeat((1 << 20) - 5));
    assert_eq!(properties(&text).read().unwrap().get::<u8>("a").unwrap(), 1);
    assert_unreadable(properties(&(text + "é")), "larger than the limit of 1 MiB");
}

#[test]
fn twenty_thousand_keys_are_read() {
    for (name, separator) in [("app.toml", " = "), ("app.yml", ": "), ("app.properties", "=")] {
        let settings = file(name, lines(20_000, |n| format!("group.key{n}{separator}{n}"))).read().unwrap();
        assert_eq!(settings.get::<usize>("group.key19999").unwrap(), 19_999);
    }
}

#[test]
fn deep_nesting_is_refused() {
    let brackets = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for depth in [70, 100_000] {
        assert_unreadable(file("app.yml", format!("a: {}", brackets(depth))), "nested deeper than the limit");
        assert_unreadable(file("app.yml", format!("a:\n{}x", "- ".repeat(depth))), "nested deeper than the limit");
        assert_unreadable(file("app.toml", format!("a = {}", brackets(depth))), "nested deeper than the limit");
        assert_unreadable(file("app.toml", format!("{}a = 1", "a.".repeat(depth))), "nested deeper than the limit");
    }
    let chain = "k0: &k0 x\n".to_owned() + &lines(100, |n| format!("k{0}: &k{0} [*k{n}]", n + 1));
    assert_unreadable(file("app.yml", chain), "nested deeper than the limit");
}

#[test]
fn an_alias_bomb_is_refused() {
    let bomb =
        "k0: &k0 x\n".to_owned() + &lines(30, |n| format!("k{0}: &k{0} [{1}]", n + 1, format!("*k{n}, ").repeat(9)));
    assert_unreadable(file("app.yml", bomb), "aliases expand past the limit");
    assert_unreadable(file("app.yml", "a: &a [*a]"), "inside its own anchor");
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(500_000), "*a, ".repeat(1000));
    assert_unreadable(file("app.yml", wide), "aliases expand past the limit");
}

#[test]
fn a_long_key_above_many_values_is_refused() {
    assert_unreadable(
        file("app.toml", format!("{} = [{}]", "k".repeat(500_000), "1,".repeat(1000))),
        "limit of 16 MiB",
    );
}

#[test]
fn documents_and_profiles_have_limits() {
    assert_unreadable(file("app.yml", "---\na: 1\n".repeat(1001)), "more documents than the limit of 1000");
    let profiles = lines(101, |n| format!("spring.profiles.active[{n}]=p{n}"));
    assert_unreadable(properties(&profiles), "limit of 100");
}

#[test]
fn scrambled_files_are_read_or_refused_and_never_panic() {
    const PIECES: [&str; 24] = [
        "a",
        "é",
        "1",
        ".",
        "=",
        ": ",
        " ",
        "\n",
        "\n  ",
        "\r",
        "\\",
        "\\u",
        "[",
        "]",
        "{",
        "}",
        "${",
        "\"",
        "&a ",
        "*a",
        "- ",
        "<<",
        "\n#---\n",
        "spring.profiles",
    ];
    let mut state = 1_u64;
    let mut piece = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        PIECES[(state >> 33) as usize % PIECES.len()]
    };
    for (name, start) in [("app.toml", "a = "), ("app.yml", "a: "), ("app.properties", "a=")] {
        let mut read = 0;
        for round in 0..600 {
            let text: String = std::iter::once(start).chain((0..=round % 12).map(|_| piece())).collect();
            read += usize::from(file(name, text).read().and_then(|settings| settings.get::<String>("a")).is_ok());
        }
        assert!(0 < read && read < 600, "{name}: {read}");
    }
}

#[test]
fn placeholders_cannot_expand_without_end() {
    let refusal = |text: String| properties(&text).read().unwrap().get::<String>("k0").unwrap_err().to_string();
    assert_says(&refusal("k0=${k1}\nk1=hunter2${k0}".into()), &["cycle: `k0` -> `k1` -> `k0`"]);
    assert_says(&refusal(lines(100, |n| format!("k{n}=${{k{}:}}", n + 1))), &["limit of 32 levels"]);
    assert_says(&refusal(lines(30, |n| format!("k{n}=${{k{0}:}}${{k{0}:}}", n + 1))), &["limit of 1000 placeholders"]);
    assert_says(&refusal(format!("k0={}\nk1={}", "${k1}".repeat(99), "x".repeat(99_999))), &["limit of 64 KiB"]);
    properties("offhand.executors.mail.core-size=${a}\na=${b}\nb=${a}\n").fails_with(&["app.properties:1:", "cycle"]);
}

#[test]
fn a_file_cannot_define_executors_without_end() {
    properties(&lines(1100, |n| format!("offhand.executors.e{n}.core-size=1"))).fails_with(&["limit of 1000"]);
}
