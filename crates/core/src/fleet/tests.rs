use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::health::Health;
use crate::record::{Access, Location};

fn spec(mut spec: Value) -> FleetSpec {
    if spec["app"].is_null() {
        spec["app"] = json!({"sources": [{"path": "."}]});
    }
    serde_json::from_value(spec).unwrap()
}

fn layout(spec: &FleetSpec) -> Layout {
    let contexts = ["prod-b", "prod-a", "preprod-a", "prod.x"].map(String::from).to_vec();
    let secret = |name: &str, fleet: &str| (name.to_owned(), [("fleet".to_owned(), fleet.to_owned())].into());
    Layout::new(spec, "home", &Available { contexts, secrets: vec![secret("e1", "edge"), secret("tls", "no")] })
        .unwrap()
}

#[test]
fn a_target_is_in_the_first_wave_that_selects_it() {
    let found = layout(&spec(json!({
        "targets": [
            {"secrets": {"matchLabels": {"fleet": "edge"}}},
            {"contexts": "prod-*", "labels": {"stage": "prod"}},
            {"name": "dev", "labels": {"stage": "dev"}},
            {"contexts": "none-?"},
        ],
        "waves": [
            {"name": "dev", "select": {"matchLabels": {"stage": "dev"}}},
            {"name": "typo", "select": {"matchLabels": {"stage": "prd"}}},
            {"name": "staged", "select": {"matchExpressions": [{"key": "stage", "operator": "Exists"}]}},
        ],
    })));
    let placed = found.targets.iter().map(|it| format!("{} {}", it.name, found.waves[it.wave].name));
    assert_eq!(Vec::from_iter(placed), ["dev dev", "prod-a staged", "prod-b staged", "e1 rest"]);
    assert_eq!(found.warnings.len(), 2, "{:?}", found.warnings);
}

#[test]
fn faults_are_named_by_their_field() {
    let cases = [
        (json!({"targets": [{}]}), "/targets/0"),
        (json!({"targets": [{"context": "a", "secretRef": {"name": "b"}}]}), "/targets/0"),
        (json!({"targets": [{"name": "a", "contexts": "*"}]}), "/targets/0/name"),
        (json!({"targets": [{"secrets": {}}]}), "/targets/0/secrets"),
        (
            json!({"app": {"sources": [{"inline": []}]}, "targets": [{"name": "a", "values": {"a": 1}}]}),
            "/targets/0/values",
        ),
        (json!({"app": {"suspend": true}}), "/app/suspend"),
        (json!({"waves": [{"name": "a"}, {"name": "b"}]}), "/waves/1"),
        (json!({"waves": [{"name": "a", "bake": "10"}]}), "/waves/0/bake"),
        (json!({"waves": [{"name": "a", "maxConcurrency": "0%"}]}), "/waves/0/maxConcurrency"),
        (json!({"waves": [{"name": "a", "maxFailures": "some"}]}), "/waves/0/maxFailures"),
    ];
    for (written, pointer) in cases {
        assert_eq!(Vec::from_iter(spec(written).validate().iter().map(|it| &*it.pointer)), [pointer]);
    }
}

#[test]
fn only_a_targets_own_placeholders_are_filled_and_only_once() {
    let values = json!({"a": {"b": "{{target.name}} {{ .Release.Name }}", "c": 1}});
    let mut fleet = spec(json!({
        "app": {"sources": [{"path": "{{ target.labels.example.com/stage }}", "helm": {"values": values}}]},
        "targets": [{"name": "dev", "labels": {"example.com/stage": "{{ target.name }}$1"}, "values": {"a": {"c": 2}}}],
    }));
    let target = layout(&fleet).targets.remove(0);
    let wanted =
        json!({"path": "{{ target.name }}$1", "helm": {"values": {"a": {"b": "dev {{ .Release.Name }}", "c": 2}}}});
    assert_eq!(fleet.app_for(&target).unwrap()["sources"][0], wanted);
    fleet.app.sources[0].path = Some("{{ target.labels.zone }}{{ target.nme }}".into());
    assert_eq!(fleet.app_for(&target).unwrap_err().len(), 2);
}

#[test]
fn a_wave_starts_targets_within_its_limits() {
    use TargetState::*;
    let wave = |settings: Value| {
        let targets = ["a", "b", "c"].map(|name| json!({"name": name}));
        layout(&spec(json!({"targets": targets, "waves": [settings]}))).waves.remove(0)
    };
    let strict = wave(json!({"name": "w", "maxConcurrency": "34%"}));
    let lenient = wave(json!({"name": "w", "maxFailures": "66%"}));
    let any = wave(json!({"name": "w", "maxFailures": 3}));
    let cases = [
        (&strict, [RollingOut, Pending, Pending], WaveStep::Start(1)),
        (&strict, [RollingOut, RollingOut, Pending], WaveStep::Wait),
        (&strict, [Failed, RollingOut, Pending], WaveStep::Wait),
        (&strict, [Failed, Delivered, Pending], WaveStep::Failed),
        (&strict, [Unreachable, Passed, Pending], WaveStep::Start(2)),
        (&strict, [Unreachable, Passed, Passed], WaveStep::Failed),
        (&strict, [Skipped, Delivered, Passed], WaveStep::Bake),
        (&strict, [Skipped, Skipped, Skipped], WaveStep::Passed),
        (&lenient, [Failed, Passed, Pending], WaveStep::Start(2)),
        (&lenient, [Failed, Passed, Passed], WaveStep::Passed),
        (&lenient, [Failed, Unreachable, Passed], WaveStep::Failed),
        (&any, [Failed, Failed, Unreachable], WaveStep::Failed),
    ];
    for (wave, states, wanted) in cases {
        assert_eq!(wave.next(&states), wanted, "{states:?}");
    }
}

#[test]
fn a_bake_is_unbroken_healthy_time() {
    use Health::{Degraded, Healthy, Progressing, Unknown};
    let after = |looks: &[(u64, Health)]| {
        let mut bake = Bake::new(Duration::from_secs(10), Duration::from_secs(30));
        looks.iter().map(|(at, health)| bake.look(*health, Duration::from_secs(*at))).last().unwrap()
    };
    assert_eq!(after(&[(50, Healthy)]), Baking::Left(Duration::from_secs(10)));
    assert_eq!(after(&[(0, Healthy), (10, Healthy)]), Baking::Done);
    assert_eq!(after(&[(0, Healthy), (10, Healthy), (11, Progressing)]), Baking::Broken);
    assert_eq!(after(&[(0, Healthy), (8, Unknown), (9, Healthy), (12, Healthy)]), Baking::Left(Duration::from_secs(7)));
    let flapping = [(0, Progressing), (1, Healthy), (2, Progressing), (3, Healthy), (4, Progressing)];
    for failing in [&[(0, Healthy), (1, Degraded)][..], &[(1, Progressing), (31, Unknown)], &flapping] {
        assert!(matches!(after(failing), Baking::Failed(_)), "{failing:?}");
    }
}

/// Each revision is its outcome, the Fleet's revision that began it, its bake, and what it rolls back to.
fn record(history: &[(&str, Option<u64>, u64, Option<u64>)]) -> TargetRecord {
    let mut record = TargetRecord::default();
    for (number, (outcome, fleet, baked, rollback_of)) in (1..).zip(history) {
        let (digest, time) = (format!("{:032x}", rollback_of.unwrap_or(number)), jiff::Timestamp::UNIX_EPOCH);
        let revision = json!({
            "number": number, "digest": digest, "membersDigest": digest, "objects": 0, "occasion": "upgrade",
            "started": time, "attempted": time, "outcome": outcome, "manifests": [], "rollbackOf": rollback_of,
        });
        record.revisions.push(serde_json::from_value(revision).unwrap());
        if let Some(fleet) = fleet {
            record.fleet.begin(*fleet, number);
            record.fleet.confirm(*fleet, number, *baked);
        }
    }
    record
}

#[test]
fn a_revision_goes_on_until_a_target_that_it_reached_wants_another() {
    let old = ("Succeeded", Some(1), 0, None);
    let (dev, prod) = (record(&[old, ("Succeeded", Some(2), 0, None)]), record(&[old]));
    let number = |dev: (&TargetRecord, Option<u64>), planned, partial| {
        revision_number([dev, (&prod, Some(planned))].into_iter(), partial)
    };
    assert_eq!(number((&dev, Some(2)), 2, false), 2);
    assert_eq!(number((&dev, Some(3)), 2, false), 3);
    assert_eq!(number((&dev, None), 2, true), 3);
    let undone = record(&[old, ("Failed", Some(2), 0, None), ("Succeeded", None, 0, Some(1))]);
    assert_eq!((undone.runs(), number((&undone, Some(3)), 1, false)), (Some(1), 3));
    assert_eq!(revision_number([(&TargetRecord::default(), Some(1))].into_iter(), false), 1);
}

#[test]
fn a_rollback_passes_over_what_failed_its_bake_and_happens_once() {
    let history = [("Succeeded", Some(1), 60, None), ("Succeeded", Some(2), 0, None), ("Failed", Some(3), 0, None)];
    assert_eq!(record(&history).undo(3, 60), Some(Ok(1)));
    assert_eq!(record(&history).undo(3, 0), Some(Ok(2)));
    assert_eq!(record(&history).undo(4, 0), None);
    assert!(matches!(record(&history[..1]).undo(1, 0), Some(Err(_))));
    let then = |outcome| record(&[&history[..], &[(outcome, None, 0, Some(1))]].concat());
    assert_eq!((then("Progressing").undo(3, 60), then("Succeeded").undo(3, 60)), (Some(Ok(1)), None));
    assert_eq!((then("Succeeded").as_of(1), then("Succeeded").as_of(2)), (None, Some(Ok(2))));
}

#[test]
fn only_a_target_whose_place_is_no_longer_listed_has_left() {
    let at = |name: &str, context: &str, cluster: &str| Location {
        name: name.into(),
        access: Access::Context(context.into()),
        namespace: "shop".into(),
        cluster: cluster.into(),
        is_newcomer: false,
    };
    let known = [at("a", "a", "1"), at("b", "b", "2"), at("c", "c", "3"), at("c", "c", "3"), at("d", "d", "4")];
    let listed = [at("renamed", "other", "1"), at("b", "b", ""), at("d", "d", "5")];
    assert_eq!(departures(known.iter(), &listed), [at("c", "c", "3"), at("d", "d", "4")]);
    for total in [1, 16, 17, 5000] {
        let keepers = (0..total).filter(|index| keeps_list(*index, total)).count();
        assert!((total.min(9)..=16).contains(&keepers), "{keepers} of {total}");
    }
}
