//! A Fleet's targets as a command finds them: each one's cluster, and its record.

use std::collections::BTreeMap;
use std::sync::Arc;

use lockage_core::fleet::{Layout, Target, TargetRecord};
use lockage_core::record::{Access, Location};
use lockage_core::{AppId, Problem, words};
use lockage_engine::cluster::{Cluster, SharedLists};
use lockage_source::FleetFile;

use super::clusters::{Clusters, Reached, promptly, side_by_side};
use super::flags::TargetArgs;
use crate::flow::exit::Failure;
use crate::flow::session::Session;

pub struct Fleet {
    pub id: AppId,
    pub file: Arc<FleetFile>,
    pub layout: Layout,
    /// By target.
    pub sites: Vec<Site>,
    /// Whether `--target` leaves some out.
    pub is_partial: bool,
    /// For a Fleet that a controller runs: the targets that have an App, which stand in for the records' list.
    pub with_apps: Option<Vec<Location>>,
    pub(super) clusters: Clusters,
}

/// One target's app.
pub struct Site {
    pub location: Location,
    pub app: AppId,
    /// The error says why it, or the record in it, could not be reached.
    pub cluster: Result<Cluster, String>,
    pub record: TargetRecord,
    /// Whether the command is for it. That is so for a suspended one only if `--target` names it.
    pub is_chosen: bool,
}

impl Fleet {
    pub async fn open(session: &mut Session, file: Arc<FleetFile>, args: &TargetArgs) -> Result<Self, Failure> {
        let clusters = Clusters::new(session, &file.spec, file.namespace.clone()).await?;
        let id = AppId { namespace: clusters.home.clone(), name: file.name.clone() };
        let available = clusters.available(&file.spec).await?;
        let layout = Layout::new(&file.spec, &id.namespace, &available).map_err(|faults| file.locate(faults))?;
        let names: Vec<_> = layout.targets.iter().map(|target| &target.name).collect();
        if let Some(name) = args.targets.iter().find(|name| !names.contains(name)) {
            return Err(Failure::Usage(format!("there is no target {name} among {}", words::some_of(&names, 20))));
        }
        let locations = layout.targets.iter().map(|target| Location {
            name: target.name.clone(),
            access: target.access.clone(),
            namespace: target.namespace.clone(),
            cluster: String::new(),
            is_newcomer: false,
        });
        let mut sites = visit(&clusters, &id.name, &Vec::from_iter(locations)).await;
        for (site, target) in sites.iter_mut().zip(&layout.targets) {
            site.is_chosen =
                if args.targets.is_empty() { !target.is_suspended } else { args.targets.contains(&target.name) };
        }
        let mut fleet =
            Self { id, file, layout, sites, is_partial: !args.targets.is_empty(), with_apps: None, clusters };
        fleet.recall_clusters();
        fleet.check_distinct()?;
        fleet.check_own()?;
        Ok(fleet)
    }

    pub fn chosen(&self) -> impl Iterator<Item = (usize, &Site)> {
        self.sites.iter().enumerate().filter(|(_, site)| site.is_chosen)
    }

    /// The last of its revisions that has reached any target.
    pub fn latest(&self) -> u64 {
        self.sites.iter().map(|site| site.record.reached()).max().unwrap_or(0)
    }

    pub fn wave_of(&self, target: usize) -> &lockage_core::fleet::Wave {
        &self.layout.waves[self.layout.targets[target].wave]
    }

    /// The targets that any record knows of.
    pub fn known(&self) -> impl Iterator<Item = &Location> {
        self.sites.iter().flat_map(|site| &site.record.fleet.targets)
    }

    pub fn listed(&self) -> Vec<Location> {
        self.sites.iter().map(|site| site.location.clone()).collect()
    }

    /// A Fleet of the same name from another namespace has its own list, whose targets this one would delete.
    fn check_own(&self) -> Result<(), Failure> {
        let problem = |(site, target): (&Site, &Target)| {
            let theirs = AppId { namespace: site.record.fleet.home.clone(), ..self.id.clone() };
            let message = format!("the target {} is one of the Fleet {theirs}, and this is {}", target.name, self.id);
            let remedy =
                format!("give this Fleet another name or, if it is that one, the namespace {}", theirs.namespace);
            Problem::new(&self.file.place_of(&format!("/targets/{}", target.entry)), message, remedy)
        };
        let all = self.sites.iter().zip(&self.layout.targets);
        let problems =
            Vec::from_iter(all.filter(|(it, _)| it.record.fleet.is_of_another(&self.id.namespace)).map(problem));
        if problems.is_empty() { Ok(()) } else { Err(problems.into()) }
    }

    /// A cluster that does not say which it is today is taken for the one that it was.
    fn recall_clusters(&mut self) {
        let known = self.known().filter(|it| !it.cluster.is_empty()).map(|it| (it.access.clone(), it.cluster.clone()));
        let known: BTreeMap<Access, String> = known.collect();
        for Site { location, .. } in self.sites.iter_mut().filter(|site| site.location.cluster.is_empty()) {
            location.cluster = known.get(&location.access).cloned().unwrap_or_default();
        }
    }

    /// Two targets in one place would each undo the other.
    fn check_distinct(&mut self) -> Result<(), Failure> {
        let (mut problems, mut first) = (Vec::new(), BTreeMap::new());
        for (index, Site { location, cluster, record, .. }) in self.sites.iter().enumerate() {
            // The name of a revision's manifests is random, so it tells one record from all others.
            let stored = record.revisions.last().and_then(|active| active.manifests.last());
            let signs = [
                Some(format!("{:?}", location.access)),
                Some(location.cluster.clone()).filter(|uid| !uid.is_empty()),
                stored.map(|blob| blob.id.clone()),
            ];
            let mut earlier =
                |sign| Some(*first.entry((&location.namespace, sign)).or_insert(index)).filter(|it| *it != index);
            let twin = signs.into_iter().flatten().filter_map(&mut earlier).min();
            let server = cluster.as_ref().ok().map(|cluster| cluster.server().to_owned());
            let neighbour = server.and_then(earlier).filter(|it| {
                stored.is_none() && (location.cluster.is_empty() || self.sites[*it].location.cluster.is_empty())
            });
            let both = |other: usize| format!("the targets {} and {}", self.sites[other].location.name, location.name);
            if let Some(other) = twin {
                let message = format!("{} are both the namespace {} of one cluster", both(other), location.namespace);
                let place = self.file.place_of(&format!("/targets/{}", self.layout.targets[index].entry));
                problems.push(Problem::new(&place, message, "remove one, or give it another namespace"));
            } else if let Some(other) = neighbour {
                let doubt = "they may be one cluster; the right to get the Namespace kube-system would tell";
                self.layout.warnings.push(format!("{} have one server and one namespace, so {doubt}", both(other)));
            }
        }
        if problems.is_empty() { Ok(()) } else { Err(problems.into()) }
    }
}

/// Reads the record of the app `name` in each place. Each location then has the cluster that was found there.
pub(super) async fn visit(clusters: &Clusters, name: &str, locations: &[Location]) -> Vec<Site> {
    let reached = clusters.reach(locations.iter().map(|location| &location.access)).await;
    let visit = async |location: &Location| {
        let app = AppId { namespace: location.namespace.clone(), name: name.to_owned() };
        let (cluster, uid, record) = match reached[&location.access].clone() {
            Ok(Reached { cluster, uid }) => {
                match promptly(&cluster, lockage_engine::target_record(&cluster, &app)).await {
                    Ok(record) => (Ok(cluster), uid, record),
                    Err(why) => (Err(why), uid, TargetRecord::default()),
                }
            }
            Err(why) => (Err(why), String::new(), TargetRecord::default()),
        };
        Site { location: Location { cluster: uid, ..location.clone() }, app, cluster, record, is_chosen: true }
    };
    side_by_side(locations.iter().map(visit)).await
}

/// For one look at each of `sites`, so that those of one cluster list each kind once.
pub(super) fn shared_lists<'a>(sites: impl Iterator<Item = &'a Site>) -> BTreeMap<&'a Access, Arc<SharedLists>> {
    let mut neighbours: BTreeMap<_, Vec<_>> = BTreeMap::new();
    sites.for_each(|site| neighbours.entry(&site.location.access).or_default().push(&site.app));
    neighbours.into_iter().map(|(access, apps)| (access, SharedLists::new(apps.into_iter()))).collect()
}
