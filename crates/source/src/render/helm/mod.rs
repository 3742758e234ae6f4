//! Renders a chart through `helm template`.

mod chart;
mod command;
mod contents;
mod dependencies;
mod detached;
mod discovery;
mod output;
mod proxy;
mod reads;
mod release;
mod schema;

pub use self::chart::Chart;
pub use self::command::version;
pub use self::output::drop_copies;
pub use self::release::RenderFor;
