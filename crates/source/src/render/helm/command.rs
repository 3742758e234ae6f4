//! Runs `helm template`, on a copy of the chart with two templates of our own.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use lockage_core::parallel;
use lockage_core::release::chart::ReleaseState;
use tempfile::TempDir;

use super::Chart;
use crate::host::{Failure, Host};
use crate::origin::ignore::Ignore;
use crate::origin::package::Package;

/// `helm template` drops NOTES.txt, so one more template prints it, as a comment.
const NOTES_TEMPLATE: &str = r#"# lockage-notes: {{ include (print .Template.BasePath "/NOTES.txt") . | b64enc }}"#;
pub const NOTES_MARK: &str = "# lockage-notes:";
pub const STATE_MARK: &str = "# lockage-state";
/// The bytes of a chart whose render takes little memory beside Helm's own.
const SMALL: usize = 128 << 10;

/// No flag sets `.Release.Revision`. But all templates share `.Release`, and Helm renders the deepest first.
fn state_template(ReleaseState { is_upgrade, revision, .. }: ReleaseState, depth: usize) -> (String, String) {
    let fields = [
        ("IsInstall", (!is_upgrade).to_string()),
        ("IsUpgrade", is_upgrade.to_string()),
        ("Revision", revision.to_string()),
    ];
    let sets = fields.map(|(name, value)| format!("{{{{ $_ := set .Release \"{name}\" {value} }}}}"));
    (format!("templates/{}state.yaml", "lockage-state/".repeat(depth + 1)), sets.concat() + STATE_MARK)
}

/// What Helm is given in place of the chart, which lasts as long as this.
pub struct ChartCopy {
    path: PathBuf,
    _folder: TempDir,
}

impl Chart {
    /// The chart with our templates among its own, as a package if it was one.
    pub(super) fn mirror(&self, state: Option<ReleaseState>) -> Result<ChartCopy, Failure> {
        let folder = tempfile::tempdir()?;
        let notes = ("templates/lockage-notes.yaml".to_owned(), NOTES_TEMPLATE.to_owned());
        let notes = self.folder.join("templates/NOTES.txt").is_file().then_some(notes);
        let ours = notes.into_iter().chain(state.map(|it| state_template(it, self.contents.depth)));
        if !self.is_package() {
            self.link(folder.path(), ours)?;
            return Ok(ChartCopy { path: folder.path().to_owned(), _folder: folder });
        }
        let (mut package, path) = (Package::read(&self.folder, &Ignore::default())?, folder.path().join("chart.tgz"));
        package.0.extend(ours.map(|(name, template)| (name, template.into_bytes())));
        fs::write(&path, package.pack()?)?;
        Ok(ChartCopy { path, _folder: folder })
    }

    /// Fills `mirror` with `ours`, and with links to the chart's files.
    fn link(&self, mirror: &Path, ours: impl Iterator<Item = (String, String)>) -> io::Result<()> {
        fs::create_dir(mirror.join("templates"))?;
        // Written first, so that they cannot be written through a link.
        for (name, template) in ours {
            let path = mirror.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(path, template)?;
        }
        for folder in ["", "templates"].into_iter().filter(|folder| self.folder.join(folder).is_dir()) {
            for entry in fs::read_dir(self.folder.join(folder))? {
                let name = Path::new(folder).join(entry?.file_name());
                if name != Path::new("templates") {
                    symlink(self.folder.join(&name), mirror.join(&name))?;
                }
            }
        }
        Ok(())
    }

    /// Renders `mirror` `count` times, side by side. `connect` says what Helm is to know of a cluster.
    pub(super) fn run(
        &self,
        host: &Host,
        mirror: &ChartCopy,
        count: usize,
        connect: impl Fn(&mut Command) + Sync,
    ) -> Result<Vec<String>, Failure> {
        let values = self.values.for_helm();
        let once = |_: &()| {
            let mut command = host.command("helm")?;
            command.args(["template", &self.release]).arg(&mirror.path).arg(format!("--namespace={}", self.namespace));
            command.args((!host.helm_tests).then_some("--skip-tests")).args(self.with_crds.then_some("--include-crds"));
            // With it set, Helm prints the manifests, Secrets and all, beside an error.
            command.env_remove("HELM_DEBUG").args(&values.arguments);
            if self.contents.bytes < SMALL {
                // Collecting the garbage of its own start, and idling on other cores, is a third of Helm's work.
                command.envs([("GOGC", "400"), ("GOMAXPROCS", "1")]);
            }
            connect(&mut command);
            let output = host.run(&mut command, values.input.as_bytes(), "check the chart and its values");
            let output = output.map_err(|it| Failure { message: it.message.replace(DEBUG_ADVICE, ""), ..it })?;
            Ok(String::from_utf8_lossy(&output).replace("\r\n", "\n"))
        };
        parallel::map(&vec![(); count], once).into_iter().collect()
    }
}

pub fn version(host: &Host) -> Result<String, Failure> {
    let version = host.run(host.command("helm")?.args(["version", "--template={{.Version}}"]), &[], "reinstall it")?;
    Ok(String::from_utf8_lossy(&version).into_owned())
}

/// The flags that have this Helm take a chart's capabilities from the cluster alone, and let `lookup` ask it.
pub fn connecting_flags(host: &Host) -> Result<Vec<&'static str>, Failure> {
    let version = host.request.helm_version.clone().map_or_else(|| version(host), Ok)?;
    let mut numbers = version.trim().trim_start_matches('v').split('.').map(|number| number.parse().unwrap_or(0_u32));
    // Who owns an object, and whether it is valid, is for the plan to say. On an upgrade Helm asks neither.
    let flags = ["--is-upgrade", "--disable-openapi-validation"];
    Ok(match (numbers.next(), numbers.next()) {
        (Some(3), Some(..13)) => [&flags[..], &["--validate"]].concat(),
        (Some(3), _) => [&flags[..], &["--validate", LOOKUPS]].concat(),
        _ => [&flags[..], &[LOOKUPS]].concat(),
    })
}

/// Lockage has no such flag.
const DEBUG_ADVICE: &str = "Use --debug flag to render out invalid YAML";

/// Helm has had it since 3.13.
pub const LOOKUPS: &str = "--dry-run=server";
