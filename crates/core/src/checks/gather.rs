//! From names to the tests themselves: suites are spelt out, and an App's tests are taken from among its manifests.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::{API_VERSION, AppSpec};
use crate::api::{AppTest, ResourceCheck, Step, TestSpec};
use crate::object::id::kinds;
use crate::object::{items, text};
use crate::{Manifest, Object, Place, Problem};

const MOST_STEPS: usize = 64;
const HELM_ANNOTATIONS: [&str; 3] = ["helm.sh/hook", "helm.sh/hook-weight", "helm.sh/hook-delete-policy"];

pub fn is_test(object: &Object) -> bool {
    object.api_version() == API_VERSION && object.kind() == "Test"
}

/// The Tests that `roots` lead to and `known` does not hold.
pub fn lacking<'a>(roots: &[String], known: impl Iterator<Item = &'a Object>) -> Vec<String> {
    let known: BTreeMap<&str, &Object> = known.filter(|object| is_test(object)).map(|it| (it.name(), it)).collect();
    let (mut open, mut seen) = (roots.iter().map(String::as_str).collect::<Vec<_>>(), BTreeSet::new());
    while let Some(name) = open.pop() {
        if let (true, Some(test)) = (seen.insert(name), known.get(name)) {
            open.extend(items(&test["spec"]["suite"]).iter().map(|entry| text(&entry["name"])));
        }
    }
    seen.into_iter().filter(|name| !known.contains_key(name)).map(str::to_owned).collect()
}

/// The steps of `test`, in order. `find` gives the Test of a name.
pub fn flatten(test: Step, find: &mut impl FnMut(&str) -> Result<Step, String>) -> Result<Vec<Step>, String> {
    let (mut open, mut steps) = (vec![(test, Vec::new())], Vec::new());
    while let Some((test, mut within)) = open.pop() {
        let Some(suite) = &test.spec.suite else {
            steps.push(test);
            continue;
        };
        if within.contains(&test.name) {
            return Err(format!("the suite {} holds itself", test.name));
        }
        if within.len() + steps.len() + open.len() + suite.len() > MOST_STEPS {
            return Err(format!("the suite {} leads to more than {MOST_STEPS} tests", test.name));
        }
        within.push(test.name.clone());
        for entry in suite.iter().rev() {
            let mut inner = find(&entry.name)?;
            inner.spec.timeout = inner.spec.timeout.or(test.spec.timeout.clone());
            inner.spec.retries = inner.spec.retries.or(test.spec.retries);
            open.push((inner, within.clone()));
        }
    }
    Ok(steps)
}

impl Step {
    /// Reads a Test.
    pub fn read(test: &Object) -> Result<Self, String> {
        let spec =
            TestSpec::read(&test["spec"]).map_err(|why| format!("the Test {} is invalid: {why}", test.name()))?;
        Ok(Self::new(test.name(), test.namespace(), spec))
    }
}

impl AppSpec {
    /// The names in its lists of tests that are not written in place.
    pub fn named_tests(&self) -> Vec<String> {
        let names = |test: &AppTest| match &test.spec {
            Some(spec) => spec.suite.iter().flatten().map(|entry| entry.name.clone()).collect(),
            None => Vec::from_iter((!test.helm_hooks).then(|| test.name.clone())),
        };
        self.test_lists().into_iter().flat_map(|(_, tests)| tests).flat_map(names).collect()
    }

    pub fn runs_helm_tests(&self) -> bool {
        self.test_lists().into_iter().flat_map(|(_, tests)| tests).any(|test| test.helm_hooks)
    }

    /// The tests of a release, whose spec holds them all in place.
    pub fn test_steps(&self) -> Vec<Step> {
        steps_of(&self.tests)
    }
}

/// `tests` is one of the lists of a release's spec.
pub fn steps_of(tests: &[AppTest]) -> Vec<Step> {
    let step = |AppTest { name, spec, namespace, .. }| Some(Step::new(&name, &namespace?, spec?));
    tests.iter().cloned().filter_map(step).collect()
}

/// Turns each Pod and Job that is a Helm test hook into a Test, and returns their names in Helm's order. Other test
/// hooks are what those need, and become members.
pub(crate) fn release_helm_hooks(manifests: &mut [Manifest], is_hook: fn(&Object) -> bool) -> Vec<String> {
    let mut tests = Vec::new();
    for Manifest { object, place, .. } in manifests.iter_mut().filter(|manifest| is_hook(&manifest.object)) {
        let weight: i64 = object.annotation(HELM_ANNOTATIONS[1]).and_then(|it| it.trim().parse().ok()).unwrap_or(0);
        HELM_ANNOTATIONS.iter().for_each(|key| drop(object.take(&["metadata", "annotations", key])));
        if matches!(object.gk(), kinds::POD | kinds::JOB) {
            // Charts like to give a test a random name, which must not make each render a new revision.
            let file = place.file.rsplit('/').next().unwrap_or_default().split(['.', ' ']).next().unwrap_or_default();
            let name = format!("helm-{}-{file}", tests.len() + 1);
            object.take(&["metadata", "name"]);
            let metadata = serde_json::json!({"name": name, "namespace": object.take(&["metadata", "namespace"])});
            let resource = Some(ResourceCheck { object: object.0.take(), ..ResourceCheck::default() });
            let spec = TestSpec { resource, ..TestSpec::default() };
            object.0 =
                serde_json::json!({"apiVersion": API_VERSION, "kind": "Test", "metadata": metadata, "spec": spec});
            tests.push((weight, name));
        }
    }
    tests.sort_by_key(|(weight, _)| *weight);
    tests.into_iter().map(|(_, name)| name).collect()
}

/// Moves the Tests that the spec's lists lead to out of the manifests and into the spec, so that they are part of the
/// revision and no members. An entry that leads to a Test which is not there stays as it is.
pub(crate) fn take_tests(
    spec: &mut AppSpec,
    manifests: &mut Vec<Manifest>,
    helm_tests: &[String],
    namespace: Option<&str>,
) -> Vec<Problem> {
    let documents = manifests.iter().filter(|manifest| is_test(&manifest.object));
    let documents: BTreeMap<&str, &Manifest> = documents.map(|it| (it.object.name(), it)).collect();
    let (mut problems, mut taken) = (Vec::new(), BTreeSet::new());
    let spell = |test: AppTest| match test.helm_hooks {
        true => {
            helm_tests.iter().map(|name| AppTest { name: name.clone(), helm_hooks: false, ..test.clone() }).collect()
        }
        false => vec![test],
    };
    let mut take = |test: AppTest, tests: &mut Vec<AppTest>| {
        let (mut place, mut absent) = (Place::whole("spec.tests"), false);
        let mut find = |name: &str| {
            let Some(document) = documents.get(name) else {
                absent = true;
                return Err(String::new());
            };
            place = document.place.clone();
            taken.insert(document.object.id());
            match document.confidential.is_empty() && document.unstable.is_empty() {
                true => Step::read(&document.object),
                false => Err(format!("the Test {name} holds decrypted or random values, which belong in a Secret")),
            }
        };
        let root = match test.spec.clone() {
            Some(spec) => Ok(Step::new(&test.name, namespace.unwrap_or_default(), spec)),
            None => find(&test.name),
        };
        match root.and_then(|root| flatten(root, &mut find)) {
            Ok(steps) => tests.extend(steps.into_iter().map(|Step { name, namespace, spec, .. }| {
                let namespace = test.namespace.clone().or(Some(namespace));
                AppTest { name, spec: Some(spec), namespace, helm_hooks: false }
            })),
            Err(_) if absent => tests.push(AppTest { spec: None, ..test }),
            Err(fault) => problems.push(Problem::new(&place, fault, "correct the Test")),
        }
    };
    for list in spec.test_lists_mut() {
        std::mem::take(list).into_iter().flat_map(spell).for_each(|test| take(test, list));
    }
    problems.dedup();
    manifests.retain(|manifest| !is_test(&manifest.object) || !taken.contains(&manifest.object.id()));
    problems
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_suite_is_spelt_out_in_order_and_cannot_hold_itself() {
        let mut find = |name: &str| {
            let spec = match name {
                "all" => json!({"suite": [{"name": "a"}, {"name": "pair"}], "retries": 2}),
                "pair" => json!({"suite": [{"name": "b"}, {"name": "a"}], "retries": 1}),
                "ring" => json!({"suite": [{"name": "a"}, {"name": "ring"}]}),
                _ => json!({"http": {"url": "http://example.com"}}),
            };
            Step::read(&Object(json!({"metadata": {"name": name}, "spec": spec})))
        };
        let steps = flatten(find("all").unwrap(), &mut find).unwrap();
        let steps: Vec<_> = steps.iter().map(|step| (&*step.name, step.spec.retries)).collect();
        assert_eq!(steps, [("a", Some(2)), ("b", Some(1)), ("a", Some(1))]);
        assert_eq!(flatten(find("ring").unwrap(), &mut find).unwrap_err(), "the suite ring holds itself");
    }
}
