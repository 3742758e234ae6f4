//! Runs Helm as often as it takes to tell what a chart generates, and keeps the values that there were before.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use lockage_core::object::id::{kinds, split_api_version};
use lockage_core::object::pointer;
use lockage_core::release::chart::{
    self, Api, Before, Capabilities, Checksum, Kept, Lookup, ReleaseState, Render, RenderedObject,
};
use lockage_core::release::{clean, is_helm_hook, is_install_only, runs_twice};
use lockage_core::{Manifest, Object, ObjectRef};
use serde_json::json;

use super::super::command::{ChartCopy, LOOKUPS, STATE_MARK, connecting_flags};
use super::super::contents::{custom_scales, looks_up, may_generate, passwords, uses};
use super::super::proxy::Proxy;
use super::super::{output, reads};
use super::inputs::{Outcome, Release, RenderFor};
use crate::host::Failure;
use crate::load::taint;
use crate::request::Unanswered;
use crate::shared;
use crate::text::{printable, sha256};

/// Eight renders agree by chance on one of sixteen random digits once in a million times.
const MOST_RENDERS: usize = 8;

pub struct Sampler<'a> {
    release: &'a Release<'a>,
    flags: Vec<&'static str>,
    /// The cluster's, with the kinds that it will have by the time that the chart's objects are written.
    capabilities: Capabilities,
    /// What has been read of the chart's objects.
    live: BTreeMap<ObjectRef, Option<Object>>,
    is_blind: bool,
}

impl<'a> Sampler<'a> {
    pub fn new(release: &'a Release<'a>) -> Result<Self, Failure> {
        let flags = shared::once(release.host.request.fetches.as_deref(), "helm", || connecting_flags(release.host))?;
        if !flags.contains(&LOOKUPS) && looks_up(&release.templates) {
            return Err(Failure::new(
                "it calls `lookup`, which this Helm cannot do for Lockage",
                "install Helm 3.13 or later",
            ));
        }
        let capabilities = release.context.capabilities.clone();
        Ok(Self { release, flags, capabilities, live: BTreeMap::new(), is_blind: false })
    }

    pub fn render(&mut self, state: ReleaseState, render_for: RenderFor) -> Result<Outcome, Failure> {
        let Release { host, chart, context, .. } = *self.release;
        let mirror = chart.mirror(Some(state))?;
        let mut outputs = self.first_outputs(&mirror, state)?;
        // Or else whether a time is kept would depend on when the clock ticks.
        if uses(&self.release.templates, "now") {
            std::thread::sleep(
                Duration::from_secs(1)
                    - Duration::from_nanos(Timestamp::now().subsec_nanosecond().unsigned_abs().into()),
            );
            outputs.extend(self.run(&mirror, 1)?);
        }
        let objects_of = |output: &str| {
            let mut loaded = output::objects(output, host.helm_tests);
            output::choose_hooks(&mut loaded.manifests, if state.is_upgrade { "upgrade" } else { "install" });
            loaded
        };
        let mut loaded = objects_of(&outputs[0]);
        if !loaded.problems.is_empty() {
            return Ok(Outcome { problems: loaded.problems, ..Outcome::default() });
        }
        let cleaned = |manifests: Vec<Manifest>| {
            let mut objects: Vec<Object> = manifests.into_iter().map(|manifest| manifest.object).collect();
            objects.iter_mut().for_each(clean);
            objects
        };
        let read = |output: &String| cleaned(objects_of(output).manifests);
        let mut samples = vec![cleaned(loaded.manifests.clone())];
        samples.extend(outputs[1..].iter().filter(|output| **output != outputs[0]).map(read));

        let active = context.history.render(&chart.name);
        let no_values = BTreeSet::new();
        let has_hashes = outputs[0] != outputs[outputs.len() - 1]
            && ["htpasswd", "bcrypt"].iter().any(|it| self.release.templates.contains(it));
        let given =
            has_hashes.then(|| [passwords(&chart.values.map.clone().into()), chart.contents.passwords()].concat());
        let checksums =
            active.map(|render| render.checksums.clone()).or_else(|| self.unrecorded_checksums(&samples[0]));
        let (kept, earlier) = loop {
            let earlier = self.earlier_objects(&samples, active, state)?;
            let before = Before {
                objects: &earlier,
                generated: active.map_or(&no_values, |render| &render.generated),
                checksums: checksums.as_deref(),
                passwords: given.as_deref().unwrap_or_default(),
                // A key from `randBytes` looks the same, and losing that is worse.
                encrypts: uses(&self.release.templates, "encryptAES") && !uses(&self.release.templates, "randBytes"),
                now: Timestamp::now(),
            };
            let kept = chart::keep(&samples, &before);
            if !kept.is_doubtful || samples.len() >= MOST_RENDERS {
                break (kept, earlier);
            }
            samples.extend(self.run(&mirror, 2)?.iter().map(read));
        };

        let Kept {
            objects, blanked, mut secrets, generated, replaced, checksums, mut warnings, mut differences, ..
        } = kept;
        let twice = objects.iter().filter(|object| runs_twice(object)).map(Object::id);
        differences.extend(
            twice.map(|id| format!("has {id} run both before and after, and unlike under Helm it runs only before")),
        );
        let suspended =
            objects.iter().filter(|it| is_helm_hook(it) && it.gk() == kinds::JOB && it["spec"]["suspend"] == true);
        differences.extend(
            suspended.map(|it| format!("has {} suspended, and unlike under Helm it is not waited for", it.id())),
        );
        differences.extend(
            custom_scales(&self.release.templates)
                .map(|it| format!("may ask for {it}, and unlike under Helm it is absent")),
        );
        differences.dedup();
        let is_as_before = |active: &Render| objects.iter().eq(active.objects.iter().map(|it| &it.object));
        let is_new_source = active.is_some_and(|active| active.source != self.release.source);
        if is_new_source && (!replaced.is_empty() || !checksums.is_empty()) && active.is_some_and(is_as_before) {
            warnings.push("has other inputs and the same objects; a value that goes only into a generated value or a checksum has no effect".into());
        } else if is_new_source
            && !replaced.is_empty()
            && ["encryptAES", "randBytes"].iter().all(|it| uses(&self.release.templates, it))
        {
            warnings
                .push("encrypts values, and what it encrypted before is kept even if one of them has changed".into());
        }
        loaded
            .warnings
            .extend(differences.iter().map(|it| printable(&format!("the chart {} {it}", chart.contents.name))));
        let mut hidden = [chart.values.confidential.clone(), self.release.secrets_found()].concat();
        hidden.extend(replaced.into_iter().map(|(rendered, _)| rendered).chain(secrets.values().flatten().cloned()));
        let notes = output::notes(&outputs[0], &loaded.manifests, hidden).into_iter().collect();
        let blanked = blanked.into_iter().map(|(index, blanked)| (objects[index].id(), blanked)).collect();
        for (index, (manifest, object)) in loaded.manifests.iter_mut().zip(objects).enumerate() {
            (manifest.object, manifest.confidential) = (object, secrets.remove(&index).unwrap_or_default());
        }
        chart.values.mark(&mut loaded);
        let is_definition: Vec<bool> = loaded.manifests.iter().map(output::is_definition).collect();
        let mut objects: Vec<_> =
            loaded.manifests.into_iter().zip(is_definition).map(|(it, is)| RenderedObject::new(it, is)).collect();
        self.mark_what_was_read(&mut objects)?;
        match render_for {
            RenderFor::Trial => self.mark_as_expected(&mut objects, &earlier),
            RenderFor::Delivery => self.carry_hooks(&mut objects, active)?,
        }
        let is_stateful =
            ["IsInstall", "IsUpgrade", "Release.Revision"].iter().any(|it| self.release.templates.contains(it));
        if self.is_blind
            || (is_stateful && active.is_none() && context.history.expected.iter().flatten().any(|it| it.is_outline))
        {
            warnings.push(
                "is rendered without its earlier render, which you may not read; an apply may differ from this plan"
                    .into(),
            );
        }
        let digest = |(lookup, found): (Lookup, Option<_>)| {
            let digest = self.release.digest_of(&lookup, found.as_ref(), &objects);
            (lookup, digest)
        };
        let is_foreign = |(lookup, _): &(Lookup, _)| !self.release.is_among(&id_of(lookup), &objects);
        let lookups = self.release.reads.all()?.into_iter().filter(is_foreign).map(digest).collect();
        let (name, source, cluster) = (chart.name.clone(), self.release.source, self.release.cluster_digest(&objects));
        let render = Render {
            name,
            state,
            source,
            cluster,
            lookups,
            objects,
            generated,
            checksums,
            warnings: loaded.warnings,
            notes,
            ..Render::default()
        };
        Ok(Outcome { render, is_new: true, blanked, warnings, problems: Vec::new() })
    }

    /// Releases with the same inputs share them, as a Fleet's targets do, unless that would give two of them one
    /// generated password, or one what the other has looked up.
    fn first_outputs(&mut self, mirror: &ChartCopy, state: ReleaseState) -> Result<Vec<String>, Failure> {
        let Release { host, chart, context, templates, source, .. } = self.release;
        let count = if may_generate(templates) { 2 } else { 1 };
        let Some(fetches) = host.request.fetches.as_deref().filter(|_| !looks_up(templates)) else {
            return self.run(mirror, count);
        };
        let inputs =
            json!([source, chart.release, chart.namespace, state.is_upgrade, state.revision, context.capabilities]);
        let mut own = None;
        let common = shared::once(Some(fetches), &sha256(inputs.to_string().as_bytes()), || {
            let outputs = own.insert(self.run(mirror, count)).clone().ok();
            outputs.filter(|all| all.iter().all(|output| *output == all[0]))
        });
        own.or(common.map(Ok)).unwrap_or_else(|| self.run(mirror, count))
    }

    fn run(&mut self, mirror: &ChartCopy, count: usize) -> Result<Vec<String>, Failure> {
        let Release { host, chart, reads, .. } = self.release;
        // Helm creates what is in `crds/` before it renders.
        let files = chart
            .contents
            .definitions
            .iter()
            .filter(|_| chart.with_crds && self.capabilities.apis == self.release.context.capabilities.apis);
        let defined = files.flat_map(|file| crate::load::parse_manifests(file.clone(), "").unwrap_or_default());
        let defined: Vec<Object> = defined.map(|crd| crd.object).collect();
        self.add_kinds(defined.iter().flat_map(Api::defined_by).collect());
        reads.assume(defined);
        loop {
            let proxy = Proxy::start(self.capabilities.clone(), reads.clone())?;
            let outputs = chart.run(host, mirror, count, |helm| proxy.connect(helm.args(&self.flags)));
            match outputs {
                // Helm insists on knowing every kind. Whether one will be there in time is for the plan to say.
                Err(failure) if self.add_kinds(unknown_kinds(&failure.message)) => {}
                Err(failure) => return Err(reads.all().err().unwrap_or(failure)),
                Ok(outputs) if outputs.iter().all(|output| output.contains(STATE_MARK)) => return Ok(outputs),
                Ok(_) => {
                    let message = "Helm left out the template that tells the chart of its release";
                    return Err(Failure::new(message, "have .helmignore spare templates/lockage-state"));
                }
            }
        }
    }

    /// False if there is none that is new.
    fn add_kinds(&mut self, mut new: Vec<Api>) -> bool {
        let apis = &mut self.capabilities.apis;
        new.sort();
        new.dedup();
        new.retain(|it| {
            !apis.iter().any(|api| (&api.group, &api.version, &api.kind) == (&it.group, &it.version, &it.kind))
        });
        apis.extend_from_slice(&new);
        !new.is_empty()
    }

    /// The objects as the active revision rendered them, and the live ones where it did not and they may matter.
    fn earlier_objects(
        &mut self,
        samples: &[Vec<Object>],
        active: Option<&Render>,
        state: ReleaseState,
    ) -> Result<Vec<Object>, Failure> {
        let history = &self.release.context.history;
        let stored = active.iter().flat_map(|render| &render.objects).filter(|it| it.unstable.is_empty());
        let mut earlier: Vec<Object> = stored.map(|it| it.object.clone()).collect();
        let known: BTreeSet<ObjectRef> = earlier.iter().map(Object::id).collect();
        let was_there = state.is_upgrade || history.active > 0;
        let has_checksums = was_there && (samples.len() > 1 || looks_up(&self.release.templates));
        let marked = history.expected.iter().flatten().filter(|it| !it.unstable.is_empty()).map(|it| &it.id);
        let marked: Vec<&ObjectRef> = marked.collect();
        for (index, object) in samples[0].iter().enumerate().filter(|(_, object)| !known.contains(&object.id())) {
            let is_generated =
                samples.iter().any(|sample| sample.get(index) != Some(object) && !sample.contains(object));
            let is_marked = marked.iter().any(|id| id.gk() == object.gk() && id.name == object.name());
            if is_generated || is_marked || (has_checksums && chart::bears_on_checksums(object)) {
                earlier.extend(self.live(object)?);
            }
        }
        // What has a generated name can be found only among the app's members.
        let is_renamed =
            |object: &&Object| samples.get(1).is_some_and(|other| other.iter().all(|it| it.id() != object.id()));
        for object in samples[0].iter().filter(|_| active.is_none()).filter(is_renamed) {
            for id in history.members.iter().filter(|id| id.gk() == object.gk() && id.name.len() == object.name().len())
            {
                let mut namesake = object.clone();
                namesake.set(&["metadata", "name"], id.name.as_str());
                earlier.extend(self.live(&namesake)?);
            }
        }
        Ok(earlier)
    }

    /// Where no render was stored: each field that the record has as unstable may be one. None if there is no telling.
    fn unrecorded_checksums(&self, objects: &[Object]) -> Option<Vec<Checksum>> {
        let mut checksums = Vec::new();
        for expected in self.release.context.history.expected.iter().flatten() {
            let object = objects.iter().find(|it| it.gk() == expected.id.gk() && it.name() == expected.id.name);
            let marks =
                object.into_iter().flat_map(|object| expected.unstable.iter().map(move |at| (object.id(), at.clone())));
            checksums.extend(marks.map(|(id, pointer)| Checksum { id, pointer, rendered: None }));
        }
        (!checksums.is_empty() || !looks_up(&self.release.templates)).then_some(checksums)
    }

    /// One that may not be read is taken to be as it was rendered.
    fn live(&mut self, object: &Object) -> Result<Option<Object>, Failure> {
        if let Some(known) = self.live.get(&object.id()) {
            return Ok(known.clone());
        }
        let apis = &self.release.context.capabilities;
        let exact = apis.apis.iter().find(|api| api.kind == object.kind() && api.api_version() == object.api_version());
        let Some(api) = exact.cloned() else { return Ok(None) };
        let namespace = if api.namespaced { self.release.namespace_of(object) } else { "" }.to_owned();
        let found =
            match (self.release.link.look_up)(&Lookup { api, namespace, name: object.name().into(), selector: None }) {
                Err(Unanswered { code: 403, .. }) => {
                    self.is_blind |= self.release.context.history.active > 0;
                    return Ok(Some(object.clone()).filter(|_| self.is_blind));
                }
                answer => {
                    answer.map_err(|why| reads::failure(&format!("cannot read {}", object.id()), &why))?.map(Object)
                }
            };
        let mut expected = self.release.context.history.expected.iter().flatten();
        let found = found
            .or_else(|| expected.find(|it| it.id.gk() == object.gk() && it.id.name == object.name())?.object.clone());
        Ok(self.live.entry(object.id()).or_insert(found).clone())
    }

    /// What `lookup` found in other people's Secrets stays as secret wherever the chart puts it.
    fn mark_what_was_read(&self, objects: &mut [RenderedObject]) -> Result<(), Failure> {
        let mut found = self.release.reads.objects();
        found.retain(|object| !self.release.is_among(&object.id(), objects));
        let (values, asked) = (taint::values(&found), self.release.reads.all()?);
        for rendered in objects {
            rendered.is_read_back = asked.iter().any(|(lookup, _)| rendered.answers_to(&id_of(lookup)));
            rendered.confidential.extend(taint::held_by(&rendered.object, &values));
        }
        Ok(())
    }

    /// Marks the objects as the active revision's were, so that they have the same digests if they are the same.
    fn mark_as_expected(&self, objects: &mut [RenderedObject], live: &[Object]) {
        for expected in self.release.context.history.expected.iter().flatten().filter(|it| !it.is_outline) {
            let is_it = |it: &&mut RenderedObject| self.release.is_among(&expected.id, std::slice::from_ref(it));
            let Some(RenderedObject { object, confidential, unstable, .. }) = objects.iter_mut().find(is_it) else {
                continue;
            };
            (*confidential, *unstable) = (expected.confidential.clone(), expected.unstable.clone());
            let Some(live) = live.iter().find(|live| live.id() == expected.id) else { continue };
            for at in &expected.unstable {
                if let Some(value) = pointer::translate(at, object, live).and_then(|there| live.pointer(&there)) {
                    pointer::set(object, at, value.clone());
                }
            }
        }
    }

    /// Helm deletes no hook for having left the chart. So a chart may make a Secret on its install alone, or only if
    /// `lookup` finds none, and count on it for ever.
    fn carry_hooks(&self, objects: &mut Vec<RenderedObject>, active: Option<&Render>) -> Result<(), Failure> {
        let asked: Vec<ObjectRef> = self.release.reads.all()?.iter().map(|(lookup, _)| id_of(lookup)).collect();
        let lasts = |it: &&RenderedObject| {
            let is_wanted = is_install_only(&it.object) || asked.iter().any(|id| it.answers_to(id));
            is_helm_hook(&it.object) && is_wanted && !matches!(it.object.gk(), kinds::JOB | kinds::POD)
        };
        for hook in active.iter().flat_map(|render| &render.objects).filter(lasts) {
            if objects.iter().all(|it| it.object.id() != hook.object.id()) {
                objects.push(hook.clone());
            }
        }
        Ok(())
    }
}

fn id_of(lookup: &Lookup) -> ObjectRef {
    ObjectRef::new(&lookup.api.group, &lookup.api.kind, &lookup.namespace, &lookup.name)
}

/// The kinds that Helm's error says it does not know.
fn unknown_kinds(message: &str) -> Vec<Api> {
    let kind = |after: &str| {
        let (kind, rest) = after.split_once("\" in version \"")?;
        let (group, version) = split_api_version(rest.split_once('"')?.0);
        Some(Api {
            group: group.into(),
            version: version.into(),
            kind: kind.into(),
            plural: kind.to_lowercase() + "s",
            namespaced: true,
        })
    };
    message.split("no matches for kind \"").skip(1).filter_map(kind).collect()
}
