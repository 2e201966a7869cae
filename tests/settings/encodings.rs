//! Files and variables that are not all UTF-8.

use crate::case::{assert_says, file, properties};

#[test]
fn other_encodings_are_harmless_in_comments_and_in_values_that_nobody_reads() {
    // The last GBK character ends in the byte of a backslash.
    let (latin_1, gbk): (&[u8], &[u8]) = (b"Gr\xf6\xdfe", b"\xcf\xdf\xb3\xcc\xd5\x5c");
    for (name, separator) in [("app.properties", "="), ("app.yml", ": "), ("app.toml", " = ")] {
        for word in [latin_1, gbk] {
            let keys = format!("\noffhand.executors.mail.core-size{separator}5\ntitle{separator}'");
            file(name, [b"# ", word, keys.as_bytes(), word, b"'\n"].concat()).gives(&["mail core-size=5"]);
        }
    }
}

#[test]
fn a_damaged_value_is_an_error_when_it_is_read() {
    let settings = file("app.properties", b"a=1\nb=hunter2\xe9\nc=${b}\nd[0]=x\nd[1]=hunter2\xe9\n").read().unwrap();
    assert_eq!(settings.get::<u8>("a").unwrap(), 1);
    for (key, line) in [("b", "app.properties:2:"), ("c", "app.properties:3:"), ("d", "app.properties:4:")] {
        assert_says(&settings.get::<String>(key).unwrap_err().to_string(), &[line, "not UTF-8"]);
    }
    file("app.properties", b"offhand.executors.mail.thread-name-prefix=hunter2\xe9")
        .fails_with(&["app.properties:1:", "not UTF-8"]);
}

#[test]
fn a_damaged_key_is_an_error_if_it_is_ours_and_a_warning_otherwise() {
    file("app.properties", b"a=1\noffhand.executors.b\xfcro.core-size=3")
        .fails_with(&["app.properties:2:", "not UTF-8"]);
    file("app.properties", b"a=1\ngr\xf6\xdfe=3").warns(&["app.properties:2:", "not UTF-8"]);
}

#[test]
fn a_replacement_character_in_valid_text_is_kept() {
    assert_eq!(properties("a=\u{fffd}").read().unwrap().get::<char>("a").unwrap(), '\u{fffd}');
}

#[cfg(unix)]
#[test]
fn a_damaged_variable_is_an_error_when_it_is_read() {
    use std::os::unix::ffi::OsStrExt;

    let value = std::ffi::OsStr::from_bytes(b"hunter2\xe9");
    properties("").variable("UNREAD", value).gives(&["mail core-size=2"]);
    properties("")
        .variable("OFFHAND_EXECUTORS_MAIL_THREAD_NAME_PREFIX", value)
        .fails_with(&["variable OFFHAND_EXECUTORS_MAIL_THREAD_NAME_PREFIX", "not UTF-8"]);
}
