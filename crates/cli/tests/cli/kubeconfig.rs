//! Kubeconfigs work as with kubectl, and a cluster that cannot be used gives one clear line.

use std::io::{BufRead, BufReader, Write, copy};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use serde_json::{Value, json};

use crate::case::{Case, finish, until};
use crate::objects::*;

/// A kubeconfig for the case's sandbox, whose one context is called `name`.
fn config(case: &Case<'_>, name: &str) -> Value {
    let admin: Value =
        serde_json::from_str(&case.kubectl("config view --raw --flatten -o json")).expect("a kubeconfig");
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": name,
        "clusters": [{"name": name, "cluster": admin["clusters"][0]["cluster"]}],
        "users": [{"name": name, "user": admin["users"][0]["user"]}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": case.name}}],
    })
}

#[test]
fn files_are_merged_and_a_context_is_chosen() {
    let case = Case::new("merged");
    case.write("dead", config(&case, "dead").with("/clusters/0/cluster/server", "https://127.0.0.1:1").to_string());
    case.write("live", config(&case, "live").to_string());
    case.write("a.json", map("a").to_string());
    let run = |arguments: &str| {
        finish(case.command(&format!("{arguments} -a merged -f a.json")).env("KUBECONFIG", "absent:dead:live"))
    };
    let unreachable = run("plan").exits(1).says("127.0.0.1:1");
    assert_eq!(unreachable.err.lines().count(), 1, "{}", unreachable.err);
    run("plan --context other").exits(1).says("dead, live");
    run("apply --yes --context live").exits(0);
    assert!(case.exists("cm/a"), "the context's namespace is the home");
    let forbidden = run("plan --context live --as nobody").exits(1).says("forbidden");
    assert_eq!(forbidden.err.lines().count(), 1, "{}", forbidden.err);
}

#[test]
fn a_server_that_never_answers_is_given_up_on() {
    let case = Case::new("silent");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    case.write(
        "config",
        config(&case, "c")
            .with("/clusters/0/cluster/server", format!("https://{}", silent.local_addr().unwrap()))
            .to_string(),
    );
    case.run("list --kubeconfig config").exits(1).says("timed out");
}

#[test]
fn a_credential_plugin_runs_once() {
    let case = Case::new("plugin");
    case.create(&[
        object("v1", "ServiceAccount", "robot"),
        binding("robot", ("ClusterRole", "view"), "system:serviceaccount:plugin:robot"),
    ]);
    until("the role is aggregated", || case.kubectl("get clusterrole view -o yaml").contains("configmaps"));
    let status = json!({"token": case.kubectl("create token robot").trim()});
    let credential =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status});
    let plugin = case.write("plugin.sh", format!("#!/bin/sh\necho ran >> runs\necho '{credential}'\n"));
    std::fs::set_permissions(&plugin, PermissionsExt::from_mode(0o700)).unwrap();
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": [plugin], "interactiveMode": "Never"});
    case.write("config", config(&case, "c").with("/users/0/user", json!({"exec": exec})).to_string());
    case.run("list --kubeconfig config -o json").exits(0);
    assert_eq!(std::fs::read_to_string(case.dir().join("runs")).unwrap(), "ran\n");
}

#[test]
fn a_proxy_is_used() {
    let case = Case::new("proxied");
    let (proxy, tunnels) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    case.write(
        "config",
        config(&case, "c")
            .with("/clusters/0/cluster/proxy-url", format!("http://{}", proxy.local_addr().unwrap()))
            .to_string(),
    );
    let (server, counted) = (case.sandbox.server().replace("https://", ""), tunnels.clone());
    thread::spawn(move || {
        for mut client in proxy.incoming().flatten() {
            let head: Vec<String> =
                BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            assert!(head[0].starts_with(&format!("CONNECT {server}")));
            counted.fetch_add(1, Ordering::SeqCst);
            let upstream = TcpStream::connect(&server).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), upstream.try_clone().unwrap()), (upstream, client)]
            {
                thread::spawn(move || copy(&mut from, &mut to));
            }
        }
    });
    case.run("list --kubeconfig config").exits(0);
    assert!(tunnels.load(Ordering::SeqCst) > 0);
}

#[test]
fn a_fleet_is_one_table_in_which_a_dead_cluster_is_a_row() {
    let case = Case::new("fleet");
    case.source(&[map("a")]);
    case.apply("").exits(0);
    case.write("live", config(&case, "prod-live").to_string());
    case.write(
        "dead",
        config(&case, "prod-dead").with("/clusters/0/cluster/server", "https://127.0.0.1:1").to_string(),
    );
    let list =
        |flags: &str| finish(case.command(&format!("list -n fleet -o json {flags}")).env("KUBECONFIG", "live:dead"));
    let rows = list("--all-contexts").exits(0).json();
    let seen = [0, 1].map(|row| json!([rows[row]["context"], rows[row]["app"], rows[row]["health"]]));
    assert_eq!(seen, [json!(["prod-dead", "", "Unknown"]), json!(["prod-live", "fleet", "Healthy"])]);
    assert_eq!(list("--contexts *-live").exits(0).json().as_array().unwrap().len(), 1);
    list("--contexts staging-*").exits(2);
}
