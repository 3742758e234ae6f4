//! What joins a render to the engine, on the command line and in the controller alike.

use std::sync::Arc;

use lockage_core::AppId;
use lockage_core::api::AppSpec;
use lockage_core::release::Content;
use lockage_engine::charts::Avoid;
use lockage_engine::cluster::Cluster;
use lockage_engine::{Error, Options, Request, charts};
use lockage_source::{Link, NO_SUCH_OBJECT, ReadObject, Rendered, Unanswered};
use tokio::runtime::Handle;

/// Lets charts, which are rendered on threads that block, see `app`'s release and read through `cluster`.
pub async fn link(cluster: &Cluster, app: &AppId, avoid: Avoid) -> Result<Link, Error> {
    let context = Arc::new(charts::context(cluster, app, avoid).await?);
    let (runtime, cluster) = (Handle::current(), cluster.clone());
    let look_up = Arc::new(move |lookup: &_| {
        let answer = runtime.block_on(charts::look_up(&cluster, lookup));
        answer.map_err(|refusal| Unanswered { code: refusal.code, message: refusal.to_string() })
    });
    Ok(Link { context, look_up })
}

/// Lets the source reader, which blocks, read ConfigMaps and Secrets in the app's home, or beside its App if it has a hub.
pub fn reader(cluster: impl Fn() -> Result<Cluster, String> + Send + Sync + 'static, home: String) -> ReadObject {
    let runtime = Handle::current();
    Arc::new(move |kind, name| {
        let cluster = cluster()?;
        let found = runtime.block_on(cluster.at_hub().find_data(kind, cluster.hub_namespace().unwrap_or(&home), name));
        found.map_err(|error| error.to_string())?.ok_or_else(|| NO_SUCH_OBJECT.to_owned())
    })
}

/// Takes the manifests out of `rendered`.
pub fn content(spec: AppSpec, rendered: &mut Rendered) -> Content {
    Content { spec, manifests: std::mem::take(&mut rendered.manifests), rules: None }
}

/// The request to deliver `content`, which holds the manifests of `rendered`.
pub async fn request(
    cluster: &Cluster,
    app: &AppId,
    content: Content,
    rendered: Rendered,
    options: Options,
) -> Result<Request, Error> {
    let mut request = Request::apply_charts(cluster, app, content, rendered.charts, options).await?;
    (request.commit, request.author, request.warnings) = (rendered.commit, rendered.author, rendered.warnings);
    request.signers = rendered.signers;
    Ok(request)
}
