//! How each target of a Fleet is doing: a table in a terminal, and its news in a log.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use console::Style;
use lockage_core::rollout::report::{Conclusion, Report};
use lockage_engine::cluster::locked;
use lockage_engine::{Event, Listener};

use super::page::{Page, style_of};

const NOT_STARTED: &str = "NotStarted";

#[derive(Clone)]
pub struct Board {
    rows: Arc<Mutex<Rows>>,
    /// Hears the targets' warnings.
    warner: Listener,
}

struct Rows {
    all: Vec<Row>,
    /// Those that a log has yet to hear of.
    changed: BTreeSet<usize>,
}

struct Row {
    wave: String,
    target: String,
    state: String,
    detail: String,
    until: Option<Instant>,
}

impl Row {
    fn is_quiet(&self) -> bool {
        [NOT_STARTED, "Unchanged", "Succeeded", "Baked"].contains(&&*self.state)
    }

    fn write(&self, page: &mut Page, width: usize) {
        let left =
            self.until.map(|until| format!("{}s to go", until.saturating_duration_since(Instant::now()).as_secs()));
        page.plain(&format!("  {:width$}  ", self.target))
            .styled(&style_of(&self.state), &format!("{:12}", self.state));
        page.dim(left.as_ref().unwrap_or(&self.detail)).end();
    }
}

impl Board {
    /// Each row is a wave and a target, in order.
    pub fn new(rows: impl Iterator<Item = (String, String)>, warner: Listener) -> Self {
        let row = |(wave, target)| Row { wave, target, state: NOT_STARTED.into(), detail: String::new(), until: None };
        Self { rows: Arc::new(Mutex::new(Rows { all: rows.map(row).collect(), changed: BTreeSet::new() })), warner }
    }

    fn update(&self, index: usize, state: Option<&str>, detail: String, until: Option<Instant>) {
        let Rows { all, changed } = &mut *locked(&self.rows);
        let row = &mut all[index];
        let state = state.unwrap_or(&row.state).to_owned();
        if (&state, &detail) != (&row.state, &row.detail) && state != "Unchanged" && state != NOT_STARTED {
            changed.insert(index);
        }
        (row.state, row.detail, row.until) = (state, detail, until);
    }

    pub fn set(&self, index: usize, state: &str, detail: String) {
        self.update(index, Some(state), detail, None);
    }

    /// What a target said while it was planned is over by the time that the first wave begins.
    pub fn clear_details(&self) {
        locked(&self.rows).all.iter_mut().for_each(|row| row.detail.clear());
    }

    pub fn count_down(&self, index: usize, state: &str, left: Duration) {
        self.update(index, Some(state), String::new(), Some(Instant::now() + left));
    }

    pub fn end(&self, index: usize, report: &Report) {
        let detail = if report.result == Conclusion::Unchanged { "" } else { &report.message };
        self.set(index, &format!("{:?}", report.result), detail.to_owned());
    }

    /// For the run of one target.
    pub fn listener(&self, index: usize) -> Listener {
        let board = self.clone();
        Arc::new(move |event| match event {
            Event::Warning(warning) => {
                let warning = format!("{}: {warning}", locked(&board.rows).all[index].target);
                (board.warner)(Event::Warning(warning));
            }
            Event::Notice(notice) => board.update(index, None, notice, None),
            Event::Phase { name, number, of } => {
                board.update(index, None, format!("phase {number} of {of}: {name}"), None)
            }
            Event::Waiting(resources) => {
                let Some(worst) = resources.iter().max_by_key(|resource| resource.health) else { return };
                // A target whose plan was empty is first heard of here.
                let is_new = locked(&board.rows).all[index].state == NOT_STARTED;
                let cause = worst.causes.last().unwrap_or(&worst.message);
                board.update(index, is_new.then_some("Waiting"), format!("{}: {cause}", worst.id), None);
            }
            Event::Progress { .. } => {}
        })
    }

    /// Each wave with its tally, and beneath it its targets. If `room` lines are too few, those at work come first.
    pub(super) fn draw(&self, page: &mut Page, room: usize) {
        let rows = locked(&self.rows);
        let waves: Vec<_> = rows.all.chunk_by(|one, other| one.wave == other.wave).collect();
        let mut spare = room.saturating_sub(waves.len());
        let (has_room, width) =
            (rows.all.len() <= spare, rows.all.iter().map(|row| row.target.len()).max().unwrap_or(0));
        for wave in waves {
            let tally = lockage_core::words::tally(wave.iter().map(|row| row.state.clone()), "target");
            page.styled(&Style::new().bold(), &wave[0].wave).dim(&format!("  {tally}")).end();
            for row in wave.iter().filter(|row| has_room || !row.is_quiet()).take(spare) {
                row.write(page, width);
                spare -= 1;
            }
        }
    }

    /// The rows that have changed since this was last asked.
    pub(super) fn news(&self, page: &mut Page) -> bool {
        let Rows { all, changed } = &mut *locked(&self.rows);
        changed.iter().for_each(|index| all[*index].write(page.dim(&format!("  {}", all[*index].wave)), 0));
        !std::mem::take(changed).is_empty()
    }
}
