//! The record's bytes: JSON, compressed with a checksum. They are read as untrusted input.

use std::io::{BufWriter, Read};

use lockage_core::ObjectRef;
use lockage_core::record::{Entry, Inventory};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// About a million entries.
pub const LARGEST_INVENTORY: u64 = 512 << 20;
pub const LARGEST_MANIFESTS: u64 = 2 << 30;

pub fn encode(value: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1)?;
    encoder.include_checksum(true)?;
    let mut writer = BufWriter::with_capacity(1 << 16, encoder);
    serde_json::to_writer(&mut writer, value)?;
    writer.into_inner()?.finish()
}

/// The error never quotes the content, which may be a Secret's.
pub fn decode<T: DeserializeOwned>(bytes: &[u8], largest: u64) -> Result<T, String> {
    let mut json = Vec::new();
    let read = zstd::Decoder::new(bytes).and_then(|decoder| decoder.take(largest + 1).read_to_end(&mut json));
    match read {
        Err(error) => Err(format!("it does not decompress ({error})")),
        Ok(size) if size as u64 > largest => Err(format!("it expands past {} MiB", largest >> 20)),
        Ok(_) => {
            let wrong_at = |column: usize| format!("its JSON is wrong at column {column}");
            let json = str::from_utf8(&json).map_err(|error| wrong_at(error.valid_up_to() + 1))?;
            serde_json::from_str(json).map_err(|error| wrong_at(error.column()))
        }
    }
}

/// Whether these make the path of an object, and of nothing else.
pub fn is_addressable(id: &ObjectRef, version: &str, plural: &str) -> bool {
    id.is_addressable() && [version, plural].iter().all(|step| !step.contains('/') && !step.starts_with('.'))
}

/// What turns one inventory into another. From an empty one, it is the whole inventory.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    put: Vec<(ObjectRef, Entry)>,
    drop: Vec<ObjectRef>,
}

impl Changes {
    pub fn between(old: &Inventory, new: &Inventory) -> Self {
        let changed = new.iter().filter(|(id, entry)| old.get(id) != Some(entry));
        Self {
            put: changed.map(|(id, entry)| (id.clone(), entry.clone())).collect(),
            drop: old.keys().filter(|id| !new.contains_key(id)).cloned().collect(),
        }
    }

    pub fn count(&self) -> usize {
        self.put.len() + self.drop.len()
    }

    pub fn apply(self, inventory: &mut Inventory) -> Result<(), String> {
        if let Some((id, _)) = self.put.iter().find(|(id, entry)| !is_addressable(id, &entry.version, &entry.plural)) {
            return Err(format!("it lists {id:?}, which is no object's name"));
        }
        for id in &self.drop {
            inventory.remove(id);
        }
        match inventory.is_empty() {
            // Built at once its nodes are full, and otherwise half empty.
            true => *inventory = self.put.into_iter().collect(),
            false => inventory.extend(self.put),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn inventory() -> impl Strategy<Value = Inventory> {
        let id = "[a-d]".prop_map(|name| ObjectRef::new("", "ConfigMap", "n", &name));
        let entry = (any::<Option<u64>>(), any::<[bool; 4]>(), "\\PC{0,4}", prop::option::of("[0-9]")).prop_map(
            |(left, [intent, shared, keep, hook], phase, uid)| Entry {
                left,
                intent,
                shared,
                keep,
                hook,
                phase,
                uid,
                ..Entry::default()
            },
        );
        prop::collection::btree_map(id, entry, 0..4)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn changes_survive_encoding(mut old in inventory(), new in inventory()) {
            let bytes = encode(&Changes::between(&old, &new)).unwrap();
            decode::<Changes>(&bytes, LARGEST_INVENTORY).unwrap().apply(&mut old).unwrap();
            prop_assert_eq!(old, new);
        }

        #[test]
        fn damage_never_reads_as_another_inventory(written in inventory(), at: prop::sample::Index, flip in 1..=255_u8) {
            let mut bytes = encode(&Changes::between(&Inventory::new(), &written)).unwrap();
            *at.get_mut(&mut bytes) ^= flip;
            if let Ok(changes) = decode::<Changes>(&bytes, LARGEST_INVENTORY) {
                prop_assert_eq!(changes.put.into_iter().collect::<Inventory>(), written);
            }
        }
    }

    #[test]
    fn a_bomb_and_a_nameless_entry_are_refused() {
        let bomb = encode(&"x".repeat(3 << 20)).unwrap();
        assert_eq!(decode::<String>(&bomb, 1 << 20).unwrap_err(), "it expands past 1 MiB");
        let nameless = Changes { put: vec![(ObjectRef::new("", "Pod", "n", ""), Entry::default())], drop: Vec::new() };
        assert!(nameless.apply(&mut Inventory::new()).is_err());
    }
}
