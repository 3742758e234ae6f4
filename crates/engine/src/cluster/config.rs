//! Finds the cluster and the credentials, by kubectl's rules.

use std::env;
use std::path::PathBuf;

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};

use crate::Error;

/// Which cluster to talk to, and as whom.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    /// Instead of `KUBECONFIG` and `~/.kube/config`.
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// The user to impersonate.
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
}

impl Connection {
    /// The files that exist, merged. As with kubectl, only a file named by the flag must exist.
    fn files(&self) -> Result<Option<Kubeconfig>, Error> {
        let listed = env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
        let paths: Vec<PathBuf> = match (&self.kubeconfig, listed) {
            (Some(path), _) => vec![path.clone()],
            (None, Some(list)) => env::split_paths(&list).filter(|path| path.exists()).collect(),
            (None, None) => {
                env::home_dir().map(|home| home.join(".kube/config")).filter(|path| path.exists()).into_iter().collect()
            }
        };
        paths.iter().try_fold(None, |merged: Option<Kubeconfig>, path| {
            let unreadable =
                |why: String| Error::Kubeconfig(format!("cannot read the kubeconfig {}: {why}", path.display()));
            // The parser's own words may quote the line, and the line may be a token.
            let next = Kubeconfig::read_from(path).map_err(|error| match error {
                kube::config::KubeconfigError::ReadConfig(cause, _) => unreadable(format!("{cause}; check the path")),
                _ => unreadable("it is not valid; `kubectl config view` shows where".into()),
            })?;
            merged.unwrap_or_default().merge(next).map(Some).map_err(|error| unreadable(error.to_string()))
        })
    }

    /// The names of all contexts.
    pub fn contexts(&self) -> Result<Vec<String>, Error> {
        Ok(self.files()?.into_iter().flat_map(|files| files.contexts).map(|context| context.name).collect())
    }

    pub(super) async fn config(&self) -> Result<Config, Error> {
        let nothing = "no cluster is configured; set KUBECONFIG, pass --kubeconfig, or try --sandbox";
        let mut config = match self.files()?.filter(|files| !files.contexts.is_empty()) {
            None if self.context.is_some() => return Err(Error::Kubeconfig(nothing.into())),
            None => Config::incluster().map_err(|_| Error::Kubeconfig(nothing.into()))?,
            Some(files) => {
                let names: Vec<String> = files.contexts.iter().map(|context| context.name.clone()).collect();
                let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
                Config::from_custom_kubeconfig(files, &options).await.map_err(|error| {
                    let names = lockage_core::words::some_of(&names, 5);
                    Error::Kubeconfig(format!("cannot use the kubeconfig: {error}; pass --context (it has {names})"))
                })?
            }
        };
        if let Some(user) = &self.as_user {
            config.auth_info.impersonate = Some(user.clone());
            config.auth_info.impersonate_groups = Some(self.as_groups.clone());
        }
        Ok(config)
    }
}
