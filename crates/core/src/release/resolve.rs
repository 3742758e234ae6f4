//! Makes a release of what a source holds.

use std::collections::{BTreeMap, HashMap};

use super::member::{Member, member};
use super::place::{Namespaces, leaving_kube_system, place};
use super::{change_rules, foreign, is_helm_test, restart};
use crate::api::{AppSpec, AppTest};
use crate::health::Rules;
use crate::object::digest::{Digest, Hasher, Key};
use crate::object::id::kinds;
use crate::object::scope::{Defined, Scope};
use crate::object::text;
use crate::record::Occasion;
use crate::{AppId, GroupKind, Manifest, ObjectRef, Place, Problem, checks};

/// What a source, or a stored revision, holds.
#[derive(Clone, Debug, Default)]
pub struct Content {
    pub spec: AppSpec,
    pub manifests: Vec<Manifest>,
    /// A stored revision's health rules. For a fresh source they are gathered from the spec and the manifests.
    pub rules: Option<Rules>,
}

/// Everything that one revision of an app wants.
#[derive(Clone, Debug)]
pub struct Release {
    pub app: AppId,
    /// Without what only says where objects come from, since `members` holds the outcome of that.
    pub spec: AppSpec,
    pub rules: Rules,
    /// In order of identity.
    pub members: Vec<Member>,
    pub warnings: Vec<String>,
    /// The member that defines each custom kind.
    definitions: HashMap<GroupKind, usize>,
}

/// A content with every object cleaned, placed and checked.
pub struct Resolved {
    /// As in [`Release`].
    pub spec: AppSpec,
    pub rules: Rules,
    /// In the order in which they were written.
    pub members: Vec<Member>,
    pub warnings: Vec<String>,
}

impl Content {
    /// `home` is the namespace of objects that name none, and `scope_of` knows the kinds that the cluster serves.
    pub fn resolve(
        self,
        home: Option<&str>,
        scope_of: impl Fn(&GroupKind) -> Option<Scope>,
    ) -> Result<Resolved, Vec<Problem>> {
        let Self { mut spec, mut manifests, rules } = self;
        let helm_tests = match spec.runs_helm_tests() {
            true => checks::release_helm_hooks(&mut manifests, is_helm_test),
            false => Vec::new(),
        };
        manifests.retain(|manifest| !foreign::is_left_out(&manifest.object));
        let gathered = rules.map_or_else(|| Rules::gather(&spec, &mut manifests), |rules| Ok((rules, Vec::new())));
        let ((rules, mut warnings), mut problems) = match gathered {
            Ok(gathered) => (gathered, Vec::new()),
            Err(problems) => (Default::default(), problems),
        };
        let (target, default) = (spec.target_namespace.take(), spec.default_namespace.take());
        let home = default.as_deref().or(home);
        warnings.extend(target.as_deref().and_then(|target| leaving_kube_system(&manifests, target)));
        problems.extend(place(&mut manifests, Namespaces { home, target: target.as_deref() }, scope_of));
        if spec.runs_helm_tests() && helm_tests.is_empty() {
            warnings.push("spec.tests asks for Helm's test hooks, and the source has none".into());
        }
        problems.extend(checks::take_tests(&mut spec, &mut manifests, &helm_tests, target.as_deref().or(home)));
        warnings.extend(rules.unused_probes(manifests.iter().map(|manifest| &manifest.object)));

        spec.take_control();
        spec.sources.clear();
        (spec.patches, spec.images, spec.post_build) = Default::default();
        spec.phases.iter_mut().for_each(|phase| phase.objects.clear());
        let mut members: Vec<Member> = manifests.into_iter().map(|m| member(m, &spec, &mut problems)).collect();
        if spec.restart_on_config_change {
            restart::mark(&mut members);
        }
        problems.extend(change_rules::level(&mut members).err());
        warnings.extend(unhonoured(&members));
        problems.sort();
        if problems.is_empty() { Ok(Resolved { spec, rules, members, warnings }) } else { Err(problems) }
    }
}

impl Release {
    pub fn new(
        app: AppId,
        content: Content,
        scope_of: impl Fn(&GroupKind) -> Option<Scope>,
    ) -> Result<Self, Vec<Problem>> {
        let Resolved { spec, rules, mut members, warnings } = content.resolve(Some(&app.namespace), scope_of)?;
        let absent =
            |(at, tests): (String, &Vec<AppTest>)| Some((at, tests.iter().find(|it| it.spec.is_none())?.clone()));
        if let Some((pointer, test)) = spec.test_lists().into_iter().find_map(absent) {
            let message = format!("the Test {}, or one in its suite, does not exist", test.name);
            let remedy = format!("put it among the manifests, or create it in the namespace {}", app.namespace);
            return Err(vec![Problem::new(
                &Place::whole(&format!("spec{}", pointer.replace('/', "."))),
                message,
                remedy,
            )]);
        }
        members.sort_by(|a, b| a.id.cmp(&b.id));
        let defined =
            members.iter().zip(0..).filter_map(|(member, index)| Some((Defined::by(&member.object)?.kind, index)));
        Ok(Self { app, spec, rules, definitions: defined.collect(), members, warnings })
    }

    /// The release that deleting the app rolls out: only the hooks of that occasion.
    pub fn delete_hooks(mut self) -> Self {
        self.members.retain(|member| member.hook().is_some_and(|hook| hook.moment(Occasion::Delete).is_some()));
        Self { definitions: HashMap::new(), warnings: Vec::new(), ..self }
    }

    /// The release as it is written, if that takes the app's key. Also gives the marks that were made with it, which
    /// differ between plans until the key and any generated value are stored.
    pub fn sealed(&self, key: Option<&Key>) -> Option<(Self, Vec<String>)> {
        let mut release = self.members.iter().any(|member| member.secret_config.is_some()).then(|| self.clone())?;
        let marks = restart::seal(&mut release.members, key);
        Some((release, marks))
    }

    pub fn index_of(&self, id: &ObjectRef) -> Option<usize> {
        self.members.binary_search_by(|member| member.id.cmp(id)).ok()
    }

    /// The CRD among the members that defines `kind`.
    pub fn definition(&self, kind: &GroupKind) -> Option<usize> {
        self.definitions.get(kind).copied()
    }

    /// The members without which the server would refuse to write `member`.
    pub fn prerequisites(&self, member: &Member) -> impl Iterator<Item = usize> {
        let (id, object) = (&member.id, &member.object);
        let (role, name) = (text(&object["roleRef"]["kind"]), text(&object["roleRef"]["name"]));
        let named = match id.gk() {
            kinds::ROLE_BINDING if role == "Role" => Some(ObjectRef::new(kinds::RBAC, role, &id.namespace, name)),
            kinds::ROLE_BINDING | kinds::CLUSTER_ROLE_BINDING => Some(ObjectRef::new(kinds::RBAC, role, "", name)),
            kinds::POD => {
                Some(ObjectRef::new("", "ServiceAccount", &id.namespace, text(&object["spec"]["serviceAccountName"])))
            }
            _ => None,
        };
        let namespace = self.index_of(&ObjectRef::of_namespace(&id.namespace));
        [namespace, self.definition(&id.group_kind()), named.and_then(|id| self.index_of(&id))].into_iter().flatten()
    }

    /// A hash of the whole content. Two releases with the same one are the same revision.
    pub fn digest(&self, key: &Key) -> Digest {
        self.digest_with(self.members.iter().map(|member| member.digest(key)))
    }

    /// The same, from a digest of each member.
    pub fn digest_with(&self, members: impl Iterator<Item = Digest>) -> Digest {
        let mut hasher = Hasher::default();
        hasher.value(&serde_json::json!([self.spec, self.rules])).digest(Self::digest_of_members(members)).finish()
    }

    /// A hash of the members' digests, given in order of identity.
    pub fn digest_of_members(digests: impl Iterator<Item = Digest>) -> Digest {
        digests.fold(&mut Hasher::default(), Hasher::digest).finish()
    }
}

/// One warning for each annotation of another tool that has no effect here.
fn unhonoured(members: &[Member]) -> Vec<String> {
    let mut carriers: BTreeMap<&String, Vec<&ObjectRef>> = BTreeMap::new();
    for member in members {
        for annotation in &member.settings.foreign.unhonoured {
            carriers.entry(annotation).or_default().push(&member.id);
        }
    }
    let warning = |(annotation, ids): (&String, Vec<&ObjectRef>)| {
        format!("the annotation {annotation} is not honoured (on {})", crate::words::some_of(&ids, 2))
    };
    carriers.into_iter().map(warning).collect()
}
