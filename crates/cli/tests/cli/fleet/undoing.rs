//! Rolling a Fleet back, and deleting the targets that leave it.

use serde_json::json;

use super::STAGES;
use crate::app_tests::job_test;
use crate::case::Case;
use crate::objects::*;

#[test]
fn a_rollback_takes_back_the_last_revision_and_no_other() {
    let case = Case::new("fleet-back");
    case.fleet(&case.staged());
    for (version, through) in [("1", "prod"), ("2", "prod"), ("3", "staging")] {
        case.version(version, &[]);
        case.apply(&format!("--through {through}")).exits(0);
    }
    let rollback = |flags: &str| case.run(&format!("rollback --yes -o json {flags}"));
    rollback("").exits(0).ends("Succeeded", &["dev Succeeded", "staging Succeeded", "prod Unchanged"]);
    rollback("").exits(0).ends("Unchanged", &["dev Unchanged", "staging Unchanged", "prod Unchanged"]);
    assert_eq!(case.versions(STAGES), ["2", "2", "2"]);
    case.run("status --ready").exits(1).says("revision 3 was taken back");
    rollback("--to 3 --target prod").exits(1).says("has never reached it");
    rollback("--to 9").exits(1).says("no revision 9");
    rollback("--to 1 --target staging").exits(0);
    assert_eq!(case.versions(STAGES), ["2", "1", "2"]);
    rollback("--to 1").exits(0).ends("Succeeded", &["dev Succeeded", "staging Unchanged", "prod Succeeded"]);

    case.version("1", &[]);
    assert_eq!(case.apply("").exits(0).json()["revision"], 4);
    case.run("status --ready").exits(0);
    let patch = json!([{"patch": map("settings").with("/data/version", "hotfix").to_string()}]);
    case.fleet(&case.staged().with("/targets/2/patches", patch));
    case.apply("").exits(0);
    rollback("").exits(0).ends("Succeeded", &["dev Unchanged", "staging Unchanged", "prod Succeeded"]);
    assert_eq!(case.versions(STAGES), ["1", "1", "1"]);
}

#[test]
fn a_failure_rolls_back_what_earlier_runs_reached_but_not_a_revision_that_went_through() {
    let case = Case::new("fleet-auto");
    let spec = case.staged().with("/onFailure", "RollBack").with("/waves/1/tests", json!([{"name": "smoke"}]));
    case.fleet(&spec);
    case.version("1", &[job_test("smoke", None)]);
    case.apply("").exits(0);
    case.version("2", &[job_test("smoke", Some("fail"))]);
    case.apply("--through dev").exits(0);
    let failed = case.apply("").exits(1).ends("Failed", &["dev Unchanged", "staging Failed", "prod NotStarted"]);
    assert_eq!(failed.says("rolled back 2 targets").json()["targets"][0]["rollback"]["result"], "Succeeded");
    assert_eq!(case.versions(STAGES), ["1", "1", "1"]);

    case.version("3", &[job_test("smoke", None), deployment("web")]);
    case.apply("").exits(0);
    let broken =
        case.target("late", "dev").with("/patches", json!([{"patch": deployment("web").fated("pending").to_string()}]));
    let mut spec = spec;
    spec["targets"].as_array_mut().unwrap().push(broken);
    case.fleet(&spec);
    case.apply("-- --timeout 2s").exits(1).says("had gone through every wave");
    assert_eq!(case.versions(STAGES), ["3", "3", "3"]);
}

#[test]
fn new_targets_never_water_down_the_guard_and_a_namesake_is_refused() {
    let case = Case::new("fleet-swap");
    let list = |names: &[&str]| {
        let targets = Vec::from_iter(names.iter().map(|name| case.target(name, "dev")));
        case.fleet(&case.staged().with("/targets", targets).with("/waves", json!([])));
    };
    case.version("1", &[]);
    list(&["a", "b", "c"]);
    case.apply("").exits(0);
    list(&["a", "x", "y"]);
    for _ in 0..2 {
        case.apply("").exits(1).says("2 of 3 targets");
    }
    case.run("status --ready").exits(1).says("b is not shown");

    let file = std::fs::read_to_string(case.dir().join("lockage.yaml")).unwrap();
    case.write("other.yaml", file.replace(r#""namespace": "fleet-swap""#, r#""namespace": "default""#));
    case.run("apply --yes -c other.yaml").exits(2).says("is one of the Fleet fleet-swap/fleet-swap");
    case.run("delete --yes").exits(1).says("has left the list: b, c");
    assert_eq!(case.versions(["a", "b", "c"]), ["", "1", "1"]);
}

#[test]
fn a_target_that_leaves_the_list_is_deleted_under_guards() {
    let case = Case::new("fleet-leave");
    let list = |names: &[&str]| {
        let targets = Vec::from_iter(names.iter().map(|name| case.target(name, "dev")));
        case.fleet(&case.staged().with("/targets", targets).with("/waves", json!([])));
    };
    let all = ["a", "b", "c", "d"];
    case.version("1", &[]);
    list(&all);
    case.apply("").exits(0);

    list(&[]);
    case.apply("").exits(1).ends("Held", &[]);
    list(&["a"]);
    case.apply("").exits(1).ends("Held", &["a Unchanged", "b Held", "c Held", "d Held"]).says("3 of 4 targets");
    case.fleet(
        &case
            .staged()
            .with("/targets", all.map(|it| case.target(it, "dev").with("/name", format!("new-{it}"))).to_vec()),
    );
    case.apply("")
        .exits(0)
        .ends("Unchanged", &["new-a Unchanged", "new-b Unchanged", "new-c Unchanged", "new-d Unchanged"]);
    assert_eq!(case.versions(all), ["1", "1", "1", "1"]);

    list(&["a", "b", "c"]);
    case.run("plan").exits(0).says("delete  ConfigMap fleet-leave-d/settings");
    case.apply("--target a").exits(0);
    assert_eq!(case.versions(["d"]), ["1"]);
    case.apply("").exits(0).ends("Succeeded", &["a Unchanged", "b Unchanged", "c Unchanged", "new-d Succeeded"]);
    list(&["a"]);
    case.apply("--delete-target b").exits(1).ends("Held", &["a Unchanged", "b Succeeded", "c Held"]);
    case.apply("--forget-target c").exits(0);
    case.apply("").exits(0).ends("Unchanged", &["a Unchanged"]);
    assert_eq!(case.versions(all), ["1", "", "1", ""]);
}
