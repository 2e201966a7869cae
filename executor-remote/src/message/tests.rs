use std::collections::{BTreeMap, HashMap};

use offhand_core::hooks::macros::Key;
use serde::Serialize;
use serde_json::Value;

use super::json::MAX_BODY;
use super::*;

fn write(name: &str, value: &impl Serialize) -> Result<String, String> {
    let mut writer = ArgumentWriter::new();
    writer.put(name, value);
    writer.finish()
}

#[test]
fn version_1_arguments_are_read_and_written() {
    let body = r#"{"to":"ann@example.com","copies":2}"#;
    let arguments = ArgumentReader::new(body.as_bytes()).unwrap();
    assert_eq!(arguments.take::<String>("to").unwrap(), "ann@example.com");
    assert_eq!(arguments.take::<u8>("copies").unwrap(), 2);
    assert_eq!(arguments.take::<Option<u8>>("added_later").unwrap(), None);

    let mut writer = ArgumentWriter::new();
    writer.put("to", "ann@example.com");
    writer.put("copies", &2);
    assert_eq!(writer.finish().unwrap(), body);
}

#[test]
fn a_body_may_fill_the_limit_exactly() {
    let most = MAX_BODY - r#"{"a":""}"#.len();
    assert!(ArgumentReader::new(write("a", &"x".repeat(most)).unwrap().as_bytes()).is_ok());
    assert!(write("a", &"x".repeat(most + 1)).unwrap_err().contains("`a` takes the message past"));
}

#[test]
fn errors_name_the_parameter_and_never_its_value() {
    let arguments = ArgumentReader::new(br#"{"pin":"s3cret"}"#).unwrap();
    assert_eq!(arguments.take::<u8>("pin").unwrap_err().0, "its argument `pin` is not a `u8`");
    assert_eq!(arguments.take::<u8>("n").unwrap_err().0, "its argument `n` is missing");
    assert!(write("grid", &HashMap::from([((1, 2), 3)])).unwrap_err().contains("`grid` cannot be written"));
}

#[test]
fn deep_nesting_is_malformed_and_no_overflow() {
    let body = format!(r#"{{"a":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    assert!(ArgumentReader::new(body.as_bytes()).and_then(|a| a.take::<Value>("a")).is_err());
}

#[test]
fn a_value_that_would_arrive_changed_is_refused_at_any_depth() {
    let refused = |written: Result<String, String>, words| assert!(written.unwrap_err().contains(words));
    refused(write("x", &Some(f64::NAN)), "`x` holds a NaN");
    refused(write("x", &f32::NEG_INFINITY), "`x` holds a NaN or an infinity");
    refused(write("x", &[BTreeMap::from([("a", (1, Ok::<_, ()>(f64::INFINITY)))])]), "`x` holds a NaN");
    refused(write("x", &Some(None::<u8>)), "`x` holds `Some(None)`");
    refused(write("x", &vec![Some(())]), "`Some(())`");
    refused(write("x", &Some(Value::Null)), "`Some` of a null");
    refused(write("x", &Some(std::num::Wrapping(None::<u8>))), "`Some(None)`");
}

#[test]
fn a_result_that_would_arrive_changed_is_refused() {
    let refused =
        |written: Option<Result<Vec<u8>, &str>>, words| assert!(written.unwrap().unwrap_err().contains(words));
    refused((CodecProbe::<Option<f64>>::NEW.codec().write)(&Some(f64::NAN)), "holds a NaN");

    let whole = CodecProbe::<Result<Option<Option<u8>>, Option<f32>>>::NEW.codec();
    refused((whole.write)(&Ok(Some(None))), "`Some(None)`");
    refused((whole.write)(&Err(Some(f32::INFINITY))), "an infinity");
    assert_eq!((whole.read)(&(whole.write)(&Ok(None)).unwrap().unwrap()), Some(Ok(None)));

    let value_alone = CodecProbe::<std::io::Result<Option<f64>>>::NEW.codec();
    refused((value_alone.write)(&Ok(Some(f64::NAN))), "holds a NaN");
}

#[test]
fn nulls_that_read_back_are_sent() {
    let value = (None::<Option<u8>>, Some(Some(1)), Some([None::<u8>]), Some(Ok::<_, ()>(())), (), Some("null"), -0.0);
    assert_eq!(write("x", &value).unwrap(), r#"{"x":[null,1,[null],{"Ok":null},null,"null",-0.0]}"#);
}

#[test]
fn an_error_that_is_no_serde_type_leaves_the_format_of_a_value_as_it_is() {
    let codec = CodecProbe::<std::io::Result<u16>>::NEW.codec();
    assert_eq!((codec.write)(&Ok(250)), Some(Ok(br#"{"Ok":250}"#.into())));
    assert_eq!((codec.write)(&Err(std::io::ErrorKind::Other.into())), None);
    assert_eq!((codec.read)(br#"{"Ok":250}"#).unwrap().unwrap(), 250);
}

/// Stored calls hold these hashes, so they must never change.
#[test]
fn only_a_key_that_a_database_cannot_hold_is_hashed() {
    let stored = |text: &str| stored_key(&Key::of(text));
    assert_eq!(stored(&"k".repeat(256)), "k".repeat(256));
    assert_eq!(stored(&"k".repeat(257)), "0014063d-d9c6-5632-99f8-db71cd2fda5d");
    assert_eq!(stored("a\0b"), "a7650b9f-f19f-5300-8a13-91160ea8de2c");
}
