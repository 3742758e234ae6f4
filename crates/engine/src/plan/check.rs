//! Asks the server's dry run what each write would do.

use futures::{StreamExt, stream};
use lockage_core::app::drift_digest;
use lockage_core::object::id::kinds;
use lockage_core::object::refusal::{Meaning, Refusal};
use lockage_core::object::{diff, fields};
use lockage_core::plan::assess::Need;
use lockage_core::plan::observed::Observed;
use lockage_core::plan::write::{Comparison, Obstacles, Takeover, literal_variables, stays_headless};
use lockage_core::record::Carried;
use lockage_core::rollout::report::{Action, Change};
use lockage_core::{Object, ObjectRef, words};

use super::rehearse::{Leftovers, Rehearsal};
use super::replace::{check_immutable, check_refused, check_replace};
use super::survey::{MemberView, Survey, Use};
use super::write::Checked;
use super::{adopt, reviewer};
use crate::cluster::{Endpoint, WINDOW};
use crate::error::Error;
use crate::event::Event;
use crate::record::manifests::manifests_of;

/// A Secret that was edited, or that leaves, no longer tells what it held. Other members may still hold that, and the active
/// revision knows it.
pub async fn learn_former_secrets(survey: &Survey) -> Result<(), Error> {
    let (record, is_secret) = (&survey.stored.record, |id: &ObjectRef| id.gk() == kinds::SECRET);
    let due = || survey.views().filter(|it| it.found.need != Need::Nothing);
    let is_edited = |it: MemberView| {
        it.entry().is_some_and(|entry| drift_digest(survey.app(), entry, &it.found.observed).is_some())
    };
    let is_lost = due().filter(|it| is_secret(&it.member.id)).any(is_edited)
        || record.inventory.keys().any(|id| is_secret(id) && survey.request.release.index_of(id).is_none());
    let may_show = due().any(|it| !is_secret(&it.member.id) && it.found.observed.seen().is_some());
    let Some(active) = record.active().filter(|_| is_lost && may_show) else { return Ok(()) };
    match manifests_of(survey.cluster(), survey.app(), record, active.number).await {
        Err(error) if error.is_transient() => Err(error),
        // Whoever may not read it is shown only objects that they may read.
        _ => Ok(()),
    }
}

/// The members that need a change, in order. `missing` are the namespaces that do not exist yet.
pub async fn check_members(survey: &Survey, missing: &[String]) -> Vec<(usize, Checked)> {
    let due: Vec<usize> = survey.views().filter(|it| it.found.need != Need::Nothing).map(|it| it.index).collect();
    for live in due.iter().filter_map(|index| survey.found[*index].observed.object()) {
        survey.cluster().secrets().learn(live);
    }
    let (total, mut done) = (due.len(), 0);
    let checks = stream::iter(due).map(|index| async move { Some((index, check(survey.view(index), missing).await?)) });
    let checks = checks.buffer_unordered(WINDOW).inspect(|_| {
        done += 1;
        survey.cluster().tell(Event::Progress { activity: "checking", done, total });
    });
    let mut checked: Vec<_> = checks.filter_map(std::future::ready).boxed().collect().await;
    checked.sort_by_key(|(index, _)| *index);
    checked
}

/// None if the member needs no change.
async fn check(view: MemberView<'_>, missing: &[String]) -> Option<Checked> {
    let MemberView { member, found, .. } = view;
    let change = |action| Change::new(&member.id, view.phase_name(), action);
    let action = if matches!(found.need, Need::Adopt(_)) { Action::Adopt } else { Action::Update };
    Some(match (&found.need, &found.observed, &found.endpoint) {
        (Need::Collision(owner), ..) => {
            let why = format!("it exists, and belongs to {owner}; {}", view.remedy(owner));
            change(Action::Create).refused(why).into()
        }
        (_, Observed::Unreadable(refusal), _) => {
            let recorded = view.entry().is_some_and(|entry| entry.applied.is_some());
            let mut change = change(if recorded { Action::Update } else { Action::Create });
            if recorded && member.is_confidential() && refusal.meaning() == Meaning::NoAccess {
                change = change.noting(reviewer::unseen_change(member));
            }
            Checked::refused(change, refusal.clone())
        }
        (Need::Recreate, ..) => {
            change(Action::Create).unverified("it is being deleted, and is created once it has gone").into()
        }
        (_, observed, None) => {
            let mut change = change(if observed.seen().is_some() { action } else { Action::Create });
            change.diff = observed.object().map(|live| view.estimate(live)).unwrap_or_default();
            Checked::refused(change, Refusal { code: 404, ..Refusal::default() })
        }
        (_, Observed::Absent, Some(endpoint)) => Checked {
            warnings: lost_in_replacement(view).into_iter().collect(),
            ..check_create(view, missing, endpoint, change(Action::Create)).await
        },
        (need, Observed::Present(seen), Some(endpoint)) => {
            let live = seen.object.as_ref()?;
            let rehearsal = Rehearsal { draft: view.draft().over(live), ..view.rehearsal(endpoint) };
            if *need == Need::Rerun || (action == Action::Adopt && member.hook().is_some() && member.runs_once()) {
                let change = change(Action::Replace).noting("the hook runs again");
                check_replace(view, rehearsal, live, change).await
            } else {
                let mut checked = check_update(view, rehearsal, live, change(action)).await?;
                checked
                    .warnings
                    .extend(literal_variables(member, live).map(|warning| format!("{}: {warning}", member.id)));
                checked
            }
        }
    })
}

/// A warning, if a run ended between deleting the member and creating it, with values that only it knew.
fn lost_in_replacement(view: MemberView<'_>) -> Option<String> {
    let id = &view.member.id;
    let carried = Carried::recorded_in(view.entry()?);
    let lost: Vec<_> = carried.iter().filter(|it| it.is_withheld()).map(|it| &it.field).collect();
    let names = words::some_of(&lost, 10);
    (!lost.is_empty()).then(|| format!("{id}: its replacement was cut short, and what others had set is lost: {names}"))
}

async fn check_create(view: MemberView<'_>, missing: &[String], endpoint: &Endpoint, change: Change) -> Checked {
    let survey = view.survey;
    if survey.request.options.no_preflight {
        return Change { verified: false, ..change }.into();
    }
    let (rehearsal, id, mark) = (view.rehearsal(endpoint), &view.member.id, survey.mark());
    let own = survey.request.release.index_of(&ObjectRef::of_namespace(&id.namespace));
    if !missing.contains(&id.namespace)
        && !own.is_some_and(|own| matches!(survey.found[own].need, Need::Create | Need::Recreate))
    {
        return Checked { refusal: rehearsal.create(&id.namespace, &mark).await.err(), ..change.into() };
    }
    // The 404 for a missing namespace hides every other fault. A rehearsal in `default` shows those that do not
    // depend on where the object is, which a Pod's do, through a LimitRange.
    let invalid =
        |refusal: &Refusal| refusal.meaning() == Meaning::Invalid && (id.gk() != kinds::POD || refusal.code == 500);
    match rehearsal.create("default", &mark).await.err().filter(invalid) {
        Some(refusal) => Checked::refused(change, refusal),
        None => {
            change.unverified(format!("it cannot be fully checked until the Namespace {} exists", id.namespace)).into()
        }
    }
}

async fn check_update(
    view: MemberView<'_>,
    rehearsal: Rehearsal<'_>,
    seen: &Object,
    mut change: Change,
) -> Option<Checked> {
    let (MemberView { member, found, survey, .. }, Rehearsal { draft, adopting, .. }) = (view, rehearsal);
    // Someone who may only read a Namespace can still use it.
    if found.shared && view.estimate(seen).is_empty() && fields::applied_by(seen, &draft.manager()).is_none() {
        return None;
    }
    let (live, update) = rehearsal.update(seen).await;
    let live = &*live;
    if let Need::Adopt(owner) = &found.need {
        change = adopt::describe(change, owner, live, &member.object);
    }
    if found.shared {
        change = change.noting("it was there before the app, which uses it and will never delete it");
    }
    let update = match update {
        Ok(update) => update,
        Err(refusal) => {
            change.diff = view.estimate(live);
            let is_viewer = survey.intended == Use::Preview && refusal.meaning() == Meaning::NoAccess;
            if is_viewer && change.diff.is_empty() && !adopting && !view.is_new() {
                return None;
            }
            return Some(check_refused(view, rehearsal, live, change, refusal).await);
        }
    };
    if stays_headless(&draft.for_update(live, None), &update.answer) {
        change.diff = Comparison::of(draft, live, &update.answer).unwrap_or_default().diff;
        change.diff.push(diff::FieldChange { path: "spec.clusterIP".into(), old: "None".into(), new: "".into() });
        let fault = "spec.clusterIP cannot be changed in place, and the Service would stay headless".to_owned();
        return Some(check_immutable(view, rehearsal, live, change, fault, "").await);
    }
    let needs_write = adopting
        || update.obstacles != Obstacles::default()
        || Takeover::of(live, &draft.for_update(live, None), false).is_some();
    let before = Takeover::new(live, &member.object, adopting).less_deployers();
    let Comparison { diff, notes } =
        Comparison::of(draft, &before, &update.answer).or(needs_write.then(Comparison::default))?;
    change.diff = diff;
    if view.is_new_job() && !adopting && !change.diff.is_empty() {
        return Some(check_replace(view, rehearsal, live, change.noting("a changed Job runs again")).await);
    }
    let Leftovers { notes: warnings, stuck } = match member.runs_once() || found.shared {
        true => Leftovers::default(),
        false => rehearsal.leftovers(live, &update, &survey.mark()).await,
    };
    if !stuck.is_empty() {
        let paths = words::some_of(&stuck.iter().map(|(field, _)| field).collect::<Vec<_>>(), 3);
        let left = stuck.iter().map(|(field, fresh)| diff::FieldChange {
            path: field.to_string(),
            old: field.find(live).cloned().unwrap_or_default(),
            new: Some(fresh.clone())
                .filter(|_| !field.to_string().starts_with("spec.clusterIP"))
                .flatten()
                .unwrap_or_default(),
        });
        change.diff.extend(left);
        let fault = format!("{paths} has left the source, and the server would keep it");
        let otherwise = "give it a value in the source again, or, ";
        return Some(check_immutable(view, rehearsal, live, change, fault, otherwise).await);
    }
    let editors = Takeover::new(live, &member.object, adopting).editors(&update.obstacles.fields);
    if !editors.is_empty() {
        let (editors, fields) = (Vec::from_iter(editors).join(", "), words::some_of(&update.obstacles.fields, 3));
        change =
            change.noting(format!("removes {fields}, which {editors} set, and which cannot stand beside the source"));
    }
    let warnings = warnings.iter().map(|warning| format!("{}: {warning}", member.id)).collect();
    let change = notes.into_iter().fold(change, Change::noting);
    let mut checked = Checked { warnings, ..change.into() };
    checked.write.obstacles = update.obstacles;
    Some(checked)
}
