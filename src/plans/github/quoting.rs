//! Text as it must stand in a workflow file.

/// A YAML string that GitHub will not read as an expression.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text.replace("${{", "${{ '${{' }}")).to_string()
}
