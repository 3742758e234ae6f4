//! The Test, with a file for each of its kinds.

mod context;
mod duration;
mod http;
mod job;
mod kind;
mod metric;
mod promql;
mod resource;
mod spec;
mod suite;

pub use self::context::Context;
pub(crate) use self::context::substitute;
pub use self::duration::parse_duration;
pub use self::http::HttpCheck;
pub use self::kind::{AnswerJudge, Attempt, HttpAnswer, HttpRequest, TestKind};
pub use self::metric::{MetricCheck, Prometheus};
pub use self::resource::ResourceCheck;
pub use self::spec::{AppTest, Step, TestSpec};
pub use self::suite::TestName;
