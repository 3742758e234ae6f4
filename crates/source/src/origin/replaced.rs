//! Finds which of an App's charts a `--chart` stands in for, so that it keeps that chart's options and values.

use std::fs;
use std::path::Path;

use lockage_core::api::{Helm, Source};
use lockage_core::object::text;
use lockage_yaml as yaml;

use super::Flag;
use crate::AppFile;

/// For each argument of `--chart`, the App's source that it replaces, where that is clear: the App's only chart, or
/// the only one of the same name. Also a warning for each source whose options no flag takes over.
pub fn replaced<'a>(app: &'a AppFile, arguments: &[String]) -> (Vec<Option<&'a Source>>, Vec<String>) {
    let charts: Vec<_> = app.spec.sources.iter().enumerate().filter(|(_, source)| source.is_chart()).collect();
    let own: Vec<_> = charts.iter().map(|(_, source)| name(source, app.folder())).collect();
    let of_flag = |argument: &String| name(&Flag::Chart.source(argument).ok()?, Path::new(""));
    let given: Vec<_> = arguments.iter().map(of_flag).collect();
    let is_once_in = |all: &[Option<String>], name| all.iter().filter(|other| *other == name).count() == 1;
    let choose = |name| match (own.len(), given.len()) {
        (1, 1) => Some(0),
        _ if !is_once_in(&own, name) || !is_once_in(&given, name) => None,
        _ => own.iter().position(|other| other.is_some() && other == name),
    };
    let chosen: Vec<_> = given.iter().map(choose).collect();
    let mut warnings = Vec::new();
    for (at, (index, source)) in charts.iter().enumerate().filter(|_| !arguments.is_empty()) {
        if !chosen.contains(&Some(at)) && source.helm.as_ref().is_some_and(|helm| *helm != Helm::default()) {
            warnings.push(format!(
                "{}: this chart's values and options are dropped, since no --chart clearly stands in for it; \
                 give one chart of the same name, or give the values with --values",
                app.place_of(&format!("/sources/{index}/helm"))
            ));
        }
    }
    (chosen.into_iter().map(|at| Some(charts[at?].1)).collect(), warnings)
}

/// The chart's name, as far as it can be told without a download. A local path starts at `base`.
fn name(source: &Source, base: &Path) -> Option<String> {
    let declared = |path: &String| {
        let chart = yaml::parse_value(&fs::read_to_string(base.join(path).join("Chart.yaml")).ok()?, "").ok()?;
        Some(text(&chart["name"]).to_owned())
    };
    match source {
        Source { chart: Some(chart), .. } => Some(chart.name.clone()),
        Source { path: Some(path), .. } => declared(path).or_else(|| last_step(path)),
        _ => source.remote().and_then(|remote| last_step(remote.path.unwrap_or(remote.url))),
    }
}

/// `web` of `charts/web/`, `web.git`, `web:1.0`, `repo/web@1.0` and `web-1.0.0.tgz`.
fn last_step(place: &str) -> Option<String> {
    let step = place.split('?').next()?.trim_end_matches('/').rsplit('/').next()?.split([':', '@']).next()?;
    let starts_version = |at: &usize| {
        step[at + 1..].trim_start_matches('v').split_once('.').is_some_and(|(major, _)| major.parse::<u64>().is_ok())
    };
    let version = step.match_indices('-').map(|(at, _)| at).find(starts_version).filter(|_| step.ends_with(".tgz"));
    Some(version.map_or(step.trim_end_matches(".git"), |at| &step[..at]).to_owned())
}
