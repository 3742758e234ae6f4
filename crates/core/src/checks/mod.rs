//! Runs of Tests: which tests a run has, what each makes in the cluster, and how the run stands.

mod gate;
mod gather;
mod junit;
mod measure;
mod run;
mod subject;

pub use self::gate::APP_TEST_LABEL;
pub use self::gather::{flatten, is_test, lacking, steps_of};
pub(crate) use self::gather::{release_helm_hooks, take_tests};
pub use self::junit::junit;
pub use self::measure::{Measurement, Series};
pub use self::run::{Execution, Made, Phase, RunSpec, RunState, RunStatus, StepState, derived_name};
pub use self::subject::{Finding, RUN_LABEL};
