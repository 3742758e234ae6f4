//! Paths to fields, as people write them.

use serde_json::Value;

/// A path such as `spec.replicas`.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldPath(String);

impl FieldPath {
    pub fn parse(text: &str) -> Result<Self, String> {
        Ok(Self(format!("/{}", text.replace('.', "/"))))
    }

    /// The JSON pointers of what the path finds in `value`.
    pub fn pointers(&self, value: &Value) -> Vec<String> {
        value.pointer(&self.0).map(|_| self.0.clone()).into_iter().collect()
    }
}
