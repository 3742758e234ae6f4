//! Gathers an app's objects from all of its sources.

use std::collections::HashMap;
use std::path::Path;

use lockage_core::{Manifest, Place, Problem};

use crate::check::Purpose;
use crate::files::Reader;
use crate::load::Loaded;
use crate::text::printable;
use crate::values::Values;
use crate::{AppFile, Rendered, Request};

/// Every object of the app, or every problem found. `progress` hears of each slow step as it starts.
pub fn render(
    request: &Request,
    app: Option<&AppFile>,
    _progress: &(dyn Fn(&str) + Sync),
) -> Result<Rendered, Vec<Problem>> {
    let values = Values::from_flags(&request.set, &request.values)?;
    let mut reader = Reader::new(Purpose::Apply, &values);
    reader.skip = app.and_then(AppFile::canonical_path);
    let mut loaded: Loaded = request.files.iter().map(|file| reader.argument(file)).collect();
    for name in request.kustomize.iter().chain(&request.charts) {
        loaded.problems.push(Problem::new(&Place::whole(name), "this renderer is not supported", "render it first"));
    }
    if let Some(app) = app {
        reader.from_app = true;
        for (index, source) in app.spec.sources.iter().enumerate().filter(|_| !request.has_sources()) {
            if let Some(path) = &source.path {
                let path = app.folder().join(Path::new(path));
                loaded.append(reader.path(&path, &path.to_string_lossy()));
            }
            loaded.append(app.inline(index));
        }
        loaded.append(app.own_objects());
    }
    let Loaded { manifests, mut problems, warnings } = loaded;
    if !problems.is_empty() {
        problems.extend(duplicates(&manifests));
        return Err(problems);
    }
    Ok(Rendered { manifests, warnings, ..Rendered::default() })
}

/// Objects written twice. Whether two are the same can depend on their scope, so this only adds to a failure's list.
fn duplicates(manifests: &[Manifest]) -> Vec<Problem> {
    let mut first = HashMap::new();
    let twin = |(index, Manifest { object, place, .. }): (usize, &Manifest)| {
        let earlier = *first.entry(object.id()).or_insert(index);
        (earlier != index).then(|| {
            let message = format!("{} is also at {}", printable(&object.id().to_string()), manifests[earlier].place);
            Problem::new(place, message, "remove or rename one of them")
        })
    };
    manifests.iter().enumerate().filter_map(twin).collect()
}
