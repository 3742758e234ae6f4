//! A rollout's copy of the record: widened before any write, and narrowed after.

use lockage_core::ObjectRef;
use lockage_core::plan::observed::Observed;
use lockage_core::record::{Applied, CanaryRecord, Entry, Record, Revision};

use crate::cluster::Cluster;
use crate::error::Error;
use crate::plan::{MemberView, Plan};
use crate::record::{Lease, Stored};

pub struct Ledger {
    pub stored: Stored,
    /// Whether it differs from what is stored.
    pub dirty: bool,
    /// It is written only under the Lease.
    pub lease: Option<Lease>,
    /// Its deletion has begun, so it is never written again.
    pub is_erased: bool,
}

impl Ledger {
    pub fn new(Plan { survey, removals, .. }: &Plan) -> Self {
        let (mut stored, owner) = (survey.stored.clone(), &survey.options().owner);
        stored.inherited = owner.is_some() && !survey.target.is_new() && (survey.is_unowned() || stored.inherited);
        stored.set_owner(owner.as_deref(), survey.cluster());
        for removal in removals.iter().filter(|removal| removal.is_unclaimed) {
            stored.record.inventory.insert(removal.id.clone(), removal.entry.clone());
        }
        let mut ledger = Self { stored, dirty: false, lease: None, is_erased: false };
        removals.iter().filter(|removal| removal.is_spared).for_each(|removal| ledger.spare(&removal.id));
        ledger
    }

    pub fn record(&self) -> &Record {
        &self.stored.record
    }

    pub fn entry(&self, id: &ObjectRef) -> Option<&Entry> {
        self.stored.record.inventory.get(id)
    }

    pub fn entry_mut(&mut self, id: &ObjectRef) -> Option<&mut Entry> {
        self.stored.record.inventory.get_mut(id)
    }

    pub fn active_mut(&mut self) -> Option<&mut Revision> {
        self.stored.record.revisions.last_mut()
    }

    /// The record's canary, to be changed.
    pub fn canary_mut(&mut self) -> Option<&mut CanaryRecord> {
        self.dirty |= self.stored.record.canary.is_some();
        self.stored.record.canary.as_mut()
    }

    pub fn is_writable(&self) -> bool {
        self.lease.is_some() && !self.is_erased
    }

    pub async fn commit(&mut self, cluster: &Cluster) -> Result<(), Error> {
        if self.dirty && self.is_writable() && self.record().active().is_some() {
            self.stored.commit(cluster).await?;
            self.dirty = false;
        }
        Ok(())
    }

    pub async fn release(&mut self) {
        if let Some(lease) = self.lease.take() {
            lease.release().await;
        }
    }

    /// Notes that the member, as it was `observed`, is what is wanted.
    pub fn note_applied(&mut self, view: MemberView<'_>, observed: &Observed) {
        if let (Some(seen), Some(entry)) = (observed.seen(), self.entry_mut(&view.member.id)) {
            if entry.uid.as_ref() != Some(&seen.marks.uid) {
                entry.run = None;
            }
            (entry.uid, entry.intent) = (Some(seen.marks.uid.clone()), false);
            entry.applied = Some(Applied { digest: view.found.digest, fingerprint: seen.fingerprint });
            (entry.settled, entry.carries, entry.carried) = (seen.stamp, Vec::new(), Vec::new());
            self.dirty = true;
        }
    }

    pub fn spare(&mut self, id: &ObjectRef) {
        self.dirty |= self.entry_mut(id).map(|entry| entry.spared = true).is_some();
    }

    pub fn forget(&mut self, id: &ObjectRef) {
        self.dirty |= self.stored.record.inventory.remove(id).is_some();
    }
}
