//! One field's change as text.

use std::time::{Duration, Instant};

use console::Style;
use lockage_core::object::diff::FieldChange;
use serde_json::Value;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{ChangeTag, group_diff_ops};

use super::page::Page;

const INDENT: &str = "      ";
/// Without `-v`, a value is cut to this many characters, and a text to this many lines.
const WIDEST: usize = 120;
const LONGEST: usize = 40;

pub(super) fn field(page: &mut Page, FieldChange { path, old, new }: &FieldChange, verbose: bool) {
    let (red, green) = (Style::new().red(), Style::new().green());
    page.plain(INDENT);
    let is_block =
        |value: &Value| value.as_str().map_or(value.to_string().len() > WIDEST, |text| text.trim_end().contains('\n'));
    if is_block(old) || is_block(new) {
        page.plain(&format!("{path}:")).end();
        return lines(page, &as_block(old), &as_block(new), verbose);
    }
    let (before, after) = (old.to_string(), new.to_string());
    // Two long values that start alike are shown from where they part.
    let shared = before.chars().zip(after.chars()).take_while(|(a, b)| a == b).count();
    let cut = |text: &str| if verbose { text.to_owned() } else { excerpt(text, shared) };
    match (old, new) {
        (Value::Null, _) => page.styled(&green, &format!("+ {path}: {}", cut(&after))),
        (_, Value::Null) => page.styled(&red, &format!("- {path}: {}", cut(&before))),
        _ => page.plain(&format!("{path}: ")).styled(&red, &cut(&before)).dim(" → ").styled(&green, &cut(&after)),
    }
    .end();
}

/// A whole new object.
pub(super) fn object(page: &mut Page, object: &Value) {
    lines(page, "", &as_block(object), true);
}

pub fn as_block(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        value => lockage_source::to_yaml(value),
    }
}

fn excerpt(text: &str, interesting: usize) -> String {
    let length = text.chars().count();
    let start = if length > WIDEST { interesting.saturating_sub(WIDEST / 4).min(length - WIDEST) } else { 0 };
    let shown: String = text.chars().skip(start).take(WIDEST).collect();
    format!("{}{shown}{}", if start > 0 { "…" } else { "" }, if start + WIDEST < length { "…" } else { "" })
}

/// The lines that differ, with two on either side.
pub fn rows(old: &str, new: &str) -> Vec<(ChangeTag, String)> {
    let is_end_changed = !old.is_empty() && !new.is_empty() && old.ends_with('\n') != new.ends_with('\n');
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut diff = Compact::new(Replace::new(Capture::new()), &old, &new);
    // Past the time limit the diff is still true, only not the shortest.
    let deadline = Instant::now() + Duration::from_secs(1);
    let Ok(()) = myers::diff_deadline(&mut diff, &old, 0..old.len(), &new, 0..new.len(), Some(deadline));
    let mut rows = Vec::new();
    for (index, hunk) in group_diff_ops(diff.into_inner().into_inner().into_ops(), 2).iter().enumerate() {
        rows.extend((index > 0).then_some((ChangeTag::Equal, "…")));
        rows.extend(
            hunk.iter().flat_map(|op| op.iter_changes(&old, &new)).map(|change| (change.tag(), change.value())),
        );
    }
    let shown = |tag, line: &str| match line.strip_suffix('\n') {
        None if is_end_changed && tag != ChangeTag::Equal => format!("{line} (no line break)"),
        bare => bare.unwrap_or(line).to_owned(),
    };
    rows.into_iter().map(|(tag, line)| (tag, shown(tag, line))).collect()
}

fn lines(page: &mut Page, old: &str, new: &str, verbose: bool) {
    let rows = rows(old, new);
    let most = if verbose { rows.len() } else { LONGEST };
    for (tag, line) in rows.iter().take(most) {
        let (sign, style) = match tag {
            ChangeTag::Delete => ('-', Style::new().red()),
            ChangeTag::Insert => ('+', Style::new().green()),
            ChangeTag::Equal => (' ', Style::new().dim()),
        };
        page.plain(INDENT)
            .styled(&style, &format!("  {sign} {}", if verbose { line.to_owned() } else { excerpt(line, 0) }))
            .end();
    }
    if rows.len() > most {
        page.plain(INDENT).dim(&format!("    and {} more lines; -v shows them", rows.len() - most)).end();
    }
}

#[cfg(test)]
mod tests {
    use super::ChangeTag::{Delete, Equal, Insert};
    use super::rows;

    #[test]
    fn a_last_line_break_shows_only_where_it_comes_or_goes() {
        let three =
            |old: &str, new: &str| [(Equal, "a".to_owned()), (Delete, old.to_owned()), (Insert, new.to_owned())];
        assert_eq!(rows("a\nb", "a\nb\n"), three("b (no line break)", "b"));
        assert_eq!(rows("a\nb\n", "a\nb"), three("b", "b (no line break)"));
        assert_eq!(rows("a\nb", "a\nc"), three("b", "c"));
    }
}
