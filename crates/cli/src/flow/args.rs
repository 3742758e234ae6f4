//! The flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use lockage_core::api::Limit;
use lockage_core::object::id::{check_name, check_namespace};
use lockage_core::plan::prune::{Allowance, Guards};
use lockage_engine::Options;

#[derive(Args, Clone)]
#[command(next_help_heading = "Anywhere")]
pub struct Global {
    /// The app's home, where its record lives, and the default for objects that name no namespace
    #[arg(short, long, global = true, value_parser = namespace)]
    pub namespace: Option<String>,
    /// The kubeconfig to use instead of KUBECONFIG and ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// Act as this user
    #[arg(long = "as", global = true, value_name = "USER")]
    pub as_user: Option<String>,
    /// Act as a member of this group, with --as
    #[arg(long, global = true, value_name = "GROUP", requires = "as_user")]
    pub as_group: Vec<String>,
    /// Use the local sandbox cluster, starting it if it is not running
    #[arg(long, global = true, conflicts_with_all = ["kubeconfig", "context"])]
    pub sandbox: bool,
    /// The form of what goes to stdout
    #[arg(short, long, global = true, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
    /// Show new objects whole, and long values uncut
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    // A comment for a pull request, from `plan` alone.
    Markdown,
}

#[derive(Args)]
#[command(next_help_heading = "The app")]
pub struct AppArgs {
    /// The app's name; among many Apps, the one to pick
    #[arg(short, long, value_name = "NAME", value_parser = app_name)]
    pub app: Option<String>,
    /// A file of one App or several, a folder of such files, or a Fleet's file; repeatable [default: ./lockage.yaml, unless --app is given]
    #[arg(short, long, value_name = "FILE|DIR")]
    pub config: Vec<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Sources, in place of the App's own")]
pub struct SourceArgs {
    /// A file, a folder (read recursively), a URL, or - for stdin; a file named *.j2 is a Jinja template
    #[arg(short = 'f', long = "filename", value_name = "FILE|DIR|URL|-")]
    pub files: Vec<String>,
    /// A kustomization
    #[arg(short, long, value_name = "DIR")]
    pub kustomize: Vec<String>,
    /// A Helm chart: a folder, an archive, an oci:// reference or REPO/NAME
    #[arg(long, value_name = "REF")]
    pub chart: Vec<String>,
    /// Leave out the crds/ folder of every chart
    #[arg(long)]
    pub skip_crds: bool,
    #[command(flatten)]
    pub values: ValueArgs,
    /// Move every namespaced object here, with the subjects and service references that point at them
    #[arg(long, value_name = "NAMESPACE", value_parser = namespace)]
    pub target_namespace: Option<String>,
    /// Give the containers of this image another tag, a digest or another image
    #[arg(long = "image", value_name = "NAME=TAG")]
    pub images: Vec<String>,
    /// A variable for ${NAME} in the objects, over those of the App's postBuild
    #[arg(long = "var", value_name = "NAME=VALUE")]
    pub variables: Vec<String>,
    /// Have git sources read this checkout's files, where it is a clone of their repository
    #[arg(long, value_name = "DIR")]
    pub checkout: Option<PathBuf>,
    #[arg(skip)]
    pub warns_of_controller: bool,
}

impl SourceArgs {
    pub fn reads_stdin(&self) -> bool {
        self.files.iter().any(|file| file == "-") || self.values.reads_stdin()
    }

    /// Values, images and variables go to every target.
    pub fn check_for_fleet(&self) -> Result<(), String> {
        let replaces = !(self.files.is_empty() && self.kustomize.is_empty() && self.chart.is_empty());
        match replaces || self.target_namespace.is_some() || self.reads_stdin() {
            true => {
                Err("a Fleet takes no -f, -k, --chart, --target-namespace or values from stdin; write it in its `app`"
                    .into())
            }
            false => Ok(()),
        }
    }

    /// The first flag that was given, of those that make sense for only one app.
    pub fn for_one_app(&self) -> Option<&'static str> {
        let ValueArgs { set, set_string, set_file, set_json, values } = &self.values;
        let flags = [
            ("-f", self.files.len()),
            ("-k", self.kustomize.len()),
            ("--chart", self.chart.len()),
            ("--set", set.len()),
            ("--set-string", set_string.len()),
            ("--set-file", set_file.len()),
            ("--set-json", set_json.len()),
            ("--values", values.len()),
            ("--target-namespace", self.target_namespace.iter().len()),
        ];
        flags.into_iter().find(|(_, given)| *given > 0).map(|(flag, _)| flag)
    }
}

#[derive(Args)]
pub struct ValueArgs {
    /// A value for templates and charts
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// As --set, always a string, in Helm's syntax
    #[arg(long, value_name = "KEY=TEXT")]
    pub set_string: Vec<String>,
    /// As --set, with a file's content as the value
    #[arg(long, value_name = "KEY=FILE")]
    pub set_file: Vec<String>,
    /// As --set, with a JSON value
    #[arg(long, value_name = "KEY=JSON")]
    pub set_json: Vec<String>,
    /// A file of values for templates and charts
    #[arg(long, value_name = "FILE")]
    pub values: Vec<PathBuf>,
}

impl ValueArgs {
    /// A request for these values, and nothing else.
    pub fn request(&self) -> lockage_source::Request {
        lockage_source::Request {
            set: self.set.clone(),
            set_string: self.set_string.clone(),
            set_file: self.set_file.clone(),
            set_json: self.set_json.clone(),
            values: self.values.clone(),
            ..Default::default()
        }
    }

    fn reads_stdin(&self) -> bool {
        let mut files = self.set_file.iter().flat_map(|setting| setting.split(['=', ',', '{', '}']));
        files.any(|file| file == "-") || self.values.iter().any(|file| file.as_os_str() == "-")
    }
}

/// The flags that change what an apply or a rollback would do, and so its plan.
#[derive(Args)]
#[command(next_help_heading = "What may be done")]
pub struct Permissions {
    /// Create the home and target namespaces if they are missing; the app does not own them
    #[arg(long)]
    pub create_namespace: bool,
    /// Take existing objects that no controller and no other app owns, and take back the app's own after a restore
    #[arg(long)]
    pub adopt: bool,
    /// With --adopt: first stand down the Flux or Argo CD objects that deliver them now, in a way that deletes nothing
    #[arg(long, requires = "adopt")]
    pub take_over: bool,
    /// After adopting a Helm release's objects, delete Helm's record of it
    #[arg(long)]
    pub retire_helm_release: bool,
    /// Take none of the App's canary steps, and remove a canary that runs
    #[arg(long)]
    pub skip_canary: bool,
    /// The most that may be pruned, as a count or a share of the app
    #[arg(long, value_name = "N|P%")]
    pub max_prune: Option<Limit>,
    /// Prune everything if the source is empty
    #[arg(long)]
    pub allow_empty: bool,
    #[command(flatten)]
    pub allow: AllowDelete,
}

#[derive(Args)]
pub struct AllowDelete {
    /// Delete this object although a guard would hold it
    #[arg(long, value_name = "[NS/]KIND/NAME")]
    pub allow_delete: Vec<Allowance>,
}

/// The flags of every command that writes.
#[derive(Args)]
#[command(next_help_heading = "How to run")]
pub struct RunArgs {
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    /// Do not wait for health after the last phase, or for deleted objects to go; gates between phases still hold
    #[arg(long)]
    pub no_wait: bool,
    /// Do not dry-run creates and deletes first; quicker, but a bad object stops the run halfway
    #[arg(long)]
    pub no_preflight: bool,
    /// The longest to wait, such as 90s or 10m [default: 5m, or the App's progress deadline]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// How long a member may stay Degraded, as in a crash loop, before the rollout fails [default: 3m, or the App's]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub degraded_grace: Option<Duration>,
    /// Write only if the plan still has this digest
    #[arg(long, value_name = "PLAN_DIGEST")]
    pub expect: Option<String>,
}

impl Permissions {
    pub fn grant(&self, options: Options) -> Options {
        let guards =
            Guards { max: self.max_prune, allow_empty: self.allow_empty, allowed: self.allow.allow_delete.clone() };
        Options {
            create_namespace: self.create_namespace,
            adopt: self.adopt,
            take_over: self.take_over,
            retire_helm: self.retire_helm_release,
            skip_canary: self.skip_canary,
            guards,
            ..options
        }
    }
}

impl RunArgs {
    pub fn pace(&self, options: Options) -> Options {
        let Self { no_wait, no_preflight, timeout, degraded_grace, .. } = *self;
        Options { no_wait, no_preflight, timeout, degraded_grace, expect: self.expect.clone(), ..options }
    }
}

/// Also for what must be spelt as a namespace is, such as a shard's name.
pub fn namespace(text: &str) -> Result<String, &'static str> {
    check_namespace(text).map(|()| text.to_owned())
}

pub(super) fn app_name(text: &str) -> Result<String, &'static str> {
    check_name(text).map(|()| text.to_owned())
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<jiff::SignedDuration>().ok().and_then(|duration| duration.try_into().ok());
    parsed.ok_or("give a length of time with its unit, such as 90s, 5m or 1h30m")
}
