//! A real registry; and a scripted one for what that cannot be made to do.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use lockage_source::Request;
use serde_json::json;

use crate::helm::package;
use crate::server::{Server, ok, reply, unauthorized};
use crate::support::{Folder, LOGIN, config_map, names, refused, run, sha256, tar_gz, with_object};

const COMMIT: &str = "0123456789012345678901234567890123456789";
/// The user `me`, with the password `hunter2`.
const HTPASSWD: &str = "me:$2a$10$yAyvG03K4ErxBYL4MzMY.uBI.6Pp9uF08pH5DPPYoufr1PLirGWm6";

struct Registry {
    /// A shell that ends the registry when its input closes, as it does however the tests end.
    keeper: Child,
    address: String,
}

impl Registry {
    fn start(folder: &Folder) -> Option<Self> {
        if Command::new("docker-registry").arg("--version").output().is_err() {
            assert!(std::env::var_os("CI").is_none(), "docker-registry is not on PATH");
            let _ = writeln!(std::io::stderr(), "skipped: the test of a real registry needs docker-registry on PATH");
            return None;
        }
        let config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": folder.arg("storage")}},
            "http": {"addr": "127.0.0.1:0"},
            "auth": {"htpasswd": {"realm": "test", "path": folder.write("htpasswd", HTPASSWD)}},
        });
        let script = r#"docker-registry serve "$0" & exec 2>&-; read _; kill $!; wait"#;
        let mut command = Command::new("sh");
        command.args(["-c", script, &folder.write("registry.yml", config.to_string())]);
        let mut keeper =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().expect("sh");
        let mut log = BufReader::new(keeper.stderr.take().expect("a pipe")).lines().map_while(Result::ok);
        let address = log.find_map(|line| Some(line.split_once("listening on ")?.1.split('"').next()?.to_owned()));
        std::thread::spawn(|| log.count());
        Some(Self { keeper, address: address.expect("the registry listens") })
    }

    /// Pushes what `flux push artifact` would, and gives its digest.
    fn push(&self, tag: &str, layer: Vec<u8>) -> String {
        #[allow(deprecated, reason = "ring is the one provider that the workspace builds")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (client, base) = (reqwest::blocking::Client::new(), format!("http://{}/v2/shop", self.address));
        let send = |request: reqwest::blocking::RequestBuilder| {
            request
                .header("authorization", LOGIN)
                .send()
                .and_then(|it| it.error_for_status())
                .expect("the push is taken")
        };
        let manifest = manifest(&layer);
        for blob in [b"{}".to_vec(), layer] {
            let upload = send(client.post(format!("{base}/blobs/uploads/")));
            let location = upload.headers()["location"].to_str().expect("a URL");
            send(client.put(format!("{location}&digest=sha256:{}", sha256(&blob))).body(blob));
        }
        let request = client.put(format!("{base}/manifests/{tag}")).body(manifest.clone());
        send(request.header("content-type", "application/vnd.oci.image.manifest.v1+json"));
        format!("sha256:{}", sha256(manifest.as_bytes()))
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.keeper.wait();
    }
}

fn manifest(layer: &[u8]) -> String {
    let blob = |kind: &str, bytes: &[u8]| {
        let media_type = format!("application/vnd.cncf.flux.{kind}");
        json!({"mediaType": media_type, "digest": format!("sha256:{}", sha256(bytes)), "size": bytes.len()})
    };
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": blob("config.v1+json", b"{}"),
        "layers": [blob("content.v1.tar+gzip", layer)],
        "annotations": {"org.opencontainers.image.revision": format!("main@sha1:{COMMIT}")},
    });
    manifest.to_string()
}

#[test]
fn artifacts_and_charts_come_from_a_real_registry() {
    let folder = Folder::with(&[]);
    let Some(registry) = Registry::start(&folder) else { return };
    let digest = registry.push("1.0.0", tar_gz(&[("deploy/a.yaml", &config_map("one"))]));
    registry.push("1.1.0", tar_gz(&[("deploy/a.yaml", &config_map("two")), ("b.yaml", &config_map("b"))]));
    let base = format!("oci://{}", registry.address);
    let pull = |suffix: &str| run(&Request { files: vec![format!("{base}/shop{suffix}")], ..folder.request(&[]) });
    refused(pull(":1.0.0"), "401");

    let config = json!({"auths": {&registry.address: {"auth": LOGIN.trim_start_matches("Basic ")}}}).to_string();
    let source = format!("{{oci: {{url: '{base}/shop', ref: 1.x, path: deploy, secretRef: {{name: it}}}}}}");
    let request = with_object(folder.request(&[]), &[(".dockerconfigjson", &config)]);
    assert_eq!(names(folder.render_sources(&source, &request)), ["two"]);

    folder.write(".home/config.json", config);
    assert_eq!(names(pull(":1.1.0")), ["b", "two"]);
    assert_eq!(names(pull(&format!("@{digest}"))), ["one"]);
    assert_eq!(pull(":1.0.0").unwrap().commit.as_deref(), Some(COMMIT));
    refused(pull(":gone"), "404");

    for version in ["1.0.0", "1.1.0"] {
        let (package, target) = (package(&folder, version), format!("{base}/charts"));
        folder.exec("helm", &["push", &package, &target, "--plain-http", "--username=me", "--password=hunter2"]);
    }
    let request = folder.request(&["helm"]);
    assert_eq!(names(run(&Request { charts: vec![format!("{base}/charts/c")], ..request.clone() })), ["v1.1.0"]);
    let source = format!("{{chart: {{repository: '{base}/charts', name: c, version: 1.0.0}}}}");
    assert_eq!(names(folder.render_sources(&source, &request)), ["v1.0.0"]);
}

#[test]
fn a_token_is_fetched_pages_are_followed_and_content_is_verified() {
    let layer = tar_gz(&[("a.yaml", &config_map("a"))]);
    let server = Server::start(move |call| match (&*call.target, call.header("authorization")) {
        (target, LOGIN) if target.starts_with("/token?scope=repository") => ok(r#"{"token": "pass"}"#),
        (target, _) if target.starts_with("/token") => unauthorized(),
        ("/v2/good/tags/list", "Bearer pass") => {
            reply("200 OK\r\nLink: </v2/good/tags/list?last=a>; rel=\"next\"", "{}")
        }
        ("/v2/good/tags/list?last=a", "Bearer pass") => ok(r#"{"tags": ["1.0.0"]}"#),
        (target, "Bearer pass") if target.contains("/manifests/") => ok(manifest(&layer)),
        (target, "Bearer pass") if target.starts_with("/v2/good/blobs/") => ok(&layer),
        (_, "Bearer pass") => ok(tar_gz(&[])),
        _ => reply(&format!("401 No\r\nWWW-Authenticate: Bearer realm=\"http://{}/token\"", call.header("host")), ""),
    });
    let folder = Folder::with(&[]);
    let pull = |name: &str| {
        run(&Request { files: vec![format!("oci://me:hunter2@{}/{name}", server.address)], ..folder.request(&[]) })
    };
    assert_eq!(names(pull("good?ref=1.x")), ["a"]);
    assert!(!refused(pull("swapped:1"), "its SHA-256 is").contains("hunter2"));
    refused(pull(&format!("good@sha256:{}", sha256(b""))), "its SHA-256 is");
}
