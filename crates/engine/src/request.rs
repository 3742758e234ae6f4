//! What a run is asked to do.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::try_join;
use lockage_core::object::scope::Scope;
use lockage_core::plan::prune::Guards;
use lockage_core::record::{Outcome, Revision};
use lockage_core::release::chart::{Charts, thaw};
use lockage_core::release::{Content, Release, secrets_of};
use lockage_core::rollout::many::{Claims, Preceding};
use lockage_core::{AppId, GroupKind, Manifest, ObjectRef, Place};

use crate::checks::{TestReporter, Web, fetch_tests};
use crate::cluster::Cluster;
use crate::error::Error;
use crate::record::{Stored, manifests};

/// A kubelet waits 10, 20, 40 and then 80 s before it restarts a container. This outlasts those four, and is still
/// within the default time-out.
const DEGRADED_GRACE_SECONDS: u32 = 180;

/// How a run behaves, whatever it delivers.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Skip the wait after the last phase, and for deleted objects to go.
    pub no_wait: bool,
    /// Skip the dry runs that only verify. Those that decide whether to write remain.
    pub no_preflight: bool,
    /// The longest that the run waits. Five minutes unless set, or unless the App has a progress deadline.
    pub timeout: Option<Duration>,
    /// How long a member may stay Degraded, in place of the App's `degradedGraceSeconds`.
    pub degraded_grace: Option<Duration>,
    /// Create the home and target namespaces if they are missing. The app does not own them.
    pub create_namespace: bool,
    /// Raise the app's collision protection from `Prevent` to `IfNoController`, and take back copies of its objects.
    pub adopt: bool,
    /// After a success, delete the records of the Helm releases whose objects were adopted.
    pub retire_helm: bool,
    /// Before adopting, stand down the Flux and Argo CD objects that deliver the members. Helm's records go as with
    /// `retire_helm`, but nothing is pruned.
    pub take_over: bool,
    pub guards: Guards,
    /// In a run that only mends a revision that was rolled out: write the members that can be, though others cannot.
    pub keep_going: bool,
    /// Write only if the plan has this digest.
    pub expect: Option<String>,
    /// Put the whole of each object to be created in the report.
    pub detail: bool,
    /// Who is running this, for the Lease and the history.
    pub who: String,
    /// The UID of the App that a controller makes this run for.
    pub owner: Option<String>,
    /// A person makes the run in that App's stead, and so can be told of flags.
    pub by_hand: bool,
    /// Sends the HTTP checks among the App's tests.
    pub web: Option<Web>,
    /// Hears how the App's tests go.
    pub witness: Option<TestReporter>,
    /// The apps that go first in the same run, and have yet to. A plan that counts on them is only to be looked at.
    pub preceding: Vec<Arc<Preceding>>,
    /// What the apps of the same run want. None of it is pruned.
    pub claims: Arc<Claims>,
    /// The Fleet's revision that an apply delivers. It is stored in the same write as any revision that the run begins.
    pub fleet_revision: Option<u64>,
    /// Take no step of the App's canary, and remove one that runs.
    pub skip_canary: bool,
    /// What someone has approved. It passes the canary's step that it names.
    pub approved: Option<String>,
    /// The App's latest request to reconcile. The controller tries a failed canary again only after a newer one.
    pub asked: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Apply,
    Rollback { to: u64 },
    Delete { orphan: bool },
}

/// One run's job.
#[derive(Clone)]
pub struct Request {
    pub release: Arc<Release>,
    pub purpose: Operation,
    pub commit: Option<String>,
    /// The commit's author.
    pub author: Option<String>,
    /// Who has signed its sources.
    pub signers: Vec<String>,
    pub options: Options,
    /// What reading the source had to warn of.
    pub warnings: Vec<String>,
    /// The target namespace, or else the default one and those of its sources.
    pub(crate) target_namespaces: Vec<String>,
    pub(crate) charts: Arc<Charts>,
    /// For a repair beside a failed canary: the revision that serves, whose content it holds.
    pub(crate) mends: Option<u64>,
    /// For a delete: the revision whose hooks it holds.
    pub(crate) hooks_of: Option<u64>,
    /// The release with its new generated values blanked, if it has any: what every render of its source shares.
    pub(crate) blanked: Option<Arc<Release>>,
}

impl Request {
    /// To bring `app` to `content`.
    pub async fn apply(cluster: &Cluster, app: &AppId, content: Content, options: Options) -> Result<Self, Error> {
        Self::apply_charts(cluster, app, content, Charts::default(), options).await
    }

    /// The same, for a content in which `charts` have their objects.
    pub fn apply_charts<'a>(
        cluster: &'a Cluster,
        app: &'a AppId,
        mut content: Content,
        charts: Charts,
        options: Options,
    ) -> BoxFuture<'a, Result<Self, Error>> {
        Box::pin(async move {
            let known: Vec<_> = content.manifests.iter().map(|manifest| &manifest.object).collect();
            for test in fetch_tests(cluster, &app.namespace, &content.spec.named_tests(), &known).await? {
                let place = Place::whole(&test.id().to_string());
                content.manifests.push(Manifest::new(test, place));
            }
            let kinds = content.manifests.iter().map(|manifest| (manifest.object.gk(), manifest.object.version()));
            let kinds: BTreeSet<_> = kinds.collect();
            let kinds =
                kinds.into_iter().map(|((group, kind), version)| (GroupKind::new(group, kind), version.to_owned()));
            cluster.discover(&kinds.collect()).await?;
            let scope_of = |kind: &GroupKind| match cluster.served(kind, "").endpoint() {
                Some(endpoint) => Some(if endpoint.namespaced { Scope::Namespaced } else { Scope::Cluster }),
                None => lockage_core::object::scope::built_in(kind)
                    .or_else(|| options.preceding.iter().find_map(|it| Some(it.definition(kind)?.1.scope))),
            };
            let spec = &content.spec;
            let of_sources = spec.sources.iter().filter_map(|source| source.namespace());
            let target_namespaces = match &spec.target_namespace {
                Some(target) => vec![target.clone()],
                None => spec.default_namespace.iter().chain(of_sources).cloned().collect(),
            };
            let mut blanked = (!charts.blanked.is_empty()).then(|| content.clone());
            for manifest in blanked.iter_mut().flat_map(|content| &mut content.manifests) {
                let id = manifest.object.id();
                if let Some((_, object)) = charts.blanked.iter().find(|(other, _)| *other == id) {
                    manifest.object = object.clone();
                }
            }
            let mut release = Release::new(app.clone(), content, scope_of).map_err(Error::Input)?;
            // Another release of the chart may count on them.
            for index in Vec::from_iter(charts.definitions().filter_map(|id| release.index_of(&id))) {
                release.members[index].settings.keep = true;
            }
            cluster.secrets().extend(secrets_of(&release.members));
            let blanked = blanked.and_then(|content| Release::new(app.clone(), content, scope_of).ok()).map(Arc::new);
            Ok(Self {
                release: Arc::new(release),
                purpose: Operation::Apply,
                commit: None,
                author: None,
                signers: Vec::new(),
                warnings: Vec::new(),
                options,
                target_namespaces,
                charts: Arc::new(charts),
                mends: None,
                hooks_of: None,
                blanked,
            })
        })
    }

    /// To bring back revision `to`, or else the last good one before the active one.
    pub async fn rollback(cluster: &Cluster, app: &AppId, to: Option<u64>, options: Options) -> Result<Self, Error> {
        Self::rollback_in(cluster, &Stored::load_ahead(cluster, app).await?, to, options).await
    }

    pub(crate) async fn rollback_in(
        cluster: &Cluster,
        stored: &Stored,
        to: Option<u64>,
        options: Options,
    ) -> Result<Self, Error> {
        let Stored { app, record, .. } = stored;
        let active = record.active().ok_or_else(|| Error::NoSuchApp(app.clone()))?;
        // A rollback that did not finish is resumed, not rolled back in its turn.
        let unfinished =
            active.rollback_of.filter(|_| !active.outcome.is_good() && active.outcome != Outcome::Deleting);
        let revision = match (to, unfinished) {
            (Some(number), _) => record.revisions.iter().find(|revision| revision.number == number),
            (None, Some(_)) => Some(active),
            (None, None) => record.previous_good(),
        };
        let Some(revision) = revision else {
            let lacks = to.map_or("no earlier good revision".into(), |number| format!("no revision {number}"));
            return Err(Error::Impossible(format!(
                "{app} has {lacks}; choose one from `lockage history` and pass it with --to"
            )));
        };
        let mut request = Self::of_revision(cluster, stored, revision, options).await?;
        if to.or(unfinished).is_none() && active.rollback_of.is_some() && revision.number + 1 == active.number {
            let number = revision.number;
            request
                .warnings
                .push(format!("revision {number} is the one that the last rollback left; --to names another"));
        }
        let purpose = Operation::Rollback { to: to.or(unfinished).unwrap_or(revision.number) };
        let signers = record.signers_of(revision.number).to_vec();
        Ok(Self { purpose, commit: revision.commit.clone(), signers, ..request })
    }

    /// To bring the members back to the active revision, from its stored manifests. If its canary has failed, then to
    /// the revision that serves, but for the members that the failed one has written.
    pub async fn repair(cluster: &Cluster, app: &AppId, options: Options) -> Result<Self, Error> {
        let stored = Stored::load_ahead(cluster, app).await?;
        let active = stored.record.active().ok_or_else(|| Error::NoSuchApp(app.clone()))?;
        let serving = stored.record.beside_failed_canary();
        let request = Self::of_revision(cluster, &stored, serving.unwrap_or(active), options).await?;
        Ok(Self { mends: serving.map(|it| it.number), commit: serving.and_then(|it| it.commit.clone()), ..request })
    }

    fn of_revision<'a>(
        cluster: &'a Cluster,
        stored: &'a Stored,
        revision: &'a Revision,
        options: Options,
    ) -> BoxFuture<'a, Result<Self, Error>> {
        Box::pin(async move {
            let (mut content, mut renders) = try_join!(
                manifests::load(cluster, &stored.app, revision),
                stored.load_renders(cluster, revision.number)
            )?;
            let is_frozen = content.manifests.iter().any(|manifest| !manifest.unstable.is_empty());
            if let Some(active) = stored.record.active().filter(|active| is_frozen && active.number != revision.number)
            {
                thaw(&mut content.manifests, &stored.load_renders(cluster, active.number).await?);
                // They no longer describe the manifests, and the next apply finds that the same chart gives those.
                renders.clear();
            }
            Self::apply_charts(cluster, &stored.app, content, Charts { renders, ..Charts::default() }, options).await
        })
    }

    /// To delete `app`, or with `orphan` to let all its objects go.
    pub async fn delete(cluster: &Cluster, app: &AppId, orphan: bool, options: Options) -> Result<Self, Error> {
        let Stored { record, .. } = Stored::load_ahead(cluster, app).await?;
        let hooked = record.active().filter(|active| active.delete_hooks && !orphan);
        let content = match hooked {
            Some(active) => manifests::load(cluster, app, active).await?,
            None => Content::default(),
        };
        let mut request = Self::apply(cluster, app, content, options).await?;
        request.release = Arc::new(Arc::unwrap_or_clone(request.release).delete_hooks());
        Ok(Self { purpose: Operation::Delete { orphan }, hooks_of: hooked.map(|it| it.number), ..request })
    }

    pub fn app(&self) -> &AppId {
        &self.release.app
    }

    /// Whether the member is a CRD in a chart's `crds/`, which the app uses as it finds it.
    pub fn uses_as_found(&self, id: &ObjectRef) -> bool {
        self.charts.definitions().any(|definition| definition == *id)
    }

    /// Whether the member has a generated value that the next render would not give it.
    pub(crate) fn holds_new_value(&self, id: &ObjectRef) -> bool {
        self.charts.blanked.iter().any(|(other, _)| other.gk() == id.gk() && other.name == id.name)
    }

    pub(crate) fn degraded_grace(&self) -> Duration {
        let seconds = self.release.spec.degraded_grace_seconds.unwrap_or(DEGRADED_GRACE_SECONDS);
        let longest = Duration::from_secs(u32::MAX.into());
        self.options.degraded_grace.map_or(Duration::from_secs(seconds.into()), |grace| grace.min(longest))
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        let fallback = self.release.spec.progress_deadline_minutes.is_none().then_some(Duration::from_secs(300));
        self.options.timeout.or(fallback)
    }
}
