//! Where programs come from. Downloads are served from loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lockage_sandbox::programs::Sources;
use sha2::{Digest, Sha256};

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Sources with only a mirror that answers each path with `answer`, and the number of requests that it has had.
fn mirrored(cache: &Path, answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> (Sources, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
    let mirror = format!("http://{}", listener.local_addr().expect("it is bound"));
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            counter.fetch_add(1, Ordering::SeqCst);
            let body = answer(head[0].split(' ').nth(1).expect("a request names a path"));
            let head = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), &body].concat()).expect("the client listens");
        }
    });
    (Sources { folders: Vec::new(), cache: cache.to_owned(), conda: None, mirror: Some(mirror) }, requests)
}

#[test]
fn racing_callers_download_once_and_a_named_folder_comes_first() {
    let dir = tempfile::tempdir().unwrap();
    let (mut sources, requests) = mirrored(&dir.path().join("cache"), |path| match path.ends_with(".sha256") {
        true => sha256(b"program").into(),
        false => b"program".into(),
    });
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(fs::read(sources.provide("kubectl", &|_| {}).unwrap()).unwrap(), b"program"));
        }
    });
    assert_eq!(requests.load(Ordering::SeqCst), 2);

    fs::write(dir.path().join("kubectl"), "").unwrap();
    sources.folders.push(dir.path().to_owned());
    assert_eq!(sources.provide("kubectl", &|_| {}).unwrap(), dir.path().join("kubectl"));
}

#[tokio::test]
async fn a_download_with_the_wrong_checksum_is_refused_and_not_kept() {
    let dir = tempfile::tempdir().unwrap();
    let (sources, _) = mirrored(dir.path(), |path| match path.ends_with(".sha256") {
        true => sha256(b"program").into(),
        false => b"damaged".into(),
    });
    let error = sources.provide("kubectl", &|_| {}).unwrap_err().to_string();
    assert!(error.contains(&sha256(b"damaged")) && error.contains(&sha256(b"program")), "{error}");
    let kept = fs::read_dir(dir.path().join("kubernetes-client-1.34")).unwrap();
    assert_eq!(kept.map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>(), [".lock"]);
}

#[test]
fn an_archive_is_unpacked_when_conda_fails() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("kustomize"), "#!/bin/sh\necho unpacked\n").unwrap();
    let archive = Command::new("tar").args(["-czf", "-", "kustomize"]).current_dir(&dir).output().unwrap().stdout;
    let (mut sources, _) = mirrored(&dir.path().join("cache"), move |path| {
        let line = |platform| format!("{}  kustomize_v5.8.1_{platform}.tar.gz\n", sha256(&archive));
        let lines = ["linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"].map(line).concat();
        if path.ends_with("checksums.txt") {
            format!("{}  other\n{lines}", sha256(b"")).into()
        } else {
            archive.clone()
        }
    });
    sources.conda = Some("false".into());
    let reports = std::cell::RefCell::new(String::new());
    let program = sources.provide("kustomize", &|report| reports.borrow_mut().push_str(report)).unwrap();
    assert_eq!(Command::new(program).output().unwrap().stdout, b"unpacked\n");
    assert!(reports.borrow().contains("Downloading kustomize"));
}
