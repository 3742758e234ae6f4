//! Where an app's members are: all that it takes to ask for them.

use std::collections::BTreeMap;

use lockage_core::record::Inventory;
use lockage_core::{GroupKind, ObjectRef};
use serde::{Deserialize, Serialize};

use super::codec::is_addressable;
use crate::cluster::Endpoint;

/// The members of one kind in one namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredCollection {
    pub kind: GroupKind,
    pub version: String,
    plural: String,
    pub namespace: String,
    pub extent: Extent,
}

/// What a plan reads of a collection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Extent {
    /// Its one member, by name.
    One(String),
    Metadata,
    Whole,
}

impl StoredCollection {
    pub fn all_in(inventory: &Inventory) -> Vec<Self> {
        let mut all = BTreeMap::new();
        for (id, entry) in inventory.iter().filter(|(_, entry)| !entry.shared) {
            let key = (id.gk(), &id.namespace, &entry.version);
            let own = all.entry(key).and_modify(Self::widen).or_insert_with(|| Self {
                kind: id.group_kind(),
                version: entry.version.clone(),
                plural: entry.plural.clone(),
                namespace: id.namespace.clone(),
                extent: Extent::One(id.name.clone()),
            });
            if entry.settled.is_some() {
                own.extent = Extent::Metadata;
            }
        }
        all.into_values().collect()
    }

    fn widen(&mut self) {
        if matches!(self.extent, Extent::One(_)) {
            self.extent = Extent::Whole;
        }
    }

    /// As it was when they were written. None if the record does not say, or says what is no path.
    pub fn endpoint(&self) -> Option<Endpoint> {
        let Self { kind, version, plural, namespace, extent } = self.clone();
        let name = if let Extent::One(name) = &extent { name } else { "any" };
        let id = ObjectRef::new(&kind.group, &kind.kind, &namespace, name);
        let is_sound = !plural.is_empty() && is_addressable(&id, &version, &plural);
        is_sound.then_some(Endpoint { kind, version, plural, namespaced: !namespace.is_empty(), has_status: false })
    }
}

#[cfg(test)]
mod tests {
    use lockage_core::record::Entry;

    use super::*;

    #[test]
    fn each_is_read_as_a_plan_will_read_it_and_only_at_a_sound_path() {
        let member = |kind: &str, name: &str, entry: Entry| {
            (ObjectRef::new("", kind, "n", name), Entry { version: "v1".into(), plural: format!("{kind}s"), ..entry })
        };
        let settled = Entry { settled: Some(Default::default()), ..Entry::default() };
        let inventory = Inventory::from([
            member("a", "only", Entry::default()),
            member("a", "shared", Entry { shared: true, ..Entry::default() }),
            member("b", "first", Entry::default()),
            member("b", "second", Entry::default()),
            member("c", "first", settled),
            member("c", "second", Entry::default()),
        ]);
        let all = StoredCollection::all_in(&inventory);
        let extents = Vec::from_iter(all.iter().map(|it| it.extent.clone()));
        assert_eq!(extents, [Extent::One("only".into()), Extent::Whole, Extent::Metadata]);
        assert_eq!(all[1].endpoint().unwrap().plural, "bs");
        for plural in ["", "pods/web/proxy", ".."] {
            assert!(StoredCollection { plural: plural.into(), ..all[1].clone() }.endpoint().is_none(), "{plural}");
        }
    }
}
