//! Apps as their makers publish them, and a very large one. Each changes the whole cluster, so they get their own.

use lockage_sandbox::testing::{Options, Sandbox, shared_data};

use crate::case::{Case, items};
use crate::objects::*;

#[test]
fn published_apps_install_in_one_run_and_are_then_unchanged() {
    let Some(apps) = shared_data("apps") else { return };
    let sandbox = Sandbox::start(Options::default());
    let published = [
        ("argocd", "argo-cd.yaml", "--create-namespace"),
        ("ingress-nginx", "ingress-nginx.yaml", ""),
        ("monitoring", "kube-prometheus", "--no-wait"),
    ];
    for (name, path, run_flags) in published {
        let case = Case::homeless(&sandbox, name);
        let flags = format!("-a {name} -n {name} -f {} -- {run_flags}", apps.join(path).display());
        assert_eq!(case.apply(&flags).exits(0).json()["result"], "Succeeded");
        std::thread::sleep(std::time::Duration::from_millis(1100));
        case.is_settled(&flags);
    }
}

#[test]
fn ten_thousand_objects_apply_report_and_prune() {
    let sandbox = Sandbox::start(Options { controllers: false, ..Options::default() });
    let case = Case::on(&sandbox, "large");
    let mut objects = maps(10_000);
    case.source(&objects);
    case.run("apply --yes --no-preflight").exits(0);
    assert_eq!(items(&case.run("status -o json").exits(0).json()["resources"]).len(), 10_000);

    objects[7] = objects[7].clone().with("/data/key", "changed");
    case.source(&objects);
    let before = case.requests().len();
    case.run("apply --yes -o json").exits(0).reports("Succeeded", &["update ConfigMap/map07"]);
    assert!(case.requests().len() - before < 40, "one change cost {} requests", case.requests().len() - before);

    case.source(&objects[..5000]);
    case.run("apply --yes --no-preflight").exits(0);
    assert_eq!(case.kubectl("get cm -l lockage.dev/app=large -o name --chunk-size 0").lines().count(), 5000);
}
