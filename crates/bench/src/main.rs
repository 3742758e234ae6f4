//! Times Lockage beside kubectl, Helm and bare requests, measures its controller, and prints the results as Markdown.

mod api;
mod compare;
mod controller;
mod error;
mod exit;
mod fleet;
mod floor;
mod many;
mod measure;
mod options;
mod proxy;
mod report;
mod seat;
mod trial;
mod triggers;
mod workload;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use clap::{Parser, Subcommand};
use serde_json::Value;

use error::Result;
use options::{Options, Scenario, Tool};
use trial::{Results, Trial};

/// Times Lockage beside kubectl, Helm and bare requests, each on a fresh local control plane.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    benchmark: Option<Benchmark>,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Benchmark {
    /// Everything in docs/performance.md: the tools, then a round trip, 10,000 objects, many apps, a Fleet, the controller, git and triggers
    All,
    /// The plan of many unchanged apps of one repository, beside that of one app with all their objects
    Many(many::Options),
    /// A Fleet over three clusters, beside a shell loop of kubectl
    Fleet(fleet::Options),
    /// The controller's memory, how soon it reacts, and what it writes when it should not
    Controller(controller::Options),
    /// The controller on Apps from one git repository: from nothing, when idle, after a restart and after a push
    Git(controller::git::Options),
    /// The time from a met condition to its TestRun, with many triggers on one kind
    Triggers(triggers::Options),
}

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let outcome = match arguments.next() {
        Some(first) if first == measure::LAUNCH => measure::launch(arguments),
        _ => benchmark(Arguments::parse()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn benchmark(Arguments { benchmark, mut options }: Arguments) -> Result<()> {
    if benchmark.is_none() && !options.tools.contains(&Tool::Lockage) {
        return side_by_side(Options { lockage: None, ..options });
    }
    let lockage = match &options.lockage {
        Some(path) => path.canonicalize().map_err(|error| format!("--lockage {}: {error}", path.display()))?,
        None => build_lockage()?,
    };
    options.lockage = Some(lockage.clone());
    match benchmark {
        None => side_by_side(options),
        Some(Benchmark::Many(own)) => many::benchmark(&options, &own),
        Some(Benchmark::Fleet(own)) => fleet::benchmark(&options, &own),
        Some(Benchmark::Controller(options)) => controller::benchmark(&lockage, &options),
        Some(Benchmark::Git(options)) => controller::git::benchmark(&lockage, &options),
        Some(Benchmark::Triggers(options)) => triggers::benchmark(&lockage, &options),
        Some(Benchmark::All) => all(&lockage, options),
    }
}

fn all(lockage: &Path, options: Options) -> Result<()> {
    let (install, workload) = (vec![Scenario::Install], Scenario::WORKLOAD.to_vec());
    let remote =
        Options { latency_ms: 20, tools: vec![Tool::Lockage, Tool::Kubectl], scenarios: install, ..options.clone() };
    // kubectl throttles itself, and would take a quarter of an hour over this prune.
    let large =
        Options { objects: options.objects * 10, tools: vec![Tool::Lockage], scenarios: workload, ..options.clone() };
    let common = options.clone();
    for (title, options) in [("Side by side", options), ("With a round trip", remote), ("Ten times the objects", large)]
    {
        println!("## {title}\n");
        side_by_side(options)?;
        println!();
    }
    println!("## Many apps\n");
    many::benchmark(&common, &Parser::parse_from([""]))?;
    println!("\n## A Fleet\n");
    fleet::benchmark(&common, &Parser::parse_from([""]))?;
    println!("\n## The controller\n");
    controller::benchmark(lockage, &Parser::parse_from([""]))?;
    println!("\n## From git\n");
    controller::git::benchmark(lockage, &Parser::parse_from([""]))?;
    println!("\n## Triggers\n");
    triggers::benchmark(lockage, &Parser::parse_from([""]))
}

fn side_by_side(options: Options) -> Result<()> {
    let trials = Trial::all(&options);
    if trials.is_empty() {
        return Err("nothing to run: none of these --tools takes part in these --scenarios".into());
    }
    let setting = report::setting(&options)?;
    let mut results = Results::default();
    let mut failures = Vec::new();
    // Tools take turns, so that a slow spell of the machine falls on all of them.
    for run in 1..=options.runs {
        for trial in &trials {
            eprintln!("run {run} of {}: {trial}", options.runs);
            if let Err(error) = trial.run(&options, &mut results) {
                eprintln!("{error}");
                failures.push(format!("{trial}, run {run}"));
            }
        }
    }
    println!("{setting}\n{}", report::table(&results.samples));
    if !failures.is_empty() {
        println!("**Incomplete.** These failed: {}.", failures.join("; "));
        return Err("not every run succeeded; the reasons are above the table".into());
    }
    match results.states.comparisons() {
        0 => println!("No result had another to be compared with."),
        count => println!("All {count} comparisons between tools and runs found the same objects and content."),
    }
    Ok(())
}

fn build_lockage() -> Result<PathBuf> {
    let output = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .args(["build", "--release", "--package=lockage", "--message-format=json-render-diagnostics"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .stderr(Stdio::inherit())
        .output()?;
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().map_while(|m| m.ok());
    let program = messages
        .filter(|message| message["target"]["name"] == "lockage")
        .find_map(|message| message["executable"].as_str().map(PathBuf::from));
    Ok(program.filter(|_| output.status.success()).ok_or("cargo did not build lockage; name one with --lockage")?)
}
