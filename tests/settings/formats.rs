//! Files as people save them.

use crate::case::{assert_says, file, properties};

const SAMPLES: [(&str, &str); 3] = [
    (
        "app.toml",
        "# Größe\ngreeting = \"grüß 😀\"\n\n[offhand.executors.mail]\ncore-size = 5\nkeep-alive = \"30s\"\nrejection-policy = \"caller-runs\"\n",
    ),
    (
        "app.yml",
        "# Größe\ngreeting: grüß 😀\noffhand:\n  executors:\n    mail:\n      core-size: 5\n      keep-alive: 30s\n      rejection-policy: caller-runs\n",
    ),
    (
        "app.properties",
        "offhand.executors.mail.core-size=5\n# Größe\ngreeting=grüß 😀\noffhand.executors.mail.keep-alive=30s\noffhand.executors.mail.rejection-policy=caller-runs\n",
    ),
];
const MEANING: [&str; 3] = ["mail core-size=5", "mail keep-alive=30s", "mail rejection-policy=caller-runs"];

#[test]
fn ordinary_variants_mean_the_same() {
    let variants: [fn(&str) -> String; 9] = [
        |text| text.to_owned(),
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| text.replace('\n', " \t\n"),
        |text| text.trim_end().to_owned(),
        |text| text.to_uppercase(),
        |text| text.replace('5', "\"5\""),
        |text| text.replace("core-size", "coreSize"),
        |text| text.replace('-', "_"),
    ];
    for (name, text) in SAMPLES {
        for variant in variants {
            file(name, variant(text)).gives(&MEANING);
        }
        file(&name.to_uppercase(), text).gives(&MEANING);
        assert_eq!(file(name, text).read().unwrap().get::<String>("greeting").unwrap(), "grüß 😀");
    }
}

#[test]
fn dotted_keys_mix_with_nested_ones() {
    file("app.yaml", "offhand.executors:\n  mail.core-size: 5\noffhand.executors.mail.max-size: 7\n")
        .gives(&["mail core-size=5", "mail max-size=7"]);
    file("app.toml", "\"offhand.executors.mail.core-size\" = 0x5\noffhand.executors.mail = { max-size = 1_0 }\n")
        .gives(&["mail core-size=5", "mail max-size=10"]);
}

#[test]
fn empty_files_and_sections_set_nothing() {
    for (name, _) in SAMPLES {
        for text in ["", "\u{feff}", "\n# nothing\n"] {
            file(name, text).gives(&["mail core-size=2"]);
        }
    }
    file("app.yml", "---\noffhand:\n---\noffhand:\n  executors:\n    mail:\nspring.task.execution.pool:\n---\n")
        .gives(&["mail core-size=2"]);
    file("app.toml", "[offhand.executors.mail]\n[spring.task.execution]\n").gives(&["mail core-size=2"]);
}

#[test]
fn yaml_merges_anchors_below_a_mappings_own_keys() {
    let text = "a: &a {core-size: 3, max-size: 4}\nb: &b {max-size: 9, prestart: yes}\n\
                offhand.executors.mail:\n  core-size: 1\n  <<: [*a, *b]\n";
    file("app.yml", text).gives(&["mail core-size=1", "mail max-size=4", "mail prestart=true"]);
}

#[test]
fn properties_follow_javas_rules() {
    let text = "\t! C:\\users\\ann \\\n\ta b=c\nb==d\nlone\n=skipped\npattern=\\d+\\.\\\\\nsmile=\\uD83D\\uDE00\\u00e9\n\
                long=one, \\\r\n    two\nkey\\ x:\\ y\\  \nhash=1 # 2\ntwice=1\ntwice=2\nlast=z\\";
    let settings = properties(text).read().unwrap();
    let expected = [
        ("a", "b=c"),
        ("b", "=d"),
        ("lone", ""),
        ("pattern", "d+.\\"),
        ("smile", "😀é"),
        ("long", "one, two"),
        ("key x", " y "),
        ("hash", "1 # 2"),
        ("twice", "2"),
        ("last", "z"),
    ];
    for (key, value) in expected {
        assert_eq!(settings.get::<String>(key).unwrap(), value, "{key}");
    }
}

#[test]
fn a_key_behind_a_foreign_comment_mark_is_not_ours() {
    properties("//offhand.executors.mail.core-size=5\n;spring.task.execution.pool.core-size=x\n")
        .gives(&["mail core-size=2"]);
}

#[test]
fn lines_are_counted_past_blanks_and_continuations() {
    let settings = properties("\r\n\r\n# note\r\na=1,\\\r\n  2\r\n\r\nb=\\\r\n  x\r\n").read().unwrap();
    assert_says(&settings.get::<u8>("b").unwrap_err().to_string(), &["app.properties:7:"]);
}

#[test]
fn a_malformed_file_is_refused_by_line_without_quoting_it() {
    let cases: [(&str, &[u8], &str); 9] = [
        ("app.toml", b"a =\xc2\xa01\n", "the line has a no-break space"),
        ("app.toml", b"a = 1\npassword = hunter2\n", "app.toml:2: not valid TOML"),
        ("app.yml", b"a: 1\nb: hunter2: x\n", "app.yml:2: not valid YAML"),
        ("app.yml", b"a: 1\nb: @hunter2@\n", "app.yml:2: not valid YAML: put quotes"),
        ("app.yml", b"a: 1\na: hunter2\n", "app.yml:2: repeats the key of line 1"),
        ("app.yml", b"password=hunter2\n", "app.yml:1: expected `key: value`"),
        ("app.properties", b"a=1\nb=hunter2\\uZZZZ\n", "app.properties:2: `\\u` needs"),
        ("app.properties", b"a\0=\0", "app.properties:1: this is not UTF-8"),
        ("app.ini", b"a=1\n", "must end in .toml, .yaml, .yml or .properties"),
    ];
    for (name, content, message) in cases {
        assert_says(&file(name, content).read().unwrap_err().to_string(), &[message]);
    }
}
