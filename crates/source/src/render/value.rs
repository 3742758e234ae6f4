//! Reads one document that is no manifest, such as a patch.

use std::path::PathBuf;

use lockage_core::Problem;
use lockage_yaml::parse_value;
use serde_json::Value;

use crate::host::Host;
use crate::load::files;
use crate::load::sops::Decryptor;
use crate::load::values::{Flags, Values};
use crate::render::template;
use crate::{Request, text};

/// Reads one document of any shape from a file or `-`. A file named `*.j2` is a template.
pub fn read_value(path: &str, set: &[String], values: &[PathBuf]) -> Result<Value, Vec<Problem>> {
    let request = Request { set: set.to_vec(), values: values.to_vec(), ..Request::default() };
    read_value_with(path, &request).map(|(value, _)| value)
}

/// As [`read_value`], with all the values that `request` gives. Also returns the warnings about them.
pub fn read_value_with(path: &str, request: &Request) -> Result<(Value, Vec<String>), Vec<Problem>> {
    let host = Host::new(request, &|_| {});
    let flags = Flags::read(request, &Decryptor::new(&host))?;
    let values = Values::default().under(&flags);
    let (bytes, label) = files::read_argument(path).map_err(|problem| vec![problem])?;
    let mut text = text::decode(bytes, label).map_err(|problem| vec![problem])?;
    if template::is_template(path) {
        let folder = std::path::Path::new(path).parent();
        text = template::render(&text, label, folder, &values).map_err(|problem| vec![problem])?;
    }
    Ok((parse_value(&text, label)?, flags.warnings))
}
