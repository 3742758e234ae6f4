//! The rules of an App that its types cannot state.

use std::collections::BTreeSet;

use super::AppSpec;
use super::control::{OWN_CONDITIONS, parse_interval};
use crate::FieldProblem;
use crate::api::Limit;
use crate::object::id::{check_name, check_namespace};
use crate::object::path::FieldPath;

impl AppSpec {
    /// Everything that is wrong with the spec.
    pub fn validate(&self) -> Vec<FieldProblem> {
        let mut problems = Vec::new();
        for (index, source) in self.sources.iter().enumerate() {
            source.validate(&format!("/sources/{index}"), &mut problems);
        }
        for (field, name) in
            [("/targetNamespace", &self.target_namespace), ("/defaultNamespace", &self.default_namespace)]
        {
            if let Some(Err(rule)) = name.as_deref().map(check_namespace) {
                problems.push(FieldProblem::new(field, "this is not a namespace's name", rule));
            }
        }
        if self.target_namespace.is_some() && self.default_namespace.is_some() {
            let message = "targetNamespace moves every object, so none is left for defaultNamespace";
            problems.push(FieldProblem::new("/defaultNamespace", message, "keep one of them"));
        }
        for (index, image) in self.images.iter().enumerate() {
            image.validate(&format!("/images/{index}"), &mut problems);
        }
        self.post_build.iter().for_each(|post_build| post_build.validate(&mut problems));
        if self.progress_deadline_minutes == Some(0) {
            problems.push(FieldProblem::new("/progressDeadlineMinutes", "the deadline is zero", "give 1 or more"));
        }
        problems.extend(self.cluster.iter().flat_map(|cluster| cluster.problems()));
        self.validate_phases(&mut problems);
        self.validate_control(&mut problems);
        for (index, probe) in self.progression_probes.iter().enumerate() {
            probe.validate(&format!("/progressionProbes/{index}"), &mut problems);
        }
        self.canary.iter().for_each(|canary| canary.validate(&mut problems));
        for (pointer, tests) in self.test_lists() {
            (0..).zip(tests).for_each(|(index, test)| test.validate(&format!("{pointer}/{index}"), &mut problems));
        }
        for (index, rule) in self.health_rules.iter().enumerate() {
            rule.validate(&format!("/healthRules/{index}"), &mut problems);
        }
        for (index, ignore) in self.ignore_fields.iter().enumerate() {
            ignore.selector.validate(&format!("/ignoreFields/{index}/selector"), &mut problems);
            for (at, fault) in
                ignore.paths.iter().enumerate().filter_map(|(at, path)| Some((at, FieldPath::parse(path).err()?)))
            {
                let remedy = "write a path such as spec.replicas";
                problems.push(FieldProblem::new(format!("/ignoreFields/{index}/paths/{at}"), fault, remedy));
            }
        }
        if let Some(Err(rule)) = self.prune.as_ref().and_then(|prune| prune.max.as_ref()).map(Limit::try_from) {
            problems.push(FieldProblem::new("/prune/max", "this is no limit", rule));
        }
        for (index, settings) in self.object_settings.iter().enumerate() {
            settings.selector.validate(&format!("/objectSettings/{index}/selector"), &mut problems);
        }
        problems
    }

    fn validate_control(&self, problems: &mut Vec<FieldProblem>) {
        if self.interval.as_deref().is_some_and(|text| parse_interval(text).is_none()) {
            problems.push(FieldProblem::new("/interval", "this is no interval", "give 1s to 8760h, such as 5m"));
        }
        for (index, dependency) in self.depends_on.iter().enumerate() {
            if let Err(rule) = check_name(&dependency.name) {
                problems.push(FieldProblem::new(format!("/dependsOn/{index}/name"), "this is not an app's name", rule));
            }
            if let Some(Err(rule)) = dependency.namespace.as_deref().map(check_namespace) {
                let pointer = format!("/dependsOn/{index}/namespace");
                problems.push(FieldProblem::new(pointer, "this is not a namespace's name", rule));
            }
        }
        if self.commit_status.is_some() && self.repository().is_none() {
            problems.push(FieldProblem::new("/commitStatus", "only a git source has commits", "remove it"));
        }
        if self.commit_status.iter().flat_map(|it| &it.url).any(|url| !super::origin::is_web(url)) {
            problems.push(FieldProblem::new("/commitStatus/url", "this is not a web URL", "start it with https://"));
        }
        let mut taken = BTreeSet::from(OWN_CONDITIONS);
        for (index, exposed) in self.expose_conditions.iter().enumerate() {
            exposed.selector.validate(&format!("/exposeConditions/{index}/selector"), problems);
            if exposed.kind.is_empty() || !taken.insert(&exposed.kind) {
                let (pointer, remedy) = (format!("/exposeConditions/{index}/type"), "give it a type of its own");
                problems.push(FieldProblem::new(pointer, "the condition's type is empty or taken", remedy));
            }
        }
    }

    fn validate_phases(&self, problems: &mut Vec<FieldProblem>) {
        let mut seen = BTreeSet::new();
        for (index, phase) in self.phases.iter().enumerate() {
            let name = format!("/phases/{index}/name");
            if phase.name.is_empty() {
                problems.push(FieldProblem::new(name, "the phase's name is empty", "give it a name"));
            } else if !seen.insert(&phase.name) {
                problems.push(FieldProblem::new(name, format!("two phases are called {}", phase.name), "rename one"));
            }
            for (at, selector) in phase.select.iter().enumerate() {
                selector.validate(&format!("/phases/{index}/select/{at}"), problems);
            }
        }
    }
}
