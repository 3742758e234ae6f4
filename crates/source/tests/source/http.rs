//! Files and archives from a web server, and ConfigMaps.

use std::time::Duration;

use lockage_source::{Request, needs_cluster, read_app};
use tar::EntryType;

use crate::server::{Server, ok, reply, unauthorized};
use crate::support::{Folder, LOGIN, Outcome, config_map, files, names, refused, run, sha256, tar_gz, with_object};

fn fetch(body: Vec<u8>, path: &str) -> Outcome {
    run(&files(&Server::start(move |_| ok(&body)).url(path)))
}

/// A plain archive of empty entries, with names that the tar crate would not write itself.
fn raw_tar(entries: &[(EntryType, &str, &str, u64)]) -> Vec<u8> {
    let header = |(kind, name, target, size): &(EntryType, &str, &str, u64)| {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(*kind);
        header.set_size(*size);
        header.set_cksum();
        *header.as_bytes()
    };
    entries.iter().flat_map(header).chain([0; 1024]).collect()
}

#[test]
fn a_file_or_an_archive_is_fetched_and_verified() {
    let file = config_map("a");
    assert_eq!(names(fetch(file.clone().into(), &format!("a#sha256={}", sha256(file.as_bytes())))), ["a"]);
    refused(fetch(file.clone().into(), &format!("a#sha256={}", sha256(b""))), "its SHA-256 is");
    let archive = tar_gz(&[("top/deploy/a.yaml", &file), ("top/b.yaml", &config_map("b"))]);
    assert_eq!(names(fetch(archive.clone(), "a.tgz")), ["b", "a"]);
    assert_eq!(names(fetch(archive.clone(), "a.tgz//top/deploy")), ["a"]);
    refused(fetch(archive, "a.tgz//nothing"), "does not hold nothing");
}

#[test]
fn a_partial_answer_is_an_error_and_not_a_smaller_app() {
    let two = format!("{}---\n{}", config_map("a"), config_map("b"));
    let server = Server::start(move |call| match &*call.target {
        "/cut" => ok(&two)[..ok(&two).len() - config_map("b").len()].to_vec(),
        "/part" => reply("206 Partial Content", config_map("a")),
        "/empty" => ok(""),
        "/page" => ok("<!DOCTYPE html><p>Sign in"),
        "/loop" => reply("302 Found\r\nLocation: /loop", ""),
        "/stall" => Vec::new(),
        _ => reply("404 Not Found", ""),
    });
    let cases = [("cut", "cut short"), ("part", "206"), ("empty", "empty"), ("page", "web page"), ("loop", "redirect")];
    for (path, words) in cases.into_iter().chain([("gone", "404 Not Found")]) {
        refused(run(&files(&server.url(path))), words);
    }
    refused(run(&Request { timeout: Some(Duration::from_millis(100)), ..files(&server.url("stall")) }), "timed out");

    let archive = tar_gz(&[("a.yaml", &config_map("a")), ("b.yaml", &config_map("b"))]);
    refused(fetch(archive[..archive.len() - 4].to_vec(), "a.tgz"), "cannot unpack");
    refused(fetch(raw_tar(&[(EntryType::Regular, "a.yaml", "", 0)])[..512].to_vec(), "a.tar"), "cannot unpack");
}

#[test]
fn an_archive_stays_inside_its_folder_and_its_limit() {
    let outside = Folder::with(&[("private.yaml", &config_map("private"))]);
    let (folder, private, new) = (outside.arg(""), outside.arg("private.yaml"), outside.arg("new"));
    let (file, link) = (EntryType::Regular, EntryType::Symlink);
    for (entries, words) in [
        (vec![(file, "../new", "", 0)], "may lead out"),
        (vec![(file, &*new, "", 0)], "may lead out"),
        (vec![(link, "out", &*folder, 0), (file, "out/new", "", 0)], "may lead out"),
        (vec![(link, "out", &*private, 0), (file, "out", "", 0)], "may lead out"),
        (vec![(EntryType::Link, "a.yaml", &*private, 0)], "may lead out"),
        (vec![(link, "a.yaml", &*private, 0)], "the symbolic link a.yaml leads out"),
        (vec![(EntryType::Fifo, "a.yaml", "", 0)], "not a file, folder or link"),
        (vec![(file, "a.yaml", "", 2 << 30)], "limit of 1024 MiB"),
    ] {
        refused(fetch(raw_tar(&entries), "a.tar"), words);
    }
    assert!(!outside.path("new").exists());
    assert_eq!(names(run(&files(&private))), ["private"]);
}

#[test]
fn credentials_are_sent_and_never_shown() {
    let server = Server::start(|call| match call.header("authorization") {
        LOGIN | "Bearer token" => ok(config_map("a")),
        _ => unauthorized(),
    });
    let url = |password: &str| format!("http://me:{password}@{}/a.yaml?key=hush", server.address);
    let rendered = run(&files(&url("hunter2"))).unwrap();
    assert_eq!(&*rendered.manifests[0].place.file, server.url("a.yaml"));
    for password in ["hush", "hush/hush", "hush#hush"] {
        assert!(!refused(run(&files(&url(password))), "").contains("hush"));
    }
    let folder = Folder::with(&[]);
    let source = format!("{{http: {{url: '{}', secretRef: {{name: it}}}}}}", server.url("a"));
    assert_eq!(
        names(folder.render_sources(&source, &with_object(Request::default(), &[("bearerToken", "token\n")]))),
        ["a"]
    );
    refused(folder.render_sources(&source, &Request::default()), "lockage.yaml:5:13: the Secret it must be read");
}

#[test]
fn a_config_map_is_a_folder_of_its_keys() {
    let folder = Folder::with(&[]);
    let request = with_object(Request::default(), &[("a.yaml.j2", &config_map("{{ name }}")), ("b", &config_map("b"))]);
    let templated = "{configMap: {name: it}, template: {values: {name: a}}}";
    assert_eq!(names(folder.render_sources(templated, &request)), ["a"]);
    assert_eq!(names(folder.render_sources("{configMap: {name: it, key: b}}", &request)), ["b"]);
    refused(folder.render_sources("{configMap: {name: other}}", &request), "cannot read the ConfigMap other");
    let app = read_app(&folder.path("lockage.yaml")).unwrap();
    assert!(needs_cluster(&request, Some(&app)) && !needs_cluster(&files("."), Some(&app)));
}
