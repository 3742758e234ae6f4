//! `lockage install`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use lockage_controller::install::{self, Installation};
use lockage_core::release::Content;
use lockage_core::{AppId, Manifest, Place};
use lockage_engine::Request;
use lockage_tls::pem;

use crate::flow::args::{Permissions, RunArgs, namespace};
use crate::flow::deliver::deliver;
use crate::flow::exit::{Exit, Failure};
use crate::flow::session::Session;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "It is the app `lockage` in lockage-system, or in --namespace: `lockage delete` uninstalls it.")]
pub struct Args {
    /// Install only the CRDs, for a controller that runs elsewhere
    #[arg(long)]
    crds_only: bool,
    /// Print the objects instead, without a cluster
    #[arg(long)]
    print: bool,
    /// The image that was built from deploy/Dockerfile
    #[arg(long, default_value = concat!("localhost/lockage:", env!("CARGO_PKG_VERSION")))]
    image: String,
    /// How many replicas each shard has, of which one leads
    #[arg(long, value_name = "N", default_value_t = 1)]
    replicas: u32,
    /// Also run a controller for the objects labelled lockage.dev/shard=NAME
    #[arg(long, value_name = "NAME", value_parser = namespace)]
    shard: Vec<String>,
    /// Reconcile this namespace alone, with no rights outside it
    #[arg(long, value_name = "NAMESPACE", value_parser = namespace)]
    confine_to: Option<String>,
    /// Have the controller trust the certificate authorities in this PEM file, for sources, checks and notifications
    #[arg(long, value_name = "FILE", conflicts_with = "crds_only")]
    ca_file: Option<PathBuf>,
    /// Add the Service lockage-webhook, for forges to POST pushes to; the Secret lockage-controller must hold LOCKAGE_WEBHOOK_SECRET
    #[arg(long, conflicts_with = "crds_only")]
    webhook: bool,
    /// Flags for `lockage controller`
    #[arg(last = true, value_name = "CONTROLLER_FLAGS")]
    arguments: Vec<String>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    permissions: Permissions,
}

/// The certificates alone, since the file may hold a key as well, and they go in a ConfigMap.
fn authorities(file: &Path) -> Result<String, Failure> {
    let unusable = |why: String| Failure::Usage(format!("cannot use --ca-file {}: {why}", file.display()));
    let text = std::fs::read(file).map_err(|error| unusable(format!("{error}; check the path")))?;
    let bundle = Some(pem::bundle(&pem::certificates(&text))).filter(|bundle| !bundle.is_empty());
    bundle.ok_or_else(|| unusable("it holds no PEM certificate; convert it with `openssl x509`".into()))
}

pub async fn run(session: &mut Session, mut args: Args) -> Result<Exit, Failure> {
    let namespace = session.global.namespace.clone().unwrap_or_else(|| install::NAMESPACE.into());
    let installation = Installation {
        namespace: namespace.clone(),
        image: args.image,
        replicas: args.replicas,
        shards: args.shard,
        confined_to: args.confine_to,
        arguments: args.arguments.into_iter().chain(args.webhook.then(|| "--webhook-listen=:8081".into())).collect(),
    };
    let trusted = args.ca_file.as_deref().map(authorities).transpose()?;
    let objects =
        if args.crds_only { install::definitions() } else { installation.objects_trusting(trusted.as_deref()) };
    if args.print {
        match session.json() {
            true => output::json(&objects),
            false => output::yaml(&objects),
        }
        return Ok(Exit::Done);
    }
    args.run.yes |= !std::io::stdin().is_terminal();
    args.permissions.create_namespace |= args.crds_only;
    let place = Place::whole("lockage install");
    let manifests = objects.into_iter().map(|object| Manifest::new(object, place.clone())).collect();
    let (cluster, app) = (session.cluster().await?, AppId { namespace, name: install::APP.into() });
    let options = args.run.pace(args.permissions.grant(session.options()));
    let request = Request::apply(&cluster, &app, Content { manifests, ..Content::default() }, options).await?;
    Ok(deliver(session, &cluster, &request, &args.run).await?)
}
