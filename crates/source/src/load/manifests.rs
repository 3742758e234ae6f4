//! Text to checked objects, each with its position.

use std::sync::Arc;

use lockage_core::parallel;
use lockage_core::{Manifest, Place, Problem};
use lockage_yaml::{self as yaml, AliasBudget, Detail, Document, Marks, Parsed};

use crate::load::LoadFor;
use crate::load::check::{self, Found};
use crate::load::lfs;
use crate::load::sops::Plaintexts;
use crate::text;

/// What has been read so far, good and bad.
#[derive(Clone, Debug, Default)]
pub struct Loaded {
    pub manifests: Vec<Manifest>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    /// Whether a template or a chart was rendered.
    pub used_values: bool,
}

impl Loaded {
    pub fn append(&mut self, mut other: Self) {
        self.used_values |= other.used_values;
        self.notes.append(&mut other.notes);
        self.manifests.append(&mut other.manifests);
        self.problems.append(&mut other.problems);
        self.warnings.append(&mut other.warnings);
    }

    pub fn finish(self) -> Result<Vec<Manifest>, Vec<Problem>> {
        if self.problems.is_empty() { Ok(self.manifests) } else { Err(self.problems) }
    }

    /// Adds what a check found, turning its pointers into positions.
    pub fn add(&mut self, found: Found, place: impl Fn(&str) -> Place) {
        self.manifests.extend(found.objects.into_iter().map(|(at, object)| Manifest::new(object, place(&at))));
        let before = self.problems.len();
        let faults = found.faults.into_iter();
        self.problems.extend(faults.map(|fault| Problem::new(&place(&fault.pointer), fault.message, fault.remedy)));
        self.problems[before..].sort();
    }

    /// Checks a manifest that has been edited since it was read.
    pub fn add_again(&mut self, Manifest { object, place, confidential, unstable }: Manifest) {
        let before = self.manifests.len();
        self.add(check::objects(object.0, "", LoadFor::Apply), |_| place.clone());
        for manifest in &mut self.manifests[before..] {
            (manifest.confidential, manifest.unstable) = (confidential.clone(), unstable.clone());
        }
    }

    /// Adds the objects of one parsed document.
    pub fn add_document(&mut self, document: &Document, parsed: Parsed, load_for: LoadFor) {
        let Parsed { value, place, second_kind } = parsed;
        if value.is_null() {
            return;
        }
        if let Some(second) = second_kind {
            self.warnings.push(format!("{second}: `kind` is given twice and the last wins; is a `---` line missing?"));
        }
        let found = check::objects(value, "", load_for);
        let detail = if found.faults.is_empty() { Detail::Items } else { Detail::Fields };
        if detail == Detail::Items && found.objects.iter().all(|(pointer, _)| pointer.is_empty()) {
            self.add(found, |_| place.clone());
        } else {
            let marks = Marks::of(document, &place.file, detail);
            self.add(found, |pointer| marks.place(pointer));
        }
    }
}

impl From<Problem> for Loaded {
    fn from(problem: Problem) -> Self {
        vec![problem].into()
    }
}

impl From<Vec<Problem>> for Loaded {
    fn from(problems: Vec<Problem>) -> Self {
        Self { problems, ..Self::default() }
    }
}

impl FromIterator<Loaded> for Loaded {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        parts.into_iter().for_each(|part| all.append(part));
        all
    }
}

/// Reads every document of `text`, going on after a broken one.
pub fn load(text: &str, label: &str, load_for: LoadFor, budget: &AliasBudget, plaintexts: &Plaintexts) -> Loaded {
    /// Enough work to be worth a thread.
    const BATCH_BYTES: usize = 64 << 10;
    let file: Arc<str> = label.into();
    if lfs::is_pointer(text) {
        return lfs::refusal(&Place::whole(label), "this").into();
    }
    let documents = yaml::split(text);
    let batches: Vec<_> = documents.chunks(documents.len().div_ceil(text.len() / BATCH_BYTES + 1).max(1)).collect();
    let read = |batch: &&[Document]| {
        let mut loaded = Loaded::default();
        for document in *batch {
            match document.parse(&file, budget) {
                Ok(mut parsed) => {
                    let (confidential, before) = (plaintexts.restore(&mut parsed.value), loaded.manifests.len());
                    loaded.add_document(document, parsed, load_for);
                    loaded.manifests[before..].iter_mut().for_each(|new| new.confidential.clone_from(&confidential));
                }
                Err(problem) => loaded.problems.push(problem),
            }
        }
        loaded
    };
    let mut loaded: Loaded = parallel::map(&batches, read).into_iter().collect();
    loaded.problems.extend(lfs::pointers_in(text, &loaded.manifests));
    loaded
}

/// Reads the objects in one stream of bytes, which `label` names in positions.
pub fn parse_manifests(bytes: Vec<u8>, label: &str) -> Result<Vec<Manifest>, Vec<Problem>> {
    let text = text::decode(bytes, label).map_err(|problem| vec![problem])?;
    load(&text, label, LoadFor::Apply, &Default::default(), &Plaintexts::default()).finish()
}
