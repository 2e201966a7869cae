//! The program's own keys, and placeholders.

use std::time::Duration;

use crate::case::{assert_says, file, properties, start};

#[test]
fn values_have_types_and_relaxed_keys() {
    let text = "app:\n  core-pool-size: '5'\n  ratio: 0.5\n  on: YES\n  wait: PT0.5S\n  mask: 0x1F\n  zip: 007\n  ports: [80, 443]\n";
    let settings = file("app.yml", text).read().unwrap();
    for key in ["app.corepoolsize", "app.corePoolSize", "APP.CORE_POOL_SIZE"] {
        assert_eq!(settings.get::<usize>(key).unwrap(), 5);
    }
    assert_eq!(settings.get::<f64>("app.ratio").unwrap(), 0.5);
    assert!(settings.get::<bool>("app.on").unwrap());
    assert_eq!(settings.get::<Duration>("app.wait").unwrap(), Duration::from_millis(500));
    assert_eq!(settings.get::<u8>("app.mask").unwrap(), 31);
    assert_eq!(settings.get::<String>("app.zip").unwrap(), "007");
    assert_eq!(settings.get::<Vec<u16>>("app.ports").unwrap(), [80, 443]);
    assert_eq!(settings.get::<u16>("app.ports[1]").unwrap(), 443);
    assert_eq!(settings.get_or("app.absent", 3).unwrap(), 3);
    assert_eq!(settings.get_optional::<u8>("app.absent").unwrap(), None);
}

#[test]
fn durations_have_boots_grammar() {
    let read = |text: &str| properties(&format!("d={text}")).read().unwrap().get::<Duration>("d").ok();
    let millis = [
        ("500ms", 500),
        ("+2S", 2000),
        ("3m", 180_000),
        ("1h", 3_600_000),
        ("1d", 86_400_000),
        ("2000us", 2),
        ("3000000ns", 3),
        ("PT1M30S", 90_000),
        ("p1dt1h", 90_000_000),
        ("PT0,25S", 250),
        ("0s", 0),
    ];
    for (text, millis) in millis {
        assert_eq!(read(text), Some(Duration::from_millis(millis)), "{text}");
    }
    let refused = [
        "60",
        "0",
        "",
        "s",
        "-1s",
        "1.5s",
        "1m30s",
        "10sec",
        "P",
        "PT",
        "P1M",
        "P1W",
        "PT1S1M",
        "PT0.0000000001S",
        "18446744073709551615d",
    ];
    for text in refused {
        assert_eq!(read(text), None, "{text}");
    }
}

#[test]
fn errors_name_the_key_and_never_the_value() {
    let settings = properties("db.password=hunter2\ndb.token=a${hunter2}\ndb.url=${db.token}\n").read().unwrap();
    let error = |key| format!("{:?}", settings.get_or::<usize>(key, 1).unwrap_err());
    assert_says(&error("db.password"), &["app.properties:1: `db.password`: expected a whole number"]);
    assert_says(&error("db.token"), &["app.properties:2:", "nothing sets a placeholder"]);
    assert_says(&error("db.url"), &["a placeholder in `db.token`"]);
    let absent = settings.get::<String>("db.pasword").unwrap_err().to_string();
    assert_says(&absent, &["`db.pasword` is not set", "DB_PASWORD", "the file has `db.password`"]);
    assert_says(&format!("{settings:#?}"), &["app.properties"]);
}

#[test]
fn placeholders_nest_and_fall_back() {
    let text = "n=4\nwhich=n\na=${n}-${none:x:y}-${none:}\nb=${none:${${which}}}\nc=\\\\${n} ${open\nd=${n:${unset}}\n";
    let settings = properties(text).read().unwrap();
    for (key, value) in [("a", "4-x:y-"), ("b", "4"), ("c", "${n} ${open"), ("d", "4")] {
        assert_eq!(settings.get::<String>(key).unwrap(), value);
    }
}

#[test]
fn variables_override_own_keys_and_fill_placeholders() {
    properties("threadpool.core-pool-size=5\nuser.name=ann\noffhand.executors.mail.core-size=${MAIL_THREADS:3}\n")
        .variable("THREADPOOL_COREPOOLSIZE", "6")
        .variable("MAIL_THREADS", "4")
        .variable("USERNAME", "bob")
        .run(|| {
            let _guard = start();
            let settings = offhand::settings::current().unwrap();
            assert_eq!(settings.get::<usize>("threadpool.core-pool-size").unwrap(), 6);
            assert_eq!(settings.get::<String>("user.name").unwrap(), "ann");
            crate::case::assert_effective(&["mail core-size=4"]);
        });
}
