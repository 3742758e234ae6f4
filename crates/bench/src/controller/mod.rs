//! Measures the controller on a fresh control plane, and prints the figures as Markdown.

pub mod fleet;
pub mod git;
mod rig;

use std::path::Path;
use std::time::{Duration, Instant};

use clap::Parser;
use futures::{StreamExt, TryStreamExt, stream};
use lockage_core::ObjectRef;
use lockage_engine::cluster::{Endpoint, PatchType};
use lockage_sandbox::testing::{Options as Parts, Sandbox};
use serde_json::{Value, json};
use tokio::time::sleep;

pub use self::rig::Controller;
use self::rig::{NAMESPACES, Rig, app_name, namespace};
use crate::error::Result;

#[derive(Parser)]
pub struct Options {
    /// How many Apps there are, of 20 objects each
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    apps: u32,
    /// How many unrelated Secrets to add
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    secrets: usize,
    /// How many changes of health, and how many deletions, to time
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    samples: u32,
    /// How long to watch it idle
    #[arg(long, value_name = "SECONDS", default_value_t = 15)]
    idle: u64,
}

/// Sixteen ConfigMaps, two Services, a ServiceAccount, and a Gauge whose status the benchmark sets.
fn app(index: usize) -> Value {
    let name = app_name(index);
    let object = |version, kind, part: &str| json!({"apiVersion": version, "kind": kind, "metadata": {"name": format!("{name}-{part}"), "labels": {"part": name}}});
    let mut objects = vec![object("bench.example.com/v1", "Gauge", "gauge"), object("v1", "ServiceAccount", "account")];
    for number in 0..2 {
        let mut service = object("v1", "Service", &format!("service{number}"));
        service["spec"] = json!({"clusterIP": "None", "selector": {"part": name}, "ports": [{"port": 80}]});
        objects.push(service);
    }
    for number in 0..16 {
        let mut map = object("v1", "ConfigMap", &format!("map{number}"));
        map["data"] = json!({"settings": format!("{index} {number} ").repeat(32)});
        objects.push(map);
    }
    let rule =
        json!({"group": "bench.example.com", "current": "true", "failed": "has(self.status) && self.status.down"});
    json!({
        "apiVersion": "lockage.dev/v1alpha1", "kind": "App", "metadata": {"name": name},
        "spec": {"sources": [{"inline": objects}], "healthRules": [rule]},
    })
}

fn member(index: usize, endpoint: &Endpoint, part: &str) -> ObjectRef {
    ObjectRef::new(&endpoint.kind.group, &endpoint.kind.kind, &namespace(index), &format!("{}-{part}", app_name(index)))
}

fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    let at = |share: usize| times[(times.len() * share).div_ceil(100) - 1].as_millis();
    format!("median {} ms, 99th percentile {} ms, longest {} ms, of {}", at(50), at(99), at(100), times.len())
}

pub fn benchmark(lockage: &Path, options: &Options) -> Result<()> {
    let sandbox = Sandbox::start(Parts { controllers: false, audit: true });
    tokio::runtime::Runtime::new()?.block_on(measure(lockage, options, &sandbox))
}

async fn measure(lockage: &Path, options: &Options, sandbox: &Sandbox) -> Result<()> {
    let (rig, apps) = (Rig::new(sandbox, lockage).await?, options.apps as usize);
    let row = |what: &str, figure: String| println!("| {what} | {figure} |");
    println!("| {apps} Apps of 20 objects, in {NAMESPACES} namespaces | |\n|---|---|");

    let (controller, started) = (rig.controller()?, Instant::now());
    rig.create(&Endpoint::own("App"), (0..apps).map(|index| (namespace(index), app(index)))).await?;
    rig.until(|seen| seen.values().filter(|status| status.ready).count() == apps).await?;
    row("All Ready after", format!("{:.1} s", started.elapsed().as_secs_f64()));
    rig.until_quiet().await?;
    let (resident, peak) = controller.memory()?;
    row("Resident memory", format!("{resident:.1} MiB, at most {peak:.1} MiB"));
    // One App has a Secret as a member, or the kind would not be watched at all.
    rig.deliver_a_secret().await?;

    controller.terminate()?;
    let (controller, writes, started) = (rig.controller()?, rig.writes(), Instant::now());
    rig.until_quiet().await?;
    row("Writes after a restart, besides the Lease", (rig.writes() - writes).to_string());
    row("Through every App again after", format!("{:.1} s", (started.elapsed() - rig::QUIET).as_secs_f64()));
    let (before, peak) = controller.memory()?;
    row("Resident memory after the restart", format!("{before:.1} MiB, at most {peak:.1} MiB"));
    let compared = |controller: &Controller| {
        controller.memory().map(|(after, _)| format!("{after:.1} MiB, {:+.1}%", (after / before - 1.0) * 100.0))
    };

    let secret = |index| {
        let data = json!({"token": format!("{index:08}").repeat(128)});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": format!("other{index}")}, "stringData": data})
    };
    let secrets = (0..options.secrets).map(|index| (namespace(index), secret(index)));
    rig.create(&Endpoint::built_in(("", "Secret")), secrets).await?;
    row(&format!("With {} unrelated Secrets", options.secrets), compared(&controller)?);
    controller.terminate()?;
    let controller = rig.controller()?;
    rig.until_quiet().await?;
    row("After another restart, with the Secrets there", compared(&controller)?);

    let (gauges, maps) = (Endpoint::built_in(("bench.example.com", "Gauge")), Endpoint::built_in(("", "ConfigMap")));
    let (mut noticed, mut restored) = (Vec::new(), Vec::new());
    for sample in 0..options.samples as usize {
        let (index, down) = (sample / 2 % apps, sample % 2 == 0);
        let patch = json!({"status": {"down": down}});
        let call =
            gauges.patch(&member(index, &gauges, "gauge"), PatchType::Merge, &patch, "bench").subresource("status");
        let started = Instant::now();
        rig.send(&call).await?;
        rig.until(|seen| seen.get(&app_name(index)).is_some_and(|status| status.ready != down)).await?;
        noticed.push(started.elapsed());
    }
    row("A change of health reaches the status", spread(noticed));
    for sample in 0..options.samples as usize {
        let (id, started) = (member(sample % apps, &maps, &format!("map{}", sample / apps % 16)), Instant::now());
        rig.send(&maps.delete(&id, json!({}), false)).await?;
        while rig.send(&maps.get(&id)).await.is_err() {
            rig::be_patient(started)?;
            sleep(Duration::from_millis(10)).await;
        }
        restored.push(started.elapsed());
    }
    row("A deleted member is back", spread(restored));

    rig.until_quiet().await?;
    let writes = rig.writes();
    sleep(Duration::from_secs(options.idle)).await;
    row(&format!("Writes in {} idle seconds, besides the Lease", options.idle), (rig.writes() - writes).to_string());

    let _standby = rig.controller()?;
    let gate = member(0, &gauges, "gauge");
    let opened = json!({"type": "CEL", "cel": {"expression": "has(self.status) && has(self.status.open)"}});
    let selector = json!({"type": "GroupKind", "groupKind": gauges.kind});
    let gated = json!({"spec": {"progressionProbes": [{"selector": selector, "assertions": [opened]}]}});
    let first = ObjectRef::new("lockage.dev", "App", &namespace(0), &app_name(0));
    rig.send(&Endpoint::own("App").patch(&first, PatchType::Merge, &gated, "bench")).await?;
    rig.until(|seen| seen[&first.name].waiting).await?;
    drop(controller);
    let (started, open) = (Instant::now(), json!({"status": {"open": true, "down": false}}));
    rig.send(&gauges.patch(&gate, PatchType::Merge, &open, "bench").subresource("status")).await?;
    rig.until(|seen| seen[&first.name].ready).await?;
    row("A killed leader's rollout is finished after", format!("{:.1} s", started.elapsed().as_secs_f64()));
    Ok(())
}

impl Rig<'_> {
    /// Each object comes with its namespace.
    async fn create(&self, endpoint: &Endpoint, objects: impl Iterator<Item = (String, Value)>) -> Result<()> {
        let create = async |(namespace, object): (String, Value)| self.send(&endpoint.post(&namespace, &object)).await;
        stream::iter(objects).map(create).buffer_unordered(16).try_collect().await
    }

    async fn deliver_a_secret(&self) -> Result<()> {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "member"}});
        let metadata = json!({"name": "with-secret"});
        let app = json!({"apiVersion": "lockage.dev/v1alpha1", "kind": "App", "metadata": metadata, "spec": {"sources": [{"inline": [secret]}]}});
        self.send(&Endpoint::own("App").post(&namespace(0), &app)).await?;
        self.until(|seen| seen.get("with-secret").is_some_and(|status| status.ready)).await
    }
}
