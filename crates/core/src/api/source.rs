//! Where an App's objects come from.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::directory::Directory;
use super::edits::{Image, Patch};
use super::origin::*;
use super::references::{DataKind, ValuesFrom};
use crate::FieldProblem;
use crate::object::id::check_namespace;

/// Makes the fields of `Source`, and the list of them, from one line for each origin.
macro_rules! origins {
    ($($(#[$doc:meta])* $name:literal $field:ident: $type:ty,)*) => {
        /// One origin of objects, and at most one renderer.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        pub struct Source {
            /// A file or folder, relative to the App's own file. Command line only.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub path: Option<String>,
            /// Objects written in place.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub inline: Option<Vec<Value>>,
            $(
                $(#[$doc])*
                #[serde(default, skip_serializing_if = "Option::is_none")]
                pub $field: Option<$type>,
            )*
            /// Renders the origin as a kustomization.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub kustomize: Option<Kustomize>,
            /// Renders the origin as a Helm chart.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub helm: Option<Helm>,
            /// Gives values to the origin's `*.j2` files.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub template: Option<Template>,
            /// Evaluates the origin's `*.jsonnet` files.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub jsonnet: Option<Jsonnet>,
            /// Which of the files in the origin's folder are read.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub directory: Option<Directory>,
            /// The keys to the origin's SOPS-encrypted files. Without it, `sops` looks for the user's own.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub sops: Option<Sops>,
            /// The public keys, one of which must have signed the commit, its tag or the OCI artifact.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub verify: Option<Verify>,
        }

        impl Source {
            /// The fields that name an origin to fetch.
            pub const ORIGINS: &[&str] = &[$($name),*];

            fn origins(&self) -> impl Iterator<Item = (&str, &dyn Origin)> {
                [$(self.$field.as_ref().map(|origin| ($name, origin as &dyn Origin))),*].into_iter().flatten()
            }
        }
    };
}

origins! {
    /// A git repository.
    "git" git: GitOrigin,
    /// An artifact in an OCI registry.
    "oci" oci: OciOrigin,
    /// A file, or a tar or zip archive, on a web server.
    "http" http: HttpOrigin,
    /// A chart in a Helm repository. It is always rendered by Helm.
    "chart" chart: ChartOrigin,
    /// A ConfigMap in the app's namespace, read as a folder with a file for each key.
    "configMap" config_map: ConfigMapOrigin,
}

/// Renders a kustomization.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Kustomize {
    /// Components to add to the kustomization's own, each by its path from the source's folder.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<String>,
    /// Patches to add to its own. Unlike the App's, they also know an object by a name that it had on the way, and
    /// count in the hash of a generated one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
    /// In place of its own `namePrefix`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name_prefix: Option<String>,
    /// In place of its own `nameSuffix`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name_suffix: Option<String>,
    /// Added to its own `commonLabels`, and so to selectors too.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub common_labels: BTreeMap<String, String>,
    /// In place of its own `namespace`. Unlike the App's `targetNamespace`, it also renames a Namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Added to its own `images`, each in place of one of the same name. A field that is `*` keeps that one's value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// Added to its own `replicas`, each in place of one of the same name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replicas: Vec<Replicas>,
}

/// How many Pods a workload has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Replicas {
    /// The workload, by any name that it has had in the kustomization.
    pub name: String,
    /// Its `replicas`.
    pub count: u32,
}

/// Evaluates the origin's `*.jsonnet` files, beside its plain manifests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Jsonnet {
    /// Strings for `std.extVar`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub ext_vars: BTreeMap<String, String>,
    /// Expressions for `std.extVar`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub ext_code: BTreeMap<String, String>,
    /// Strings for a file that is a function.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub top_level_args: BTreeMap<String, String>,
    /// Expressions for a file that is a function.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub top_level_code: BTreeMap<String, String>,
    /// Folders to import from, each by its path from the source's folder. A later one is searched first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub libs: Vec<String>,
}

/// Renders a Helm chart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Helm {
    /// The app's name unless set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release_name: Option<String>,
    /// Values, which override those of `valuesFiles`.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub values: Map<String, Value>,
    /// Files of values, each relative to the source's folder or else to the App's file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values_files: Vec<String>,
    /// Values from elsewhere, each over the last, and all beneath `valuesFiles`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values_from: Vec<ValuesFrom>,
    /// Leaves out the chart's `crds/` folder.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skip_crds: bool,
}

/// Gives values to Jinja templates.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Template {
    /// Values, which override those of `valuesFiles`.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub values: Map<String, Value>,
    /// Files of values, each relative to the source's folder or else to the App's file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values_files: Vec<String>,
}

/// The keys to SOPS-encrypted files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Sops {
    /// Holds age identities, under keys of any name.
    pub secret_ref: SecretRef,
}

/// Where the public keys of a source's signers are: cosign's, GPG's, or SSH allowed signers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Verify {
    /// Holds them, under keys of any name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
    /// A file that holds them, relative to the App's own file. Command line only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_file: Option<String>,
}

impl Source {
    pub fn is_chart(&self) -> bool {
        self.helm.is_some() || self.chart.is_some()
    }

    pub fn values_from(&self) -> &[ValuesFrom] {
        self.helm.as_ref().map_or(&[], |helm| &helm.values_from)
    }

    /// Its own, and then those of its values.
    pub fn git_origins(&self) -> impl Iterator<Item = &GitOrigin> {
        self.git.iter().chain(self.values_from().iter().flat_map(|from| &from.git))
    }

    /// Where its files are, if they are on a server.
    pub fn remote(&self) -> Option<Remote<'_>> {
        self.origins().find_map(|(_, origin)| origin.remote())
    }

    /// Whether its files are on a server, and not in git.
    pub fn is_download(&self) -> bool {
        self.git.is_none() && self.remote().is_some()
    }

    /// The Secret that holds the origin's credentials.
    pub fn secret_ref(&self) -> Option<&SecretRef> {
        self.remote()?.secret_ref
    }

    /// Whether its files, its values or a key to them are kept in the cluster.
    pub fn reads_cluster(&self) -> bool {
        self.sops.is_some()
            || self.signers().is_some()
            || self.values_from().iter().any(|from| from.git.as_ref().is_none_or(|git| git.secret_ref.is_some()))
            || self.origins().any(|(_, origin)| origin.remote().is_none_or(|it| it.secret_ref.is_some()))
    }

    /// The namespace that it has kustomize put its objects in.
    pub fn namespace(&self) -> Option<&String> {
        self.kustomize.as_ref()?.namespace.as_ref()
    }

    fn signers(&self) -> Option<&SecretRef> {
        self.verify.as_ref()?.secret_ref.as_ref()
    }

    /// The Secrets that give access to it, or say who may sign it.
    pub(super) fn credentials(&self) -> impl Iterator<Item = &str> {
        let of_values = self.values_from().iter().filter_map(|from| from.git.as_ref()?.secret_ref.as_ref());
        of_values.chain(self.secret_ref()).chain(self.signers()).map(|secret| &*secret.name)
    }

    /// The ConfigMaps and Secrets that its objects are made of, or decrypted with.
    pub(super) fn inputs(&self) -> impl Iterator<Item = (DataKind, &str)> {
        (self.sops.iter().map(|sops| (DataKind::Secret, &*sops.secret_ref.name)))
            .chain(self.config_map.as_ref().map(|origin| (DataKind::ConfigMap, &*origin.name)))
            .chain(self.values_from().iter().filter_map(|from| Some((from.kind?, &*from.name))))
    }

    /// Adds what is wrong with the source at `pointer` to `problems`.
    pub fn validate(&self, pointer: &str, problems: &mut Vec<FieldProblem>) {
        let mut rule = |holds: bool, field: &str, message: &str, remedy: &str| {
            if !holds {
                problems.push(FieldProblem::new(format!("{pointer}{field}"), message, remedy));
            }
        };
        let count = |given: &[bool]| given.iter().filter(|given| **given).count();
        let origins = count(&[self.path.is_some(), self.inline.is_some()]) + self.origins().count();
        let (others, last) = Self::ORIGINS.split_at(Self::ORIGINS.len() - 1);
        let remedy = format!("give one of path, inline, {} and {}", others.join(", "), last[0]);
        rule(origins == 1, "", "a source needs exactly one origin", &remedy);
        let renderers =
            count(&[self.kustomize.is_some(), self.is_chart(), self.template.is_some(), self.jsonnet.is_some()]);
        rule(
            renderers <= 1,
            "",
            "a source has more than one renderer",
            "keep one of kustomize, helm, template and jsonnet",
        );
        rule(self.inline.is_none() || renderers == 0, "", "inline objects are not rendered", "remove the renderer");
        rule(self.path.as_deref() != Some(""), "/path", "the path is empty", "write `.` for the App's own folder");
        if let Some(Verify { secret_ref, key_file }) = &self.verify {
            let (is_one, remedy) = (secret_ref.is_some() != key_file.is_some(), "give one of secretRef and keyFile");
            rule(is_one, "/verify", "the keys need exactly one place", remedy);
            let is_signed = self.git.is_some() || self.remote().is_some_and(|remote| remote.url.starts_with("oci://"));
            let remedy = "remove it; `sha256` holds a download to its content";
            rule(is_signed, "/verify", "only a git repository and an OCI artifact have signatures", remedy);
        }
        let is_plain = self.inline.is_none() && self.kustomize.is_none() && !self.is_chart();
        rule(is_plain || self.directory.is_none(), "/directory", "only a folder of plain files has this", "remove it");
        for field in self.directory.iter().flat_map(Directory::faults) {
            rule(false, &format!("/directory/{field}"), "this is no pattern", "close each `{` and `[`");
        }
        for (index, path) in self.kustomize.iter().flat_map(|it| &it.components).enumerate() {
            let field = format!("/kustomize/components/{index}");
            rule(!path.is_empty(), &field, "the path is empty", "name the component's folder");
        }
        if let Some(Err(remedy)) = self.namespace().map(|name| check_namespace(name)) {
            rule(false, "/kustomize/namespace", "no namespace can have this name", remedy);
        }
        for (index, from) in self.values_from().iter().enumerate() {
            from.check(&mut |holds, field, message, remedy| {
                rule(holds, &format!("/helm/valuesFrom/{index}{field}"), message, remedy)
            });
        }
        for (name, origin) in self.origins() {
            let mut rule = |holds, field: &str, message: &str, remedy: &str| {
                rule(holds, &format!("/{name}/{field}"), message, remedy)
            };
            let path = origin.remote().and_then(|remote| remote.path).unwrap_or_default();
            let stays = path.split('/').all(|step| step != "..");
            rule(stays, "path", "the path may lead out of what is fetched", "write it without `..`");
            origin.check(&mut rule);
        }
    }
}
