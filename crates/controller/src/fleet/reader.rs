//! Reads a Fleet's targets and sources, as its account, and pins all that could move.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use lockage_core::api::{API_VERSION, AppSpec, Pins};
use lockage_core::app::State;
use lockage_core::app::reconciler::Failure;
use lockage_core::fleet::control::{Desired, Resolved, Wanted, check_places};
use lockage_core::fleet::{Available, FleetSpec, Layout, Target};
use lockage_core::object::digest::{Digest, Hasher};
use lockage_core::record::Access;
use lockage_core::{AppId, FieldProblem, words};
use lockage_engine::cluster::{Cluster, locked};
use lockage_source::{Following, Pinning, Unrendered, Wake};
use serde_json::{Value, json};

use super::fleets::Family;
use crate::runtime::{Controller, Inputs, failure};

/// How many clusters are asked at once which they are, and how long each has to answer.
const SIDE_BY_SIDE: usize = 64;
const PATIENCE: Duration = Duration::from_secs(10);

/// What one reading leaves to the next.
#[derive(Default)]
pub struct Memory {
    /// Each cluster is asked once, until its Secret changes.
    clusters: HashMap<Access, String>,
    /// By the part of an App that was read.
    found: HashMap<Digest, Arc<Found>>,
    pub following: Vec<Following>,
    /// That of the first git origin, also where the reading failed.
    pub commit: Option<String>,
}

struct Found {
    pins: Pins,
    /// With those of its ConfigMaps and Secrets.
    all_pins: Arc<Pins>,
    digest: Digest,
    commit: Option<String>,
}

pub struct Reader<'a> {
    pub controller: &'a Controller,
    pub desired: &'a Desired,
    pub family: &'a Arc<Family>,
    /// When the reading began.
    pub since: Instant,
    pub memory: &'a mut Memory,
}

fn invalid(problems: Vec<FieldProblem>) -> Failure {
    let told = |it: &FieldProblem| format!("spec{}: {}; {}", it.pointer.replace('/', "."), it.message, it.remedy);
    Failure::new(State::Invalid, words::some_of(&Vec::from_iter(problems.iter().map(told)), 3))
}

fn check(problems: Vec<FieldProblem>) -> Result<(), Failure> {
    if problems.is_empty() { Ok(()) } else { Err(invalid(problems)) }
}

fn in_target(target: &Target, mut failure: Failure) -> Failure {
    failure.delivery = failure.delivery.state.because(format!("for {}: {}", target.name, failure.delivery.message));
    failure
}

impl Reader<'_> {
    /// All of it or nothing: a list that fails is never taken for an empty one.
    pub async fn read(mut self, spec: Arc<FleetSpec>) -> Result<Resolved, Failure> {
        let (home, mut available) = (&self.desired.id.namespace, Available::default());
        check(spec.validate())?;
        let account = self.controller.account(home, spec.app.service_account_name.as_deref()).await?;
        if spec.targets.iter().any(|target| target.secrets.is_some()) {
            available.add_secrets(&account.secrets_in(home).await.map_err(|it| failure::of_error(&account, &it))?);
        }
        let layout = Layout::new(&spec, home, &available).map_err(invalid)?;
        let clusters = self.identify(&account, &layout).await;
        check(check_places(&layout, &clusters))?;

        let before = std::mem::take(&mut self.memory.following);
        let retire = move || {
            before.iter().for_each(Following::retire);
            before
        };
        let _kept_for_their_successors = tokio::task::spawn_blocking(retire).await;
        self.memory.commit = None;
        let (mut inputs, mut pins, mut found) = (Inputs::default(), Pins::new(), HashMap::new());
        let (mut wanted, mut commit) = (Vec::new(), None);
        for (target, cluster) in layout.targets.iter().zip(clusters) {
            if target.is_suspended {
                wanted.push(Wanted { cluster, ..Wanted::default() });
                continue;
            }
            let app = lockage_source::app_of_object(self.object(spec.app_for(target).map_err(invalid)?));
            let app = app.map_err(|it| in_target(target, failure::of_problems(State::Invalid, &account, &it)))?.spec;
            locked(&self.family.news).followed.extend(app.references().into_iter().map(|(_, name)| name));
            let own = inputs.of(&app, &account, home).await.map_err(|error| failure::of_error(&account, &error))?;
            let (part, own_pins) = (Wanted::part_to_read(&app), own.pins());
            let key = Hasher::default().value(&json!([part, own_pins])).finish();
            // Only the first to name a branch or a tag has to ask what has become of it.
            let holds = |earlier: &&Arc<Found>| earlier.pins.iter().all(|(name, pin)| pins.get(name) == Some(pin));
            let one = match found.get(&key).or(self.memory.found.get(&key).filter(holds)) {
                Some(known) => Arc::clone(known),
                None => self.find(&account, part, own, &pins).await.map_err(|it| in_target(target, it))?.into(),
            };
            pins.extend((*one.all_pins).clone());
            commit = commit.or_else(|| one.commit.clone());
            let content = Wanted::content_of(&app, one.digest, &own_pins);
            wanted.push(Wanted { cluster, content, pins: one.all_pins.clone() });
            found.insert(key, one);
            tokio::task::yield_now().await;
        }
        self.memory.found = found;
        Ok(Resolved { spec, of: (self.desired.digest, self.desired.reconcile.clone()), layout, wanted, pins, commit })
    }

    fn object(&self, spec: Value) -> Value {
        let AppId { namespace, name } = &self.desired.id;
        json!({"apiVersion": API_VERSION, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
    }

    /// By target, the UID of its cluster. One that does not say is left for its App to report.
    async fn identify(&mut self, account: &Cluster, layout: &Layout) -> Vec<String> {
        let (all, known) = (BTreeSet::from_iter(layout.targets.iter().map(|it| &it.access)), &mut self.memory.clusters);
        let secret = |access: &Access| if let Access::Secret(name) = access { Some(name.clone()) } else { None };
        {
            let news = &mut *locked(&self.family.news);
            news.followed.extend(all.iter().copied().filter_map(secret));
            let changed = std::mem::take(&mut news.changed);
            known.retain(|access, _| all.contains(access) && secret(access).is_none_or(|it| !changed.contains(&it)));
        }
        let (controller, home) = (self.controller, &self.desired.id.namespace);
        let ask = |access: Access| async move {
            let identity = async {
                let Some(name) = secret(&access) else { return controller.cluster.identity().await };
                let secret = account.kubeconfig_secret(home, &name).await?;
                Cluster::of_secret(&secret, None, controller.settings.addresses, Arc::new(drop)).await?.identity().await
            };
            let uid = tokio::time::timeout(PATIENCE, Box::pin(identity)).await.ok().and_then(Result::ok);
            (access, uid.unwrap_or_default())
        };
        let asked = Vec::from_iter(all.into_iter().filter(|access| !known.contains_key(access)).cloned().map(ask));
        known.extend(stream::iter(asked).buffer_unordered(SIDE_BY_SIDE).boxed().collect::<Vec<_>>().await);
        layout.targets.iter().map(|target| known.get(&target.access).cloned().unwrap_or_default()).collect()
    }

    async fn find(&mut self, account: &Cluster, part: AppSpec, inputs: Inputs, pins: &Pins) -> Result<Found, Failure> {
        let id = &self.desired.id;
        let mut request = self.controller.render_request(account, id, &part);
        request.pinning = Some(Pinning::Find(pins.clone()));
        let (mut all_pins, object) = (inputs.pins(), self.object(json!(part)));
        inputs.supply(&mut request);
        request.fresh_since = Some(self.since);
        let (isolation, family) = (self.controller.isolation.clone(), self.family.clone());
        if let Some((isolation, request)) = isolation.clone().zip(Some(request.clone())) {
            let wake: Wake = Arc::new(move |_| family.note(|news| news.must_read = true));
            let follow = tokio::task::spawn_blocking(move || isolation.follow(&request, &part, &wake));
            let heads = follow.await.map_err(|_| failure::fault())?;
            self.memory.commit = self.memory.commit.take().or(heads.commit);
            self.memory.following.push(heads.following);
        }
        let render = move || match isolation {
            Some(isolation) => isolation.render(&request, object),
            None => Ok(lockage_source::render(&request, Some(&lockage_source::app_of_object(object)?), &|_| {})?),
        };
        let rendered = tokio::task::spawn_blocking(render).await.map_err(|_| failure::fault())?;
        let rendered = rendered.map_err(|Unrendered { problems, crowded_out }| {
            failure::of_problems(State::SourceFailed, account, &problems).transient_if(crowded_out)
        })?;
        let (pins, digest) = rendered.found.ok_or_else(failure::fault)?;
        all_pins.extend(pins.clone());
        Ok(Found { pins, all_pins: all_pins.into(), digest, commit: rendered.commit })
    }
}
