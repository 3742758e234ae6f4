//! The programs that can be fetched, their versions, and where their makers publish them.

pub(super) struct Package {
    pub programs: &'static [&'static str],
    /// The package's name on conda-forge.
    pub conda: &'static str,
    /// The versions accepted from conda-forge, which does not carry every release for every platform.
    pub series: &'static str,
    /// The version downloaded from the makers.
    version: &'static str,
}

const PACKAGES: &[Package] = &[
    Package { programs: &["etcd"], conda: "etcd", series: "3", version: "v3.6.5" },
    Package {
        programs: &["kube-apiserver", "kube-controller-manager"],
        conda: "kubernetes-server",
        series: "1.34",
        version: "v1.34.3",
    },
    Package { programs: &["kubectl"], conda: "kubernetes-client", series: "1.34", version: "v1.34.3" },
    Package { programs: &["helm"], conda: "kubernetes-helm", series: "4", version: "v4.2.0" },
    Package { programs: &["helm"], conda: "kubernetes-helm", series: "3", version: "v3.19.0" },
    Package { programs: &["cosign"], conda: "cosign", series: "3", version: "v3.0.4" },
    Package { programs: &["cosign"], conda: "cosign", series: "2", version: "v2.6.0" },
    Package { programs: &["flux"], conda: "flux", series: "2.8", version: "v2.8.8" },
    Package { programs: &["gitea"], conda: "gitea", series: "1.25", version: "v1.25.4" },
    Package { programs: &["kustomize"], conda: "kustomize", series: "5", version: "v5.8.1" },
    Package { programs: &["prometheus"], conda: "prometheus", series: "2", version: "v2.53.5" },
    Package { programs: &["sops"], conda: "go-sops", series: "3", version: "v3.13.1" },
];

pub(super) fn find(program: &str, series: Option<&str>) -> Option<&'static Package> {
    PACKAGES.iter().find(|package| package.programs.contains(&program) && series.is_none_or(|it| it == package.series))
}

pub(super) struct Release {
    /// The address of the folder that holds `file` and `checksums`.
    pub base: String,
    pub file: String,
    pub checksums: String,
    /// The program's path inside `file`, if that is an archive.
    pub member: Option<String>,
}

impl Package {
    pub fn release(&self, program: &str) -> Release {
        let version = self.version;
        let os = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
        let arch = match std::env::consts::ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        let github = |project: &str, tag: &str| format!("https://github.com/{project}/releases/download/{tag}");
        match program {
            "cosign" => Release {
                base: github("sigstore/cosign", version),
                file: format!("cosign-{os}-{arch}"),
                checksums: "cosign_checksums.txt".into(),
                member: None,
            },
            "etcd" => Release {
                base: github("etcd-io/etcd", version),
                file: format!("etcd-{version}-{os}-{arch}.tar.gz"),
                checksums: "SHA256SUMS".into(),
                member: Some(format!("etcd-{version}-{os}-{arch}/etcd")),
            },
            "flux" => {
                let stem = format!("flux_{}", version.trim_start_matches('v'));
                Release {
                    base: github("fluxcd/flux2", version),
                    file: format!("{stem}_{os}_{arch}.tar.gz"),
                    checksums: format!("{stem}_checksums.txt"),
                    member: Some("flux".into()),
                }
            }
            "gitea" => {
                let file = format!("gitea-{}-{os}-{arch}", version.trim_start_matches('v'));
                Release {
                    base: github("go-gitea/gitea", version),
                    checksums: format!("{file}.sha256"),
                    file,
                    member: None,
                }
            }
            "helm" => Release {
                base: "https://get.helm.sh".into(),
                file: format!("helm-{version}-{os}-{arch}.tar.gz"),
                checksums: format!("helm-{version}-{os}-{arch}.tar.gz.sha256sum"),
                member: Some(format!("{os}-{arch}/helm")),
            },
            "kustomize" => Release {
                base: github("kubernetes-sigs/kustomize", &format!("kustomize%2F{version}")),
                file: format!("kustomize_{version}_{os}_{arch}.tar.gz"),
                checksums: "checksums.txt".into(),
                member: Some("kustomize".into()),
            },
            "prometheus" => {
                let stem = format!("prometheus-{}.{os}-{arch}", version.trim_start_matches('v'));
                Release {
                    base: github("prometheus/prometheus", version),
                    file: format!("{stem}.tar.gz"),
                    checksums: "sha256sums.txt".into(),
                    member: Some(format!("{stem}/{program}")),
                }
            }
            "sops" => Release {
                base: github("getsops/sops", version),
                file: format!("sops-{version}.{os}.{arch}"),
                checksums: format!("sops-{version}.checksums.txt"),
                member: None,
            },
            _ => Release {
                base: format!("https://dl.k8s.io/release/{version}/bin/{os}/{arch}"),
                file: program.into(),
                checksums: format!("{program}.sha256"),
                member: None,
            },
        }
    }
}

impl Release {
    pub fn through(mut self, mirror: Option<&str>) -> Self {
        if let Some(mirror) = mirror {
            self.base = self.base.replacen("https:/", mirror.trim_end_matches('/'), 1);
        }
        self
    }
}
