//! Writes YAML that means the same to a YAML 1.1 reader, such as kubectl, as to a 1.2 one.

use serde_json::Value;

use super::scalar::resolve;

/// One document in block style, ending in a newline.
pub fn to_yaml(value: &Value) -> String {
    let mut out = String::new();
    match value {
        // A block scalar at the top level is indented differently by different readers.
        Value::String(text) => out = inline(text) + "\n",
        _ => write(&mut out, value, 0),
    }
    out
}

/// Writes `value` from the middle of a line. Its later lines are indented by `indent`.
fn write(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (index, (key, member)) in map.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                write_entry(out, key, member, indent);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                write(out, item, indent + 2);
            }
        }
        Value::String(text) if suits_block(text) => {
            out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
            for line in text.lines() {
                pad(out, if line.is_empty() { 0 } else { indent });
                out.extend([line, "\n"]);
            }
        }
        Value::String(text) => out.extend([&inline(text), "\n"]),
        _ => out.extend([&value.to_string(), "\n"]),
    }
}

fn write_entry(out: &mut String, key: &str, value: &Value, indent: usize) {
    let key = inline(key);
    // Readers look only 1,024 characters ahead for a key's colon.
    if key.len() > 1000 {
        out.extend(["? ", &key, "\n"]);
        pad(out, indent);
    } else {
        out.push_str(&key);
    }
    let below = match value {
        Value::Object(map) if !map.is_empty() => Some(indent + 2),
        Value::Array(items) if !items.is_empty() => Some(indent),
        _ => None,
    };
    out.push_str(if below.is_some() { ":\n" } else { ": " });
    pad(out, below.unwrap_or(0));
    write(out, value, below.unwrap_or(indent + 2));
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

fn needs_escape(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn suits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && text.lines().all(|line| line.is_empty() || !line.trim().is_empty())
        && !text.chars().any(|character| needs_escape(character) && !matches!(character, '\n' | '\t'))
}

fn suits_plain(text: &str) -> bool {
    let starts_well = text.starts_with(|first: char| first.is_alphanumeric() || matches!(first, '/' | '_' | '$' | '('))
        || text.strip_prefix("--").is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
    // Other readers take these for dates, base-60 numbers or numbers too big for kubectl.
    let numeric = text.starts_with(|first: char| first.is_ascii_digit())
        && (text.contains(':') || text.chars().all(|character| "0123456789_+-.eE".contains(character)));
    starts_well
        && !numeric
        && resolve(text).is_none()
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.chars().any(|character| needs_escape(character) || character.is_whitespace() && character != ' ')
}

fn inline(text: &str) -> String {
    if suits_plain(text) {
        return text.to_owned();
    }
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\t' | '\r' => quoted.extend(character.escape_default()),
            _ if needs_escape(character) => quoted.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
