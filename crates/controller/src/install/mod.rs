//! The objects that run the controller in a cluster.

mod rights;

use lockage_core::Object;
use serde_json::{Value, json};

/// The name of the app that installs the controller.
pub const APP: &str = "lockage";
/// Its home, unless another is named.
pub const NAMESPACE: &str = "lockage-system";

const NAME: &str = "lockage-controller";
const PORT: u16 = 8080;

/// What to install.
pub struct Installation {
    pub namespace: String,
    pub image: String,
    /// For each shard.
    pub replicas: u32,
    /// The shards besides the one for objects that name none.
    pub shards: Vec<String>,
    /// The one namespace that the controller has rights in.
    pub confined_to: Option<String>,
    /// More flags for `lockage controller`.
    pub arguments: Vec<String>,
}

/// The CRD of each of our kinds.
pub fn definitions() -> Vec<Object> {
    [crate::app::definition()].into_iter().chain(crate::testing::definitions()).collect()
}

impl Installation {
    /// Everything, in an order that `kubectl apply` can follow.
    pub fn objects(&self) -> Vec<Object> {
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let home =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace, "labels": labels}});
        let mut objects =
            vec![home, json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": self.metadata(NAME)})];
        objects.extend(rights::objects(self));
        objects.extend([None].into_iter().chain(self.shards.iter().map(Some)).map(|shard| self.deployment(shard)));
        objects.push(json!({
            "apiVersion": "v1", "kind": "Service", "metadata": self.metadata(NAME),
            "spec": {"selector": labels_of_all(), "ports": [{"name": "metrics", "port": PORT, "targetPort": "metrics"}]},
        }));
        definitions().into_iter().chain(objects.into_iter().map(Object)).collect()
    }

    fn metadata(&self, name: &str) -> Value {
        json!({"name": name, "namespace": self.namespace, "labels": labels_of_all()})
    }

    fn deployment(&self, shard: Option<&String>) -> Value {
        let name = shard.map_or(NAME.to_owned(), |shard| format!("{NAME}-{shard}"));
        let mut labels = labels_of_all();
        labels["app.kubernetes.io/instance"] = name.as_str().into();
        let mut arguments = vec!["controller".to_owned(), format!("--listen=0.0.0.0:{PORT}")];
        arguments.push(format!("--lease-namespace={}", self.namespace));
        arguments.extend(shard.map(|shard| format!("--shard={shard}")));
        arguments.extend(self.confined_to.iter().map(|namespace| format!("--namespace={namespace}")));
        arguments.extend(self.arguments.iter().cloned());
        let probe =
            |path| json!({"httpGet": {"path": path, "port": "metrics"}, "timeoutSeconds": 10, "failureThreshold": 6});
        let container = json!({
            "name": "controller", "image": self.image, "args": arguments,
            "env": [{"name": "XDG_CACHE_HOME", "value": "/tmp/cache"}],
            "envFrom": [{"secretRef": {"name": NAME, "optional": true}}],
            "ports": [{"name": "metrics", "containerPort": PORT}],
            "livenessProbe": probe("/healthz"), "readinessProbe": probe("/readyz"),
            "resources": {"requests": {"cpu": "100m", "memory": "192Mi"}, "limits": {"memory": "2Gi"}},
            "securityContext":
                {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
            "volumeMounts": [{"name": "scratch", "mountPath": "/tmp"}],
        });
        let pod = json!({
            "serviceAccountName": NAME, "containers": [container], "enableServiceLinks": false,
            "securityContext": {
                "runAsNonRoot": true, "runAsUser": 65532, "runAsGroup": 65532, "fsGroup": 65532,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "volumes": [{"name": "scratch", "emptyDir": {"sizeLimit": "4Gi"}}],
        });
        json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": self.metadata(&name),
            "spec": {
                "replicas": self.replicas, "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": pod},
            },
        })
    }
}

fn labels_of_all() -> Value {
    json!({"app.kubernetes.io/name": APP})
}
