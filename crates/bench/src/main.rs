//! Times Lockage beside kubectl, Helm and bare requests, and prints the result as Markdown.

mod api;
mod compare;
mod exit;
mod floor;
mod measure;
mod options;
mod proxy;
mod report;
mod seat;
mod trial;
mod triggers;
mod workload;

use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use clap::Parser;
use serde_json::Value;

use options::{Options, Tool};
use trial::{Results, Trial};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let outcome = match arguments.next() {
        Some(first) if first == measure::LAUNCH => measure::launch(arguments),
        Some(first) if first == triggers::COMMAND => {
            triggers::benchmark(Parser::parse_from(std::env::args_os().skip(1)))
        }
        _ => benchmark(Options::parse()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn benchmark(mut options: Options) -> Result<()> {
    options.lockage = match &options.lockage {
        _ if !options.tools.contains(&Tool::Lockage) => None,
        Some(path) => Some(path.canonicalize().map_err(|error| format!("--lockage {}: {error}", path.display()))?),
        None => Some(build_lockage()?),
    };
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
