//! Gathers an app's objects from all of its sources.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use lockage_core::api::Source;

use lockage_core::{Manifest, Place, Problem};

use crate::host::{Failure, Host, Signatures};
use crate::load::app::refusals;
use crate::load::sops::Decryptor;
use crate::load::values::{Flags, Values};
use crate::load::{LoadFor, Loaded, files};
use crate::origin::{self, Commit, Fetched, Flag};
use crate::postrender::{PostRender, variables};
use crate::render::assemble::{Piece, assemble, find_pins};
use crate::render::helm::Chart;
use crate::render::jsonnet::Evaluator;
use crate::render::reader::Reader;
use crate::render::{kustomize, template, values_from};
use crate::text::printable;
use crate::{AppFile, Pinning, Rendered, Request};

/// Every object of the app, or every problem found. `progress` hears of each slow step as it starts.
pub fn render(
    request: &Request,
    app: Option<&AppFile>,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Rendered, Vec<Problem>> {
    let refused = app.filter(|_| request.confined.is_some()).map(refusals).unwrap_or_default();
    if !refused.is_empty() {
        return Err(refused);
    }
    let host = Host {
        helm_tests: app.is_some_and(|app| app.spec.runs_helm_tests()),
        target_namespace: app
            .and_then(|app| app.spec.target_namespace.as_deref())
            .or(request.target_namespace.as_deref()),
        // An App that reads a path, or whose sources flags replace, is plainly not meant for the controller.
        foreseen: app
            .filter(|app| {
                request.warns_of_controller
                    && !request.has_sources()
                    && app.spec.sources.iter().all(|it| it.path.is_none())
            })
            .map(|_| Mutex::default()),
        ..Host::new(request, progress)
    };
    let flags = Flags::read(request, &Decryptor::new(&host))?;
    let post_render = PostRender::new(&host, app)?;
    let mut renderer = Renderer {
        host: &host,
        app,
        flags,
        post_render,
        load_for: LoadFor::Apply,
        commit: None,
        commits: RefCell::default(),
    };
    let mut pieces = renderer.flag_sources();
    if let Some(app) = app {
        for (index, source) in app.spec.sources.iter().enumerate().filter(|_| !request.has_sources()) {
            pieces.push(match source.inline {
                Some(_) => Piece::Loaded(app.inline(index)),
                None => renderer.source(
                    source,
                    &|field| app.place_of(&format!("/sources/{index}{field}")),
                    Some(app.folder()),
                ),
            });
            let warnings = host.take_foreseen(&app.place_of(&format!("/sources/{index}")));
            pieces.push(Piece::Loaded(Loaded { warnings, ..Loaded::default() }));
        }
        if host.foreseen.is_some() && app.spec.sources.iter().any(|source| source.remote().is_some()) {
            let warnings =
                refusals(app).iter().map(|it| format!("the controller would refuse this App: {it}")).collect();
            pieces.push(Piece::Loaded(Loaded { warnings, ..Loaded::default() }));
        }
        pieces.push(Piece::Loaded(app.own_objects()));
    }
    if let Some(Pinning::Find(_)) = request.pinning {
        let (found, commit) = (Some(find_pins(&host, pieces)?), renderer.commit.map(|commit| commit.id));
        return Ok(Rendered { found, commit, ..Rendered::default() });
    }
    let (loaded, charts) = assemble(&host, app.map(|app| &app.spec), &renderer.post_render, pieces);
    let Loaded { manifests, mut problems, mut warnings, notes, used_values } = loaded;
    if !problems.is_empty() {
        problems.extend(duplicates(&manifests));
        return Err(problems);
    }
    if used_values {
        warnings.append(&mut renderer.flags.warnings);
    } else if request.has_values() {
        warnings.push("--set and --values have no effect: no source is a chart or a *.j2 file".to_owned());
    }
    if let Some(folder) =
        request.checkout.as_ref().filter(|_| request.fetches.is_none() && !host.has_read_checkout.load(Relaxed))
    {
        warnings.push(format!("--checkout has no effect: no git source is a remote of {}", folder.display()));
    }
    let (commit, author) = renderer.commit.map_or((None, None), |commit| (Some(commit.id), commit.author));
    let unstable = Rendered::unstable_of(&manifests);
    let commits = renderer.commits.into_inner();
    let Signatures { signers, warnings: unverified } = std::mem::take(&mut *host.signatures());
    warnings.extend(unverified);
    let signers = signers.into_iter().collect();
    let reads = request.lender.as_ref().map(|lender| lender.reads().clone()).unwrap_or_default();
    Ok(Rendered { manifests, warnings, notes, commit, author, signers, commits, reads, unstable, charts, found: None })
}

/// What [`Reads::downloads`](crate::Reads::downloads) would be after a render. It verifies as that does, and renders nothing.
pub fn downloads(request: &Request, app: &AppFile) -> Result<Vec<String>, Vec<Problem>> {
    let host = Host::new(request, &|_| {});
    let sum = |(index, source)| match origin::fetch(&host, source, Some(app.folder())) {
        Ok(fetched) => Ok(fetched.sum.unwrap_or_default()),
        Err(failure) => Err(vec![failure.at(&app.place_of(&format!("/sources/{index}")))]),
    };
    app.spec.sources.iter().enumerate().filter(|(_, source)| source.is_download()).map(sum).collect()
}

/// Reads objects to judge rather than to apply: exactly as written, and with or without a name.
pub fn read_objects(files: &[String]) -> Result<Vec<Manifest>, Vec<Problem>> {
    let request = Request { files: files.to_vec(), ..Request::default() };
    let host = Host::new(&request, &|_| {});
    let mut renderer = Renderer {
        host: &host,
        app: None,
        flags: Flags::default(),
        post_render: PostRender::default(),
        load_for: LoadFor::Inspect,
        commit: None,
        commits: RefCell::default(),
    };
    let pieces = renderer.flag_sources();
    assemble(&host, None, &renderer.post_render, pieces).0.finish()
}

/// Where a field of a source was written, by its JSON pointer.
type PlaceOf<'a> = &'a dyn Fn(&str) -> Place;

struct Renderer<'a> {
    host: &'a Host<'a>,
    app: Option<&'a AppFile>,
    flags: Flags,
    post_render: PostRender<'a>,
    load_for: LoadFor,
    commit: Option<Commit>,
    commits: RefCell<BTreeMap<String, String>>,
}

impl Renderer<'_> {
    fn flag_sources(&mut self) -> Vec<Piece> {
        let request = self.host.request;
        let (replaced, warnings) = self.app.map(|app| origin::replaced(app, &request.charts)).unwrap_or_default();
        let mut pieces = vec![Piece::Loaded(Loaded { warnings, ..Loaded::default() })];
        let flags =
            [(Flag::File, &request.files), (Flag::Kustomize, &request.kustomize), (Flag::Chart, &request.charts)];
        for (flag, arguments) in flags {
            let place = Place::whole(flag.name());
            for (index, argument) in arguments.iter().enumerate() {
                let replaced = replaced.get(index).copied().flatten().filter(|_| flag == Flag::Chart);
                pieces.push(match (flag.source(argument), replaced) {
                    (Ok(source), Some(Source { helm, sops, .. })) => {
                        let helm = helm.clone().or(source.helm);
                        self.source(&Source { helm, sops: sops.clone(), ..source }, &|_| place.clone(), None)
                    }
                    (Ok(source), None) => self.source(&source, &|_| place.clone(), None),
                    (Err(failure), _) => Piece::Loaded(failure.at(&place).into()),
                });
            }
        }
        pieces
    }

    /// Fetches and renders one source, of an App in `app_folder` or else of a flag.
    fn source(&mut self, source: &Source, place_of: PlaceOf, app_folder: Option<&Path>) -> Piece {
        self.try_source(source, place_of, app_folder).unwrap_or_else(|problems| Piece::Loaded(problems.into()))
    }

    fn try_source(
        &mut self,
        source: &Source,
        place_of: PlaceOf,
        app_folder: Option<&Path>,
    ) -> Result<Piece, Vec<Problem>> {
        let place = &place_of("");
        let here = |failure: Failure| vec![failure.at(place)];
        let mut fetched = self.fetch(source, app_folder).map_err(here)?;
        self.commit = self.commit.take().or(fetched.commit.take());
        let decryptor = Decryptor::for_source(self.host, source).map_err(here)?;
        if let Some(options) = &source.kustomize {
            let app = self.app.filter(|_| app_folder.is_some());
            return kustomize::render(self.host, &fetched, &decryptor, app, options).map(Piece::Loaded).map_err(here);
        }
        let mut values = self.values_from(source, place_of, &decryptor)?;
        values.overlay(self.with_variables(source, self.own_values(source, &fetched, place, &decryptor)?, place)?);
        let values = values.under(&self.flags);
        if source.is_chart() {
            let namespace = self
                .host
                .target_namespace
                .or(self.app.and_then(|app| app.spec.default_namespace.as_deref()))
                .unwrap_or(&self.host.request.namespace);
            let chart = Chart::prepare(self.host, fetched, &source.helm.clone().unwrap_or_default(), namespace, values);
            return Ok(Piece::Chart(chart.map_err(here)?.into(), place.clone()));
        }
        // A template may include any file of its folder.
        if template::is_template(&fetched.label) {
            fetched.folder().into_iter().for_each(|folder| fetched.depends_on(folder));
        }
        let mut reader = Reader::new(self.load_for, &values, &decryptor);
        reader.skip = self.app.and_then(AppFile::canonical_path);
        reader.from_app = app_folder.is_some();
        reader.directory = source.directory.as_ref();
        reader.jsonnet = Some(Evaluator { host: self.host, fetched: &fetched, options: source.jsonnet.as_ref() });
        Ok(Piece::Loaded(match (app_folder, &source.path) {
            (None, Some(argument)) => reader.argument(argument),
            _ => reader.path(&fetched.path, &fetched.label),
        }))
    }

    fn fetch(&self, source: &Source, app_folder: Option<&Path>) -> Result<Fetched, Failure> {
        let lender = self.host.request.lender.as_ref().map(|lender| (lender, lender.reads().is_open_ended));
        let fetched = origin::fetch(self.host, source, app_folder)?;
        if let Some(((lender, was_open_ended), sum)) = lender.zip(fetched.sum.as_ref()) {
            lender.note_download(sum, was_open_ended);
        }
        if let Some((git, commit)) = source.git.as_ref().zip(fetched.commit.as_ref()) {
            self.commits.borrow_mut().insert(origin::followed(git, commit), commit.id.clone());
        }
        Ok(fetched)
    }

    fn with_variables(&self, source: &Source, mut values: Values, place: &Place) -> Result<Values, Vec<Problem>> {
        match self.post_render.variables.as_ref().filter(|_| source.is_chart()) {
            Some(variables) => variables::substitute_values(variables, &mut values, place).map(|()| values),
            None => Ok(values),
        }
    }

    fn values_from(&self, source: &Source, place_of: PlaceOf, decryptor: &Decryptor) -> Result<Values, Vec<Problem>> {
        let (mut values, mut problems) = (Values::default(), Vec::new());
        for (index, from) in source.values_from().iter().enumerate() {
            let place = place_of(&format!("/helm/valuesFrom/{index}"));
            let from_git = || {
                let (git, mut own) = (
                    Source { git: from.git.clone(), verify: source.verify.clone(), ..Source::default() },
                    Values::default(),
                );
                let file = self.fetch(&git, self.app.map(AppFile::folder)).map_err(|it| vec![it.at(&place)])?;
                own.add_file(&file.path, &file.label, decryptor)?;
                self.with_variables(source, own, &place)
            };
            let added = match from.kind {
                Some(kind) => values_from::add(self.host, kind, from, &place, &mut values),
                None => from_git().map(|own| values.overlay(own)),
            };
            problems.extend(added.err().into_iter().flatten());
        }
        if problems.is_empty() { Ok(values) } else { Err(problems) }
    }

    /// A source's files of values, and over those its own.
    fn own_values(
        &self,
        source: &Source,
        fetched: &Fetched,
        place: &Place,
        decryptor: &Decryptor,
    ) -> Result<Values, Vec<Problem>> {
        let given = source.helm.as_ref().map(|helm| (&helm.values_files, &helm.values));
        let given = given.or(source.template.as_ref().map(|template| (&template.values_files, &template.values)));
        let mut values = Values::default();
        if let Some((names, own)) = given {
            for name in names {
                let own_folder = self.app.map(AppFile::folder).filter(|_| !self.host.is_confined());
                let beside_app = own_folder.map(|folder| folder.join(name)).filter(|path| path.exists());
                let (path, label) = match (fetched.find(name), beside_app) {
                    (Some(path), _) => (path, files::join(&fetched.label, name)),
                    (None, Some(path)) => {
                        let remedy = "keep it with the source, or name it in `valuesFrom` by `git`";
                        self.host.has_borrowed(&format!("{name} from beside the App's file"), remedy);
                        (path.clone(), path.to_string_lossy().into_owned())
                    }
                    (None, None) => {
                        let message = format!("there is no values file {}", printable(name));
                        let remedy = "give its path from the source's folder, or from the App's file";
                        return Err(vec![Problem::new(place, message, remedy)]);
                    }
                };
                values.add_file(&path, &label, decryptor)?;
            }
            values.add(own.clone());
        }
        Ok(values)
    }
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

/// Whether [`render()`] has a use for [`Request::link`].
pub fn has_charts(request: &Request, app: Option<&AppFile>) -> bool {
    !request.charts.is_empty()
        || !request.has_sources() && app.is_some_and(|app| app.spec.sources.iter().any(Source::is_chart))
}

/// Whether [`render()`] has a use for [`Request::link`] or [`Request::read_object`].
pub fn needs_cluster(request: &Request, app: Option<&AppFile>) -> bool {
    let asks = |source: &Source| source.is_chart() || source.reads_cluster();
    let has_variables =
        app.and_then(|app| app.spec.post_build.as_ref()).is_some_and(|it| !it.substitute_from.is_empty());
    has_variables
        || !request.charts.is_empty()
        || !request.has_sources() && app.is_some_and(|app| app.spec.sources.iter().any(asks))
}

/// A warning for whoever plans in `folder`, if that is in a checkout of a repository that the App fetches instead.
pub fn unread_checkout(request: &Request, app: &AppFile, folder: &Path) -> Option<String> {
    let mut origins = app.spec.sources.iter().flat_map(Source::git_origins).peekable();
    origins.peek().filter(|_| request.checkout.is_none() && !request.has_sources())?;
    let checkout = origin::checkout_at(&Host::new(request, &|_| {}), folder).ok()?;
    origins.any(|git| checkout.is_of(&git.url, app.folder())).then(|| {
        "this plan is of what is on the git server, not of this checkout; pass `--checkout .` to plan these files"
            .to_owned()
    })
}
