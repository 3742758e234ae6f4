//! `lockage controller`.

use std::io::Write;
use std::net::SocketAddr;
use std::num::NonZeroU16;

use lockage_controller::{Log, Settings, Webhook};
use lockage_core::app::address::Addresses;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::flow::args::namespace;
use crate::flow::exit::{Exit, Failure};
use crate::flow::session::Session;

#[derive(clap::Args)]
#[command(
    after_help = "With --namespace, only the objects of that namespace are reconciled. LOCKAGE_CA_CERTS names a \
                        PEM file, or a folder of them, of private certificate authorities to trust for sources."
)]
pub struct Args {
    /// Where to serve /metrics, /healthz and /readyz; `:PORT` is every address, IPv4 and IPv6
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// Where to take POST /hook from forges, proved by the secret in LOCKAGE_WEBHOOK_SECRET
    #[arg(long, value_name = "ADDR", value_parser = address)]
    webhook_listen: Option<SocketAddr>,
    /// The ServiceAccount, of its own namespace, that an object acts as when it names none
    #[arg(long, value_name = "NAME")]
    default_service_account: Option<String>,
    /// Reconcile the objects labelled lockage.dev/shard=NAME, instead of those without that label
    #[arg(long, value_name = "NAME", value_parser = namespace)]
    shard: Option<String>,
    /// Where the leader's Lease is [default: that of --namespace, or else the Pod's or the context's]
    #[arg(long, value_name = "NAMESPACE", value_parser = namespace)]
    lease_namespace: Option<String>,
    /// How many Apps plan or write at once
    #[arg(long, value_name = "N", default_value = "8")]
    workers: NonZeroU16,
    /// The memory, in MiB, that all fetches and renders in progress may use together
    #[arg(long, value_name = "MIB", default_value_t = 512, value_parser = clap::value_parser!(u32).range(64..))]
    render_memory: u32,
    /// The most resources that get a series of their own in /metrics, unhealthy ones first
    #[arg(long, value_name = "N", default_value_t = 5000)]
    max_resource_series: usize,
    /// Let sources, checks and notifications reach loopback addresses
    #[arg(long)]
    allow_loopback: bool,
    /// Let them reach link-local addresses, where clouds hand out credentials
    #[arg(long)]
    allow_link_local: bool,
    /// Serve Testkube's TestTriggers too; turn off Testkube's own triggers first
    #[arg(long)]
    testkube: bool,
    /// Post each transition here as JSON
    #[arg(long, value_name = "URL", env = "LOCKAGE_NOTIFY", hide_env_values = true)]
    notify: Vec<String>,
    /// Post each transition to this incoming webhook of Slack's
    #[arg(long, value_name = "URL", env = "LOCKAGE_NOTIFY_SLACK", hide_env_values = true)]
    notify_slack: Vec<String>,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let whole = if text.starts_with(':') { format!("[::]{text}") } else { text.replace("localhost", "127.0.0.1") };
    whole.parse().map_err(|_| "give an address and a port, such as 127.0.0.1:8080")
}

fn webhook(listen: SocketAddr) -> Result<Webhook, Failure> {
    let secret = std::env::var("LOCKAGE_WEBHOOK_SECRET").unwrap_or_default().trim().to_owned();
    let lacking = "--webhook-listen needs a secret; set LOCKAGE_WEBHOOK_SECRET to what `openssl rand -hex 32` prints";
    if secret.is_empty() { Err(Failure::Usage(lacking.into())) } else { Ok(Webhook { listen, secret }) }
}

pub async fn run(session: &mut Session, args: Args) -> Result<Exit, Failure> {
    if session.global.as_user.is_some() {
        return Err(Failure::Usage("the controller impersonates each App's account, so it cannot take --as".into()));
    }
    if session.global.sandbox {
        session.cluster().await?;
    }
    let webhook = args.webhook_listen.map(webhook).transpose()?;
    let namespace = session.global.namespace.clone();
    let settings = Settings {
        listen: args.listen,
        lease_namespace: args.lease_namespace.or(namespace.clone()).unwrap_or_default(),
        namespace,
        shard: args.shard,
        default_service_account: args.default_service_account,
        addresses: Addresses { loopback: args.allow_loopback, link_local: args.allow_link_local },
        workers: args.workers.get().into(),
        max_resource_series: args.max_resource_series,
        testkube: args.testkube,
        notify: args.notify,
        notify_slack: args.notify_slack,
        who: format!("controller@{}", rustix::system::uname().nodename().to_string_lossy()),
    };
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let mut signals = signal(kind).map_err(|error| Failure::Other(format!("cannot hear signals: {error}")))?;
        let stop = stop.clone();
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    let log = Log::new(|line| drop(std::io::stderr().write_all(format!("{line}\n").as_bytes())));
    tracing::subscriber::set_global_default(log).map_err(|error| Failure::Other(error.to_string()))?;
    let isolation = super::render_worker::isolation(args.render_memory)?;
    let ended =
        lockage_controller::run_controller(&session.connection(), settings, Some(isolation), webhook, stop).await;
    Ok(Exit::healthy(ended.inspect_err(|why| tracing::warn!(fatal = true, "{why}")).is_ok()))
}
