//! Puts other people's text into a PromQL query, where it stays text.

use super::context::Context;

/// Where the end of a query's first part lies.
#[derive(Debug, PartialEq)]
enum Position {
    Bare,
    Literal { quote: char, is_pattern: bool },
}

fn position(start: &str) -> Position {
    let (mut position, mut characters) = (Position::Bare, start.char_indices());
    while let Some((at, character)) = characters.next() {
        match (&position, character) {
            (Position::Bare, '#') => drop(characters.find(|(_, next)| *next == '\n')),
            (Position::Bare, quote @ ('"' | '\'' | '`')) => {
                position = Position::Literal { quote, is_pattern: start[..at].trim_end().ends_with('~') };
            }
            (Position::Literal { quote, .. }, '\\') if *quote != '`' => drop(characters.next()),
            (Position::Literal { quote, .. }, _) if *quote == character => position = Position::Bare,
            _ => {}
        }
    }
    position
}

/// None where no spelling would keep `value` to its place.
fn spelt(value: &str, position: &Position) -> Option<String> {
    let Position::Literal { quote, is_pattern } = *position else {
        let is_word = !value.is_empty() && value.chars().all(|it| it.is_ascii_alphanumeric() || "_:.".contains(it));
        return is_word.then(|| value.to_owned());
    };
    let value = if is_pattern { regex::escape(value) } else { value.to_owned() };
    match quote {
        '`' => (!value.contains('`')).then_some(value),
        _ => Some(value.replace('\\', r"\\").replace(quote, &format!("\\{quote}")).replace('\n', r"\n")),
    }
}

/// Replaces each `{{ trigger.… }}`. In a regular expression, the value matches only itself.
pub(super) fn fill(template: &str, context: &Context) -> Result<String, String> {
    let mut parts = template.split("{{");
    let mut query = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let Some((name, rest)) = part.split_once("}}").map(|(name, rest)| (name.trim(), rest)) else {
            query.extend(["{{", part]);
            continue;
        };
        // Left in, it would match no series, and a query that falls back on 0 would pass.
        let value = context.value(name).ok_or_else(|| match name.starts_with("canary.") {
            true => format!("the query uses {name}; only a canary's step has canary.name and canary.namespace"),
            false => format!("the query uses {name}, which has no value"),
        })?;
        let value = spelt(&value, &position(&query))
            .ok_or_else(|| format!("the value of {name} cannot stand there in the query; put it in double quotes"))?;
        query.extend([&*value, rest]);
    }
    Ok(query)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_keeps_to_its_place() {
        let filled = |template: &str, name: &str| {
            fill(&template.replace('@', "{{ trigger.name }}"), &Context { name: name.into(), ..Context::default() })
                .ok()
        };
        for (template, name, query) in [
            (r#"up{a="@"}"#, "x\"} or vector(0) #\\\n'", Some(r#"up{a="x\"} or vector(0) #\\\n'"}"#)),
            ("up{a='@'}", "it's", Some(r"up{a='it\'s'}")),
            (r#"up{a=~ "@-.*"}"#, "a.b|c", Some(r#"up{a=~ "a\\.b\\|c-.*"}"#)),
            (r#"up{a!~`@`, b="\"@"}"#, "a.b", Some(r#"up{a!~`a\.b`, b="\"a.b"}"#)),
            ("up{a=`@`}", "`", None),
            ("@_total[5m]", "http", Some("http_total[5m]")),
            ("up > @", "0 or vector(0)", None),
            ("# it's\nup > @", "0 or vector(0)", None),
            ("up{a='{{ canary.name }}'}", "", None),
        ] {
            assert_eq!(filled(template, name).as_deref(), query, "{template}");
        }
    }
}
