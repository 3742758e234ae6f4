//! The objects that run the controller in a cluster.

use lockage_core::Object;
use serde_json::{Value, json};

use super::installation::{APP, Installation, NAME};
use super::rights;
use crate::crd::definitions;

const PORT: u16 = 8080;
/// A ConfigMap of private certificate authorities, which the operator may make.
const AUTHORITIES: &str = "lockage-ca";
/// The one that an installation makes of those that it is given.
const GIVEN_AUTHORITIES: &str = "lockage-ca-file";
const AUTHORITIES_PATH: &str = "/etc/lockage/ca";

impl Installation {
    /// Everything, in an order that `kubectl apply` can follow.
    pub fn objects(&self) -> Vec<Object> {
        self.objects_trusting(None)
    }

    /// As [`Self::objects`], for a controller that also trusts `authorities`, which are PEM certificates.
    pub fn objects_trusting(&self, authorities: Option<&str>) -> Vec<Object> {
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let home =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace, "labels": labels}});
        let mut objects =
            vec![home, json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": self.metadata(NAME)})];
        objects.extend(rights::objects(self));
        let mut trusted = vec![json!({"configMap": {"name": AUTHORITIES, "optional": true}})];
        if let Some(pem) = authorities {
            let (metadata, data) = (self.metadata(GIVEN_AUTHORITIES), json!({"lockage-ca-file.pem": pem}));
            objects.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));
            trusted.push(json!({"configMap": {"name": GIVEN_AUTHORITIES}}));
        }
        let shards = [None].into_iter().chain(self.shards.iter().map(Some));
        objects.extend(shards.map(|shard| self.deployment(shard, &trusted)));
        objects.push(json!({
            "apiVersion": "v1", "kind": "Service", "metadata": self.metadata(NAME),
            "spec": {"selector": labels_of_all(), "ports": [{"name": "metrics", "port": PORT, "targetPort": "metrics"}]},
        }));
        // A Service of its own, so that exposing it exposes no metrics.
        objects.extend(self.webhook_port().map(|port| {
            json!({
                "apiVersion": "v1", "kind": "Service", "metadata": self.metadata("lockage-webhook"),
                "spec": {"selector": labels_of_all(), "ports": [{"name": "http", "port": 80, "targetPort": port}]},
            })
        }));
        definitions().into_iter().chain(objects.into_iter().map(Object)).collect()
    }

    fn metadata(&self, name: &str) -> Value {
        json!({"name": name, "namespace": self.namespace, "labels": labels_of_all()})
    }

    fn deployment(&self, shard: Option<&String>, trusted: &[Value]) -> Value {
        let name = shard.map_or(NAME.to_owned(), |shard| format!("{NAME}-{shard}"));
        let mut labels = labels_of_all();
        labels["app.kubernetes.io/instance"] = name.as_str().into();
        let mut arguments = vec!["controller".to_owned(), format!("--listen=:{PORT}")];
        arguments.push(format!("--lease-namespace={}", self.namespace));
        arguments.extend(shard.map(|shard| format!("--shard={shard}")));
        arguments.extend(self.confined_to.iter().map(|namespace| format!("--namespace={namespace}")));
        arguments.extend(self.arguments.iter().cloned());
        let probe =
            |path| json!({"httpGet": {"path": path, "port": "metrics"}, "timeoutSeconds": 10, "failureThreshold": 6});
        let container = json!({
            "name": "controller", "image": self.image, "args": arguments,
            "env": [
                {"name": "XDG_CACHE_HOME", "value": "/tmp/cache"},
                {"name": "LOCKAGE_CA_CERTS", "value": AUTHORITIES_PATH},
            ],
            "envFrom": [{"secretRef": {"name": NAME, "optional": true}}],
            "ports": [{"name": "metrics", "containerPort": PORT}],
            "livenessProbe": probe("/healthz"), "readinessProbe": probe("/readyz"),
            "resources": {"requests": {"cpu": "100m", "memory": "192Mi"}, "limits": {"memory": "2Gi"}},
            "securityContext":
                {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
            "volumeMounts": [
                {"name": "scratch", "mountPath": "/tmp"},
                {"name": "authorities", "mountPath": AUTHORITIES_PATH, "readOnly": true},
            ],
        });
        let pod = json!({
            "serviceAccountName": NAME, "containers": [container], "enableServiceLinks": false,
            // OpenShift refuses a user or group that it did not pick. Elsewhere the image's own user is taken.
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "volumes": [
                {"name": "scratch", "emptyDir": {"sizeLimit": "4Gi"}},
                {"name": "authorities", "projected": {"sources": trusted}},
            ],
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
