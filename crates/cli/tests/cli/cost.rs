//! What a run costs, in requests by the API server's own account.

use lockage_sandbox::testing::Request;
use serde_json::{Value, json};

use crate::case::{Case, items};
use crate::objects::*;

/// The requests that `action` made, less the renewals of the Lease, which come with time.
fn cost(case: &Case, action: impl FnOnce()) -> Vec<Request> {
    let before = case.requests().len();
    action();
    let renewal = |request: &Request| request.resource == "leases" && request.verb == "patch" && !request.dry_run;
    case.requests().into_iter().skip(before).filter(|request| !renewal(request)).collect()
}

/// Dry runs of members, writes of members, and all other requests.
fn tally(requests: &[Request]) -> (usize, usize, usize) {
    let members = || requests.iter().filter(|request| request.name.starts_with("part"));
    let (dry_runs, writes) = (members().filter(|it| it.dry_run).count(), members().filter(|it| it.is_write()).count());
    (dry_runs, writes, requests.len() - dry_runs - writes)
}

fn parts(count: usize) -> Vec<Value> {
    let part = |name: String| {
        let headless = service(&name).with("/spec/clusterIP", "None");
        let idle = deployment(&name).with("/spec/replicas", 0);
        [
            map(&name),
            secret(&name, json!({"key": "s3cr3t-value"})),
            object("v1", "ServiceAccount", &name),
            headless,
            idle,
        ]
    };
    (0..count).flat_map(|index| part(format!("part{index:02}"))).collect()
}

#[test]
fn requests_follow_the_change_and_not_the_size_of_the_app() {
    let case = Case::new("cost");
    let run = |command: &str| cost(&case, || drop(case.run(command).exits(0)));
    let is = |requests: Vec<Request>, dry_runs: usize, writes: usize, most_others: usize| {
        let counts = tally(&requests);
        assert!((counts.0, counts.1) == (dry_runs, writes) && counts.2 <= most_others, "{counts:?}: {requests:#?}");
    };
    let mut objects = parts(20);
    case.source(&objects);
    is(run("apply --yes --no-wait"), 100, 100, 30);

    // As another user, since the server logs a watch only once it has closed, which may be during the next command.
    let waiter = case.sandbox.user("cost-waiter", &["system:masters"]);
    case.run(&format!("apply --yes --kubeconfig {}", waiter.display())).exits(0);
    for command in ["plan", "apply --yes", "status"] {
        let requests = run(command);
        assert!(requests.iter().all(|request| !request.is_write()), "{command}: {requests:#?}");
        is(requests, 0, 0, 10);
    }

    objects[0] = objects[0].clone().with("/data/key", "changed");
    case.source(&objects);
    is(run("apply --yes --no-wait"), 1, 1, 25);

    case.source(&objects[..50]);
    let requests = run("apply --yes --no-wait");
    // A Deployment whose status moves between the plan and its delete is read, and deleted again.
    let again = requests.iter().filter(|request| request.code == 409).count();
    is(requests, 50, 50 + again, 26 + again);
}

#[test]
fn an_app_whose_inventory_is_in_chunks_asks_for_everything_once() {
    let case = Case::new("chunked");
    let maps = (0..260).map(|index| map(&format!("part{index}")));
    case.source(&Vec::from_iter(maps.chain([secret("only", json!({"key": "s3cr3t-value"}))])));
    case.run("apply --yes --no-wait --no-preflight").exits(0);
    case.patch("configmap/part259", json!({"data": {"key": "drifted"}}));

    let requests = cost(&case, || drop(case.run("plan -o json").exits(0)));
    let reads =
        |resource: &str, verb: &str| requests.iter().filter(|it| it.resource == resource && it.verb == verb).count();
    // The head and its chunk, and the key and the one Secret.
    assert_eq!([reads("configmaps", "get"), reads("secrets", "get")], [2, 2], "{requests:#?}");
    assert_eq!([reads("configmaps", "list"), reads("secrets", "list")], [1, 0], "{requests:#?}");
    case.apply("").exits(0).reports("Succeeded", &["update ConfigMap/part259"]);
}

#[test]
fn a_settled_crd_is_known_by_its_metadata_until_anything_writes_it() {
    let case = Case::new("settled");
    let definitions = [crd("settled", false), crd("settled-too", false)];
    case.source(&definitions);
    case.apply("").exits(0);
    let whole_reads = |requests: Vec<Request>| {
        let reads = requests.iter().filter(|request| request.resource == "customresourcedefinitions");
        // The first is the list of metadata.
        reads.filter(|request| !request.dry_run).count() - 1
    };
    let plan = || whole_reads(cost(&case, || drop(case.run("plan --exit-code").exits(0))));
    assert_eq!(plan(), 0);

    case.kubectl("annotate crd widgets.settled.example.com someone=else");
    assert_eq!(plan(), 1);

    let versions = definitions[1]["spec"]["versions"].clone().with("/1/served", false);
    case.patch("crd/widgets.settled-too.example.com", json!({"spec": {"versions": versions}}));
    case.apply("").exits(0).reports("Succeeded", &["update CustomResourceDefinition/widgets.settled-too.example.com"]);
    assert_eq!(plan(), 0);

    // A probe reads what the metadata does not hold.
    let stored = json!({"type": "FieldValue", "fieldValue": {"fieldPath": "status.storedVersions[0]", "value": "v0"}});
    let selector = of_kind("apiextensions.k8s.io", "CustomResourceDefinition");
    case.app(json!({"progressionProbes": [{"selector": selector, "assertions": [stored]}]}), &definitions);
    let report = case.apply("-- --timeout 1s").exits(1).json();
    assert_eq!(items(&report["waiting"]).len(), 2, "{report:#}");
}

#[test]
fn a_run_reads_the_record_once_and_checks_under_the_lease_that_it_still_holds() {
    let case = Case::new("cost-record");
    let reads = |command: &str| {
        let requests = cost(&case, || drop(case.run(command).exits(0)));
        let is_read =
            |it: &&Request| it.verb == "get" && it.resource == "configmaps" && it.name == "lockage.cost-record";
        requests.iter().filter(is_read).count()
    };
    for value in ["first", "second"] {
        case.source(&[map("part").with("/data/key", value)]);
        case.run("apply --yes").exits(0);
    }
    assert_eq!([reads("rollback --yes"), reads("delete --yes")], [2, 2]);
}
