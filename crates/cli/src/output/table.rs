//! Rows in aligned columns.

use console::{Style, measure_text_width};

use super::resources::style_of;
use super::{Page, Stream, harmless};

pub struct Table<const N: usize> {
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(headings: [&str; N]) -> Self {
        Self { rows: vec![headings.map(String::from)] }
    }

    pub fn row(&mut self, cells: [String; N]) {
        self.rows.push(cells.map(|cell| harmless(&cell)));
    }

    /// A column with nothing in it is left out.
    pub fn print(&self) {
        let width =
            |column: usize| self.rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or_default();
        let used = (0..N).filter(|column| self.rows[1..].iter().any(|row| !row[*column].is_empty()));
        let columns: Vec<(usize, usize)> = used.map(|column| (column, width(column))).collect();
        let mut page = Page::new(Stream::Out);
        for (index, row) in self.rows.iter().enumerate() {
            for (column, width) in &columns {
                let cell = &row[*column];
                let style = match (index, self.rows[0][*column].as_str()) {
                    (0, _) => Style::new().dim(),
                    (_, "HEALTH" | "OUTCOME") => style_of(cell),
                    _ => Style::new(),
                };
                page.styled(&style, cell).plain(&" ".repeat(width - measure_text_width(cell) + 2));
            }
            page.end();
        }
        page.print();
    }
}
