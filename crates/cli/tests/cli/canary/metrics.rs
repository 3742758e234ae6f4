//! Metric tests, against a real Prometheus that scrapes a server of the test's own.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use lockage_sandbox::testing::tool;

use super::*;
use crate::app_tests::test;
use crate::controller::{Running, Web, get};

const ERROR_RATE: &str = r#"sum(rate(requests_total{pod=~"{{ canary.name }}-.*", code="500"}[2s])) / sum(rate(requests_total{pod=~"{{ canary.name }}-.*"}[2s]))"#;

/// At each scrape, a Pod of `web-canary` has had 100 more requests, of which some have failed.
pub struct Monitor {
    address: String,
    percent: Arc<AtomicU64>,
    _prometheus: Running,
}

impl Monitor {
    pub fn start(case: &Case) -> Self {
        let (percent, counts) = (Arc::new(AtomicU64::new(0)), [0, 0].map(AtomicU64::new));
        let failing = percent.clone();
        let pod = Web::start(move |_| {
            let failed = failing.load(Ordering::Relaxed);
            let line = |(count, (code, more)): (&AtomicU64, (u16, u64))| {
                let total = count.fetch_add(more, Ordering::Relaxed);
                format!("requests_total{{pod=\"web-canary-a\",code=\"{code}\"}} {total}\n")
            };
            (200, counts.iter().zip([(200, 100 - failed), (500, failed)]).map(line).collect())
        });
        let job = json!({"job_name": "shop", "static_configs": [{"targets": [pod.url.trim_start_matches("http://")]}]});
        case.write(
            "prometheus.yml",
            json!({"global": {"scrape_interval": "250ms"}, "scrape_configs": [job]}).to_string(),
        );
        let address = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port").to_string();
        let flags = format!("--web.listen-address={address}");
        let monitor =
            Self { _prometheus: Running::start(case, &mut case.program(tool("prometheus"), &flags)), address, percent };
        monitor.fail(0);
        monitor
    }

    /// Returns once Prometheus says so.
    pub fn fail(&self, percent: u64) {
        self.percent.store(percent, Ordering::Relaxed);
        let query = format!("round(100 * {}) == {percent}", ERROR_RATE.replace("{{ canary.name }}", "web-canary"));
        let escaped: String = query.bytes().map(|byte| format!("%{byte:02x}")).collect();
        until("it is scraped", || get(&self.address, &format!("/api/v1/query?query={escaped}")).contains("\"value\""));
    }

    pub fn metric(&self, query: &str) -> Value {
        json!({"prometheus": {"url": format!("http://{}/", self.address), "query": query}, "max": 0.01})
    }

    pub fn error_rate(&self) -> Value {
        test("error-rate", json!({"metric": self.metric(ERROR_RATE).with("/interval", "300ms").with("/count", 3)}))
    }
}

#[test]
fn a_good_version_is_promoted_and_a_bad_one_is_stopped() {
    let case = Case::new("canary-metric");
    let (monitor, tests) = (Monitor::start(&case), json!([{"name": "error-rate"}]));
    let spec = canary(json!([{"weight": 20, "for": "1s", "tests": tests}, {"weight": 50, "tests": tests}]));
    case.install_shop(&spec, &[monitor.error_rate()]);

    monitor.fail(25);
    case.app(spec.clone(), &[shop(2, "second-value"), vec![monitor.error_rate()]].concat());
    let report = case.apply("").exits(1).says("is above the max of 0.01").json();
    assert_eq!(each(&report["tests"], "/phase"), json!(["Failed", "Pending"]));
    assert_eq!(each(&report["tests"][0]["measurements"], "/passed"), json!([false]));
    case.is_untouched();
    case.run("status").says("Canary: step 1 of 2, weight 0%").says("measured: 0.25");

    monitor.fail(0);
    case.app(spec, &[shop(3, "second-value"), vec![monitor.error_rate()]].concat());
    let report = case.apply("").exits(0).json();
    assert_eq!(each(&report["tests"], "/at"), json!(["canary step 1", "canary step 2"]));
    assert_eq!(each(&report["tests"][1]["measurements"], "/value"), json!([0.0, 0.0, 0.0]));
    assert_eq!((&*case.image_of("web"), case.canary_objects().len()), ("example.com/app:3", 0));
    case.is_settled("");
}

#[test]
fn nothing_but_one_number_within_its_limits_passes() {
    let case = Case::new("metric-values");
    let monitor = Monitor::start(&case);
    let run = |metric: Value| {
        case.app(json!({"tests": [{"name": "m", "spec": {"metric": metric}}]}), &[map("a")]);
        case.run("test run")
    };
    run(monitor.metric("0.01")).exits(0).says("measured: 0.01");
    run(monitor.metric("vector(0)").with("/min", 0.001)).exits(1).says("0 is below the min");
    for (query, why) in [
        ("absent_total", "no data"),
        ("0 / 0", "gives NaN"),
        ("-1 / 0", "gives -inf"),
        ("requests_total * 0", "gives 2 series"),
        ("up[1m]", "not a number"),
        ("sum(", "parse error"),
        (ERROR_RATE, "only a canary's step"),
    ] {
        run(monitor.metric(query)).exits(1).says(why);
    }
    let at = |url: &str| monitor.metric("0").with("/prometheus/url", url);
    run(at("http://127.0.0.1:1")).exits(1).says("measured: -");
    let refused = run(at(&Web::start(|_| (500, "private words".into())).url)).exits(1).says("answered 500");
    assert!(!refused.out.contains("private words"));
    run(monitor.metric("0").with("/prometheus/secretRef/name", "absent")).exits(1).says("there is no Secret");
}

#[test]
fn credentials_come_from_a_secret() {
    let case = Case::new("metric-login");
    let address = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port");
    case.write("prometheus.yml", "{}");
    case.write("web.yml", json!({"basic_auth_users": {"reader": HASH}}).to_string());
    let flags = format!("--web.listen-address={address} --web.config.file=web.yml");
    let prometheus = Running::start(&case, &mut case.program(tool("prometheus"), &flags));
    until("it is ready", || prometheus.log().contains("ready to receive"));
    for (name, password, code) in [("wrong", "another-password", 1), ("right", "a-long-password\n", 0)] {
        case.create(&[secret(name, json!({"username": "reader", "password": password}))]);
        let server = json!({"url": format!("http://{address}"), "query": "1", "secretRef": {"name": name}});
        case.app(json!({"tests": [{"name": "m", "spec": {"metric": {"prometheus": server, "min": 1}}}]}), &[map("a")]);
        case.run("test run").exits(code).says(if code == 0 { "passed" } else { "answered 401" });
    }
}

/// Of `a-long-password`, by bcrypt.
const HASH: &str = "$2b$04$abcdefghijklmnopqrstuuyKDKPp2.H8zTPqZhSEY0yCHyWk.LwHC";
