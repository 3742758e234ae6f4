//! Renders a chart with no release to go by, as `helm template` alone would.

use std::process::Command;

use super::command::{LOOKUPS, connecting_flags};
use super::contents::looks_up;
use super::{Chart, output};
use crate::host::{Failure, Host};
use crate::load::Loaded;
use crate::render::unstable;
use crate::text::printable;

impl Chart {
    pub fn render_detached(&self, host: &Host) -> Result<Loaded, Failure> {
        (host.progress)(&format!("Rendering {}", printable(&self.fetched.label)));
        self.detached(host).map_err(|failure| self.explain(failure))
    }

    fn detached(&self, host: &Host) -> Result<Loaded, Failure> {
        let (label, cluster, mirror) = (&self.fetched.label, host.request.cluster.as_ref(), self.mirror(None)?);
        let asks = looks_up(&self.contents.templates);
        let may_ask = asks && cluster.is_some() && !host.is_confined() && connecting_flags(host)?.contains(&LOOKUPS);
        let twice = |is_connected: bool| {
            self.run(host, &mirror, 2, |command: &mut Command| {
                let Some(cluster) = cluster else { return };
                command.args((!cluster.version.is_empty()).then(|| format!("--kube-version={}", cluster.version)));
                // One argument may hold only 128 KiB.
                command.args(cluster.api_versions.chunks(200).map(|some| format!("--api-versions={}", some.join(","))));
                command.args(cluster.upgrade.then_some("--is-upgrade"));
                command.args(cluster.context.as_ref().map(|context| format!("--kube-context={context}")));
                command.envs(cluster.kubeconfig.as_ref().map(|path| ("KUBECONFIG", path)));
                if is_connected {
                    command.args([LOOKUPS, "--take-ownership", "--disable-openapi-validation"]);
                }
            })
        };
        let (outputs, has_asked) = match twice(may_ask) {
            // Connected to a cluster, Helm 4 insists on knowing every kind.
            Err(failure) if may_ask && failure.message.contains("no matches for kind") => (twice(false)?, false),
            outputs => (outputs?, may_ask),
        };
        let mut loaded = output::objects(&outputs[0], host.helm_tests);
        let event = if cluster.is_some_and(|cluster| cluster.upgrade) { "upgrade" } else { "install" };
        output::choose_hooks(&mut loaded.manifests, event);
        if outputs[0] != outputs[1] {
            unstable::mark(&mut loaded, &output::objects(&outputs[1], host.helm_tests).manifests, label);
        }
        self.values.mark(&mut loaded);
        loaded.notes.extend(output::notes(&outputs[0], &loaded.manifests, self.values.confidential.clone()));
        let blind =
            format!("{label} calls `lookup`, which finds nothing here; a plan shows what it finds in the cluster");
        loaded.warnings.extend((asks && !has_asked).then(|| printable(&blind)));
        Ok(loaded)
    }
}
