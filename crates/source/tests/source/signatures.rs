//! Sources signed by the real git, ssh-keygen, gpg and cosign.

use std::fs;
use std::process::Command;

use lockage_core::api::Pins;
use lockage_sandbox::testing::registry::Registry;
use lockage_sandbox::testing::{has_program, tool};
use lockage_source::{Pinning, Request};

use crate::git::Repository;
use crate::helm::package;
use crate::support::{Folder, Outcome, config_map, names, refused, tar_gz, with_object};

fn read(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.path(name)).expect("the file was made")
}

/// Gives git's options for signing with it.
fn ssh_key(folder: &Folder, name: &str) -> String {
    folder.exec("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-C", &format!("{name}@example.com"), "-f", name]);
    format!("-c gpg.format=ssh -c user.signingkey={}", folder.arg(name))
}

fn commit(repository: &Repository, name: &str, signer: &str) {
    repository.commit(&[("a.yaml", &config_map(name))]);
    repository.git(&format!("{signer} commit --amend --no-edit --gpg-sign"));
}

fn verified(Repository(folder): &Repository, reference: &str, keys: &str, request: Request) -> Outcome {
    let git = format!("git: {{url: '{}', ref: '{reference}'}}", folder.arg("shop.git"));
    folder.render_sources(
        &format!("{{{git}, verify: {{secretRef: {{name: it}}}}}}"),
        &with_object(request, &[("any", keys)]),
    )
}

#[track_caller]
fn signer(outcome: Outcome) -> String {
    outcome.expect("the source is verified").signers.join(", ")
}

#[test]
fn a_commit_needs_the_ssh_signature_of_an_allowed_signer() {
    if !has_program("ssh-keygen") {
        return;
    }
    let repository = Repository::new();
    let folder = &repository.0;
    let [release, stranger] = ["release", "stranger"].map(|name| ssh_key(folder, name));
    let key = read(folder, "release.pub");
    let main = |keys: &str| verified(&repository, "main", keys, folder.request(&[]));

    commit(&repository, "one", &release);
    let fingerprint = folder.exec("ssh-keygen", &["-l", "-f", "release.pub"]).split(' ').nth(1).unwrap().to_owned();
    assert_eq!(signer(main(&key)), format!("release@example.com (SSH {fingerprint})"));
    let allowed = format!("\u{feff}# The team\r\nci@example.com namespaces=\"git\" {}\r\n", key.trim());
    assert!(signer(main(&allowed)).starts_with("ci@example.com (SSH"));
    refused(main(&format!("ci@example.com valid-before=\"20200101\" {key}")), "does not allow");
    refused(main(&format!("ci@example.com namespaces=\"file\" {key}")), "does not hold");
    refused(main(&format!("# {key}")), "the Secret it holds no SSH or GPG public key");

    // The same signature, on another tree.
    let signed = repository.git("cat-file commit HEAD");
    repository.commit(&[("a.yaml", &config_map("two"))]);
    refused(main(&key), "is not signed");
    let tree = format!("tree {}\n{}\n", repository.git("rev-parse HEAD^{tree}"), signed.split_once('\n').unwrap().1);
    let forged = repository.git(&format!("hash-object -w -t commit {}", folder.write("forged", tree)));
    repository.git(&format!("reset --hard {forged}"));
    refused(main(&key), "has an SSH signature that does not hold");

    commit(&repository, "three", &stranger);
    refused(main(&key), "is signed by an SSH key that the Secret it does not allow");
    assert_eq!(names(main(&(key + &read(folder, "stranger.pub")))), ["three"]);
}

#[test]
fn a_signed_tag_vouches_for_its_commit_under_its_own_name_alone() {
    if !has_program("ssh-keygen") {
        return;
    }
    let repository = Repository::new();
    let folder = &repository.0;
    let release = ssh_key(folder, "release");
    let at = |reference, pinning| {
        verified(&repository, reference, &read(folder, "release.pub"), Request { pinning, ..folder.request(&[]) })
    };
    repository.commit(&[("a.yaml", &config_map("one"))]);
    repository.git(&format!("{release} tag --sign --message=release v1.0.0"));
    assert!(signer(at("1.x", None)).starts_with("release@example.com"));
    refused(at("main", None), "is not signed");
    let pins = at("1.x", Some(Pinning::Find(Pins::new()))).unwrap().found.unwrap().0;

    repository.git("update-ref refs/tags/v1.1.0 refs/tags/v1.0.0");
    refused(at("1.x", None), "the tag v1.0.0 is here under another name");
    repository.commit(&[("a.yaml", &config_map("two"))]);
    repository.git("tag --annotate --message=release v1.2.0");
    refused(at("1.x", None), "the tag v1.2.0 is not signed, and the commit");

    fs::remove_dir_all(folder.path(".home/lockage")).unwrap();
    assert_eq!(names(at("1.x", Some(Pinning::Follow(pins)))), ["one"]);
}

#[test]
fn a_gpg_key_vouches_until_it_is_revoked() {
    if !has_program("gpg") || !has_program("gpgv") {
        return;
    }
    let repository = Repository::new();
    let folder = &repository.0;
    let gpg = |arguments: &[&str]| folder.exec("gpg", &[&["--batch", "--passphrase="], arguments].concat());
    for name in ["release", "stranger"] {
        gpg(&["--quick-generate-key", &format!("{name} <{name}@example.com>"), "ed25519"]);
    }
    let listing = gpg(&["--with-colons", "--fingerprint", "release"]);
    let fingerprint = listing.lines().find_map(|line| line.strip_prefix("fpr:")).unwrap().trim_matches(':');
    let export = || gpg(&["--armor", "--comment", "The release key", "--export", "release"]);
    let (key, main) = (export(), |keys: &str| verified(&repository, "main", keys, folder.request(&[])));

    commit(&repository, "one", "-c user.signingkey=stranger");
    let of_stranger = main(&key);
    commit(&repository, "two", "-c user.signingkey=release");
    gpg(&["--output", "keys.gpg", "--export", "release"]);
    let revocation =
        read(folder, &format!(".home/.gnupg/openpgp-revocs.d/{fingerprint}.rev")).replace(":-----", "-----");
    gpg(&["--import", &folder.write("revocation", revocation)]);
    let revoked = export();
    folder.exec("gpgconf", &["--kill", "all"]);

    // Although the user's own keyring has that key.
    refused(of_stranger, "has no GPG signature that a key of the Secret it verifies");
    assert_eq!(signer(main(&key.replace('\n', "\r\n"))), format!("release <release@example.com> (GPG {fingerprint})"));
    let from_file = "{git: {url: shop.git}, verify: {keyFile: keys.gpg}}";
    assert_eq!(names(folder.render_sources(from_file, &folder.request(&[]))), ["two"]);
    refused(main(&revoked), "has expired or is revoked");
}

#[test]
fn what_a_signature_does_not_cover_is_refused_or_warned_of() {
    if !has_program("ssh-keygen") {
        return;
    }
    let (repository, other) = (Repository::new(), Repository::new());
    let (folder, url) = (&repository.0, format!("file://{}", other.0.arg("shop.git")));
    let release = ssh_key(folder, "release");
    let id = other.commit(&[("kustomization.yaml", "resources: [b.yaml]"), ("b.yaml", &config_map("b"))]);
    let verify = "git: {url: shop.git}, verify: {keyFile: release.pub}";
    for (reference, warnings) in [("main", 1), (&*id, 0)] {
        folder.write("shop.git/kustomization.yaml", format!("resources: ['{url}?ref={reference}']"));
        commit(&repository, "one", &release);
        let rendered =
            folder.render_sources(&format!("{{{verify}, kustomize: {{}}}}"), &folder.request(&["kustomize"]));
        assert_eq!(rendered.unwrap().warnings.iter().filter(|it| it.contains("is verified, but")).count(), warnings);
    }
    let values = format!("{{{verify}, helm: {{valuesFrom: [{{git: {{url: '{url}', path: b.yaml}}}}]}}}}");
    refused(folder.render_sources(&values, &folder.request(&["helm"])), "is not signed");
    let download = "{http: {url: 'https://example.com/a.yaml'}, verify: {keyFile: release.pub}}";
    refused(folder.render_sources(download, &folder.request(&[])), "only a git repository and an OCI artifact");
    refused(folder.render_sources("{git: {url: shop.git}, verify: {}}", &folder.request(&[])), "exactly one place");
}

#[test]
fn an_artifact_needs_a_cosign_signature_of_either_format_for_its_own_digest() {
    let folder = Folder::with(&[]);
    let Some(registry) = Registry::start(folder.root()) else { return };
    let address = &registry.address;
    let cosign = |series: &str, arguments: &str| {
        let mut command = Command::new(tool(&format!("cosign@{series}")));
        command.args(arguments.split(' ')).current_dir(folder.root()).env_clear().envs(folder.request(&[]).env);
        let output = command.env("COSIGN_PASSWORD", "").output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    };
    cosign("2", &format!("login {address} --username=me --password=hunter2"));
    let pull = |origin: &str, key: &str| {
        folder.render_sources(&format!("{{{origin}, verify: {{keyFile: {key}.pub}}}}"), &folder.request(&["helm"]))
    };
    // Nothing leaves this machine for a transparency log.
    let offline = [("2", "--yes --tlog-upload=false"), ("3", "--yes --use-signing-config=false --tlog-upload=false")];
    for key in ["release", "stranger"] {
        cosign("3", &format!("generate-key-pair --output-key-prefix={key}"));
    }
    for (series, offline) in offline {
        let push = |name: &str| registry.push(series, tar_gz(&[("a.yaml", &config_map(&format!("{name}-{series}")))]));
        let (origin, digest) = (format!("oci: {{url: 'oci://{address}/shop:{series}'}}"), push("one"));
        refused(pull(&origin, "release"), "is not signed");
        folder.write("scan.json", "{}");
        cosign(series, &format!("attest {offline} --key=release.key --predicate=scan.json {address}/shop@{digest}"));
        refused(pull(&origin, "release"), "is not signed");
        cosign(series, &format!("sign {offline} --key=stranger.key {address}/shop@{digest}"));
        refused(pull(&origin, "release"), "is signed, but by no key of release.pub");
        cosign(series, &format!("sign {offline} --key=release.key {address}/shop@{digest}"));
        assert!(signer(pull(&origin, "release")).starts_with("release.pub (cosign SHA256:"));

        // The tag moves, and the old signatures are given the name of the new digest.
        let (moved, suffix) = (push("two"), if series == "2" { ".sig" } else { "" });
        let [old, new] = [digest, moved].map(|digest| digest.replace(':', "-") + suffix);
        let tags = "storage/docker/registry/v2/repositories/shop/_manifests/tags";
        fs::rename(folder.path(&format!("{tags}/{old}")), folder.path(&format!("{tags}/{new}"))).unwrap();
        refused(pull(&origin, "release"), "is not signed");
    }

    let target = format!("oci://{address}/charts");
    folder.exec(
        "helm",
        &["push", &package(&folder, "1.0.0"), &target, "--plain-http", "--username=me", "--password=hunter2"],
    );
    let chart = format!("chart: {{repository: '{target}', name: c}}");
    refused(pull(&chart, "release"), "is not signed");
    folder.exec("openssl", &["genpkey", "-algorithm", "RSA", "-out", "own.pem"]);
    cosign("2", "import-key-pair --yes --key=own.pem --output-key-prefix=rsa");
    cosign("2", &format!("sign {} --key=rsa.key {address}/charts/c:1.0.0", offline[0].1));
    assert_eq!(names(pull(&chart, "rsa")), ["v1.0.0"]);
}
