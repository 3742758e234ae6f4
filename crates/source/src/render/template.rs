//! Jinja, for files named `*.j2` and no others: real manifests are full of other programs' `{{ }}`.

use std::io;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lockage_core::{Place, Problem};
use lockage_yaml as yaml;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, Value};

use crate::limits;
use crate::load::values::Values;
use crate::text::printable;

pub fn is_template(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("j2"))
}

/// Renders `source`, which may include and import the files under `folder`.
pub fn render(source: &str, label: &str, folder: Option<&Path>, values: &Values) -> Result<String, Problem> {
    let mut output = Bounded(Vec::new());
    let rendered = environment(folder).and_then(|environment| {
        let template = environment.template_from_named_str(label, source)?;
        template.render_captured_to(Value::from(Serde(&values.map)), &mut output).map(drop)
    });
    rendered.map_err(|error| problem(&error, label))?;
    crate::text::decode(output.0, label)
}

fn environment<'a>(folder: Option<&Path>) -> Result<Environment<'a>, Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().keep_trailing_newline(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(limits::TEMPLATE_STEPS));
    environment.set_recursion_limit(100);
    // For the span of a fault. Nothing else of the debug report is shown, since it lists values.
    environment.set_debug(true);
    environment.set_formatter(|output, _, value| Ok(output.write_str(&show(value)?)?));
    if let Some(folder) = folder {
        environment.set_loader(minijinja::path_loader(folder));
    }
    environment.add_filter("to_json", |value: Value| Ok::<_, Error>(json(&value)?.to_string()));
    environment.add_filter("to_yaml", |value: Value| {
        let text = yaml::to_yaml(&json(&value)?);
        Ok::<_, Error>(text.strip_suffix('\n').unwrap_or(&text).to_owned())
    });
    environment.add_filter("b64encode", |value: Value| Ok::<_, Error>(STANDARD.encode(show(&value)?)));
    environment.add_filter("required", required);
    Ok(environment)
}

/// A value as YAML would have it, where Jinja would print Python's `True` and `None`.
fn show(value: &Value) -> Result<String, Error> {
    match value.kind() {
        ValueKind::String | ValueKind::Number => Ok(value.to_string()),
        _ => Ok(json(value)?.to_string()),
    }
}

fn json(value: &Value) -> Result<serde_json::Value, Error> {
    check_data(value, 0)?;
    serde_json::to_value(value).map_err(|_| Error::new(ErrorKind::InvalidOperation, "the value has no JSON form"))
}

/// Serialising would turn an undefined member into null, and follow any depth.
fn check_data(value: &Value, depth: usize) -> Result<(), Error> {
    match value.kind() {
        _ if depth > yaml::DEPTH => Err(Error::new(ErrorKind::InvalidOperation, "the value is nested too deep")),
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        ValueKind::Seq => value.try_iter()?.try_for_each(|item| check_data(&item, depth + 1)),
        ValueKind::Map => value.try_iter()?.try_for_each(|key| check_data(&value.get_item(&key)?, depth + 1)),
        _ => Ok(()),
    }
}

fn required(value: Value, message: Option<String>) -> Result<Value, Error> {
    if value.is_undefined() || value.is_none() || value.as_str() == Some("") {
        let detail = message.unwrap_or_else(|| "a required value is missing".to_owned());
        return Err(Error::new(ErrorKind::UndefinedError, format!("{REQUIRED}{detail}")));
    }
    Ok(value)
}

const REQUIRED: &str = "required: ";

fn problem(mut error: &Error, label: &str) -> Problem {
    // A fault in an included file comes wrapped in one for each include on the way.
    while let Some(inner) = std::error::Error::source(error).and_then(|source| source.downcast_ref()) {
        error = inner;
    }
    let (source, range) = (error.template_source().unwrap_or_default(), error.range().unwrap_or_default());
    let column = source.get(..range.start).and_then(|before| before.rsplit('\n').next()).unwrap_or_default();
    let file = match error.name() {
        Some(name) if name != label => Path::new(label).with_file_name(name).to_string_lossy().into(),
        _ => label.into(),
    };
    let place = Place { file, line: error.line().unwrap_or(0), column: column.chars().count() + 1 };
    let give = "give it under the source's `template.values` or, on the command line, with --set or --values";
    let (message, remedy) = match (error.kind(), error.detail()) {
        (ErrorKind::UndefinedError, Some(detail)) if detail.starts_with(REQUIRED) => (detail.to_owned(), give),
        (ErrorKind::UndefinedError, _) => {
            let line = source.lines().nth(place.line.saturating_sub(1)).unwrap_or_default();
            (undefined(error.detail(), line, column.len(), range.len()), give)
        }
        (ErrorKind::OutOfFuel, _) => {
            (format!("the template runs past the limit of {} steps", limits::TEMPLATE_STEPS), "shorten its loops")
        }
        (ErrorKind::WriteFailure, _) => {
            (format!("cannot keep the output: {}", limits::too_large(limits::STREAM_BYTES)), "shorten its loops")
        }
        (kind, Some(detail)) => (format!("{kind}: {detail}"), "correct the template"),
        (kind, None) => (kind.to_string(), "correct the template"),
    };
    Problem::new(&place, printable(&message), remedy)
}

/// Names what is undefined: as the engine does if it can, or else by the expression at fault.
fn undefined(detail: Option<&str>, line: &str, start: usize, length: usize) -> String {
    if let Some(detail) = detail {
        return detail.to_owned();
    }
    // A filter's span leaves out its input.
    let opening = line.get(..start).and_then(|before| before.rfind("{{")).map_or(start, |at| at + 2);
    match line.get(opening..start + length).map(str::trim) {
        Some(expression) if !expression.is_empty() => format!("`{expression}` uses an undefined value"),
        _ => "a value is undefined".to_owned(),
    }
}

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > limits::STREAM_BYTES {
            return Err(limits::too_large(limits::STREAM_BYTES));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
