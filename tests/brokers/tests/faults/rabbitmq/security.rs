//! Passwords and certificates.

use crate::rig::rabbitmq::*;
use crate::rig::*;

const PASSWORD: &str = "throw-away";

fn tls_url(host: &str, query: &str) -> String {
    format!("amqps://offhand:{PASSWORD}@{host}:{}?{query}", RabbitMq::shared().tls_port())
}

fn trust() -> String {
    format!("cacertfile={}", RabbitMq::shared().file("ca.pem"))
}

#[track_caller]
fn assert_refused(url: &str, cause: &str) {
    let log = Rig::on_rabbitmq().launch("both").set("broker", url).logging_everything().refusal();
    assert!(log.contains(cause), "`{cause}` is not in {log}");
    assert!(!log.contains(PASSWORD), "{log}");
}

#[test]
#[ignore = "needs RabbitMQ"]
fn amqps_works_and_logs_neither_password_nor_argument() {
    let rig = Rig::on(tls_url("localhost", &trust()));
    let mut process = rig.launch("both").logging_everything().start();
    process.call(0..3, Plan::Carry("s3cret".into()));
    rig.ledger.assert_answered(0..3);
    rig.audit(&mut process);
    let log = process.log();
    assert!(log.contains("TRACE") && !log.contains(PASSWORD) && !log.contains("s3cret"));
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_client_certificate_can_stand_in_for_the_password() {
    let broker = RabbitMq::shared();
    let (port, cert, key) = (broker.tls_port(), broker.file("client.pem"), broker.file("client.key"));
    let query = format!("auth_mechanism=external&certfile={cert}&keyfile={key}&{}", trust());
    let rig = Rig::on(format!("amqps://localhost:{port}?{query}"));
    let mut process = rig.launch("both").start();
    process.call(0..1, Plan::Return);
    rig.ledger.assert_answered(0..1);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_wrong_password_stops_start_up() {
    let url = RabbitMq::shared().url().replace(PASSWORD, &format!("{PASSWORD}-not"));
    assert_refused(&url, "ACCESS_REFUSED");
}

#[test]
#[ignore = "needs RabbitMQ"]
fn an_untrusted_certificate_stops_start_up() {
    assert_refused(&tls_url("localhost", "heartbeat=15"), "UnknownIssuer");
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_certificate_for_another_host_stops_start_up() {
    assert_refused(&tls_url("127.0.0.1", &trust()), "not valid for name");
}

#[test]
#[ignore = "needs RabbitMQ"]
fn amqps_never_falls_back_to_plain_text() {
    assert_refused(&RabbitMq::shared().url().replace("amqp:", "amqps:"), "TLS failed");
}

fn without_system_roots(rig: &Rig) -> Launch<'_> {
    rig.launch("both").env("SSL_CERT_FILE", "/dev/null").env("SSL_CERT_DIR", "")
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_private_authority_is_enough_without_system_roots() {
    let rig = Rig::on(tls_url("localhost", &trust()));
    let mut process = without_system_roots(&rig).start();
    process.call(0..1, Plan::Return);
    rig.ledger.assert_answered(0..1);
}

#[test]
#[ignore = "needs RabbitMQ"]
fn having_nothing_to_trust_stops_start_up() {
    let refusal = without_system_roots(&Rig::on(tls_url("localhost", "heartbeat=15"))).refusal();
    assert!(refusal.contains("no root certificates") && refusal.contains("cacertfile="), "{refusal}");
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_key_that_does_not_fit_its_certificate_stops_start_up() {
    let with_key = |key| {
        let (cert, key) = (RabbitMq::shared().file("client.pem"), RabbitMq::shared().file(key));
        tls_url("localhost", &format!("certfile={cert}&keyfile={key}&{}", trust()))
    };
    assert_refused(&with_key("server.key"), "`keyfile` that cannot be used with its `certfile`");
    assert_refused(&with_key("client.pem"), "`keyfile` without a private key");
}
